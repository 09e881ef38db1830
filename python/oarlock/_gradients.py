"""Each operator's gradient, written once for every framework.

A rule takes the call, whose attributes are the arguments and results by their descriptor's names,
and the gradient of the first result. It uses oarlock's operators, and only those methods that
PyTorch's tensors and Paddle's share.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from oarlock import _ops

Gradient = Callable[[Any, Any], Any]


class Rule(NamedTuple):
    """`gradients` has a function for each input that gets one; any other input is a constant.
    Of the call's tensors those in `keeps` stay whole, and of the rest only the shape and dtype.
    `notes` makes further tensors to keep, in the forward pass. A choice among an input's values
    is fixed so, since a write through `.data` or NumPy changes the input unnoticed.
    """

    gradients: dict[str, Gradient]
    keeps: tuple[str, ...] = ()
    notes: Callable[[Any], dict[str, Any]] | None = None


def _zeros(shape: Sequence[int], like: Any) -> Any:
    zero = like.new_zeros([])
    return zero.expand(list(shape)) if len(shape) else zero


def _along(axis: int, rank: int, extent: int) -> list[int]:
    return [extent if i == axis % rank else 1 for i in range(rank)]


def _sum_to(grad: Any, shape: Sequence[int]) -> Any:
    """Undoes broadcasting."""
    extents = [1] * (grad.ndim - len(shape)) + list(shape)
    axes = [i for i, extent in enumerate(extents) if extent == 1 and grad.shape[i] != 1]
    if axes:
        grad = _ops.cast(_widen(grad).sum(axes), grad.dtype)
    return grad.reshape(list(shape))


def _widen(tensor: Any) -> Any:
    """Halves are computed in f32."""
    return _ops.cast(tensor, "float32") if tensor.element_size() == 2 else tensor


def _for_operand(grad: Any, operand: Any) -> Any:
    """Undoes an elementwise operator's broadcasting and promotion."""
    summed = _sum_to(grad, operand.shape)
    return summed if summed.dtype == operand.dtype else _ops.cast(summed, operand.dtype)


def _hardswish(call: Any, grad: Any) -> Any:
    x = _widen(call.x)
    slope = _ops.where(x <= -3, 0, _ops.where(x >= 3, 1, x / 3 + 0.5))
    return _ops.cast(slope * _widen(grad), grad.dtype)


def _sum(call: Any, grad: Any) -> Any:
    shape, grad = list(call.x.shape), _ops.cast(grad, call.x.dtype)
    if not shape:
        return grad
    axes = [axis % len(shape) for axis in call.axis or range(len(shape))]
    return grad.reshape([1 if i in axes else n for i, n in enumerate(shape)]).expand(shape)


def _cumsum(call: Any, grad: Any) -> Any:
    if grad.ndim:
        axis = call.axis or 0
        grad = _ops.flip(_ops.cumsum(_ops.flip(grad, axis), axis), axis)
    return _for_operand(grad.reshape(list(call.x.shape)), call.x)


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


def _gather(call: Any, grad: Any) -> Any:
    shape = list(call.x.shape)
    count = call.index.shape[0] if call.index.ndim else 1
    index = call.index.reshape(_along(call.axis, len(shape), count))
    shape[call.axis] = count
    zeros = _zeros(call.x.shape, grad)
    return _ops.put_along_axis(zeros, index, grad.reshape(shape), call.axis, "add")


def _take(call: Any, grad: Any) -> Any:
    shape = list(grad.shape if call.broadcast else call.arr.shape)
    shape[call.axis] = call.arr.shape[call.axis]
    zeros = _zeros(shape, grad)
    spread = _ops.put_along_axis(zeros, call.indices, grad, call.axis, "add", True, call.broadcast)
    return _sum_to(spread, call.arr.shape)


def _put_arr(call: Any, grad: Any) -> Any:
    if call.reduce == "add" and call.include_self:
        return grad
    return _ops.put_along_axis(grad, call.indices, 0, call.axis, broadcast=call.broadcast)


def _overwritten(call: Any, grad: Any) -> Any:
    """Marks each assignment that a later one along the axis replaces."""
    indices, axis, broadcast = call.indices, call.axis, call.broadcast
    count, zero = indices.shape[axis], _ops.cast(_zeros([], grad), "int64")
    turns = _ops.argsort(_zeros([count], zero)).reshape(_along(axis, grad.ndim, count))
    turns = turns.expand(list(indices.shape))
    last = _ops.put_along_axis(_zeros(grad.shape, zero), indices, turns, axis, broadcast=broadcast)
    return _ops.take_along_axis(last, indices, axis, broadcast) != turns


