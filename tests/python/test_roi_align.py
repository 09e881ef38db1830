"""roi_align and its gradient."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
import regions
from backends import FLOATS
from regions import INF, LAYOUTS, NAN, random_boxes

ONES = np.ones((1, 1, 3, 3), "float32")
options = st.tuples(st.sampled_from([1, 0.5]), st.sampled_from([-1, 0, 1, 2, 3]), st.booleans())


def align(backend, x, boxes, *rest, **keywords):
    """For one image."""
    tensors = backend.put([x, np.array(boxes, x.dtype), np.array([len(boxes)])])
    return backend.get(oarlock.roi_align(*tensors, *rest, **keywords))


def align_grad(backend, x, boxes, grad, *rest):
    tensors = backend.put([x, np.array(boxes, x.dtype), np.array([len(boxes)]), grad])
    return backend.get(oarlock.roi_align_grad(*tensors, grad.shape[2:], *rest))


@given(problem=regions.problems(), rest=options)
def test_matches_the_definition(backend, problem, rest):
    *tensors, size = problem
    out = backend.get(oarlock.roi_align(*backend.put(tensors), size, *rest))
    assert_allclose(out, regions.roi_align(*problem, *rest), atol=1e-12)


@given(problem=regions.problems(), rest=options, layout=st.sampled_from(LAYOUTS))
def test_gradient_matches_the_definition(backend, problem, rest, layout):
    x, boxes, counts, size = problem
    grad = layout(np.random.default_rng(0).normal(size=(len(boxes), x.shape[1], *size)))
    out = oarlock.roi_align_grad(*backend.put([x, boxes, counts, grad]), size, *rest)
    expected = regions.roi_align_grad(x, boxes, counts, grad, size, *rest)
    assert_allclose(backend.get(out), expected, atol=1e-12)


def test_gradient_is_the_adjoint(backend, rng):
    x, grad = rng.normal(size=(1, 5, 30, 40)), rng.normal(size=(20, 5, 7, 7))
    boxes = random_boxes(rng, 20, 30, 40) * rng.choice([1, 0.02], (20, 1))
    forward = (align(backend, x, boxes, 7) * grad).sum()
    assert forward == pytest.approx((align_grad(backend, x, boxes, grad) * x).sum(), rel=1e-11)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_in_and_out_with_f32_boxes(backend, rng, dtype, layout):
    x, grad = (rng.random(shape).astype(dtype) for shape in [(2, 24, 18, 21), (5, 24, 7, 7)])
    boxes, counts = random_boxes(rng, 5, 18, 21) + np.float32(0.01), np.array([2, 3], "int32")
    inputs = backend.put([layout(x), boxes, counts])
    out, x_grad = (backend.put(layout(a)) if backend.mutable else None for a in (grad, x))
    out = oarlock.roi_align(*inputs, 7, out=out)
    x_grad = oarlock.roi_align_grad(*inputs, backend.put(grad), 7, out=x_grad)
    # One rounding: halves are summed in f32.
    tolerance = {"rtol": {"float16": 2**-11, "bfloat16": 2**-8}.get(dtype.name, 0), "atol": 3e-5}
    x, boxes, grad = (array.astype("float64") for array in (x, boxes, grad))
    expected = regions.roi_align(x, boxes, counts, (7, 7))
    assert_allclose(backend.get(out).astype("float64"), expected, **tolerance)
    expected = regions.roi_align_grad(x, boxes, counts, grad, (7, 7))
    assert_allclose(backend.get(x_grad).astype("float64"), expected, **tolerance)


def test_many_boxes_on_a_small_map(backend, rng):
    """Where kernels first repack the features."""
    x, boxes = rng.random((1, 64, 6, 6)), random_boxes(rng, 1030, 6, 6, "float64")
    expected = regions.roi_align(x, boxes, [1030], (3, 3))
    assert_allclose(align(backend, x, boxes, 3), expected, atol=1e-12)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("channels", "size"), [(37, (15, 9)), (3, (20, 21))])
def test_a_result_that_goes_past_the_caches(rng, dtype, channels, size):
    x, boxes = rng.random((1, channels, 20, 30)).astype(dtype), random_boxes(rng, 9, 20, 30)
    boxes[4] = NAN
    few = oarlock.roi_align(x, boxes, np.array([9]), size)
    copies = (25 << 20) // few.nbytes + 1
    many = np.ones((9 * copies, *few.shape[1:]), dtype)  # untouched pages are not streamed to
    oarlock.roi_align(x, np.tile(boxes, (copies, 1)), np.array([9 * copies]), size, out=many)
    assert (many.reshape(copies, *few.shape) == few).all()


@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_few_boxes_in_an_odd_number_of_channels(backend, rng, layout):
    """Where pixels are not aligned."""
    x, grad = layout(rng.random((1, 539, 50, 70))), rng.random((2, 539, 2, 2))
    boxes, counts = np.array([[3.5, 4, 25, 20], [9, 2.2, 13, 30]]), np.array([2])
    inputs, out = backend.put([x, boxes, counts]), backend.put(x.copy("K"))
    pooled = oarlock.roi_align(*inputs, 2)
    out = oarlock.roi_align_grad(
        *inputs,
        backend.put(grad),
        2,
        out=out if backend.mutable and layout is not np.array else None,
    )
    assert_allclose(backend.get(pooled), regions.roi_align(x, boxes, counts, (2, 2)), atol=1e-12)
    assert (
        abs(backend.get(out) - regions.roi_align_grad(x, boxes, counts, grad, (2, 2))).max() < 1e-12
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_gradient_clears_a_large_result_with_ragged_rows(backend, rng, dtype):
    x = np.full((1, 2800 // np.dtype(dtype).itemsize, 19, 533), NAN, dtype)
    boxes = np.array([[3, 4, 9, 8], [490, 12, 533, 19], [200, 17.5, 203, 19]], "float32")
    grad = rng.random((3, x.shape[1], 2, 2)).astype(dtype)
    tensors = backend.put([x, boxes, np.array([3]), grad])
    out = oarlock.roi_align_grad(
        *tensors, 2, out=backend.put(x.copy()) if backend.mutable else None
    )
    expected = regions.roi_align_grad(x, boxes, [3], grad.astype("float64"), (2, 2))
    assert abs(backend.get(out) - expected).max() < 1e-3


def test_bins_of_thousands_of_pixels(backend, rng):
    x, boxes = rng.random((1, 2, 2, 5000)), np.array([[3.3, 0, 4990, 2]])
    expected = np.interp(
        2.8 + (np.arange(4987) + 0.5) * 4986.7 / 4987, range(5000), x[0, 0].mean(0)
    )
    assert align(backend, x, boxes, 1)[0, 0].item() == pytest.approx(expected.mean(), rel=1e-12)


@pytest.mark.parametrize("sampling_ratio", [-1, 2])
@pytest.mark.parametrize("aligned", [False, True])
def test_a_box_that_is_not_finite_gives_zero(backend, sampling_ratio, aligned):
    boxes = [[0, 0, 2, 2], [1, NAN, 2, INF], [-INF, 0, 2, 2], [0, 0, NAN, 2], [INF, 0, INF, 2]]
    rest = (1.0, sampling_ratio, aligned)
    assert align(backend, ONES, boxes, 1, *rest).ravel().tolist() == [1, 0, 0, 0, 0]
    assert align_grad(backend, ONES, boxes, np.ones((5, 1, 1, 1), "float32"), *rest).sum() == 1


def test_empty_and_inverted_boxes_have_no_adaptive_samples(backend):
    assert not align(backend, ONES, [[1, 1, 1, 2], [2, 2, 1, 1]], 2).any()


def test_an_inverted_box_with_fixed_sampling_is_mirrored(backend, rng):
    x = rng.random((1, 3, 20, 40))
    out = align(backend, x, [[2, 3, 37, 15], [37, 15, 2, 3]], 5, 1.0, 2)
    assert_allclose(out[1], out[0, :, ::-1, ::-1], atol=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("reach", [1e4, 1e9, 1e15, 1e30, 3e38])
def test_a_huge_box_is_nearly_all_outside(backend, dtype, reach):
    boxes = [[-reach, -reach, reach, reach], [0, 0, reach, reach], [-reach, 0, 2, 2]]
    x, grad = ONES.astype(dtype), np.ones((3, 1, 7, 7), dtype)
    for result in align(backend, x, boxes, 7), align_grad(backend, x, boxes, grad):
        assert 0 <= result.min() <= result.max() < 0.05


@pytest.mark.parametrize("sampling_ratio", [1000, 2**31, 2**63 - 1])
def test_a_huge_sampling_ratio_gives_the_integral(backend, rng, sampling_ratio):
    x, boxes = rng.random((1, 2, 6, 7), "float32"), np.array([[0.3, 1, 6.5, 5.2]])
    grad, rest = rng.random((1, 2, 3, 3), "float32"), (1.0, sampling_ratio)
    expected = regions.roi_align(x, boxes, [1], (3, 3), 1, 2000)
    assert_allclose(align(backend, x, boxes, 3, *rest), expected, atol=1e-5)
    expected = regions.roi_align_grad(x, boxes, [1], grad, (3, 3), 1, 2000)
    assert_allclose(align_grad(backend, x, boxes, grad, *rest), expected, atol=1e-5)


def test_a_pixel_of_weight_zero_is_not_read(backend):
    x = np.full((1, 1, 3, 3), NAN, "float32")
    x[0, 0, 1, 1] = 5
    assert align(backend, x, [[1, 1, 2, 2], [9, 9, 12, 12]], 1).ravel().tolist() == [5, 0]
    grad = align_grad(backend, x, [[1, 1, 2, 2]], np.full((1, 1, 1, 1), INF, "float32"))
    assert_array_equal(grad[0, 0], [[0, 0, 0], [0, INF, 0], [0, 0, 0]])


@pytest.mark.parametrize("channels", [3, 41])
@pytest.mark.parametrize("size", [(1, 2), (14, 14), (18, 5)], ids=str)
def test_gradient_of_a_crowd_keeps_an_infinity_to_its_pixels(backend, rng, channels, size):
    x, boxes = np.zeros((1, channels, 20, 35), "float32"), random_boxes(rng, 300, 20, 35)
    boxes += 0.013  # no sample lies on an edge, where f32 and f64 differ
    boxes[7] = 10.2, 3.1, 19.3, 17.7
    grad, spike = rng.random((300, channels, *size), "float32"), np.zeros((1, channels, *size))
    expected = regions.roi_align_grad(x, boxes, [300], grad, size, 1, 2)
    grad[7, -1, 0, 0], spike[0, -1, 0, 0] = INF, 1
    expected[regions.roi_align_grad(x, boxes[7:8], [1], spike, size, 1, 2) > 0] = INF
    assert_allclose(align_grad(backend, x, boxes, grad, 1.0, 2), expected, rtol=1e-4, atol=1e-4)


def test_f64_keeps_the_scale_exact(backend):
    ramp = np.arange(8.0).reshape(1, 1, 1, 8)
    out = align(backend, ramp, [[9, 0, 12, 3]], 1, 1 / 3, 1)
    assert out.item() == pytest.approx(3, abs=1e-14)


def test_gradient_uses_only_the_shape_of_x(backend, rng):
    boxes, grad = random_boxes(rng, 3, 9, 9, "float64"), rng.random((3, 2, 2, 2))
    out = align_grad(backend, np.broadcast_to(NAN, (1, 2, 9, 9)), boxes, grad)
    assert_allclose(out, regions.roi_align_grad(out, boxes, [3], grad, (2, 2)), atol=1e-12)


def test_gradient_is_the_same_every_time_and_on_any_threads(backend, rng):
    x, boxes = np.zeros((1, 4, 40, 40), "float32"), random_boxes(rng, 300, 40, 40)
    grad = rng.standard_normal((300, 4, 7, 7), "float32")
    regions.assert_repeatable(lambda: align_grad(backend, x, boxes, grad))


def test_gradient_refuses_an_out_grad_of_another_shape():
    inputs = ONES, np.zeros((2, 4), "float32"), np.array([2])
    with pytest.raises(ValueError, match=r"out_grad must have shape \[2, 1, 7, 7\]"):
        oarlock.roi_align_grad(*inputs, np.zeros((2, 1, 7, 6), "float32"), 7)


def peer_problem(rng, dtype):
    counts = np.array([20, 7, 13], "int32")
    x, grad = (rng.normal(size=shape).astype(dtype) for shape in [(3, 5, 28, 35), (40, 5, 7, 5)])
    return x, 4 * random_boxes(rng, 40, 28, 35, dtype), counts, grad


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("sampling_ratio", [-1, 1, 2, 3])
@pytest.mark.parametrize("aligned", [False, True])
class TestPeers:
    def test_torchvision(self, rng, dtype, sampling_ratio, aligned):
        torch, ops = importlib.import_module("torch"), importlib.import_module("torchvision.ops")
        x, boxes, counts, grad = map(torch.from_numpy, peer_problem(rng, dtype))
        boxes[::7] = boxes[::7].flip(1)
        rest = ((7, 5), 0.25, sampling_ratio, aligned)
        ours = oarlock.roi_align(x, boxes, counts, *rest)
        our_grad = oarlock.roi_align_grad(x, boxes, counts, grad, *rest)
        if aligned and sampling_ratio < 0:  # torchvision cannot size the grid of an inverted box
            boxes[::7] = 0
        theirs = ops.roi_align(x.requires_grad_(), list(boxes.split(counts.tolist())), *rest)
        theirs.backward(grad)
        tolerance = 1e-5 if dtype == "float32" else 1e-12
        assert_allclose(ours, theirs.detach(), atol=tolerance)
        assert_allclose(our_grad, x.grad, atol=tolerance)

    def test_paddle(self, rng, dtype, sampling_ratio, aligned):
        paddle = importlib.import_module("paddle")
        x, boxes, counts, grad = map(paddle.to_tensor, peer_problem(rng, dtype))
        boxes += 0.01  # its CPU kernel rounds a sample on the very edge its own way
        rest = ((7, 5), 0.25, sampling_ratio, aligned)
        ours = oarlock.roi_align(x, boxes, counts, *rest)
        our_grad = oarlock.roi_align_grad(x, boxes, counts, grad, *rest)
        x.stop_gradient = False
        theirs = paddle.vision.ops.roi_align(x, boxes, counts, *rest)
        theirs.backward(grad)
        tolerance = 5e-5 if dtype == "float32" else 1e-12
        assert_allclose(ours.numpy(), theirs.numpy(), atol=tolerance)
        assert_allclose(our_grad.numpy(), x.grad.numpy(), atol=tolerance)
