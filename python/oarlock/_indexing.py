"""index_add, with Paddle's `alpha`."""

from typing import Any, SupportsIndex

from oarlock import _ops
from oarlock._types import T


def index_add(
    x: T, index: T, axis: SupportsIndex, value: T, alpha: float = 1, *, out: T | None = None
) -> T:
    """Copy `x`, with `alpha` times slice i of `value` along `axis` added to its slice `index[i]`.

    `index` has one axis. A negative index counts from the end, and equal ones add up. Every run
    gives the same result. `out` may be `x`.
    """
    given: Any = value
    scaled = given if alpha == 1 else _ops.multiply(given, alpha)
    if alpha != 1 and scaled.dtype != given.dtype:
        raise TypeError(f"index_add: alpha is {alpha}; with integers in value it must be one too")
    result: T = _ops.index_add(x, index, axis, scaled, out=out)
    return result
