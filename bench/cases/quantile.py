from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import cupy, paddle, torch
from bench.rows import Rows, log_uniform, random_rows

__all__ = ["TARGETS", "cases", "draw"]


def contest(rows: Rows, count: int, rng: np.random.Generator) -> Contest:
    x, axis = rows.draw(rng), rows.axis
    q: Any = np.linspace(0.02, 0.98, count).tolist() if count > 1 else 0.995
    peers: dict[str, Contestant] = {
        "numpy": lambda x, qs: np.quantile(x, q, axis),
        "torch": lambda x, qs: torch.quantile(x, qs if count > 1 else q, axis),
        "cupy": lambda x, qs: cupy.quantile(x, qs, axis),
        "paddle": lambda x, qs: paddle.quantile(x, q, axis),
    }
    return Contest(
        [x, np.array(q, x.dtype, ndmin=1)],
        lambda x, qs: oarlock.quantile(x, q, axis),
        peers,
        expected=lambda x, qs: np.quantile(x.astype(np.float64), q, axis),
        rtol=1e-6,
        atol=1e-12,
    )


def case(rows: Rows, count: int = 1, tiny: bool = False) -> Case:
    return Case(f"{rows}, {count} q", partial(contest, rows, count), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((2, 8)), tiny=True)
    yield case(Rows((10_000,)))
    yield case(Rows((1_000_000,)), 2)
    yield case(Rows((1_000_000,)), 20)
    yield case(Rows((16, 49_152)))
    yield case(Rows((1_000, 1_000)), 3)
    yield case(Rows((100, 20_000), axis=0), 2)


def draw(rng: np.random.Generator) -> Case:
    rows = random_rows(rng)
    rows = rows if rows.dtype == "float64" else replace(rows, dtype="float32")
    return case(rows, log_uniform(rng, 1, 10))
