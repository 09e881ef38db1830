"""add, hardswish and where, and through them the map engine and the promotion of dtypes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import oarlock
from backends import BFLOAT16, FLOATS, INTEGERS

REALS = [np.dtype(bool), *INTEGERS, *FLOATS]
NAN, INF = float("nan"), float("inf")


def values(rng, shape, dtype):
    drawn = rng.integers(0, 2 if np.dtype(dtype).kind == "b" else 120, shape)
    return np.asarray(drawn / 4 if dtype in FLOATS else drawn).astype(dtype)


def run(backend, op, *operands):
    put = [backend.put(x) if isinstance(x, np.ndarray) else x for x in operands]
    return backend.get(getattr(oarlock, op)(*put))


def same(got, expected):
    np.testing.assert_array_equal(got, np.asarray(expected), strict=True)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_each_dtype(backend, rng, dtype):
    x, y, condition = (values(rng, (3, 1111), own) for own in (dtype, dtype, bool))
    same(run(backend, "add", x, y), x + y)
    same(run(backend, "where", condition, x, y), np.where(condition, x, y))


@given(mutually_broadcastable_shapes(num_shapes=3, max_dims=5, min_side=0, max_side=7), st.data())
def test_any_shapes_that_broadcast(backend, shapes, data):
    rng, dtype = np.random.default_rng(0), data.draw(st.sampled_from(["uint8", "float32", "int64"]))
    x, y = (values(rng, shape, np.dtype(dtype)) for shape in shapes.input_shapes[:2])
    condition = values(rng, shapes.input_shapes[2], bool)
    same(run(backend, "add", x, y), x + y)
    same(run(backend, "where", condition, x, y), np.where(condition, x, y))


VIEWS = {
    "a bias for each channel": lambda x, y: (x, y[:, :1, :1]),
    "a bias for each column": lambda x, y: (x, y[0, 0]),
    "an outer sum": lambda x, y: (x[:, :, :1], y[:1, :1]),
    "cropped": lambda x, y: (x[:, 1:, 3:], y[:, :-1, :-3]),
    "stepped and reversed": lambda x, y: (x[:, :, ::2], y[:, ::-1, ::-2]),
    "one transposed": lambda x, y: (x, np.ascontiguousarray(y.T).T),
    "both transposed": lambda x, y: (x.T, y.T),
    "a transposed bias": lambda x, y: (x, np.ascontiguousarray(y[0].T).T),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtypes", [("float32", "float32"), ("uint8", "float16")], ids="+".join)
def test_views_of_many_tiles(backend, rng, view, dtypes):
    x, y = VIEWS[view](*(values(rng, (3, 310, 290), np.dtype(dtype)) for dtype in dtypes))
    same(run(backend, "add", x, y), (x + y).copy())


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        ("bool", "int8", "int8"),
        ("uint8", "int8", "int16"),
        ("uint32", "int32", "int64"),
        ("uint64", "int8", "float64"),
        ("int64", "float16", "float16"),
        ("float16", BFLOAT16, "float32"),
        ("float32", "float64", "float64"),
    ],
)
def test_promotion(backend, first, second, common):
    x, y = np.array([0, 1]).astype(first), np.array([3, 4]).astype(second)
    same(run(backend, "add", x, y), np.array([3, 5], common))
    same(run(backend, "where", np.array([True, False]), y, x), np.array([3, 1], common))


def test_numbers_take_the_tensors_dtype_unless_they_are_of_a_higher_class(backend):
    mask = np.array([True, False])
    same(run(backend, "add", np.uint8([255, 1]), 1), np.uint8([0, 2]))
    same(run(backend, "add", 0.5, np.float16([1, 2])), np.float16([1.5, 2.5]))
    same(run(backend, "add", np.int32([1, 2]), 0.5), np.float32([1.5, 2.5]))
    same(run(backend, "add", mask, 2), np.int64([3, 2]))
    same(run(backend, "add", np.int64([2**53, 0]), 1), np.int64([2**53 + 1, 1]))
    same(run(backend, "where", mask, 1, 0), np.int64([1, 0]))
    same(run(backend, "where", mask, 1, -0.5), np.float32([1, -0.5]))
    same(run(backend, "where", mask, np.float16([7]), -INF), np.float16([7, -INF]))


def test_where_keeps_every_bit(backend):
    x = np.uint16([0x7C01, 0xFE55, 0x8000]).view(np.float16)
    got = run(backend, "where", np.uint8([255, 2, 1]).view(bool), x, np.zeros(3, np.float16))
    same(got.view(np.uint16), x.view(np.uint16))


@pytest.mark.parametrize("dtype", ["float16", BFLOAT16], ids=str)
def test_hardswish_of_every_half(backend, dtype):
    x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        exact = np.where(wide <= -3, 0, np.where(wide >= 3, wide, wide * (wide + 3) / 6))
        got = run(backend, "hardswish", x).astype(np.float64)
    np.testing.assert_allclose(
        got, exact, rtol=2**-11 * (1.001 if dtype == "float16" else 8.01), atol=2**-25
    )


def test_hardswish_at_its_edges_and_of_integers(backend):
    x = np.float32([-INF, -3, 3, 3e38, INF, NAN])
    same(run(backend, "hardswish", x), np.float32([0, 0, 3, 3e38, INF, NAN]))
    same(run(backend, "hardswish", np.int32([-4, 0, 5])), np.float32([0, 0, 5]))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[::2, 1:]])
def test_in_place(backend, rng, view, dtype):
    if not backend.mutable:
        pytest.skip(f"{backend} has no out=")
    start = view(values(rng, (310, 290), np.dtype(dtype)))
    y = values(rng, start.shape[::-1], np.dtype(dtype)).T
    x = backend.put(start)
    assert oarlock.add(x, backend.put(y), out=x) is x
    assert oarlock.add(x, x, out=x) is x
    same(backend.get(x), 2 * (start + y))


@pytest.mark.parametrize("choice", ["+map.runs", "-map.runs"])
def test_runs_and_gathered_tiles_agree(rng, routes, choice):
    x, y = values(rng, (40, 90, 49), np.dtype("float32")), values(rng, (90, 1), np.dtype("float16"))
    with routes(choice):
        same(oarlock.add(x, y), x + y)


X = np.zeros((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: oarlock.add(X, X.T), ValueError, r"x has shape \[2, 3\] and y has \[3, 2\]"),
        (lambda: oarlock.add(X, 1, out=X[::-1]), ValueError, "out overlaps x .* not the same view"),
        (lambda: oarlock.add(X, X[0], out=X), ValueError, "out overlaps y"),
        (lambda: oarlock.add(np.uint8([1]), 256), ValueError, "y is 256, which uint8 cannot hold"),
        (lambda: oarlock.add(-1, np.uint8([1])), ValueError, "x is -1, which uint8 cannot hold"),
        (lambda: oarlock.add(1, 2), TypeError, "no other input is a tensor"),
        (lambda: oarlock.where(X, X, X), TypeError, "condition has dtype float32"),
        (lambda: oarlock.where(X > 0, np.float16([1]), 1e6), ValueError, "y is .* float16 cannot"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not X.any()


@pytest.mark.peers
def test_against_pytorch_and_paddle(rng):
    import paddle
    import torch

    x, y = (4 * rng.standard_normal(shape, np.float32) for shape in [(5, 40, 33), (40, 1)])
    for framework, tensor in (torch, torch.from_numpy), (paddle, paddle.to_tensor):
        a, b = tensor(x), tensor(y)
        same(oarlock.add(a, b).numpy(), framework.add(a, b).numpy())
        same(oarlock.where(a > b, a, b).numpy(), framework.where(a > b, a, b).numpy())
        theirs = framework.nn.functional.hardswish(a).numpy()
        np.testing.assert_allclose(oarlock.hardswish(a).numpy(), theirs, rtol=1e-6, atol=1e-6)
