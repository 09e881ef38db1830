import numpy as np

from differentiable.inputs import real

CALLS = {
    "cumsum": ("cumsum", real(2, 4, 3), -2),
    "cumsum flat": ("cumsum", real(2, 3)),
    "cumsum scalar": ("cumsum", real(), 0),
    "cumprod": ("cumprod", real(2, 4, 3), -2),
    "cumprod of zeros": ("cumprod", np.array([[2.0, 0.5, 0], [1.5, 0, 3]])),
    "cumprod scalar": ("cumprod", real(), 0),
    "cummax": ("cummax", real(2, 4, 3), 1),
    "cummax flat": ("cummax", real(2, 3)),
    "cummax scalar": ("cummax", real(), 0),
}  # fmt: skip
