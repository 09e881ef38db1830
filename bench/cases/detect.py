"""The peers are the post-processing that users write: threshold, best class, NMS, image by image.

Where a head's boxes need decoding, they too decode only the cells that pass the threshold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import ml_dtypes
import numpy as np

import oarlock
from bench.contest import Case, Contest, Target
from bench.frameworks import cv2, torch, torchvision
from bench.rows import log_uniform

TARGETS = {"cpu": Target(ratio=10), "cuda": Target(ratio=20)}

IOU, MOST = 0.45, 300
# The later heads differ from these only in their constants.
HEADS = dict(list(oarlock.heads().items())[:11])
QUERIES = {"detr": 100, "rtdetr": 300, "end2end": 300}
DISTINCT_IMAGES = 2  # a larger batch repeats them


@dataclass(frozen=True)
class Model:
    head: str
    images: int = 1
    threshold: float = 0.25
    dtype: str = "float32"
    size: tuple[int, int] = (640, 640)
    classes: int = 80
    objects: int = 12

    def __str__(self) -> str:
        text = f"{self.head} {self.dtype}, {self.images} at {self.size[0]}x{self.size[1]}"
        rest = f", {self.classes} classes, {self.objects} objects"
        return f"{text}{rest * (rest != ', 80 classes, 12 objects')}, score {self.threshold}"

    @cached_property
    def grids(self) -> list[tuple[int, int, int]]:
        strides = HEADS[self.head].strides or (8, 16, 32)
        return [(-(-self.size[0] // s), -(-self.size[1] // s), s) for s in strides]

    @cached_property
    def sites(self) -> Any:
        """Rows of (column, row, stride, anchor width, anchor height), one for each cell."""
        anchored = self.head in ("yolov3", "yolov5", "yolov5-raw")
        anchors = np.reshape(HEADS["yolov3"].anchors, (3, 3, 2)) if anchored else np.ones((4, 1, 2))
        parts = []
        for (rows, columns, stride), level in zip(self.grids, anchors, strict=False):
            y, x = np.divmod(np.arange(rows * columns), columns)
            parts += [np.stack(np.broadcast_arrays(x, y, stride, *pair), 1) for pair in level]
        return np.concatenate(parts).astype(np.float32)


def logit(p: Any) -> Any:
    return np.log(p / (1 - p))


def see(model: Model, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    """Each cell's corners, confidence and class shares. Cells near an object see its box. Of the
    others about a fifth are above 0.001, as in a trained detector."""
    size = np.array(model.size[::-1])
    centres = (model.sites[:, :2] + 0.5) * model.sites[:, 2:3]
    if model.head in QUERIES:
        centres = rng.random((QUERIES[model.head], 2)) * size
    cells = len(centres)
    middles, sides = centres.copy(), np.exp(rng.normal(3.5, 0.5, (cells, 2)))
    confidence = np.exp(rng.normal(-8.5, 1.8, cells)).clip(0, 0.2)
    labels = rng.integers(0, model.classes, cells)
    for _ in range(model.objects):
        middle, side = rng.random(2) * size, np.exp(rng.normal(4.2, 0.5, 2))
        crowd = 2 if model.head in QUERIES else 60
        near = np.abs((centres - middle) / side).max(1).argsort()[:crowd]
        middles[near] = middle + rng.normal(0, 0.03, (len(near), 2)) * side
        sides[near] = side * rng.normal(1, 0.05, (len(near), 2))
        confidence[near] = rng.uniform(0.5, 0.95) * np.exp(-np.arange(len(near)) / 12)
        labels[near] = rng.integers(model.classes)
    shares = 0.3 * rng.random((cells, model.classes), np.float32) ** 16 + 1e-4
    shares[np.arange(cells), labels] = 0.99
    return np.hstack([middles - sides / 2, middles + sides / 2]), confidence[:, None], shares


def emit(model: Model, rng: np.random.Generator) -> list[Any]:
    """One image's outputs, without their batch axis."""
    boxes, confidence, shares = see(model, rng)
    head, scores = model.head, confidence * shares
    centred = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    if head in ("detr", "rtdetr"):
        rest = (1 - scores.sum(1, keepdims=True)).clip(1e-3)
        logits = np.log(np.hstack([scores, rest])) if head == "detr" else logit(scores)
        return [logits, centred / np.tile(model.size[::-1], 2)]
    if head == "end2end":
        return [np.hstack([boxes, confidence, shares.argmax(1)[:, None]])]
    if head == "yolov8":
        return [np.hstack([centred, scores]).T]
    if head == "yolov5":
        return [np.hstack([centred, confidence, shares])]
    if head == "ppyoloe":
        return [boxes, scores.T]

    cell, stride, anchor = np.split(model.sites, [2, 3], 1)
    shift = centred[:, :2] / stride - cell
    if head == "yolox":
        return [np.hstack([shift, np.log(centred[:, 2:] / stride), confidence, shares])]
    starts = np.cumsum([rows * columns for rows, columns, _ in model.grids])[:-1]
    if head in ("yolov3", "yolov5-raw"):
        growth = np.log(centred[:, 2:] / anchor)
        levels = np.split(np.hstack([shift, growth, logit(confidence), logit(shares)]), 3 * starts)
        return [
            level.reshape(3, rows, columns, -1).transpose(0, 3, 1, 2).reshape(-1, rows, columns)
            for level, (rows, columns, _) in zip(levels, model.grids, strict=True)
        ]
    sides = (boxes / stride - np.tile(cell + 0.5, 2)) * [-1, -1, 1, 1]
    bins = -np.abs(sides[..., None] - np.arange(HEADS[head].bins)).clip(0, 8).reshape(len(cell), -1)
    if head == "picodet":
        return [*np.split(scores, starts), *np.split(bins, starts)]
    pairs = zip(np.split(bins, starts), np.split(logit(scores), starts), model.grids, strict=True)
    return [part.T.reshape(-1, *grid[:2]) for *parts, grid in pairs for part in parts]


