"""unique and unique_consecutive."""

import importlib
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, laid_out


def unique(backend, x, *asked, **options):
    return backend.get(oarlock.unique(backend.put(x), *asked, **options))


def consecutive(backend, x, *asked, **options):
    return backend.get(oarlock.unique_consecutive(backend.put(x), *asked, **options))


def same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def by_numpy(x, axis=None):
    values, index, inverse, counts = np.unique(x, True, True, True, axis)
    return values, index, inverse.reshape(-1), counts


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS, *FLOATS], ids=str)
def test_each_dtype(backend, rng, dtype):
    x = rng.integers(0, 100, (30, 333)).astype(dtype)
    values, *numbers = by_numpy(x.astype(np.float64))
    same(unique(backend, x, True, True, True), [values.astype(dtype), *numbers])


@pytest.mark.parametrize("route", ["+unique.table", "-unique.table"])
@pytest.mark.parametrize("least", [-(2**63), -500, 2**63 - 60_000])
def test_a_short_range_anywhere(routes, rng, route, least):
    x = least + rng.integers(0, 60_000, 100_000)
    with routes(route):
        same(oarlock.unique(x, True, True, True), by_numpy(x))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1"])
def test_bytes_without_their_first_places(backend, rng, dtype):
    x = (3 * rng.integers(-40, 40, 5_000)).astype(dtype)
    values, _, inverse, counts = by_numpy(x)
    same(unique(backend, x, False, True, True), [values, inverse, counts])


def test_unsigned_values_that_would_be_neighbours_if_signed(backend):
    x = np.array([2**64 - 1, 0, 1, 2**64 - 1], np.uint64)
    same(unique(backend, x, True, True, True), by_numpy(x))


@given(array_shapes(min_dims=1, max_dims=4, max_side=5), st.sampled_from(LAYOUTS), st.data())
def test_any_axis_and_strides(backend, shape, layout, data):
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    x = laid_out((np.random.default_rng(0).random(shape) < 0.1).astype(np.int32), layout)
    same(unique(backend, x, True, True, True, axis), by_numpy(x, axis))


def test_many_rows(backend, rng):
    x = rng.integers(-9, 9, (5_000, 3))
    same(unique(backend, x, True, True, True, 0), by_numpy(x, 0))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nans_are_one_value_and_so_are_zeros(backend, dtype):
    """Paddle keeps NaNs apart, and gives them undefined places."""
    x = np.array([2, np.nan, -0.0, 2, -np.nan, 0], dtype)
    values, *numbers = unique(backend, x, True, True, True)
    assert values.tobytes() == x[[2, 0, 1]].tobytes()
    assert [each.tolist() for each in numbers] == [[2, 0, 1], [1, 2, 0, 1, 2, 0], [2, 2, 2]]
    assert consecutive(backend, x[[1, 4, 2, 5, 0]], False, True)[1].tolist() == [2, 2, 1]


def test_only_what_is_asked_for_is_returned(backend):
    x = np.array([7, 3, 7])
    everything = by_numpy(x)
    same([unique(backend, x)], everything[:1])
    for asked in list(itertools.product([False, True], repeat=3))[1:]:
        numbers = [each.astype(np.int32) for each in itertools.compress(everything[1:], asked)]
        same(unique(backend, x, *asked, dtype="int32"), [everything[0], *numbers])


def test_empty_and_scalar(backend):
    """Paddle returns an empty `x` as it is, whatever its rank."""
    assert [a.shape for a in unique(backend, np.zeros((2, 0)), True, True, True)] == [(0,)] * 4
    values, counts = unique(backend, np.zeros((2, 0)), False, False, True, 0)
    assert (values.shape, counts.tolist()) == ((1, 0), [2])
    same(unique(backend, np.array(3), True, True, True), by_numpy(np.array(3)))


def test_padding(backend):
    found = unique(backend, np.array([7, 3, 7]), True, True, True, padded=True)
    assert [a.tolist() for a in found] == [[3, 7, 0], [1, 0, -1], [1, 0, 1], [1, 2, 0], [2]]
    values, count = consecutive(backend, np.array([[1, 1, 2], [3, 3, 3]]), axis=1, padded=True)
    assert (values.tolist(), count.tolist()) == ([[1, 2, 0], [3, 3, 0]], [2])


def test_out():
    out = np.empty(3, np.int64), np.empty(3, np.int64)
    values, counts = oarlock.unique(np.array([7, 3, 7]), return_counts=True, out=out)
    assert (values.tolist(), counts.tolist(), out[1].tolist()) == ([3, 7], [1, 2], [1, 2, 0])
    with pytest.raises(ValueError, match="out must hold 1 tensors, not 2"):
        oarlock.unique(np.array([7, 3, 7]), out=out)


@pytest.mark.parametrize("longest", [1, 3, 20_000])
def test_runs_of_any_length(backend, rng, longest):
    counts = rng.integers(1, longest + 1, 60_000 // longest)
    values = np.arange(len(counts)) % 5
    inverse = np.repeat(np.arange(len(counts)), counts)
    same(consecutive(backend, values[inverse], True, True), [values, inverse, counts])


def test_bad_arguments_are_named():
    with pytest.raises((ValueError, IndexError), match=r"unique: axis.*2"):
        oarlock.unique(np.ones((2, 2)), axis=2)
    with pytest.raises(TypeError, match="unique_consecutive: dtype is float32"):
        oarlock.unique_consecutive(np.ones(2), dtype="float32")


@pytest.mark.peers
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_agrees_with_paddle_and_pytorch(rng, axis):
    paddle, torch = map(importlib.import_module, ("paddle", "torch"))
    x = rng.integers(0, 2, (9, 8)).repeat(2, 0).repeat(2, 1).astype(np.float32)
    index = axis is None  # along an axis, Paddle gives any of the places
    theirs = paddle.unique(paddle.to_tensor(x), index, True, True, axis)
    same(oarlock.unique(x, index, True, True, axis), [each.numpy() for each in theirs])
    ours = oarlock.unique_consecutive(x, True, True, axis)
    theirs = paddle.unique_consecutive(paddle.to_tensor(x), True, True, axis)
    same(ours, [each.numpy() for each in theirs])
    values, inverse, counts = torch.unique_consecutive(torch.from_numpy(x), True, True, axis)
    same(ours, [values.numpy(), inverse.numpy().reshape(-1), counts.numpy()])


@pytest.mark.gpu
def test_in_a_graph(rng):
    assert_replays(
        lambda x: oarlock.unique(x, return_inverse=True, padded=True)[1],
        lambda x: by_numpy(x)[2],
        lambda: [rng.integers(0, 5_000, 100_000)],
    )
