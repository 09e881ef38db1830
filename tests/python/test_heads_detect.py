"""detect against each model's own definition."""

import importlib
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import detectors
import oarlock
from backends import BFLOAT16
from detectors import MODELS, assert_same, draw_outputs, expected
from graphs import assert_replays
from oarlock import Head

SIZE = (72, 100)


def run(backend, outputs, head, transform=None, **options):
    found = oarlock.detect(backend.put(outputs), head, transform=backend.put(transform), **options)
    assert type(found) is oarlock.Detections
    return oarlock.Detections(*backend.get(found))


def check(backend, outputs, head, **options):
    found = run(backend, outputs, head, input_size=SIZE, **options)
    assert_same(found, expected(outputs, head, SIZE, **options))
    return found


def one_image(boxes, scores):
    """The outputs of a ppyoloe head, from a row of class scores for each box."""
    return [np.float32([boxes]), np.float32([scores]).transpose(0, 2, 1)]


@pytest.mark.parametrize("head", MODELS)
def test_named_head(backend, rng, head):
    assert check(backend, draw_outputs(rng, head), head).counts.min() > 10


@pytest.mark.parametrize("head", ["yolov3", "yolov8", "picodet", "detr", "end2end"])
@pytest.mark.parametrize(
    "options",
    [
        {"multi_label": True, "suppression": "agnostic", "score_threshold": 0.001},
        {"multi_label": False, "suppression": "per-class", "classes": [4, 1, 1]},
        {"suppression": "none", "max_detections": 7},
        {"max_candidates": 20, "iou_threshold": 0.1},
        {"classes": []},
    ],
    ids=str,
)
def test_options(backend, rng, head, options):
    check(backend, draw_outputs(rng, head, images=1), head, **options)


@pytest.mark.parametrize("head", ["yolox", "detr"])
def test_one_number_is_a_square_input_size(backend, rng, head):
    outputs = draw_outputs(rng, head, size=(64, 64))
    assert_same(run(backend, outputs, head, input_size=64), expected(outputs, head, (64, 64)))


@pytest.mark.parametrize("head", ["yolov3", "yolov8", "picodet", "detr"])
@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_halves_are_computed_as_float32(backend, rng, head, dtype):
    outputs = [output.astype(dtype) for output in draw_outputs(rng, head, images=1)]
    widened = [output.astype(np.float32) for output in outputs]
    exact = oarlock.detect(widened, head, input_size=SIZE)
    np.testing.assert_equal(tuple(run(backend, outputs, head, input_size=SIZE)), tuple(exact))


@pytest.mark.parametrize("head", ["yolov5-raw", "yolov8-split", "picodet", "rtdetr"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_each_quantized_tensor_has_its_own_scale_and_zero_point(backend, rng, head, dtype):
    limits, quantized, real, scales, zeros = np.iinfo(dtype), [], [], [], []
    for output in draw_outputs(rng, head, images=1):
        low = min(output.min(), 0)
        scales.append(np.float32((output.max() - low) / (limits.max - limits.min)))
        zeros.append(round(limits.min - low / scales[-1]))
        steps = (output / scales[-1] + zeros[-1]).round().clip(limits.min, limits.max)
        quantized.append(steps.astype(dtype))
        real.append((steps - zeros[-1]) * scales[-1])
    found = run(backend, quantized, head, input_size=SIZE, scales=scales, zero_points=zeros)
    np.testing.assert_equal(tuple(found), tuple(oarlock.detect(real, head, input_size=SIZE)))
    assert found.counts[0] > 10


@pytest.mark.parametrize("head", ["yolov3", "yolov8", "yolov8-split", "yolox", "detr"])
@pytest.mark.parametrize("form", ["transposed", "padded rows", "reversed", "read-only"])
def test_any_strides(backend, rng, head, form):
    def rearranged(x):
        if form == "transposed":
            return np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)
        if form == "padded rows":
            return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 2)], constant_values=9)[..., 1:-2]
        return np.flip(np.flip(x).copy()) if form == "reversed" else np.broadcast_to(x[:1], x.shape)

    check(backend, [rearranged(output) for output in draw_outputs(rng, head)], head)


def test_unaligned_output(rng):
    (output,) = draw_outputs(rng, "yolov8")
    odd = np.frombuffer(b"\0" + output.tobytes(), np.float32, offset=1).reshape(output.shape)
    assert_same(oarlock.detect(odd, "yolov8"), expected([output], "yolov8"))


