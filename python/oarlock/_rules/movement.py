"""Gradients of the movement family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule


def _transpose(call: Any, grad: Any) -> Any:
    perm = [axis % len(call.perm) for axis in call.perm]
    return _ops.transpose(grad, [perm.index(axis) for axis in range(len(perm))])


def _concat(call: Any, grad: Any) -> list[Any]:
    axis = call.axis % grad.ndim
    pieces, start = [], 0
    for piece in call.x:
        end = start + piece.shape[axis]
        pieces.append(grad[(slice(None),) * axis + (slice(start, end),)])
        start = end
    return pieces


def _roll(call: Any, grad: Any) -> Any:
    return _ops.roll(grad, [-shift for shift in call.shifts], call.axis)


RULES: dict[str, Rule] = {
    "flip": Rule({"x": lambda call, grad: _ops.flip(grad, call.axis)}),
    "transpose": Rule({"x": _transpose}),
    "roll": Rule({"x": _roll}),
    "concat": Rule({"x": _concat}),
}
