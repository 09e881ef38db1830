"""Gradients of the indexing family."""

from typing import Any

from oarlock import _ops
from oarlock._descriptors import is_number
from oarlock._rules import Rule, along, sum_to, widen, zeros


def _gather(call: Any, grad: Any) -> Any:
    shape = list(call.x.shape)
    count = call.index.shape[0] if call.index.ndim else 1
    index = call.index.reshape(along(call.axis, len(shape), count))
    shape[call.axis] = count
    blank = zeros(call.x.shape, grad)
    return _ops.put_along_axis(blank, index, grad.reshape(shape), call.axis, "add")


def _gather_nd(call: Any, grad: Any) -> Any:
    return _ops.scatter_nd_add(zeros(call.x.shape, grad), call.index, grad)


def _unchanged(call: Any, grad: Any) -> Any:
    return grad


def _take(call: Any, grad: Any) -> Any:
    shape = list(grad.shape if call.broadcast else call.arr.shape)
    shape[call.axis] = call.arr.shape[call.axis]
    blank = zeros(shape, grad)
    spread = _ops.put_along_axis(blank, call.indices, grad, call.axis, "add", True, call.broadcast)
    return sum_to(spread, call.arr.shape)


class _Reduction:
    """The gradients of a put that averages, multiplies or keeps extremes, in f32 for halves."""

    def __init__(self, call: Any, grad: Any) -> None:
        self.call, self.grad = call, widen(grad)
        self.zeros = zeros(grad.shape, self.grad)
        # 1 where the element of arr takes part, and otherwise 0.
        self.own = self.zeros + 1 if call.include_self else 1 - self.put(self.zeros, 1, "assign")

    def put(self, arr: Any, values: Any, reduce: str) -> Any:
        call = self.call
        return _ops.put_along_axis(
            arr, call.indices, values, call.axis, reduce, True, call.broadcast
        )

    def take(self, arr: Any) -> Any:
        return _ops.take_along_axis(arr, self.call.indices, self.call.axis, self.call.broadcast)

    def terms(self) -> Any:
        """The value for each index."""
        blank, values = self.take(self.zeros), self.call.values
        if not self.call.broadcast and not is_number(values) and values.ndim:
            values = values[tuple(slice(extent) for extent in blank.shape)]
        if is_number(values):  # which the forward pass rounded
            values = _ops.full([], values, self.call.out.dtype, like=blank)
        return _ops.add(blank, values)

    def flag(self, mask: Any) -> Any:
        return _ops.cast(mask, self.grad.dtype)

    def ties(self, a: Any, b: Any) -> Any:
        return self.flag((a == b) | (a.isnan() & b.isnan()))

    def of_mean(self) -> tuple[Any, Any]:
        share = self.grad / self.put(self.own, 1, "add")
        return share * self.own, self.take(share)

    def of_extreme(self) -> tuple[Any, Any]:
        """Equal extremes share the gradient."""
        out = widen(self.call.out)
        own = self.own * self.ties(widen(self.call.arr), out)
        wins = self.ties(self.terms(), self.take(out))
        share = self.grad / self.put(own, wins, "add")
        return share * own, self.take(share) * wins

    def of_product(self) -> tuple[Any, Any]:
        """A value's is the product of the others, which is 0 if one of those is."""
        terms = self.terms()
        is_zero = self.flag(terms == 0)
        start = _ops.where(self.own > 0, widen(self.call.arr), 1)
        nonzero = self.take(self.grad * self.put(start, terms + is_zero, "mul")) / (terms + is_zero)
        alone = self.take(self.put(self.zeros, is_zero, "add")) == is_zero
        of_arr = self.grad * self.put(self.zeros + 1, terms, "mul")
        return _ops.where(self.own > 0, of_arr, 0), _ops.where(alone, nonzero, 0)


# Each gives the gradients of arr and of the value for each index.
_REDUCTIONS = {
    "mean": _Reduction.of_mean,
    "amin": _Reduction.of_extreme,
    "amax": _Reduction.of_extreme,
    "mul": _Reduction.of_product,
    "multiply": _Reduction.of_product,
}


def _put_notes(call: Any) -> dict[str, Any]:
    """Only products and extremes read the operands again."""
    names = () if call.reduce in ("assign", "add", "mean") else ("arr", "values", "out")
    kept = {name: getattr(call, name) for name in names}
    return {name: tensor for name, tensor in kept.items() if hasattr(tensor, "detach")}


def _put_arr(call: Any, grad: Any) -> Any:
    if call.reduce in _REDUCTIONS:
        return _ops.cast(_REDUCTIONS[call.reduce](_Reduction(call, grad))[0], grad.dtype)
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
    if call.reduce in _REDUCTIONS:
        taken = _ops.cast(_REDUCTIONS[call.reduce](_Reduction(call, grad))[1], grad.dtype)
    else:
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
    "put_along_axis": Rule({"arr": _put_arr, "values": _put_values}, ("indices",), _put_notes),
    "gather_nd": Rule({"x": _gather_nd}, ("index",)),
    "index_add": Rule(
        {"x": _unchanged, "value": lambda call, grad: _ops.gather(grad, call.index, call.axis)},
        ("index",),
    ),
    "scatter_nd_add": Rule(
        {"x": _unchanged, "updates": lambda call, grad: _ops.gather_nd(grad, call.index)},
        ("index",),
    ),
}
