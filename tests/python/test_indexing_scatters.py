"""gather_nd, scatter_nd_add, index_add, and the reductions of put_along_axis other than sums."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from backends import FLOATS
from graphs import assert_replays
from test_indexing import problems, run

UFUNCS = {"mul": np.multiply, "mean": np.add, "amin": np.minimum, "amax": np.maximum}


def reduced(arr, indices, values, axis, reduce, include_self):
    """put_along_axis, one element at a time."""
    where = list(np.indices(values.shape))
    where[axis] = np.broadcast_to(indices, values.shape) % arr.shape[axis]
    terms = {}
    for *position, value in zip(*(part.ravel() for part in where), values.ravel(), strict=True):
        terms.setdefault(tuple(position), [arr[tuple(position)]] * include_self).append(value)
    out = arr.copy()
    for position, each in terms.items():
        total = UFUNCS[reduce].reduce(each, dtype=None if reduce == "mean" else arr.dtype)
        if reduce == "mean":
            total = total / len(each) if arr.dtype.kind == "f" else total // len(each)
        out[position] = total
    return out


@given(problems(), st.sampled_from(list(UFUNCS)), st.booleans())
def test_reductions_match_numpy(backend, problem, reduce, include_self):
    arr, axis, indices, rng = problem
    arr = arr.real
    shape = [indices.shape[i] if i == axis else n for i, n in enumerate(arr.shape)]
    values = rng.choice([-2, -1, 1, 2, 4], shape).astype(arr.dtype)
    arguments = arr, indices, values, axis, reduce, include_self
    ours = run(backend, oarlock.put_along_axis, *arguments)
    assert_array_equal(ours, reduced(*arguments), strict=True)
    if backend.mutable:
        out, *others = backend.put(arguments[:3])
        oarlock.put_along_axis(out, *others, *arguments[3:], out=out)
        assert_array_equal(backend.get(out), ours)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("include_self", [True, False])
def test_nan_is_the_greatest_value_and_the_first_of_equals_stays(backend, dtype, include_self):
    arr = np.array([5, 5, np.nan, -0.0]).astype(dtype)
    values = np.array([np.nan, 1, 1, np.nan, np.nan, np.nan, -0.0, 0]).astype(dtype)
    for reduce, expected in [("amin", [1, 1, np.nan, 0]), ("amax", [np.nan] * 3 + [0])]:
        arguments = arr, np.arange(8) // 2, values, 0, reduce, include_self
        ours = run(backend, oarlock.put_along_axis, *arguments).astype(float)
        assert_array_equal(ours, expected)
        assert np.signbit(ours[3])


def test_a_mean_of_narrow_integers_does_not_overflow(backend):
    arguments = np.int8([127, -128]), np.array([0, 0, 1]), np.int8([127, 126, -127]), 0, "mean"
    assert run(backend, oarlock.put_along_axis, *arguments).tolist() == [126, -128]


@given(problems(), st.data())
def test_tuples_of_indices_match_numpy(backend, problem, data):
    x, _, _, rng = problem
    width = data.draw(st.integers(0, x.ndim))
    outer = data.draw(st.sampled_from([(), (0,), (9,), (2, 3)]))
    lengths = np.array(x.shape[:width], int)
    index = (
        rng.integers(-lengths, lengths, (*outer, width)) if width else np.zeros((*outer, 0), int)
    )
    where = (np.zeros(outer, int), *np.moveaxis(index, -1, 0))
    assert_array_equal(run(backend, oarlock.gather_nd, x, index), x[None][where], strict=True)

    x, expected = x.real, x.real.copy()
    updates = rng.integers(0, 9, (*outer, *x.shape[width:])).astype(x.dtype)
    np.add.at(expected[None], where, updates)
    ours = run(backend, oarlock.scatter_nd_add, x, index, np.asarray(updates))
    assert_array_equal(ours, expected, strict=True)


@given(problems(), st.sampled_from([1, 3]))
def test_index_add_matches_numpy(backend, problem, alpha):
    x, axis, indices, rng = problem
    x, index, expected = x.real, indices.ravel()[:12], x.real.copy()
    value = rng.integers(0, 9, x.take(index, axis).shape).astype(x.dtype)
    np.add.at(expected, (slice(None),) * axis + (index,), alpha * value)
    ours = run(backend, oarlock.index_add, x, index, axis, value, alpha)
    assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "count"), [((3_000, 3), 30_000), ((70, 300), 900), ((9, 8), 9_000)]
)
def test_whole_rows_add_up_alike_in_place_and_unaligned(backend, rng, dtype, shape, count):
    """Half of the indices name one row, as a padding token does."""
    index = rng.integers(0, shape[0], count) * rng.integers(0, 2, count)
    x, value = (rng.standard_normal((rows, shape[1])).astype(dtype) for rows in (shape[0], count))
    exact = x.astype(float)
    np.add.at(exact, index, value)
    ours = run(backend, oarlock.index_add, x, index, 0, value)
    tolerance = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-13}[dtype]
    assert_allclose(ours, exact, rtol=tolerance, atol=tolerance * count**0.5)
    if backend.mutable:
        x, shifted = backend.put((x, np.pad(value, [(0, 0), (1, 0)])[:, 1:]))
        assert oarlock.index_add(x, backend.put(index), 0, shifted, out=x) is x
        assert_array_equal(backend.get(x), ours)


def test_more_updates_than_a_block_lists_at_once(backend, rng):
    """On a GPU these are over 512 chunks, and some bins get several rounds of them."""
    index = (400_000 * rng.random(2_200_000) ** 2).astype(np.int32)
    value = rng.integers(-9, 9, len(index)).astype(np.float32)
    ours = run(backend, oarlock.index_add, np.ones(400_000, np.float32), index, 0, value)
    assert_array_equal(ours, 1 + np.bincount(index, value, 400_000))


@pytest.mark.parametrize("op", ["gather_nd", "scatter_nd_add"])
@pytest.mark.parametrize("bad", [3, -4, -(2**31)])
def test_each_index_of_a_tuple_is_checked(backend, op, bad):
    """As one position among all twelve elements, (1, 3) would be in range."""
    x, index, updates = np.ones((4, 3), np.int32), np.int32([[0, 0], [1, bad]]), np.int32([5, 5])
    arguments, before = ((x, index), updates) if op == "gather_nd" else ((x, index, updates), x)
    out = backend.put(before.copy()) if backend.mutable else None
    for target in (None, out):
        with backend.raises(IndexError, match=f"{op}.* index holds {bad}, .* length 3"):
            getattr(oarlock, op)(*backend.put(arguments), out=target)
    if out is not None:
        assert_array_equal(backend.get(out), before)


X, INDEX = np.zeros((2, 3), np.int8), np.zeros(2, int)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        ("gather_nd", (X, np.zeros((1, 3), int)), ValueError, r"index has shape \[1, 3\]"),
        ("gather_nd", (X, np.array(0)), ValueError, r"index has shape \[\]"),
        ("gather_nd", (X[:0], INDEX), IndexError, "axis of length 0"),
        ("scatter_nd_add", (X, INDEX, X), ValueError, r"updates .*\[2, 3\]"),
        ("scatter_nd_add", (X, INDEX, np.array(1.0)), TypeError, "updates has dtype float64"),
        ("scatter_nd_add", (X[:, :0], INDEX, X[0, 0, ...]), IndexError, "axis 1 of x is empty"),
        ("index_add", (X, INDEX, 2, X), ValueError, "axis 2 is out of range"),
        ("index_add", (X, INDEX[None], 0, X), ValueError, r"index .*\[1, 2\]"),
        ("index_add", (X, INDEX, 1, X), ValueError, r"value .*\[2, 3\]"),
        ("index_add", (X, INDEX + 2, 0, X), IndexError, "index holds 2"),
        ("index_add", (X, INDEX, 0, X, 0.5), TypeError, "alpha is 0.5"),
        ("index_add", (X > 0, INDEX, 0, X > 0), TypeError, "x has dtype bool"),
        ("index_add", (X[:0], INDEX, 0, X), IndexError, "axis 0 of x is empty"),
    ],
)
def test_bad_arguments(op, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(oarlock, op)(*arguments)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_matches_paddle(rng, dtype):
    paddle = importlib.import_module("paddle")
    x, values = (paddle.to_tensor(rng.integers(-9, 9, (4, 4, 3)).astype(dtype)) for _ in range(2))
    indices = paddle.to_tensor(rng.integers(0, 3, (4, 4, 3)))
    calls = [
        ("put_along_axis", indices, values, 1, reduce, include_self)
        for reduce in (*UFUNCS, "multiply")
        for include_self in (True, False)
    ]
    calls += [
        ("gather_nd", indices[:, :, :2] - 1),
        ("scatter_nd_add", indices[:, :, :2] - 1, values),
        ("index_add", indices[:, 0, 0], -2, values, 2),
    ]
    for op, *arguments in calls:
        ours, theirs = (getattr(peer, op)(x, *arguments).numpy() for peer in (oarlock, paddle))
        assert_array_equal(ours, theirs, op, strict=True)


@pytest.mark.peers
@pytest.mark.parametrize("reduce", list(UFUNCS))
@pytest.mark.parametrize("include_self", [True, False])
def test_gradients_at_ties_and_zeros_match_pytorch(rng, reduce, include_self):
    torch = importlib.import_module("torch")
    arr, values = (
        torch.tensor(rng.integers(0, 3, (20, n)) + shift, requires_grad=True)
        for n, shift in [(4, 0.0 if include_self else 0.5), (7, 0.0)]
    )
    indices, weights = torch.tensor(rng.integers(0, 4, (20, 7))), torch.tensor(rng.random((20, 4)))
    ours = oarlock.put_along_axis(arr, indices, values, 1, reduce, include_self)
    name = "prod" if reduce == "mul" else reduce
    theirs = arr.scatter_reduce(1, indices, values, name, include_self=include_self)
    torch.testing.assert_close(
        *(torch.autograd.grad(out, (arr, values), weights) for out in (ours, theirs))
    )


@pytest.mark.gpu
def test_graph_capture_and_replay(rng):
    def ours(x, index):
        rows = oarlock.gather_nd(x, index)
        return oarlock.index_add(x[0], index[:, 1], 0, rows)

    def expected(x, index):
        out = x[0].copy()
        np.add.at(out, index[:, 1], x[index[:, 0], index[:, 1]])
        return out

    def draw():
        x = rng.integers(0, 99, (2, 500, 64)).astype(np.float32)
        return x, rng.integers(0, (2, 500), (40_000, 2))

    assert_replays(ours, expected, draw)
