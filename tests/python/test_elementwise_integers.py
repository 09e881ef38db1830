"""Elementwise operators on integers and bools, against Python's integers."""

import itertools
import operator

import numpy as np
import pytest

import oarlock
from backends import INTEGERS
from elementwise import on_each_device, run, same

COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less_than": operator.lt,
    "less_equal": operator.le,
    "greater_than": operator.gt,
    "greater_equal": operator.ge,
}
TESTS = COMPARISONS | {
    "logical_and": lambda x, y: bool(x and y),
    "logical_or": lambda x, y: bool(x or y),
    "logical_xor": lambda x, y: bool(x) != bool(y),
}
DIVISIONS = {
    "floor_divide": operator.floordiv,
    "trunc_divide": lambda x, y: x // y if x * y > 0 else -(-x // y),
    "remainder": operator.mod,
}
BINARY = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "pow": lambda x, y: pow(x, abs(y), 2**64) if y >= 0 or abs(x) == 1 else 0,
    "maximum": max,
    "minimum": min,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
}
UNARY = {
    ("abs",): abs,
    ("neg",): operator.neg,
    ("sign",): lambda x: (x > 0) - (x < 0),
    ("square",): lambda x: x * x,
    ("pow", 1): int,
    ("pow", 3): lambda x: x**3,
    ("bitwise_not",): operator.invert,
    ("relu",): lambda x: max(x, 0),
    ("relu6",): lambda x: min(max(x, 0), 6),
    ("clip", 2, 100): lambda x: min(max(x, 2), 100),
    ("scale", -3, 7): lambda x: x * -3 + 7,
    ("scale", 3, -7, False): lambda x: (x - 7) * 3,
    **{(op,): int for op in ("floor", "ceil", "round", "trunc")},
}


def sample(dtype):
    """The ends of the range, small numbers, shifts around the width, and some of every size."""
    info, rng = np.iinfo(dtype), np.random.default_rng(0)
    chosen = [info.min, info.min + 1, info.max - 1, info.max, info.max // 2 + 1, *range(-3, 8)]
    chosen += [info.bits - 1, info.bits, info.bits + 1, 2**24 + 1, 2**32, 2**53 + 1]
    drawn = rng.integers(info.min, info.max, 16, dtype) >> rng.integers(0, info.bits, 16, dtype)
    return np.array([x for x in chosen if info.min <= x <= info.max] + drawn.tolist(), dtype)


def wrapped(results, dtype):
    return np.array(results % 2**64, np.uint64).astype(dtype)


def table(function, x, y):
    return np.array([[function(a, b) for b in y.tolist()] for a in x.tolist()], object)


@on_each_device
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_results_are_exact_or_wrap(backend, dtype):
    x = sample(dtype)
    for (op, *arguments), function in UNARY.items():
        exact = np.array(list(map(function, x.tolist())), object)
        same(run(backend, op, x, *arguments), wrapped(exact, dtype), op)
    for op, function in (BINARY | DIVISIONS).items():
        y = x[x != 0] if op in DIVISIONS else x
        same(run(backend, op, x[:, None], y), wrapped(table(function, x, y), dtype), op)
    for op, function in TESTS.items():
        same(run(backend, op, x[:, None], x), table(function, x, x).astype(bool), op)


@on_each_device
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_shift_out_of_range_leaves_the_filling(backend, dtype):
    x, bits = sample(dtype), 8 * dtype.itemsize
    counts = np.array([y if 0 <= y < bits else bits for y in x.tolist()])
    for op, is_arithmetic, function in [
        ("bitwise_left_shift", True, operator.lshift),
        ("bitwise_right_shift", True, operator.rshift),
        ("bitwise_right_shift", False, lambda x, y: x % 2**bits >> y),
    ]:
        got = run(backend, op, x[:, None], x, is_arithmetic)
        same(got, wrapped(table(function, x, counts), dtype), op)


@on_each_device
def test_bools_are_true_where_the_integers_result_is_not_zero(backend):
    x = np.uint8([0, 1, 2, 255]).view(bool)  # any byte but 0 is true
    bits = x.view(np.uint8).clip(0, 1)
    for op, function in (BINARY | TESTS).items():
        got = run(backend, op, x[:, None], x)
        same(got.view(np.uint8), (table(function, bits, bits) != 0).view(np.uint8), op)
    for scale, bias in itertools.product([-1, 0, 1, 2, 256], repeat=2):
        same(run(backend, "scale", x, scale, bias), bits.astype(int) * scale + bias != 0)
        same(run(backend, "scale", x, scale, bias, False), (bits.astype(int) + bias) * scale != 0)
    same(run(backend, "bitwise_not", x), [True, False, False, False])


def test_the_hard_case_of_division(backend):
    x, y = backend.put((np.int64([-7, 7, -7, 2**53 + 1]), np.int64([2, -2, -2, 1])))
    for got, expected in [
        (oarlock.floor_divide(x, y), [-4, -4, 3, 2**53 + 1]),
        (oarlock.divide(x, y, rounding_mode="floor"), [-4, -4, 3, 2**53 + 1]),
        (oarlock.divide(x, y, rounding_mode="trunc"), [-3, -3, 3, 2**53 + 1]),
        (oarlock.remainder(x, y), [1, -1, -1, 0]),
    ]:
        same(backend.get(got), np.int64(expected))


@on_each_device
@pytest.mark.parametrize("op", DIVISIONS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64"])
def test_division_by_zero_is_an_error_that_leaves_out_alone(backend, op, dtype):
    function, ones = getattr(oarlock, op), np.ones(5001, dtype)
    x, zero = backend.put(ones), np.zeros((), dtype)
    one_zero = (np.where(np.arange(5001) == at, zero, ones) for at in (0, 2500, 5000))
    numbers = [0] * (dtype != "bool")  # which would promote a bool
    for y in *numbers, backend.put(zero), *map(backend.put, one_zero):
        with backend.raises(ValueError, match=f"{op}.*: y has a 0"):
            function(x, y, out=x)
        same(backend.get(x), ones)
    assert run(backend, op, ones[:0], zero).shape == (0,)


@on_each_device
def test_comparisons_of_mixed_dtypes_see_exact_values(backend):
    operands = [
        np.int8([-1, 0, 127]),
        np.uint32([2**24 + 1, 2**32 - 1]),
        np.int64([-(2**63), -1, 2049, 2**53 + 1, 2**63 - 1]),
        np.uint64([0, 2**53 + 1, 2**63, 2**64 - 1]),
        np.float16([-0.0, 0.5, 2048, np.inf]),
        np.float32([2**24, 2**32, np.nan]),
        np.float64([-(2.0**63), 2**53, 2.0**63, 2.0**64, np.nan]),
    ]
    for op, function in COMPARISONS.items():
        for x, y in itertools.permutations(operands, 2):
            same(run(backend, op, x[:, None], y), table(function, x, y).astype(bool), op)
        for x, number in itertools.product(operands, [-1, 0.5, 300, 2049, 2**53 + 1]):
            same(run(backend, op, x, number), [function(a, number) for a in x.tolist()], op)


def test_a_float_tensor_equals_the_number_that_filled_it(backend):
    for dtype in "float16", "float32":
        same(run(backend, "equal", np.array([0.1, np.inf], dtype), 0.1), [True, False])
    same(run(backend, "greater_than", np.float16([np.inf]), 1e6), [True])
