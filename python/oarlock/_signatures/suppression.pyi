# `make generate` writes this file.
from typing import Literal, SupportsIndex, overload

from oarlock._types import Ints, T

@overload
def nms(
    boxes: T,
    iou_threshold: float = 0.3,
    scores: T | None = None,
    category_idxs: T | None = None,
    categories: Ints | None = None,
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
    categories: Ints | None = None,
    top_k: SupportsIndex | None = None,
    *,
    padded: Literal[True],
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
def multiclass_nms3(
    bboxes: T,
    scores: T,
    rois_num: T | None = None,
    score_threshold: float = 0.3,
    nms_top_k: SupportsIndex | None = 1000,
    keep_top_k: SupportsIndex | None = 100,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: SupportsIndex | None = 0,
    *,
    padded: bool = False,
    out: tuple[T | None, T | None, T | None] | None = None,
) -> tuple[T, T, T]: ...
