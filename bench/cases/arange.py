from collections.abc import Iterator
from functools import partial

import numpy as np

import oarlock
from bench.cases.full import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import cupy, torch
from bench.rows import log_uniform

__all__ = ["TARGETS", "cases", "draw"]


def contest(count: int, dtype: str, rng: np.random.Generator) -> Contest:
    like = np.zeros(1, dtype)
    peers: dict[str, Contestant] = {
        "numpy": lambda like: np.arange(count, dtype=dtype),
        "torch": lambda like: torch.arange(count, dtype=like.dtype, device=like.device),
        "cupy": lambda like: cupy.arange(count, dtype=dtype),
    }
    return Contest(
        [like],
        lambda like: oarlock.arange(count, dtype=dtype, like=like),
        peers,
        moved_bytes=count * like.itemsize,
    )


def case(count: int, dtype: str, tiny: bool = False) -> Case:
    return Case(f"{count:,} {dtype}", partial(contest, count, dtype), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(10, "int64", tiny=True)
    yield case(100_000, "int64")
    yield case(8_000_000, "int64")
    yield case(16_000_000, "float32")


def draw(rng: np.random.Generator) -> Case:
    dtype = str(rng.choice(["int64", "int32", "float32", "float64"]))
    return case(log_uniform(rng, 100, 16_000_000), dtype)
