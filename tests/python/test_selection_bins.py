"""bincount and histogram."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, laid_out


def bincount(backend, x, weights=None, minlength=0, **options):
    return backend.get(oarlock.bincount(*backend.put((x, weights)), minlength, **options))


def histogram(backend, x, *arguments, weight=None, **options):
    x, weight = backend.put((x, weight))
    return backend.get(oarlock.histogram(x, *arguments, weight=weight, **options))


def same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS[:-1]], ids=str)
def test_bincount_of_each_dtype(backend, rng, dtype):
    x = rng.integers(0, 100, 9_999).astype(dtype)
    same(bincount(backend, x), np.bincount(x.astype(np.int64)))


@given(st.lists(st.integers(0, 9_000)), st.integers(0, 9_000), st.sampled_from(LAYOUTS))
def test_the_length_follows_the_greatest_element_and_minlength(backend, items, minlength, layout):
    x = laid_out(np.array(items, np.int64), layout)
    same(bincount(backend, x, None, minlength), np.bincount(x, None, minlength))
    same(bincount(backend, x, None, None), np.bincount(x))


@pytest.mark.parametrize("route", ["+bins.direct", "-bins.direct"])
@pytest.mark.parametrize("dtype", ["u1", "i4", "i8"])
def test_elements_beyond_the_bins_appear_late(routes, rng, route, dtype):
    x = rng.integers(0, 200, 9_999).astype(dtype)
    x[5_000:5_004] = 200, 255, 3, 201
    with routes(route):
        counts, length = oarlock.bincount(x, None, 200, padded=True)
    same(counts, np.bincount(x)[:200])
    assert length.tolist() == [256]


def test_a_refused_call_leaves_out_alone(backend):
    if not backend.mutable:
        pytest.skip(f"{backend}'s tensors cannot be written")
    x, *out = backend.put((np.int32([*range(2_000), -7, *range(99)]), np.full(3, 5), np.full(1, 5)))
    with backend.raises(ValueError, match="x holds -7"):
        oarlock.bincount(x, None, 3, padded=True, out=tuple(out))
    assert [backend.get(each).tolist() for each in out] == [[5, 5, 5], [5]]


def test_padded_gives_minlength_bins_and_the_length_needed(backend):
    counts, length = bincount(backend, np.array([1, 2**40, 1, 3]), None, 3, padded=True)
    assert (counts.tolist(), length.tolist()) == ([0, 2, 0], [2**40 + 1])


@pytest.mark.parametrize(
    ("given", "result"), [("f2", "f4"), ("f4", "f4"), ("f8", "f8"), ("i4", "f8"), ("?", "f8")]
)
def test_weights(backend, rng, given, result):
    x, weights = rng.integers(0, 50, 9_999), rng.integers(-9, 99, 9_999).astype(given)
    same(bincount(backend, x, weights), np.bincount(x, weights).astype(result))


def test_a_small_bin_is_exact_beside_a_huge_one(backend):
    weights = np.float32([1e30, 1e-30, np.inf, 1e-30, 1, np.inf, -np.inf])
    found = bincount(backend, np.array([0, 1, 2, 1, 2, 3, 3]), weights)
    same(found, np.float32([1e30, 2e-30, np.inf, np.nan]))


def test_sums_do_not_depend_on_threads(rng):
    x, weights = rng.integers(0, 50, 500_000), rng.standard_normal(500_000)
    threads, found = oarlock.num_threads(), []
    try:
        for count in (1, 3):
            oarlock.set_num_threads(count)
            found.append(oarlock.bincount(x, weights))
    finally:
        oarlock.set_num_threads(threads)
    same(*found)
    np.testing.assert_allclose(found[0], np.bincount(x, weights), rtol=1e-10)


def test_a_negative_bin_is_named(backend):
    with pytest.raises(ValueError, match=r"bincount.*x holds -7"):
        bincount(backend, np.int32([3, -7, 1]))
    same(bincount(backend, np.int32([1])), np.array([0, 1]))


def test_bad_arguments_are_named():
    labels, reals = np.array([1, 2]), np.ones(2)
    for error, message, call in [
        (ValueError, r"x.*\[1, 2\]", lambda: oarlock.bincount(labels[None])),
        (TypeError, "x.*float64", lambda: oarlock.bincount(reals)),
        (ValueError, r"weights.*\[3\]", lambda: oarlock.bincount(labels, np.ones(3))),
        (ValueError, "minlength.*-1", lambda: oarlock.bincount(labels, None, -1)),
        (ValueError, "x holds 1099511627776", lambda: oarlock.bincount(np.array([2**40]))),
        (ValueError, f"x holds {2**63 - 1}", lambda: oarlock.bincount(np.array([2**63 - 1]))),
        (TypeError, "out needs padded", lambda: oarlock.bincount(labels, out=labels)),
        (ValueError, "bins.*0", lambda: oarlock.histogram(reals, 0)),
        (ValueError, "min is 3 and max is 2", lambda: oarlock.histogram(reals, 4, 3, 2)),
        (ValueError, "max is inf", lambda: oarlock.histogram(reals, 4, 0, np.inf)),
        (ValueError, r"weight.*\[3\]", lambda: oarlock.histogram(reals, weight=np.ones(3))),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS], ids=str)
def test_histogram_of_each_dtype(backend, rng, dtype):
    x = rng.integers(0, 129, (30, 333))
    x[0, :2] = 0, 64
    for limits in [(), (8, 40)]:
        expected = np.histogram(x // 2, 16, limits or None)[0]
        same(histogram(backend, (x // 2).astype(dtype), 16, *limits), expected)


def test_weights_and_density(backend, rng):
    x, weight = rng.standard_normal((40, 50)), rng.random((40, 50))
    for weights, density in [(weight, False), (None, True), (weight, True)]:
        found = histogram(backend, x, 9, -2, 1, weight=weights, density=density)
        expected = np.histogram(x, 9, (-2, 1), weights=weights, density=density)[0]
        np.testing.assert_allclose(found, expected.astype(np.float32), rtol=1e-6, strict=True)


def test_the_range_is_that_of_the_finite_elements(backend):
    """Paddle refuses an infinity, and a range too wide for the dtype."""
    assert histogram(backend, np.float32([np.nan, 1, 2, 1, np.inf]), 4).tolist() == [2, 0, 0, 1]
    assert histogram(backend, np.float32([-3e38, 1e37, 3e38]), 4).tolist() == [1, 0, 1, 1]
    assert histogram(backend, np.float32([1, 1]), 4).tolist() == [0, 0, 2, 0]


def test_integers_keep_a_fractional_range(backend):
    """Paddle cuts it to whole numbers."""
    assert histogram(backend, np.array([1, 2, 3, 4]), 4, 0.5, 3.5).tolist() == [1, 0, 1, 1]


def test_nothing_to_count_gives_int64_zeros(backend):
    """Paddle gives float32."""
    same(histogram(backend, np.zeros(0, np.float32), 3), np.zeros(3, np.int64))


@pytest.mark.peers
def test_agrees_with_paddle_and_pytorch(rng):
    paddle, torch = map(importlib.import_module, ("paddle", "torch"))
    x, weights = rng.integers(0, 70, 5_000), rng.integers(0, 9, 5_000).astype(np.float32)
    for inputs in [(x,), (x, weights)]:
        same(oarlock.bincount(*inputs), paddle.bincount(*map(paddle.to_tensor, inputs)).numpy())
        same(oarlock.bincount(*inputs), torch.bincount(*map(torch.from_numpy, inputs)).numpy())
    on_edges = (x / 70).astype(np.float32)
    for limits in [(0, 0), (0, 1), (0.1, 0.8)]:
        ours = oarlock.histogram(on_edges, 35, *limits)
        same(ours, paddle.histogram(paddle.to_tensor(on_edges), 35, *limits).numpy())
    same(oarlock.histogram(weights, 16), torch.from_numpy(weights).histc(16).long().numpy())


@pytest.mark.peers
def test_weights_that_need_a_gradient_are_refused():
    torch = importlib.import_module("torch")
    with pytest.raises(ValueError, match="bincount: weights requires a gradient"):
        oarlock.bincount(torch.tensor([0, 1]), torch.ones(2, requires_grad=True))


@pytest.mark.gpu
def test_in_a_graph(rng):
    assert_replays(
        lambda x, weights: oarlock.bincount(x, weights, 50, padded=True)[0],
        np.bincount,
        lambda: [rng.integers(0, 50, 100_000), rng.integers(0, 9, 100_000) / 4],
    )
