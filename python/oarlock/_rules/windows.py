"""Gradients of the windows family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, zeros

_SLIDING = ("kernel_size", "stride", "padding", "ceil_mode", "data_format", "padding_algorithm")
_AVERAGING = (*_SLIDING, "exclusive", "divisor_override")


def _options(call: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(call, name) for name in names}


def _row_axis(call: Any) -> int:
    return 1 if call.data_format == "NHWC" else 2


def _winners(call: Any) -> dict[str, Any]:
    return {"mask": _ops.max_pool2d_with_index(call.x, **_options(call, _SLIDING))[1]}


def _max_pool(call: Any, grad: Any) -> Any:
    axis = _row_axis(call)

    def flat(shape: Any) -> list[Any]:
        return [*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :]]

    mask, shares = (each.reshape(flat(grad.shape)) for each in (call.mask, grad))
    spread = _ops.put_along_axis(zeros(flat(call.x.shape), grad), mask, shares, axis, "add")
    return spread.reshape(list(call.x.shape))


def _avg_pool(call: Any, grad: Any) -> Any:
    x = zeros(call.x.shape, grad)
    return _ops.avg_pool2d_grad(x, grad, **_options(call, _AVERAGING))


def _avg_pool_grad(call: Any, grad: Any) -> Any:
    return _ops.avg_pool2d(grad, **_options(call, _AVERAGING))


def _adaptive(call: Any, grad: Any) -> Any:
    return _ops.adaptive_avg_pool2d_grad(zeros(call.x.shape, grad), grad, call.data_format)


def _adaptive_grad(call: Any, grad: Any) -> Any:
    sides = list(call.out_grad.shape)[_row_axis(call) :][:2]
    return _ops.adaptive_avg_pool2d(grad, sides, call.data_format)


RULES: dict[str, Rule] = {
    "max_pool2d": Rule({"x": _max_pool}, notes=_winners),
    "max_pool2d_with_index": Rule({"x": _max_pool}, ("mask",)),
    "avg_pool2d": Rule({"x": _avg_pool}),
    "avg_pool2d_grad": Rule({"out_grad": _avg_pool_grad}),
    "adaptive_avg_pool2d": Rule({"x": _adaptive}),
    "adaptive_avg_pool2d_grad": Rule({"out_grad": _adaptive_grad}),
}
