# `make generate` writes this file.
from oarlock._types import Floats, T

def box_iou(boxes1: T, boxes2: T, *, out: T | None = None) -> T: ...
def box_clip(
    input: T, im_info: T, rois_num: T | None = None, *, padded: bool = False, out: T | None = None
) -> T: ...
def prior_box(
    input: T,
    image: T,
    min_sizes: Floats,
    max_sizes: Floats | None = None,
    aspect_ratios: Floats | None = None,
    variance: Floats = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Floats = (0.0, 0.0),
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
