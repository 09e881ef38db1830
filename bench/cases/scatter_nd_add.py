from collections.abc import Iterator
from typing import Any

import numpy as np

import oarlock
from bench.cases.gather_nd import columns, random_tuples
from bench.cases.index_add import TARGETS
from bench.cases.put_along_axis import deterministic
from bench.contest import Case, Contest, Contestant
from bench.frameworks import paddle
from bench.layouts import Shape, case, draw_shape, table

__all__ = ["TARGETS", "cases", "draw"]


def contest(
    shape: Shape, dtype: str, tuples: Shape, layout: str, rng: np.random.Generator
) -> Contest:
    # Small whole numbers add up exactly, in whichever order a peer takes them.
    x, index = rng.integers(0, 9, shape).astype(dtype), rng.integers(0, shape[: tuples[1]], tuples)
    updates = rng.integers(0, 3, (tuples[0], *shape[tuples[1] :])).astype(dtype)

    def with_torch(x: Any, i: Any, u: Any) -> Any:
        return x.index_put(columns(i), u, accumulate=True)

    def with_numpy(x: Any, i: Any, u: Any) -> Any:
        out = x.copy()
        np.add.at(out, columns(i), u)
        return out

    peers: dict[str, Contestant] = {
        "torch": with_torch,
        "torch deterministic": deterministic(with_torch),
        "numpy": with_numpy,
        "paddle": lambda x, i, u: paddle.scatter_nd_add(x, i, u),
    }
    moved = 2 * x.nbytes + index.nbytes + updates.nbytes
    return Contest([x, index, updates], oarlock.scatter_nd_add, peers, moved_bytes=moved)


def cases() -> Iterator[Case]:
    return table(
        contest,
        [
            ((4, 6), "float32", (3, 2)),
            ((1_000, 1_000), "float32", (1_000_000, 2)),
            ((200, 200, 64), "float32", (50_000, 2)),
        ],
    )


def draw(rng: np.random.Generator) -> Case:
    shape, dtype = draw_shape(rng, 2 ** rng.uniform(8, 22)), rng.choice(["float32", "int64"])
    return case(contest, shape, str(dtype), random_tuples(rng, shape), "dense")
