import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import oarlock
from bench.cases.gather import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import paddle
from bench.layouts import Shape, case, draw_tensor, pattern, table
from bench.rows import log_uniform

__all__ = ["TARGETS", "cases", "draw"]


def columns(index: Any) -> tuple[Any, ...]:
    return tuple(index[:, axis] for axis in range(index.shape[1]))


def contest(
    shape: Shape, dtype: str, tuples: Shape, layout: str, rng: np.random.Generator
) -> Contest:
    x, index = pattern(shape, dtype, rng, layout), rng.integers(0, shape[: tuples[1]], tuples)
    peers: dict[str, Contestant] = dict.fromkeys(
        ["numpy", "torch"] + ["cupy"] * (dtype != "bfloat16"), lambda x, i: x[columns(i)]
    )
    if dtype in ("float32", "float64"):
        peers["paddle"] = lambda x, i: paddle.gather_nd(x, i)
    taken = tuples[0] * math.prod(shape[tuples[1] :]) * x.itemsize
    return Contest([x, index], oarlock.gather_nd, peers, moved_bytes=index.nbytes + 2 * taken)


def cases() -> Iterator[Case]:
    return table(
        contest,
        [
            ((4, 6), "float32", (3, 2)),
            ((16, 8_400, 4), "float32", (4_800, 2)),
            ((1_000, 1_000), "float32", (2_000_000, 2)),
            ((4, 200, 200, 64), "float32", (100_000, 3)),
        ],
    )


def random_tuples(rng: np.random.Generator, shape: Shape) -> Shape:
    width = int(rng.integers(1, len(shape) + 1))
    slices = min(math.prod(shape[:width]), 2_000_000)
    return log_uniform(rng, slices // 16 + 1, 2 * slices), width


def draw(rng: np.random.Generator) -> Case:
    shape, dtype, layout = draw_tensor(rng)
    return case(contest, shape, dtype, random_tuples(rng, shape), layout)
