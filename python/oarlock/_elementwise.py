"""Paddle's further forms of add, subtract, divide and where."""

from numbers import Real
from typing import Any, Literal, overload

from oarlock import _ops
from oarlock._descriptors import is_number
from oarlock._selection import nonzero
from oarlock._types import T


def _times(x: Any, y: Any, alpha: float) -> Any:
    """y * alpha, in the common dtype of all three."""
    if isinstance(y, Real) and hasattr(y, "item"):  # a NumPy scalar, which would wrap
        y = y.item()
    if is_number(y):
        return y * alpha
    if getattr(x, "dtype", None) != y.dtype:
        y = _ops.where(_ops.less_than(y, y), x, y)  # promotes, and never takes x
    return _ops.multiply(y, alpha)


def add(x: T | float, y: T | float, *, alpha: float = 1, out: T | None = None) -> T:
    """Add `x` and `y`. Integers wrap, and the sum of two bools is true if either is.

    An `alpha` other than 1 first multiplies `y`, in a pass of its own.
    """
    result: T = _ops.add(x, y if alpha == 1 else _times(x, y, alpha), out=out)
    return result


def subtract(x: T | float, y: T | float, *, alpha: float = 1, out: T | None = None) -> T:
    """Subtract `y` from `x`. Integers wrap.

    An `alpha` other than 1 first multiplies `y`, in a pass of its own.
    """
    result: T = _ops.subtract(x, y if alpha == 1 else _times(x, y, alpha), out=out)
    return result


def divide(
    x: T | float,
    y: T | float,
    *,
    rounding_mode: Literal["floor", "trunc"] | None = None,
    out: T | None = None,
) -> T:
    """Divide `x` by `y`. Integers are divided as floats.

    With a `rounding_mode` it is floor_divide or trunc_divide, and integers stay integers.
    """
    if rounding_mode is None:
        result: T = _ops.divide(x, y, out=out)
    elif rounding_mode == "floor":
        result = _ops.floor_divide(x, y, out=out)
    elif rounding_mode == "trunc":
        result = _ops.trunc_divide(x, y, out=out)
    else:
        raise ValueError(
            f"divide: rounding_mode is {rounding_mode!r}; it may be None, 'floor' or 'trunc'"
        )
    return result


@overload
def where(condition: T, x: None = None, y: None = None) -> tuple[T, ...]: ...
@overload
def where(condition: T, x: T | float, y: T | float, *, out: T | None = None) -> T: ...
def where(condition: Any, x: Any = None, y: Any = None, *, out: Any = None) -> Any:
    """Take `x` where `condition` is true, and `y` elsewhere. Either may be a number.

    With `condition` alone it is nonzero(condition, as_tuple=True).
    """
    if x is None and y is None and out is None:
        return nonzero(condition, as_tuple=True)
    return _ops.where(condition, x, y, out=out)
