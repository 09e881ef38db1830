# `make generate` writes this file.
from collections.abc import Sequence
from typing import Literal, SupportsIndex

from oarlock._types import DType, Ints, T

def flip(x: T, axis: Ints, *, out: T | None = None) -> T: ...
def transpose(x: T, perm: Ints, *, out: T | None = None) -> T: ...
def roll(x: T, shifts: Ints, axis: Ints | None = None, *, out: T | None = None) -> T: ...
def concat(x: Sequence[T], axis: SupportsIndex = 0, *, out: T | None = None) -> T: ...
def pad(
    x: T,
    pad: Ints,
    mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    *,
    out: T | None = None,
) -> T: ...
def tile(x: T, repeat_times: Ints, *, out: T | None = None) -> T: ...
def arange(
    start: SupportsIndex | float = 0,
    end: SupportsIndex | float | None = None,
    step: SupportsIndex | float = 1,
    dtype: DType | None = None,
    *,
    like: T | None = None,
    out: T | None = None,
) -> T: ...
