"""Each route of the selection and the sort, on the data that is hardest for it."""

import importlib

import numpy as np
import pytest

import oarlock
from backends import BFLOAT16, NumPy, Own, available

DTYPES = [np.dtype("uint8"), BFLOAT16, np.dtype("float32"), np.dtype("int64"), np.dtype("float64")]


@pytest.fixture(params=[each for each in available() if each.values[0][0] in (NumPy, Own)])
def device(request):
    """One kind of tensor for each device."""
    cls, place = request.param
    return cls(place, place)


@pytest.fixture(params=[each for each in available() if each.id.startswith(("cuda", "sim"))])
def gpu(request):
    cls, place = request.param
    return cls(place, place)


def patterns(rng, length, dtype):
    """One row of each kind. The first is the most mixed, for tests that can afford only one."""
    noise = rng.standard_normal(length)
    spread = np.abs(noise) * 50 if dtype.kind == "u" else noise * 1e4
    rows = [spread, np.sort(spread), np.sort(spread)[::-1], np.full(length, 7), noise > 1]
    # The best elements fall to few threads, whose minima then make a poor ceiling.
    rows.append(np.where(np.arange(length) % 64 == 0, spread + 100, 0))
    rows = np.stack(rows).astype(dtype)
    # Neighbouring bit patterns beside an outlier share their leading digits.
    steps = rng.integers(0, min(length, 100), length).astype(f"u{dtype.itemsize}")
    cluster = (np.full(length, 100, dtype).view(steps.dtype) + steps).view(dtype)
    cluster[length // 2] = 0 if dtype.kind == "u" else -1e18
    mixed = rows[0].copy()
    if dtype.kind not in "iu":
        odd = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]).astype(dtype)
        mixed[::7] = rng.choice(odd, len(mixed[::7]))
    return np.concatenate([[mixed, cluster], rows])


def stable_order(x, descending=False):
    x = x.astype(np.float32) if x.dtype == BFLOAT16 else x
    if not descending:
        return np.argsort(x, kind="stable")
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]


def assert_ranked(x, order, values, indices):
    np.testing.assert_array_equal(indices, order)
    assert values.tobytes() == np.take_along_axis(x, order, -1).tobytes()


def check_sorts(x, put=np.asarray, get=np.asarray):
    descending, there = x.shape[-1] % 2 == 1, put(x)
    found = oarlock.sort(there, -1, descending), oarlock.argsort(there, -1, descending)
    assert_ranked(x, stable_order(x, descending), *map(get, found))


def check_selections(x, k, put=np.asarray, get=np.asarray):
    there, rank = put(x), x.shape[-1] - k
    assert_ranked(x, stable_order(x, True)[..., :k], *map(get, oarlock.topk(there, k)))
    found = oarlock.kthvalue(there, rank, -1, True)
    assert_ranked(x, stable_order(x)[..., rank - 1 : rank], *map(get, found))


@pytest.mark.parametrize("sign", "+-")
@pytest.mark.parametrize(
    ("route", "length", "k", "interleaved"),
    [
        ("tiles", 5, 2, False),
        ("tiles", 250, 9, False),
        ("pour", 60, 4, False),
        ("check_ties", 200, 20, False),
        ("outer_tiles", 30, 4, True),
        ("panels", 300, 4, True),
        ("outer_panels", 300, 4, True),
        ("line_buffer", 301, 4, True),
        ("few", 1001, 1, False),
        ("shortlist", 20001, 150, False),
        ("samples", 9001, 600, False),
        ("common_keys", 5000, 4000, False),
        ("presorted", 3000, 2000, False),
        ("counting", 170001, 100000, False),
        ("narrow_words", 2000, 1000, False),
        ("half_words", 9000, 5000, False),
    ],
)
def test_cpu_route(routes, rng, sign, route, length, k, interleaved):
    with routes(f"{sign}rank.{route}"):
        for dtype in DTYPES[:2] if route == "counting" else DTYPES:
            x = patterns(rng, length, dtype)
            x = np.asfortranarray(np.stack([x, x[::-1], x], 1)) if interleaved else x
            check_sorts(x)
            check_selections(x, k)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_one_long_row_on_all_threads(rng, dtype):
    x = patterns(rng, 270000, dtype)[:1]
    check_sorts(x)
    for k in (40, 9000):
        check_selections(x, k)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("route", "rows", "length"),
    [
        ("block_sort", 8, 3000),
        ("merge_by_search", 8, 2049),
        ("merge_by_search", 1, 20000),
        ("merge_in_pairs", 3, 17001),
        ("radix_sort", 8, 2000),
        ("radix_sort", 1, 70001),
    ],
)
def test_gpu_sort(gpu, routes, rng, dtype, route, rows, length):
    with routes(f"+rank.{route}"):
        check_sorts(patterns(rng, length, dtype)[:rows], gpu.put, gpu.get)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("choice", "rows", "length", "k"),
    [
        ("+rank.lanes", 8, 5, 2),
        ("+rank.lanes", 8, 250, 9),
        ("-rank.lanes", 8, 200, 9),
        ("+rank.sort", 8, 1001, 20),
        ("+rank.block_select", 8, 1001, 20),
        ("+rank.block_select", 2, 9001, 2100),
        ("+rank.minima", 8, 20001, 3),
        ("+rank.minima", 8, 20001, 150),
        ("+rank.minima", 1, 400001, 40),
        ("+rank.one_rank", 8, 3001, 1000),
        ("+rank.radix_select", 8, 9001, 2100),
    ],
)
def test_gpu_selection(gpu, routes, rng, dtype, choice, rows, length, k):
    with routes(choice):
        check_selections(patterns(rng, length, dtype)[:rows], k, gpu.put, gpu.get)


