"""argmax, argmin and sum, and through them the reduce engine."""

import importlib
import itertools
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, assert_same_bits, laid_out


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


def summed(backend, x, *arguments):
    return backend.get(oarlock.sum(backend.put(x), *arguments))


def assert_sums(backend, x, axis):
    """`x` holds small integers, whose sum is exact in any order."""
    result = np.int64 if x.dtype.kind in "biu" and x.itemsize < 8 else x.dtype
    expected = np.asarray(x.astype(np.int64).sum(axis)).astype(result)
    assert_array_equal(summed(backend, x, axis), expected, strict=True)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS, *FLOATS], ids=str)
def test_sum_of_each_dtype(backend, rng, dtype, axis):
    assert_sums(backend, rng.integers(0, 3, (9, 8, 333)).astype(dtype), axis)


@given(array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=9), st.booleans(), st.data())
def test_sum_of_any_shape_axes_and_strides(backend, shape, keepdim, data):
    dtype = data.draw(st.sampled_from(["int64", "float32", "float64"]))
    x = np.random.default_rng(0).integers(-9, 9, shape).astype(dtype)
    x = laid_out(x, data.draw(st.sampled_from(LAYOUTS))) if shape else x
    axes = tuple(a for a in data.draw(st.permutations(range(x.ndim))) if data.draw(st.booleans()))
    expected = np.asarray(x.sum(axes or None, keepdims=keepdim))
    assert_array_equal(summed(backend, x, axes, None, keepdim), expected, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
def test_sums_of_rows_of_every_length_class(backend, rng, dtype):
    for length in [*range(1, 19), 31, 32, 33, 49, 513, 4096, 4097, 8192, 8193]:
        x = rng.integers(-3, 4, (1100 if length < 10 else 19, length)).astype(dtype)
        for view in (x, x[::-1], x[:, 1:], x[:, ::2]):
            assert_sums(backend, view, 1)


@pytest.mark.parametrize(
    "shape", [(3, 700, 2), (2, 129, 37), (2, 2200, 70), (2, 9, 4200), (1, 300_001, 3)]
)
def test_sums_of_columns_and_of_axes_that_do_not_merge(backend, rng, shape):
    x = rng.integers(-3, 4, shape).astype(np.float32)
    for view, axis in itertools.product((x, x[:, ::-1], x[:, :, 1:], x.T), (1, (0, 2), None)):
        assert_sums(backend, view, axis)


def test_a_sum_reads_nothing_between_its_rows(backend):
    memory = np.full((5000, 4), np.nan, np.float32)
    memory[:, :3] = 1
    assert summed(backend, memory[:, :3], 0).tolist() == [5000] * 3
    assert summed(backend, memory[:, :3], 1).tolist() == [3] * 5000


def test_a_white_image_sums_without_drift(backend):
    sums = summed(backend, np.full((1000, 1000, 3), 255, np.float32), (0, 1))
    np.testing.assert_allclose(sums, 255e6, rtol=2e-7)


@pytest.mark.parametrize(
    ("shape", "axis"), [((1, 3_000_000), 1), ((400, 8000), 1), ((40_000, 72), 0), ((10**6, 3), 0)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_error_of_a_long_sum_stays_small(backend, dtype, shape, axis):
    """Equal terms round in one direction, so adding them in turn is off by hundreds of ulps."""
    exact = math.fsum([float(dtype(0.1))] * shape[axis])
    sums = summed(backend, np.full(shape, 0.1, dtype), axis)
    np.testing.assert_allclose(sums, exact, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_halves_are_summed_in_f32(backend, dtype):
    assert summed(backend, np.ones(4096, dtype)) == 4096
    assert summed(backend, np.array([2**15, 2**15, -(2**15)], dtype)) == 2**15
    assert summed(backend, np.ones(70_001, dtype), None, "float32") == 70_001


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1, 700_001), 1), ((3, 5, 50_000), (0, 2)), ((200_001, 3), 0), ((700, 1500), 0)]
    + [((1000, length), 1) for length in (3, 7, 13, 49, 1000)],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sum_on_the_cpu_depends_on_neither_threads_nor_address(rng, dtype, shape, axis):
    x = rng.standard_normal(shape).astype(dtype)
    shifted = np.append(dtype(0), x)[1:].reshape(shape)
    first, before = oarlock.sum(x, axis), oarlock.num_threads()
    try:
        for threads in (1, 2, 7):
            oarlock.set_num_threads(threads)
            assert_same_bits(oarlock.sum(shifted, axis), first)
    finally:
        oarlock.set_num_threads(before)


SUMS_OF_MANY_SHAPES = """
import hashlib, numpy as np, oarlock
rng, digest = np.random.default_rng(0), hashlib.sha256()
for length in [*range(1, 20), 33, 49, 1000, 9000]:
    for dtype in ("float16", "float32", "float64"):
        x = rng.standard_normal((21, length)).astype(dtype)
        for view, axis in ((x, 1), (x, 0), (x.T.copy(), 0), (x, None), (x[:, ::2], 1)):
            digest.update(oarlock.sum(view, axis).tobytes())
print(digest.hexdigest())
"""


def test_a_sum_is_the_same_for_every_instruction_set():
    def digest(isa):
        command = [sys.executable, "-c", SUMS_OF_MANY_SHAPES]
        return subprocess.check_output(command, env={**os.environ, "OARLOCK_MAX_ISA": isa})

    isas = {"baseline", oarlock.cpu_isa()} | ({"avx2"} if oarlock.cpu_isa() == "avx512" else set())
    if len(isas) == 1:
        pytest.skip("this processor has only the baseline")
    assert len({digest(isa) for isa in isas}) == 1


def test_a_repeated_sum_gives_the_same_bits(backend, rng):
    x = backend.put(rng.standard_normal((2, 400_000)).astype(np.float32))
    assert len({backend.get(oarlock.sum(x, 1)).tobytes() for _ in range(5)}) == 1


def test_sums_of_special_values(backend):
    inf, nan = np.inf, np.nan
    x = np.array([[inf, 1], [inf, -inf], [nan, 1], [-0.0, -0.0], [3e38, 3e38]], np.float32)
    sums = summed(backend, x, 1)
    assert_array_equal(sums, [inf, nan, nan, 0, inf])
    assert not np.signbit(sums[3])


@pytest.mark.parametrize(
    ("x", "dtype", "expected"),
    [
        (np.array([2**63 - 1, 1]), None, np.int64(-(2**63))),
        (np.array([2**53, 1]), None, np.int64(2**53 + 1)),
        (np.array([2**31 - 1, 1], np.int32), None, np.int64(2**31)),
        (np.array([0, 2, 255], np.uint8).view(bool), None, np.int64(2)),
        (np.array([255, 255], np.uint8), None, np.int64(510)),
        (np.array([255, 255], np.uint8), "uint8", np.uint8(254)),
        (np.array([-128, -128], np.int8), "int64", np.int64(-256)),
        (np.array([100, 100], np.int32), "int8", np.int8(-56)),
        (np.array([1.7, 1.7, -0.9]), "int32", np.int32(2)),
        (np.array([1, -1]), "bool", np.True_),
        (np.array([2**24, 1], np.float32), "float64", np.float64(2**24 + 1)),
        (np.array([255, 255], np.uint8), "float32", np.float32(510)),
        (np.zeros(0, np.uint8), "float32", np.float32(0)),
    ],
)
def test_a_sum_is_in_the_dtype_of_its_result(backend, x, dtype, expected):
    assert_array_equal(summed(backend, x, None, dtype), expected, strict=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"axis": 2}, ValueError, "sum: axis 2 is out of range"),
        ({"axis": (1, -1)}, ValueError, "sum: axis.* twice"),
        ({"axis": 1, "dtype": "complex64"}, TypeError, "sum: dtype is complex64"),
    ],
)
def test_bad_arguments_of_sum(options, error, message):
    out = np.full(2, -1.0)
    with pytest.raises(error, match=message):
        oarlock.sum(np.zeros((2, 3)), out=out, **options)
    assert out.tolist() == [-1, -1]


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "float32"])
@pytest.mark.parametrize(
    "arguments", [(), ([],), (0,), ([0, -1], None, True), (1, "float64"), (1, "int32")]
)
def test_sum_matches_paddle(rng, dtype, arguments):
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor((rng.integers(0, 12, (5, 6, 40)) / 4).astype(dtype))
    ours, theirs = (library.sum(x, *arguments).numpy() for library in (oarlock, paddle))
    assert_array_equal(ours, theirs, strict=True)


@pytest.mark.gpu
@pytest.mark.parametrize(("shape", "axis"), [((2_000_000,), 0), ((9, 30, 100), (0, 2))])
def test_graph_capture_and_replay_of_sum(rng, shape, axis):
    draw = lambda: [rng.integers(0, 5, shape).astype(np.float32)]  # noqa: E731
    assert_replays(lambda x: oarlock.sum(x, axis), lambda x: np.asarray(x.sum(axis)), draw)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize(
    ("route", "shape"),
    [
        ("+reduce.widened_rows", (2, 640, 3)),
        ("+reduce.short_lines", (700, 3, 2)),
        ("-reduce.packed_columns", (2, 50, 16)),
    ],
)
def test_routes_of_a_gpu(backend, routes, rng, dtype, route, shape):
    if not backend.place.startswith(("cuda", "sim")):
        pytest.skip("only the GPU kit has these routes")
    with routes(route):
        assert_sums(backend, rng.integers(0, 3, shape).astype(dtype), 1)
