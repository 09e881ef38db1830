"""The results of a call on tensors without data.

The operator's own inference, in C, checks the call and gives dtypes and shapes, but it takes only
numbers. So where an extent is symbolic it runs on example values, and the descriptor's shape rules
give the shapes. An operator whose shapes they do not describe has a formula here. Either is used
only if it agrees with C on the example.
"""

import functools
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from oarlock import _core
from oarlock._descriptors import KEEPDIM, REDUCED_AXES, SHAPES, Descriptor

_EXAMPLE_COUNT = 1 << 14  # stands for an extent that depends on data

Shape = list[Any]
Formula = Callable[[Any], list[Shape]]  # from a call to the padded shape of each output


def _replace(shape: Any, axis: int, *extents: Any) -> Shape:
    if not len(shape):
        return []
    axis %= len(shape)
    return [*shape[:axis], *extents, *shape[axis + 1 :]]


def _reduced(shape: Any, axes: Any, keepdim: bool) -> Shape:
    named = [axes] if isinstance(axes, int) else axes or range(len(shape))
    reduced = {axis % max(len(shape), 1) for axis in named}
    return [
        1 if i in reduced else own for i, own in enumerate(shape) if keepdim or i not in reduced
    ]


def _by_rules(op: Descriptor, call: Any) -> list[Shape]:
    """As src/core/shape_rules.c."""

    def flagged(flag: int) -> list[Any]:
        return [getattr(call, param.name) for param in op.inputs if param.flags & flag]

    shapes = [value.shape for value in flagged(SHAPES) if hasattr(value, "shape")]
    shape = list(torch.broadcast_shapes(*shapes))  # type: ignore[no-untyped-call]
    for axes in flagged(REDUCED_AXES):
        shape = _reduced(shape, axes, any(flagged(KEEPDIM)))
    return [shape] * len(op.outputs)


def _concat(call: Any) -> Shape:
    return _replace(call.x[0].shape, call.axis, sum(piece.shape[call.axis] for piece in call.x))


def _take(call: Any) -> Shape:
    pairs = zip(call.indices.shape, call.arr.shape, strict=True)
    shape = [room if call.broadcast and _example(own) == 1 else own for own, room in pairs]
    return _replace(shape, call.axis, call.indices.shape[call.axis])


def _pooled(call: Any) -> Shape:
    return [call.boxes.shape[0], call.x.shape[1], call.output_size[0], call.output_size[-1]]


def _nms(call: Any) -> list[Shape]:
    count = call.boxes.shape[0]
    return [[count if call.top_k is None else torch.sym_min(count, call.top_k)], [1]]


def _cumsum(call: Any) -> Shape:
    return [math.prod(call.x.shape)] if call.axis is None else list(call.x.shape)


def _nonzero(call: Any) -> list[Shape]:
    count = math.prod(call.x.shape)
    rows = count if call.limit is None else torch.sym_min(count, call.limit)
    return [[rows, len(call.x.shape)], [1]]


def _box_coder(call: Any) -> Shape:
    targets = list(call.target_box.shape)
    return targets if len(targets) == 3 else [targets[0], call.prior_box.shape[0], 4]


def _yolo_box(call: Any) -> list[Shape]:
    images, _, height, width = call.x.shape
    rows = len(call.anchors) // 2 * height * width
    return [[images, rows, 4], [images, rows, call.class_num]]


def _leading(call: Any, *extents: Any) -> list[Shape]:
    """Every output begins with `extents`, and its other extents depend on no tensor's."""
    return [[*extents, *shape[len(extents) :]] for shape in call.example_shapes]


def _detect(call: Any) -> list[Shape]:
    """The batch may be any axis of any output, or none. The first of its size is taken for it."""
    images, shapes = call.example_shapes[0][0], [output.shape for output in call.outputs]
    extents = [extent for axis in range(6) for shape in shapes for extent in shape[axis : axis + 1]]
    batch = next((extent for extent in extents if _example(extent) == images), images)
    if call.max_detections == -1:  # the rows follow from the other extents, which become constants
        for shape in shapes:
            own = next((i for i, extent in enumerate(shape) if _example(extent) == images), None)
            for axis, extent in enumerate(shape):
                if axis != own:
                    int(extent)
    return _leading(call, batch)


def _letterbox(call: Any) -> list[Shape]:
    return _leading(call, sum(image.shape[0] if image.ndim == 4 else 1 for image in call.images))


_FORMULAS: dict[str, Formula] = {
    "box_coder": lambda call: [_box_coder(call)],
    "box_iou": lambda call: [[*call.boxes1.shape[:-1], call.boxes2.shape[-2]]],
    "bucketize": lambda call: [call.x.shape],
    "concat": lambda call: [_concat(call)],
    "cumsum": lambda call: [_cumsum(call)],
    "detect": _detect,
    "gather": lambda call: [_replace(call.x.shape, call.axis, *call.index.shape[:1])],
    "letterbox": _letterbox,
    "nms": _nms,
    "nonzero": _nonzero,
    "prior_box": lambda call: _leading(call, *call.input.shape[2:]),
    "roi_align": lambda call: [_pooled(call)],
    "roi_pool": lambda call: [_pooled(call)],
    "searchsorted": lambda call: [call.values.shape],
    "take_along_axis": lambda call: [_take(call)],
    "topk": lambda call: [_replace(call.x.shape, call.axis, call.k)] * 2,
    "transpose": lambda call: [[call.x.shape[axis] for axis in call.perm]],
    "yolo_box": _yolo_box,
}


def _example(extent: Any) -> int:
    if not isinstance(extent, torch.SymInt):
        return int(extent)
    return _EXAMPLE_COUNT if extent.node.hint is None else int(extent.node.hint)


@functools.cache
def _element(dtype: torch.dtype) -> _core.Tensor:
    return _core.make_element(dtype)


def _concrete(value: Any, number: Callable[[Any], int]) -> Any:
    if isinstance(value, torch.Tensor):
        shape = [number(extent) for extent in value.shape]
        return _element(value.dtype).as_strided(shape, [0] * value.ndim)
    if isinstance(value, list):
        return [_concrete(item, number) for item in value]
    if isinstance(value, torch.SymFloat):
        return 0.0  # an operand, whose value bears on no dtype or shape
    if not isinstance(value, torch.SymInt):
        return value
    # A `k` that depends on data must fit whatever row it is checked against.
    return 1 if number is _example and value.node.hint is None else number(value)


def formula_of(op: Descriptor) -> Formula | None:
    has_rules = any(param.flags & SHAPES for param in op.inputs)
    return _FORMULAS.get(op.name) or (functools.partial(_by_rules, op) if has_rules else None)


def outputs_of(op: Descriptor, arguments: dict[str, Any]) -> list[tuple[torch.dtype, Shape]]:
    """Every output, padded. Without a formula the trace is specialised to the call's extents."""

    def infer(number: Callable[[Any], int]) -> tuple[dict[str, Any], list[Any], list[Shape]]:
        concrete = {name: _concrete(value, number) for name, value in arguments.items()}
        dtypes, shapes = zip(*_core.infer(op.name, **concrete), strict=True)
        return concrete, [getattr(torch, dtype) for dtype in dtypes], list(map(list, shapes))

    if formula := formula_of(op):
        example, dtypes, shapes = infer(_example)
        checked, symbolic = (
            [list(shape) for shape in formula(SimpleNamespace(**call, example_shapes=shapes))]
            for call in (example, arguments)
        )
        if checked == shapes:
            return list(zip(dtypes, symbolic, strict=True))
    _, dtypes, shapes = infer(int)
    return list(zip(dtypes, shapes, strict=True))
