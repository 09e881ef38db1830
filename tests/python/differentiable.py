"""Calls of every operator that has a gradient, as (operator, arguments). Floats are inputs."""

import numpy as np

_rng = np.random.default_rng(0)


def real(*shape):
    """Distinct values, so far apart that a small step changes no order."""
    count = int(np.prod(shape))
    return (_rng.permutation(count).reshape(shape) + 0.25) / max(count, 1) * 4 - 2


def index(limit, *shape):
    return _rng.integers(-limit, limit, shape)


# float32 marks them as constants.
BOXES = np.array([[0.3, 0.2, 4.1, 3.6], [1, 1, 2.5, 2], [-2, 1.2, 9, 4.3]], np.float32)
COUNTS = np.array([2, 1])

CALLS = {
    "flip": ("flip", real(2, 3, 2), [0, -2]),
    "transpose": ("transpose", real(2, 3, 4), [1, -1, 0]),
    "roll": ("roll", real(3, 4), [1, -6], [0, 1]),
    "roll flat": ("roll", real(3, 4), 5),
    "concat": ("concat", [real(2, 1), real(2, 3), real(2, 0), real(2, 2)], -1),
    "cast": ("cast", real(5), "float64"),
    "sum": ("sum", real(2, 4, 3), [0, -1]),
    "sum kept": ("sum", real(2, 3), 1, None, True),
    "sum all": ("sum", real(2, 3)),
    "sum scalar": ("sum", real(), 0),
    "cumsum": ("cumsum", real(2, 4, 3), -2),
    "cumsum flat": ("cumsum", real(2, 3)),
    "cumsum scalar": ("cumsum", real(), 0),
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
    "sort": ("sort", real(3, 5), 0, True),
    "sort scalar": ("sort", real()),
    "topk": ("topk", real(2, 6), 3),
    "topk least": ("topk", real(5, 2), 2, 0, False),
    "kthvalue": ("kthvalue", real(4, 3), 2, 0),
    "kthvalue kept": ("kthvalue", real(2, 5), 4, -1, True),
    "yolo_box_head": ("yolo_box_head", real(2, 12, 1, 2), [1, 2, 3, 4], 1),
    "roi_align": ("roi_align", real(2, 2, 4, 5), BOXES, COUNTS, (2, 3), 0.9),
    "roi_align unaligned": ("roi_align", real(2, 1, 4, 5), BOXES, COUNTS, 2, 1.0, 2, False),
    "roi_align mixed": ("roi_align", real(2, 1, 4, 5), np.insert(BOXES, 0, [1, 0, 1], 1), None, 2),
    "roi_pool": ("roi_pool", real(2, 2, 4, 5), BOXES, COUNTS, (3, 2), 0.9),
    "add": ("add", real(2, 1, 3), real(4, 1)),
    "add number": ("add", 2, real(3)),
    "hardswish": ("hardswish", 2.1 * real(3, 4)),
    "where": ("where", real(2, 3) > 0, real(3), real(2, 1)),
    "where number": ("where", real(2, 3) > 0, real(2, 3), 0.5),
    "roi_align_grad": (
        "roi_align_grad", np.zeros((2, 1, 4, 5)), BOXES, COUNTS, real(3, 1, 2, 2), 2,
    ),
}  # fmt: skip


def convert(value, function):
    """Applies `function` to each array in a call's arguments."""
    if isinstance(value, list | tuple):
        return type(value)(convert(item, function) for item in value)
    return function(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def is_input(array):
    return array.dtype == np.float64 and array.any()


def first_of(results):
    return results[0] if isinstance(results, tuple) else results
