"""Each route of the GPU's movement, indexing and search, forced by name or reached by a shape."""

import contextlib
import threading

import ml_dtypes
import numpy as np
import pytest

import oarlock
from backends import Own, available
from graphs import assert_replays


@pytest.fixture(params=[each for each in available() if each.values[0][0] is Own])
def device(request):
    cls, place = request.param
    return cls(place, place)


@pytest.fixture
def routes(routes, device):
    """OpenCL has kernels of its own, which get the same inputs and have no routes to force."""
    return (lambda *_: contextlib.nullcontext()) if device.place.startswith("opencl") else routes


def small_numbers(rng, shape, dtype):
    """They add up exactly in any order."""
    return rng.integers(0, 4, shape).astype(dtype)


def skewed(device, array):
    """On the device, one element past an aligned address."""
    memory = device.put(np.concatenate([array.ravel()[:1], array.ravel()]))
    return memory.as_strided(array.shape, [step // array.itemsize for step in array.strides], 1)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("choice", ["+copy.transpose", "-copy.transpose"])
@pytest.mark.parametrize(
    ("shape", "perm"),
    [
        ((132, 260), (1, 0)),
        ((1100, 16), (1, 0)),
        ((2, 12, 1100), (0, 2, 1)),
        ((44, 52, 4), (2, 1, 0)),
    ],
)
def test_transposes_through_shared_memory(device, routes, rng, shape, perm, choice, dtype):
    x = rng.integers(0, 256, shape).astype(dtype)
    there = device.put(x)
    with routes("+copy.shared", choice):
        result = oarlock.transpose(there, perm)
    np.testing.assert_array_equal(device.get(result), x.transpose(perm))


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize("width", [2, 3, 7, 16, 17, 33, 1920, 9001])
def test_roll_of_narrow_rows(device, rng, dtype, width):
    x = rng.integers(0, 256, (9001 // width + 1, width)).astype(dtype)
    for there in (device.put(x), skewed(device, x)):
        for shift in (0, 1, -1, width // 2):
            rolled = device.get(oarlock.roll(there, shift, 1))
            np.testing.assert_array_equal(rolled, np.roll(x, shift, 1))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "float64", "complex128"])
@pytest.mark.parametrize(
    "shape", [(70, 9, 45), (3, 5, 700), (900, 2, 3), (5, 4, 3), (40, 3, 2, 50)]
)
def test_concat_of_many_permuted_inputs(device, rng, shape, dtype):
    for axis in (0, 1, -1):
        x = []
        for extra in rng.integers(0, 3, 37):
            extents = np.array(shape)
            extents[axis] += extra
            x.append(np.flip(rng.integers(0, 256, extents).astype(dtype, "F"), int(extra)))
        joined = device.get(oarlock.concat(device.put(x), axis))
        np.testing.assert_array_equal(joined, np.concatenate(x, axis))


@pytest.mark.parametrize(
    ("shape", "dtype", "index_shape", "order"),
    [
        ((3, 9001, 1), "uint8", (3, 20_001, 1), "C"),
        ((2, 70_001, 1), "float32", (2, 15_000, 1), "C"),  # longer than shared memory
        ((1, 20_001, 1), "float32", (1, 15_000, 1), "C"),
        ((2, 700, 37), "int16", (2, 800, 37), "C"),
        ((2, 700, 37), "int64", (2, 800, 37), "F"),
        ((1, 900, 3), "float32", (1, 7000, 1), "C"),
    ],
)
def test_takes_from_tiles(device, routes, rng, shape, dtype, index_shape, order):
    x = rng.integers(1, 256, shape).astype(dtype, order)
    indices = rng.integers(-shape[1], shape[1], index_shape, np.int32 if order == "F" else np.int64)
    with routes("+take.tiles"):
        taken = oarlock.take_along_axis(device.put(x), device.put(indices), 1)
    np.testing.assert_array_equal(device.get(taken), np.take_along_axis(x, indices, 1))

    indices[-1, -1, -1] = shape[1]
    with routes("+take.tiles"), device.raises(IndexError, match=f"holds {shape[1]}"):
        oarlock.take_along_axis(device.put(x), device.put(indices), 1)


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize(
    ("shape", "index_shape"),
    [
        ((41, 1001, 1), (41, 700, 1)),
        ((41, 1001, 1), (41, 3, 1)),
        ((1, 30_000, 8), (1, 40_000, 1)),
        ((1, 200, 1), (1, 40_000, 1)),
        ((1, 100_001, 1), (1, 100_000, 1)),
    ],
)
def test_put_adds(device, rng, shape, index_shape, dtype, include_self):
    arr = small_numbers(rng, shape, dtype)
    values = small_numbers(rng, (*index_shape[:2], shape[2]), dtype)
    if dtype == "int64":  # carries between the halves
        values = rng.integers(-(2**33), 2**33, values.shape)
    indices = rng.integers(-shape[1], shape[1], index_shape)
    where = (np.arange(shape[0])[:, None, None], indices, np.arange(shape[2]))
    expected = arr.copy()
    if not include_self:
        expected[where] = 0
    np.add.at(expected, where, values)
    result = oarlock.put_along_axis(*device.put([arr, indices, values]), 1, "add", include_self)
    np.testing.assert_array_equal(device.get(result), expected)


FLOAT_SUMS = {
    "short lines": ((300, 50, 1), (300, 70, 1)),
    "many to a tile": ((2, 100, 1), (2, 9_000, 1)),
    "few to a tile": ((3, 9_000, 1), (3, 60, 1)),
    "a long line": ((1, 100_001, 1), (1, 90_000, 1)),
    "long columns": ((2, 20_001, 3), (2, 50_000, 3)),
    "a crowd in bins": ((1, 200, 1), (1, 70_000, 1)),
    "a crowd to sort": ((1, 6, 1), (1, 300_000, 1)),
    "narrow rows": ((2, 3_000, 3), (2, 70_000, 1)),
    "wide rows": ((1, 900, 21), (1, 40_000, 1)),
    "a few rows": ((1, 6, 8), (1, 70_000, 1)),
    "a large table": ((1, 66_000, 128), (1, 2_000, 1)),
}


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize(("shape", "index_shape"), FLOAT_SUMS.values(), ids=FLOAT_SUMS)
def test_float_sums_are_accurate_and_repeatable(device, rng, shape, index_shape, dtype):
    info, length = ml_dtypes.finfo(dtype), shape[1]
    # Each element has a magnitude of its own, and the first ones get most of the values.
    scales = np.resize([1, float(info.smallest_subnormal) * 8, 1e30, 1e-20], length)
    indices = ((length + 1) ** rng.random(index_shape)).astype(int) - 1
    arr = (rng.standard_normal(shape) * scales[:, None]).astype(dtype)
    values = (rng.standard_normal((*index_shape[:2], shape[2])) * scales[indices]).astype(dtype)
    indices[0, :6] = np.array([3, 3, 4, 4, 5, 5])[:, None]
    values[0, :6, 0] = [np.inf, -np.inf, np.inf, np.inf, np.nan, 1]
    arr[-1, 2], values[-1] = -0.0, np.where(indices[-1] == 2, -0.0, values[-1])

    where = (np.arange(shape[0])[:, None, None], indices, np.arange(shape[2]))
    exact, terms = arr.astype(np.longdouble), values.astype(float)
    magnitudes = abs(arr.astype(float))
    with np.errstate(invalid="ignore"):
        np.add.at(exact, where, terms.astype(np.longdouble))
        np.add.at(magnitudes, where, abs(terms))
    arguments = (*device.put([arr, indices, values]), 1, "add")
    ours = device.get(oarlock.put_along_axis(*arguments))
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(ours[~finite].astype(float), exact[~finite])
    allowed = 16 * float(min(info.eps, 2**-23)) * magnitudes + float(info.eps) * abs(exact)
    assert (abs(ours[finite].astype(float) - exact[finite]) <= allowed[finite]).all()
    assert np.signbit(ours[-1, 2].astype(float)).all()

    # Neither the order of threads nor the output's origin or address changes a bit.
    for out in (None, skewed(device, np.zeros_like(arr))):
        again = device.get(oarlock.put_along_axis(*arguments, out=out))
        assert again.tobytes() == ours.tobytes()

    indices[-1, -1, -1] = length
    with device.raises(IndexError, match=f"holds {length}"):
        oarlock.put_along_axis(*device.put([arr, indices, -values]), 1, "add", out=out)
    assert device.get(out).tobytes() == ours.tobytes()


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
@pytest.mark.parametrize(
    ("shape", "index_shape", "reach"),
    [
        ((1, 300_001, 1), (1, 250_001, 1), 300_001),
        ((2, 90_001, 3), (2, 70_001, 3), 40),
        ((1, 70_001, 3), (1, 70_000, 1), 70_001),
        ((1, 2_200_000, 1), (1, 2_150_000, 1), 2_200_000),
    ],
)
def test_the_last_of_many_values_wins(device, rng, shape, index_shape, reach, dtype):
    arr = rng.integers(0, 256, shape).astype(dtype)
    values = rng.integers(0, 256, (*index_shape[:2], shape[2])).astype(dtype)
    indices = rng.integers(-reach, reach, index_shape)
    result = oarlock.put_along_axis(*device.put([arr, indices, values]), 1)
    np.testing.assert_array_equal(
        device.get(result), oarlock.put_along_axis(arr, indices, values, 1)
    )

    strided = oarlock.put_along_axis(*device.put([np.asfortranarray(arr), indices, values]), 1)
    np.testing.assert_array_equal(device.get(strided), device.get(result))

    indices[-1, -1, -1] = shape[1]
    out = device.put(arr)
    with device.raises(IndexError, match=f"holds {shape[1]}"):
        oarlock.put_along_axis(*device.put([arr, indices, values]), 1, out=out)
    np.testing.assert_array_equal(device.get(out), arr)


@pytest.mark.parametrize("reduce", ["assign", "add"])
@pytest.mark.parametrize(
    ("shape", "count"), [((2_900_000, 1), 40_000), ((300, 1), 70_000), ((66_000, 128), 2_000)]
)
def test_put_while_its_indices_are_rewritten(device, rng, shape, count, reduce):
    arr = skewed(device, np.zeros(shape, np.float16))
    values = device.put(np.ones((count, shape[1]), np.float16))
    indices, *others = device.put(list(rng.integers(0, shape[0], (3, count, 1))))
    stop = threading.Event()

    def rewrite():
        while not stop.is_set():
            for other in others:
                oarlock.flip(other, 0, out=indices)
            device.synchronize()  # or the queue grows faster than the device works

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        results = [oarlock.put_along_axis(arr, indices, values, 0, reduce) for _ in range(2)]
    finally:
        stop.set()
        writer.join()
    if reduce == "assign":  # anything else was read from outside the values
        assert all(np.isin(device.get(result), [0, 1]).all() for result in results)
    assert not device.get(arr).any() and device.get(values).all()


@pytest.mark.parametrize("reduce", ["assign", "add"])
@pytest.mark.parametrize("count", [1, 70])
@pytest.mark.parametrize("shape", [(50, 7, 9), (3000, 3, 8), (40, 300, 4)])
def test_put_with_indices_that_repeat_along_the_last_axis(device, rng, shape, count, reduce):
    arr = small_numbers(rng, (*shape[:2], 2 * shape[2]), "float32")[..., ::2]
    values = small_numbers(rng, (count, *shape[1:]), "float32")
    indices = rng.integers(0, shape[0], (count, shape[1], 1))
    for form in (arr, arr.copy()):
        expected = oarlock.put_along_axis(form, indices, values, 0, reduce)
        result = oarlock.put_along_axis(*device.put([form, indices, values]), 0, reduce)
        np.testing.assert_array_equal(device.get(result), expected)


@pytest.mark.parametrize("step", [1, -2])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(1, 500_001, 1), (3, 200_000, 1), (1, 70_000, 3), (1, 3000, 256)]
)
def test_argmax_in_parts(device, rng, shape, dtype, step):
    """Each call finds the counters as the one before left them."""
    x = rng.integers(0, 250, shape).astype(dtype)[:, ::step]
    there = device.put(x)
    results = device.get([oarlock.argmax(there, 1), oarlock.argmin(there, 1)])
    np.testing.assert_array_equal(results, [x.argmax(1), x.argmin(1)])


@pytest.mark.gpu
def test_argmax_in_parts_on_many_streams(rng):
    """More streams than have counters of their own."""
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(rng.standard_normal((96, 1_000_000), np.float32)).cuda()
    torch.cuda.synchronize()
    results = []
    for i, row in enumerate(x):
        with torch.cuda.stream(torch.cuda.Stream(priority=-(i % 3))):
            results.append(oarlock.argmax(row))
    torch.cuda.synchronize()
    assert torch.equal(torch.stack(results), x.argmax(1))


@pytest.mark.gpu
def test_argmax_in_parts_replays(rng):
    assert_replays(
        lambda x: oarlock.argmax(x, 1),
        lambda x: x.argmax(1),
        lambda: [rng.standard_normal((2, 500_000), np.float32)],
    )


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize(
    ("choices", "rows", "length", "queries"),
    [
        ("+copies -batches", 2, 5000, 3001),
        ("+copies +batches", 2, 7000, 7001),
        ("+copies", 600, 3, 30),
        ("-copies +tree", 1, 300, 7001),
        ("-copies +tree -stored +sectors +nearby", 1, 5001, 7001),
        ("+tree +stored", 1, 300_001, 7001),
        ("+tree +stored -sectors", 3, 90_000, 2301),
        ("-copies +tree", 140, 700, 301),
        ("-copies -tree", 140, 700, 31),
    ],
)
def test_searches(device, routes, rng, dtype, choices, rows, length, queries):
    table = np.sort(rng.integers(-30_000, 30_000, (rows, length)).astype(dtype))
    values = rng.integers(-31_000, 31_000, (rows, queries)).astype(dtype)
    values[:, : queries // 2].sort()
    with routes(*(f"{choice[0]}search.{choice[1:]}" for choice in choices.split())):
        places = oarlock.searchsorted(device.put(table), device.put(values))
    np.testing.assert_array_equal(device.get(places), oarlock.searchsorted(table, values))
