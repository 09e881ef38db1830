"""Indices, counts and boxes of any dtype give what those of the kernels' own dtypes give."""

import numpy as np
import pytest

import oarlock
from backends import BFLOAT16, INTEGERS

BOXES = np.array([[0, 0, 10, 10], [50, 50, 60, 60], [1, 0, 11, 10], [2, 3, 40, 90]])
SCORES = np.array([2, 5, 9, 7])
MAP = np.arange(2 * 3 * 16 * 16, dtype=np.float32).reshape(2, 3, 16, 16) % 29
TABLE = np.float32([[30, 10, 20], [5, 7, 6]])

# Each takes a function that puts its integers on the device, and another for its other tensors.
WITH_INDICES = {
    "gather": lambda ints, put: oarlock.gather(put(TABLE), ints([2, 0, 2]), 1),
    "take": lambda ints, put: oarlock.take_along_axis(put(TABLE), ints([[2], [1]]), 1),
    "put": lambda ints, put: oarlock.put_along_axis(put(TABLE), ints([[2], [1]]), 4, 1),
    "sorter": lambda ints, put: oarlock.searchsorted(
        put(TABLE), put(TABLE), sorter=ints([[1, 2, 0], [0, 2, 1]])
    ),
    "nms": lambda ints, put: oarlock.nms(put(BOXES), 0.5, put(SCORES), ints([7, 7, 7, 100])),
    "roi_align": lambda ints, put: oarlock.roi_align(put(MAP), put(BOXES), ints([1, 3]), 2),
    "roi_pool": lambda ints, put: oarlock.roi_pool(put(MAP), put(BOXES), ints([1, 3]), 2),
    "box_clip": lambda ints, put: oarlock.box_clip(
        put(BOXES), put(np.float32([[8, 8, 1], [55, 55, 1]])), ints([1, 3])
    ),
    "collect": lambda ints, put: oarlock.collect_fpn_proposals(
        [put(BOXES)] * 2, [put(SCORES)] * 2, [ints([1, 3]), put(np.int32([2, 2]))], 5
    ),
    "distribute": lambda ints, put: tuple(
        oarlock.distribute_fpn_proposals(put(BOXES), 2, 4, 3, 20, rois_num=ints([1, 3]))[2]
    ),
}

# Each takes two functions that put tensors on the device, in two dtypes.
WITH_BOXES = {
    "nms": lambda a, b: oarlock.nms(a(BOXES), 0.5, b(SCORES)),
    "box_iou": lambda a, b: oarlock.box_iou(a(BOXES), b(BOXES[::-1])),
    "box_coder": lambda a, b: oarlock.box_coder(a(BOXES), b(BOXES + 1), b(BOXES[:2])),
    "multiclass_nms3": lambda a, b: oarlock.multiclass_nms3(
        a(BOXES[None]), b(SCORES[None, None]), background_label=-1
    ),
    "matrix_nms": lambda a, b: oarlock.matrix_nms(
        a(BOXES[None]), b(SCORES[None, None]), 0, 0, -1, -1, background_label=-1
    )[:2],
    "collect": lambda a, b: oarlock.collect_fpn_proposals(
        [a(BOXES), b(BOXES)], [b(SCORES), a(SCORES)], [a(np.int32([4]), np.int32)] * 2, 5
    ),
    "generate_proposals": lambda a, b: oarlock.generate_proposals(
        b(SCORES.reshape(1, 1, 2, 2)),
        b(np.zeros((1, 4, 2, 2))),
        a([[99, 99]]),
        a(BOXES),
        a(np.ones((4, 4))),
    )[:2],
}


def putter(backend, dtype):
    return lambda values, own=None: backend.put(np.asarray(values).astype(own or dtype))


def assert_same(backend, got, expected):
    got, expected = (backend.get(x if isinstance(x, tuple) else (x,)) for x in (got, expected))
    for ours, theirs in zip(got, expected, strict=True):
        assert theirs.size > 0
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("name", WITH_INDICES)
def test_indices_and_counts_of_any_integer_dtype(backend, name):
    call, floats = WITH_INDICES[name], putter(backend, np.float32)

    def put(values):
        return backend.put(values) if values.dtype == np.int32 else floats(values)

    expected = call(putter(backend, np.int64), put)
    for dtype in filter(backend.supports, INTEGERS):
        assert_same(backend, call(putter(backend, dtype), put), expected)


@pytest.mark.parametrize("name", WITH_BOXES)
@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        ("int64", "int64", "float64"),
        ("int16", "float16", "float32"),
        ("uint8", "float64", "float64"),
        ("float32", "float64", "float64"),
        ("float64", "float32", "float64"),
        ("float16", BFLOAT16, "float32"),
    ],
)
def test_boxes_of_mixed_dtypes(backend, name, first, second, common):
    got = WITH_BOXES[name](putter(backend, first), putter(backend, second))
    assert_same(backend, got, WITH_BOXES[name](putter(backend, common), putter(backend, common)))


@pytest.mark.parametrize("dtype", ["int16", "int64", "float16", "float64"])
@pytest.mark.parametrize("pool", [oarlock.roi_align, oarlock.roi_pool])
def test_rois_of_any_dtype_leave_the_result_that_of_the_map(backend, pool, dtype):
    x, counts = backend.put(MAP), backend.put(np.int32([1, 3]))
    got, expected = (pool(x, backend.put(BOXES.astype(t)), counts, 2, 0.25) for t in (dtype, "f4"))
    assert_same(backend, got, expected)


def test_integer_boxes_that_float32_cannot_hold_are_suppressed_exactly(backend):
    boxes = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [0, 0, 2, 2]]) + 2**30
    assert backend.get(oarlock.nms(backend.put(boxes), 0.5)).tolist() == [0, 1]
    overlaps = oarlock.box_iou(backend.put(boxes[:1]), backend.put(boxes))
    assert backend.get(overlaps).tolist() == [[1, 1 / 3, 1]]


@pytest.mark.peers
def test_integer_boxes_give_torchvisions_overlaps():
    import torch
    import torchvision

    import oarlock.torch

    boxes = torch.tensor([[0, 0, 4, 4], [1, 1, 5, 5]], dtype=torch.int32) + 2**25
    expected = torchvision.ops.box_iou(boxes, boxes)
    torch.testing.assert_close(oarlock.torch.box_iou(boxes, boxes), expected)


def test_a_huge_unsigned_index_does_not_wrap_to_a_negative_one(backend):
    x, index = backend.put(TABLE), backend.put(np.uint64([2**64 - 1]))
    with backend.raises(IndexError):
        oarlock.gather(x, index)


def test_huge_unsigned_categories_stay_apart(backend):
    categories = backend.put(np.uint64([2**64 - 1, 2**64 - 2, 2**64 - 1]))
    boxes = backend.put(np.float32([[0, 0, 2, 2]] * 3))
    assert backend.get(oarlock.nms(boxes, 0.5, None, categories)).tolist() == [0, 1]


def test_strided_and_broadcast_indices(backend):
    indices = np.broadcast_to(np.int8([-1, 9, 0, 9])[::2], (2, 2))
    taken = oarlock.take_along_axis(backend.put(TABLE), backend.put(indices), 1)
    assert backend.get(taken).tolist() == [[20, 30], [6, 5]]


@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_masks_and_floats_are_no_indices(dtype):
    with pytest.raises(TypeError, match=r"gather: index has dtype .* int8, uint8, .* uint64"):
        oarlock.gather(TABLE, np.ones(2, dtype))


def test_select_names_the_conversion():
    assert "index is converted to int32" in oarlock.select("gather", TABLE, np.uint8([0])).why
