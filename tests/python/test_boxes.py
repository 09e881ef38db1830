"""box_iou, box_coder, box_clip and prior_box."""

import importlib
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
import scenery
from backends import FLOATS
from graphs import assert_replays
from scenery import INF, NAN, ODD_BOXES, assert_close, call, crowds

ENCODE, DECODE = "encode_center_size", "decode_center_size"
VARIANCE = [0.125, 0.25, 0.5, 0.75]
DTYPES = st.sampled_from(FLOATS)
PAIRS = st.tuples(st.integers(0, 40), st.integers(0, 40) | st.integers(500, 700))


@given(counts=PAIRS, batch=st.sampled_from([(), (), (3,), (2, 0)]), dtype=DTYPES)
def test_iou_matches_the_definition(backend, counts, batch, dtype):
    rng = np.random.default_rng(counts)
    boxes = [crowds(rng, *batch, count, dtype=dtype) for count in counts]
    assert_array_equal(call(backend, oarlock.box_iou, *boxes), scenery.iou(*boxes), strict=True)


def test_iou_of_halves_does_not_overflow(backend):
    boxes = np.float16([[0, 0, 320, 320], [8, 0, 328, 320]])
    assert_allclose(call(backend, oarlock.box_iou, boxes[:1], boxes), [[1, 312 / 328]])


def test_iou_of_odd_boxes(backend):
    point = np.float32([[5, 5, 5, 5]])
    assert np.isnan(call(backend, oarlock.box_iou, point, point))
    found = call(backend, oarlock.box_iou, np.float32([[0, 0, 4, 4]]), np.float32(ODD_BOXES))
    assert_array_equal(found, [[NAN, NAN, 0, 0, 0, 0, 0]])


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_iou_agrees_with_torchvision(rng, dtype):
    torch, ops = importlib.import_module("torch"), importlib.import_module("torchvision.ops")
    boxes = crowds(rng, 2, 300, dtype=dtype)
    if dtype != "float16":
        boxes += rng.random(boxes.shape)
        boxes[:, : len(ODD_BOXES)] = ODD_BOXES
    first, second = torch.from_numpy(boxes[:, :90]), torch.from_numpy(boxes)
    assert_array_equal(oarlock.box_iou(first, second), ops.box_iou(first, second), strict=True)


def coder_inputs(rng, shape, mode, form, dtype):
    """`mode` is ENCODE or the axis of a decoding."""
    priors = crowds(rng, shape[mode != 1], dtype=dtype)
    variances = {"tensor": rng.uniform(0.2, 1, priors.shape).astype(dtype), "list": VARIANCE}
    if mode == ENCODE:
        return priors, variances.get(form), crowds(rng, shape[0], dtype=dtype), ENCODE
    return priors, variances.get(form), rng.normal(size=(*shape, 4)).astype(dtype), DECODE


@given(
    shape=PAIRS | st.tuples(st.integers(100, 300), st.integers(1, 3)),
    mode=st.sampled_from([ENCODE, 0, 1]),
    form=st.sampled_from(["tensor", "list", None]),
    normalized=st.booleans(),
    dtype=DTYPES,
)
def test_coder_matches_the_definition(backend, shape, mode, form, normalized, dtype):
    inputs = coder_inputs(np.random.default_rng(shape), shape, mode, form, dtype)
    found = call(backend, oarlock.box_coder, *inputs, normalized, int(mode == 1))
    priors, variances, targets = (np.array(1 if x is None else x, "float64") for x in inputs[:3])
    variances, offset = np.broadcast_to(variances, priors.shape), not normalized
    if mode == 1:
        priors, variances = priors[:, None], variances[:, None]
    sides = priors[..., 2:] - priors[..., :2] + offset
    centres = priors[..., :2] + sides / 2
    if mode == ENCODE:
        low, high = targets[:, None, :2], targets[:, None, 2:]
        parts = [((low + high) / 2 - centres) / sides, np.log((high - low + offset) / sides)]
        assert_close(found, np.concatenate(parts, -1) / variances, dtype)
    else:
        centres = centres + (variances * targets)[..., :2] * sides
        halves = np.exp(variances * targets)[..., 2:] * sides / 2
        parts = [centres - halves, centres + halves - offset]
        assert_close(found, np.concatenate(parts, -1), dtype, 100)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_logarithm_is_accurate_over_the_whole_range(backend, rng, dtype):
    limits = np.finfo(dtype)
    powers = rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, 3000)
    widths = np.concatenate([2**powers, rng.uniform(0.5, 2, 3000)]).astype(dtype)
    targets = widths[:, None] * np.array([0, 0, 1, -1], dtype)
    found = call(backend, oarlock.box_coder, np.array([[0, 0, 1, 1]], dtype), None, targets)
    wanted = np.log(widths.astype(np.longdouble))[:, None].repeat(2, 1)
    assert (abs(found[:, 0, 2:] - wanted) <= 3 * np.spacing(abs(wanted).astype(dtype))).all()


