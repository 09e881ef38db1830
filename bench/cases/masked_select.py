from collections.abc import Iterator
from functools import partial

import numpy as np

import oarlock
from bench.cases.nonzero import TARGETS
from bench.contest import Case, Contest
from bench.frameworks import paddle
from bench.rows import Rows, log_uniform

__all__ = ["TARGETS", "cases", "draw"]


def contest(rows: Rows, share: float, run: int, rng: np.random.Generator) -> Contest:
    x = rows.draw(rng)
    mask = np.repeat(rng.random(x.size // run + 1) < share, run)[: x.size].reshape(x.shape)
    peers = {
        "numpy": lambda x, mask: x[mask],
        "torch": lambda x, mask: x.masked_select(mask),
        "torch indexing": lambda x, mask: x[mask],
        "cupy": lambda x, mask: x[mask],
        "paddle": lambda x, mask: paddle.masked_select(x, mask),
    }
    return Contest([x, mask], oarlock.masked_select, rows.able(peers))


def case(rows: Rows, share: float, run: int = 1, tiny: bool = False) -> Case:
    name = f"{rows}, {100 * share:.2g}% chosen" + f" in runs of {run}" * (run > 1)
    return Case(name, partial(contest, rows, share, run), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((2, 4)), 0.5, tiny=True)
    yield case(Rows((8_400, 80)), 0.001)
    yield case(Rows((200_000,), "int64"), 0.1)
    yield case(Rows((1_080, 1_920), "uint8"), 0.3, 150)
    yield case(Rows((4, 480, 640)), 0.8, 20)
    yield case(Rows((4_096, 4_096)), 0.5)


def draw(rng: np.random.Generator) -> Case:
    dtype = str(rng.choice(["float32", "float32", "float16", "int64", "uint8"]))
    rows = Rows((log_uniform(rng, 1_000, 8_000_000),), dtype)
    return case(rows, 10 ** -rng.uniform(0, 3), int(rng.choice([1, 1, 10, 300])))
