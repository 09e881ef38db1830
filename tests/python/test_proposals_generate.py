import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
import scenery
from backends import FLOATS
from scenery import INF, NAN, call


def level(rng, shape, dtype="float32"):
    images, per_cell, height, width = shape
    anchors = scenery.crowds(rng, height, width, per_cell)
    arrays = [
        scenery.distinct(rng, *shape),
        rng.normal(0, 0.5, (images, 4 * per_cell, height, width)),
        rng.integers(100, 250, (images, 2)),
        anchors,
        rng.uniform(0.5, 1, anchors.shape),
    ]
    return [array.astype(dtype) for array in arrays]


def propose(backend, *arguments, **keywords):
    return call(backend, oarlock.generate_proposals, *arguments, return_rois_num=True, **keywords)


def in_one_cell(backend, anchors, scores, deltas=0, side=32, dtype="float32", **keywords):
    anchors, deltas = np.array(anchors, dtype), np.broadcast_to(deltas, np.shape(anchors))
    inputs = [np.array(values, dtype).reshape(1, -1, 1, 1) for values in (scores, deltas)]
    sizes = np.full((1, 2), side, dtype)
    return propose(backend, *inputs, sizes, anchors, np.ones_like(anchors), **keywords)


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 4), st.integers(0, 9), st.integers(0, 9)),
    dtype=st.sampled_from(FLOATS),
    before=st.sampled_from([0, 5, 100]),
    after=st.sampled_from([0, 3, 50]),
    offset=st.booleans(),
)
def test_matches_the_definition(backend, shape, dtype, before, after, offset):
    inputs = level(np.random.default_rng(shape), shape, dtype)
    rois, probs = [], []
    anchors, variances = (array.astype("float64").reshape(-1, 4) for array in inputs[3:])
    sides = anchors[:, 2:] - anchors[:, :2] + offset
    for scores, deltas, size in zip(*inputs[:3], strict=True):
        scores = scores.transpose(1, 2, 0).ravel()
        deltas = deltas.astype("float64").transpose(1, 2, 0).reshape(-1, 4) * variances
        centres = anchors[:, :2] + sides * (0.5 + deltas[:, :2])
        halves = np.exp(deltas[:, 2:]) * sides / 2
        boxes = np.hstack([centres - halves, centres + halves - offset])
        boxes = boxes.clip(0, np.tile(size[::-1].astype("float64"), 2) - offset)
        order = scenery.best_first(scores)[: before or None]
        order = order[(boxes[order, 2:] - boxes[order, :2] + offset >= 20.5).all(1)]
        kept = scenery.greedy(boxes, order, 0.6, offset)[: after or None]
        rois.append(boxes[kept])
        probs.append(scores[kept, None])
    found = propose(backend, *inputs, before, after, 0.6, 20.5, 1.0, offset)
    assert found[2].tolist() == [len(part) for part in rois]
    assert_array_equal(found[1], np.vstack(probs), strict=True)
    scenery.assert_close(found[0], np.vstack(rois), dtype, 100)


def test_no_box_is_made_up_when_none_survives(backend):
    rois, probs, counts = in_one_cell(backend, [[0, 0, 4, 4]], [0.9], min_size=16)
    assert (rois.shape, probs.shape, counts.tolist()) == ((0, 4), (0, 1), [0])


def test_half_areas_do_not_overflow(backend):
    anchors = [[0, 0, 320, 320], [8, 0, 328, 320]]
    assert in_one_cell(backend, anchors, [0.9, 0.8], side=400, dtype="float16")[2] == [1]


def test_the_lower_candidate_wins_a_tie_and_nan_is_best(backend):
    anchors = [[0, 0, 10, 10], [1, 0, 11, 10], [20, 20, 30, 30]]
    assert_array_equal(in_one_cell(backend, anchors, [0.5, 0.5, NAN])[0], anchors[::-2])


def test_odd_deltas_are_clipped_or_dropped(backend):
    deltas = [[NAN, 0, 0, 0], [0, 0, 0, NAN], [INF, 0, 0, 0], [0, 0, -INF, 0], [0, 0, INF, 1e30]]
    rois, _, _ = in_one_cell(backend, [[0, 0, 2, 2]] * 5, [0.5] * 5, deltas, side=100)
    assert_allclose(rois, [[0, 0, 63.5, 63.5]], rtol=1e-6)


def test_odd_anchors_are_dropped(backend):
    anchors = [[NAN, 0, 9, 9], [9, 9, 0, 0], [-INF, -INF, INF, INF], [-3e38, 0, 3e38, 9]]
    assert in_one_cell(backend, anchors, [0.5] * 4)[2] == [0]


@pytest.mark.parametrize(("limit", "rows"), [(5, 5), (30, 20), (None, 20)])
def test_without_nms_rows_are_best_first_and_limited(backend, rng, limit, rows):
    scores = scenery.distinct(rng, 50)
    limits = {"pre_nms_top_n": 20, "post_nms_top_n": limit, "nms_thresh": 0}
    _, probs, _ = in_one_cell(backend, [[0, 0, 9, 9]] * 50, scores, **limits)
    assert_array_equal(probs[:, 0], np.sort(scores)[::-1][:rows])


def test_padded_form_with_an_empty_image(backend, rng):
    inputs = level(rng, (3, 3, 5, 6))
    inputs[2][1] = 0
    rois, probs, counts = propose(backend, *inputs, 60, 40)
    missing = [(0, 120 - len(rois)), (0, 0)]
    assert counts[1] == 0 and counts[0] > 0 and counts[2] > 0
    np.testing.assert_equal(
        propose(backend, *inputs, 60, 40, padded=True),
        (np.pad(rois, missing), np.pad(probs, missing), counts),
    )


def test_any_layout(backend, rng):
    scenery.assert_ignores_layout(backend, oarlock.generate_proposals, *level(rng, (2, 3, 5, 7)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox_deltas": np.zeros((1, 4, 2, 3))}, r"bbox_deltas must have shape \[1, 8, 2, 3\]"),
        ({"img_size": np.zeros((1, 3))}, r"img_size must have shape \[1, 2\], not \[1, 3\]"),
        ({"anchors": np.zeros((11, 4))}, r"anchors must have shape \[12, 4\]"),
        ({"variances": np.zeros((12, 4), "complex64")}, "variances has dtype complex64"),
        ({"nms_thresh": NAN}, "nms_thresh is NaN"),
        ({"eta": -1}, "eta is -1"),
    ],
)
def test_bad_arguments(rng, change, message):
    names = "scores", "bbox_deltas", "img_size", "anchors", "variances"
    good = dict(zip(names, level(rng, (1, 2, 2, 3), "float64"), strict=True))
    scenery.assert_refuses(oarlock.generate_proposals, good, change, message)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize(
    "settings",
    [(600, 100, 0.5, 0.1, 1.0), (0, 0, 0.75, 25.0, 1.0), (300, 900, 0.875, 4.0, 0.96875)],
)
def test_agrees_with_paddle(rng, dtype, offset, settings):
    arguments = *level(rng, (3, 5, 12, 17), dtype), *settings, offset, True
    rois, probs, counts = scenery.in_paddle("vision.ops.generate_proposals", *arguments)
    ours = oarlock.generate_proposals(*arguments)
    assert_array_equal(ours[2], counts, strict=True)
    assert_array_equal(ours[1], probs, strict=True)
    scenery.assert_close(ours[0], rois, dtype, 100)