def test_coder_on_odd_boxes(backend):
    priors = np.float32([[0, 0, 0, 2], [0, NAN, 2, 2]])
    found = call(backend, oarlock.box_coder, priors, None, np.float32([[0, 1, 2, 1]]))
    assert_array_equal(found, [[[INF, 0, INF, -INF], [0, NAN, 0, NAN]]])
    deltas = np.float32([[[0, 0, 200, -INF]]])
    found = call(backend, oarlock.box_coder, np.float32([[0, 0, 2, 2]]), None, deltas, DECODE)
    assert_array_equal(found, [[[-INF, 1, INF, 1]]])


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", [ENCODE, 0, 1])
@pytest.mark.parametrize("form", ["tensor", "list"])
@pytest.mark.parametrize("normalized", [True, False])
def test_coder_agrees_with_paddle(rng, dtype, mode, form, normalized):
    priors, variances, *rest = coder_inputs(rng, (30, 70), mode, form, dtype)
    rest += [normalized, int(mode == 1)]
    ours = oarlock.box_coder(priors, variances, *rest)
    if (dtype, form, rest[1]) == ("float64", "list", DECODE):  # Paddle misreads the list here
        variances = np.tile(VARIANCE, (len(priors), 1))
    assert_close(
        ours, scenery.in_paddle("vision.ops.box_coder", priors, variances, *rest), dtype, 10
    )


def clip_inputs(rng, counts, inner, dtype):
    info = np.column_stack(
        [rng.integers(50, 400, (len(counts), 2)), 1 + np.arange(len(counts)) % 3]
    )
    boxes = rng.uniform(-50, 250, (sum(counts), *inner, 4))
    return boxes.astype(dtype), info.astype("float32"), np.array(counts, "int32")


@given(
    counts=st.lists(st.integers(0, 300), min_size=1, max_size=4) | st.just([0, 1, 2] * 100),
    inner=st.sampled_from([(), (), (3,), (2, 5), (0,)]),
    dtype=DTYPES,
)
def test_clip_matches_the_definition(backend, counts, inner, dtype):
    boxes, info, counts = clip_inputs(np.random.default_rng(counts), counts, inner, dtype)
    per_row = info.repeat(counts, 0)
    bounds = np.floor(per_row[:, [1, 0, 1, 0]] / per_row[:, 2:] + 0.5) - 1
    wanted = boxes.astype("float64").clip(0, bounds.reshape(-1, *[1] * len(inner), 4)).astype(dtype)
    assert_array_equal(call(backend, oarlock.box_clip, boxes, info, counts), wanted, strict=True)
    assert_array_equal(call(backend, oarlock.box_clip, boxes, per_row), wanted)
    first = slice(counts[0])
    assert_array_equal(call(backend, oarlock.box_clip, boxes[first], info[:1]), wanted[first])


def test_clip_on_odd_boxes_and_images(backend):
    boxes = np.float32([[NAN, -INF, INF, 3e38], [9, 9, 0, 0], [1, 2, 3, 4], [1, 2, 3, 4]])
    info = np.float32([[5, 9, 2], [5, 9, 2], [0, 0, 1], [NAN, 9, 0]])
    wanted = [[NAN, 0, 4, 2], [4, 2, 0, 0], [0, 0, 0, 0], [1, 2, 3, 4]]
    assert_array_equal(call(backend, oarlock.box_clip, boxes, info), wanted)


