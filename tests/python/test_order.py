"""sort, argsort, topk and kthvalue. test_order_routes.py has the long rows."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from backends import BFLOAT16, FLOATS, INTEGERS

NAN = float("nan")
ORDERED = [np.dtype(bool), *INTEGERS, *FLOATS]


def stable_order(x, axis, descending):
    x = x.astype(np.float32) if x.dtype == BFLOAT16 else x
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def assert_same_bits(ours, expected):
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    assert ours.tobytes() == expected.tobytes()


@st.composite
def rows(draw, backend):
    """A strided array whose bit patterns are often equal, or neighbours, and one of its axes."""
    dtype = draw(st.sampled_from([dtype for dtype in ORDERED if backend.supports(dtype)]))
    shape = draw(st.lists(st.integers(1, 6), max_size=2))
    axis = draw(st.integers(0, len(shape)))
    shape.insert(axis, draw(st.integers(1, 40) | st.integers(250, 600)))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    pool = np.frombuffer(rng.bytes(8 * draw(st.sampled_from([1, 4, 999]))), f"u{dtype.itemsize}")
    if dtype in FLOATS:
        odd = np.array([0.0, -0.0, NAN, -NAN, np.inf, -np.inf]).astype(dtype)
        pool = np.concatenate([pool, odd.view(pool.dtype)])
    steps = [draw(st.sampled_from([1, 1, 2, -1])) for _ in shape]
    spread = [extent * abs(step) for extent, step in zip(shape, steps, strict=True)]
    bits = rng.choice(pool, spread) ^ rng.integers(0, draw(st.integers(1, 3)), spread, pool.dtype)
    x = (bits & 1 if dtype.kind == "b" else bits).view(dtype)
    x = x[tuple(slice(None, None, step) for step in steps)]
    return x, axis - draw(st.sampled_from([0, len(shape)]))


@pytest.mark.filterwarnings("ignore:invalid value")  # NumPy's, on signalling NaNs
@given(data=st.data(), descending=st.booleans())
def test_all_agree_with_a_stable_sort(backend, data, descending):
    x, axis = data.draw(rows(backend))
    there, length = backend.put(x), x.shape[axis]
    order = stable_order(x, axis, descending)
    assert_same_bits(backend.get(oarlock.argsort(there, axis, descending)), order)
    values = backend.get(oarlock.sort(there, axis, descending))
    assert_same_bits(values, np.take_along_axis(x, order, axis))

    k = data.draw(st.integers(1, length))
    first = order.take(range(k), axis)
    kth = stable_order(x, axis, False).take([k - 1], axis)
    for found, indices in [
        (oarlock.topk(there, k, axis, descending), first),
        (oarlock.kthvalue(there, k, axis, True), kth),
    ]:
        assert_same_bits(backend.get(found[0]), np.take_along_axis(x, indices, axis))
        assert_same_bits(backend.get(found[1]), indices)


def test_lower_index_wins_a_tie(backend):
    x = backend.put(np.float32([4, 9, 4, 9, 4, 1]))
    assert backend.get(oarlock.topk(x, 3))[1].tolist() == [1, 3, 0]
    assert backend.get(oarlock.topk(x, 3, largest=False, sorted=False))[1].tolist() == [5, 0, 2]
    assert backend.get(oarlock.argsort(x, stable=False)).tolist() == [5, 0, 2, 4, 1, 3]
    assert [backend.get(oarlock.kthvalue(x, k))[1] for k in (2, 3, 4)] == [0, 2, 4]


@pytest.mark.parametrize("length", [200, 20000])
def test_nan_with_the_sign_bit_is_greatest(backend, length):
    x = (np.arange(length) % 7).astype(np.float32)
    x.view(np.uint32)[3] = 0xFFC00000
    order = backend.get(oarlock.argsort(backend.put(x)))
    assert [*order[:3], order[-1]] == [0, 7, 14, 3]
    assert backend.get(oarlock.topk(backend.put(x), 2))[1].tolist() == [3, 6]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nans_keep_their_order(backend, dtype):
    x = backend.put(np.array([8, NAN, -3, 5, NAN, 0]).astype(dtype))
    assert backend.get(oarlock.argsort(x)).tolist() == [2, 5, 3, 0, 1, 4]
    assert backend.get(oarlock.argsort(x, descending=True)).tolist() == [1, 4, 0, 3, 5, 2]


def test_infinity_is_an_ordinary_value(backend):
    x = backend.put(np.float32([-np.inf, 1, -np.inf, -np.inf]))
    assert backend.get(oarlock.topk(x, 3))[1].tolist() == [1, 0, 2]


def test_shapes(backend):
    x = backend.put(np.zeros((2, 3, 4), np.float32))
    assert tuple(oarlock.topk(x, 0, 1)[0].shape) == (2, 0, 4)
    assert tuple(oarlock.topk(x, 2, None)[1].shape) == (2, 3, 2)
    assert tuple(oarlock.kthvalue(x, 1, 1)[0].shape) == (2, 4)
    assert tuple(oarlock.kthvalue(x, 1, 0, keepdim=True)[1].shape) == (1, 3, 4)
    empty = backend.put(np.zeros((0, 3), np.float32))
    assert tuple(oarlock.sort(empty, 0).shape) == tuple(oarlock.argsort(empty).shape) == (0, 3)


def test_rank_0_is_one_element(backend):
    x = backend.put(np.float32(2.5))
    assert (backend.get(oarlock.sort(x)), backend.get(oarlock.argsort(x, 0))) == (2.5, 0)
    assert backend.get(oarlock.topk(x, 1)) == backend.get(oarlock.kthvalue(x, 1)) == (2.5, 0)


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("topk", (4,), "topk: k is 4, but x has only 3 elements along axis -1"),
        ("topk", (-1,), "topk: k is -1"),
        ("topk", (1, 2), "topk: axis 2 is out of range"),
        ("kthvalue", (0,), "kthvalue: k is 0"),
        ("kthvalue", (3, 0), "kthvalue: k is 3, but x has only 2 elements along axis 0"),
        ("sort", (-3,), "sort: axis -3 is out of range"),
        ("argsort", (2,), "argsort: axis 2 is out of range"),
    ],
)
def test_bad_argument_leaves_the_outputs(op, arguments, message):
    values, indices = np.full((2, 3), 7.0), np.full((2, 3), 7)
    out = {"sort": values, "argsort": indices}.get(op, (values, indices))
    with pytest.raises(ValueError, match=message):
        getattr(oarlock, op)(np.ones((2, 3)), *arguments, out=out)
    assert (values == 7).all()
    assert (indices == 7).all()


def test_complex_numbers_and_sorting_in_place_are_refused():
    with pytest.raises(TypeError, match="complex64"):
        oarlock.sort(np.ones(3, np.complex64))
    x = np.float32([3, 1, 2])
    with pytest.raises(ValueError, match="overlap"):
        oarlock.sort(x, out=x)
    assert x.tolist() == [3, 1, 2]


def test_strided_outputs_keep_their_gaps():
    values, indices = np.full(4, -1.0), np.full(4, -1)
    oarlock.topk(np.array([1.0, 5, 3]), 2, out=(values[::2], indices[::-2]))
    assert (values.tolist(), indices.tolist()) == ([5, -1, 3, -1], [-1, 2, -1, 1])


@pytest.mark.peers
@pytest.mark.parametrize("peer", ["paddle", "torch"])
@pytest.mark.parametrize(("shape", "axis"), [((7, 33), -1), ((3, 700, 5), 1), ((30000,), 0)])
def test_peers_agree(rng, peer, shape, axis):
    library = importlib.import_module(peer)
    distinct = library.asarray(rng.permutation(np.prod(shape)).reshape(shape).astype(np.float32))
    for op, arguments in [
        ("topk", (9, axis)),
        ("topk", (9, axis, False)),
        ("kthvalue", (9, axis)),
        ("kthvalue", (9, axis, True)),
    ]:
        theirs = getattr(library, op)(distinct, *arguments)
        for ours, expected in zip(getattr(oarlock, op)(distinct, *arguments), theirs, strict=True):
            assert_same_bits(ours.numpy(), expected.numpy())
    tied = library.asarray(rng.integers(0, 9, shape).astype(np.float32))
    for descending in (False, True):
        theirs = library.argsort(tied, axis=axis, descending=descending, stable=True).numpy()
        assert_same_bits(oarlock.argsort(tied, axis, descending).numpy(), theirs)
        values = oarlock.sort(tied, axis, descending).numpy()
        assert_same_bits(values, np.take_along_axis(tied.numpy(), theirs, axis))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(500, 64), (4, 3000), (2, 300000)])
def test_graph_capture_and_replay(rng, shape):
    torch = importlib.import_module("torch")
    x, middle = torch.zeros(shape, device="cuda"), shape[1] // 2

    def run():
        top, median = oarlock.topk(x, 20, largest=False)[1], oarlock.kthvalue(x, middle + 1)[1]
        return oarlock.sort(x), oarlock.argsort(x), top, median

    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = run()
    for _ in range(2):
        fresh = rng.standard_normal(shape, np.float32)
        x.copy_(torch.from_numpy(fresh))
        graph.replay()
        order = stable_order(fresh, -1, False)
        expected = np.take_along_axis(fresh, order, -1), order, order[:, :20], order[:, middle]
        for ours, theirs in zip(results, expected, strict=True):
            assert_same_bits(ours.cpu().numpy(), theirs)