@pytest.mark.parametrize(("length", "k"), [(100, 3), (100, 100), (6000, 3), (6000, 6000)])
def test_middle_axis(device, rng, length, k):
    x = patterns(rng, length, np.dtype("float32")).reshape(2, 4, length)
    found = device.get(oarlock.topk(device.put(x.swapaxes(1, 2).copy()), k, 1))
    assert_ranked(x, stable_order(x, True)[..., :k], *(part.swapaxes(1, 2) for part in found))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("length", [2, 17, 66, 961, 962, 2000, 140000])
def test_rows_in_order_or_one_step_from_it(rng, dtype, length):
    row = np.sort(patterns(rng, length, dtype)[0].astype(np.float64), kind="stable").astype(dtype)
    distinct = np.arange(length).astype(dtype)
    rows = np.stack([row, distinct, np.roll(distinct, 1), np.roll(distinct, -1)])
    plateau = np.minimum(np.arange(length) * 4 // length, 2).astype(dtype)
    alike = [np.tile(each, (20, 1)) for each in rows if length < 100]
    for x in [*rows, *rows[:, ::-1], plateau[::-1], *alike]:
        for descending in (False, True):
            found = oarlock.sort(x, -1, descending), oarlock.argsort(x, -1, descending)
            assert_ranked(x, stable_order(x, descending), *found)


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "uint32", "int64", "uint64"])
def test_every_network_on_ranges_that_just_fit_narrower_words(rng, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    spreads = [1, 2**16 - 1, 2**16, 2**32 - 1, 2**32, 0x7FE << 52, high - low]
    for length in [*range(9, 300, 8), *range(320, 1100, 64), 3000]:
        for spread in (spread for spread in spreads if spread <= high - low):
            for least in (low, high - spread):
                x = rng.integers(least, least + spread, length, dtype, endpoint=True)
                x[1:3] = least + spread, least
                np.testing.assert_array_equal(oarlock.sort(x), np.sort(x))
                np.testing.assert_array_equal(oarlock.sort(x, -1, True), np.sort(x)[::-1])


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
@pytest.mark.parametrize("rare", [0, 0.01, 0.05, 0.15])
def test_few_common_values_among_rare_ones(rng, dtype, rare):
    common = [-3.0, 0.0, -0.0, 2.0] + ([np.nan] if dtype.kind != "i" else [])
    x = rng.choice(common, (40, 4500))
    x = np.where(rng.random(x.shape) < rare, rng.normal(4, 5, x.shape), x).astype(dtype)
    assert_ranked(x, stable_order(x, True), *oarlock.topk(x, x.shape[1]))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(1, 300001, 1), (1, 20000001, 1), (70, 70001, 1), (5, 2000001, 1), (2, 200001, 3)]
)
def test_rows_too_long_for_the_simulator(dtype, shape):
    torch = importlib.import_module("torch")
    generator = torch.Generator("cuda").manual_seed(0)
    x = (torch.randn(shape, generator=generator, device="cuda") * 40).to(getattr(torch, dtype))
    if x.is_floating_point():
        x[:, ::7], x[:, ::11], x[:, ::13] = 0.0, -0.0, np.nan
    order, length = x.argsort(dim=1, stable=True), shape[1]

    def assert_ranks(first, last, values, indices):
        assert torch.equal(indices, order[:, first:last])
        expected = x.gather(1, indices)
        assert torch.equal(values.flatten().view(torch.uint8), expected.flatten().view(torch.uint8))

    assert_ranks(0, length, oarlock.sort(x, 1), oarlock.argsort(x, 1))
    for k in (300, length // 20, length // 2, length - 1):
        assert_ranks(0, k, *oarlock.topk(x, k, 1, largest=False))
        assert_ranks(k - 1, k, *oarlock.kthvalue(x, k, 1, keepdim=True))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize(
    "shape", [(1, 3000000, 1), (20, 150000, 1), (200, 15000, 1), (1, 150000, 20), (3, 1000, 1000)]
)
def test_gpu_workspace(dtype, shape):
    torch = importlib.import_module("torch")
    x = (torch.rand(shape, device="cuda") * 200).to(getattr(torch, dtype))

    def requested(when):
        return torch.cuda.memory_stats()[f"requested_bytes.all.{when}"]

    def share(op, *k):
        torch.cuda.reset_peak_memory_stats()
        before, results = requested("current"), op(x, *k, 1)
        moved = x.nbytes + requested("current") - before
        workspace = requested("peak") - requested("current")
        del results
        return (workspace - 2**20) / moved

    shares = [share(oarlock.sort), share(oarlock.argsort), share(oarlock.kthvalue, shape[1] // 2)]
    shares += [share(oarlock.topk, int(shape[1] * part)) for part in (0.1, 0.3, 0.4, 0.7, 1)]
    assert max(shares) <= 2, shares
    assert share(oarlock.topk, 5) <= (0.1 if shape[2] == 1 else 1)


@pytest.mark.gpu
@pytest.mark.large
def test_row_past_32_bit_indices():
    torch = importlib.import_module("torch")
    if torch.cuda.mem_get_info()[0] < 48 << 30:
        pytest.skip("needs a CUDA device with 48 GiB free")
    length = 2**31 + 1000
    x = torch.ones(length, dtype=torch.uint8, device="cuda")
    x[[5, length - 3]] = 9
    x[length - 2] = 0
    assert oarlock.topk(x, 3)[1].tolist() == [5, length - 3, 0]
    assert oarlock.kthvalue(x, length)[1].item() == length - 3
    order = oarlock.argsort(x)
    assert order[:2].tolist() == [length - 2, 0]
    assert order[-3:].tolist() == [length - 1, 5, length - 3]
    del x, order
    torch.cuda.empty_cache()
