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
    **{
        f"put {reduce} {own}": (
            "put_along_axis", real(3, 4), index(4, 3, 5), real(3, 5) + 0.01, 1, reduce, own,
        )
        for reduce in ("mul", "mean", "amin", "amax") for own in (True, False)
    },
    "put mul corner": (
        "put_along_axis", real(3, 4), index(4, 2, 5), real(3, 6), 1, "multiply", True, False,
    ),
    "put amax number": ("put_along_axis", real(3, 4), index(3, 2, 1), 0.1, 0, "amax"),
    "gather_nd": ("gather_nd", real(3, 3, 2), index(3, 2, 4, 2)),
    "index_add": ("index_add", real(2, 3, 2), index(3, 5), -2, real(2, 5, 2)),
    "scatter_nd_add": ("scatter_nd_add", real(3, 3, 2), index(3, 7, 2), real(7, 2)),
}  # fmt: skip