class Peer:
    """The decoding, in what NumPy and PyTorch have in common."""

    xp: Any

    def __init__(self, model: Model, quantization: dict[str, Any]) -> None:
        self.model, self.head, self.quantization = model, HEADS[model.head], quantization
        self.sites: Any = None

    def __call__(self, *outputs: Any) -> list[Any]:
        if self.sites is None:
            bins, scale = np.arange(self.head.bins), np.tile(self.model.size[::-1], 2)
            self.sites, self.bins, self.scale = (
                self.constant(np.float32(x), outputs[0]) for x in (self.model.sites, bins, scale)
            )
        real = [self.as_real(x) for x in outputs]
        if self.quantization:
            steps = zip(real, *self.quantization.values(), strict=True)
            real = [(x - zero) * scale for x, scale, zero in steps]
        return self.detect(*self.as_rows(real))

    def constant(self, array: Any, beside: Any) -> Any:
        return array

    def as_real(self, x: Any) -> Any:
        return x.astype(np.float32, copy=False)

    def sigmoid(self, x: Any) -> Any:
        return 1 / (1 + np.exp(-x))

    def softmax(self, x: Any) -> Any:
        weights = np.exp(x - x.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    def as_rows(self, outputs: list[Any]) -> tuple[Any, Any, Any]:
        """Boxes, objectness or None, and classes: each [B, N, channels]."""
        name, images, join = self.model.head, self.model.images, self.xp.concatenate
        if name == "ppyoloe":
            return outputs[0], None, outputs[1].swapaxes(1, 2)
        if name in ("detr", "rtdetr"):
            return outputs[1], None, outputs[0]
        if name == "picodet":
            return join(outputs[4:], 1), None, join(outputs[:4], 1)
        if name == "yolov8-split":
            flat = [x.reshape(images, x.shape[1], -1) for x in outputs]
            return join(flat[::2], 2).swapaxes(1, 2), None, join(flat[1::2], 2).swapaxes(1, 2)
        rows = outputs[0].swapaxes(1, 2) if name == "yolov8" else outputs[0]
        if self.head.anchors:
            channels = 5 + self.model.classes
            maps = [x.reshape(3 * images, channels, -1).swapaxes(1, 2) for x in outputs]
            rows = join([x.reshape(images, -1, channels) for x in maps], 1)
        if "objectness" in self.head.layout:
            return rows[..., :4], rows[..., 4], rows[..., 5:]
        return rows[..., :4], None, rows[..., 4:]

    def corners(self, t: Any, cells: Any) -> Any:
        coding, join = self.head.box_coding, self.xp.concatenate
        if coding == "corners":
            return t
        centre, size = t[..., :2], t[..., 2:]
        if coding != "centre":
            sites = self.sites[cells]
            cell, stride, anchor = sites[:, :2], sites[:, 2:3], sites[:, 3:]
        if coding == "distances":
            sides = self.softmax(t.reshape(len(t), 4, self.head.bins)) @ self.bins
            return join([cell + 0.5 - sides[:, :2], cell + 0.5 + sides[:, 2:]], 1) * stride
        if coding == "grid-exp":
            centre, size = (centre + cell) * stride, self.xp.exp(size) * stride
        elif coding == "anchor-exp":
            centre, size = (self.sigmoid(centre) + cell) * stride, self.xp.exp(size) * anchor
        elif coding == "anchor-square":
            centre = (2 * self.sigmoid(centre) - 0.5 + cell) * stride
            size = (2 * self.sigmoid(size)) ** 2 * anchor
        boxes = join([centre - size / 2, centre + size / 2], -1)
        return boxes * self.scale if self.head.normalized else boxes

    def detect(self, boxes: Any, objectness: Any, classes: Any) -> list[Any]:
        """(boxes, scores, labels) for each image."""
        threshold, logits = self.model.threshold, self.head.activation == "sigmoid"
        if self.head.suppression == "none":
            scores, labels, boxes = self.decoded(self.corners(boxes, None), classes)
            passing = scores > threshold
            return [(boxes[i][k], scores[i][k], labels[i][k]) for i, k in enumerate(passing)]
        floor = float(logit(threshold)) if logits else threshold
        gates = (self.xp.amax(classes, 2) if objectness is None else objectness) > floor
        results = []
        for image, gate in enumerate(gates):
            (cells,) = self.xp.where(gate)
            scores = self.sigmoid(classes[image][cells]) if logits else classes[image][cells]
            if objectness is not None:
                weights = objectness[image][cells][:, None]
                scores = scores * (self.sigmoid(weights) if logits else weights)
            if self.head.multi_label:
                rows, labels = self.xp.where(scores > threshold)
                cells, scores = cells[rows], scores[rows, labels]
            else:
                scores, labels = self.best(scores)
                if objectness is not None:
                    (rows,) = self.xp.where(scores > threshold)
                    cells, scores, labels = cells[rows], scores[rows], labels[rows]
            corners = self.corners(boxes[image][cells], cells)
            kept = self.suppress(corners, scores, labels)[:MOST]
            results.append((corners[kept], scores[kept], labels[kept]))
        return results

    def decoded(self, boxes: Any, classes: Any) -> tuple[Any, Any, Any]:
        if self.model.head == "end2end":
            return classes[..., 0], classes[..., 1], boxes
        if self.model.head == "detr":
            return *self.best(self.softmax(classes)[..., :-1]), boxes
        scores, slots, boxes = self.top(classes.reshape(len(classes), -1), boxes)
        return self.sigmoid(scores), slots % self.model.classes, boxes

    def best(self, scores: Any) -> tuple[Any, Any]:
        return scores.max(-1), scores.argmax(-1)

    def top(self, scores: Any, boxes: Any) -> tuple[Any, Any, Any]:
        slots = scores.argpartition(-MOST)[:, -MOST:]
        images = np.arange(len(scores))[:, None]
        slots = slots[images, (-scores[images, slots]).argsort()]
        return scores[images, slots], slots, boxes[images, slots // self.model.classes]

    def suppress(self, boxes: Any, scores: Any, labels: Any) -> Any:
        sides = boxes[:, 2:] - boxes[:, :2] + self.head.pixel_offset
        rectangles = np.concatenate([boxes[:, :2], sides], 1, dtype=np.float64)
        kept = cv2.dnn.NMSBoxesBatched(rectangles, scores, labels.astype(np.int32), 0, IOU)
        return np.asarray(kept, np.intp)


class NumPyPeer(Peer):
    xp = np


class TorchPeer(Peer):
    xp = torch

    def constant(self, array: Any, beside: Any) -> Any:
        return torch.from_numpy(array).to(beside.device)

    def as_real(self, x: Any) -> Any:
        return x.float()

    def sigmoid(self, x: Any) -> Any:
        return x.sigmoid()

    def softmax(self, x: Any) -> Any:
        return x.softmax(-1)

    def best(self, scores: Any) -> tuple[Any, Any]:
        return tuple(scores.max(-1))

    def top(self, scores: Any, boxes: Any) -> tuple[Any, Any, Any]:
        scores, slots = scores.topk(MOST)
        cells = (slots // self.model.classes)[..., None].expand(-1, -1, 4)
        return scores, slots, boxes.gather(1, cells)

    def suppress(self, boxes: Any, scores: Any, labels: Any) -> Any:
        if self.head.pixel_offset:
            boxes = torch.cat([boxes[:, :2], boxes[:, 2:] + 1], 1)
        return torchvision.ops.batched_nms(boxes, scores, labels, IOU)


def check(ours: Any, theirs: Any) -> None:
    """The peers break ties as they like, and move boxes by their label, which rounds them."""
    for scores, count, (_, their_scores, _) in zip(ours[1], ours[4], theirs, strict=True):
        slack = 2 + count // 20
        assert abs(count - len(their_scores)) <= slack, f"{count} for {len(their_scores)}"
        distances = np.abs(their_scores[:, None] / scores[:count] - 1).min(1, initial=1)
        assert (distances > 1e-4).sum() <= slack


def contest(model: Model, rng: np.random.Generator) -> Contest:
    images = [emit(model, rng) for _ in range(min(model.images, DISTINCT_IMAGES))]
    outputs = [np.stack(parts) for parts in zip(*images, strict=True)]
    quantization: dict[str, Any] = {}
    if model.dtype == "int8":
        scales = [float(x.max() - x.min()) / 255 for x in outputs]
        zeros = [round(-128 - x.min() / scale) for x, scale in zip(outputs, scales, strict=True)]
        steps = zip(outputs, scales, zeros, strict=True)
        outputs = [(x / scale + zero).round().clip(-128, 127) for x, scale, zero in steps]
        quantization = {"scales": scales, "zero_points": zeros}
    dtype = ml_dtypes.bfloat16 if model.dtype == "bfloat16" else np.dtype(model.dtype)
    repeats = np.arange(model.images) % len(images)
    options = {"score_threshold": model.threshold, "input_size": model.size, **quantization}
    if model.classes > 200:
        options["num_classes"] = model.classes
    return Contest(
        [np.ascontiguousarray(x.astype(dtype)[repeats]) for x in outputs],
        lambda *outputs: oarlock.detect(outputs, model.head, **options),
        {"torchvision": TorchPeer(model, quantization), "opencv": NumPyPeer(model, quantization)},
        check=check,
    )


def case(model: Model, tiny: bool = False) -> Case:
    return Case(str(model), partial(contest, model), tiny=tiny)


def cases() -> Iterator[Case]:
    yield case(Model("yolov8", size=(32, 32), classes=2, objects=1), tiny=True)
    for threshold in (0.25, 0.001):
        yield case(Model("yolov8", 32, threshold))
        yield case(Model("yolov8", 1, threshold, "float16"))
        yield case(Model("yolov8-split", 1, threshold, "int8"))
        for head in HEADS:
            yield case(Model(head, 1, threshold))
    yield case(Model("yolov5", 32))
    yield case(Model("yolov8", objects=200, size=(1280, 1280), classes=1))


def draw(rng: np.random.Generator) -> Case:
    head = str(rng.choice(list(HEADS)))
    dtypes = ["float32", "float32", "float16", "bfloat16"]
    dtypes += ["int8"] * 2 * (HEADS[head].activation == "sigmoid")
    height = 32 * log_uniform(rng, 4, 40)
    size = height, 32 * log_uniform(rng, max(height // 64, 4), min(height // 16, 40))
    classes = log_uniform(rng, 1, 365)
    images = log_uniform(rng, 1, max(min(64, 10**9 // (size[0] * size[1] * (classes + 40))), 1))
    threshold = float(rng.choice([0.001, 0.05, 0.25, 0.5]))
    objects = log_uniform(rng, 1, 100)
    return case(Model(head, images, threshold, str(rng.choice(dtypes)), size, classes, objects))
