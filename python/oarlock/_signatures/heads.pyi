# `make generate` writes this file.
from typing import SupportsIndex

from oarlock._types import Ints, T

def yolo_box_head(x: T, anchors: Ints, class_num: SupportsIndex, *, out: T | None = None) -> T: ...
def yolo_box(
    x: T,
    img_size: T,
    anchors: Ints,
    class_num: SupportsIndex,
    conf_thresh: float,
    downsample_ratio: SupportsIndex,
    clip_bbox: bool = True,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
def yolo_box_post(
    boxes0: T,
    boxes1: T,
    boxes2: T,
    image_shape: T,
    image_scale: T,
    anchors0: Ints,
    anchors1: Ints,
    anchors2: Ints,
    class_num: SupportsIndex,
    conf_thresh: float,
    downsample_ratio0: SupportsIndex,
    downsample_ratio1: SupportsIndex,
    downsample_ratio2: SupportsIndex,
    clip_bbox: bool,
    scale_x_y: float,
    nms_threshold: float,
    *,
    padded: bool = False,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
