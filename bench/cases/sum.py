from collections.abc import Iterator
from functools import partial
from math import prod
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import paddle
from bench.rows import Rows, random_rows

TARGETS = {"cpu": Target(ratio=4, copy=0.8), "cuda": Target(copy=0.85)}


def contest(rows: Rows, axes: tuple[int, ...], rng: np.random.Generator) -> Contest:
    x = rows.draw(rng)
    is_integer = x.dtype.kind in "iu"
    dtype = "int64" if is_integer else None
    peers: dict[str, Contestant] = {
        "torch": lambda x: x.sum(axes),
        "cupy": lambda x: x.sum(axes, dtype),
        "paddle": lambda x: paddle.sum(x, axes, dtype),
    }
    if rows.dtype != "bfloat16":
        peers["numpy"] = peers["cupy"]
    result = np.dtype(np.int64) if is_integer else x.dtype
    step = 0 if is_integer else 16 * float(np.spacing(x.dtype.type(1)))
    length = prod(x.shape[axis] for axis in axes)

    def expected(x: Any) -> Any:
        with np.errstate(over="ignore"):
            wide = x.astype(np.int64 if is_integer else np.float64)
            return np.asarray(wide.sum(axes, None if is_integer else np.longdouble)).astype(result)

    return Contest(
        [x],
        lambda x: oarlock.sum(x, axes),
        rows.able(peers),
        moved_bytes=x.nbytes + result.itemsize * x.size // length,
        expected=expected,
        rtol=step,
        atol=step * length**0.5,
    )


def case(rows: Rows, *more_axes: int, tiny: bool = False) -> Case:
    name = " and ".join([str(rows), *map(str, more_axes)])
    return Case(name, partial(contest, rows, (rows.axis, *more_axes)), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Rows((2, 4)), tiny=True)
    for rows in [
        Rows((1, 151_936)),
        Rows((30_000_000,)),
        Rows((256, 1_000)),
        Rows((16_384, 768), "bfloat16"),
        Rows((16_384, 768), "bfloat16", 0),
        Rows((4_096, 4_096), axis=0),
        Rows((131_072, 49)),
        Rows((4_000_000, 3)),
        Rows((4_000_000, 3), axis=0),
        Rows((16, 256, 56, 56), axis=1),
        Rows((4_096, 4_096), "uint8"),
    ]:
        yield case(rows)
    yield case(Rows((16, 256, 56, 56), axis=0), 2, 3)
    yield case(Rows((2_160, 3_840, 3), "uint8", 0), 1)


def draw(rng: np.random.Generator) -> Case:
    return case(random_rows(rng))