@given(
    head=st.sampled_from(list(MODELS)),
    size=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    classes=st.integers(1, 40),
    options=st.fixed_dictionaries(
        {},
        optional={
            "score_threshold": st.sampled_from([0, 0.001, 0.6, 1]),
            "iou_threshold": st.sampled_from([0, 0.7, 1]),
            "max_detections": st.integers(0, 40),
            "multi_label": st.booleans(),
        },
    ),
)
def test_any_size_and_number_of_classes(backend, head, size, classes, options):
    outputs = draw_outputs(np.random.default_rng(classes), head, 1, size, classes)
    found = run(backend, outputs, head, input_size=size, **options)
    assert_same(found, expected(outputs, head, size, **options))


@pytest.mark.parametrize("head", ["yolov3", "yolov8-split"])
def test_maps_need_no_input_size_and_may_come_coarsest_first(backend, rng, head):
    outputs = draw_outputs(rng, head)
    each = len(outputs) // 3
    backwards = outputs[2 * each :] + outputs[each : 2 * each] + outputs[:each]
    wanted = expected(outputs, head, SIZE)
    assert_same(run(backend, outputs, head), wanted)
    found = run(backend, backwards, head)
    np.testing.assert_allclose(found.boxes, wanted[0], rtol=1e-5, atol=1e-3)


def test_split_heads_may_carry_score_sums(backend, rng):
    outputs = draw_outputs(rng, "yolov8-split")
    nine = [
        x for box, s in zip(outputs[::2], outputs[1::2], strict=True) for x in (box, s, s[:, :1])
    ]
    assert_same(run(backend, nine, "yolov8-split"), expected(outputs, "yolov8-split"))


def test_extra_channels_are_skipped_and_reachable_by_the_indices(backend, rng):
    (plain,) = draw_outputs(rng, "yolov8", images=1)
    cell_numbers = np.broadcast_to(np.arange(164, dtype=np.float32), (1, 3, 164))
    output = np.concatenate([plain, cell_numbers], 1)
    found = run(backend, output, "yolov8", num_extra=3)
    assert_same(found, expected([plain], "yolov8"))
    cells = found.indices[0, : found.counts[0]]
    np.testing.assert_array_equal(output[0, -1, cells], cells)


def test_heads_of_ones_own(backend, rng):
    outputs = draw_outputs(rng, "yolov5-raw")
    five_axes = [x.reshape(2, 3, -1, *x.shape[2:]).transpose(0, 1, 3, 4, 2) for x in outputs]
    activated = Head(
        "[B, A, H, W, box+objectness+classes]",
        "anchor-square",
        strides=(8, 16, 32),
        anchors=detectors.ANCHORS.ravel(),
    )
    found = run(backend, [detectors.sigmoid(x) for x in five_axes], activated)
    assert_same(found, expected(outputs, "yolov5-raw"))

    outputs = draw_outputs(rng, "picodet")
    packed = np.concatenate([np.concatenate(outputs[i : i + 4], 1) for i in (0, 4)], 2)
    joined = Head.named("picodet", layout="[B, N, classes+box]")
    assert_same(run(backend, packed, joined, input_size=SIZE), expected(outputs, "picodet", SIZE))

    logits, boxes = draw_outputs(rng, "detr")
    background_first = Head.named("detr", layout="[B, N, box] [B, N, background+classes]")
    found = run(backend, [boxes, np.roll(logits, 1, -1)], background_first, input_size=SIZE)
    assert_same(found, expected([logits, boxes], "detr", SIZE))


def test_plain_distances_from_the_corner_and_a_wider_centre(backend):
    cell = np.zeros((1, 5, 2, 3), np.float32)
    cell[0, :, 1, 2] = [1, 0.5, 2, 3, 0.9]
    head = Head("[B, box+classes, H, W]", "distances", strides=[10], from_corner=True)
    np.testing.assert_array_equal(run(backend, cell, head).boxes[0, 0], [10, 5, 40, 40])
    head = head._replace(box_coding="anchor-exp", anchors=[4, 2], scale_xy=1.5)
    np.testing.assert_array_equal(run(backend, cell, head).boxes[0, 0], [28.5, 12, 36.5, 18])


@pytest.mark.parametrize("head", MODELS)
def test_a_preset_is_a_descriptor_that_pickles(rng, head):
    outputs = draw_outputs(rng, head)
    descriptor = pickle.loads(pickle.dumps(Head.named(head)._replace(name="mine")))
    found = pickle.loads(pickle.dumps(oarlock.detect(outputs, descriptor, input_size=SIZE)))
    assert type(found) is oarlock.Detections
    np.testing.assert_equal(tuple(found), tuple(oarlock.detect(outputs, head, input_size=SIZE)))


