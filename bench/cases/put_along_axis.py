from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np

import oarlock
from bench.cases.take_along_axis import TARGETS, describe, random_indices, stretched
from bench.contest import Case, Contest, Contestant
from bench.frameworks import paddle, torch
from bench.layouts import Shape
from bench.rows import Rows

__all__ = ["TARGETS", "cases", "draw"]

Reduce = Literal["assign", "add", "amax"]


def deterministic(call: Contestant) -> Contestant:
    def in_that_mode(*args: Any) -> Any:
        torch._C._set_deterministic_algorithms(True)  # the public switch takes microseconds
        try:
            return call(*args)
        finally:
            torch._C._set_deterministic_algorithms(False)

    return in_that_mode


def zipf_indices(rng: np.random.Generator, length: int, shape: Shape) -> Any:
    """As words are used: the nth is n times as rare as the first."""
    return (length ** rng.random(shape)).astype(np.int64) - 1


def contest(
    rows: Rows, index_shape: Shape, reduce: Reduce, zipf: bool, rng: np.random.Generator
) -> Contest:
    arr, axis = rows.draw(rng), rows.axis
    full = stretched(rows.shape, axis, index_shape[axis])
    # Small whole numbers add up exactly, in whichever order a peer takes them.
    arr[...], values = rng.integers(0, 9, rows.shape), rng.integers(0, 3, full).astype(arr.dtype)
    if zipf:
        indices = zipf_indices(rng, rows.length, index_shape)
    elif reduce != "assign":
        indices = rng.integers(0, rows.length, index_shape)
    else:  # no duplicates, among which the peers choose at random
        order = rng.random(stretched(index_shape, axis, rows.length), np.float32).argsort(axis)
        indices = order.take(np.arange(full[axis]), axis)

    def with_torch(a: Any, i: Any, v: Any) -> Any:
        i = i if full == index_shape else i.expand(full)
        if reduce == "amax":
            return a.scatter_reduce(axis, i, v, reduce)
        return a.scatter_add(axis, i, v) if reduce == "add" else a.scatter(axis, i, v)

    def with_numpy(a: Any, i: Any, v: Any) -> Any:
        out = a.copy()
        if reduce != "assign":
            (np.add if reduce == "add" else np.maximum).at(out, i, v)
        else:
            np.put_along_axis(out, i, v, axis)
        return out

    peers: dict[str, Contestant] = {
        "torch": with_torch,
        "paddle": lambda a, i, v: paddle.put_along_axis(a, i, v, axis, reduce),
    }
    if reduce == "add" and arr.dtype.kind not in "iu":
        peers["torch deterministic"] = deterministic(with_torch)
    if full != index_shape and full[axis] > rows.length:
        del peers["paddle"]  # which does not broadcast so many indices
    if reduce == "assign" or arr.ndim == 1:
        peers["numpy"] = with_numpy
    return Contest(
        [arr, indices, values],
        lambda a, i, v: oarlock.put_along_axis(a, i, v, axis, reduce),
        rows.able(peers),
        moved_bytes=2 * arr.nbytes + indices.nbytes + values.nbytes,
    )


def case(
    reduce: Reduce, rows: Rows, index_shape: Shape, zipf: bool = False, tiny: bool = False
) -> Case:
    name = f"{reduce} {describe(rows, index_shape)}{' zipf' if zipf else ''}"
    return Case(name, partial(contest, rows, index_shape, reduce, zipf), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case("assign", Rows((2, 4)), (2, 2), tiny=True)
    yield case("assign", Rows((256, 1_000)), (256, 1))
    yield case("assign", Rows((100_000, 64)), (100_000, 8))
    yield case("assign", Rows((4_096, 1_024)), (4_096, 1_024))
    yield case("assign", Rows((32, 151_936)), (32, 151_936))
    yield case("add", Rows((32, 151_936), "float16"), (32, 50))
    yield case("add", Rows((100_000, 64)), (100_000, 8))
    yield case("add", Rows((4_096, 1_024)), (4_096, 1_024))
    yield case("add", Rows((32, 151_936)), (32, 151_936))
    yield case("add", Rows((20_000, 64), axis=0), (100_000, 1))
    yield case("add", Rows((32_000, 768), axis=0), (8_192, 1), zipf=True)
    yield case("add", Rows((1_000_000,)), (2_000_000,))
    yield case("add", Rows((1_000_000,)), (2_000_000,), zipf=True)
    yield case("add", Rows((256,)), (2_000_000,))
    yield case("add", Rows((256,), "int64"), (2_000_000,))
    yield case("amax", Rows((20_000, 64), axis=0), (100_000, 1))
    yield case("amax", Rows((1_000_000,)), (2_000_000,))


def draw(rng: np.random.Generator) -> Case:
    rows, index_shape = random_indices(rng)
    distinct = index_shape[rows.axis] <= rows.length and rng.random() < 0.6
    return case("assign" if distinct else "add", rows, index_shape)
