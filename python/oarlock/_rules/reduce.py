"""Gradients of the reduce family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule


def _sum(call: Any, grad: Any) -> Any:
    shape, grad = list(call.x.shape), _ops.cast(grad, call.x.dtype)
    if not shape:
        return grad
    axes = [axis % len(shape) for axis in call.axis or range(len(shape))]
    return grad.reshape([1 if i in axes else n for i, n in enumerate(shape)]).expand(shape)


RULES: dict[str, Rule] = {
    "sum": Rule({"x": _sum}),
}
