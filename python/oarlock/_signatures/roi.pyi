# `make generate` writes this file.
from typing import SupportsIndex

from oarlock._types import Ints, T

def roi_align(
    x: T,
    boxes: T,
    boxes_num: T | None,
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: SupportsIndex = -1,
    aligned: bool = True,
    *,
    padded: bool = False,
    out: T | None = None,
) -> T: ...
def roi_pool(
    x: T,
    boxes: T,
    boxes_num: T | None,
    output_size: Ints,
    spatial_scale: float = 1.0,
    *,
    padded: bool = False,
    out: T | None = None,
) -> T: ...
def roi_align_grad(
    x: T,
    boxes: T,
    boxes_num: T | None,
    out_grad: T,
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: SupportsIndex = -1,
    aligned: bool = True,
    *,
    padded: bool = False,
    out: T | None = None,
) -> T: ...
def roi_pool_grad(
    x: T,
    boxes: T,
    boxes_num: T | None,
    out_grad: T,
    output_size: Ints,
    spatial_scale: float = 1.0,
    *,
    padded: bool = False,
    out: T | None = None,
) -> T: ...
