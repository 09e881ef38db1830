from differentiable.inputs import real

CALLS = {
    "softmax": ("softmax", real(2, 4, 3), -2),
    "softmax scalar": ("softmax", real()),
    "log_softmax": ("log_softmax", real(2, 4)),
    "layer_norm": ("layer_norm", real(2, 2, 3), [2, 3], real(2, 3), real(6), 0.1),
    "group_norm": ("group_norm", real(2, 4, 3), 2, 0.1, real(4), real(4), "NCL"),
    "group_norm NLC": ("group_norm", real(2, 3, 4), 2, 0.1, None, real(4), "NLC"),
    "rms_norm": ("rms_norm", real(3, 4), [4], real(4), 0.1),
}  # fmt: skip
