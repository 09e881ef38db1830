from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import paddle
from bench.rows import Rows, random_rows

TARGETS = {"cpu": Target(ratio=4, copy=0.8), "cuda": Target(copy=0.85)}


def contest(rows: Rows, rng: np.random.Generator) -> Contest:
    x, axis = rows.draw(rng), rows.axis
    method: Contestant = lambda x: x.cumsum(axis)  # noqa: E731
    peers = {"torch": method, "cupy": method, "paddle": lambda x: paddle.cumsum(x, axis)}
    if rows.dtype != "bfloat16":
        peers["numpy"] = method
    is_integer = x.dtype.kind in "iu"
    step = 0 if is_integer else 4 * float(np.spacing(x.dtype.type(1)))

    def expected(x: Any) -> Any:
        with np.errstate(over="ignore"):
            return (
                x.cumsum(axis, np.int64)
                if is_integer
                else x.cumsum(axis, np.longdouble).astype(x.dtype)
            )

    return Contest(
        [x],
        lambda x: oarlock.cumsum(x, axis),
        rows.able(peers),
        moved_bytes=x.nbytes + (8 * x.size if is_integer else x.nbytes),
        expected=expected,
        rtol=4 * step,
        atol=8 * step * rows.length**0.5,
    )


def case(rows: Rows, tiny: bool = False) -> Case:
    return Case(str(rows), partial(contest, rows), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((2, 4)), tiny=True)
    for rows in [
        Rows((1, 151_936)),
        Rows((64, 50_257)),
        Rows((16_000_000,)),
        Rows((4_096, 4_096)),
        Rows((4_096, 4_096), axis=0),
        Rows((4_000_000, 3)),
        Rows((4_000_000, 3), axis=0),
        Rows((65_536, 192)),
        Rows((8, 256, 56, 56), axis=1),
        Rows((4_096, 4_096), "bfloat16"),
        Rows((1_080, 1_920), "uint8", 0),
        Rows((256, 2_048), "int32"),
    ]:
        yield case(rows)


def draw(rng: np.random.Generator) -> Case:
    return case(random_rows(rng))
