from differentiable.inputs import real

ANYWHERE = """abs neg sign square reciprocal exp expm1 sin cos tanh erf scale
relu leaky_relu sigmoid silu gelu softplus mish"""
BINARY = "add subtract multiply divide floor_divide trunc_divide remainder maximum minimum atan2"

CALLS = {
    **{op: (op, real(2, 3)) for op in ANYWHERE.split()},
    **{op: (op, real(2, 3) + 2.5) for op in ("sqrt", "rsqrt", "log", "log1p", "log2")},
    **{op: (op, 0.93 * real(2, 3)) for op in ("floor", "ceil", "round", "trunc")},  # off the steps
    **{op: (op, 4.1 * real(3, 4)) for op in ("relu6", "hardsigmoid", "hardswish")},
    **{op: (op, real(2, 1, 3), 1.07 * real(4, 1)) for op in BINARY.split()},
    "cast": ("cast", real(5), "float64"),
    "add number": ("add", 2, real(3)),
    "divide number": ("divide", 2, real(3)),
    "pow": ("pow", real(2, 3) + 2.5, real(3)),
    "pow of a number": ("pow", 3, real(3)),
    "pow by a number": ("pow", real(5), 3),
    "clip": ("clip", real(3, 4), -1, 0.5),
    "clip to tensors": ("clip", real(3, 4), 0.4 * real(4), 0.7 * real(3, 1)),
    "scale act": ("scale", real(5), 0.7, 0.2, False, "tanh"),
    "gelu tanh": ("gelu", real(5), True),
    "softplus threshold": ("softplus", real(5), 2.0, 1.0),
    "where": ("where", real(2, 3) > 0, real(3), real(2, 1)),
    "where number": ("where", real(2, 3) > 0, real(2, 3), 0.5),
}  # fmt: skip
