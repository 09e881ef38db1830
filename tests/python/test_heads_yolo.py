"""yolo_box, yolo_box_head and yolo_box_post."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oarlock
import scenery
from backends import FLOATS
from scenery import INF, NAN, assert_close, call

ANCHORS = [30, 61, 62, 45, 59, 119]
GRIDS = st.tuples(st.integers(0, 12), st.integers(0, 25))


def logits(rng, images, classes, grid, dtype="float32", iou_aware=False):
    x = rng.normal(0, 1.5, (images, 3 * (5 + classes + iou_aware), *grid)).astype(dtype)
    return x, rng.integers(200, 700, (images, 2), "int32")


def entries_of(x):
    """[N, A, H, W, entry] in f64."""
    head = x.astype("float64").reshape(len(x), 3, x.shape[1] // 3, *x.shape[2:])
    return np.moveaxis(head, 2, -1)


def activated(x):
    is_size = np.isin(np.arange(x.shape[1]) % (x.shape[1] // 3), [2, 3])[:, None, None]
    return np.where(is_size, np.exp(x.astype("float64")), 1 / (1 + np.exp(-x.astype("float64"))))


def decoded(entries, sizes, ratio, scale, clip):
    """Boxes [N, A, H, W, 4] from activated entries."""
    grid, size = np.array(entries.shape[3:1:-1]), sizes[:, None, None, None, ::-1]
    cells = np.moveaxis(np.indices(grid[::-1])[::-1], 0, -1)
    centres = (cells + (entries[..., :2] - 0.5) * scale + 0.5) * size / grid.clip(1)
    halves = entries[..., 2:4] * np.reshape(ANCHORS, (3, 1, 1, 2)) * size / grid.clip(1) / ratio / 2
    low, high = centres - halves, centres + halves
    return np.concatenate([low.clip(0), np.minimum(high, size - 1)] if clip else [low, high], -1)


@given(
    grid=GRIDS,
    classes=st.sampled_from([0, 1, 3, 16, 21, 80, 200]),
    dtype=st.sampled_from(FLOATS),
    threshold=st.sampled_from([0, 0.3, 0.9]),
    factor=st.sampled_from([None, None, 0, 0.4, 1]),
    clip=st.booleans(),
)
def test_yolo_box_matches_the_definition(backend, grid, classes, dtype, threshold, factor, clip):
    aware = factor is not None
    x, sizes = logits(np.random.default_rng(grid), 2, classes, grid, dtype, aware)
    entries = entries_of(activated(x[:, 3 * aware :]))
    confidence = entries[..., 4:5]
    if aware:
        ious = 1 / (1 + np.exp(-x[:, :3, :, :, None].astype("float64")))
        confidence = confidence ** (1 - factor) * ious**factor
    passes, rows = confidence >= threshold, 3 * grid[0] * grid[1]
    settings = ANCHORS, classes, threshold, 32, clip, 1.05, aware, factor or 0
    boxes, scores = call(backend, oarlock.yolo_box, x, sizes, *settings)
    wanted = decoded(entries, sizes, 32, 1.05, clip) * passes
    with np.errstate(all="ignore"):
        wanted = np.where(np.isinf(wanted.astype(dtype)), wanted * INF, wanted)
    assert_close(boxes, wanted.reshape(2, rows, 4), dtype, 100)
    wanted = entries[..., 5:] * confidence * passes
    assert_close(scores, wanted.reshape(2, rows, classes), dtype, 0.01)


def test_yolo_box_on_odd_logits(backend):
    cells = [
        [0, 0, 0, 0, 0, INF],  # the threshold itself passes
        [0, 0, 0, 0, NAN, 0],
        [NAN, INF, NAN, INF, -INF, NAN],
        [NAN, 0, 0, INF, INF, NAN],
    ]
    x, sizes = np.float32(cells).T.reshape(1, 6, 1, 4), np.array([[8, 32]])
    boxes, scores = call(backend, oarlock.yolo_box, x, sizes, [4, 2], 1, 0.5, 8)
    assert_array_equal(boxes[0], [[2, 3, 6, 5], [0] * 4, [0] * 4, [0, 0, 31, 7]])
    assert_array_equal(scores[0, :, 0], [0.5, 0, 0, NAN])


def test_yolo_box_takes_any_layout(backend, rng):
    inputs = logits(rng, 2, 8, (5, 7))
    scenery.assert_ignores_layout(backend, oarlock.yolo_box, *inputs, ANCHORS, 8, 0.4, 16)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"class_num": 3}, r"x must have shape \[any, 24, any, any\], not \[1, 21, 2, 2\]"),
        ({"iou_aware": True}, r"x must have shape \[any, 24"),
        ({"img_size": np.zeros((2, 2))}, r"img_size must have shape \[1, 2\]"),
        ({"anchors": ANCHORS[:5]}, "anchors has 5 values"),
        ({"anchors": [9] * 130}, "anchors has 130 values; it needs 1 to 64"),
        ({"x": np.broadcast_to(0.0, (1, 21, 1, 2**24 + 1))}, "height and width must be at most"),
        ({"downsample_ratio": 0}, "downsample_ratio is 0"),
        ({"conf_thresh": NAN}, "conf_thresh is NaN"),
        ({"iou_aware": True, "iou_aware_factor": 1.5}, "iou_aware_factor is 1.5"),
    ],
)
def test_yolo_box_refuses(rng, change, message):
    names = "x", "img_size", "anchors", "class_num", "conf_thresh", "downsample_ratio"
    good = dict(zip(names, [*logits(rng, 1, 2, (2, 2)), ANCHORS, 2, 0.1, 32], strict=True))
    scenery.assert_refuses(oarlock.yolo_box, good, change, message)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rest", [(True, 1.0, False, 0.5), (False, 1.25, True, 0.375)])
def test_yolo_box_agrees_with_paddle(rng, dtype, rest):
    arguments = *logits(rng, 2, 20, (13, 19), dtype, rest[2]), ANCHORS, 20, 0.25, 32, *rest
    boxes, scores = scenery.in_paddle("_C_ops.yolo_box", *arguments)
    ours = oarlock.yolo_box(*arguments)
    assert_close(ours[0], boxes, dtype, 100)
    assert_close(ours[1], scores, dtype, 0.01)


@given(grid=GRIDS, classes=st.integers(0, 9), dtype=st.sampled_from(FLOATS))
def test_head_matches_the_definition(backend, grid, classes, dtype):
    x, _ = logits(np.random.default_rng(grid), 2, classes, grid, dtype)
    assert_close(
        call(backend, oarlock.yolo_box_head, x, ANCHORS, classes), activated(x), dtype, 0.01
    )


def test_head_on_odd_logits(backend):
    x = np.tile(np.float32([-INF, INF, NAN, 100]), (1, 5, 1, 1))
    found = call(backend, oarlock.yolo_box_head, x, [1, 1], 0)[0, :, 0]
    assert_array_equal(found[1:3], [[0, 1, NAN, 1], [0, INF, NAN, INF]])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"class_num": 3}, "x has 21 channels"), ({"anchors": ANCHORS[:5]}, "anchors has 5 values")],
)
def test_head_refuses(change, message):
    good = {"x": np.zeros((1, 21, 2, 2)), "anchors": ANCHORS, "class_num": 2}
    scenery.assert_refuses(oarlock.yolo_box_head, good, change, message)


def post(backend, maps, shape, scale, threshold, clip=True, scale_x_y=1.0, **keywords):
    settings = (
        *[ANCHORS] * 3,
        maps[0].shape[1] // 3 - 5,
        threshold,
        32,
        16,
        8,
        clip,
        scale_x_y,
        0.45,
    )
    return call(backend, oarlock.yolo_box_post, *maps, shape, scale, *settings, **keywords)


def pyramid(rng, images, classes, grid, dtype="float32"):
    sides = [np.multiply(grid, factor) for factor in (1, 2, 4)]
    maps = [activated(logits(rng, images, classes, side)[0] / 2).astype(dtype) for side in sides]
    return maps, np.tile(np.float32(grid) * 32, (images, 1)), np.full((images, 2), 0.5, "float32")


@given(
    grid=st.tuples(st.integers(1, 3), st.integers(1, 4)),
    classes=st.integers(1, 5),
    dtype=st.sampled_from(FLOATS),
    clip=st.booleans(),
    scale=st.sampled_from([1, 1.2]),
)
def test_post_matches_the_definition(backend, grid, classes, dtype, clip, scale):
    maps, shape, scales = pyramid(np.random.default_rng(grid), 2, classes, grid, dtype)
    levels = [entries_of(level) for level in maps]
    parts = [decoded(e, shape / scales, 32 >> i, scale, clip) for i, e in enumerate(levels)]
    rows, counts = [], []
    for image in range(2):
        entries = np.vstack([level[image].reshape(-1, 5 + classes) for level in levels])
        boxes = np.vstack([part[image].reshape(-1, 4) for part in parts])
        labels = entries[:, 5:].argmax(1)
        order = scenery.best_first(entries[:, 5:].max(1) * entries[:, 4])
        order = order[entries[order, 4] >= 0.625]
        kept = [scenery.greedy(boxes, order[labels[order] == k], 0.45) for k in range(classes)]
        rows.append(np.column_stack([labels, entries[:, 4], boxes])[np.concatenate(kept)])
        counts.append(len(rows[-1]))
    found = post(backend, maps, shape, scales, 0.625, clip, scale)
    assert found[1].tolist() == counts
    assert_close(found[0][:, :2], np.vstack(rows)[:, :2], dtype, 0)
    assert_close(found[0][:, 2:], np.vstack(rows)[:, 2:], dtype, 100)


def post_of_cells(backend, cells):
    """The cells share one place of a 320 by 320 image, and the anchor 30 by 61."""
    maps = [np.zeros((1, 18, 10 << level, 10 << level), "float32") for level in range(3)]
    for level, cell in enumerate(cells):
        maps[level][0, :6, 5 << level, 5 << level] = cell
    return post(backend, maps, np.array([[320, 320]]), np.array([[1, 1]]), 0.5)


def test_post_takes_the_iou_of_the_corners_and_drops_what_it_suppresses(backend):
    # The IoU is 0.49. With the top left corners taken for centres it would be 0.37.
    rows, counts = post_of_cells(backend, [[0, 0, 1, 1, 1, 1], [0, 0, 0.7, 0.7, 0.75, 1]])
    assert (rows.tolist(), counts.tolist()) == ([[0, 1, 145, 129.5, 175, 190.5]], [1])


def test_post_gives_a_tie_to_the_earlier_map(backend):
    rows, _ = post_of_cells(backend, [[0, 0, 1, 1, 1, 1], [0, 0, 1.1, 1, 1, 1]])
    assert rows[:, 2].tolist() == [145]


def test_post_on_odd_cells(backend):
    cells = [[0, 0, 1, 1, NAN, 1], [NAN, 0, 1, INF, 1, 1], [0, 0, 1, 1, 0.5, NAN]]
    rows, _ = post_of_cells(backend, cells)
    assert rows.tolist() == [[-1, 0.5, 145, 129.5, 175, 190.5], [0, 1, 0, 0, 319, 319]]


def test_post_makes_up_no_row(backend):
    rows, counts = post_of_cells(backend, [])
    assert (rows.shape, counts.tolist()) == ((0, 6), [0])


def test_post_padded_with_an_empty_image(backend, rng):
    maps, shape, scale = pyramid(rng, 3, 2, (1, 2))
    for level in maps:
        level[1] = 0
    rows, counts = post(backend, maps, shape, scale, 0.5)
    assert counts[1] == 0 and counts[0] > 0 and counts[2] > 0
    wanted = np.pad(rows, [(0, 3 * 126 - len(rows)), (0, 0)]), counts
    np.testing.assert_equal(post(backend, maps, shape, scale, 0.5, padded=True), wanted)
    stepped = [scenery.awkward(level)[0] for level in maps]
    np.testing.assert_equal(post(backend, stepped, shape, scale, 0.5), (rows, counts))


def test_post_refuses_maps_that_disagree(backend, rng):
    maps, shape, scale = pyramid(rng, 2, 2, (1, 1))
    with pytest.raises(ValueError, match=r"yolo_box_post.*boxes2 must have shape \[2, 21, any"):
        post(backend, [*maps[:2], maps[2][:1]], shape, scale, 0.5)
