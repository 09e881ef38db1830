"""cumsum, cumprod and cummax, and through them the scan engine."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import oarlock
from backends import BFLOAT16, FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, assert_same_bits, laid_out

NAN, INF = float("nan"), float("inf")


def cumsum(backend, x, *arguments):
    return backend.get(oarlock.cumsum(backend.put(x), *arguments))


def same(got, expected):
    np.testing.assert_array_equal(got, np.asarray(expected), strict=True)


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS, *FLOATS], ids=str)
def test_each_dtype(backend, rng, dtype, axis):
    x = rng.integers(0, 3, (70, 333)).astype(dtype)
    result = dtype if dtype in FLOATS or dtype == np.uint64 else np.int64
    same(cumsum(backend, x, axis), x.astype(np.float64).cumsum(axis).astype(result))


@given(array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=19), st.data())
def test_any_shape_axis_and_strides(backend, shape, data):
    dtype = data.draw(st.sampled_from(["int32", "int64", "float32"]))
    x = np.random.default_rng(0).integers(-9, 9, shape).astype(dtype)
    x = laid_out(x, data.draw(st.sampled_from(LAYOUTS)))
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    same(cumsum(backend, x, axis), x.cumsum(axis))


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 9, 16, 17, 2100])
def test_lengths_around_vectors_and_tiles(backend, rng, width):
    for length in (2, 3, 7, 17, 33, 2049, 4097)[: 5 if width > 100 else 7]:
        x = rng.integers(-9, 9, (3, length, width)).astype(np.float32)
        same(cumsum(backend, x, 1), x.cumsum(1))


def test_a_scalar_has_one_axis(backend):
    same(cumsum(backend, np.array(2.5)), [2.5])
    same(cumsum(backend, np.array(2.5), -1), 2.5)


def test_x_is_cast_first_and_integers_wrap(backend):
    same(cumsum(backend, np.float32([0.9, 0.9, -1.5]), 0, "int32"), np.int32([0, 0, -1]))
    same(
        cumsum(backend, np.float32([2049, 2049, 2049]), 0, "float16"),
        np.float16([2048, 4096, 6144]),
    )
    same(cumsum(backend, np.int32([2**31 - 1, 1]), 0, "int32"), np.int32([2**31 - 1, -(2**31)]))
    same(cumsum(backend, np.int32([2**31 - 1, 1])), np.int64([2**31 - 1, 2**31]))
    same(cumsum(backend, np.int64([2**53, 1])), np.int64([2**53, 2**53 + 1]))


def test_any_nonzero_byte_is_true():
    same(oarlock.cumsum(np.uint8([2, 0, 255] * 40).view(bool)), np.cumsum([1, 0, 1] * 40))


@pytest.mark.parametrize("width", [1, 40])
def test_infinities_and_nans_reach_only_what_follows(backend, width):
    x = np.ones((2, 9000, width), np.float32)
    x[0, 100], x[0, 8000], x[1, 5000] = INF, -INF, NAN
    with np.errstate(invalid="ignore"):
        same(cumsum(backend, x, 1), x.cumsum(1))


@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
def test_halves_accumulate_in_f32(backend, dtype):
    same(cumsum(backend, np.ones(6000, dtype)), np.arange(1.0, 6001).astype(dtype))


@pytest.mark.parametrize("shape", [(3_000_000, 1), (500_000, 3), (100_000, 20)])
def test_long_sums_do_not_drift(shape):
    """NumPy's own f32 sums are off by 0.01% to 3% here."""
    x = np.full(shape, 0.1, np.float32)
    np.testing.assert_allclose(oarlock.cumsum(x, 0), x.cumsum(0, np.float64), rtol=5e-7)


def test_a_sum_of_ones_passes_2_to_the_24():
    assert oarlock.cumsum(np.ones(2**24 + 100, np.float32))[-1] == 2**24 + 100


def test_small_terms_are_not_lost_beside_a_large_sum(backend):
    x = np.full(1_000_000, 2.0**-16, np.float32)
    x[0] = 2**22  # whose neighbours are 0.5 apart, more than the sum of any tile
    np.testing.assert_allclose(cumsum(backend, x), x.cumsum(0, np.float64), rtol=0, atol=2)  # of 15


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(2, 70_001, 1), (1, 9_000, 3), (2, 300, 700)])
def test_threads_do_not_change_a_bit(rng, routes, shape, dtype):
    x, threads = rng.standard_normal(shape).astype(dtype), oarlock.num_threads()
    with routes("+scan.two_passes"):
        expected = oarlock.cumsum(x, 1)
    try:
        for count in (1, 3, 8):
            oarlock.set_num_threads(count)
            assert_same_bits(oarlock.cumsum(x, 1), expected)
    finally:
        oarlock.set_num_threads(threads)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("layout", ["dense", "cropped", "permuted"])
