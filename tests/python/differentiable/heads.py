from differentiable.inputs import real

CALLS = {
    "yolo_box_head": ("yolo_box_head", real(2, 12, 1, 2), [1, 2, 3, 4], 1),
}  # fmt: skip
