"""Shapes and data that send the CPU's copies, casts and indexing down each of their routes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oarlock
from backends import FLOATS, INTEGERS
from views import assert_same_bits, laid_out, random_bits

WIDTHS = ["uint8", "float16", "float32", "int64", "complex128"]


@pytest.fixture(params=[1, 3], autouse=True)
def threads(request):
    before = oarlock.num_threads()
    oarlock.set_num_threads(request.param)
    yield
    oarlock.set_num_threads(before)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("step", [-1, 2])
def test_rows_that_are_reversed_or_have_gaps(routes, rng, dtype, step):
    x = random_bits(rng, (3, 300), dtype)
    for length in [*range(1, 140), 299]:
        view = x[:, -length:][:, ::step]
        assert_same_bits(oarlock.flip(view, 0), view[::-1])
    large = random_bits(rng, (41, 10_007 // x.itemsize), dtype)[:, ::step]
    with routes("+copy.prefetch"):
        assert_same_bits(oarlock.flip(large, 0), large[::-1])


@pytest.mark.parametrize("dtype", WIDTHS[:4])
@pytest.mark.parametrize("shape", [(2999, 70, 3), (2999, 3, 70), (2999, 18, 4)], ids=str)
def test_many_small_matrices(rng, dtype, shape):
    x = random_bits(rng, shape, dtype)
    assert_same_bits(oarlock.transpose(x, (0, 2, 1)), x.transpose(0, 2, 1))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_copies_that_prefetch(routes, rng, dtype):
    x = random_bits(rng, (203, 70, 80 // np.dtype(dtype).itemsize), dtype)
    rows = x.reshape(len(x), -1)
    with routes("+copy.prefetch"):
        assert_same_bits(oarlock.flip(rows, 1), rows[:, ::-1])
        assert_same_bits(oarlock.flip(rows[:, ::2], 0), rows[::-1, ::2])
        for width in (rows.shape[1] // 14, rows.shape[1], rows.size // 2):
            whole = rows.reshape(-1, width)
            assert_same_bits(oarlock.flip(whole, 0), whole[::-1])
        assert_same_bits(oarlock.flip(x[:, 3:8], 0), x[::-1, 3:8])
        assert_same_bits(oarlock.roll(rows, 77, 1), np.roll(rows, 77, 1))
        assert_same_bits(oarlock.concat([x[:, 30:], x[:, :9]], 1), np.hstack([x[:, 30:], x[:, :9]]))
        assert_same_bits(oarlock.concat([x[:100], x[103:]], 2), np.dstack([x[:100], x[103:]]))
        for view in (x[:, :40], x.reshape(5, -1, 14)):
            assert_same_bits(oarlock.transpose(view, (0, 2, 1)), view.transpose(0, 2, 1))


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("shape", [(576, 128), (1031, 67)], ids=str)
def test_transposes_past_the_caches(routes, rng, dtype, shape):
    x = random_bits(rng, shape, dtype)
    with routes("+copy.stream"):
        assert_same_bits(oarlock.transpose(x, (1, 0)), x.T)


def saturated(x, dtype):
    limits = np.iinfo(dtype)
    values = np.nan_to_num(x.astype(float)).tolist()
    return np.array([min(max(int(value), limits.min), limits.max) for value in values], dtype)


@pytest.mark.parametrize("source", FLOATS, ids=str)
@pytest.mark.parametrize("target", INTEGERS, ids=str)
def test_usual_floats_with_a_few_others_to_integers(rng, source, target):
    x = rng.standard_normal(9001) * 2.0 ** rng.integers(0, 13 if source == "float16" else 28, 9001)
    x[[70, 3000, 3001, 6000, 6001, 9000]] = np.nan, 2**31, -(2**31), -np.inf, 2.0**63, 2**40
    with np.errstate(over="ignore"):
        x = x.astype(source)
    expected = saturated(x, target)
    for part in (slice(None), slice(1, -1), slice(100, 301)):
        assert_array_equal(oarlock.cast(x[part], target), expected[part], strict=True)


@pytest.mark.parametrize("target", FLOATS[:2], ids=str)
def test_doubles_beside_every_tie_between_halves(target):
    count = int(np.array(np.inf, target).view(np.uint16))
    halves = np.arange(count, dtype=np.uint16).view(target)
    ties = (halves[:-1].astype(float) + halves[1:].astype(float)) / 2
    assert_same_bits(oarlock.cast(np.nextafter(ties, 0), target), halves[:-1])
    assert_same_bits(oarlock.cast(-np.nextafter(ties, np.inf), target), -halves[1:])
    assert_same_bits(oarlock.cast(ties, target), halves[np.arange(1, count) & ~1])


@pytest.mark.parametrize("source", FLOATS[:3], ids=str)
def test_numbers_with_a_few_nans_to_doubles(rng, source):
    x = rng.standard_normal(9001).astype(source)
    x[[70, 3000, 9000]] = -np.nan
    expected = x.astype(float)
    expected.view(np.int64)[np.isnan(expected)] = 2**63 - 1
    assert_same_bits(oarlock.cast(x, "float64"), expected)


@pytest.mark.parametrize("source", ["int32", "int64"])
@pytest.mark.parametrize("target", ["float16", "bfloat16", "float32", "float64"])
def test_small_integers_with_a_few_others_to_floats(rng, source, target):
    x = rng.integers(-2000, 2000, 9001)
    x[[70, 3000, 3001, 6000, 9000]] = 2**31 - 1, -(2**31), 2**31, -(2**31) - 1, 2**40
    x = x.astype(source)
    with np.errstate(over="ignore"):
        assert_array_equal(oarlock.cast(x, target), x.astype(target), strict=True)


@pytest.mark.parametrize("layout", ["cropped", "stepped", "permuted", "broadcast"])
@pytest.mark.parametrize("shape", [(3, 41, 1001), (9, 401, 61)], ids=str)
@pytest.mark.parametrize(
    "dtypes", [("int16", "float64"), ("int64", "float32"), ("complex128", "complex64")], ids=str
)
def test_casts_of_long_and_short_runs(rng, layout, shape, dtypes):
    x = laid_out(rng.integers(-999, 999, shape).astype(dtypes[0]), layout)
    assert_array_equal(oarlock.cast(x, dtypes[1]), x.astype(dtypes[1]), strict=True)


@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    ("shape", "index_shape"),
    [
        ((1, 90_000, 1), (1, 9003, 1)),
        ((1100, 2000, 1), (1100, 11, 1)),
        ((3000, 800, 1), (3000, 3, 1)),
        ((1, 200, 1100), (1, 30, 1100)),
        ((3000, 64, 1), (3000, 9, 1)),
        ((3000, 5, 3), (3000, 2, 3)),
    ],
    ids=str,
)
def test_distant_sparse_and_short_lines(routes, rng, index_dtype, shape, index_shape):
    arr = rng.integers(0, 99, shape, np.int32).astype(np.float32)
    indices = rng.integers(-shape[1], shape[1], index_shape).astype(index_dtype)
    values = np.take_along_axis(arr, indices, 1)
    assert_array_equal(oarlock.take_along_axis(arr, indices, 1), values)
    if shape[0] == 1:
        with routes("+index.announce"):
            assert_array_equal(oarlock.take_along_axis(arr, indices, 1), values)
    outer, _, inner = np.indices(index_shape)
    ours = oarlock.put_along_axis(arr, indices, values, 1, "add")
    np.add.at(arr, (outer, indices, inner), values)
    assert_array_equal(ours, arr)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("layout", ["dense", "stepped", "reversed", "permuted"])
@pytest.mark.parametrize("index", [[2, 1, 0], [3, -4], [0, 0, 1, 3, 3, 2, -1]], ids=str)
def test_taking_the_same_channels_of_every_pixel(rng, dtype, layout, index):
    x = laid_out(random_bits(rng, (70_001, 4), dtype), layout)
    assert_same_bits(oarlock.gather(x, np.array(index), 1), x.take(index, 1))
    with pytest.raises(IndexError, match="holds 4,"):
        oarlock.gather(x, np.array([*index, 4]), 1)


def test_rows_of_every_short_width(rng):
    order = rng.permutation(40)
    for width in range(1, 140):
        x = random_bits(rng, (40, width), "uint8")
        taken = oarlock.gather(x, order)
        assert_same_bits(taken, x[order])
        assert_same_bits(oarlock.put_along_axis(~x, order[:, None], taken, 0), x)


@pytest.mark.parametrize("width", range(129, 140))
def test_rows_that_are_cut_between_threads(rng, width):
    x, index = random_bits(rng, (40, width), "uint8"), rng.integers(0, 40, 7001)
    assert_same_bits(oarlock.gather(x, index), x[index])


@pytest.mark.parametrize("layout", ["stepped", "reversed", "permuted", "broadcast"])
@pytest.mark.parametrize("axis", [0, 1])
def test_taking_most_of_a_strided_array(rng, layout, axis):
    x = laid_out(random_bits(rng, (37, 21, 5, 9), "float32"), layout)
    index = rng.integers(-21, 21, 50)
    assert_same_bits(oarlock.gather(x, index, axis), x.take(index, axis))
    indices = rng.integers(0, 21, (37, 21, 1, 1))
    assert_same_bits(
        oarlock.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis)
    )


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "bfloat16", "float32"])
@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize(
    ("shape", "index_shape"),
    [
        ((1, 400, 1), (1, 70_001, 1)),
        ((1, 90, 3), (1, 20_000, 3)),
        ((2, 701, 80), (2, 1500, 1)),
        ((1, 40, 4000), (1, 7, 1)),
        ((900, 300, 1), (900, 2, 1)),
        ((1, 900, 130), (1, 5, 130)),
    ],
    ids=["tallies", "wide tallies", "bands", "few rows", "few of each line", "few of each column"],
)
def test_adding_on_several_threads(rng, dtype, include_self, shape, index_shape):
    arr = rng.integers(0, 9, shape)
    indices = rng.integers(-shape[1], shape[1], index_shape)
    values = rng.integers(0, 3, (*index_shape[:2], shape[2]))
    arguments = arr.astype(dtype), indices, values.astype(dtype), 1, "add", include_self
    outer, _, inner = np.indices(values.shape)
    if not include_self:
        arr[outer, indices, inner] = 0
    np.add.at(arr, (outer, indices, inner), values)
    assert_array_equal(oarlock.put_along_axis(*arguments), arr.astype(dtype), strict=True)

    indices[-1, -1, -1] = shape[1]
    with pytest.raises(IndexError, match=f"holds {shape[1]},"):
        oarlock.put_along_axis(*arguments)
