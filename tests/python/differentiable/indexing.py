import numpy as np

from differentiable.inputs import index, real

CALLS = {
    "gather": ("gather", real(2, 3, 2), index(3, 5), 1),
    "gather column": ("gather", real(3, 4), index(3, 4, 1)),
    "gather one": ("gather", real(3, 4), np.array(-2), -1),
    "take": ("take_along_axis", real(3, 4), index(4, 3, 6), 1),
    "take stretched": ("take_along_axis", real(1, 4, 2), index(4, 3, 5, 1), -2),
    "take corner": ("take_along_axis", real(3, 4), index(4, 2, 5), 1, False),
    "put": ("put_along_axis", real(3, 4), index(4, 3, 6), real(3, 6), 1),
    "put stretched": ("put_along_axis", real(3, 4), index(3, 5, 1), real(4), 0),
    "put corner": (
        "put_along_axis", real(3, 4), index(4, 2, 5), real(3, 6), 1, "assign", True, False,
    ),
    "put number": ("put_along_axis", real(3, 4), index(4, 3, 2), 0.5, -1),
    "put add": ("put_along_axis", real(3, 4), index(4, 3, 6), real(3, 1), 1, "add"),
    "put to zero": ("put_along_axis", real(3, 4), index(4, 2, 3), real(), 1, "add", False, False),
}  # fmt: skip
