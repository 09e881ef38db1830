"""multiclass_nms3 and matrix_nms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
import scenery
from backends import BFLOAT16, FLOATS
from scenery import INF, NAN, ODD_BOXES, best_first, call, computed, crowds, distinct

SHAPES = st.tuples(st.integers(0, 3), st.integers(1, 5), st.integers(0, 200))
LIMITS = st.sampled_from([-1, 0, 1, 7, 40, 1000])
SQUARE = [0, 0, 10, 10]


def multiclass(bboxes, scores, threshold=0.0, top_k=-1, keep=-1, **keywords):
    """Without a background class. Returns (rows, index, counts), as `matrix` does."""
    return oarlock.multiclass_nms3(
        bboxes, scores, None, threshold, top_k, keep, background_label=-1, **keywords
    )


def matrix(bboxes, scores, threshold=0.0, top_k=-1, keep=-1, **keywords):
    rows, counts, index = oarlock.matrix_nms(
        bboxes,
        scores,
        threshold,
        0,
        top_k,
        keep,
        background_label=-1,
        return_index=True,
        **keywords,
    )
    return rows, index, counts


BOTH = pytest.mark.parametrize("operator", [multiclass, matrix])


def batch(rng, shape, dtype="float32"):
    return crowds(rng, shape[0], shape[2], dtype=dtype), distinct(rng, *shape, dtype=dtype)


def one_class(boxes, scores, dtype="float32"):
    return np.array([boxes], dtype), np.array([[scores]], dtype)


def first(items, limit):
    return items if limit < 0 else items[:limit]


def candidates(scores, top_k):
    order = best_first(scores)
    return first(order[computed(scores)[order] > 0.25], top_k)


def test_the_threshold_is_rounded_before_it_adapts(backend):
    """In float32 it is not above 0.5, so it stays above the two boxes' IoU of 0.4."""
    boxes, scores = one_class([SQUARE, [0, 0, 10, 4]], [0.9, 0.8])
    options = {"nms_threshold": 0.5 + 2**-30, "nms_eta": 0.5}
    counts = multiclass(*backend.put([boxes, scores]), **options)[2]
    assert_array_equal(backend.get(counts), [2])


@given(
    shape=SHAPES,
    dtype=st.sampled_from(FLOATS),
    limits=st.tuples(LIMITS, LIMITS),
    normalized=st.booleans(),
    eta=st.sampled_from([1, 0.9]),
)
def test_multiclass_matches_the_definition(backend, shape, dtype, limits, normalized, eta):
    boxes, scores = batch(np.random.default_rng(shape), shape, dtype)
    rows, index, counts = [], [], []
    for image in range(shape[0]):
        found = [
            (label, own[box], box)
            for label, own in enumerate(scores[image, 1:], 1)
            for box in scenery.greedy(
                boxes[image], candidates(own, limits[0]), 0.7, not normalized, eta
            )
        ]
        found = sorted(first(sorted(found, key=lambda row: -row[1]), limits[1]), key=lambda r: r[0])
        rows += [[label, score, *boxes[image, box]] for label, score, box in found]
        index += [image * shape[2] + box for _, _, box in found]
        counts.append(len(found))
    result = call(
        backend, oarlock.multiclass_nms3, boxes, scores, None, 0.25, *limits, 0.7, normalized, eta
    )
    assert_array_equal(result[0], np.array(rows, dtype).reshape(-1, 6), strict=True)
    assert_array_equal(result[1], np.array(index, "int32").reshape(-1, 1), strict=True)
    assert_array_equal(result[2], np.array(counts, "int32"), strict=True)


@given(count=st.integers(1, 150), dtype=st.sampled_from(FLOATS), gaussian=st.booleans())
def test_matrix_matches_the_definition(backend, count, dtype, gaussian):
    boxes, scores = batch(np.random.default_rng(count), (1, 1, count), dtype)
    order = best_first(scores[0, 0])
    overlaps = np.triu(scenery.iou(boxes[0, order], boxes[0, order]), 1)
    worst = overlaps.max(0)[:, None]
    with np.errstate(all="ignore"):
        decays = np.exp(2 * (worst**2 - overlaps**2)) if gaussian else (1 - overlaps) / (1 - worst)
    wanted, found = np.zeros(count), np.zeros(count, dtype)
    wanted[order] = np.nanmin(decays, 0) * computed(scores[0, 0, order])
    rows, index, _ = call(backend, matrix, boxes, scores, use_gaussian=gaussian)
    found[index[:, 0]] = rows[:, 1]
    scenery.assert_close(found, wanted, dtype, 0.01)
    assert_array_equal(rows[:, 2:], boxes[0, index[:, 0]])
    assert (np.diff(computed(rows[:, 1])) <= 0).all()


