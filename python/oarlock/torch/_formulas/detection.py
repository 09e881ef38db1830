"""Shapes of the operators around a detector."""

from typing import Any

import torch

from oarlock.torch._formulas import Formula, Shape, example_of


def _pooled(call: Any) -> Shape:
    return [call.boxes.shape[0], call.x.shape[1], call.output_size[0], call.output_size[-1]]


def _nms(call: Any) -> list[Shape]:
    count = call.boxes.shape[0]
    return [[count if call.top_k is None else torch.sym_min(count, call.top_k)], [1]]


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
    batch = next((extent for extent in extents if example_of(extent) == images), images)
    if call.max_detections == -1:  # the rows follow from the other extents, which become constants
        for shape in shapes:
            own = next((i for i, extent in enumerate(shape) if example_of(extent) == images), None)
            for axis, extent in enumerate(shape):
                if axis != own:
                    int(extent)
    return _leading(call, batch)


def _letterbox(call: Any) -> list[Shape]:
    return _leading(call, sum(image.shape[0] if image.ndim == 4 else 1 for image in call.images))


FORMULAS: dict[str, Formula] = {
    "box_coder": lambda call: [_box_coder(call)],
    "box_iou": lambda call: [[*call.boxes1.shape[:-1], call.boxes2.shape[-2]]],
    "detect": _detect,
    "letterbox": _letterbox,
    "nms": _nms,
    "prior_box": lambda call: _leading(call, *call.input.shape[2:]),
    "roi_align": lambda call: [_pooled(call)],
    "roi_pool": lambda call: [_pooled(call)],
    "yolo_box": _yolo_box,
}
