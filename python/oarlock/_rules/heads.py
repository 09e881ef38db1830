"""Gradients of the heads family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, widen


def _yolo_box_head(call: Any, grad: Any) -> Any:
    images, _, height, width = grad.shape
    y = widen(call.out).reshape([images, len(call.anchors) // 2, 5 + call.class_num, height, width])
    centre, size, scores = y[:, :, :2], y[:, :, 2:4], y[:, :, 4:]
    slope = _ops.concat([centre * (1 - centre), size, scores * (1 - scores)], 2)
    return _ops.cast(slope.reshape(grad.shape) * widen(grad), grad.dtype)


RULES: dict[str, Rule] = {
    "yolo_box_head": Rule({"x": _yolo_box_head}, ("out",)),
}
