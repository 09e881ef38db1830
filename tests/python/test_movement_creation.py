"""full and arange, which need no tensor."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oarlock
from backends import DTYPES


def test_without_a_tensor_the_result_is_an_array():
    assert_array_equal(oarlock.full([2, 3], 7), np.full((2, 3), 7, np.float32), strict=True)
    assert_array_equal(oarlock.full([], True), np.array(True), strict=True)
    assert_array_equal(oarlock.full([], np.True_), np.array(True), strict=True)
    assert_array_equal(oarlock.arange(3), np.arange(3), strict=True)
    assert_array_equal(oarlock.arange(end=2.0), np.float32([0, 1]), strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_like_gives_the_framework_and_device(backend, dtype):
    like = backend.put(np.zeros(2, dtype))
    ours = oarlock.full([3, 37], 1, dtype, like=like)
    assert type(ours) is type(like)
    assert_array_equal(backend.get(ours), np.ones((3, 37), dtype), strict=True)


def test_an_output_or_a_tensor_to_fill_with_gives_them_too(backend):
    filled = oarlock.full(5, backend.put(np.int32([3])), "float16")
    assert_array_equal(backend.get(filled), np.full(5, 3, np.float16), strict=True)
    if backend.mutable:
        out = backend.put(np.zeros(10, np.float32)[::2])
        assert oarlock.arange(1, 2, 0.2, out=out) is out
        assert_array_equal(backend.get(out), np.float32([1, 1.2, 1.4, 1.6, 1.8]))


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-(2**63), 2**63 - 1), st.integers(1, 70))
def test_integers_are_exact(backend, start, end, parts):
    like = backend.put(np.zeros(1, np.int64))
    step = max(min((end - start) // parts, 2**63 - 1), -(2**63)) or 1
    assert backend.get(oarlock.arange(start, end, step, like=like)).tolist() == [
        *range(start, end, step)
    ]


def test_like_comes_before_a_tensor_to_fill_with(backend):
    if not backend.on_cpu:
        pytest.skip("frameworks mix only on the CPU")
    filled = oarlock.full(2, np.array(1 + 2j), "complex128", like=backend.put(np.zeros(1)))
    assert backend.get(filled).tolist() == [1 + 2j] * 2


def test_a_tensor_as_a_number_keeps_its_fraction(backend):
    if not hasattr(half := backend.put(np.float32(0.5)), "item"):
        pytest.skip("such a tensor cannot stand for a number")
    assert_array_equal(oarlock.arange(half, 2), np.float32([0.5, 1.5]), strict=True)
    with pytest.raises(TypeError, match=r"shape.* must be an integer"):
        oarlock.full([half], 1)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_rounded_once(backend, dtype):
    ours = oarlock.arange(-3.3, 700, 0.07, dtype, like=backend.put(np.zeros(1, dtype)))
    assert_array_equal(backend.get(ours), (-3.3 + np.arange(10_048) * 0.07).astype(dtype))


@pytest.mark.parametrize(
    ("bounds", "count"),
    [
        ((1, 1.3, 0.1), 3),
        ((0, 2.1, 0.3), 7),
        ((1, 1.3001, 0.1), 4),
        ((1e15, 1e15 + 3, 1), 3),
        ((0, 1e-30, 1), 1),
        ((5, 1), 0),
        ((1.0, 5, -1), 0),
        ((2**24, 2**24 + 1.0), 1),  # Paddle rounds the bounds to float32, and finds none
    ],
)
def test_the_end_is_left_out(bounds, count):
    assert len(oarlock.arange(*bounds)) == count


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        ("full", ([2, -1], 0), ValueError, "shape is -1"),
        ("full", ([1] * 17, 0), ValueError, "length of shape is 17"),
        ("full", ([2**40] * 2, 0), ValueError, "out"),
        ("full", (2, 300, "uint8"), ValueError, "fill_value is 300, which uint8 cannot hold"),
        ("full", (2, 1.7, "int32"), ValueError, "fill_value is 1.7, which int32 cannot hold"),
        ("full", (2, np.ones(2)), ValueError, r"fill_value has shape \[2\]"),
        ("full", (2, np.ones(1, complex)), TypeError, "fill_value is complex128"),
        ("arange", (0, 3, 0), ValueError, "step is 0"),
        ("arange", (0, np.inf), ValueError, "end is inf"),
        ("arange", (0.5, 3, 1, "int32"), ValueError, "start is 0.5, which int32"),
        ("arange", (250, 260, 1, "uint8"), ValueError, "259, which uint8 cannot hold"),
        ("arange", (0, 1e300), ValueError, "is too far"),
        ("arange", (-(2**63), 2**63 - 1), ValueError, "is too far"),
        ("arange", (0, 2, 1, "bool"), TypeError, "dtype is bool"),
    ],
)
def test_bad_arguments(op, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(oarlock, op)(*arguments)


@pytest.mark.peers
def test_matches_paddle():
    paddle = importlib.import_module("paddle")
    for op, *arguments in [
        ("full", [2, 3], 4),
        ("full", [2], False),
        ("full", [], -3, "int32"),
        ("arange", 7),
        ("arange", 9, -2, -3),
        ("arange", 1, 1.3, 0.1),
        ("arange", 0, 1, 0.125, "float64"),
    ]:
        ours, theirs = getattr(oarlock, op)(*arguments), getattr(paddle, op)(*arguments).numpy()
        np.testing.assert_allclose(ours, theirs, rtol=2e-7, strict=True)
