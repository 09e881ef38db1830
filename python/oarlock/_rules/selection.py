"""Gradients of the selection family."""

import math
from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, sum_to, widen, zeros


def _masked_select(call: Any, grad: Any) -> Any:
    """Each element reads the row of its number among the chosen, or a zero that stands first."""
    mask = _ops.where(call.mask, 1, zeros(call.x.shape, _ops.cast(grad.new_zeros([]), "int64")))
    numbers = _ops.cumsum(mask.reshape([-1]))
    rows = _ops.where(numbers <= grad.shape[0], numbers * mask.reshape([-1]), 0)
    spread = _ops.gather(_ops.concat([grad.new_zeros([1]), grad]), rows)
    return sum_to(spread.reshape(list(mask.shape)), call.x.shape)


class _Rows:
    """A call's `x` as a matrix, with the reduced axes along its rows."""

    def __init__(self, call: Any):
        shape = list(call.x.shape)
        named = [call.axis] if isinstance(call.axis, int) else call.axis or range(len(shape))
        reduced = sorted({axis % len(shape) for axis in named}) if shape else []
        kept = [axis for axis in range(len(shape)) if axis not in reduced]
        self.order = kept + reduced
        self.moved = [shape[axis] for axis in self.order]
        self.shape = [math.prod(self.moved[: len(kept)]), math.prod(self.moved[len(kept) :])]

    def of(self, x: Any) -> Any:
        return _ops.transpose(x, self.order).reshape(self.shape)

    def spread(self, indices: Any, terms: Any) -> Any:
        """Adds `terms` at `indices` along rows of zeros, and lays those out as `x`."""
        rows = zeros(self.shape, terms)
        if self.shape[1] > 0:
            rows = _ops.put_along_axis(rows, indices, terms, 1, "add")
        back = [self.order.index(axis) for axis in range(len(self.order))]
        return _ops.transpose(rows.reshape(self.moved), back)


def _sources(call: Any, q: list[float], interpolation: str) -> dict[str, Any]:
    """The indices [rows, 2 * quantiles] of the lower and upper elements, and their shares."""
    rows = _Rows(call)
    x, length = rows.of(call.x), rows.shape[1]
    if length == 0:
        return {"sources": x.new_zeros([0]), "shares": x.new_zeros([2 * len(q)])}
    order = _ops.argsort(x)
    ranks = _ops.cast(_ops.argsort(zeros([length], x)), "float64")
    spots = _ops.quantile(ranks, q, interpolation=interpolation).reshape([1, len(q)])
    lower = _ops.cast(spots, "int64")
    share = spots - _ops.cast(lower, "float64")
    both = _ops.concat([lower, lower + _ops.cast(share > 0, "int64")], 1)
    greatest = widen(_ops.take_along_axis(x, order[:, length - 1 :], 1))
    sources = _ops.take_along_axis(order, _ops.where(greatest.isnan(), -1, both), 1)
    return {"sources": sources, "shares": _ops.concat([1 - share, share], 1)}


def _blend(call: Any, grad: Any) -> Any:
    rows = _Rows(call)
    by_row = _ops.transpose(
        widen(grad).reshape([call.shares.shape[-1] // 2, rows.shape[0]]), [1, 0]
    )
    terms = _ops.concat([by_row, by_row], 1) * _ops.cast(call.shares, by_row.dtype)
    return _ops.cast(rows.spread(call.sources, terms), call.x.dtype)


def _median(call: Any, grad: Any) -> Any:
    if call.mode == "avg":
        return _blend(call, grad)
    rows = _Rows(call)
    column = [rows.shape[0], 1]
    return rows.spread(call.indices.reshape(column), grad.reshape(column))


def _median_sources(call: Any) -> dict[str, Any]:
    return _sources(call, [0.5], "linear") if call.mode == "avg" else {}


RULES: dict[str, Rule] = {
    "masked_select": Rule({"x": _masked_select}, ("mask",)),
    "median": Rule({"x": _median}, ("indices",), _median_sources),
    "quantile": Rule({"x": _blend}, notes=lambda call: _sources(call, call.q, call.interpolation)),
}
