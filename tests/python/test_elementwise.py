"""The map engine, the promotion of dtypes, and what all elementwise operators have in common."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import oarlock
from backends import FLOATS, INTEGERS
from elementwise import BINARY, UNARY, on_each_device, run, same

REALS = [np.dtype(bool), *INTEGERS, *FLOATS]
NAN, INF = float("nan"), float("inf")


def values(rng, shape, dtype):
    drawn = rng.integers(0, 2 if np.dtype(dtype).kind == "b" else 120, shape)
    return np.asarray(drawn / 4 if dtype in FLOATS else drawn).astype(dtype)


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


def promotion_table():
    """The manual's, as {(first, second): common}."""
    text = (Path(__file__).parents[2] / "docs/operators/elementwise.md").read_text()
    table = re.search(r"^\| \| bool .*?\n\n", text, re.M | re.S)[0].replace("*", "")
    heads, _, *rows = (re.findall(r"\w+", line) for line in table.strip().splitlines())
    prefixes = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat", "bool": "bool"}

    def dtype(name):
        return np.dtype(re.sub("[a-z]+", lambda kind: prefixes[kind[0]], name))

    return {
        (dtype(first), dtype(second)): dtype(common)
        for first, *cells in rows
        for second, common in zip(heads, cells, strict=True)
    }


@on_each_device
def test_promotion_is_as_the_manual_states(backend):
    table = promotion_table()
    assert set(table) == set(itertools.product(REALS, REALS))
    for (first, second), common in table.items():
        x, y = np.array([0, 1]).astype(first), np.array([1, 0]).astype(second)
        same(run(backend, "maximum", x, y), np.ones(2, common))
        same(run(backend, "where", np.array([True, False]), x, y), np.zeros(2, common))
        same(run(backend, "less_than", x, y), [True, False])
        has_float = first in FLOATS or second in FLOATS
        assert run(backend, "atan2", x, y).dtype == (common if has_float else "float32")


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


def test_bools_stay_bools_and_serve_the_operators_on_floats(backend):
    mask = np.array([True, False])
    same(run(backend, "where", mask, False, True), ~mask)
    same(run(backend, "bitwise_xor", mask, True), ~mask)
    same(run(backend, "where", mask, True, 2), np.int64([1, 2]))
    same(run(backend, "add", np.uint8([1, 2]), True), np.uint8([2, 3]))
    same(run(backend, "divide", np.float16([1, 2]), True), np.float16([1, 2]))
    same(run(backend, "divide", np.uint8([7, 0]).view(bool), 2), np.float32([0.5, 0]))
    same(run(backend, "sqrt", mask), np.float32([1, 0]))
    same(run(backend, "isnan", mask), [False, False])


def test_where_keeps_every_bit(backend):
    x = np.uint16([0x7C01, 0xFE55, 0x8000]).view(np.float16)
    got = run(backend, "where", np.uint8([255, 2, 1]).view(bool), x, np.zeros(3, np.float16))
    same(got.view(np.uint16), x.view(np.uint16))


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


def test_every_operator_is_listed():
    header = (Path(__file__).parents[2] / "include/oarlock/elementwise.h").read_text()
    declared = set(re.findall(r"oar_status oar_(\w+?)(?:_mixed)?\(", header))
    assert declared == {*UNARY, *BINARY, "where", "cast"}


def operands_for(op, rng, shape):
    """Of a dtype that the result has too, if there is one."""
    dtype = "bool" if op.startswith("logical") else "int16" if "bitwise" in op else "float32"
    x, y = ((values(rng, shape, np.dtype("uint8")) % 7 + 1).astype(dtype) for _ in range(2))
    x, y = np.asarray(x), np.asarray(y)
    return [np.asarray(x > y), x, y] if op == "where" else [x, y] if op in BINARY else [x]


@pytest.mark.parametrize("op", UNARY + BINARY + ["where"])
@on_each_device
def test_each_operator_on_0d_empty_and_strided_tensors_and_in_place(backend, rng, op):
    function, operands = getattr(oarlock, op), operands_for(op, rng, (5, 14))
    whole = run(backend, op, *operands)
    for part in np.s_[2, 3, ...], np.s_[:0], np.s_[:, :0], np.s_[::-2, 1::3]:
        same(run(backend, op, *(x[part] for x in operands)), whole[part])
    for position, operand in enumerate(operands):
        if operand.dtype == whole.dtype:
            given = backend.put(operands)
            assert function(*given, out=given[position]) is given[position]
            same(backend.get(given[position]), whole)


@pytest.mark.parametrize("op", BINARY)
@on_each_device
def test_a_number_acts_as_a_tensor_of_it(backend, rng, op):
    x = operands_for(op, rng, 70)[0]
    filled = np.full_like(x, 5)
    same(run(backend, op, x, filled[0].item()), run(backend, op, x, filled))
    same(run(backend, op, filled[0].item(), x), run(backend, op, filled, x))


