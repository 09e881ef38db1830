from differentiable.inputs import real

CALLS = {
    "sort": ("sort", real(3, 5), 0, True),
    "sort scalar": ("sort", real()),
    "topk": ("topk", real(2, 6), 3),
    "topk least": ("topk", real(5, 2), 2, 0, False),
    "kthvalue": ("kthvalue", real(4, 3), 2, 0),
    "kthvalue kept": ("kthvalue", real(2, 5), 4, -1, True),
}  # fmt: skip
