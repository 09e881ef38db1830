"""Gradients of the order family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, zeros


def _unrank(call: Any, grad: Any) -> Any:
    if not len(call.x.shape):
        return grad
    indices = call.indices
    if indices.ndim < len(call.x.shape):  # kthvalue has dropped the axis
        shape = list(call.x.shape)
        shape[call.axis] = 1
        grad, indices = grad.reshape(shape), indices.reshape(shape)
    return _ops.put_along_axis(zeros(call.x.shape, grad), indices, grad, call.axis)


def _order(call: Any) -> dict[str, Any]:
    return {"indices": _ops.argsort(call.x, call.axis, call.descending)}


RULES: dict[str, Rule] = {
    "sort": Rule({"x": _unrank}, notes=_order),
    "topk": Rule({"x": _unrank}, ("indices",)),
    "kthvalue": Rule({"x": _unrank}, ("indices",)),
}