@on_each_device
@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_a_number_beside_halves_is_rounded_only_to_f32(backend, rng, dtype):
    x = rng.standard_normal(999).astype(dtype)
    nan_of_all_bits = np.int64(-1).view(np.float64).item()
    for number, op in itertools.product([0.1, -0.0, nan_of_all_bits], ["subtract", "multiply"]):
        for order in 1, -1:
            exact = getattr(np, op)(*[x.astype(np.float32), np.float32(number)][::order])
            got = run(backend, op, *[x, number][::order])
            same(got.astype(np.float32), exact.astype(dtype).astype(np.float32))


def test_tests_of_one_operand(backend):
    for dtype in FLOATS:
        x = np.array([0, -0.0, 1e-7, -2, INF, -INF, NAN], dtype)
        for op in "isnan", "isinf", "isfinite", "logical_not":
            same(run(backend, op, x), getattr(np, op)(x.astype(np.float64)))
    same(run(backend, "isfinite", np.int64([2**63 - 1, 0])), [True, True])


def test_alpha_multiplies_y(backend):
    x, y = backend.put((np.int32([1, 2]), np.int32([10, 20])))
    same(backend.get(oarlock.add(x, y, alpha=3)), np.int32([31, 62]))
    same(backend.get(oarlock.subtract(x, y, alpha=0.5)), np.float32([-4, -8]))
    same(backend.get(oarlock.subtract(x, 4, alpha=-2)), np.int32([9, 10]))


def test_alpha_multiplies_in_the_common_dtype():
    pixel = np.uint8([200])
    same(oarlock.add(np.float32([1]), pixel, alpha=2), np.float32([401]))
    same(oarlock.add(0.5, pixel, alpha=2), np.float32([400.5]))
    same(oarlock.add(np.float32([1]), pixel[0], alpha=2), np.float32([401]))
    same(oarlock.add(np.float64([0]), np.float16([1001]), alpha=100), np.float64([100100]))
    same(oarlock.subtract(np.int64([1]), pixel, alpha=-2), np.int64([401]))


def test_where_with_a_condition_alone_gives_indices():
    rows, columns = oarlock.where(np.eye(2, 3, 1, bool))
    assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 2])


def test_round_to_places(backend):
    x = np.float32([1.25, -1.75, 1250, 3e38, INF, NAN])
    same(run(backend, "round", x, 1), np.float32([1.2, -1.8, 1250, 3e38, INF, NAN]))
    same(run(backend, "round", x, -2), np.float32([0, 0, 1200, 3e38, INF, NAN]))


def test_clip_to_tensors_numbers_and_none(backend):
    x, least = np.float32([[-5, 0, 5, NAN]]), np.float32([[-1], [3]])
    same(run(backend, "clip", x, least, 2), np.float32([[-1, 0, 2, NAN], [2, 2, 2, NAN]]))
    same(run(backend, "clip", x, None, 1), np.float32([[-5, 0, 1, NAN]]))
    same(run(backend, "clip", np.int8([-128, 127]), 0), np.int8([0, 127]))
    same(run(backend, "clip", np.int8([-128, 127]), -0.5, 0.5), np.float32([-0.5, 0.5]))


@pytest.mark.parametrize("act", ["relu", "sigmoid", "tanh"])
def test_scale_with_an_activation(backend, act):
    x = np.float32([-2, 0.25, 3])
    same(run(backend, "scale", x, 2, 1, True, act), run(backend, act, x * 2 + 1))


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
        (lambda: oarlock.where(X > 0, X), TypeError, "where: y"),
        (lambda: oarlock.bitwise_and(X, 1), TypeError, "x has dtype float32"),
        (lambda: oarlock.bitwise_or(np.int8([1]), 0.5), TypeError, "y is the float 0.5"),
        (lambda: oarlock.bitwise_xor(np.int8([1]), np.uint64([1])), TypeError, "one is uint64"),
        (lambda: oarlock.exp(np.complex64([1])), TypeError, "x has dtype complex64"),
        (lambda: oarlock.exp(X, out=np.zeros((2, 3))), TypeError, "out must be float32"),
        (lambda: oarlock.divide(X, X, rounding_mode="up"), ValueError, "rounding_mode is 'up'"),
        (lambda: oarlock.clip(X, 2, 1), ValueError, "min is 2, which is above max, 1"),
        (lambda: oarlock.clip(X, NAN), ValueError, "clip: min"),
        (lambda: oarlock.round(X, 39), ValueError, "decimals is 39"),
        (lambda: oarlock.scale(np.int8([1]), 0.5), ValueError, "scale is 0.5, but for int8"),
        (lambda: oarlock.scale(X, act="gelu"), ValueError, "act is 'gelu'"),
        (lambda: oarlock.softplus(X, 0), ValueError, "beta is 0"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not X.any()
