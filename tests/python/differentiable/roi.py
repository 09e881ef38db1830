import numpy as np

from differentiable.inputs import BOXES, COUNTS, real

CALLS = {
    "roi_align": ("roi_align", real(2, 2, 4, 5), BOXES, COUNTS, (2, 3), 0.9),
    "roi_align unaligned": ("roi_align", real(2, 1, 4, 5), BOXES, COUNTS, 2, 1.0, 2, False),
    "roi_align mixed": ("roi_align", real(2, 1, 4, 5), np.insert(BOXES, 0, [1, 0, 1], 1), None, 2),
    "roi_pool": ("roi_pool", real(2, 2, 4, 5), BOXES, COUNTS, (3, 2), 0.9),
    "roi_align_grad": (
        "roi_align_grad", np.zeros((2, 1, 4, 5)), BOXES, COUNTS, real(3, 1, 2, 2), 2,
    ),
}  # fmt: skip
