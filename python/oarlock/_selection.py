"""The selection operators whose Python forms return other tensors than their descriptors."""

from typing import Any, Literal, overload

from oarlock import _core, _ops
from oarlock._types import T

_USUAL_BINS = 2048  # so many cost next to nothing, and spare most calls of bincount a second pass
_MOST_BINS = 2**31 - 2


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


def _all_outputs(out: Any, asked: tuple[bool, ...], padded: bool) -> Any:
    """`out`, with None in the places of the results that are not asked for."""
    given = list(out) if isinstance(out, tuple | list) else [out]
    if len(given) != (returned := 1 + sum(map(bool, asked)) + bool(padded)):
        raise ValueError(f"out must hold {returned} tensors, not {len(given)}")
    return [given.pop(0) if wanted else None for wanted in (True, *asked)] + given


def _as_asked(found: tuple[Any, ...], axis: int | None, asked: tuple[bool, ...]) -> Any:
    """Moves the first axis of the values to `axis`, and drops the results not asked for."""
    values = found[0]
    if axis is not None and (place := axis % values.ndim):
        values = _ops.transpose(values, [*range(1, place + 1), 0, *range(place + 1, values.ndim)])
    if not any(asked):
        return values
    return values, *[found[1 + i] for i, wanted in enumerate(asked) if wanted]


def unique(
    x: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    sorted: bool = True,
    *,
    padded: bool = False,
    out: Any = None,
) -> Any:
    """The distinct elements of `x` in ascending order, or its distinct slices along `axis`.

    NaNs are one value, and so are -0 and +0. On request there follow, in `dtype`, the first place
    of each value, the value of each place, and how often each value occurs. The values are sorted
    whatever `sorted` says. With `padded`, values and counts are filled up with 0 and first places
    with -1, and the number of values comes last. In `out` the values have `axis` first.
    """
    asked = return_index, return_inverse, return_counts
    out = None if out is None else _all_outputs(out, asked, padded)
    found = _ops.unique(x, *asked, axis, dtype, padded=padded, out=out)
    return _as_asked(found, axis, (*asked, padded))


def unique_consecutive(
    x: Any,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    *,
    padded: bool = False,
    out: Any = None,
) -> Any:
    """The first of each run of equal elements of `x`, or of equal slices along `axis`.

    The other arguments and results are as those of `unique`.
    """
    asked = return_inverse, return_counts
    out = None if out is None else _all_outputs(out, asked, padded)
    found = _ops.unique_consecutive(x, *asked, axis, dtype, padded=padded, out=out)
    return _as_asked(found, axis, (*asked, padded))


def _fetch(length: Any) -> int:
    """Waits for the device, and so raises if that has refused an element."""
    if type(length).__module__ != "numpy":
        length = _core.to(length, "cpu").numpy()
    return int(length[0])


@overload
def bincount(
    x: T, weights: T | None = None, minlength: int = 0, *, padded: Literal[False] = False
) -> T: ...
@overload
def bincount(
    x: T,
    weights: T | None = None,
    minlength: int = 0,
    *,
    padded: Literal[True],
    out: tuple[T, T] | None = None,
) -> tuple[T, T]: ...
def bincount(
    x: Any, weights: Any = None, minlength: int = 0, *, padded: bool = False, out: Any = None
) -> Any:
    """Count how often each integer from 0 to the greatest occurs in `x`, or add up its `weights`.

    There are at least `minlength` bins. With `padded` there are just so many, greater elements are
    left out, and the host does not wait for the device. It then also returns the number of bins
    that `x` needs. No element may be negative.
    """
    if padded:
        return _ops.bincount(x, weights, minlength, out=out)
    if out is not None:
        raise TypeError("bincount: out needs padded=True, as the length is not known beforehand")
    tried = minlength or _USUAL_BINS
    counts, length = _ops.bincount(x, weights, tried)
    needed = max(_fetch(length), minlength or 0)
    if needed > _MOST_BINS:
        greatest = _fetch(_ops.max(x, keepdim=True))  # `length` saturates
        raise ValueError(f"bincount: x holds {greatest}, but there are at most {_MOST_BINS} bins")
    if needed > tried:
        return _ops.bincount(x, weights, needed)[0]
    return counts if needed == tried else counts[:needed]


def median(
    x: Any, axis: int | None = None, keepdim: bool = False, mode: str = "avg", *, out: Any = None
) -> Any:
    """The median of `x` along `axis`, or of all its elements. It is NaN if any of them is.

    Of an even number, `mode='avg'` gives the mean of the middle two, as float32 unless `x` is
    float64. 'min' gives the lesser one, and with an `axis` also its int64 index.
    """
    with_indices = mode == "min" and axis is not None
    found = _ops.median(
        x, axis, keepdim, mode, out=out if with_indices or out is None else (out, None)
    )
    return found if with_indices else found[0]
