"""Paddle's forms of padding and of sizes, and its choice of a mask, for the pooling operators."""

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, overload

from oarlock import _ops
from oarlock._types import Ints, T

Padding = Ints | Sequence[Sequence[SupportsIndex]] | str
DataFormat = Literal["NCHW", "NHWC"]


def _padding(op: str, padding: Any, data_format: str) -> tuple[Any, str]:
    """The operator's `padding` and `padding_algorithm`."""
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise ValueError(f"{op}: padding is {padding!r}; expected SAME, VALID or sizes")
        return 0, padding.upper()
    if isinstance(padding, list | tuple) and padding and isinstance(padding[0], list | tuple):
        if len(padding) != 4 or any(
            not isinstance(p, list | tuple) or len(p) != 2 for p in padding
        ):
            raise ValueError(f"{op}: padding is {padding}; expected a pair for each of 4 axes")
        rows, channels = (1, 3) if data_format == "NHWC" else (2, 1)
        if any([*padding[0], *padding[channels]]):
            raise ValueError(f"{op}: padding is {padding}; that of items and channels must be 0")
        return [*padding[rows], *padding[rows + 1]], "EXPLICIT"
    return padding, "EXPLICIT"


@overload
def max_pool2d(
    x: T,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: Literal[False] = False,
    ceil_mode: bool = False,
    data_format: DataFormat = "NCHW",
    *,
    out: T | None = None,
) -> T: ...
@overload
def max_pool2d(
    x: T,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: DataFormat = "NCHW",
    *,
    out: T | tuple[T | None, T | None] | None = None,
) -> Any: ...
def max_pool2d(
    x: Any,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: DataFormat = "NCHW",
    *,
    out: Any = None,
) -> Any:
    """The greatest value in each window of `x`. NaN is the greatest.

    `kernel_size` and `stride` are one size or (height, width), and the stride is by default the
    kernel's size. `padding` may also be (top, bottom, left, right), a pair for each axis of `x`,
    "SAME" or "VALID". `ceil_mode` adds a window that reaches past the padding, if it takes pixels
    that would be left out. `return_mask` adds the int32 row * width + column of each window's first
    maximum.
    """
    sizes, algorithm = _padding("max_pool2d", padding, data_format)
    pool = _ops.max_pool2d_with_index if return_mask else _ops.max_pool2d
    return pool(x, kernel_size, stride, sizes, ceil_mode, data_format, algorithm, out=out)


def avg_pool2d(
    x: T,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: DataFormat = "NCHW",
    *,
    out: T | None = None,
) -> T:
    """The mean of each window of `x`. The windows are those of `max_pool2d`.

    Padding counts as zeros unless `exclusive` is set. With `divisor_override` each sum is divided
    by that instead.
    """
    sizes, algorithm = _padding("avg_pool2d", padding, data_format)
    options = ceil_mode, exclusive, divisor_override, data_format, algorithm
    result: T = _ops.avg_pool2d(x, kernel_size, stride, sizes, *options, out=out)
    return result


def adaptive_avg_pool2d(
    x: T,
    output_size: Ints | Sequence[SupportsIndex | None],
    data_format: DataFormat = "NCHW",
    *,
    out: T | None = None,
) -> T:
    """The means of `output_size` windows that cover `x`. A size of None is that of `x`.

    Of n windows over m pixels, window i is [floor(i * m / n), ceil((i + 1) * m / n)).
    """
    sizes: Any = output_size
    if isinstance(sizes, list | tuple) and len(sizes) == 2 and any(n is None for n in sizes):
        shape: Any = getattr(x, "shape", ())
        own = (shape[1:3] if data_format == "NHWC" else shape[2:]) if len(shape) == 4 else (1, 1)
        sizes = [own[side] if sizes[side] is None else sizes[side] for side in (0, 1)]
    result: T = _ops.adaptive_avg_pool2d(x, sizes, data_format, out=out)
    return result