def test_boxes_return_by_the_padding_that_letterbox_applied(backend):
    _, transform = oarlock.letterbox(np.zeros((304, 1000, 3), np.uint8), (640, 640))
    outputs = one_image([[64, 261, 128, 300], [-9, 0, 700, 640]], [[0.9], [0.8]])
    found = run(backend, outputs, "ppyoloe", transform, max_detections=3)
    wanted = [[100, 60.8, 200, 121.6], [0, 0, 1000, 304], [0, 0, 0, 0]]
    np.testing.assert_allclose(found.boxes[0], wanted, rtol=1e-6)


@pytest.mark.parametrize("shape", [(1234, 4000), (4000, 1234), (2160, 4096), (1, 900)])
@pytest.mark.parametrize("round_down", [False, True])
def test_the_pictures_edges_return_to_the_photos(backend, shape, round_down):
    photo = np.broadcast_to(np.uint8(0), (*shape, 3))
    _, transform = oarlock.letterbox(photo, 640, round_down=round_down)
    corner, sides = transform[0, 2:4], transform[0, 4:6]
    outputs = one_image([[*(corner + sides / 2), *(corner + sides)]], [[0.9]])
    found = run(backend, outputs, "ppyoloe", transform)
    np.testing.assert_allclose(found.boxes[0, 0], np.outer([0.5, 1], shape[::-1]).flat, rtol=1e-6)


@pytest.mark.parametrize(("mode", "unmasked"), [("corner", [40, 50]), ("center", [15, 35])])
def test_under_a_pixel_mask_fractions_are_of_the_picture(backend, mode, unmasked):
    photos = [np.zeros((100, 50, 3), np.uint8), np.zeros((30, 200, 3), np.uint8)]
    _, transform = oarlock.letterbox(photos, 100, mode=mode)
    outputs = [np.float32([[[5, 0]]] * 2), np.float32([[[0.5, 0.5, 0.2, 0.2]]] * 2)]
    for size in (None, 100):
        found = run(backend, outputs, "detr", transform, pixel_mask=True, input_size=size)
        wanted = [[20, 40, 30, 60], [80, 12, 120, 18]]
        np.testing.assert_allclose(found.boxes[:, 0], wanted, rtol=1e-6)
    found = run(backend, outputs, "detr", transform, input_size=100)
    np.testing.assert_allclose(found.boxes[0, 0, ::2], unmasked, rtol=1e-6)


def test_each_image_has_its_own_transform(backend):
    transform = np.float32([[2, 4, 10, 20, 0, 0, 50, 50], [1, 1, 0, 0, 0, 0, 25, 35]])
    outputs = [np.repeat(x, 2, 0) for x in one_image([[20, 40, 30, 60]], [[0.9]])]
    found = run(backend, outputs, "ppyoloe", transform)
    np.testing.assert_array_equal(found.boxes[:, 0], [[5, 5, 10, 10], [20, 35, 25, 35]])


def test_ties_go_to_the_lower_cell_and_then_the_lower_class(backend):
    outputs = one_image([[2, 2, 12, 12]] * 4, [[0.5, 0.5]] * 4)
    found = run(backend, outputs, "ppyoloe", max_detections=3)
    assert (found.indices.tolist(), found.labels.tolist()) == ([[0, 0, -1]], [[0, 1, -1]])
    found = run(backend, outputs, "ppyoloe", max_detections=2, multi_label=False)
    assert (found.indices.tolist(), found.labels.tolist()) == ([[0, -1]], [[0, -1]])


def test_both_thresholds_are_strict(backend):
    outputs = one_image([[0, 0, 4, 4], [0, 0, 4, 2], [9, 9, 12, 12]], [[0.9], [0.8], [0.25]])
    assert run(backend, outputs, "ppyoloe", iou_threshold=0.5).indices[0, :3].tolist() == [0, 1, -1]


def test_areas_of_float16_boxes_do_not_overflow(backend):
    outputs = one_image([[0, 0, 320, 320], [8, 0, 328, 320]], [[0.9], [0.8]])
    assert run(backend, [x.astype(np.float16) for x in outputs], "ppyoloe").counts == [1]


