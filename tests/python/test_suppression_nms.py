import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oarlock
import scenery
from backends import FLOATS
from scenery import INF, NAN, ODD_BOXES, best_first, call, crowds, distinct, greedy


def kept(backend, boxes, threshold, scores=None, *rest, dtype="float32"):
    scores = None if scores is None else np.array(scores, dtype)
    return call(backend, oarlock.nms, np.array(boxes, dtype), threshold, scores, *rest).tolist()


@given(
    count=st.integers(0, 600),
    dtype=st.sampled_from(FLOATS),
    threshold=st.sampled_from([0, 0.3, 0.5, 0.7, 0.9, 1]),
    categories=st.integers(0, 4),
    top_k=st.none() | st.integers(0, 50),
)
def test_matches_the_definition(backend, count, dtype, threshold, categories, top_k):
    rng = np.random.default_rng(count)
    boxes, scores = crowds(rng, count, dtype=dtype), distinct(rng, count, dtype=dtype)
    labels, order = rng.integers(0, max(categories, 1), count), best_first(scores)
    parts = [greedy(boxes, order[labels[order] == label], threshold) for label in range(4)]
    wanted = order[np.isin(order, np.concatenate(parts))][:top_k]
    labels = labels if categories else None
    found = call(backend, oarlock.nms, boxes, threshold, scores, labels, None, top_k)
    assert_array_equal(found, wanted, strict=True)


def test_half_areas_do_not_overflow(backend):
    boxes = [[0, 0, 320, 320], [8, 0, 328, 320]]
    assert kept(backend, boxes, 0.5, [0.9, 0.8], dtype="float16") == [0]


@pytest.mark.parametrize("count", [4, 5000])
def test_the_lower_index_wins_a_tie(backend, count):
    assert kept(backend, [[2, 2, 12, 12]] * count, 0.5, [0.5] * count) == [0]