@pytest.mark.parametrize("counts", [[], [0, 0], [700, 0, 5]])
def test_clip_padded(backend, rng, counts):
    boxes, info, counts = clip_inputs(rng, counts, (), "float32")
    longer = np.vstack([boxes, crowds(rng, 2000)])
    wanted = np.pad(oarlock.box_clip(boxes, info, counts), [(0, 2000), (0, 0)])
    assert_array_equal(call(backend, oarlock.box_clip, longer, info, counts, padded=True), wanted)


@pytest.mark.parametrize(
    ("counts", "message"),
    [([2, 2], "rois_num adds up to 4, but input has 5 rows"), ([5, -1], r"rois_num\[1\] is -1")],
)
def test_bad_counts_leave_the_output_untouched(backend, rng, counts, message):
    inputs = backend.put([*clip_inputs(rng, [2, 3], (), "float32")[:2], np.array(counts)])
    out = backend.put(np.full((5, 4), 7, "float32"))
    with backend.raises(ValueError, f"box_clip.*{message}"):
        oarlock.box_clip(*inputs, out=out if backend.mutable else None)
    assert (backend.get(out) == 7).all()


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_clip_agrees_with_paddle(rng, dtype):
    paddle = importlib.import_module("paddle")
    boxes, info, counts = clip_inputs(rng, [30, 1, 200, 7, 50], (3,), dtype)
    tensor = paddle.to_tensor(boxes)
    tensor.get_tensor().set_lod([[0, *counts.cumsum().tolist()]])
    wanted = scenery.in_paddle("_C_ops.box_clip", tensor, info.astype(dtype))
    assert_array_equal(oarlock.box_clip(boxes, info, counts), wanted, strict=True)


def maps(grid, image, dtype="float32"):
    return np.zeros((1, 1, *grid), dtype), np.zeros((1, 1, *image), dtype)


@given(
    grid=st.tuples(st.integers(0, 9), st.integers(0, 20)),
    scales=st.sampled_from([1, 2, 30]),
    squares=st.sampled_from([None, "last", "second"]),
    clip=st.booleans(),
    dtype=DTYPES,
)
def test_priors_match_the_definition(backend, grid, scales, squares, clip, dtype):
    least, sizes = [10.0 + 7 * i for i in range(scales)], []
    for size in least:
        own = [[size * ratio**0.5, size / ratio**0.5] for ratio in (1, 2, 1 / 2, 3, 1 / 3)]
        if squares:
            own.insert(1 if squares == "second" else 5, [size * 2**0.5] * 2)
        sizes += own
    most = [2 * size for size in least] if squares else None
    settings = least, most, [2, 1, 0.5, 3], VARIANCE, True, clip, [8, 16], 0.25, squares == "second"
    boxes, variances = call(backend, oarlock.prior_box, *maps(grid, (90, 120), dtype), *settings)
    centres = (np.moveaxis(np.indices(grid)[::-1], 0, -1)[:, :, None] + 0.25) * [8, 16]
    halves = np.array(sizes) / 2
    wanted = np.concatenate([centres - halves, centres + halves], -1) / [120, 90, 120, 90]
    assert_close(boxes, wanted.clip(0, 1) if clip else wanted, dtype)
    assert_array_equal(variances, np.full(boxes.shape, VARIANCE, dtype), strict=True)


def test_priors_by_default_and_from_shapes_alone(backend):
    image = np.zeros((0, 3, 8, 16), "uint8")
    boxes, variances = call(backend, oarlock.prior_box, np.zeros((0, 5, 1, 2), "float32"), image, 4)
    assert boxes.tolist() == [[[[0.125, 0.25, 0.375, 0.75]], [[0.625, 0.25, 0.875, 0.75]]]]
    assert_array_equal(variances[0, 1, 0], np.float32([0.1, 0.1, 0.2, 0.2]))


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "settings",
    [
        ([30.0],),
        ([30.0, 47.5], [60.0, 111.0], [2.0, 3.0, 0.5], VARIANCE, True, True),
        ([21.0], [45.0], [1.0, 1.7, 1.7], VARIANCE, False, False, [8.0, 10.0], 0.25, True),
        ([21.0, 9.0], None, [2.0], VARIANCE, True, False, [8.0, 0.0], 0.5, True),
    ],
)
def test_priors_agree_with_paddle(dtype, settings):
    arguments = *maps((19, 25), (300, 411), dtype), *settings
    wanted = scenery.in_paddle("vision.ops.prior_box", *arguments)
    for ours, theirs in zip(oarlock.prior_box(*arguments), wanted, strict=True):
        assert_allclose(ours, theirs, atol=3e-7, strict=True)


