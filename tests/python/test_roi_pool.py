import importlib

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

import oarlock
import regions
from backends import FLOATS
from regions import INF, LAYOUTS, NAN, random_boxes


def pool(backend, x, boxes, size):
    """For one image."""
    tensors = backend.put([x, np.array(boxes, "float32"), np.array([len(boxes)])])
    return backend.get(oarlock.roi_pool(*tensors, size))


def pool_grad(backend, x, boxes, grad, out=None):
    """For one image."""
    tensors = backend.put([x, np.array(boxes, "float32"), np.array([len(boxes)]), grad])
    out = backend.put(out) if backend.mutable and out is not None else None
    return backend.get(oarlock.roi_pool_grad(*tensors, grad.shape[2:], out=out))


@given(problem=regions.problems())
def test_matches_the_definition(backend, problem):
    *tensors, size = problem
    out = backend.get(oarlock.roi_pool(*backend.put(tensors), size))
    assert_array_equal(out, regions.roi_pool(*problem))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_nan_is_the_greatest_and_minus_infinity_a_value(backend, dtype, layout):
    row = np.array([1, NAN, INF, -NAN, -INF, -INF, -3, -2])
    x = layout(np.broadcast_to(row, (1, 16, 2, 8)).astype(dtype))
    out = pool(backend, x, [[0, 0, 7, 1]], (1, 4)).astype("float32")
    assert_array_equal(out, np.broadcast_to([NAN, NAN, -INF, -2], (1, 16, 1, 4)))


@given(problem=regions.problems())
def test_gradient_matches_the_definition(backend, problem):
    x, boxes, counts, size = problem
    x[...] = x.round()  # for ties
    grad = np.random.default_rng(0).integers(9, size=(len(boxes), x.shape[1], *size)) * 1.0
    out = backend.get(oarlock.roi_pool_grad(*backend.put([x, boxes, counts, grad]), size))
    assert_array_equal(out, regions.roi_pool_grad(x, boxes, counts, grad, size))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_gradient_goes_to_the_first_greatest_pixel(backend, dtype):
    x = np.array([[[[INF, -NAN, -INF, -INF, -0.0, 0], [NAN, 1, -INF, -INF, 0, -1]]]]).astype(dtype)
    grad = np.array([[[[1, 2, INF]]]]).astype(dtype)
    tensors = backend.put([x, np.float32([[0, 0, 5, 1]]), np.array([1]), grad])
    out = backend.get(oarlock.roi_pool_grad(*tensors, (1, 3))).astype("float32")
    assert_array_equal(out[0, 0], [[0, 1, 2, 0, INF, 0], [0] * 6])


