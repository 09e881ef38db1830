import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays


def both(backend, x, *args):
    tensor = backend.put(x)
    return backend.get((oarlock.argmax(tensor, *args), oarlock.argmin(tensor, *args)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("copies", [1, 10, 3000])
def test_nan_is_greatest_and_the_first_of_equals_wins(backend, dtype, copies):
    rows = [
        [8, -np.nan, np.inf, np.nan, -3],
        [-0.0, 0, 0, -0.0, 0],
        [np.nan, -np.nan] * 2 + [np.nan],
    ]
    x = np.tile(np.array(rows).astype(dtype), copies)
    for layout, axis in ((x, 1), (x.T.copy(), 0)):
        greatest, least = both(backend, layout, axis)
        assert (greatest.tolist(), least.tolist()) == ([1, 0, 0], [4, 0, 0])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_the_limits_of_integers(backend, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([[low] * 3, [high] * 3, [high - 1, high, low]], dtype)
    greatest, least = both(backend, x, -1)
    assert (greatest.tolist(), least.tolist()) == ([0, 0, 1], [0, 0, 2])


@pytest.mark.parametrize("shape", [(1, 400_000, 1), (1, 100_000, 3), (2, 300, 1100)])
def test_an_axis_that_is_cut_into_parts(backend, rng, shape):
    x = rng.integers(0, 20_000, shape).astype(np.float32)
    greatest, least = both(backend, x, 1)
    assert_array_equal(greatest, x.argmax(1))
    assert_array_equal(least, x.argmin(1))


def assert_first_extremes(x, axis):
    """For the CPU's routes."""
    assert_array_equal(oarlock.argmax(x, axis), x.argmax(axis))
    assert_array_equal(oarlock.argmin(x, axis), x.argsort(axis, kind="stable").take(0, axis))


def tied(rng, shape, dtype):
    """Each extreme comes about twice along the second axis, and NaN in some rows of floats."""
    x = rng.integers(1, 100, shape).astype(dtype)
    for value in (0, 100):
        x[rng.random(shape) < 2 / (shape[1] + 4)] = value
    if x.dtype.kind == "f":
        x[rng.random(shape) < 0.03 / shape[1]] = np.nan
    return x


WIDTHS = ["uint8", "int16", "float16", "float32", "uint32", "int64", "float64"]


@pytest.mark.parametrize("dtype", WIDTHS)
def test_rows_of_every_length_class(rng, dtype):
    for length in [*range(2, 19), 31, 33, 64, 65, 127, 129, 255, 256, 257, 1030, 4100]:
        x = tied(rng, (70, length), dtype)
        for view in (x, x[::-1], x[:, 1:], x[:1], x[:, ::2], x.reshape(10, 7, -1)[:, :5]):
            assert_first_extremes(view, -1)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize(
    "shape", [(3, 700, 2), (3, 257, 7), (2, 600, 150), (2, 33, 4200), (2, 40_000, 3)]
)
def test_columns(rng, dtype, shape):
    x = tied(rng, shape, dtype)
    for view in (x, x[:, ::-1], x[:, :, 1:], x.T):
        assert_first_extremes(view, 1)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
def test_long_rows_with_late_extremes(rng, dtype):
    x = rng.integers(1, 100, (9, 250_001)).astype(dtype)
    rows = np.arange(9)[:, None]
    x[rows, rng.integers(0, 250_001, (9, 2))] = 0
    x[rows, rng.integers(0, 250_001, (9, 2))] = np.nan if x.dtype.kind == "f" else 127
    x[0, :-1], x[0, -1] = 5, 6
    assert_first_extremes(x, 1)


@given(
    st.sampled_from(["bool", "int8", "int16", "float16", "float32", "int64", "float64"]),
    array_shapes(min_dims=0, max_dims=4, max_side=19),
    st.booleans(),
    st.data(),
)
def test_matches_numpy(backend, dtype, shape, keepdim, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    x = rng.integers(-9, 9, shape).astype(dtype).transpose(rng.permutation(len(shape)))
    x = x[(*(slice(None, None, rng.choice([1, 1, 2, -1])) for _ in shape), ...)]
    axis = data.draw(st.sampled_from([None, *range(-x.ndim, x.ndim)]))
    greatest, least = both(backend, x, axis, keepdim, "int32")
    assert_array_equal(greatest, x.argmax(axis, keepdims=keepdim).astype("int32"), strict=True)
    assert_array_equal(least, x.argmin(axis, keepdims=keepdim).astype("int32"), strict=True)


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (np.zeros((2, 3)), {"axis": 2}, ValueError, "axis 2 is out of range"),
        (np.zeros((2, 0)), {"axis": 1}, ValueError, r"shape \[2, 0\] has no elements"),
        (np.zeros((2, 3)), {"axis": 1, "dtype": "int8"}, TypeError, "dtype is int8"),
        (np.zeros((2, 3), complex), {"axis": 1}, TypeError, "x has dtype complex128"),
        (np.broadcast_to(0, (2, 2**32)), {"axis": 1, "dtype": "int32"}, ValueError, "cannot hold"),
    ],
)
def test_bad_arguments(x, options, error, message):
    out = np.full(2, -1)
    with pytest.raises(error, match=message):
        oarlock.argmax(x, out=out, **options)
    assert out.tolist() == [-1, -1]


@pytest.mark.peers
@pytest.mark.parametrize("op", ["argmax", "argmin"])
@pytest.mark.parametrize("arguments", [(), (0,), (-1, True), (None, True), (1, False, "int32")])
def test_matches_paddle(rng, op, arguments):
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor(rng.integers(0, 30, (5, 6, 40)).astype("float32"))
    ours, theirs = (getattr(library, op)(x, *arguments).numpy() for library in (oarlock, paddle))
    assert_array_equal(ours, theirs, strict=True)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(100, 10, 1), (1, 2_000_000, 1), (2, 3000, 100)])
@pytest.mark.parametrize("op", ["argmax", "argmin"])
def test_graph_capture_and_replay(rng, op, shape):
    ours, theirs = getattr(oarlock, op), getattr(np, op)
    assert_replays(lambda x: ours(x, 1), lambda x: theirs(x, 1), lambda: [rng.random(shape)])
