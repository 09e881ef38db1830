from differentiable.inputs import real

CALLS = {
    "cumsum": ("cumsum", real(2, 4, 3), -2),
    "cumsum flat": ("cumsum", real(2, 3)),
    "cumsum scalar": ("cumsum", real(), 0),
}  # fmt: skip
