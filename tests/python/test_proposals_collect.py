import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from backends import FLOATS


def expected(rois, scores, counts, keep):
    images = len(counts[0])
    rows = [
        (float(np.ravel(level_scores)[row]), image, level_rois[row])
        for level_rois, level_scores, level_counts in zip(rois, scores, counts, strict=True)
        for row, image in enumerate(np.repeat(np.arange(images), level_counts))
    ]
    rows.sort(key=lambda row: (0, 0) if np.isnan(row[0]) else (1, -row[0]))
    rows = sorted(rows[:keep], key=lambda row: row[1])
    boxes = np.zeros((min(keep, sum(map(len, rois))), 4), rois[0].dtype)
    for position, row in enumerate(rows):
        boxes[position] = row[2]
    return boxes, [sum(row[1] == image for row in rows) for image in range(images)]


def pyramid(rng, counts, dtype="float32", padding=0):
    """Boxes, distinct scores and counts."""
    sizes = [sum(level) + padding for level in counts]
    scores = np.split(rng.permutation(sum(sizes))[:, None].astype(dtype), np.cumsum(sizes)[:-1])
    rois = [rng.standard_normal((size, 4)).astype(dtype) for size in sizes]
    return rois, scores, [np.array(level, np.int32) for level in counts]


def assert_collects(backend, inputs, keep, padded=False):
    found = oarlock.collect_fpn_proposals(*backend.put(inputs), keep, padded=padded)
    rois, rois_num = backend.get(found)
    boxes, per_image = expected(*inputs, keep)
    assert (rois.shape, rois.dtype, rois_num.dtype) == (boxes.shape, boxes.dtype, np.int32)
    assert rois.tobytes() == boxes.tobytes()
    assert rois_num.tolist() == per_image


def numbered(backend, scores, counts, keep):
    """The positions of the kept rows, and their counts."""
    sizes = [len(level) for level in scores]
    boxes = np.arange(sum(sizes), dtype=np.float32).repeat(4).reshape(-1, 4)
    inputs = (
        np.split(boxes, np.cumsum(sizes)[:-1]),
        [np.array(level, np.float32) for level in scores],
        [np.array(level, np.int32) for level in counts],
    )
    rois, rois_num = backend.get(oarlock.collect_fpn_proposals(*backend.put(inputs), keep))
    return rois[:, 0].tolist(), rois_num.tolist()


def test_an_image_without_proposals_shifts_nothing(backend):
    assert numbered(backend, [[0.9, 0.8, 0.7]], [[1, 0, 2]], 3) == ([0, 1, 2], [1, 0, 2])
    assert numbered(backend, [[0.1, 0.8, 0.9]], [[1, 2, 0]], 2) == ([2, 1], [0, 2, 0])
    assert numbered(backend, [[0.1, 0.8]], [[1, 1]], 0) == ([], [0, 0])


def test_ties_go_to_the_earlier_row_and_nan_is_best(backend):
    scores, counts = [[0.9, 0.5, 0.7], [0.5, 0.8]], [[2, 1], [1, 1]]
    assert numbered(backend, scores, counts, 4) == ([0, 1, 4, 2], [2, 2])
    scores = [[-0.0, np.inf, -np.nan], [0.0, np.nan, -np.inf]]
    assert numbered(backend, scores, [[3], [3]], 9) == ([2, 4, 1, 0, 3, 5], [6])


@given(
    st.integers(1, 4).flatmap(
        lambda images: st.lists(
            st.lists(st.integers(0, 40), min_size=images, max_size=images), min_size=1, max_size=20
        )
    ),
    st.sampled_from(FLOATS),
    st.integers(0, 400),
    st.integers(0, 2),
)
def test_matches_the_definition(backend, counts, dtype, keep, padding):
    rois, scores, counts = pyramid(np.random.default_rng(keep), counts, dtype, padding)
    scores = [(level.astype(np.float32) % 17).astype(dtype) for level in scores]
    assert_collects(backend, (rois, scores, counts), keep, padded=padding > 0)


