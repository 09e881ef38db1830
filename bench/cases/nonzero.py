from collections.abc import Iterator
from functools import partial

import numpy as np

import oarlock
from bench.contest import Case, Contest, Target
from bench.frameworks import cupy, paddle
from bench.rows import log_uniform

TARGETS = {"cpu": Target(ratio=6), "cuda": Target(ratio=4)}


def contest(shape: tuple[int, ...], dtype: str, share: float, rng: np.random.Generator) -> Contest:
    x = (rng.random(shape, np.float32) < share).astype(dtype)
    peers = {
        "torch": lambda x: x.nonzero(),
        "numpy": lambda x: x.nonzero(),
        "cupy": lambda x: cupy.nonzero(x),
        "paddle": lambda x: paddle.nonzero(x),
    }
    return Contest([x], oarlock.nonzero, peers, expected=np.argwhere)


def case(shape: tuple[int, ...], dtype: str, share: float, tiny: bool = False) -> Case:
    name = f"{'x'.join(map(str, shape))} {dtype}, {100 * share:.2g}% set"
    return Case(name, partial(contest, shape, dtype, share), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case((2, 4), "bool", 0.5, tiny=True)
    yield case((8_400, 80), "bool", 0.001)
    yield case((200_000,), "bool", 0.02)
    yield case((1_080, 1_920), "bool", 0.1)
    yield case((4_000_000,), "bool", 0.5)
    yield case((16, 512, 512), "bool", 0.3)
    yield case((4_096, 4_096), "float32", 0.01)
    yield case((256, 2_048), "int64", 0.8)


def draw(rng: np.random.Generator) -> Case:
    rank = int(rng.integers(1, 5))
    shape = tuple(log_uniform(rng, 2, int(8e6 ** (1 / rank))) for _ in range(rank))
    dtype = str(rng.choice(["bool", "bool", "float32", "int64"]))
    return case(shape, dtype, 10 ** -rng.uniform(0, 3))
