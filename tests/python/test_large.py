"""Tensors past 2^31 elements, on NumPy and CuPy. They are zeros but for their last few elements,
which a 32-bit index would miss, and untouched zeros cost the CPU no memory."""

import importlib
import math

import numpy as np
import pytest

import oarlock

pytestmark = pytest.mark.large

LENGTH = 2**31 + 4099
HAS_GPU = any(device.kind == "cuda" for device in oarlock.devices())


@pytest.fixture(params=["numpy", *([pytest.param("cupy", marks=pytest.mark.gpu)] * HAS_GPU)])
def xp(request):
    module = importlib.import_module(request.param)
    yield module
    if module is not np:
        module.get_default_memory_pool().free_all_blocks()


def ending_in(xp, *values, dtype="uint8"):
    row = xp.zeros(LENGTH, dtype)
    row[-len(values) :] = xp.asarray(values, dtype)
    return row


def marks(xp, array):
    """The nonzero elements, by flat position."""
    flat, found = array.reshape(-1), {}
    for start in range(0, flat.size, 1 << 28):
        part = flat[start : start + (1 << 28)]
        if part.view("uint8").max():
            found |= {start + at: part[at].item() for at in xp.flatnonzero(part).tolist()}
    return found


def test_flip_and_roll(xp):
    x = ending_in(xp, 7, 9)
    x[0] = 5
    assert marks(xp, oarlock.flip(x, 0)) == {0: 9, 1: 7, LENGTH - 1: 5}
    assert marks(xp, oarlock.roll(x, 1, 0)) == {0: 9, 1: 5, LENGTH - 1: 7}


def test_concat_and_cast(xp):
    x = ending_in(xp, 7, 9)
    joined = oarlock.concat([x, x[-1:]])
    assert marks(xp, joined) == {LENGTH - 2: 7, LENGTH - 1: 9, LENGTH: 9}
    assert marks(xp, oarlock.cast(x, "bool")) == {LENGTH - 2: True, LENGTH - 1: True}


@pytest.mark.parametrize("columns", [3, 46349])
def test_transpose(xp, columns):
    rows = LENGTH // columns + 1
    x = xp.zeros((rows, columns), "uint8")
    x[-1, -2] = 7
    assert marks(xp, oarlock.transpose(x, [1, 0])) == {(columns - 1) * rows - 1: 7}


def test_selection_in_one_row(xp):
    x = ending_in(xp, 7, 9, -3, 8, dtype="int8")
    assert oarlock.argmax(x).item() == LENGTH - 3
    assert oarlock.argmin(x).item() == LENGTH - 2
    values, indices = oarlock.topk(x, 4)
    assert values.tolist() == [9, 8, 7, 0]
    assert indices.tolist() == [LENGTH - 3, LENGTH - 1, LENGTH - 4, 0]
    assert [part.item() for part in oarlock.kthvalue(x, LENGTH - 1)] == [8, LENGTH - 1]


def test_sum(xp):
    x = ending_in(xp, 7, 9, 200)
    assert oarlock.sum(x, None, "int64").item() == 216
    assert oarlock.sum(x[LENGTH % 3 :].reshape(-1, 3), 0).tolist() == [7, 9, 200]


def test_sort_of_one_row(xp):
    assert marks(xp, oarlock.sort(ending_in(xp, 9, 0, 7, 0))) == {LENGTH - 2: 7, LENGTH - 1: 9}


def test_search_in_a_long_table(xp):
    found = oarlock.searchsorted(ending_in(xp, 7, 9), xp.asarray([0, 7, 8, 200], "uint8"))
    assert found.tolist() == [0, LENGTH - 2, LENGTH - 1, LENGTH]


def test_search_of_many_queries(xp):
    found = oarlock.bucketize(ending_in(xp, 7, 9), xp.asarray([1, 8], "uint8"), out_int32=True)
    assert marks(xp, found) == {LENGTH - 2: 1, LENGTH - 1: 2}


def test_indexing(xp):
    x, indices = ending_in(xp, 7, 9), xp.asarray([LENGTH - 1, 0, LENGTH - 2])
    assert oarlock.gather(x, indices).tolist() == [9, 0, 7]
    assert oarlock.take_along_axis(x, indices, 0).tolist() == [9, 0, 7]
    added = oarlock.put_along_axis(x, indices, 1, 0, "add")
    assert marks(xp, added) == {0: 1, LENGTH - 2: 8, LENGTH - 1: 10}


