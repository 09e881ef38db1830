from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.cases.gather import random_picks
from bench.cases.put_along_axis import deterministic, zipf_indices
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import paddle
from bench.rows import Rows

TARGETS = {"cpu": Target(ratio=6), "cuda": Target(ratio=4)}


def contest(rows: Rows, count: int, zipf: bool, rng: np.random.Generator) -> Contest:
    x, axis = rows.draw(rng), rows.axis % len(rows.shape)
    index = (
        zipf_indices(rng, rows.length, (count,)) if zipf else rng.integers(0, rows.length, count)
    )
    # Small whole numbers add up exactly, in whichever order a peer takes them.
    x[...] = rng.integers(0, 9, x.shape, np.int8)
    value = rng.integers(-1, 2, (*x.shape[:axis], count, *x.shape[axis + 1 :]), np.int8)
    value = value.astype(x.dtype)

    def with_torch(x: Any, i: Any, v: Any) -> Any:
        return x.index_add(axis, i, v)

    peers: dict[str, Contestant] = {
        "torch": with_torch,
        "torch deterministic": deterministic(with_torch),
        "paddle": lambda x, i, v: paddle.index_add(x, i, axis, v),
    }
    return Contest(
        [x, index, value],
        lambda x, i, v: oarlock.index_add(x, i, axis, v),
        rows.able(peers),
        moved_bytes=2 * x.nbytes + index.nbytes + value.nbytes,
    )


def case(rows: Rows, count: int, zipf: bool = False, tiny: bool = False) -> Case:
    name = f"{count:,} to {rows}{' zipf' if zipf else ''}"
    return Case(name, partial(contest, rows, count, zipf), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((4, 3), axis=0), 2, tiny=True)
    yield case(Rows((2_700, 16), axis=0), 10_000)
    yield case(Rows((20_000, 64), axis=0), 100_000)
    yield case(Rows((20_000, 64), axis=0), 100_000, zipf=True)
    yield case(Rows((32_000, 768), axis=0), 8_192, zipf=True)
    yield case(Rows((4_096, 1_024), "bfloat16", 0), 8_192)
    yield case(Rows((100_000, 3), axis=0), 1_000_000)
    yield case(Rows((1_000_000,)), 2_000_000)
    yield case(Rows((4_096, 1_000)), 500)


def draw(rng: np.random.Generator) -> Case:
    return case(*random_picks(rng))
