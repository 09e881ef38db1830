# `make generate` writes this file.
from typing import SupportsIndex

from oarlock._types import DType, Ints, T

def argmax(
    x: T,
    axis: SupportsIndex | None = None,
    keepdim: bool = False,
    dtype: DType = "int64",
    *,
    out: T | None = None,
) -> T: ...
def argmin(
    x: T,
    axis: SupportsIndex | None = None,
    keepdim: bool = False,
    dtype: DType = "int64",
    *,
    out: T | None = None,
) -> T: ...
def sum(
    x: T,
    axis: Ints | None = None,
    dtype: DType | None = None,
    keepdim: bool = False,
    *,
    out: T | None = None,
) -> T: ...