def test_an_iou_equal_to_the_threshold_keeps_the_box(backend):
    assert kept(backend, [[0, 0, 1, 1], [5, 5, 6, 6]], 0, [0.9, 0.8]) == [0, 1]
    assert kept(backend, [[0, 0, 4, 4], [0, 0, 4, 2]], 0.5, [0.9, 0.8]) == [0, 1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_threshold_is_rounded_as_the_iou_is(backend, dtype):
    assert kept(backend, [[0, 0, 10, 1], [0, 0, 7, 1]], 0.7, dtype=dtype) == [0, 1]
    assert kept(backend, [[0, 0, 10, 1], [0, 0, 3, 1]], 0.3, dtype=dtype) == [0, 1]


def test_results_index_the_input(backend):
    boxes = [[0, 0, 10, 10], [50, 50, 60, 60], [1, 0, 11, 10]]
    assert kept(backend, boxes, 0.5, [0.2, 0.5, 0.9]) == [2, 1]
    assert kept(backend, boxes, 0.5) == [0, 1]


def test_boxes_are_corners(backend):
    assert kept(backend, [[300, 300, 320, 320], [330, 300, 350, 320]], 0.4, [0.9, 0.8]) == [0, 1]


def test_a_pairwise_mask_is_never_needed(backend):
    if backend.place.startswith("sim"):
        pytest.skip("too many boxes for the simulator")
    boxes = np.arange(400_000)[:, None] * [2, 0, 2, 0] + [0, 0, 1, 1]
    assert kept(backend, boxes, 0.5, np.ones(len(boxes))) == list(range(len(boxes)))


def test_a_suppressed_box_suppresses_nothing(backend):
    chain = np.arange(3000)[:, None] * [2, 0, 2, 0] + [0, 0, 10, 10]
    assert kept(backend, chain, 0.5) == list(range(0, 3000, 2))


@pytest.mark.parametrize("threshold", [0, 0.5])
@pytest.mark.parametrize("copies", [2, 100])
def test_odd_boxes_neither_suppress_nor_are_suppressed(backend, threshold, copies):
    boxes = [*ODD_BOXES, [5, 5, 5, 5], [0, 0, 10, 10]] * copies
    wanted = [i for i in range(len(boxes)) if i % 9 != 8 or i == 8]
    assert kept(backend, boxes, threshold) == wanted


def test_scores_follow_the_one_order(backend):
    apart = np.arange(6)[:, None] * [2, 0, 2, 0] + [0, 0, 1, 1]
    assert kept(backend, apart, 0.5, [-0.0, -INF, -NAN, 0.0, INF, NAN]) == [2, 5, 4, 0, 3, 1]


def test_categories_are_compared_whatever_their_size(backend):
    labels = np.array([2**40, -1, 2**40 + 1, -1, 2**62, 2**40])
    same = [[1e6, 1e6, 1e6 + 1, 1e6 + 1]] * 6
    assert kept(backend, same, 0.5, None, labels) == [0, 1, 2, 4]
    assert kept(backend, same, 0.5, None, labels, [2**62, -1, 7, -1]) == [1, 4]
    assert kept(backend, same, 0.5, None, labels, []) == []


def test_top_k_always_applies_and_may_exceed_the_boxes(backend):
    apart = np.arange(3)[:, None] * [2, 0, 2, 0] + [0, 0, 1, 1]
    assert kept(backend, apart, 0.5, None, None, None, 2) == [0, 1]
    assert kept(backend, apart, 0.5, [1, 2, 3], None, None, 2) == [2, 1]
    assert kept(backend, apart, 0.5, [1, 2, 3], np.zeros(3, "int32"), [0], 9) == [2, 1, 0]


@pytest.mark.parametrize(("count", "indices"), [(0, []), (3, [0, -1, -1])])
def test_padded_form(backend, count, indices):
    boxes = np.tile(np.float32([0, 0, 1, 1]), (count, 1))
    found, number = call(backend, oarlock.nms, boxes, padded=True)
    assert (found.tolist(), number.tolist(), number.dtype) == (indices, [min(count, 1)], "int32")


def test_any_layout(backend, rng):
    arguments = crowds(rng, 300), 0.5, distinct(rng, 300), rng.integers(0, 3, 300)
    scenery.assert_ignores_layout(backend, oarlock.nms, *arguments)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": np.zeros((3, 5))}, r"boxes must have shape \[any, 4\], not \[3, 5\]"),
        ({"boxes": np.zeros((3, 4), "bool")}, "boxes.*bool"),
        ({"scores": np.zeros(2)}, r"scores must have shape \[3\], not \[2\]"),
        ({"category_idxs": np.zeros(4, "int64")}, r"category_idxs must have shape \[3\]"),
        ({"iou_threshold": -0.1}, "iou_threshold is -0.1"),
        ({"iou_threshold": NAN}, "iou_threshold is nan"),
        ({"top_k": -1}, "top_k is -1"),
    ],
)
def test_bad_arguments(change, message):
    scenery.assert_refuses(oarlock.nms, {"boxes": np.zeros((3, 4))}, change, message)


def scene(rng, count, spread, dtype):
    shifts = np.tile(rng.uniform(0, spread, (count, 2)), 2)
    return (crowds(rng, count) + shifts).astype(dtype), distinct(rng, count, dtype=dtype)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("count", "spread"), [(50, 1), (2000, 1), (4000, 900)])
def test_agrees_with_paddle(rng, dtype, count, spread):
    boxes, scores = scene(rng, count, spread, dtype)
    labels = rng.integers(0, 5, count)
    for rest in [(), (scores,), (scores, labels, [0, 2, 3]), (scores, labels, [4, 1], 7)]:
        wanted = scenery.in_paddle("vision.ops.nms", boxes, 0.375, *rest)
        assert_array_equal(oarlock.nms(boxes, 0.375, *rest), wanted, strict=True)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 0.875])
def test_agrees_with_torchvision(rng, dtype, threshold):
    torch, ops = importlib.import_module("torch"), importlib.import_module("torchvision.ops")
    boxes, scores = scene(rng, 5000, 900, dtype)
    boxes[::50], scores[::3] = np.resize(ODD_BOXES[2:], (100, 4)), 0.5
    boxes, scores = torch.from_numpy(boxes), torch.from_numpy(scores)
    assert torch.equal(oarlock.nms(boxes, threshold, scores), ops.nms(boxes, scores, threshold))
