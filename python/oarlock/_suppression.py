"""The suppression operators for which Paddle returns some results only on request."""

from oarlock import _ops
from oarlock._types import T


def matrix_nms(
    bboxes: T,
    scores: T,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int | None,
    keep_top_k: int | None,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int | None = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    *,
    padded: bool = False,
    out: tuple[T, T, T] | None = None,
) -> tuple[T, T | None, T | None]:
    """Lower the score of each box by its overlap with better boxes of its image and class.

    `bboxes` is [N, M, 4] and `scores` [N, C, M]. Each class but `background_label` offers its
    `nms_top_k` best scores above `score_threshold`, and each image keeps its `keep_top_k` best new
    scores above `post_threshold`. None is no limit, and no background.

    Returns rows of (label, score, box) by image and best first, the rows per image, and each row's
    box index. Either of the last two is None unless asked for; `padded` asks for the counts.
    """
    rows, counts, index = _ops.matrix_nms(
        bboxes,
        scores,
        score_threshold,
        post_threshold,
        nms_top_k,
        keep_top_k,
        use_gaussian,
        gaussian_sigma,
        background_label,
        normalized,
        padded=padded,
        out=out,
    )
    return rows, counts if return_rois_num or padded else None, index if return_index else None


def generate_proposals(
    scores: T,
    bbox_deltas: T,
    img_size: T,
    anchors: T,
    variances: T,
    pre_nms_top_n: int | None = 6000,
    post_nms_top_n: int | None = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    *,
    padded: bool = False,
    out: tuple[T, T, T] | None = None,
) -> tuple[T, T, T | None]:
    """The proposals of one level of a region proposal network.

    Per image, the `pre_nms_top_n` best of `scores` [N, A, H, W] are decoded from `bbox_deltas`
    [N, 4A, H, W], `anchors` and `variances` [H, W, A, 4], clipped to `img_size` [N, 2] (height,
    width), dropped if smaller than `min_size`, and suppressed down to `post_nms_top_n`. None is
    no limit.

    Returns boxes by image and best first, their scores, and the rows per image, which is None
    unless `return_rois_num` or `padded`.
    """
    rois, probs, counts = _ops.generate_proposals(
        scores,
        bbox_deltas,
        img_size,
        anchors,
        variances,
        pre_nms_top_n,
        post_nms_top_n,
        nms_thresh,
        min_size,
        eta,
        pixel_offset,
        padded=padded,
        out=out,
    )
    return rois, probs, counts if return_rois_num or padded else None