@BOTH
def test_half_areas_do_not_overflow(backend, operator):
    inputs = one_class([[0, 0, 320, 320], [8, 0, 328, 320]], [0.9, 0.8], "float16")
    assert (call(backend, operator, *inputs)[0][:, 1] > 0.1).sum() == 1


@BOTH
def test_ties_go_to_the_lower_class_and_then_the_lower_box(backend, operator):
    boxes = np.float32([[SQUARE, SQUARE, [20, 20, 30, 30], SQUARE]])
    rows, index, _ = call(backend, operator, boxes, np.full((1, 3, 4), 0.5, "float32"), keep=3)
    assert (rows[:, 0].tolist(), index[:, 0].tolist()) == ([0, 0, 1], [0, 2, 0])


def test_an_iou_equal_to_the_threshold_keeps_the_box(backend):
    for other, threshold in [([15, 15, 16, 16], 0), ([0, 0, 10, 5], 0.5)]:
        inputs = one_class([SQUARE, other], [0.9, 0.8])
        assert call(backend, multiclass, *inputs, nms_threshold=threshold)[2] == [2]


@BOTH
def test_f64_scores_keep_their_precision(backend, operator):
    inputs = one_class([SQUARE, SQUARE], [0.5, 0.5 + 1e-12], "float64")
    assert call(backend, operator, *inputs)[1].tolist() == [[1]]


@BOTH
def test_nan_and_the_threshold_itself_do_not_pass(backend, operator):
    apart = np.arange(5)[:, None] * [2, 0, 2, 0] + [0, 0, 1, 1]
    inputs = one_class(apart, [NAN, 0.5, 0.75, INF, -NAN])
    assert call(backend, operator, *inputs, 0.5)[1].tolist() == [[3], [2]]


@BOTH
@pytest.mark.parametrize("normalized", [True, False])
def test_odd_boxes_overlap_nothing(backend, operator, normalized):
    boxes, scores = one_class([SQUARE, *ODD_BOXES, *ODD_BOXES], np.linspace(1, 0.5, 15))
    rows, _, _ = call(backend, operator, boxes, scores, normalized=normalized)
    assert_array_equal(rows[:, 1:], np.column_stack([scores[0, 0], boxes[0]]))


@BOTH
def test_an_inverted_box_within_another_overlaps_nothing(backend, operator):
    inputs = one_class([SQUARE, [9, 9, 1, 1]], [0.75, 0.5])
    assert call(backend, operator, *inputs)[0][:, 1].tolist() == [0.75, 0.5]


def test_equal_points_are_duplicates_in_multiclass(backend):
    inputs = one_class([[5, 5, 5, 5], [5, 5, 5, 5], [6, 6, 6, 6]], [0.9, 0.8, 0.7])
    assert call(backend, multiclass, *inputs)[1].tolist() == [[0], [2]]


@BOTH
@pytest.mark.parametrize("shape", [(0, 2, 5), (2, 0, 5), (2, 2, 0), (2, 2, 5)])
def test_nothing_found(backend, rng, operator, shape):
    for limits in [{"threshold": 1.0}, {"top_k": 0}, {"keep": 0}]:
        rows, index, counts = call(backend, operator, *batch(rng, shape), **limits)
        assert (rows.shape, index.shape, counts.tolist()) == ((0, 6), (0, 1), [0] * shape[0])


@BOTH
def test_padded_form_with_an_empty_image(backend, rng, operator):
    boxes, scores = batch(rng, (3, 2, 30))
    scores[1] = 0
    rows, index, counts = call(backend, operator, boxes, scores, keep=50)
    padded = call(backend, operator, boxes, scores, keep=50, padded=True)
    missing = [(0, 150 - len(rows)), (0, 0)]
    assert counts[1] == 0 and counts[0] > 0 and counts[2] > 0
    np.testing.assert_equal(
        padded, (np.pad(rows, missing), np.pad(index, missing, constant_values=-1), counts)
    )


@BOTH
def test_any_layout(backend, rng, operator):
    scenery.assert_ignores_layout(backend, operator, *batch(rng, (2, 3, 70)))


def test_rows_form_is_by_class_and_then_by_row(backend):
    boxes = np.float32([SQUARE, [20, 20, 30, 30], SQUARE, SQUARE, SQUARE])[:, None].repeat(2, 1)
    scores = np.float32([[0.4, 0.9], [0.8, 0.1], [0.6, 0.5], [0.1, 0.7], [1, 1]])
    arguments = boxes, scores, np.array([3, 0, 1]), 0.3, -1, -1, 0.5, True, 1.0, -1
    _, index, counts = call(backend, oarlock.multiclass_nms3, *arguments, padded=True)
    assert (index[:5, 0].tolist(), counts.tolist()) == ([2, 4, 1, 7, -1], [3, 0, 1])


