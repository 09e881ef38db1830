import math
from collections.abc import Iterator

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import cupy, paddle
from bench.layouts import Shape, case, draw_axes, draw_tensor, pattern, table

TARGETS = {"cpu": Target(copy=0.9), "cuda": Target(copy=0.9)}


def contest(
    shape: Shape, dtype: str, times: Shape, layout: str, rng: np.random.Generator
) -> Contest:
    x = pattern(shape, dtype, rng, layout)
    peers: dict[str, Contestant] = {
        "numpy": lambda x: np.tile(x, times),
        "torch": lambda x: x.tile(times),
    }
    if dtype != "bfloat16":
        peers["cupy"] = lambda x: cupy.tile(x, times)
    if dtype in ("float32", "float64"):
        peers["paddle"] = lambda x: paddle.tile(x, times)
    moved = x.nbytes * (1 + math.prod(times))
    return Contest([x], lambda x: oarlock.tile(x, times), peers, moved_bytes=moved)


def cases() -> Iterator[Case]:
    return table(
        contest,
        [
            ((4, 6), "float32", (2, 2)),
            ((300, 256), "float32", (64, 1, 1)),
            ((3, 767, 767), "float32", (2, 2)),
            ((2160, 3840, 1), "uint8", (3,)),
            ((2_000_000, 2), "float32", (1, 2)),
            ((100_000, 1), "float32", (1, 80)),
            ((8, 256, 1, 1), "float16", (1, 1, 64, 64)),
        ],
    )


def draw(rng: np.random.Generator) -> Case:
    shape, dtype, layout = draw_tensor(rng)
    axes = draw_axes(rng, len(shape))[:2]
    times = tuple(int(rng.integers(2, 6)) if axis in axes else 1 for axis in range(len(shape)))
    shape = tuple(-(-extent // count) for extent, count in zip(shape, times, strict=True))
    return case(contest, shape, dtype, times, layout)
