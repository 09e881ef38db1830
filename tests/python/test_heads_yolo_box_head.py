import importlib

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from backends import FLOATS
from graphs import assert_replays

ANCHORS = [10, 13, 16, 30, 33, 23]


def activate(backend, x, anchors=3):
    classes = x.shape[1] // anchors - 5
    return backend.get(oarlock.yolo_box_head(backend.put(x), ANCHORS[: 2 * anchors], classes))


def by_definition(x, anchors=3):
    entry = np.arange(x.shape[1])[:, None, None] % (x.shape[1] // anchors)
    t = x.astype(np.float64)
    return np.where((entry == 2) | (entry == 3), np.exp(t), 1 / (1 + np.exp(-t)))


def assert_activated(out, x, anchors=3):
    assert (out.dtype, out.shape) == (x.dtype, x.shape)
    info = ml_dtypes.finfo(x.dtype)
    rtol = float(info.eps) * (1 if x.itemsize == 2 else 8)
    atol = float(info.smallest_subnormal)
    assert_allclose(out.astype(np.float64), by_definition(x, anchors), rtol, atol)


def test_only_widths_and_heights_take_exp(backend):
    out = activate(backend, np.zeros((2, 12, 1, 3), np.float32), anchors=2)
    assert out[1, :, 0, 2].tolist() == [0.5, 0.5, 1, 1, 0.5, 0.5] * 2


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_head_of_every_float_dtype(backend, rng, dtype):
    x = rng.uniform(-10, 10, (2, 75, 13, 19)).astype(dtype)
    assert_activated(activate(backend, x), x)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_stays_and_the_extremes_saturate(backend, dtype):
    x = np.tile(np.array([np.nan, np.inf, -np.inf, 1000, -1000]).astype(dtype), (1, 5, 9, 1))
    out = activate(backend, x, anchors=1).astype(float)
    assert_array_equal(out[0, 2, -1], [np.nan, np.inf, 0, np.inf, 0])
    assert_allclose(out[0, 4, -1], [np.nan, 1, 0, 1, 0], atol=1e-31)


@given(
    st.tuples(st.integers(0, 3), st.integers(5, 12), st.integers(0, 9), st.integers(0, 9)),
    st.integers(1, 3),
    st.sampled_from(["float16", "float32", "float64"]),
    st.permutations(range(4)),
    st.sampled_from([1, 2, -1]),
)
def test_any_shape_and_strides(backend, sizes, anchors, dtype, order, step):
    shape = np.array(sizes) * [1, anchors, 1, abs(step)]
    memory = np.random.default_rng(sizes).uniform(-8, 8, shape[order]).astype(dtype)
    x = memory.transpose(np.argsort(order))[..., ::step]
    assert_activated(activate(backend, x, anchors), x, anchors)


def test_a_head_that_starts_between_vectors(backend, rng):
    x = rng.uniform(-8, 8, (3, 21, 5, 7)).astype(np.float32)
    whole = oarlock.to(x, backend.place)
    later = whole.as_strided(x[1:].shape, whole.strides, x[0].size)
    assert_activated(oarlock.yolo_box_head(later, ANCHORS, 2).numpy(), x[1:])


def test_a_read_only_head_and_a_strided_output(rng):
    x, buffer = np.broadcast_to(rng.uniform(-8, 8, 4), (1, 15, 3, 4)), np.full((1, 15, 3, 8), -1.0)
    oarlock.yolo_box_head(x, ANCHORS, 0, out=buffer[..., ::2])
    assert_activated(buffer[..., ::2], x)
    assert (buffer[..., 1::2] == -1).all()


@pytest.mark.parametrize(
    ("x", "anchors", "classes", "error", "message"),
    [
        (np.zeros((1, 19, 2, 2)), ANCHORS, 1, ValueError, "x has 19 channels, .* need 18"),
        (np.zeros((1, 12, 2, 2)), ANCHORS[:5], 1, ValueError, "anchors has 5 values"),
        (np.zeros((1, 6, 2, 2)), [], 1, ValueError, "anchors has 0 values"),
        (np.zeros((1, 12, 2, 2)), ANCHORS, -1, ValueError, "class_num .*-1"),
        (np.zeros((18, 2, 2)), ANCHORS, 1, ValueError, r"x must have shape .* not \[18, 2, 2\]"),
        (np.zeros((1, 18, 2, 2), np.int32), ANCHORS, 1, TypeError, "x has dtype int32"),
    ],
)
def test_bad_arguments(x, anchors, classes, error, message):
    out = np.full_like(x, -1)
    with pytest.raises(error, match=f"yolo_box_head: {message}"):
        oarlock.yolo_box_head(x, anchors, classes, out=out)
    assert (out == -1).all()


@pytest.mark.peers
def test_matches_torch(rng):
    """Paddle's CPU wheel has no such kernel."""
    torch = importlib.import_module("torch")
    x = torch.from_numpy(rng.standard_normal((2, 255, 7, 5), np.float32))
    centres, sizes, scores = x.unflatten(1, (3, 85)).split([2, 2, 81], 2)
    expected = torch.cat([centres.sigmoid(), sizes.exp(), scores.sigmoid()], 2).flatten(1, 2)
    assert_allclose(oarlock.yolo_box_head(x, ANCHORS, 80), expected, 1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize("width", [20, 13], ids=["dense", "cropped"])
def test_graph_capture_and_replay(rng, width):
    # These logits have exact results.
    logits = np.float32([0, np.inf, -np.inf])
    assert_replays(
        lambda x: oarlock.yolo_box_head(x[..., :width], ANCHORS, 3),
        lambda x: by_definition(x[..., :width]),
        lambda: [rng.choice(logits, (2, 24, 11, 20))],
    )
