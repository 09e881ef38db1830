"""From a detector's raw outputs to its final boxes."""

import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias

from oarlock import _core, _ops
from oarlock._types import Floats, Ints, T

BoxCoding: TypeAlias = Literal[
    "corners", "centre", "grid-exp", "distances", "anchor-exp", "anchor-square"
]
Suppression: TypeAlias = Literal["per-class", "agnostic", "none"]


class Detections(NamedTuple, Generic[T]):
    """Each image's detections, best first, and then zeros, or -1 in `labels` and `indices`.

    `boxes` is float32 [B, max, 4] as (x1, y1, x2, y2), `scores` float32 [B, max], `labels` and
    `indices` int64 [B, max], and `counts` int32 [B]. An index counts the image's cells by level,
    anchor, row and column.
    """

    boxes: T
    scores: T
    labels: T
    indices: T
    counts: T


class Head(NamedTuple):
    """How a model's outputs are read. Fill one in, or alter a named one with `Head.named`.

    layout: The shapes of one level's tensors, such as "[B, N, box] [B, classes, N]". The axes are
        B, A (anchors), either N or H and W, and one of channels. That one joins any of box,
        objectness, classes, background, score, label and extra with +, and is written A*(...) if
        it holds them for each anchor in turn.
    box_coding: What the box channels hold.
    activation: What is still to be applied to the scores, and to an anchor coding.
    strides: Input pixels per cell, by level, for the codings that are relative to a cell. With
        the others they only let `input_size` check the number of cells.
    anchors: Widths and heights in turn, in input pixels, level after level.
    bins: Above 1, each distance is the mean of a softmax over so many channels.
    scale_xy: How far an anchor's centre may move, in cells; 0 is the coding's usual.
    from_corner: Distances start at the cell's top left corner instead of its centre.
    normalized: Corners and centres are fractions of the input's size.
    pixel_offset: Suppression counts each side of a box one pixel longer.
    by_kind: The outputs hold a tensor's levels together, not a level's tensors.
    multi_label: A cell offers each of its classes instead of its best.
    suppression: Which boxes can suppress each other.
    num_classes: 0 takes it from the shapes.
    num_extra: Channels of `extra` in a tensor that holds other parts too.
    name: For messages.
    """

    layout: str
    box_coding: BoxCoding = "corners"
    activation: Literal["none", "sigmoid", "softmax"] = "none"
    strides: Sequence[int] = ()
    anchors: Sequence[float] = ()
    bins: int = 0
    scale_xy: float = 0.0
    from_corner: bool = False
    normalized: bool = False
    pixel_offset: bool = False
    by_kind: bool = False
    multi_label: bool = False
    suppression: Suppression = "per-class"
    num_classes: int = 0
    num_extra: int = 0
    name: str = "custom"

    @classmethod
    def named(cls, name: str, /, **changes: Any) -> "Head":
        """The preset of this name, with any of its fields replaced."""
        presets = heads()
        if name not in presets:
            raise ValueError(f"head is {name!r}; it must be one of {', '.join(presets)}")
        return presets[name]._replace(**changes)


def heads() -> dict[str, Head]:
    """The named heads."""
    return {head.name: head for head in map(Head._make, _core.list_heads())}


_LAYOUTS = {name: head.layout for name, head in heads().items()}
_detect_trimmed = functools.partial(_core.call_to_longest, _ops.detect)


def _is_compiling() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_compiling()


def _tensors_of(outputs: Mapping[Any, Any], head: str | Head) -> list[Any]:
    """DETR and its kin name their two results, whose shapes their hidden states may share."""
    tensors = {name: value for name, value in outputs.items() if hasattr(value, "shape")}
    logits, boxes = tensors.get("logits", tensors.get("pred_logits")), tensors.get("pred_boxes")
    if logits is None or boxes is None:
        return list(tensors.values())
    layout = head.layout if isinstance(head, Head) else _LAYOUTS.get(head, "")
    return [boxes, logits] if layout.find("box") < layout.find("classes") else [logits, boxes]


def detect(
    outputs: T | Sequence[T] | Mapping[Any, T],
    head: str | Head,
    *,
    score_threshold: float = 0.25,
    iou_threshold: float = 0.45,
    max_detections: int | None = 300,
    input_size: Ints | None = None,
    transform: T | None = None,
    pixel_mask: bool = False,
    classes: Ints | None = None,
    max_candidates: int | None = None,
    scales: Floats | None = None,
    zero_points: Ints | None = None,
    multi_label: bool | None = None,
    suppression: Suppression | None = None,
    num_classes: int | None = None,
    num_extra: int | None = None,
    padded: bool = False,
    out: Sequence[T] | None = None,
) -> Detections[T]:
    """The boxes, scores, labels and cells that a detector's raw `outputs` stand for.

    `head` is a `Head` or the name of one in `heads()`, such as "yolov8" or "detr". The keywords
    from `multi_label` to `num_extra` replace its fields.

    Scores above `score_threshold` whose labels are among `classes` are ranked. The best
    `max_candidates` go through greedy suppression at `iou_threshold` until `max_detections` are
    kept; for both, None is no limit. `input_size` is the network's (height, width), or one number
    for both. Heads need it that hold fractions or whose shapes do not show their grids. Given the
    `transform` of `letterbox`, boxes are in the source images and clipped to them. Fractions are
    of the whole input, or with `pixel_mask` of the picture without its padding.

    Without `max_detections` the result has the rows of the image with most, for which the call
    waits for its device. With `padded` or `out`, and in a traced program, it has all there can be.

    Outputs may come in any order, without a batch axis and beside others, if their shapes allow
    only one reading. Quantized ones need `scales`, and may have `zero_points`: one per tensor.
    Of a mapping, `logits` or `pred_logits` and `pred_boxes` are read, or else all its tensors.
    """
    if isinstance(outputs, Mapping):
        outputs = _tensors_of(outputs, head)
    description: tuple[object, ...]  # the operator's parameters from `layout` to `by_kind`
    if isinstance(head, Head):
        name, description = head.name, head[:11]
        multi_label = head.multi_label if multi_label is None else multi_label
        suppression = head.suppression if suppression is None else suppression
        num_classes = head.num_classes if num_classes is None else num_classes
        num_extra = head.num_extra if num_extra is None else num_extra
    else:
        name, description = head, ()
    trims = max_detections is None and not padded and out is None and not _is_compiling()
    results = (_detect_trimmed if trims else _ops.detect)(
        outputs,
        name,
        score_threshold,
        iou_threshold,
        max_detections,
        input_size,
        transform,
        classes,
        max_candidates,
        scales,
        zero_points,
        multi_label,
        suppression,
        num_classes,
        num_extra,
        *description,
        pixel_mask=pixel_mask,
        out=out,
    )
    return tuple.__new__(Detections, results)  # several times faster than the class's own