@pytest.mark.parametrize("multi_label", [False, True])
def test_nan_never_passes_and_never_suppresses(backend, multi_label):
    boxes = [[0, 0, 9, 9], [0, np.nan, 9, 9], [0, 0, 9, 9]]
    outputs = one_image(boxes, [[np.nan, -np.nan], [np.nan, 0.9], [0.1, 0.8]])
    found = run(backend, outputs, "ppyoloe", multi_label=multi_label, max_detections=3)
    assert (found.indices.tolist(), found.labels.tolist()) == ([[1, 2, -1]], [[1, 1, -1]])


def test_decoded_rows_without_a_label_are_dropped(backend):
    rows = np.float32([[[0, 0, 1, 1, 0.9, label] for label in (-1, np.nan, 1e9, 20000, 3)]])
    assert run(backend, rows, "end2end").labels[0, :3].tolist() == [20000, 3, -1]
    assert run(backend, rows, "end2end", classes=20000).labels[0, :2].tolist() == [20000, -1]


@pytest.mark.parametrize("shape", [(0, 84, 10), (2, 84, 0)])
def test_no_images_or_no_cells(backend, shape):
    found = run(backend, np.zeros(shape, np.float32), "yolov8", max_detections=2)
    assert found.counts.tolist() == [0] * shape[0]
    assert found.labels.tolist() == [[-1, -1]] * shape[0]


def test_no_cap_hides_the_last_of_many_candidates(backend):
    scores = np.full((1100, 32), 0.9)
    scores[-1] = [0.3] + [0] * 31
    outputs = one_image([[0, 0, 9, 9]] * 1099 + [[20, 20, 29, 29]], scores)
    found = run(backend, outputs, "ppyoloe", suppression="agnostic")
    assert found.indices[0, :3].tolist() == [0, 1099, -1]


@pytest.mark.parametrize("classes", [2, 40])
def test_thousands_of_candidates(backend, rng, classes):
    options = {"input_size": (400, 400), "score_threshold": 0.001}
    outputs = draw_outputs(rng, "yolox", 1, (400, 400), classes)
    assert_same(run(backend, outputs, "yolox", **options), expected(outputs, "yolox", **options))


def test_thousands_of_detections(backend):
    boxes = [[i, 0, i + 3, 1] for i in range(3000)]
    found = run(backend, one_image(boxes, [[0.5]] * 3000), "ppyoloe", max_detections=2000)
    assert found.indices[0].tolist() == [*range(0, 3000, 2)] + [-1] * 500


@pytest.mark.parametrize("suppression", ["per-class", "none"])
def test_none_is_no_limit(backend, suppression):
    outputs = one_image([[2 * i, 0, 2 * i + 1, 1] for i in range(700)], [[0.5, 0.4]] * 700)
    for candidates, rows in [(None, 1400), (900, 900)]:
        limits = {"max_detections": None, "max_candidates": candidates}
        found = run(backend, outputs, "ppyoloe", suppression=suppression, **limits)
        assert found.counts == [rows]
        assert found.indices[0].tolist() == [*range(700), *range(rows - 700)]


def test_results_may_be_given(backend, rng):
    if not backend.mutable:
        pytest.skip("its tensors cannot be written to")
    outputs = draw_outputs(rng, "yolov8")
    wanted = oarlock.detect(outputs, "yolov8")
    out = backend.put([np.full_like(array, 7) for array in wanted])
    found = oarlock.detect(backend.put(outputs), "yolov8", out=out)
    assert all(ours is given for ours, given in zip(found, out, strict=True))
    np.testing.assert_equal(backend.get(out), tuple(wanted))


@pytest.mark.gpu
@pytest.mark.parametrize("head", ["yolov8", "picodet", "detr"])
@pytest.mark.parametrize("most", [300, 2000])
def test_in_a_captured_graph(rng, head, most):
    def boxes(*outputs):
        options = {"input_size": SIZE, "classes": [0, 2, 3], "max_detections": most}
        return oarlock.detect(outputs, head, score_threshold=0.01, **options).boxes

    assert_replays(boxes, boxes, lambda: draw_outputs(rng, head, size=SIZE, classes=9))


@pytest.mark.gpu
def test_on_a_side_stream(rng):
    torch = importlib.import_module("torch")
    (output,) = draw_outputs(rng, "yolov8")
    with torch.cuda.stream(torch.cuda.Stream()):
        half = torch.from_numpy(output / 2).cuda()
        torch.cuda._sleep(10_000_000)
        found = [tensor.cpu().numpy() for tensor in oarlock.detect(half * 2, "yolov8")]
    assert_same(found, expected([output], "yolov8"))
