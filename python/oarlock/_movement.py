"""The part of full and repeat_interleave that only Python has."""

import math
from typing import Any, Literal, SupportsIndex, overload

from oarlock import _core, _ops
from oarlock._detect import _is_compiling
from oarlock._types import DType, Ints, T


def full(
    shape: Ints, fill_value: Any, dtype: DType | None = None, *, like: Any = None, out: Any = None
) -> Any:
    """Make a tensor of `shape` that holds `fill_value`, a number or a tensor of one element.

    The default `dtype` is float32, or bool for True and False. The result is of the framework and
    on the device of `like`, whose elements are not read. Without any tensor it is a NumPy array.
    """
    if dtype is None and type(fill_value).__name__ in ("bool", "bool_"):  # NumPy's too
        dtype = "bool"
    return _ops.full(shape, fill_value, dtype, like=like, out=out)


def _read(count: Any) -> Any:
    """Waits for the device."""
    return (count.numpy() if isinstance(count, _core.Tensor) else count).item()


def _refuse_unless_zeros(repeats: Any) -> None:
    """For repeats whose sum leaves no result to write, so that no kernel would see them."""
    if 0 in repeats.shape:
        return
    if (least := _read(_ops.min(repeats))) < 0:
        raise ValueError(f"repeat_interleave: repeats holds {least}; none may be negative")
    if math.prod(repeats.shape) > 1 and (most := _read(_ops.max(repeats))) > 0:
        raise ValueError(f"repeat_interleave: repeats holds {most}, and adds up to too much")


@overload
def repeat_interleave(
    x: T,
    repeats: T | SupportsIndex,
    axis: SupportsIndex | None = None,
    *,
    output_size: SupportsIndex | None = None,
    padded: Literal[False] = False,
    out: T | None = None,
) -> T: ...
@overload
def repeat_interleave(
    x: T,
    repeats: T,
    axis: SupportsIndex | None = None,
    *,
    output_size: SupportsIndex,
    padded: Literal[True],
    out: T | None = None,
) -> tuple[T, T]: ...
def repeat_interleave(
    x: Any,
    repeats: Any,
    axis: SupportsIndex | None = None,
    *,
    output_size: SupportsIndex | None = None,
    padded: bool = False,
    out: Any = None,
) -> Any:
    """Repeat each slice of `x` along `axis`, or with no axis each of its elements.

    `repeats` is a number, or a tensor with one for each slice. A call waits for the sum of such a
    tensor, unless that is given as `output_size`. With `padded` the sum may be less: the last slice
    then fills the rest, and the sum is returned too, as a tensor.
    """
    count = None
    if padded and not hasattr(repeats, "__dlpack__"):
        raise TypeError("repeat_interleave: padded needs a tensor of repeats")
    if padded or (output_size is None and hasattr(repeats, "__dlpack__")):
        count = _sum_of_repeats(x, repeats, axis)
    if output_size is None and count is not None and not padded:
        output_size = _read(count)
        if not _is_compiling() and output_size <= 0:
            _refuse_unless_zeros(repeats)
    result = _ops.repeat_interleave(
        x, repeats, axis, output_size=output_size, padded=padded, out=out
    )
    return (result, count) if padded else result


def _sum_of_repeats(x: Any, repeats: Any, axis: Any) -> Any:
    if tuple(repeats.shape) in ((), (1,)) and hasattr(x, "shape"):  # one number serves every slice
        slices = 1
        for position, extent in enumerate(x.shape):
            slices *= extent if axis is None or position == axis % len(x.shape) else 1
        repeats = _ops.tile(repeats, [slices])
    return _ops.sum(repeats, dtype="int64")
