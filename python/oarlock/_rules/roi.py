"""Gradients of the roi family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, zeros


def _sampling(call: Any) -> dict[str, Any]:
    names = ("output_size", "spatial_scale", "sampling_ratio", "aligned", "padded")
    return {name: getattr(call, name) for name in names}


def _roi_align(call: Any, grad: Any) -> Any:
    x = zeros(call.x.shape, grad)
    return _ops.roi_align_grad(x, call.boxes, call.boxes_num, grad, **_sampling(call))


def _roi_align_grad(call: Any, grad: Any) -> Any:
    return _ops.roi_align(grad, call.boxes, call.boxes_num, **_sampling(call))


def _roi_pool(call: Any, grad: Any) -> Any:
    options = (call.output_size, call.spatial_scale)
    return _ops.roi_pool_grad(
        call.x, call.boxes, call.boxes_num, grad, *options, padded=call.padded
    )


RULES: dict[str, Rule] = {
    "roi_align": Rule({"x": _roi_align}, ("boxes", "boxes_num")),
    "roi_align_grad": Rule({"out_grad": _roi_align_grad}, ("boxes", "boxes_num")),
    "roi_pool": Rule({"x": _roi_pool}, ("boxes", "boxes_num"), lambda call: {"x": call.x.clone()}),
}
