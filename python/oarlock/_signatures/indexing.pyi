# `make generate` writes this file.
from typing import Literal, SupportsIndex

from oarlock._types import T

def gather(x: T, index: T, axis: SupportsIndex | None = 0, *, out: T | None = None) -> T: ...
def gather_nd(x: T, index: T, *, out: T | None = None) -> T: ...
def take_along_axis(
    arr: T, indices: T, axis: SupportsIndex, broadcast: bool = True, *, out: T | None = None
) -> T: ...
def put_along_axis(
    arr: T,
    indices: T,
    values: T | float,
    axis: SupportsIndex,
    reduce: Literal["assign", "add", "mul", "multiply", "mean", "amin", "amax"] = "assign",
    include_self: bool = True,
    broadcast: bool = True,
    *,
    out: T | None = None,
) -> T: ...
def scatter_nd_add(x: T, index: T, updates: T, *, out: T | None = None) -> T: ...
