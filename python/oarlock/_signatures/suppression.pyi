# Operators that thin out overlapping boxes. _suppression.py has those that need a wrapper.
from collections.abc import Sequence
from typing import Literal, SupportsIndex, overload

from oarlock._types import Ints, T

@overload
def nms(
    boxes: T,
    iou_threshold: float = 0.3,
    scores: T | None = None,
    category_idxs: T | None = None,
    categories: Sequence[SupportsIndex] | None = None,
    top_k: SupportsIndex | None = None,
    *,
    padded: Literal[False] = False,
    out: T | None = None,
) -> T: ...
@overload
def nms(
    boxes: T,
    iou_threshold: float = 0.3,
    scores: T | None = None,
    category_idxs: T | None = None,
    categories: Sequence[SupportsIndex] | None = None,
    top_k: SupportsIndex | None = None,
    *,
    padded: Literal[True],
    out: tuple[T, T] | None = None,
) -> tuple[T, T]: ...
def multiclass_nms3(
    bboxes: T,
    scores: T,
    rois_num: T | None = None,
    score_threshold: float = 0.3,
    nms_top_k: int | None = 1000,
    keep_top_k: int | None = 100,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int | None = 0,
    *,
    padded: bool = False,
    out: tuple[T, T, T] | None = None,
) -> tuple[T, T, T]: ...
def yolo_box_post(
    boxes0: T,
    boxes1: T,
    boxes2: T,
    image_shape: T,
    image_scale: T,
    anchors0: Ints,
    anchors1: Ints,
    anchors2: Ints,
    class_num: int,
    conf_thresh: float,
    downsample_ratio0: int,
    downsample_ratio1: int,
    downsample_ratio2: int,
    clip_bbox: bool,
    scale_x_y: float,
    nms_threshold: float,
    *,
    padded: bool = False,
    out: tuple[T, T] | None = None,
) -> tuple[T, T]: ...
