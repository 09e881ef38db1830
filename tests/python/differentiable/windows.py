import numpy as np

from differentiable.inputs import real

CALLS = {
    "max_pool2d": ("max_pool2d", real(1, 2, 4, 5), 3, (2, 1), 1),
    "max_pool2d_with_index": ("max_pool2d_with_index", real(1, 4, 5, 2), 2, None, 0, True, "NHWC"),
    "avg_pool2d": ("avg_pool2d", real(1, 2, 4, 5), 3, 2, (1, 0, 2, 1), True, False),
    "avg_pool2d_grad": ("avg_pool2d_grad", np.zeros((1, 2, 4, 5)), real(1, 2, 2, 3), 3, 2, 1),
    "adaptive_avg_pool2d": ("adaptive_avg_pool2d", real(1, 5, 2, 2), (3, 4), "NHWC"),
    "adaptive_avg_pool2d_grad": (
        "adaptive_avg_pool2d_grad", np.zeros((1, 2, 4, 5)), real(1, 2, 3, 2),
    ),
}  # fmt: skip
