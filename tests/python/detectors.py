"""Each named head as its model defines it, in plain NumPy: random outputs, and their decoding.

A decoder returns every cell's box [B, N, 4] and its scores [B, N, C].
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

ANCHORS = np.array(
    [
        [[10, 13], [16, 30], [33, 23]],
        [[30, 61], [62, 45], [59, 119]],
        [[116, 90], [156, 198], [373, 326]],
    ]
)
YOLOV7_ANCHORS = np.array(
    [
        [[12, 16], [19, 36], [40, 28]],
        [[36, 75], [76, 55], [72, 146]],
        [[142, 110], [192, 243], [459, 401]],
    ]
)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def corners(centre, size):
    return np.concatenate([centre - size / 2, centre + size / 2], -1)


def grid_shapes(size, strides=(8, 16, 32)):
    return [(-(-size[0] // stride), -(-size[1] // stride)) for stride in strides]


def grid(rows, columns):
    """(x, y) of each cell, row by row."""
    return np.array([(x, y) for y in range(rows) for x in range(columns)])


def joined(levels):
    return tuple(np.concatenate(parts, 1) for parts in zip(*levels, strict=True))


def anchored(outputs, centre_of, size_of, sizes=ANCHORS):
    levels = []
    for output, stride, anchors in zip(outputs, (8, 16, 32), sizes, strict=True):
        images, _, rows, columns = output.shape
        maps = output.reshape(images, 3, -1, rows * columns).transpose(1, 0, 3, 2)
        for t, anchor in zip(maps, anchors, strict=True):
            centre = (centre_of(t[..., :2]) + grid(rows, columns)) * stride
            scores = sigmoid(t[..., 4:5]) * sigmoid(t[..., 5:])
            levels.append((corners(centre, size_of(t[..., 2:4]) * anchor), scores))
    return joined(levels)


def distributed(logits, cells, stride):
    """Boxes from [B, N, 4 * bins] of distribution focal loss."""
    bins = softmax(logits.reshape(*logits.shape[:2], 4, -1))
    sides = bins @ np.arange(bins.shape[-1])
    return np.concatenate([cells + 0.5 - sides[..., :2], cells + 0.5 + sides[..., 2:]], -1) * stride


def yolov3(outputs, size):
    return anchored(outputs, sigmoid, np.exp)


def yolov5_raw(outputs, size, sizes=ANCHORS):
    return anchored(outputs, lambda t: 2 * sigmoid(t) - 0.5, lambda t: (2 * sigmoid(t)) ** 2, sizes)


def yolov7(outputs, size):
    return yolov5_raw(outputs, size, YOLOV7_ANCHORS)


def yolov5(outputs, size):
    (rows,) = outputs
    return corners(rows[..., :2], rows[..., 2:4]), rows[..., 4:5] * rows[..., 5:]


def yolov8(outputs, size):
    rows = outputs[0].transpose(0, 2, 1)
    return corners(rows[..., :2], rows[..., 2:4]), rows[..., 4:]


def yolov8_split(outputs, size):
    def as_rows(maps):
        return maps.reshape(*maps.shape[:2], -1).transpose(0, 2, 1)

    return joined(
        (distributed(as_rows(box), grid(*box.shape[2:]), stride), sigmoid(as_rows(classes)))
        for box, classes, stride in zip(outputs[::2], outputs[1::2], (8, 16, 32), strict=True)
    )


def yolox(outputs, size):
    (rows,) = outputs
    grids = [grid(*shape) for shape in grid_shapes(size)]
    strides = np.repeat([8, 16, 32], [len(cells) for cells in grids])[:, None]
    centre = (rows[..., :2] + np.concatenate(grids)) * strides
    return corners(centre, np.exp(rows[..., 2:4]) * strides), rows[..., 4:5] * rows[..., 5:]


def ppyoloe(outputs, size):
    return outputs[0], outputs[1].transpose(0, 2, 1)


def picodet(outputs, size):
    strides = (8, 16, 32, 64)
    levels = zip(outputs[:4], outputs[4:], grid_shapes(size, strides), strides, strict=True)
    return joined(
        (distributed(box, grid(*shape), stride), scores) for scores, box, shape, stride in levels
    )


def in_pixels(boxes, size):
    return corners(boxes[..., :2], boxes[..., 2:]) * [size[1], size[0], size[1], size[0]]


def detr(outputs, size):
    return in_pixels(outputs[1], size), softmax(outputs[0])[..., :-1]


def rtdetr(outputs, size):
    return in_pixels(outputs[1], size), sigmoid(outputs[0])


def end2end(outputs, size):
    (rows,) = outputs
    labels = rows[..., 5:].round()
    return rows[..., :4], rows[..., 4:5] * (labels == np.arange(labels.max() + 1))


class Model(NamedTuple):
    decode: Callable
    multi_label: bool = False
    suppression: str = "per-class"
    pixel_offset: bool = False


MODELS = {
    "yolov3": Model(yolov3),
    "yolov5": Model(yolov5),
    "yolov5-raw": Model(yolov5_raw),
    "yolov8": Model(yolov8),
    "yolov8-split": Model(yolov8_split),
    "yolox": Model(yolox, pixel_offset=True),
    "ppyoloe": Model(ppyoloe, multi_label=True),
    "picodet": Model(picodet, multi_label=True),
    "detr": Model(detr, suppression="none"),
    "rtdetr": Model(rtdetr, multi_label=True, suppression="none"),
    "end2end": Model(end2end, suppression="none"),
    "yolov7": Model(yolov7),
}


def draw_outputs(rng, head, images=2, size=(72, 100), classes=5):
    def logits(*shape):
        return rng.normal(-1, 2, (images, *shape))

    def unit(*shape):
        return rng.random((images, *shape))

    def side_by_side(*parts):
        return np.concatenate(parts, -1)

    grids = grid_shapes(size)
    cells = sum(rows * columns for rows, columns in grids)
    many = cells if head in ("yolov5", "yolov8") else 150
    centred = side_by_side(unit(many, 2), 0.2 + 0.3 * unit(many, 2))
    pixels = centred * max(size)
    if head in ("yolov3", "yolov5-raw", "yolov7"):
        outputs = [logits(3 * (5 + classes), *shape) / 2 for shape in grids]
    elif head == "yolov5":
        outputs = [side_by_side(pixels, unit(many, 1 + classes))]
    elif head == "yolov8":
        outputs = [side_by_side(pixels, unit(many, classes) ** 4).transpose(0, 2, 1)]
    elif head == "yolov8-split":
        outputs = [logits(channels, *shape) for shape in grids for channels in (64, classes)]
    elif head == "yolox":
        outputs = [side_by_side(2 * unit(cells, 4), unit(cells, 1 + classes))]
    elif head == "ppyoloe":
        outputs = [corners(pixels[..., :2], pixels[..., 2:]), unit(classes, many) ** 4]
    elif head == "picodet":
        cells = [rows * columns for rows, columns in grid_shapes(size, (8, 16, 32, 64))]
        outputs = [unit(n, classes) ** 4 for n in cells] + [logits(n, 32) for n in cells]
    elif head in ("detr", "rtdetr"):
        outputs = [logits(many, classes + (head == "detr")), centred]
    else:
        labels = rng.integers(0, classes, (images, many, 1))
        outputs = [side_by_side(corners(pixels[..., :2], pixels[..., 2:]), unit(many, 1), labels)]
    return [np.ascontiguousarray(output, np.float32) for output in outputs]


def overlaps(box, others, offset):
    def area(boxes):
        return (boxes[..., 2:] - boxes[..., :2] + offset).prod(-1)

    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = np.where(sides >= 0, sides + offset, 0).prod(-1)
    return shared / (area(box) + area(others) - shared)


def select(
    boxes,
    scores,
    model,
    score_threshold=0.25,
    iou_threshold=0.45,
    max_detections=300,
    classes=None,
    max_candidates=None,
):
    """The cells and labels that one image keeps."""
    passing = scores > np.float32(score_threshold)
    if not model.multi_label:
        passing &= np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    if classes is not None:
        passing &= np.isin(np.arange(scores.shape[1]), classes)
    cells, labels = np.nonzero(passing)
    waiting, kept = np.argsort(-scores[cells, labels], kind="stable")[:max_candidates], []
    while len(waiting) and len(kept) < max_detections:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        if model.suppression != "none":
            iou = overlaps(boxes[cells[best]], boxes[cells[waiting]], model.pixel_offset)
            rivals = (labels[waiting] == labels[best]) | (model.suppression == "agnostic")
            waiting = waiting[~(rivals & (iou > iou_threshold))]
    return cells[kept], labels[kept]


def expected(outputs, head, input_size=None, **options):
    """What `detect` returns, as a tuple of arrays."""
    changes = {name: options.pop(name) for name in Model._fields if name in options}
    model = MODELS[head]._replace(**changes)
    boxes, scores = model.decode([output.astype(np.float64) for output in outputs], input_size)
    shape = len(boxes), options.get("max_detections", 300)
    result = np.zeros((*shape, 4)), np.zeros(shape), np.full(shape, -1), np.full(shape, -1)
    counts = np.zeros(len(boxes), np.int32)
    for image in range(len(boxes)):
        cells, labels = select(boxes[image], scores[image].astype(np.float32), model, **options)
        counts[image] = len(cells)
        rows = boxes[image, cells], scores[image, cells, labels], labels, cells
        for array, values in zip(result, rows, strict=True):
            array[image, : len(cells)] = values
    return *result, counts


def assert_same(ours, theirs):
    assert [array.dtype.name for array in ours] == ["float32"] * 2 + ["int64"] * 2 + ["int32"]
    for mine, other in zip(ours[:1:-1], theirs[:1:-1], strict=True):
        np.testing.assert_array_equal(mine, other)
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-5)
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-5, atol=1e-3)
