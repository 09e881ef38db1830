"""The named heads of common exports, and outputs that cannot be what their head says."""

import re
from pathlib import Path

import numpy as np
import pytest

import oarlock
from detectors import MODELS, assert_same, draw_outputs, expected, grid_shapes, sigmoid
from oarlock import Head

SIZE = (72, 100)
FRACTIONS = np.float32(SIZE[::-1] * 2)


def same(outputs):
    return outputs


def with_extra(count, axis):
    def export(outputs):
        pads = [(0, count * (i == axis)) for i in range(3)]
        return [np.pad(outputs[0], pads, constant_values=300)]

    return export


def centred(boxes):
    return np.dstack([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]])


def anchor_axis(outputs):
    return [np.moveaxis(x.reshape(len(x), 3, -1, *x.shape[2:]), 2, 4) for x in outputs]


def decoded(model):
    def export(outputs):
        rows = np.hstack([x.reshape(len(x), -1, x.shape[-1]) for x in anchor_axis(outputs)])
        return [
            np.dstack([centred(MODELS[model].decode(outputs, SIZE)[0]), sigmoid(rows[..., 4:])])
        ]

    return export


def with_score_sums(outputs):
    levels = zip(outputs[::2], map(sigmoid, outputs[1::2]), strict=True)
    return [x for box, p in levels for x in (box, p, p.sum(1, keepdims=True))]


def without_bins(outputs):
    def mean(box):
        weights = np.exp(np.float64(box)).reshape(len(box), 4, 16, *box.shape[2:])
        return np.einsum("bskhw,k->bshw", weights, np.arange(16)) / weights.sum(2)

    return [x if i % 2 else mean(x) for i, x in enumerate(outputs)]


def columns(outputs):
    return [outputs[0][..., 5], outputs[0][..., :4], outputs[0][..., 4]]


def yolox_decoded(outputs):
    return [np.dstack([centred(MODELS["yolox"].decode(outputs, SIZE)[0]), outputs[0][..., 4:]])]


# A head, a model with a naive decoder, and how that model's outputs become the head's.
EXPORTS = [
    *((name, "yolov8", same) for name in ("yolov9", "yolo11", "yolo12", "yolo26")),
    *((f"{name}-seg", "yolov8", with_extra(32, 1)) for name in ("yolov8", "yolo11", "yolo26")),
    *((f"{name}-pose", "yolov8", with_extra(51, 1)) for name in ("yolov8", "yolo11", "yolo26")),
    ("yolov3", "yolov3", anchor_axis),
    ("yolov5-raw", "yolov5-raw", anchor_axis),
    ("yolov5-seg", "yolov5", with_extra(32, 2)),
    ("yolov5-rknn", "yolov5-raw", lambda outputs: [sigmoid(x) for x in outputs]),
    ("yolov7", "yolov7", anchor_axis),
    ("yolov7", "yolov7", decoded("yolov7")),
    # The decoded output knows the anchors that the model was trained with.
    ("yolov7", "yolov5-raw", lambda outputs: decoded("yolov5-raw")(outputs) + anchor_axis(outputs)),
    ("yolov7-tiny", "yolov5-raw", same),
    ("yolov8-rknn", "yolov8-split", with_score_sums),
    (
        "yolov8-tflite",
        "yolov8",
        lambda x: [np.hstack([x[0][:, :4] / FRACTIONS[:, None], x[0][:, 4:]])],
    ),
    ("yolov10", "end2end", same),
    ("yolo26", "end2end", same),
    ("yolo26-seg", "end2end", lambda x: [*with_extra(32, 2)(x), np.zeros((2, 32, 18, 25))]),
    ("yolo26-pose", "end2end", with_extra(51, 2)),
    ("yolo26-split", "yolov8-split", without_bins),
    ("yolox-decoded", "yolox", yolox_decoded),
    ("ppyoloe-joined", "ppyoloe", lambda x: [np.dstack([x[0], x[1].transpose(0, 2, 1)])]),
    (
        "rtdetr-ultralytics",
        "end2end",
        lambda x: [np.dstack([centred(x[0][..., :4]) / FRACTIONS, x[0][..., 4:]])],
    ),
    ("rfdetr", "rtdetr", lambda outputs: outputs[::-1]),
]


def run(backend, outputs, head, **options):
    return oarlock.Detections(*backend.get(oarlock.detect(backend.put(outputs), head, **options)))


def test_every_named_head_is_tested_and_in_the_manual():
    assert set(oarlock.heads()) == {*MODELS, *(head for head, _, _ in EXPORTS)}
    page = (Path(__file__).parents[2] / "docs/detectors.md").read_text()
    assert [head for head in oarlock.heads() if f"`{head}`" not in page] == []


@pytest.mark.parametrize(("head", "model", "export"), EXPORTS, ids=[row[0] for row in EXPORTS])
def test_export(backend, rng, head, model, export):
    usual = draw_outputs(rng, model)
    outputs = [np.ascontiguousarray(x, np.float32) for x in export(usual)]
    wanted = expected(usual, model, SIZE)
    assert_same(run(backend, outputs, head, input_size=SIZE), wanted)
    assert wanted[-1].min() > 10
    if backend.on_cpu and not Head.named(head).normalized:
        assert_same(run(backend, outputs, Head.named(head)), wanted)


@pytest.mark.parametrize("head", ["end2end", "rtdetr"])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1), (1, 2, 0)], ids=str)
def test_labels_boxes_and_scores_in_tensors_of_their_own(backend, rng, head, order):
    usual = draw_outputs(rng, "end2end")
    outputs = [x.copy() for x in columns(usual)]
    outputs[0] = outputs[0].astype(np.int64 if backend.supports(np.dtype("int64")) else np.int32)
    found = run(backend, [outputs[i] for i in order], head, input_size=SIZE)
    assert_same(found, expected(usual, "end2end"))