def test_in_place(backend, rng, layout, axis):
    x = laid_out(rng.integers(-9, 9, (40, 50, 3)).astype(np.float32), layout)
    expected, tensor = x.cumsum(axis), backend.put(x)
    if not backend.mutable:
        pytest.skip(f"{backend} has no out=")
    same(backend.get(oarlock.cumsum(tensor, axis, out=tensor)), expected)


def test_errors_name_the_argument():
    x = np.ones((2, 3))
    with pytest.raises((IndexError, ValueError), match=r"cumsum: axis.* 2"):
        oarlock.cumsum(x, 2)
    with pytest.raises(TypeError, match="cumsum: dtype is int8"):
        oarlock.cumsum(x, dtype="int8")
    with pytest.raises(TypeError, match=r"cumsum: x.*complex128"):
        oarlock.cumsum(x + 1j)


SHAPES = [(1, 9000, 1), (700, 3, 1), (40, 70, 1), (2, 3000, 3), (3, 300, 20), (2, 70, 600)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["int32", "int64", "float16", "float32", "float64"])
def test_cumprod_of_exact_factors(backend, rng, dtype, shape):
    x = rng.choice([-1, 1], shape).astype(dtype)
    x[rng.random(shape) < 2 / shape[1]] = 2
    same(backend.get(oarlock.cumprod(backend.put(x), 1)), x.cumprod(1, dtype))


@pytest.mark.parametrize(
    ("x", "dtype", "expected"),
    [
        (np.array([[16, 16], [2, 3]], np.uint8), None, np.array([16, 256, 512, 1536])),
        (np.array([True, False, True]), None, np.array([1, 0, 0])),
        (np.array([2**16, 2**16 + 1], np.int32), None, np.array([2**16, 2**16], np.int32)),
        (np.array([2.5, 3.5]), "int32", np.array([2, 6], np.int32)),
        (np.array([2, 0, INF, 1]), None, np.array([2, 0, NAN, NAN])),
        (np.array([2**10, 2**10, 2**-10], np.float16), None, np.float16([2**10, INF, 2**10])),
    ],
)
def test_cumprod_of_special_values_and_dtypes(backend, x, dtype, expected):
    same(backend.get(oarlock.cumprod(backend.put(x), dtype=dtype)), expected)


def test_a_group_of_factors_that_overflows_makes_a_zero_nan(backend):
    x = backend.put(np.float32([0] + [10] * 5000))
    assert np.isnan(backend.get(oarlock.cumprod(x))[-1]) and np.isnan(backend.get(oarlock.prod(x)))


def assert_running_max(backend, x, axis, dtype="int64"):
    values, indices = backend.get(oarlock.cummax(backend.put(x), axis, dtype))
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    expected = np.maximum.accumulate(x, axis)
    leads = np.where(x == expected, np.indices(x.shape)[axis], 0)
    same(values, expected)
    same(indices, np.maximum.accumulate(leads, axis).astype(dtype))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