@pytest.mark.parametrize("layout", LAYOUTS[:2])
@pytest.mark.parametrize(
    ("shape", "rows", "size"),
    [
        ((2, 150, 130), 9, (19, 17)),  # several strips, and several runs of bins to a box
        ((1, 9, 9), 700, (6, 6)),  # blocks share a strip
        ((40, 9, 9), 2100, (1, 1)),  # more boxes than a block lists at once
        ((64, 6, 6), 1030, (2, 2)),  # the features are repacked
        ((36, 30, 45), 4, (2, 3)),  # wide bins in many channels
        ((17, 3, 3000), 2, (1, 1)),  # bins too large for lists of taps
        ((2, 3000, 3), 2, (1, 1)),
    ],
    ids=str,
)
def test_gradient_breaks_ties_alike_at_any_size(backend, rng, layout, shape, rows, size):
    x = layout(rng.integers(9, size=(1, *shape)).astype("float32"))
    boxes = random_boxes(rng, rows, *shape[1:])
    boxes[0] = 0, 0, shape[2], shape[1]
    grad = rng.integers(-9, 9, (rows, shape[0], *size)).astype("float32")
    expected = regions.roi_pool_grad(x, boxes, [rows], grad, size)
    assert_array_equal(pool_grad(backend, x, boxes, grad, out=x.copy("K")), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gradient_sums_each_pixel_at_its_own_scale(backend, dtype):
    limits = np.finfo(dtype)
    tiny, huge = limits.smallest_subnormal, limits.max
    terms_and_sums = [
        ([huge / 4] * 4, huge),
        ([-huge] * 4, -INF),
        ([tiny, 5 * tiny, -2 * tiny, limits.tiny], limits.tiny + 4 * tiny),
        ([tiny, 0, 0, 0], tiny),
        ([-1.75] * 4, -7),
        ([1 + limits.eps, -1, 0, 0], limits.eps),
        ([tiny, 1, tiny, 0], 1),
        ([1, INF, INF, -huge], INF),
        ([1, -INF, 2, 3], -INF),
        ([INF, -INF, 0, 0], NAN),
        ([1, INF, -NAN, 0], NAN),
    ]
    terms, sums = (np.array(column, dtype) for column in zip(*terms_and_sums, strict=True))
    x, boxes = np.zeros((1, 1, 1, len(sums)), dtype), [[0, 0, len(sums) - 1, 0]] * 4
    out = pool_grad(backend, x, boxes, np.ascontiguousarray(terms.T[:, None, None]))
    assert_array_equal(out.ravel(), sums)


def test_gradient_is_the_same_every_time_and_on_any_threads(backend, rng):
    x, boxes = rng.random((1, 40, 20, 20), "float32"), random_boxes(rng, 300, 20, 20)
    grad = rng.lognormal(0, 5, (300, 40, 7, 7)).astype("float32")
    regions.assert_repeatable(lambda: pool_grad(backend, x, boxes, grad))


def test_gradient_refuses_planes_past_its_limit():
    x, grad = np.broadcast_to(np.float32(0), (1, 1, 2**16, 2**15)), np.ones((1, 1, 1, 1), "float32")
    with pytest.raises(ValueError, match="height times the width of x is 2147483648"):
        oarlock.roi_pool_grad(x, np.ones((1, 4), "float32"), np.array([1]), grad, 1)


def test_odd_boxes(backend):
    x = -np.arange(1, 10, dtype="float32").reshape(1, 1, 3, 3)
    boxes_and_results = [
        ([1.5, 0.5, 0, 0], -6),  # inverted: the one pixel at its first corner
        ([5, 5, 9, 9], 0),
        ([1, 1, 1e30, 1e30], -5),
        ([-1e9, -1e9, 1e9, 1e9], -1),
        ([0, NAN, 2, 2], 0),
        ([0, 0, INF, 2], 0),
    ]
    boxes, expected = zip(*boxes_and_results, strict=True)
    assert_array_equal(pool(backend, x, boxes, 1).ravel(), expected)


def peer_problem(rng, dtype):
    boxes = 4 * random_boxes(rng, 200, 28, 35, dtype)
    boxes[::7] = boxes[::7, ::-1]
    boxes[::5] = boxes[::5].round()  # some land on halves
    return rng.normal(size=(3, 5, 28, 35)).astype(dtype), boxes, np.array([90, 10, 100], "int32")


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_agrees_with_paddle(rng, dtype):
    paddle = importlib.import_module("paddle")
    inputs = [*map(paddle.to_tensor, peer_problem(rng, dtype)), (7, 5), 0.25]
    assert_array_equal(oarlock.roi_pool(*inputs), paddle.vision.ops.roi_pool(*inputs))


@pytest.mark.peers
def test_agrees_with_torchvision(rng):
    torch, ops = importlib.import_module("torch"), importlib.import_module("torchvision.ops")
    x, boxes, counts = map(torch.from_numpy, peer_problem(rng, "float32"))
    grad = torch.from_numpy(rng.integers(9, size=(200, 5, 7, 5))).float()
    ours = oarlock.roi_pool(x, boxes, counts, (7, 5), 0.25)
    our_grad = oarlock.roi_pool_grad(x, boxes, counts, grad, (7, 5), 0.25)
    theirs = ops.roi_pool(x.requires_grad_(), list(boxes.split(counts.tolist())), (7, 5), 0.25)
    theirs.backward(grad)
    assert_array_equal(ours, theirs.detach())
    assert_array_equal(our_grad, x.grad)
