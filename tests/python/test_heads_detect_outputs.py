"""detect takes a runtime's outputs as they come, wherever their shapes allow only one reading."""

import itertools
import re
import threading

import numpy as np
import pytest

import oarlock
from detectors import MODELS, assert_same, draw_outputs, expected
from oarlock import Head

SIZE = (72, 100)


def run(backend, outputs, head, **options):
    return oarlock.Detections(*backend.get(oarlock.detect(backend.put(outputs), head, **options)))


def zeros(*shapes):
    return [np.zeros(shape, np.float32) for shape in shapes]


def maps(sides, *channels):
    return zeros(*((1, count, side, side) for side in sides for count in channels))


@pytest.mark.parametrize("head", MODELS)
def test_no_batch_axis(backend, rng, head):
    outputs = draw_outputs(rng, head, images=1)
    found = run(backend, [x[0] for x in outputs], head, input_size=SIZE)
    assert_same(found, expected(outputs, head, SIZE))


@pytest.mark.parametrize("head", MODELS)
def test_any_order_and_unneeded_outputs(backend, rng, head):
    outputs = draw_outputs(rng, head)
    unneeded = [np.zeros((2, 32, 7, 5), np.float32), np.zeros(2, np.int32), np.zeros((2, 1), bool)]
    wanted = expected(outputs, head, SIZE)
    for given in (outputs, outputs + unneeded):
        shuffled = [given[i] for i in rng.permutation(len(given))]
        found = run(backend, shuffled, head, input_size=SIZE)
        assert_same(found._replace(indices=wanted[3]), wanted)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
@pytest.mark.parametrize("unneeded", [[], [(1, 32, 18, 25)]], ids=str)
def test_cells_are_counted_by_level_as_given(rng, order, unneeded):
    outputs = draw_outputs(rng, "yolov8-split", images=1, classes=64)  # as many as box channels
    given = [outputs[2 * level + kind] for level in order for kind in (0, 1)]
    found = oarlock.detect(zeros(*unneeded) + given, "yolov8-split")
    np.testing.assert_array_equal(found.boxes, oarlock.detect(outputs, "yolov8-split").boxes)
    logits = np.hstack([x.reshape(64, -1) for x in given[1::2]])
    chosen = logits[found.labels[0], found.indices[0]][: found.counts[0]]
    np.testing.assert_allclose(1 / (1 + np.exp(-chosen)), found.scores[0, : len(chosen)], rtol=1e-5)


@pytest.mark.parametrize("head", MODELS)
def test_float64(backend, rng, head):
    if not backend.supports(np.dtype("float64")):
        pytest.skip("it has no float64")
    outputs = draw_outputs(rng, head)
    found = run(backend, [np.float64(x) for x in outputs], head, input_size=SIZE)
    np.testing.assert_equal(tuple(found), tuple(oarlock.detect(outputs, head, input_size=SIZE)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.uint64])
def test_integer_labels_need_no_scale(dtype):
    boxes, scores = np.int32([[0, 0, 9, 9], [1, 2, 3, 4]]), np.float32([0.5, 0.75])
    found = oarlock.detect([boxes, dtype([200, 3]), scores], "end2end", max_detections=None)
    assert (found.labels.tolist(), found.boxes.tolist()) == ([[3, 200]], [boxes[::-1].tolist()])


