"""gather, take_along_axis and put_along_axis."""

import importlib
import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

import oarlock
from backends import DTYPES, FLOATS
from graphs import assert_replays


def run(backend, op, *args, **options):
    tensors = [backend.put(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    return backend.get(op(*tensors, **options))


def put(arr, indices, values, axis, reduce="assign", include_self=True):
    """put_along_axis, one value at a time."""
    out = arr.copy()
    shape = [indices.shape[i] if i == axis else n for i, n in enumerate(arr.shape)]
    where = list(np.indices(shape))
    where[axis] = np.broadcast_to(indices, shape)
    where, values = tuple(w.ravel() for w in where), np.broadcast_to(values, shape).ravel()
    if reduce == "assign":
        for *position, value in zip(*where, values, strict=True):
            out[tuple(position)] = value
        return out
    if not include_self:
        out[where] = 0
    np.add.at(out, where, values)
    return out


@st.composite
def problems(draw):
    """A strided array, an axis, indices that broadcast to the array, and a generator."""
    shape = draw(array_shapes(max_dims=4, max_side=7))
    dtype = draw(st.sampled_from(["uint8", "int16", "float32", "int64", "complex128"]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    arr = rng.integers(0, 99, shape).astype(dtype).transpose(rng.permutation(len(shape)))
    arr = arr[tuple(slice(None, None, rng.choice([1, 1, 2, -1])) for _ in shape)]
    axis = draw(st.integers(0, arr.ndim - 1))
    index_shape = [rng.choice([1, n, n]) for n in arr.shape]
    index_shape[axis] = draw(st.integers(0, 12))
    length = arr.shape[axis]
    indices = rng.integers(-length, length, index_shape, draw(st.sampled_from(["int32", "int64"])))
    return arr, axis, np.asfortranarray(indices) if draw(st.booleans()) else indices, rng


@given(problems())
def test_taking_matches_numpy(backend, problem):
    arr, axis, indices, _ = problem
    taken = run(backend, oarlock.take_along_axis, arr, indices, axis)
    assert_array_equal(taken, np.take_along_axis(arr, indices, axis), strict=True)
    for index in (indices.ravel(), np.array(-1)):
        gathered = run(backend, oarlock.gather, arr, index, axis)
        assert_array_equal(gathered, np.take(arr, index, axis), strict=True)


@given(problems(), st.sampled_from(["assign", "add"]), st.booleans())
def test_putting_matches_numpy(backend, problem, reduce, include_self):
    arr, axis, indices, rng = problem
    reduce = "assign" if arr.dtype.kind == "c" else reduce
    shape = [indices.shape[i] if i == axis else n for i, n in enumerate(arr.shape)]
    values = rng.integers(0, 99, shape[rng.integers(arr.ndim) :]).astype(arr.dtype)
    arguments = arr, indices, values, axis, reduce, include_self
    ours = run(backend, oarlock.put_along_axis, *arguments)
    assert_array_equal(ours, put(*arguments), strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_number_as_values(backend, dtype):
    ours = run(backend, oarlock.put_along_axis, np.zeros((2, 3), dtype), np.array([[2], [0]]), 1, 1)
    assert_array_equal(ours, np.array([[0, 0, 1], [1, 0, 0]]).astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("dtype", "held", "refused"),
    [
        ("float16", 65519, 65520),
        ("float16", -np.inf, 1e6),
        ("float16", np.float32(0.1), np.float32(-1e6)),
        ("bfloat16", 3.39e38, 3.4e38),
        ("float32", np.nan, -1e39),
        ("complex64", 3.4e38, 1e39),
        ("int8", np.int64(-128), np.int64(128)),
        ("int32", np.float16(2), np.float32(np.nan)),
        ("uint64", np.uint64(2**64 - 1), np.int8(-1)),
        ("bool", np.True_, np.uint8(2)),
    ],
)
def test_a_number_must_fit_the_dtype(dtype, held, refused):
    arr, indices = np.zeros(1, dtype), np.array([0])
    ours = oarlock.put_along_axis(arr, indices, held, 0)
    assert ours.tobytes() == np.array([held]).astype(dtype).tobytes()
    with pytest.raises(ValueError, match=f"values is .*, which {dtype} cannot hold"):
        oarlock.put_along_axis(arr, indices, refused, 0)


def test_a_numpy_scalar_is_a_number_on_every_device(backend):
    arguments = np.zeros(2, np.float32), np.array([1]), np.float16(2.5), 0
    assert run(backend, oarlock.put_along_axis, *arguments).tolist() == [0, 2.5]


def test_more_indices_than_elements_broadcast_too(backend):
    arguments = np.zeros((2, 2), int), np.array([[1, 1, 1]]), 5, 1, "add"
    assert run(backend, oarlock.put_along_axis, *arguments).tolist() == [[0, 15], [0, 15]]


def test_indices_that_cover_a_corner(backend):
    arr, indices = np.arange(9).reshape(3, 3), np.array([[2], [0]])
    assert run(backend, oarlock.take_along_axis, arr, indices, 1, False).tolist() == [[2], [3]]
    ours = run(backend, oarlock.put_along_axis, arr, indices, -arr - 1, 1, broadcast=False)
    assert ours.tolist() == [[0, 1, -1], [-4, 4, 5], [6, 7, 8]]


@pytest.mark.parametrize("count", [50, 40_000])
def test_the_last_of_equal_indices_wins(backend, count):
    values = np.arange(count, dtype=np.int32)
    ours = run(backend, oarlock.put_along_axis, np.full(4, -1, np.int32), values % 2, values, 0)
    assert ours.tolist() == [count - 2, count - 1, -1, -1]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize(
    ("shape", "index_shape"),
    [((1_300_000,), (20_000,)), ((9_000, 90), (20_000, 1)), ((50,), (40_000,))],
    ids=["sparse", "rows", "crowded"],
)
def test_too_many_indices_for_one_block(backend, rng, dtype, shape, index_shape):
    arr, indices = rng.integers(0, 9, shape).astype(dtype), rng.integers(0, shape[0], index_shape)
    values = rng.integers(0, 3, (len(indices), *shape[1:])).astype(dtype)
    rows, last = np.unique(indices[::-1], return_index=True)
    assigned, sums = arr.copy(), np.zeros(shape, int)
    assigned[rows] = values[::-1][last]
    np.add.at(sums, indices.ravel(), values.astype(int))
    alone = arr.copy()
    alone[rows] = sums[rows]
    for options, expected in [
        (("assign",), assigned),
        (("add",), (arr + sums).astype(dtype)),
        (("add", False), alone),
    ]:
        ours = run(backend, oarlock.put_along_axis, arr, indices, values, 0, *options)
        assert_array_equal(ours, expected, str(options))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("count", [300, 20_000])
def test_sums_are_within_the_tolerance(backend, rng, dtype, count):
    info = ml_dtypes.finfo(dtype)
    scales = np.array([float(info.smallest_normal) * 2**10, 1, float(info.max) / 2**12])
    indices = rng.integers(0, 3, count)
    values = (rng.standard_normal(count) * scales[indices]).astype(dtype)
    arguments = np.zeros(3, dtype), indices, values, 0, "add"
    ours = run(backend, oarlock.put_along_axis, *arguments)
    for slot, total in enumerate(ours.astype(float)):
        terms = values[indices == slot].astype(float)
        summing = float(min(info.eps, np.finfo("float32").eps)) * len(terms)
        assert abs(total - math.fsum(terms)) <= np.abs(terms * summing).sum() + float(
            info.eps
        ) * abs(total)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_one_term_is_added_exactly_as_numpy_does(backend, rng, dtype):
    arr, values = rng.standard_normal((2, 500)).astype(dtype)
    ours = run(backend, oarlock.put_along_axis, arr, np.arange(500), values, 0, "add")
    assert_array_equal(ours, arr + values)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_adding_infinities_and_nan(backend, dtype):
    values = np.array([np.inf, 1, -np.inf, 1, np.inf, -np.inf, np.nan, 1, 2, 3]).astype(dtype)
    ours = run(
        backend, oarlock.put_along_axis, np.ones(6, dtype), np.arange(10) // 2, values, 0, "add"
    )
    assert_array_equal(ours.astype(float), [np.inf, -np.inf, np.nan, np.nan, 6, 1])


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_halves_are_rounded_once(backend, dtype):
    ours = run(
        backend, oarlock.put_along_axis, np.zeros(1, dtype), np.zeros(4096, int), 1, 0, "add"
    )
    assert ours.astype(float).tolist() == [4096]


@pytest.mark.parametrize("op", ["gather", "take_along_axis", "put_along_axis"])
@pytest.mark.parametrize(("count", "bad"), [(3, 5), (3, -6), (3, -(2**63)), (30_000, 2**32)])
def test_an_index_out_of_range(backend, op, count, bad):
    indices = np.zeros(count, np.int64)
    indices[-2] = bad
    arguments = [*backend.put((np.ones(5), indices)), *([7, 0] if op == "put_along_axis" else [0])]
    before = np.full(5 if op == "put_along_axis" else count, -1.0)
    out = backend.put(before) if backend.mutable else None
    for target in (None, out):
        with backend.raises(IndexError, match=f"{op}.* holds {bad}, .* length 5"):
            getattr(oarlock, op)(*arguments, out=target)
    if out is not None:
        assert_array_equal(backend.get(out), before)


ARR, INDICES = np.zeros((2, 3), np.int8), np.zeros((2, 3), int)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        ("gather", (ARR, INDICES[0], 2), ValueError, "axis 2 is out of range"),
        ("gather", (ARR, INDICES), ValueError, r"index must have shape .* not \[2, 3\]"),
        ("gather", (ARR, np.zeros(2)), TypeError, "index has dtype float64"),
        ("gather", (ARR[:0], INDICES[:, 0]), IndexError, "axis of length 0"),
        ("take_along_axis", (ARR, INDICES[0], 0), ValueError, "indices has rank 1"),
        ("take_along_axis", (ARR, INDICES.T, 0), ValueError, "does not broadcast .* axis 1"),
        ("take_along_axis", (ARR, INDICES.T, 1, False), ValueError, "is larger than"),
        ("put_along_axis", (ARR, INDICES, INDICES, 0), TypeError, "values has dtype int64"),
        ("put_along_axis", (ARR, INDICES, ARR.T, 0), ValueError, r"values of shape \[3, 2\]"),
        ("put_along_axis", (ARR, INDICES, 128, 0), ValueError, "128, which int8 cannot hold"),
        ("put_along_axis", (ARR, INDICES, 0.5, 0), ValueError, "0.5, which int8 cannot hold"),
        ("put_along_axis", (ARR, INDICES, 1, 0, "max"), ValueError, "reduce is 'max'"),
        ("put_along_axis", (ARR > 0, INDICES, 1, 0, "add"), TypeError, "arr has dtype bool"),
        ("put_along_axis", (ARR[:0], INDICES, 1, 0), IndexError, "axis 0 of arr is empty"),
    ],
)
def test_bad_arguments(op, arguments, error, message):
    out = np.ones_like(ARR)
    with pytest.raises(error, match=message):
        getattr(oarlock, op)(*arguments, out=out)
    assert out.all()


def test_the_output_may_be_arr_but_not_overlap_it():
    with pytest.raises(ValueError, match="out overlaps arr"):
        oarlock.put_along_axis(ARR, INDICES, 1, 0, out=ARR[::-1])


@pytest.mark.peers
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("broadcast", [True, False])
def test_matches_paddle(rng, axis, broadcast):
    paddle = importlib.import_module("paddle")
    shape = [4, 1, 6]
    shape[axis] = 4 if broadcast else 9
    arr = paddle.to_tensor(rng.integers(0, 99, (4, 5, 6)).astype("float32"))
    values = paddle.to_tensor(rng.integers(0, 99, shape).astype("float32"))
    indices = paddle.to_tensor(rng.integers(0, 4, shape))
    for op, arguments in [
        ("gather", (arr, indices.flatten(), axis)),
        ("gather", (arr, indices[0, 0, 0], axis)),
        ("take_along_axis", (arr, indices, axis, broadcast)),
        ("put_along_axis", (arr, indices, 2.5, axis, "assign", True, broadcast)),
        ("put_along_axis", (arr, indices, values, axis, "assign", True, broadcast)),
        ("put_along_axis", (arr, indices, values, axis, "add", True, broadcast)),
        ("put_along_axis", (arr, indices, values, axis, "add", False, broadcast)),
    ]:
        ours, theirs = (getattr(library, op)(*arguments).numpy() for library in (oarlock, paddle))
        assert_array_equal(ours, theirs, op, strict=True)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(40, 50), (1, 300_000)])
@pytest.mark.parametrize("reduce", ["assign", "add"])
def test_graph_capture_and_replay(rng, shape, reduce):
    def ours(arr, indices):
        taken = oarlock.take_along_axis(arr, indices, 1, out=arr.new_empty(shape))
        return oarlock.put_along_axis(oarlock.gather(taken, indices[0], 1), indices, arr, 1, reduce)

    def expected(arr, indices):
        return put(np.take_along_axis(arr, indices, 1)[:, indices[0]], indices, arr, 1, reduce)

    def draw():
        return rng.integers(0, 99, shape).astype(np.float32), rng.integers(0, shape[1], shape)

    assert_replays(ours, expected, draw)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("as_number", [False, True])
def test_many_terms_in_one_element_do_not_drift(backend, rng, dtype, as_number):
    """A fifth of the indices name one element, as a padding token does."""
    indices = rng.integers(-5_000, 5_000, (1, 200_000))
    indices[0, ::5] = 7
    term = np.array(0.1, dtype)
    values = float(term) if as_number else backend.put(np.full((2, 200_000), term))
    arr = backend.put(np.ones((2, 5_000), dtype))
    sums = backend.get(oarlock.put_along_axis(arr, backend.put(indices), values, 1, "add"))
    exact = 1 + np.bincount(indices[0] % 5_000, minlength=5_000) * float(term)
    np.testing.assert_allclose(sums, [exact] * 2, rtol=2e-6 if dtype == "float32" else 1e-3)


def test_a_sum_of_ones_does_not_stall():
    indices = np.broadcast_to(np.int32(0), 2**24 + 1000)
    total = oarlock.put_along_axis(np.float32([0]), indices, 1, 0, "add")
    assert total.tolist() == [2**24 + 1000]
