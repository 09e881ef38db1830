"""median and quantile."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, valid_tuple_axes

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, laid_out

INTERPOLATIONS = ["linear", "lower", "higher", "midpoint", "nearest"]


def median(backend, x, *arguments, **options):
    return backend.get(oarlock.median(backend.put(x), *arguments, **options))


def quantile(backend, x, *arguments, **options):
    return backend.get(oarlock.quantile(backend.put(x), *arguments, **options))


def same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS], ids=str)
def test_each_dtype(backend, rng, dtype):
    """Paddle's quantile refuses integers."""
    exact = rng.integers(0, 100, (7, 300))
    x, mean = exact.astype(dtype), np.median(exact, 1)
    same(median(backend, x, 1), mean.astype("f8" if dtype == "f8" else "f4"))
    same(quantile(backend, x, 0.5, 1), mean.astype(dtype if dtype in FLOATS else "f4"))
    values, indices = median(backend, x, 1, mode="min")
    same(indices, exact.argsort(1, kind="stable")[:, 149])
    same(values, x[np.arange(7), indices])


@given(array_shapes(max_dims=4, max_side=6), st.sampled_from(LAYOUTS), st.booleans(), st.data())
def test_any_axes_and_strides(backend, shape, layout, keepdim, data):
    axes = data.draw(valid_tuple_axes(len(shape), min_size=1))
    q = data.draw(st.lists(st.sampled_from([0, 0.1, 0.5, 0.75, 1]), min_size=2, max_size=4))
    how = data.draw(st.sampled_from(INTERPOLATIONS))
    x = laid_out(np.random.default_rng(0).standard_normal(shape), layout)
    expected = np.quantile(x, q, axes, method=how, keepdims=keepdim)
    np.testing.assert_allclose(quantile(backend, x, q, axes, keepdim, how), expected, strict=True)
    expected = np.median(x, axes[0], keepdims=keepdim)
    np.testing.assert_allclose(median(backend, x, axes[0], keepdim), expected, strict=True)


@pytest.mark.parametrize("route", ["+quantile.sort", "-quantile.sort"])
@pytest.mark.parametrize("shape", [(40_000, 1), (3_000, 5), (300, 70)])
def test_by_sorting_and_by_selection(backend, routes, rng, route, shape):
    x, q = rng.standard_normal(shape).round(3), [0.01, 0.6]
    x[17, 1:2] = np.nan
    with routes(route):
        np.testing.assert_allclose(quantile(backend, x, q, 0), np.quantile(x, q, 0))


@pytest.mark.parametrize("length", [40, 2_500, 33_000])
def test_the_index_among_ties_is_that_of_a_stable_sort(backend, rng, length):
    x = rng.integers(0, 3, (2, length)).astype(np.float16)
    x[1, [30, 39]] = np.nan
    indices = median(backend, x, 1, mode="min")[1]
    assert indices.tolist() == [x[0].argsort(kind="stable")[(length - 1) // 2], 30]


def test_one_q_adds_no_axis_even_in_a_list(backend):
    assert quantile(backend, np.ones((2, 3)), [0.5], 1).shape == (2,)
    assert quantile(backend, np.ones((2, 3)), np.array([0.5, 1]), 1).shape == (2, 2)


def test_a_nan_spreads_and_its_first_index_is_given(backend):
    x = np.float32([[1, np.nan, 3, -np.nan, 0, 9], [2, 2, 2, 2, 1, 3]])
    same(median(backend, x, 1), np.float32([np.nan, 2]))
    same(quantile(backend, x, 0, 1), np.float32([np.nan, 1]))
    values, indices = median(backend, x, 1, mode="min")
    same(values, np.float32([np.nan, 2]))
    assert indices.tolist() == [1, 1]  # Paddle gives any of the equal elements


def test_neither_huge_nor_infinite_neighbours_spoil_a_result(backend):
    """Paddle gives infinity for the first, and NaN at the end of the last."""
    assert median(backend, np.float32([3e38, 3e38])) == np.float32(3e38)
    assert median(backend, np.array([-1.5e308, 1.5e308])) == 0
    assert quantile(backend, np.array([1, 2, np.inf]), [0.5, 0.7, 1]).tolist() == [
        2,
        np.inf,
        np.inf,
    ]


def test_a_zero_result_has_no_sign(backend):
    assert not np.signbit(quantile(backend, np.float32([-0.0] * 3), [0, 0.3, 0.4])).any()


def test_empty_and_scalar(backend):
    """Paddle's quantile of nothing is 0."""
    empty = np.zeros((2, 0), np.float32)
    same(median(backend, empty, 1), np.float32([np.nan] * 2))
    same(quantile(backend, empty, 0.5, 1), np.float32([np.nan] * 2))
    assert median(backend, empty, 0).shape == (0,)
    assert median(backend, np.array(3), mode="min") == quantile(backend, np.array(3.0), 0.2) == 3


def test_out():
    x, out = np.array([[4.0, 1], [3, 9]]), np.empty(2)
    assert oarlock.median(x, 0, out=out) is out and out.tolist() == [3.5, 5]
    assert oarlock.quantile(x, [0, 1], out=out) is out and out.tolist() == [1, 9]


def test_bad_arguments_are_named():
    x = np.ones(3)
    for message, call in [
        ("mode is 'max'", lambda: oarlock.median(x, mode="max")),
        ("no elements", lambda: oarlock.median(np.zeros(0, np.int32), mode="min")),
        ("q has 1.5", lambda: oarlock.quantile(x, [0.5, 1.5])),
        ("q has nan", lambda: oarlock.quantile(x, np.nan)),
        ("q is empty", lambda: oarlock.quantile(x, [])),
        ("interpolation is 'cubic'", lambda: oarlock.quantile(x, 0.5, interpolation="cubic")),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.peers
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_agrees_with_paddle_and_pytorch(rng, axis):
    paddle, torch = map(importlib.import_module, ("paddle", "torch"))
    x, q = rng.standard_normal((6, 9)), [0.1, 0.5, 0.8125]
    for mode in ("avg", "min"):
        theirs = paddle.median(paddle.to_tensor(x), axis, True, mode)
        theirs = [each.numpy() for each in theirs] if type(theirs) is tuple else theirs.numpy()
        np.testing.assert_allclose(oarlock.median(x, axis, True, mode), theirs)
    for how in INTERPOLATIONS:
        ours = oarlock.quantile(x, q, axis, False, how)
        theirs = paddle.quantile(paddle.to_tensor(x), q, axis, False, how)
        np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-6, strict=True)
        qs = torch.tensor(q, dtype=torch.float64)
        np.testing.assert_allclose(ours, torch.from_numpy(x).quantile(qs, axis, interpolation=how))


@pytest.mark.peers
def test_the_gradient_goes_to_the_elements_of_the_middle_ranks_or_to_a_nan():
    """Paddle shares it among all equal elements."""
    torch = importlib.import_module("torch")
    x = torch.tensor([[2.0, 2, 2, 1], [1, np.nan, 3, 4]], requires_grad=True)
    oarlock.median(x, 1).sum().backward()
    assert x.grad.tolist() == [[0.5, 0.5, 0, 0], [0, 1, 0, 0]]


@pytest.mark.gpu
def test_in_a_graph(rng):
    assert_replays(oarlock.median, np.median, lambda: [rng.integers(0, 10**6, 500_000) / 4])
