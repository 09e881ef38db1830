import bisect
import importlib
import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays

REALS = INTEGERS + FLOATS
NAN, INF = math.nan, math.inf


def search(backend, table, values, sorter=None, **options):
    table, values, sorter = backend.put((table, values, sorter))
    return backend.get(oarlock.searchsorted(table, values, sorter=sorter, **options))


def by_rows(table, values, side="left"):
    return np.array([np.searchsorted(t, v, side) for t, v in zip(table, values, strict=True)])


def exact(array):
    """Python compares its integers and floats by exact value. NaN goes last."""
    numbers = array.tolist() if array.dtype in INTEGERS else array.astype(float).tolist()
    return [(1, 0) if math.isnan(number) else (0, number) for number in numbers]


def landmarks(dtype):
    """Ascending values of `dtype` at and beside the limits of every dtype."""
    powers = [0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64]
    whole = {sign * (2**p + step) for p in powers for step in (-1, 0, 1) for sign in (-1, 1)}
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return np.array(sorted(n for n in whole if info.min <= n <= info.max), dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0.0, 0.1, 0.5, 127.5, 2.0**63 - 1024, info.smallest_subnormal, info.max, INF, NAN]
    numbers = [float(n) for n in whole] + [sign * float(n) for n in sizes for sign in (-1, 1)]
    with np.errstate(over="ignore"):
        return np.sort(numbers).astype(dtype)


def test_nan_is_last_and_infinities_are_ordinary(backend):
    table, values = [-2, 6, NAN, -NAN], [-INF, 6, INF, NAN]
    table, values = np.array(table), np.array(values)
    assert search(backend, table, values).tolist() == [0, 1, 2, 2]
    assert search(backend, table, values, right=True).tolist() == [0, 2, 2, 4]
    assert search(backend, np.array([1, 3, INF]), np.array([INF])).tolist() == [2]


def test_large_integers_are_not_compared_as_floats(backend):
    table = np.arange(4, dtype=np.uint64) + np.uint64(2**53)
    assert search(backend, table, np.array([2**53 + 1])).tolist() == [1]
    table = np.array([2**24, 2**24 + 1])
    assert search(backend, table, np.float32([2**24]), right=True).tolist() == [1]


@pytest.mark.parametrize("table_dtype", REALS, ids=str)
def test_every_pair_of_dtypes_compares_by_exact_value(backend, table_dtype):
    table = landmarks(table_dtype)
    keys = exact(table)
    for values in map(landmarks, filter(backend.supports, REALS)):
        for side, find in (("left", bisect.bisect_left), ("right", bisect.bisect_right)):
            expected = [find(keys, value) for value in exact(values)]
            assert search(backend, table, values, side=side).tolist() == expected, values.dtype


def test_sorter(backend):
    table, values = np.array([30, 10, 20]), np.array([35, 15])
    assert search(backend, table, values, np.array([1, 2, 0])).tolist() == [3, 1]


@pytest.mark.parametrize(("length", "bad"), [(3, 7), (3, -1), (20_000, 20_000)])
def test_a_bad_sorter_leaves_the_output_untouched(backend, length, bad):
    sorter = np.arange(length)
    sorter[-1] = bad
    table, values, sorter = backend.put((np.arange(length), np.array([0, 35]), sorter))
    out = backend.put(np.full(2, -1)) if backend.mutable else None
    with backend.raises(IndexError, match=f"sorter holds {bad},"):
        oarlock.searchsorted(table, values, sorter=sorter, out=out)
    assert out is None or backend.get(out).tolist() == [-1, -1]


def test_a_strided_output_keeps_its_gaps():
    buffer = np.full(6, -1)
    oarlock.searchsorted(np.array([10, 20, 30]), np.array([25, 5, 35]), out=buffer[::2])
    assert buffer.tolist() == [2, -1, 0, -1, 3, -1]


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        (((), (2,)), {}, "sorted_sequence has rank 0"),
        (((2, 3), (3, 3)), {}, r"values must have shape \[2, any\], not \[3, 3\]"),
        (((2, 3), (2,)), {}, "values must have shape"),
        (((3,), (2,)), {"sorter": np.arange(4)}, r"sorter must have shape \[3\]"),
        (((3,), (2,)), {"side": "middle"}, "side is 'middle'"),
        (((3,), (2,)), {"side": "left", "right": True}, "side is 'left', but right is true"),
    ],
)
def test_bad_arguments(shapes, options, message):
    out = np.full(shapes[1], -1)
    with pytest.raises(ValueError, match=message):
        oarlock.searchsorted(np.zeros(shapes[0]), np.zeros(shapes[1]), out=out, **options)
    assert (out == -1).all()


def test_bucketize_needs_one_row():
    with pytest.raises(ValueError, match=r"bucketize: sorted_sequence must have shape \[any\]"):
        oarlock.bucketize(np.zeros((2, 3)), np.zeros((2, 3)))