def _put_values(call: Any, grad: Any) -> Any:
    taken = _ops.take_along_axis(grad, call.indices, call.axis, call.broadcast)
    if call.reduce == "assign":
        taken = _ops.cast(_widen(taken).masked_fill(_overwritten(call, grad), 0), grad.dtype)
    shape = call.values.shape
    if call.broadcast or not shape:
        return _sum_to(taken, shape)
    for axis, extent in enumerate(shape):  # only a corner of the values was used
        if extent != taken.shape[axis]:
            rest = list(taken.shape)
            rest[axis] = extent - rest[axis]
            taken = _ops.concat([taken, _zeros(rest, grad)], axis)
    return taken


def _unrank(call: Any, grad: Any) -> Any:
    if not len(call.x.shape):
        return grad
    indices = call.indices
    if indices.ndim < len(call.x.shape):  # kthvalue has dropped the axis
        shape = list(call.x.shape)
        shape[call.axis] = 1
        grad, indices = grad.reshape(shape), indices.reshape(shape)
    return _ops.put_along_axis(_zeros(call.x.shape, grad), indices, grad, call.axis)


def _order(call: Any) -> dict[str, Any]:
    return {"indices": _ops.argsort(call.x, call.axis, call.descending)}


def _yolo_box_head(call: Any, grad: Any) -> Any:
    images, _, height, width = grad.shape
    y = _widen(call.out).reshape(
        [images, len(call.anchors) // 2, 5 + call.class_num, height, width]
    )
    centre, size, scores = y[:, :, :2], y[:, :, 2:4], y[:, :, 4:]
    slope = _ops.concat([centre * (1 - centre), size, scores * (1 - scores)], 2)
    return _ops.cast(slope.reshape(grad.shape) * _widen(grad), grad.dtype)


def _sampling(call: Any) -> dict[str, Any]:
    names = ("output_size", "spatial_scale", "sampling_ratio", "aligned", "padded")
    return {name: getattr(call, name) for name in names}


def _roi_align(call: Any, grad: Any) -> Any:
    x = _zeros(call.x.shape, grad)
    return _ops.roi_align_grad(x, call.boxes, call.boxes_num, grad, **_sampling(call))


def _roi_align_grad(call: Any, grad: Any) -> Any:
    return _ops.roi_align(grad, call.boxes, call.boxes_num, **_sampling(call))


def _roi_pool(call: Any, grad: Any) -> Any:
    options = (call.output_size, call.spatial_scale)
    return _ops.roi_pool_grad(
        call.x, call.boxes, call.boxes_num, grad, *options, padded=call.padded
    )


def _roll(call: Any, grad: Any) -> Any:
    return _ops.roll(grad, [-shift for shift in call.shifts], call.axis)


RULES = {
    "flip": Rule({"x": lambda call, grad: _ops.flip(grad, call.axis)}),
    "transpose": Rule({"x": _transpose}),
    "roll": Rule({"x": _roll}),
    "concat": Rule({"x": _concat}),
    "cast": Rule({"x": lambda call, grad: _ops.cast(grad, call.x.dtype)}),
    "add": Rule(
        {
            "x": lambda call, grad: _for_operand(grad, call.x),
            "y": lambda call, grad: _for_operand(grad, call.y),
        }
    ),
    "hardswish": Rule({"x": _hardswish}, ("x",)),
    "where": Rule(
        {
            "x": lambda call, grad: _for_operand(_ops.where(call.condition, grad, 0), call.x),
            "y": lambda call, grad: _for_operand(_ops.where(call.condition, 0, grad), call.y),
        },
        ("condition",),
    ),
    "sum": Rule({"x": _sum}),
    "cumsum": Rule({"x": _cumsum}),
    "gather": Rule({"x": _gather}, ("index",)),
    "take_along_axis": Rule({"arr": _take}, ("indices",)),
    "put_along_axis": Rule({"arr": _put_arr, "values": _put_values}, ("indices",)),
    "sort": Rule({"x": _unrank}, notes=_order),
    "topk": Rule({"x": _unrank}, ("indices",)),
    "kthvalue": Rule({"x": _unrank}, ("indices",)),
    "yolo_box_head": Rule({"x": _yolo_box_head}, ("out",)),
    "roi_align": Rule({"x": _roi_align}, ("boxes", "boxes_num")),
    "roi_align_grad": Rule({"out_grad": _roi_align_grad}, ("boxes", "boxes_num")),
    "roi_pool": Rule({"x": _roi_pool}, ("boxes", "boxes_num"), lambda call: {"x": call.x.clone()}),
    "prior_box": Rule({}),  # it reads only shapes
}