@pytest.mark.parametrize(("images", "each", "keep"), [(2, 1000, 2000), (9, 700, 9000)])
def test_detector_sizes_with_strides_and_wide_counts(backend, rng, images, each, keep):
    rois, scores, counts = pyramid(rng, rng.integers(0, 2 * each, (5, images)))
    rois = [np.asfortranarray(level) for level in rois]
    assert_collects(backend, (rois, scores, [level.astype(np.int64) for level in counts]), keep)


@pytest.mark.parametrize("levels", [3, 20])
@pytest.mark.parametrize(
    ("bad", "padded"), [([2, 2], False), ([2, 4], False), ([6, -1], False), ([2, 4], True)]
)
def test_bad_counts_name_the_level_and_write_nothing(backend, rng, levels, bad, padded):
    if not backend.mutable:
        pytest.skip(f"{backend} has no out=")
    rois, scores, counts = pyramid(rng, [[2, 3]] * levels)
    counts[-1][:] = bad
    out = backend.put((np.full((4, 4), 7, np.float32), np.full(2, 7, np.int32)))
    with backend.raises(ValueError, rf"multi_rois_num\[{levels - 1}\].* 5 rows"):
        oarlock.collect_fpn_proposals(
            *backend.put((rois, scores, counts)), 4, padded=padded, out=out
        )
    assert all((part == 7).all() for part in backend.get(out))


@pytest.mark.parametrize(
    ("which", "replacement", "error", "message"),
    [
        (0, np.zeros((5, 3), np.float32), ValueError, "level 1, multi_rois must have shape"),
        (1, np.zeros(4, np.float32), ValueError, r"level 1, multi_scores must have shape \[5\]"),
        (2, np.int32([5]), ValueError, r"level 1, multi_rois_num must have shape \[2\]"),
        (2, np.float32([2, 3]), TypeError, r"multi_rois_num\[1\] has dtype float32"),
    ],
)
def test_levels_that_disagree(rng, which, replacement, error, message):
    inputs = pyramid(rng, [[2, 3]] * 2)
    inputs[which][1] = replacement
    with pytest.raises(error, match=message):
        oarlock.collect_fpn_proposals(*inputs, 4)


def test_bad_lists_and_limits(rng):
    rois, scores, counts = pyramid(rng, [[2, 3]] * 2)
    with pytest.raises(ValueError, match="multi_rois has 2 levels, multi_scores 1"):
        oarlock.collect_fpn_proposals(rois, scores[:1], counts, 4)
    with pytest.raises(ValueError, match="post_nms_top_n is -2"):
        oarlock.collect_fpn_proposals(rois, scores, counts, -2)
    huge = np.broadcast_to(np.float32(0), (2**31, 4))
    with pytest.raises(ValueError, match="rows in multi_rois is 2147483648"):
        oarlock.collect_fpn_proposals([huge], [huge[:, 0]], counts[:1], 4)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matches_paddle(rng, dtype):
    paddle = pytest.importorskip("paddle")
    inputs = pyramid(rng, rng.integers(20, 200, (5, 3)), dtype)
    inputs = [[paddle.to_tensor(level) for level in part] for part in inputs]
    theirs = paddle._C_ops.collect_fpn_proposals(*inputs, 500)
    for ours, other in zip(oarlock.collect_fpn_proposals(*inputs, 500), theirs, strict=True):
        np.testing.assert_array_equal(ours.numpy(), other.numpy())


@pytest.mark.gpu
@pytest.mark.parametrize(("each", "keep"), [(100, 300), (3000, 20000)])
def test_graph_replay_follows_new_counts(rng, each, keep):
    torch = pytest.importorskip("torch")
    inputs = pyramid(rng, [[each, each]] * 5)
    there = [[torch.from_numpy(level).cuda() for level in part] for part in inputs]
    oarlock.collect_fpn_proposals(*there, keep, padded=True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rois, rois_num = oarlock.collect_fpn_proposals(*there, keep, padded=True)
    for counts in ([each, each - 1], [0, each // 2]):
        for level in there[2]:
            level.copy_(torch.tensor(counts))
        graph.replay()
        boxes, per_image = expected(*inputs[:2], [counts] * 5, keep)
        np.testing.assert_array_equal(rois.cpu().numpy(), boxes)
        assert rois_num.tolist() == per_image
