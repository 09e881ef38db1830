"""What roi_align, roi_pool and their gradients have in common."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oarlock
from regions import NAN, random_boxes


@pytest.fixture(params=["roi_align", "roi_align_grad", "roi_pool", "roi_pool_grad"])
def op(request):
    return request.param


def arrays_for(op, x, boxes, counts):
    grad = [np.ones((len(boxes), x.shape[1], 2, 2), x.dtype)] * op.endswith("grad")
    return [x, boxes, np.asarray(counts), *grad]


def run(backend, op, x, boxes, counts, **keywords):
    tensors = backend.put(arrays_for(op, x, boxes, counts))
    return getattr(oarlock, op)(*tensors, 2, **keywords)


def result_shape(op, x, boxes):
    return x.shape if op.endswith("grad") else (len(boxes), x.shape[1], 2, 2)


@pytest.mark.parametrize(
    ("counts", "padded", "message"),
    [
        ([1, 1], False, "boxes_num adds up to 2, but boxes has 3 rows"),
        ([2, 2], False, "boxes_num adds up to 4"),
        ([2, 2], True, "boxes_num adds up to 4"),
        ([-1, 3], True, r"boxes_num\[0\] is -1"),
        ([0, 2**32 + 3], False, r"boxes_num\[1\] is 4294967299"),
        ([2**63 - 1, 2**63 - 1, 5], False, r"boxes_num\[0\] is 9223372036854775807"),
        ([0] * 299 + [2], False, "boxes_num adds up to 2"),
        ([3] + [0] * 298 + [-1], True, r"boxes_num\[299\] is -1"),
    ],
    ids=range(8),
)
def test_bad_counts_leave_the_output_untouched(backend, op, counts, padded, message):
    x, boxes = np.ones((len(counts), 1, 3, 3), "float32"), np.ones((3, 4), "float32")
    out = backend.put(np.full(result_shape(op, x, boxes), 7, "float32"))
    with backend.raises(ValueError, f"{op}.*: {message}"):
        run(backend, op, x, boxes, counts, padded=padded, out=out if backend.mutable else None)
    assert (backend.get(out) == 7).all()


@pytest.mark.parametrize("counts", [[2, 0, 1], [0, 0, 0]])
def test_padding_is_ignored_and_gives_zeros(backend, rng, op, counts):
    x, boxes, used = rng.random((3, 4, 9, 9), "float32"), random_boxes(rng, 6, 9, 9), sum(counts)
    boxes[-1] = NAN
    padded = backend.get(run(backend, op, x, boxes, counts, padded=True))
    trimmed = backend.get(run(backend, op, x, boxes[:used], counts))
    assert_array_equal(padded[: len(trimmed)], trimmed)
    assert not padded[len(trimmed) :].any()


@pytest.mark.parametrize(
    ("shape", "rows"), [((1, 2, 0, 5), 2), ((1, 2, 5, 0), 2), ((1, 0, 5, 5), 2), ((1, 2, 5, 5), 0)]
)
def test_empty_inputs_give_zeros(backend, op, shape, rows):
    x, boxes = np.ones(shape, "float32"), np.tile(np.float32([-1, -1, 1, 1]), (rows, 1))
    out = backend.get(run(backend, op, x, boxes, [rows]))
    assert_array_equal(out, np.zeros(result_shape(op, x, boxes), "float32"), strict=True)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": np.ones((1, 3, 3), "float32")}, ValueError, "x must have shape"),
        ({"x": np.ones((1, 1, 3, 3), "bool")}, TypeError, "x has dtype bool"),
        ({"boxes": np.ones((1, 5), "float32")}, ValueError, r"boxes must have shape \[any, 4\]"),
        ({"boxes": np.ones((1, 4), "bool")}, TypeError, "boxes has dtype bool"),
        ({"boxes_num": np.array([1, 0])}, ValueError, r"boxes_num must have shape \[1\]"),
        ({"output_size": 0}, ValueError, "output_size is 0"),
        ({"output_size": (1, 2**31)}, ValueError, "output_size is 2147483648"),
        ({"output_size": (1, 2, 3)}, ValueError, "output_size has 3 values"),
        ({"spatial_scale": NAN}, ValueError, "spatial_scale is nan"),
    ],
)
def test_bad_arguments(op, change, error, message):
    arrays = arrays_for(op, np.ones((1, 1, 3, 3), "float32"), np.ones((1, 4), "float32"), [1])
    arguments = dict(zip(["x", "boxes", "boxes_num", "out_grad"], arrays, strict=False))
    with pytest.raises(error, match=f"{op}: {message}"):
        getattr(oarlock, op)(**{**arguments, "output_size": 2, **change})


@pytest.mark.gpu
@pytest.mark.parametrize("images", [2, 300])
def test_graph_capture_and_replay(rng, op, images):
    torch, function = importlib.import_module("torch"), getattr(oarlock, op)

    def draw():
        x, boxes = rng.random((images, 32, 9, 9), "float32"), random_boxes(rng, 50, 9, 9)
        return arrays_for(op, x, boxes, np.bincount(rng.integers(images, size=50), None, images))

    tensors = [torch.from_numpy(array).cuda() for array in draw()]
    function(*tensors, 2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = function(*tensors, 2)
    for arrays in draw(), draw():
        for tensor, array in zip(tensors, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array))
        graph.replay()
        np.testing.assert_allclose(out.cpu(), function(*arrays, 2), atol=1e-5)
