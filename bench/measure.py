"""Running one contest: the check, then the timings."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench import frameworks, timing
from bench.contest import Contest, Contestant
from bench.frameworks import convert, framework_of, to_numpy

ROUNDS = 3
# A call this long is timed in one round only. On a GPU, only the host's share is noisy.
SLOW_SECONDS = {"cpu": 0.05, "cuda": 100e-6}


@dataclass(frozen=True)
class Settings:
    device: str
    libraries: list[str]
    budget: float
    compiled: bool
    kernels: bool
    alternate: bool = False


@dataclass
class Result:
    """Times are seconds: ours by framework, the peers' by name."""

    operator: str
    case: str
    tiny: bool
    ours: dict[str, float] = field(default_factory=dict)
    peers: dict[str, float] = field(default_factory=dict)
    in_c: float = 0
    copy: float | None = None
    kernels: str = ""

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    def ratio_to(self, peer: str) -> float:
        return self.peers[peer] / self.ours[framework_of(peer)]

    @property
    def ratio(self) -> float:
        return self.ratio_to(self.fastest_peer)

    @property
    def share_of_copy(self) -> float | None:
        return self.copy / min(self.ours.values()) if self.copy else None


def _compare(ours: Any, theirs: Any, contest: Contest) -> None:
    if isinstance(ours, list):
        for our_part, their_part in zip(ours, theirs, strict=True):
            _compare(our_part, their_part, contest)
        return
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape:
        raise AssertionError(f"our shape is {ours.shape}, theirs {theirs.shape}")
    if np.array_equal(ours, theirs):
        return
    if ours.dtype.itemsize == 2:
        ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
    if contest.rtol or contest.atol:
        np.testing.assert_allclose(ours, theirs, rtol=contest.rtol, atol=contest.atol)
    else:
        np.testing.assert_array_equal(ours, theirs)


def _copy_time(moved_bytes: int, settings: Settings) -> float:
    """The fastest plain copy that reads and writes as much, allocation included."""
    count, device, budget = moved_bytes // 2, settings.device, settings.budget
    times = []
    if device == "cpu":
        times.append(timing.median_time(np.copy, [np.ones(count, np.uint8)], device, budget))
    if device == "cuda" or "torch" in settings.libraries:
        torch = frameworks.torch
        source = torch.randint(256, [count], dtype=torch.uint8, device=device)
        times.append(timing.median_time(torch.clone, [source], device, budget))
    return min(times)


def _keep_best(
    times: dict[str, float], name: str, call: Contestant, args: list[Any], settings: Settings
) -> None:
    if times.get(name, 0) >= SLOW_SECONDS[settings.device]:
        return
    if settings.alternate:
        seconds = timing.time_after_torch(call, args, settings.budget)
    else:
        seconds = timing.median_time(call, args, settings.device, settings.budget)
    times[name] = min(seconds, times.get(name, math.inf))


def measure(contest: Contest, result: Result, settings: Settings) -> None:
    device, budget = settings.device, settings.budget
    peers = {
        name: call
        for name, call in contest.peers.items()
        if name.split()[0] in settings.libraries and (settings.compiled or "compiled" not in name)
    }
    home = "numpy" if device == "cpu" else "torch"
    inputs = {
        framework: convert(list(contest.inputs), framework, device)
        for framework in dict.fromkeys([home, *map(framework_of, peers)])
    }

    expected = None
    if contest.expected:
        expected = to_numpy(contest.expected(*contest.inputs))
    elif peers:
        name, call = next(iter(peers.items()))
        expected = to_numpy(call(*inputs[framework_of(name)]))
    for args in inputs.values():
        if expected is not None and contest.check:
            contest.check(to_numpy(contest.ours(*args)), expected)
        elif expected is not None:
            _compare(to_numpy(contest.ours(*args)), expected, contest)
    result.in_c = timing.time_in_c(contest.ours, inputs[home], budget / 2)

    # A virtual machine's page faults are at times ten times slower, for whoever runs then.
    for _ in range(ROUNDS):
        for framework, args in inputs.items():
            _keep_best(result.ours, framework, contest.ours, args, settings)
        for name, call in peers.items():
            _keep_best(result.peers, name, call, inputs[framework_of(name)], settings)
        if contest.moved_bytes and not result.tiny and (result.copy or 0) < SLOW_SECONDS[device]:
            result.copy = min(result.copy or math.inf, _copy_time(contest.moved_bytes, settings))
    if settings.kernels:
        result.kernels = timing.kernel_times(contest.ours, inputs[home])
