import numpy as np

from differentiable.inputs import real

CALLS = {
    "flip": ("flip", real(2, 3, 2), [0, -2]),
    "transpose": ("transpose", real(2, 3, 4), [1, -1, 0]),
    "roll": ("roll", real(3, 4), [1, -6], [0, 1]),
    "roll flat": ("roll", real(3, 4), 5),
    "concat": ("concat", [real(2, 1), real(2, 3), real(2, 0), real(2, 2)], -1),
    "pad": ("pad", real(2, 3), [1, 0, -1, 2], "constant", 0.5),
    "pad reflect": ("pad", real(1, 2, 3, 4), [3, 1, 0, 2], "reflect"),
    "pad replicate": ("pad", real(1, 3, 2), [2, -1], "replicate", 0, "NLC"),
    "pad circular": ("pad", real(2, 3), [4, 1], "circular"),
    "tile": ("tile", real(2, 3), [2, 1, 3]),
    "repeat": ("repeat_interleave", real(2, 3), 2, -2),
    "repeat flat": ("repeat_interleave", real(2, 2), np.array([2, 0, 1, 3])),
    "full": ("full", [2, 3], real(1), "float64"),
}  # fmt: skip
