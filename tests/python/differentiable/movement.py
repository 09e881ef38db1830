from differentiable.inputs import real

CALLS = {
    "flip": ("flip", real(2, 3, 2), [0, -2]),
    "transpose": ("transpose", real(2, 3, 4), [1, -1, 0]),
    "roll": ("roll", real(3, 4), [1, -6], [0, 1]),
    "roll flat": ("roll", real(3, 4), 5),
    "concat": ("concat", [real(2, 1), real(2, 3), real(2, 0), real(2, 2)], -1),
}  # fmt: skip
