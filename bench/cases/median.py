from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import cupy, paddle, torch
from bench.rows import Rows, random_rows

__all__ = ["TARGETS", "cases", "draw"]


def same_values(ours: Any, theirs: Any) -> None:
    np.testing.assert_array_equal(ours[0], theirs[0])


def contest(rows: Rows, mode: str, rng: np.random.Generator) -> Contest:
    x, axis = rows.draw(rng), rows.axis
    ours = partial(oarlock.median, axis=axis, mode=mode)
    peers: dict[str, Contestant] = {}
    if mode == "min" or rows.length % 2:
        peers["torch"] = lambda x: torch.median(x, axis)
    else:  # PyTorch's median is always an element
        peers["torch"] = lambda x: torch.quantile(
            x if x.dtype == torch.float64 else x.float(), 0.5, axis
        )
    peers["paddle"] = lambda x: paddle.median(x, axis, mode=mode)
    if mode == "min":
        return Contest([x], ours, rows.able(peers), check=same_values)
    peers["numpy"] = lambda x: np.median(x, axis)
    peers["cupy"] = lambda x: cupy.median(x, axis)

    def expected(x: Any) -> Any:
        return np.median(x.astype(np.float64), axis)

    return Contest([x], ours, rows.able(peers), expected=expected, rtol=1e-6)


def case(rows: Rows, mode: str = "avg", tiny: bool = False) -> Case:
    return Case(f"{rows}, {mode}", partial(contest, rows, mode), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((2, 8)), tiny=True)
    yield case(Rows((10_000,)))
    yield case(Rows((4_000_000,)))
    yield case(Rows((16, 147_456)), "min")
    yield case(Rows((1_000, 1_000)))
    yield case(Rows((1_000, 1_000)), "min")
    yield case(Rows((100_000, 9)), "min")
    yield case(Rows((30_000, 64)))
    yield case(Rows((25, 256, 256), "uint8", axis=0))


def draw(rng: np.random.Generator) -> Case:
    rows = random_rows(rng)
    rows = replace(rows, dtype="float32") if rows.dtype == "bfloat16" else rows
    return case(rows, str(rng.choice(["avg", "min"])))
