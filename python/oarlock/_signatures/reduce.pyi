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
def mean(
    x: T,
    axis: Ints | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: T | None = None,
) -> T: ...
def prod(
    x: T,
    axis: Ints | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
    *,
    out: T | None = None,
) -> T: ...
def max(x: T, axis: Ints | None = None, keepdim: bool = False, *, out: T | None = None) -> T: ...
def min(x: T, axis: Ints | None = None, keepdim: bool = False, *, out: T | None = None) -> T: ...
def all(x: T, axis: Ints | None = None, keepdim: bool = False, *, out: T | None = None) -> T: ...
def any(x: T, axis: Ints | None = None, keepdim: bool = False, *, out: T | None = None) -> T: ...
def count_nonzero(
    x: T, axis: Ints | None = None, keepdim: bool = False, *, out: T | None = None
) -> T: ...
def var(
    x: T,
    axis: Ints | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float = 1.0,
    out: T | None = None,
) -> T: ...
def std(
    x: T,
    axis: Ints | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    out: T | None = None,
) -> T: ...
def logsumexp(
    x: T, axis: Ints | None = None, keepdim: bool = False, *, out: T | None = None
) -> T: ...
