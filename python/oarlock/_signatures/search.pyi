# `make generate` writes this file.
from typing import Literal

from oarlock._types import T

def searchsorted(
    sorted_sequence: T,
    values: T,
    out_int32: bool = False,
    right: bool = False,
    *,
    side: Literal["left", "right"] | None = None,
    sorter: object | None = None,
    out: T | None = None,
) -> T: ...
def bucketize(
    x: T, sorted_sequence: T, out_int32: bool = False, right: bool = False, *, out: T | None = None
) -> T: ...