def test_cummax_of_rising_data_with_ties(backend, rng, dtype, shape):
    trend = np.linspace(-100, 100, shape[1])[:, None]
    assert_running_max(backend, (rng.integers(0, 20, shape) + trend // 8).astype(dtype), 1)


@pytest.mark.parametrize("positions", ["int32", "int64"])
@pytest.mark.parametrize("shape", [(40, 33), (9, 700), (2, 40_001)])
def test_cummax_of_rows_whose_leader_seldom_changes(backend, rng, shape, positions):
    x = np.where(rng.random(shape) < 0.005, rng.integers(1, 4, shape), -rng.random(shape))
    assert_running_max(backend, x.astype(np.float32), 1, positions)


@given(array_shapes(max_dims=4, min_side=0, max_side=9), st.sampled_from(LAYOUTS), st.data())
def test_cummax_of_any_shape_axis_and_strides(backend, shape, layout, data):
    x = laid_out(np.random.default_rng(0).integers(-5, 5, shape).astype(np.float64), layout)
    axis = data.draw(st.sampled_from([None, *range(-x.ndim, x.ndim)]))
    assert_running_max(backend, x, axis, data.draw(st.sampled_from(["int32", "int64"])))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_cummax_takes_the_latest_of_equals_and_nan_as_the_greatest(backend, dtype):
    x = np.array([-INF, 0.0, -0.0, -1, INF, -NAN, INF, NAN]).astype(dtype)
    values, indices = backend.get(oarlock.cummax(backend.put(x)))
    assert indices.tolist() == [0, 1, 2, 2, 4, 5, 5, 7]
    assert_same_bits(values, x[indices])


def test_errors_of_cumprod_and_cummax():
    with pytest.raises(ValueError, match="cumprod: dim 2 is out of range"):
        oarlock.cumprod(np.ones((2, 3)), 2)
    with pytest.raises(TypeError, match=r"cumprod: x.*complex128"):
        oarlock.cumprod(np.ones(2, complex))
    with pytest.raises(ValueError, match="cummax: axis -3 is out of range"):
        oarlock.cummax(np.ones((2, 3)), -3)
    with pytest.raises(TypeError, match="cummax: dtype is int8"):
        oarlock.cummax(np.ones(2), dtype="int8")
    with pytest.raises(ValueError, match="cummax: dtype int32 cannot hold"):
        oarlock.cummax(np.broadcast_to(0, 2**32), dtype="int32")


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("arguments", [(), (0,), (-1,)])
def test_cumprod_and_cummax_agree_with_paddle(rng, dtype, arguments):
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor(rng.choice([-2, -1, 1, 2], (3, 4, 5)).astype(dtype))
    same(oarlock.cumprod(x, *arguments).numpy(), paddle.cumprod(x, *arguments).numpy())
    for ours, theirs in zip(
        oarlock.cummax(x, *arguments), paddle.cummax(x, *arguments), strict=True
    ):
        same(ours.numpy(), theirs.numpy())


@pytest.mark.peers
def test_cumprod_and_cummax_agree_with_pytorch_at_special_values(rng):
    torch = importlib.import_module("torch")
    x = torch.tensor(rng.choice([0, -0.0, 1, -2, 2, INF, -INF, NAN], (300, 4)))
    for axis in (0, 1):
        same(oarlock.cumprod(x, axis).numpy(), x.cumprod(axis).numpy())
        for ours, theirs in zip(oarlock.cummax(x, axis), x.cummax(axis), strict=True):
            same(ours.numpy(), theirs.numpy())


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float32", "float64"])
def test_agrees_with_paddle_and_pytorch(rng, dtype):
    paddle, torch = map(importlib.import_module, ("paddle", "torch"))
    x = rng.integers(0, 99, (5, 6, 70)).astype(dtype)
    for arguments in [(), (0,), (-1,), (1, "float64")]:
        same(oarlock.cumsum(x, *arguments), paddle.cumsum(paddle.to_tensor(x), *arguments).numpy())
    same(oarlock.cumsum(x, 1), torch.from_numpy(x).cumsum(1).numpy())


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(30_000_000, 1), (1_000_000, 3), (100_000, 64)])
def test_long_sums_on_a_gpu_are_close_and_repeatable(shape):
    torch = importlib.import_module("torch")
    x = torch.rand(shape, device="cuda")
    first = oarlock.cumsum(x, 0)
    exact = x.T.double().cumsum(1).T
    torch.testing.assert_close(first.double(), exact, rtol=5e-7, atol=0)
    assert all(torch.equal(oarlock.cumsum(x, 0), first) for _ in range(5))


@pytest.mark.gpu
def test_more_than_2_to_the_31_elements_on_a_gpu():
    torch = importlib.import_module("torch")
    x = torch.ones(2**31 + 8, dtype=torch.int32, device="cuda")
    assert oarlock.cumsum(x, 0, "int32", out=x)[-10::9].tolist() == [2**31 - 1, 8 - 2**31]
    columns = x.fill_(1).view(-1, 8)
    assert oarlock.cumsum(columns, 0, "int32", out=columns)[-1].tolist() == [2**28 + 1] * 8


@pytest.mark.gpu
def test_in_a_graph(rng):
    assert_replays(oarlock.cumsum, np.cumsum, lambda: [rng.integers(-9, 9, 300_000)])
    assert_replays(
        lambda x: oarlock.cummax(x)[0],
        np.maximum.accumulate,
        lambda: [rng.integers(-9, 9, 300_000).cumsum()],
    )