@pytest.mark.parametrize(
    ("head", "strides"),
    [
        *itertools.product(["yolov8-split", "yolov8-rknn"], [(4, 8, 16), (4, 8, 16, 32)]),
        *itertools.product(["yolov8-split", "yolov8-rknn", "yolox"], [(8, 16, 32, 64)]),
        ("picodet", (8, 16, 32)),
    ],
    ids=str,
)
def test_strides_follow_from_input_size(backend, rng, head, strides):
    grids = [(-(-SIZE[0] // stride), -(-SIZE[1] // stride)) for stride in strides]
    cells = [rows * columns for rows, columns in grids]
    shapes = {
        "yolov8-split": [(count, *grid) for grid in grids for count in (64, 3)],
        "yolov8-rknn": [(count, *grid) for grid in grids for count in (64, 3, 1)],
        "yolox": [(sum(cells), 8)],
        "picodet": [(n, count) for count in (3, 32) for n in cells],
    }
    outputs = [rng.random((1, *shape), np.float32) for shape in shapes[head]]
    stated = oarlock.detect(
        outputs, Head.named(head, strides=strides, name="mine"), input_size=SIZE
    )
    np.testing.assert_equal(tuple(run(backend, outputs, head, input_size=SIZE)), tuple(stated))
    assert stated.counts[0] > 0


@pytest.mark.parametrize(
    ("head", "factor"),
    [
        *itertools.product(["yolox", "picodet", "yolov5-raw"], [0.5, 2]),
        *itertools.product(["yolox-decoded", "yolov8", "yolov8-split"], [2]),
    ],
)
def test_strides_that_the_family_lacks_are_not_inferred(rng, head, factor):
    outputs = draw_outputs(rng, head.removesuffix("-decoded"), size=(128, 128))
    for given in (head, Head.named(head)):
        assert oarlock.detect(outputs, given, input_size=128).counts.all()
        with pytest.raises(ValueError, match="at input_size"):
            oarlock.detect(outputs, given, input_size=int(128 * factor))


@pytest.mark.parametrize(
    ("head", "size", "wrong"),
    [("picodet", (128, 64), (64, 128)), ("yolov8-split", (128, 64), (64, 32))],
)
def test_the_transform_must_fit_the_input_size(backend, rng, head, size, wrong):
    photos = [np.zeros((5, 400, 3), np.uint8), np.zeros((90, 30, 3), np.uint8)]
    _, transform = oarlock.letterbox(photos, size, mode="stretch")
    transform[0, 4:6] = 8
    outputs, transform = draw_outputs(rng, head, size=size), backend.put(transform)
    assert run(backend, outputs, head, input_size=size, transform=transform).counts.all()
    with backend.raises(ValueError, match="image 1 needs a height of 128 and a width of 64"):
        oarlock.detect(backend.put(outputs), head, input_size=wrong, transform=transform)


@pytest.mark.parametrize("head", ["yolov3", "yolov5-raw", "yolov5-rknn", "yolov7"])
@pytest.mark.parametrize("size", [None, 64, 128, 256])
def test_a_fourth_level_needs_its_anchors(head, size):
    outputs = maps((16, 8, 4, 2), 255)
    outputs[3][0, 4:6, 0, 0] = 1
    with pytest.raises(ValueError, match="give the head the model's anchors and strides"):
        oarlock.detect(outputs, head, input_size=size)
    found = oarlock.detect(
        outputs, Head.named(head, anchors=range(1, 25)), input_size=128, score_threshold=0.5
    )
    assert found.indices[0, :2].tolist() == [3 * (256 + 64 + 16), -1]


@pytest.mark.parametrize(
    ("head", "outputs", "size"),
    [
        ("yolov8-split", maps((16, 8, 4, 2), 64, 80), None),
        ("yolov8-split", maps((16, 8, 4, 2), 64, 80)[:-1], 128),
        (Head.named("yolov8-split", name="mine"), maps((16, 8, 4, 2), 64, 80), 128),
        ("yolov7", zeros(*((1, 3, side, side, 85) for side in (16, 8, 4, 2))), 128),
    ],
)
def test_a_further_level_is_never_skipped(head, outputs, size):
    with pytest.raises(ValueError, match="for more levels"):
        oarlock.detect(outputs, head, input_size=size)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_transform_of_one_image(backend, rng, dtype):
    if not backend.supports(np.dtype(dtype)):
        pytest.skip("it has no float64")
    outputs = draw_outputs(rng, "yolox", images=1)
    _, transform = oarlock.letterbox(np.zeros((50, 30, 3), np.uint8), SIZE)
    wanted = oarlock.detect(outputs, "yolox", input_size=SIZE, transform=transform)
    row = backend.put(transform[0].astype(dtype))
    found = run(backend, [outputs[0][0]], "yolox", input_size=SIZE, transform=row)
    np.testing.assert_equal(tuple(found), tuple(wanted))
    with pytest.raises(ValueError, match=r"transform must have shape \[2, 8\], not \[8\]"):
        run(backend, draw_outputs(rng, "yolox"), "yolox", input_size=SIZE, transform=row)


def test_a_mapping_of_outputs(rng):
    logits, boxes = draw_outputs(rng, "rtdetr", classes=4)  # so that only names tell them apart
    wanted = tuple(oarlock.detect([logits, boxes], "rtdetr"))
    for name, head in itertools.product(["logits", "pred_logits"], ["rtdetr", "rfdetr"]):
        named = {"loss": None, "pred_boxes": boxes, "hidden": 0 * logits, name: logits}
        np.testing.assert_equal(tuple(oarlock.detect(named, head)), wanted)
    outputs = draw_outputs(rng, "ppyoloe")
    found = oarlock.detect({"b": outputs[1], "states": (), "a": outputs[0]}, "ppyoloe")
    assert_same(found, expected(outputs, "ppyoloe"))


def test_strides_that_were_stated_hold_and_an_incomplete_level_is_not_dropped():
    stated = Head.named("yolov8-split", strides=(16, 32, 64))
    with pytest.raises(ValueError, match=r"= \[1, 64, 4, 4\] at input_size"):
        oarlock.detect(maps((8, 4, 2), 64, 80), stated, input_size=64)
    levels = zeros(*((1, n, count) for count in (5, 32) for n in (64, 16, 4, 1)))
    with pytest.raises(ValueError, match="for each of 4 levels"):
        oarlock.detect(levels[:-1], "picodet", input_size=64)


@pytest.mark.parametrize(
    ("head", "outputs", "first", "second", "settling"),
    [
        (
            "detr",
            zeros((1, 9, 92), (1, 9, 4), (1, 9, 256)),
            "outputs[0] as [B, N, classes+background] and outputs[1] as [B, N, box] with 91",
            "outputs[2] as [B, N, classes+background]",
            {"num_classes": 91},
        ),
        ("yolov8", zeros((1, 84, 21), (1, 84, 21)), "outputs[0] as", "outputs[1] as", None),
        (
            "yolov8-split",
            maps((8, 4, 2), 64) + maps((8, 4, 2), 64),
            "outputs[0, 1, 2] as [B, box, H, W]",
            "outputs[3, 1, 2] as [B, box, H, W]",
            None,
        ),
        (
            "end2end",
            zeros((1, 9), (1, 9, 4), (1, 9)),
            "outputs[0] as [B, N, score]",
            "outputs[2] as [B, N, score]",
            None,
        ),
    ],
)
def test_two_readings_are_refused_and_named(head, outputs, first, second, settling):
    message = f"in two ways: .*{re.escape(first)}.*, or .*{re.escape(second)}"
    with pytest.raises(ValueError, match=message) as caught:
        oarlock.detect(outputs, head)
    if settling:
        assert str(caught.value).endswith(f"or set {next(iter(settling))}")
        assert oarlock.detect(outputs, head, score_threshold=0.9, **settling).counts == [0]


@pytest.mark.parametrize("head", ["ppyoloe", "end2end"])
def test_outputs_that_another_thread_rewrites(rng, head):
    """Crowded images are scanned twice, and labels are read again for suppression."""
    if head == "ppyoloe":
        outputs = [rng.random((1, 1000, 4), np.float32), np.zeros((1, 80, 1000), np.float32)]
        changing, values = outputs[1], [0.9, 0.1, 0.9]
    else:
        outputs = [rng.random((1, 5000, 6), np.float32)]
        changing, values = outputs[0][..., 5], [3, -1, 1e6]
    done = threading.Event()

    def rewrite():
        for value in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(values)):
            changing[...] = value

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(100):
            found = oarlock.detect(outputs, head, suppression="per-class")
            used = slice(found.counts[0])
            assert (found.labels[0, used] >= 0).all()
            assert (found.indices[0, used] < outputs[0].shape[1]).all()
    finally:
        done.set()
        writer.join()
