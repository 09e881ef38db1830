from differentiable.inputs import real

CALLS = {
    "cast": ("cast", real(5), "float64"),
    "add": ("add", real(2, 1, 3), real(4, 1)),
    "add number": ("add", 2, real(3)),
    "hardswish": ("hardswish", 2.1 * real(3, 4)),
    "where": ("where", real(2, 3) > 0, real(3), real(2, 1)),
    "where number": ("where", real(2, 3) > 0, real(2, 3), 0.5),
}  # fmt: skip