@pytest.mark.parametrize("counts", [[2, 2], [3, 3], [6, -1], [2**62, 2**62]])
def test_bad_counts_leave_the_outputs_untouched(backend, rng, counts):
    inputs = backend.put([crowds(rng, 5, 2), distinct(rng, 5, 2), np.array(counts)])
    with pytest.raises(ValueError, match=r"multiclass_nms3.*rois_num"):
        oarlock.multiclass_nms3(*inputs)
    if backend.mutable:
        shapes = {(10, 6): "float32", (10, 1): "int32", (2,): "int32"}
        out = backend.put(tuple(np.full(shape, 7, dtype) for shape, dtype in shapes.items()))
        with backend.raises(ValueError, "rois_num"):
            oarlock.multiclass_nms3(*inputs, out=out)
        assert all((array == 7).all() for array in backend.get(out))


@BOTH
@pytest.mark.parametrize(
    ("boxes", "scores", "dtype", "message"),
    [
        ((1, 3, 8), (1, 2, 3), "float32", r"bboxes must have shape \[any, any, 4\]"),
        ((1, 3, 4), (1, 2, 4), "float32", r"scores must have shape \[1, any, 3\], not \[1, 2, 4\]"),
        ((1, 3, 4), (1, 300, 3), BFLOAT16, "300 classes, but rows of bfloat16 can label only 257"),
    ],
)
def test_bad_shapes(operator, boxes, scores, dtype, message):
    with pytest.raises(ValueError, match=message):
        operator(np.zeros(boxes, dtype), np.zeros(scores, dtype))


@pytest.mark.parametrize(
    ("operator", "keywords", "message"),
    [
        (multiclass, {"threshold": NAN}, "multiclass_nms3.*score_threshold is NaN"),
        (multiclass, {"nms_threshold": -1}, "nms_threshold is -1"),
        (multiclass, {"nms_eta": -1}, "nms_eta is -1"),
        (matrix, {"use_gaussian": True, "gaussian_sigma": -2}, "matrix_nms.*gaussian_sigma is -2"),
    ],
)
def test_bad_attributes(rng, operator, keywords, message):
    with pytest.raises(ValueError, match=message):
        operator(*batch(rng, (1, 2, 3)), **keywords)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("limits", [(-1, -1), (100, 30), (5, 1000)])
def test_multiclass_agrees_with_paddle(rng, dtype, by_rows, limits):
    boxes, scores = batch(rng, (3, 6, 400), dtype)
    counts = None
    if by_rows:
        boxes, scores = crowds(rng, 700, 6, dtype=dtype), distinct(rng, 700, 6, dtype=dtype)
        counts = np.int32([300, 0, 399, 1])
    boxes += rng.random(boxes.shape)
    for rest in [(0.5, True, 1.0, -1), (0.25, False, 1.0, 0), (0.875, True, 0.96875, 3)]:
        arguments = boxes, scores, counts, 0.125, *limits, *rest
        wanted = scenery.in_paddle("_C_ops.multiclass_nms3", *arguments)
        for ours, theirs in zip(oarlock.multiclass_nms3(*arguments), wanted, strict=True):
            assert_array_equal(ours, theirs, strict=True)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("limits", [(-1, -1), (100, 30), (5, 1000)])
def test_matrix_agrees_with_paddle(rng, dtype, gaussian, limits):
    boxes, scores = batch(rng, (3, 4, 200), dtype)
    boxes += rng.random(boxes.shape)
    for rest in [(2.0, -1, True), (0.5, 1, False)]:
        arguments = boxes, scores, 0.125, 0.25, *limits, gaussian, *rest, True
        rows, counts, index = scenery.in_paddle("vision.ops.matrix_nms", *arguments)
        ours = oarlock.matrix_nms(*arguments)
        assert_allclose(ours[0], rows, rtol=1e-6, strict=True)
        assert_array_equal(ours[1], counts, strict=True)
        assert_array_equal(ours[2], index, strict=True)


@BOTH
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("keep", [1, 60, 300])
@pytest.mark.parametrize("levels", [4, 2**20])
@pytest.mark.parametrize("places", [1, 5])
def test_a_guessed_floor_changes_nothing(rng, operator, dtype, keep, levels, places):
    """Many threads guess one per image. It holds for boxes apart, but not for boxes in few
    places, and scores of few levels tie with it."""
    apart = np.arange(5000)[:, None] // [70, 1, 70, 1] % [100, 70, 100, 70] * 2 + [0, 0, 1, 1]
    boxes = np.stack([apart, apart[np.arange(5000) % places]]).astype(dtype)
    scores = (rng.integers(0, levels, (2, 19, 5000)) / levels).astype(dtype)
    before, results = oarlock.num_threads(), []
    try:
        for threads in (1, 6, 16):
            oarlock.set_num_threads(threads)
            results.append(operator(boxes, scores, 0.1, 200, keep))
    finally:
        oarlock.set_num_threads(before)
    for result in results[1:]:
        for found, wanted in zip(result, results[0], strict=True):
            assert_array_equal(found, wanted)
