"""Timing one callable."""

import itertools
import re
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from bench import stopwatch
from bench.frameworks import torch

_BATCH_SECONDS = 0.002
_TORCH_GRAIN = 32768  # the fewest elements that PyTorch gives a thread


def median_time(call: Callable[..., Any], args: Sequence[Any], device: str, budget: float) -> float:
    """Seconds per warm call. On the GPU a batch is queued and then waited for, so the time is the
    longer of the host's and the device's."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in itertools.repeat(None, calls):
            call(*args)
        wait()
        return (time.perf_counter() - start) / calls

    if device == "cpu":
        time.sleep(0.01)  # until the last contestant's threads have stopped spinning
    batch(1)
    once = batch(1)
    if once > 10 * budget:
        return once
    calls = max(1, int(_BATCH_SECONDS / once))
    calls = max(1, int(_BATCH_SECONDS / batch(calls))) if calls > 1 else 1
    samples: list[float] = []
    deadline = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < deadline:
        samples.append(batch(calls))
    return statistics.median(samples)


def time_after_torch(call: Callable[..., Any], args: Sequence[Any], budget: float) -> float:
    """Seconds per call that follows one of PyTorch's, whose threads are then still spinning."""
    work = torch.zeros(_TORCH_GRAIN * torch.get_num_threads())
    samples: list[float] = []
    deadline = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < deadline:
        work.add_(1)
        start = time.perf_counter()
        call(*args)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def time_in_c(call: Callable[..., Any], args: Sequence[Any], budget: float) -> float:
    """Seconds for the operator calls that `call` makes, repeated from C into existing outputs."""
    stopwatch.stopwatch_start(budget)
    try:
        call(*args)
    finally:
        seconds = stopwatch.stopwatch_stop()
    return float(seconds)


def kernel_times(call: Callable[..., Any], args: Sequence[Any]) -> str:
    """Each GPU kernel of one call, with its microseconds."""
    calls = 3
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            call(*args)
        torch.cuda.synchronize()
    totals: dict[str, list[float]] = {}
    for event in profile.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            name = re.sub(r"^void |\(anonymous namespace\)::|\w+::", "", event.name)
            totals.setdefault(name.partition("(")[0][:60], []).append(event.device_time)
    return "; ".join(
        f"{len(times) / calls:g} x {name} {statistics.mean(times):.1f}"
        for name, times in totals.items()
    )
