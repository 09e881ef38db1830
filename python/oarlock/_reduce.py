"""norm, with Paddle's names for the norms of a matrix."""

from typing import Literal

from oarlock import _ops
from oarlock._types import DType, Ints, T


def norm(
    x: T,
    p: float | Literal["fro"] | None = None,
    axis: Ints | None = None,
    keepdim: bool = False,
    out: T | None = None,
    dtype: DType | None = None,
) -> T:
    """The norm of order `p` of the vectors along `axis`, or of matrices if `axis` names two.

    Without `p`, or with "fro", it is the root of the sum of squares. With no `axis`, `x` is one
    vector. `dtype` is a float. By default it is that of `x`, or f32 for bool and integers.
    """
    if isinstance(p, str):
        if p != "fro":
            reason = "which would need an SVD" if p == "nuc" else "which names no norm"
            raise ValueError(f"norm: p is {p!r}, {reason}; it must be a number or 'fro'")
        p = None
    result: T = _ops.norm(x, p, axis, keepdim, dtype=dtype, out=out)
    return result
