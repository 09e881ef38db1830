import numpy as np

from differentiable.inputs import real

CALLS = {
    "sum": ("sum", real(2, 4, 3), [0, -1]),
    "sum kept": ("sum", real(2, 3), 1, None, True),
    "sum all": ("sum", real(2, 3)),
    "sum scalar": ("sum", real(), 0),
    "mean": ("mean", real(2, 4, 3), [0, -1]),
    "mean scalar": ("mean", real()),
    "prod": ("prod", real(2, 4), 1),
    "prod of zeros": ("prod", np.array([[2.0, 0, 1.5], [0, 1.25, 0]]), -1, True),
    "max": ("max", real(2, 4, 3), [0, -1]),
    "min": ("min", real(2, 3), 0, True),
    "min scalar": ("min", real()),
    "var": ("var", real(2, 4, 3), [0, 2]),
    "var biased": ("var", real(2, 3), 1, False, True),
    "std": ("std", real(4, 3), 0),
    "logsumexp": ("logsumexp", real(2, 4, 3), [1, 2]),
    "norm": ("norm", real(2, 3)),
    "norm 0": ("norm", real(2, 3), 0, 1),
    "norm 1": ("norm", real(2, 3), 1),
    "norm 3 flat": ("norm", real(2, 3), 3),
    "norm inf flat": ("norm", real(2, 3), np.inf),
    "norm 3": ("norm", real(2, 3), 3, -1),
    "norm -inf": ("norm", real(2, 3), -np.inf, 0),
    # The offsets keep the sums from tying.
    "norm of columns": ("norm", real(2, 4, 3) / 8 + [[[1]], [[-2]]], 1, [2, 0]),
    "norm of rows": ("norm", real(4, 3) / 8 + [[1], [-3], [2], [-1]], np.inf, [0, 1], True),
}  # fmt: skip
