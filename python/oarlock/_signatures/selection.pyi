# `make generate` writes this file.
from typing import Literal, SupportsIndex, overload

from oarlock._types import Floats, Ints, T

@overload
def masked_select(
    x: T,
    mask: T,
    *,
    limit: SupportsIndex | None = None,
    padded: Literal[False] = False,
    out: T | None = None,
) -> T: ...
@overload
def masked_select(
    x: T,
    mask: T,
    *,
    limit: SupportsIndex | None = None,
    padded: Literal[True],
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
def histogram(
    input: T,
    bins: SupportsIndex = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: T | None = None,
    density: bool = False,
    *,
    out: T | None = None,
) -> T: ...
def quantile(
    x: T,
    q: Floats,
    axis: Ints | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    *,
    out: T | None = None,
) -> T: ...
