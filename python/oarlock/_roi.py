"""Paddle's lists for `distribute_fpn_proposals`, whose operator returns whole tensors."""

import sys

from oarlock import _core, _ops
from oarlock._torch_state import is_traced
from oarlock._types import T

_distribute = _ops.distribute_fpn_proposals


def distribute_fpn_proposals(
    fpn_rois: T,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: T | None = None,
    *,
    padded: bool = False,
) -> tuple[list[T], T, list[T] | None]:
    """Send each of `fpn_rois` [R, 4] to the pyramid level that suits its size.

    Returns each level's boxes, the row [R, 1] of each box once those are concatenated, and each
    level's boxes per image (None without `rois_num`).

    With `padded`, rows past the sum of `rois_num` are ignored, every level has R rows that end in
    zeros, counts are always returned, and the host does not wait for the device.
    """
    if not padded:
        # The arguments are written out, as unpacking a tuple would add 3% to a small call.
        lists = _core.call_to_lists(
            _distribute, rois_num is not None,
            fpn_rois, min_level, max_level, refer_level, refer_scale, pixel_offset, rois_num,
        )  # fmt: skip
        if lists:
            return lists
    arguments = fpn_rois, min_level, max_level, refer_level, refer_scale, pixel_offset, rois_num
    rois, restore_index, counts = _distribute(*arguments, padded=padded)
    levels = range(max_level - min_level + 1)
    counts_by_level = [counts[level] for level in levels]
    if padded:
        return [rois[level] for level in levels], restore_index, counts_by_level
    torch = sys.modules.get("torch")
    if torch and isinstance(counts, torch.Tensor) and is_traced():
        raise TypeError("distribute_fpn_proposals: padded must be True while PyTorch traces")
    _core.synchronize(counts)  # raises if the device has refused `rois_num`
    boxes = [rois[level, : sum(row)] for level, row in enumerate(counts.tolist())]
    return boxes, restore_index, None if rois_num is None else counts_by_level
