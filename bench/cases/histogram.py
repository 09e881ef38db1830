from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import cupy, paddle, torch
from bench.rows import Rows, log_uniform

__all__ = ["TARGETS", "cases", "draw"]


def check(ours: Any, theirs: Any) -> None:
    """Peers round differently, so an element on an edge may be in the next bin."""
    np.testing.assert_allclose(ours.cumsum(), theirs.cumsum(), atol=2 + 1e-5 * theirs.sum())


def contest(rows: Rows, bins: int, low: int, high: int, rng: np.random.Generator) -> Contest:
    span = (low, high) if low < high else None
    peers: dict[str, Contestant] = {
        "numpy": lambda x: np.histogram(x, bins, span)[0],
        "cupy": lambda x: cupy.histogram(x, bins, span)[0],
        "torch": lambda x: torch.histc(x.float(), bins, low, high),
        "paddle": lambda x: paddle.histogram(x, bins, low, high),
    }
    return Contest(
        [rows.draw(rng)],
        lambda x: oarlock.histogram(x, bins, low, high),
        rows.able(peers),
        check=check,
    )


def case(rows: Rows, bins: int, low: int = 0, high: int = 0, tiny: bool = False) -> Case:
    name = f"{rows}, {bins} bins" + f" from {low} to {high}" * (low < high)
    return Case(name, partial(contest, rows, bins, low, high), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((8,)), 4, tiny=True)
    yield case(Rows((50_000,)), 100)
    yield case(Rows((1_080, 1_920), "uint8"), 51, 0, 255)
    yield case(Rows((64, 112, 112)), 2_048)
    yield case(Rows((4_000_000,), data="skewed"), 100, 0, 1)
    yield case(Rows((16_000_000,)), 256, -4, 4)


def draw(rng: np.random.Generator) -> Case:
    rows = Rows((log_uniform(rng, 1_000, 8_000_000),), data=str(rng.choice(["random", "skewed"])))
    reach = int(rng.choice([0, 3]))
    return case(rows, log_uniform(rng, 4, 4_096), -reach, reach)
