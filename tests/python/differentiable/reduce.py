from differentiable.inputs import real

CALLS = {
    "sum": ("sum", real(2, 4, 3), [0, -1]),
    "sum kept": ("sum", real(2, 3), 1, None, True),
    "sum all": ("sum", real(2, 3)),
    "sum scalar": ("sum", real(), 0),
}  # fmt: skip
