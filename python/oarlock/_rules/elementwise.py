"""Gradients of the elementwise family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, for_operand, widen


def _hardswish(call: Any, grad: Any) -> Any:
    x = widen(call.x)
    slope = _ops.where(x <= -3, 0, _ops.where(x >= 3, 1, x / 3 + 0.5))
    return _ops.cast(slope * widen(grad), grad.dtype)


RULES: dict[str, Rule] = {
    "cast": Rule({"x": lambda call, grad: _ops.cast(grad, call.x.dtype)}),
    "add": Rule(
        {
            "x": lambda call, grad: for_operand(grad, call.x),
            "y": lambda call, grad: for_operand(grad, call.y),
        }
    ),
    "hardswish": Rule({"x": _hardswish}, ("x",)),
    "where": Rule(
        {
            "x": lambda call, grad: for_operand(_ops.where(call.condition, grad, 0), call.x),
            "y": lambda call, grad: for_operand(_ops.where(call.condition, 0, grad), call.y),
        },
        ("condition",),
    ),
}