def test_any_layout(backend, rng):
    check = partial(scenery.assert_ignores_layout, backend)
    check(oarlock.box_iou, crowds(rng, 9), crowds(rng, 40))
    check(oarlock.box_coder, *coder_inputs(rng, (9, 40), 0, "tensor", "float32"))
    check(oarlock.box_clip, *clip_inputs(rng, [9, 40], (), "float32"))


FOUR, IMAGE = np.ones((3, 4)), np.ones((1, 1, 2, 2))
GOOD = {
    "box_iou": {"boxes1": FOUR, "boxes2": FOUR},
    "box_coder": {"prior_box": FOUR, "prior_box_var": FOUR, "target_box": FOUR},
    "box_clip": {"input": FOUR, "im_info": np.ones((1, 3))},
    "prior_box": {"input": IMAGE, "image": IMAGE, "min_sizes": [1]},
}


@pytest.mark.parametrize(
    ("operator", "change", "message"),
    [
        ("box_iou", {"boxes1": FOUR[0]}, r"boxes1 must have shape \[..., N, 4\], not \[4\]"),
        ("box_iou", {"boxes2": FOUR[None]}, r"boxes2 must have shape \[any, 4\], not \[1, 3, 4\]"),
        ("box_iou", {"boxes2": np.complex64(FOUR)}, "boxes2 has dtype complex64"),
        ("box_coder", {"code_type": "decode"}, "code_type is 'decode'"),
        ("box_coder", {"code_type": DECODE}, r"target_box must have shape \[any, 3, 4\]"),
        ("box_coder", {"prior_box_var": FOUR[:2]}, r"prior_box_var must have shape \[3, 4\]"),
        ("box_coder", {"prior_box_var": [1, 1]}, "variance has 2 values"),
        ("box_coder", {"axis": 2}, "axis is 2"),
        ("box_clip", {"input": FOUR.T}, r"input must have shape \[R, ..., 4\], not \[4, 3\]"),
        ("box_clip", {"im_info": np.ones((2, 3))}, "im_info has 2 rows; without rois_num it needs"),
        ("box_clip", {"rois_num": np.array([1, 2])}, r"rois_num must have shape \[1\]"),
        ("prior_box", {"image": IMAGE[:, :, :0]}, "the height of image is 0"),
        ("prior_box", {"min_sizes": []}, "the length of min_sizes is 0"),
        ("prior_box", {"max_sizes": [2, 3]}, "max_sizes has 2 values; it needs 1"),
        ("prior_box", {"max_sizes": [1]}, r"max_sizes\[0\] is 1; it must be above min_sizes"),
        ("prior_box", {"aspect_ratios": [2, -1]}, r"aspect_ratios\[1\] is -1"),
        ("prior_box", {"aspect_ratios": [2] * 129}, "the length of aspect_ratios is 129"),
        ("prior_box", {"steps": [NAN, 1]}, r"steps\[0\] is nan"),
        ("prior_box", {"variance": [1]}, "variance has 1 values; it needs 4"),
    ],
)
def test_bad_arguments(operator, change, message):
    scenery.assert_refuses(getattr(oarlock, operator), GOOD[operator], change, message)


@pytest.mark.gpu
@pytest.mark.parametrize("images", [3, 300])
def test_a_chain_replays_in_a_graph_with_the_bits_of_the_cpu(rng, images):
    """Capture runs on a side stream, and fails if the host waits."""

    def draw():
        boxes, info, counts = clip_inputs(rng, [900 // images] * images, (), "float32")
        return rng.normal(size=(1, 18, 15, 20)).astype("float32"), boxes, info, counts

    def chain(x, boxes, info, counts):
        priors = oarlock.prior_box(x, x, [3, 5, 7])[0].reshape(-1, 4)
        found = oarlock.yolo_box(x, info[:1, :2], [9] * 6, 1, 0, 8, False)[0][0]
        deltas = oarlock.box_coder(priors, VARIANCE, found)[:1]
        decoded = oarlock.box_coder(found, None, deltas / 1024, DECODE)[0]
        return oarlock.box_iou(oarlock.box_clip(boxes, info, counts), decoded)

    assert_replays(chain, chain, draw)
