from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest
from bench.frameworks import cupy, paddle, torch
from bench.labels import Labels, random_labels

__all__ = ["TARGETS", "cases", "draw"]


def contest(labels: Labels, full: bool, rng: np.random.Generator) -> Contest:
    axis = 0 if len(labels.shape) > 1 else None
    options: Any = {"return_inverse": full, "return_counts": full}
    peers = {
        "numpy": lambda x: np.unique(x, axis=axis, **options),
        "torch": lambda x: torch.unique(x, dim=axis, **options),
    }
    if axis is None:
        peers["cupy"] = lambda x: cupy.unique(x, **options)
    # Paddle takes seconds along an axis, and minutes for the inverse and counts of many values.
    if axis is None and labels.dtype != "uint8" and not (full and labels.distinct > 1000):
        peers["paddle"] = lambda x: paddle.unique(x, **options)
    return Contest([labels.draw(rng)], lambda x: oarlock.unique(x, axis=axis, **options), peers)


def case(labels: Labels, full: bool = False, tiny: bool = False) -> Case:
    name = f"{labels}{', inverse and counts' * full}"
    return Case(name, partial(contest, labels, full), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Labels((8,), "int64", 4), tiny=True)
    yield case(Labels((10_000,), "int64", 80), True)
    yield case(Labels((2_000_000,), "uint8", 20, 200))
    yield case(Labels((1_000_000,), "int64", 150, 200))
    yield case(Labels((1_000_000,), "int32", 100_000), True)
    yield case(Labels((1_000_000,), "int64", 2**40), True)
    yield case(Labels((1_000_000,), "float32", 2**24))
    yield case(Labels((1_000_000,), "float32", 2**24), True)
    yield case(Labels((120_000, 3), "int32", 60), True)


def draw(rng: np.random.Generator) -> Case:
    return case(random_labels(rng, "uint8", "int32", "int64", "float32"), rng.random() < 0.5)
