# `make generate` writes this file.
from collections.abc import Sequence
from typing import SupportsIndex

from oarlock._types import T

def collect_fpn_proposals(
    multi_rois: Sequence[T],
    multi_scores: Sequence[T],
    multi_rois_num: Sequence[T],
    post_nms_top_n: SupportsIndex | None,
    *,
    padded: bool = False,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
