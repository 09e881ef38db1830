"""Gradients of the scan family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, for_operand


def _cumsum(call: Any, grad: Any) -> Any:
    if grad.ndim:
        axis = call.axis or 0
        grad = _ops.flip(_ops.cumsum(_ops.flip(grad, axis), axis), axis)
    return for_operand(grad.reshape(list(call.x.shape)), call.x)


RULES: dict[str, Rule] = {
    "cumsum": Rule({"x": _cumsum}),
}