def test_rows_that_need_no_suppression_may_ask_for_it():
    rows = np.float32([[[0, 0, 9, 9, 0.9, 1]] * 7])
    assert oarlock.detect(rows, "yolo26").counts == [7]
    assert oarlock.detect(rows, "yolo26", suppression="per-class").counts == [1]


def test_the_last_column_of_rfdetr_is_a_class_unless_they_are_counted():
    outputs = [np.full((1, 1, 4), 0.5, np.float32), np.float32([[[-9, 1, -9, 2]]])]
    assert oarlock.detect(outputs, "rfdetr").labels[0, :3].tolist() == [3, 1, -1]
    assert oarlock.detect(outputs, "rfdetr", num_classes=3).labels[0, :2].tolist() == [1, -1]


def misread(rng):
    """Outputs, the head that they are given to, and the one that the error must name."""
    (plain,) = draw_outputs(rng, "yolov8", size=(96, 96), classes=80)
    cells = sum(rows * columns for rows, columns in grid_shapes((96, 96)))
    for extra, fitting in [
        (rng.normal(0, 1, (2, 32, cells)), "yolov8-seg"),
        (rng.uniform(0, 96, (2, 51, cells)), "yolov8-pose"),
        (rng.uniform(-np.pi / 4, 3 * np.pi / 4, (2, 1, cells)), "rotated box's angle"),
    ]:
        yield [np.hstack([plain, np.float32(extra)])], "yolov8", fitting
    rows = draw_outputs(rng, "end2end", classes=18)
    yield rows, "yolov8", "'end2end'"
    yield [plain.transpose(0, 2, 1).copy()], "yolo11", "transposed"
    older = Head.named("rtdetr", layout="[B, N, box+classes]", activation="none")
    yield [rows[0] / np.float32([*FRACTIONS, 1, 1])], older, "'rtdetr-ultralytics'"
    yield draw_outputs(rng, "yolov8-split"), "yolov8-rknn", "'yolov8-split'"
    yield [rows[0][..., [0, 1, 2, 3, 5, 4]].copy()], "end2end", "in that order"


@pytest.mark.parametrize("case", range(8))
@pytest.mark.parametrize("options", [{}, {"classes": [0], "multi_label": True}], ids=str)
def test_scores_far_above_one_are_an_error(backend, rng, case, options):
    outputs, head, fitting = list(misread(rng))[case]
    message = r"detect.*: the head takes scores from 0 to 1, .* one of \d+\.\d\d; .*"
    with backend.raises(ValueError, match=message + re.escape(fitting)):
        oarlock.detect(backend.put(outputs), head, **options)


@pytest.mark.parametrize("suppression", ["per-class", "none"])
@pytest.mark.parametrize("most", [3, 4500])
def test_the_results_of_refused_scores(backend, most, suppression):
    if not backend.mutable:
        pytest.skip("its tensors cannot be written to")
    output = np.zeros((2, 5, 5000), np.float32)
    output[:, 4, 7] = 1.02, 700
    options, message = {"max_detections": most, "suppression": suppression}, r"image 1 .* 700\.00;"
    out = backend.put([np.full_like(x, 7) for x in oarlock.detect(0 * output, "yolov8", **options)])
    with backend.raises(ValueError, match=message):
        oarlock.detect(backend.put([output]), "yolov8", out=out, **options)
    assert all((array == 7).all() for array in backend.get(out))
    if not backend.on_cpu and not backend.place.startswith("opencl"):  # which uses the CPU's kernel
        with backend.raises(ValueError, match=message):
            created = oarlock.detect(backend.put([output]), "yolov8", **options)
        found = backend.get(created)
        assert all(np.isnan(array).all() for array in found[:2])
        assert all((array == -1).all() for array in found[2:])


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("objectness", "value"), [(0.5, 2), (2, 0.5)])
def test_a_small_factor_hides_no_excess(backend, multi_label, order, objectness, value):
    output = np.zeros((1, 189, 117), np.float32, order)
    output[0, 40, [4, 111]] = objectness, value
    options = {"multi_label": multi_label}
    assert run(backend, [output], "yolov5", score_threshold=1, **options).counts == [0]
    with backend.raises(ValueError, match=r"one of 2\.00; .*'yolov5-seg'"):
        oarlock.detect(backend.put([output]), "yolov5", **options)


@pytest.mark.parametrize(
    ("head", "shapes", "centre"),
    [
        ("rtdetr-ultralytics", [(2, 300, 6)], (1, 299, 0)),
        ("yolov8-tflite", [(2, 7, 2100)], (1, 1, 2099)),
        ("detr", [(2, 9, 7), (2, 9, 4)], (1, 0, 1)),
    ],
)
def test_pixels_in_place_of_fractions_are_an_error(backend, head, shapes, centre):
    outputs = [np.full(shape, 0.5, np.float32) for shape in shapes]
    outputs[-1][centre] = 365
    with backend.raises(ValueError, match=r"boxes from 0 to 1, but image 1 .* at 365\.00;"):
        oarlock.detect(backend.put(outputs), head)
    own = Head.named(head, name="mine")
    assert run(backend, outputs, own, score_threshold=0.1).counts.all()


def test_a_head_of_ones_own_may_have_any_scores(backend):
    output = np.float32([[[0, 0, 9, 9, 87]]])
    assert run(backend, [output], Head("[B, N, box+classes]")).scores[0, 0] == 87