def test_letterbox_of_one_image(xp):
    image = xp.zeros((27000, 27000, 3), "uint8")
    image[-300:, -300:] = 200
    batch, _ = oarlock.letterbox(image, (90, 90), dtype="uint8", layout="NHWC")
    assert marks(xp, batch) == {batch.size - 3 + channel: 200 for channel in range(3)}


def test_box_iou(xp):
    boxes = xp.zeros((46349, 4), "float16")
    boxes[:, 2:] = 1
    others = boxes + 5
    boxes[-1] = others[-2] = xp.asarray([20, 20, 30, 30])
    assert marks(xp, oarlock.box_iou(boxes, others)) == {46349**2 - 2: 1}


def last_image_only(xp, count, rows):
    """Counts by image."""
    counts = xp.zeros(count, "int32")
    counts[-1] = rows
    return counts


def two_rois(xp, x):
    boxes = xp.asarray([[1, 2, 30, 20], [9, 9, 60, 63]], x.dtype)
    return x, boxes, last_image_only(xp, len(x), 2)


def gradient(op):
    return lambda xp, x: op(*two_rois(xp, x), xp.ones((2, x.shape[1], 3, 3), x.dtype), 3)[-1]


def boxes_for(xp, scores):
    boxes = xp.zeros((len(scores), scores.shape[2], 4), scores.dtype)
    boxes[-1, :, 2:] = 1 + xp.arange(scores.shape[2])[:, None] % 50
    return boxes


def proposals(xp, deltas):
    anchors = xp.asarray([[[[0, 0, 40, 40]]]], "float16") * xp.ones((128, 128, 1, 1), "float16")
    sizes = xp.full((len(deltas), 2), 128, "float16")
    variances = xp.ones_like(anchors)
    return oarlock.generate_proposals(deltas[:, :1], deltas, sizes, anchors, variances, 20, 5)[0][
        -1
    ]


def sizes_of(xp, x):
    return xp.full((len(x), 2), 640, "int32")


# Each has the shape of one item of a batch, and returns what belongs to the batch's last item.
BATCHED = {
    "sort": ((1000,), lambda xp, x: oarlock.sort(x)[-1]),
    "topk": ((8400,), lambda xp, x: oarlock.topk(x, 5)[1][-1]),
    "topk across": ((80, 400), lambda xp, x: oarlock.topk(x, 1, 1)[1][-1]),
    "argmax across": ((80, 400), lambda xp, x: oarlock.argmax(x, 1)[-1]),
    "yolo_box_head": ((85, 40, 40), lambda xp, x: oarlock.yolo_box_head(x, [10, 13], 80)[-1]),
    "yolo_box": (
        (85, 40, 40),
        lambda xp, x: oarlock.yolo_box(x, sizes_of(xp, x), [10, 13], 80, 0.6, 16)[1][-1],
    ),
    "box_coder": (
        (1000, 4),
        lambda xp, x: oarlock.box_coder(x[-1], None, x, "decode_center_size")[-1],
    ),
    "box_clip": ((4,), lambda xp, x: oarlock.box_clip(x, xp.asarray([[1.5, 2, 1]], x.dtype))[-1]),
    "roi_align": ((64, 64, 64), lambda xp, x: oarlock.roi_align(*two_rois(xp, x), 3)),
    "roi_pool": ((64, 64, 64), lambda xp, x: oarlock.roi_pool(*two_rois(xp, x), 3)),
    "roi_align_grad": ((64, 64, 64), gradient(oarlock.roi_align_grad)),
    "roi_pool_grad": ((64, 64, 64), gradient(oarlock.roi_pool_grad)),
    "multiclass_nms3": (
        (80, 8400),
        lambda xp, x: oarlock.multiclass_nms3(boxes_for(xp, x), x, None, 0.999)[0],
    ),
    "matrix_nms": (
        (80, 8400),
        lambda xp, x: oarlock.matrix_nms(boxes_for(xp, x), x, 0.999, 0.1, 100, 100)[0],
    ),
    "generate_proposals": ((4, 128, 128), proposals),
    "detect": ((84, 8400), lambda xp, x: oarlock.detect(x, "yolov8").indices[-1]),
}


@pytest.mark.parametrize("name", BATCHED)
def test_the_last_item_of_a_batch_comes_out_as_it_does_alone(xp, rng, name):
    shape, run = BATCHED[name]
    item = xp.asarray(rng.random((1, *shape)).astype("float16"))
    batch = xp.zeros((LENGTH // math.prod(shape) + 2, *shape), "float16")
    batch[-1:] = item
    alone = run(xp, item)
    assert alone.any()
    assert xp.allclose(run(xp, batch), alone, rtol=2e-3, atol=0)
