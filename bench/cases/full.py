import math
from collections.abc import Iterator

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import cupy
from bench.layouts import Shape, case, draw_tensor, table

TARGETS = {"cpu": Target(copy=0.9), "cuda": Target(copy=0.9)}


def contest(shape: Shape, dtype: str, layout: str, rng: np.random.Generator) -> Contest:
    like = np.zeros(1, dtype)
    peers: dict[str, Contestant] = {
        "numpy": lambda like: np.full(shape, 114, dtype),
        "torch": lambda like: like.new_full(shape, 114),
    }
    if dtype != "bfloat16":
        peers["cupy"] = lambda like: cupy.full(shape, 114, dtype)
    return Contest(
        [like],
        lambda like: oarlock.full(shape, 114, dtype, like=like),
        peers,
        moved_bytes=math.prod(shape) * like.itemsize,
    )


def cases() -> Iterator[Case]:
    return table(
        contest,
        [
            ((4, 6), "float32"),
            ((640, 640, 3), "uint8"),
            ((4096, 4096), "float32"),
        ],
    )


def draw(rng: np.random.Generator) -> Case:
    shape, dtype, _ = draw_tensor(rng)
    return case(contest, shape, dtype, "dense")
