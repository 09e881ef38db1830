# `make generate` writes this file.
from typing import SupportsIndex

from oarlock._types import DType, T

def cumsum(
    x: T, axis: SupportsIndex | None = None, dtype: DType | None = None, *, out: T | None = None
) -> T: ...
def cumprod(
    x: T, dim: SupportsIndex | None = None, *, dtype: DType | None = None, out: T | None = None
) -> T: ...
def cummax(
    x: T,
    axis: SupportsIndex | None = None,
    dtype: DType = "int64",
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
