from collections.abc import Sequence

from oarlock._types import Ints, T

def yolo_box_head(x: T, anchors: Ints, class_num: int, *, out: T | None = None) -> T: ...
def collect_fpn_proposals(
    multi_rois: Sequence[T],
    multi_scores: Sequence[T],
    multi_rois_num: Sequence[T],
    post_nms_top_n: int | None,
    *,
    padded: bool = False,
    out: tuple[T, T] | None = None,
) -> tuple[T, T]: ...