def test_a_table_past_32_bits_is_neither_copied_nor_scanned():
    table, values = np.broadcast_to(np.float32(1), 2**40), np.float32([0, 1, 2] * 20)
    assert oarlock.searchsorted(table, values, right=True).tolist() == [0, 2**40, 2**40] * 20
    with pytest.raises(ValueError, match="out_int32 cannot hold"):
        oarlock.searchsorted(table, values, out_int32=True)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize(("length", "queries"), [(50, 5000), (3000, 5000), (300_000, 20_000)])
def test_long_rows_sorted_or_not(backend, rng, dtype, length, queries):
    table, values = (rng.uniform(0, 250, count).astype(dtype) for count in (length, queries))
    unsorted = search(backend, table, values)
    assert ((unsorted >= 0) & (unsorted <= length)).all()
    sorter = np.argsort(table, kind="stable")
    expected = np.searchsorted(table[sorter], values)
    assert_array_equal(search(backend, table, values, sorter), expected)
    assert_array_equal(search(backend, table[sorter], values), expected)
    assert_array_equal(search(backend, table[sorter], np.sort(values)), np.sort(expected))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize(
    ("rows", "length", "queries"),
    [(1, 70_000, 300_000), (1, 600_001, 300_000), (3, 300_000, 100_000), (3000, 333, 50)],
)
def test_enough_queries_to_fill_a_gpu(backend, rng, dtype, rows, length, queries):
    if not backend.on_cpu and not backend.place.startswith("cuda"):
        length, queries = length // 10, queries // 10  # a simulated one is small, and slow
    table = np.sort(rng.integers(0, 60_000, (rows, length))).astype(dtype)
    values = rng.integers(-99, 60_099, (rows, queries)).astype(dtype)
    expected = by_rows(table.astype(int), values.astype(int), "right")
    assert_array_equal(search(backend, table, values, right=True), expected)
    assert_array_equal(search(backend, table, np.sort(values), right=True), np.sort(expected))


@pytest.mark.parametrize("dtype", ["int16", "float32", "int64", "float64"])
def test_sorted_queries_that_leap_and_stall(backend, rng, dtype):
    length = 600_001 if backend.on_cpu or backend.place.startswith("cuda") else 70_001
    table = np.sort(rng.normal(0, 5000, length).clip(-20_000, 20_000)).astype(dtype)[1:]
    values = np.sort(rng.standard_cauchy(length).clip(-30, 30) * 1000).astype(dtype)
    assert_array_equal(search(backend, table, values), np.searchsorted(table, values))


@given(
    st.sampled_from(["int8", "int32", "float16", "float32", "float64"]),
    st.tuples(st.integers(1, 5), st.integers(0, 300), st.integers(0, 300)),
    st.sampled_from([1, 2, -1]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_matches_numpy(backend, dtype, sizes, step, right, seed):
    rng, (rows, length, queries) = np.random.default_rng(seed), sizes
    table = np.zeros((rows, 2 * length), dtype)[:, ::step][:, :length]
    table[...] = np.sort(rng.integers(-50, 50, table.shape))
    values = rng.integers(-60, 60, (rows, queries)).astype(dtype)
    side = "right" if right else "left"
    assert_array_equal(search(backend, table, values, right=right), by_rows(table, values, side))
    buckets = oarlock.bucketize(backend.put(values), backend.put(table[0]), True, right)
    expected = np.searchsorted(table[0], values, side).astype(np.int32)
    assert_array_equal(backend.get(buckets), expected, strict=True)


@pytest.mark.peers
@pytest.mark.parametrize("name", ["torch", "paddle"])
@pytest.mark.parametrize("right", [False, True])
def test_matches_peers(rng, name, right):
    peer = importlib.import_module(name)
    tensor = peer.tensor if name == "torch" else peer.to_tensor
    table, values = (tensor(rng.integers(0, 99, (3, 4, n)).astype("float32")) for n in (70, 50))
    options = {"right": right, "sorter": peer.argsort(table)}
    ours = oarlock.searchsorted(table, values, **options)
    assert_array_equal(ours.numpy(), peer.searchsorted(table, values, **options).numpy())
    bounds = tensor(np.arange(0, 99, 7, dtype=np.float32))
    ours = oarlock.bucketize(values, bounds, right=right)
    assert_array_equal(ours.numpy(), peer.bucketize(values, bounds, right=right).numpy())


@pytest.mark.gpu
@pytest.mark.parametrize(("length", "queries"), [(9, 9), (999, 500_000), (999_999, 999_999)])
def test_graph_capture_and_replay(rng, length, queries):
    def draw():
        table = rng.random(length, np.float32)
        return table, rng.random(queries, np.float32), np.argsort(table)

    assert_replays(
        lambda table, values, sorter: oarlock.searchsorted(table, values, sorter=sorter),
        lambda table, values, sorter: np.searchsorted(table[sorter], values),
        draw,
    )


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(7, 9), (700, 900)])
def test_bucketize_in_a_graph(rng, shape):
    assert_replays(
        oarlock.bucketize,
        lambda x, bounds: np.searchsorted(bounds, x),
        lambda: [rng.random(shape, np.float32), np.sort(rng.random(15))],
    )
