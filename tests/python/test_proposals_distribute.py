import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oarlock
from backends import FLOATS
from regions import INF, NAN, owners

PYRAMID = (2, 5, 4, 224)


def proposals(rng, count, dtype="float32"):
    corners = rng.uniform(0, 500, (count, 2))
    return np.hstack([corners, corners + 2 ** rng.uniform(3, 10, (count, 2))]).astype(dtype)


def distribute(backend, rois, counts, pixel_offset=False, **keywords):
    rois, counts = backend.put([rois, counts])
    result = oarlock.distribute_fpn_proposals(rois, *PYRAMID, pixel_offset, counts, **keywords)
    return backend.get(result)


def levels_of(backend, boxes, dtype="float32", pixel_offset=False):
    """By making each box an image."""
    rois, counts = np.array(boxes, dtype), np.ones(len(boxes), "int32")
    return (np.argmax(distribute(backend, rois, counts, pixel_offset)[2], 0) + 2).tolist()


@given(
    counts=st.lists(st.integers(0, 700), max_size=4),
    dtype=st.sampled_from(FLOATS),
    offset=st.booleans(),
)
def test_matches_the_definition(backend, counts, dtype, offset):
    counts = np.array(counts, "int64")
    rois = proposals(np.random.default_rng(counts), counts.sum(), dtype)
    sides = rois[:, 2:].astype("float64") - rois[:, :2].astype("float64") + offset
    wanted = np.floor(np.log2(np.sqrt(sides.prod(1)) / 224 + 1e-6) + 4).clip(2, 5)
    levels, restore, per_level = distribute(backend, rois, counts, offset)
    assert (restore.dtype, restore.shape) == ("int32", (len(rois), 1))
    assert_array_equal(np.concatenate(levels)[restore[:, 0]], rois)
    for level, boxes, found in zip(range(2, 6), levels, per_level, strict=True):
        assert_array_equal(boxes, rois[wanted == level], strict=True)
        assert_array_equal(found, np.bincount(owners(counts)[wanted == level], None, len(counts)))


def test_levels_too_long_to_copy_are_as_the_short_ones_joined(backend):
    rois, half = proposals(np.random.default_rng(0), 40_000), np.array([20_000], "int32")
    levels, _, per_level = distribute(backend, rois, half.repeat(2))
    parts = [distribute(backend, part, half) for part in np.split(rois, 2)]
    for level in range(4):
        assert_array_equal(levels[level], np.concatenate([part[0][level] for part in parts]))
        assert_array_equal(per_level[level], np.concatenate([part[2][level] for part in parts]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_levels_at_the_thresholds(backend, dtype):
    sides = [111.99, 112, 223.99, 223.9999, 224, 447.99, 448]
    boxes = [[0, 0, side, side] for side in sides]
    assert levels_of(backend, boxes, dtype) == [2, 3, 3, 4, 4, 4, 5]
    assert levels_of(backend, [[0, 0, 223, 223]], dtype, pixel_offset=True) == [4]


def test_half_areas_do_not_overflow(backend):
    assert levels_of(backend, [[0, 0, 320, 320]], "float16") == [4]


def test_odd_boxes(backend):
    boxes = [[900, 900, 0, 0], [0, 0, 0, 0], [0, NAN, 900, 900], [0, 0, INF, 9], [0, 0, 3e38, 3e38]]
    assert levels_of(backend, boxes) == [2, 2, 2, 5, 5]


def test_without_counts_there_is_one_image(backend, rng):
    rois = proposals(rng, 30)
    levels, restore, counts = oarlock.distribute_fpn_proposals(backend.put(rois), *PYRAMID)
    assert counts is None
    assert_array_equal(np.concatenate(backend.get(levels))[backend.get(restore)[:, 0]], rois)


@pytest.mark.parametrize("counts", [[0, 0], [40, 0, 25], [9000, 1, 500]])
def test_padded_form(backend, rng, counts):
    counts, used = np.array(counts, "int32"), sum(counts)
    rois = proposals(rng, used + 600)
    levels, restore, per_level = distribute(backend, rois, counts, padded=True)
    trimmed, _, trimmed_per_level = distribute(backend, rois[:used], counts)
    assert_array_equal(per_level, trimmed_per_level)
    for whole, part in zip(levels, trimmed, strict=True):
        assert_array_equal(whole, np.pad(part, [(0, len(rois) - len(part)), (0, 0)]))
    assert_array_equal(np.concatenate(levels)[restore[:used, 0]], rois[:used])
    assert not restore[used:].any()


@pytest.mark.parametrize(
    ("counts", "message"),
    [([2, 2], "rois_num adds up to 4, but fpn_rois has 5 rows"), ([5, -1], r"rois_num\[1\] is -1")],
)
def test_bad_counts_leave_the_outputs_untouched(backend, rng, counts, message):
    rois, counts = backend.put([proposals(rng, 5), np.array(counts)])
    with pytest.raises(ValueError, match=message):
        oarlock.distribute_fpn_proposals(rois, *PYRAMID, rois_num=counts)
    if backend.mutable:
        shapes = {(4, 5, 4): "float32", (5, 1): "int32", (4, 2): "int32"}
        out = backend.put([np.full(shape, 7, dtype) for shape, dtype in shapes.items()])
        with backend.raises(ValueError, message):
            oarlock.call("distribute_fpn_proposals", rois, *PYRAMID, rois_num=counts, out=out)
        assert all((array == 7).all() for array in backend.get(out))


@pytest.mark.parametrize(
    ("pyramid", "message"),
    [
        ((3, 2, 4, 224), "max_level is 2"),
        ((2, 102, 4, 224), "max_level is 102"),
        ((-1, 5, 4, 224), "min_level is -1"),
        ((2, 5, 4, 0), "refer_scale is 0"),
    ],
)
def test_bad_pyramids(rng, pyramid, message):
    with pytest.raises(ValueError, match=message):
        oarlock.distribute_fpn_proposals(proposals(rng, 1), *pyramid)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("pixel_offset", [False, True])
def test_agrees_with_paddle(rng, dtype, pixel_offset):
    paddle = importlib.import_module("paddle")
    rois = proposals(rng, 5000, dtype)
    rois[::3] = rois[::3].round()
    rois[::11] = rois[::11, ::-1]
    counts = paddle.to_tensor([1000, 1, 3999], "int32")
    arguments = (paddle.to_tensor(rois), *PYRAMID, pixel_offset, counts)
    ours = oarlock.distribute_fpn_proposals(*arguments)
    theirs = paddle.vision.ops.distribute_fpn_proposals(*arguments)
    for a, b in zip(
        [*ours[0], ours[1], *ours[2]], [*theirs[0], theirs[1], *theirs[2]], strict=True
    ):
        assert_array_equal(a.numpy(), b.numpy(), strict=True)
