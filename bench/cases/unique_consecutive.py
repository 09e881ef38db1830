from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import paddle, torch
from bench.labels import Labels, random_labels

__all__ = ["TARGETS", "cases", "draw"]


def by_comparing(x: Any, counts: bool) -> Any:
    starts = np.concatenate([[True], x[1:] != x[:-1]]).nonzero()[0]
    return (x[starts], np.diff(starts, append=len(x))) if counts else x[starts]


def contest(labels: Labels, counts: bool, rng: np.random.Generator) -> Contest:
    peers: dict[str, Contestant] = {
        "numpy": lambda x: by_comparing(x, counts),
        "torch": lambda x: torch.unique_consecutive(x, return_counts=counts),
    }
    if labels.dtype != "uint8":
        peers["paddle"] = lambda x: paddle.unique_consecutive(x, False, counts)
    return Contest(
        [labels.draw(rng)], lambda x: oarlock.unique_consecutive(x, False, counts), peers
    )


def case(labels: Labels, counts: bool = False, tiny: bool = False) -> Case:
    return Case(f"{labels}{', counts' * counts}", partial(contest, labels, counts), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Labels((8,), "int64", 2), tiny=True)
    yield case(Labels((50_000,), "int64", 97, 3))
    yield case(Labels((2_000_000,), "uint8", 2, 200), True)
    yield case(Labels((1_000_000,), "int64", 1_000, 10), True)
    yield case(Labels((8_000_000,), "float32", 3))


def draw(rng: np.random.Generator) -> Case:
    return case(random_labels(rng, "uint8", "int32", "int64", "float32"), rng.random() < 0.5)
