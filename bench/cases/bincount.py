from collections.abc import Iterator
from functools import partial

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import cupy, paddle, torch
from bench.labels import Labels, random_labels

__all__ = ["TARGETS", "cases", "draw"]


def contest(labels: Labels, weighted: bool, rng: np.random.Generator) -> Contest:
    x = labels.draw(rng)
    peers: dict[str, Contestant] = {
        "numpy": lambda *given: np.bincount(*given),
        "torch": lambda *given: torch.bincount(*given),
        "cupy": lambda *given: cupy.bincount(*given),
    }
    if labels.dtype != "uint8":
        peers["paddle"] = lambda *given: paddle.bincount(*given)
    weights = [rng.random(len(x), np.float32)] if weighted else []
    return Contest([x, *weights], oarlock.bincount, peers, rtol=1e-4 * weighted)


def case(labels: Labels, weighted: bool = False, tiny: bool = False) -> Case:
    return Case(f"{labels}{', weights' * weighted}", partial(contest, labels, weighted), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Labels((8,), "int64", 4), tiny=True)
    yield case(Labels((50_000,), "int64", 1_000))
    yield case(Labels((2_000_000,), "uint8", 256))
    yield case(Labels((2_000_000,), "int64", 361, 200))
    yield case(Labels((16_000_000,), "int32", 1_000))
    yield case(Labels((1_000_000,), "int64", 100_000))
    yield case(Labels((2_000_000,), "int64", 100), True)


def draw(rng: np.random.Generator) -> Case:
    return case(random_labels(rng, "uint8", "int32", "int64"), rng.random() < 0.3)
