"""Gradients of the indexing family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, along, sum_to, widen, zeros


def _gather(call: Any, grad: Any) -> Any:
    shape = list(call.x.shape)
    count = call.index.shape[0] if call.index.ndim else 1
    index = call.index.reshape(along(call.axis, len(shape), count))
    shape[call.axis] = count
    blank = zeros(call.x.shape, grad)
    return _ops.put_along_axis(blank, index, grad.reshape(shape), call.axis, "add")


def _take(call: Any, grad: Any) -> Any:
    shape = list(grad.shape if call.broadcast else call.arr.shape)
    shape[call.axis] = call.arr.shape[call.axis]
    blank = zeros(shape, grad)
    spread = _ops.put_along_axis(blank, call.indices, grad, call.axis, "add", True, call.broadcast)
    return sum_to(spread, call.arr.shape)


def _put_arr(call: Any, grad: Any) -> Any:
    if call.reduce == "add" and call.include_self:
        return grad
    return _ops.put_along_axis(grad, call.indices, 0, call.axis, broadcast=call.broadcast)


def _overwritten(call: Any, grad: Any) -> Any:
    """Marks each assignment that a later one along the axis replaces."""
    indices, axis, broadcast = call.indices, call.axis, call.broadcast
    count, zero = indices.shape[axis], _ops.cast(zeros([], grad), "int64")
    turns = _ops.argsort(zeros([count], zero)).reshape(along(axis, grad.ndim, count))
    turns = turns.expand(list(indices.shape))
    last = _ops.put_along_axis(zeros(grad.shape, zero), indices, turns, axis, broadcast=broadcast)
    return _ops.take_along_axis(last, indices, axis, broadcast) != turns


def _put_values(call: Any, grad: Any) -> Any:
    taken = _ops.take_along_axis(grad, call.indices, call.axis, call.broadcast)
    if call.reduce == "assign":
        taken = _ops.cast(widen(taken).masked_fill(_overwritten(call, grad), 0), grad.dtype)
    shape = call.values.shape
    if call.broadcast or not shape:
        return sum_to(taken, shape)
    for axis, extent in enumerate(shape):  # only a corner of the values was used
        if extent != taken.shape[axis]:
            rest = list(taken.shape)
            rest[axis] = extent - rest[axis]
            taken = _ops.concat([taken, zeros(rest, grad)], axis)
    return taken


RULES: dict[str, Rule] = {
    "gather": Rule({"x": _gather}, ("index",)),
    "take_along_axis": Rule({"arr": _take}, ("indices",)),
    "put_along_axis": Rule({"arr": _put_arr, "values": _put_values}, ("indices",)),
}
