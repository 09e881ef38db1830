"""nonzero, with Paddle's choice of a tensor for each axis."""

from typing import Any, Literal, overload

from oarlock import _ops
from oarlock._types import T


@overload
def nonzero(
    x: T,
    as_tuple: Literal[False] = False,
    *,
    limit: int | None = None,
    padded: Literal[False] = False,
    out: T | None = None,
) -> T: ...
@overload
def nonzero(
    x: T,
    as_tuple: bool = False,
    *,
    limit: int | None = None,
    padded: bool = False,
    out: T | tuple[T, T] | None = None,
) -> Any: ...
def nonzero(
    x: Any,
    as_tuple: bool = False,
    *,
    limit: int | None = None,
    padded: bool = False,
    out: Any = None,
) -> Any:
    """The indices [N, rank] of the elements of `x` that are not zero, in row-major order.

    NaN is not zero, and -0 is. It stops after `limit` rows. With `as_tuple` the indices come as a
    tuple of their columns. With `padded` it returns a row for each element, or `limit` rows if that
    is fewer, filled up with -1, and their count.
    """
    found = _ops.nonzero(x, limit=limit, padded=padded, out=out)
    if not as_tuple:
        return found
    indices = found[0] if padded else found
    if indices.shape[1] == 0:
        raise ValueError("nonzero: x is 0-d, so as_tuple has no columns to give")
    columns = tuple(indices[:, axis] for axis in range(indices.shape[1]))
    return (columns, found[1]) if padded else columns
