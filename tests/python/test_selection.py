"""nonzero and masked_select, and through them the compact engine."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes

import oarlock
from backends import DTYPES, FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, laid_out


def nonzero(backend, x, **options):
    return backend.get(oarlock.nonzero(backend.put(x), **options))


def same(got, expected):
    np.testing.assert_array_equal(got, np.asarray(expected, np.int64), strict=True)


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS, *FLOATS], ids=str)
def test_each_dtype(backend, rng, dtype):
    mask = rng.random((30, 333)) < 0.3
    same(nonzero(backend, mask.astype(dtype)), np.argwhere(mask))


@pytest.mark.parametrize("share", [0, 0.001, 0.05, 0.5, 1])
def test_any_share_of_many_tiles(backend, rng, share):
    mask = rng.random((3, 211, 101)) < share
    same(nonzero(backend, mask), np.argwhere(mask))


@given(array_shapes(min_dims=1, max_dims=6, min_side=0, max_side=6), st.sampled_from(LAYOUTS))
def test_any_shape_and_strides(backend, shape, layout):
    x = laid_out(np.random.default_rng(0).integers(-1, 2, shape), layout)
    same(nonzero(backend, x), np.argwhere(x))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_and_subnormals_are_not_zero_but_minus_zero_is(backend, dtype):
    x = np.array([-0.0, np.nan, 0, 2, 0], dtype)
    x[4:].view(np.uint8)[0] = 1
    same(nonzero(backend, x), [[1], [3], [4]])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_complex_number_is_zero_if_both_parts_are(backend, dtype):
    same(nonzero(backend, np.array([complex(-0.0, -0.0), 1j, 0, 1], dtype)), [[1], [3]])


def test_any_nonzero_byte_is_true():
    same(oarlock.nonzero(np.uint8([2, 0, 128]).view(bool)), [[0], [2]])


def test_a_scalar_gives_one_empty_row_or_none(backend):
    assert tuple(oarlock.nonzero(backend.put(np.array(5))).shape) == (1, 0)
    assert tuple(oarlock.nonzero(backend.put(np.array(0))).shape) == (0, 0)


def test_a_scalar_has_no_columns(backend):
    with pytest.raises(ValueError, match="x is 0-d"):
        oarlock.nonzero(backend.put(np.array(5)), as_tuple=True)


def test_as_tuple_gives_the_columns(backend, rng):
    x = rng.integers(0, 2, (4, 5, 6))
    columns = oarlock.nonzero(backend.put(x), as_tuple=True)
    assert isinstance(columns, tuple)
    same([backend.get(column) for column in columns], x.nonzero())


def test_padding_and_limit(backend):
    x = np.array([[0, 3], [4, 0]])
    same(nonzero(backend, x, limit=1), [[0, 1]])
    for limit, rows, found in [(None, 4, 2), (9, 4, 2), (3, 3, 2), (1, 1, 1), (0, 0, 0)]:
        indices, count = oarlock.nonzero(backend.put(x), limit=limit, padded=True)
        same(backend.get(indices), np.array([[0, 1], [1, 0], [-1, -1], [-1, -1]])[:rows])
        same(backend.get(count), [found])
    columns, count = oarlock.nonzero(backend.put(x), True, limit=3, padded=True)
    same([backend.get(column) for column in columns], [[0, 1, -1], [1, 0, -1]])


def test_a_negative_limit_is_refused():
    with pytest.raises(ValueError, match=r"nonzero: limit.*-2"):
        oarlock.nonzero(np.ones(3), limit=-2)


@pytest.mark.peers
def test_agrees_with_paddle_and_pytorch(rng):
    paddle, torch = map(importlib.import_module, ("paddle", "torch"))
    x = rng.integers(0, 2, (5, 6, 70)).astype(np.float32)
    same(oarlock.nonzero(x), paddle.nonzero(paddle.to_tensor(x)).numpy())
    same(oarlock.nonzero(x), torch.from_numpy(x).nonzero().numpy())
    same(oarlock.nonzero(x, True), [c.numpy() for c in paddle.nonzero(paddle.to_tensor(x), True)])


@pytest.mark.parametrize("shape", [(3, 8_193), (2, 3, 20_001), (9_000, 7), (5, 41, 1, 333)])
def test_rows_shorter_and_longer_than_a_tile(rng, shape):
    mask = rng.random(shape) < 0.9
    same(oarlock.nonzero(mask), np.argwhere(mask))


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore:Dynamo does not know")  # bincount breaks the graph to wait
def test_the_family_compiles_once_for_every_size():
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")

    def run(x, labels):
        return (
            oarlock.masked_select(x, x > 0, padded=True)[0],
            oarlock.median(x, 1),
            oarlock.quantile(x, [0.1, 0.7], 0),
            oarlock.histogram(x.detach(), 5),
            *oarlock.unique(labels, return_counts=True, axis=1, padded=True),
            *oarlock.unique_consecutive(labels, True, padded=True),
            *oarlock.bincount(labels[0], minlength=4, padded=True),
        )

    def check(rows, columns):
        x, labels = torch.randn(rows, columns, requires_grad=True), torch.randint(4, (2, columns))
        found = [function(x, labels) for function in (compiled, run)]
        gradients = [torch.autograd.grad(sum(r.sum() for r in each[:3]), x) for each in found]
        torch.testing.assert_close(*found)
        torch.testing.assert_close(*gradients)

    torch.compiler.reset()
    compiled = torch.compile(run, fullgraph=True, dynamic=True, backend="aot_eager")
    check(3, 6)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(8, 5)
    assert torch.compile(oarlock.bincount, backend="aot_eager")(torch.tensor([2])).tolist() == [
        0,
        0,
        1,
    ]


@pytest.mark.peers
def test_trimmed_results_stay_in_a_compiled_graph():
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")

    def run(x):
        return (
            oarlock.masked_select(x, x > 0),
            *oarlock.nonzero(x > 0, True),
            *oarlock.unique(x.detach().round(), return_counts=True),
            oarlock.unique_consecutive(x > 0, axis=1),
        )

    def check(*shape):
        x = torch.randn(shape, requires_grad=True)
        found = [function(x) for function in (compiled, run)]
        torch.testing.assert_close(*found)
        torch.testing.assert_close(*[torch.autograd.grad(each[0].prod(), x) for each in found])

    torch.compiler.reset()
    compiled = torch.compile(run, fullgraph=True, dynamic=True, backend="aot_eager")
    check(3, 6)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(8, 5)


@pytest.mark.gpu
def test_more_than_2_to_the_31_rows_on_a_gpu():
    torch = importlib.import_module("torch")
    x = torch.ones(2**31 + 8, dtype=torch.bool, device="cuda")
    x[5] = False
    indices = oarlock.nonzero(x)
    assert (len(indices), indices[-1].tolist()) == (2**31 + 7, [2**31 + 7])
    del indices
    x.zero_()[-3] = True
    assert oarlock.nonzero(x.view(-1, 8), limit=9).tolist() == [[2**28, 5]]


@pytest.mark.gpu
def test_in_a_graph(rng):
    assert_replays(
        lambda x: oarlock.nonzero(x, limit=500, padded=True)[0],
        lambda x: np.argwhere(x)[:500],
        lambda: [rng.random((300, 400)) < 0.01],
    )


def masked_select(backend, x, mask, **options):
    return backend.get(oarlock.masked_select(*backend.put((x, mask)), **options))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_masked_select_of_each_dtype(backend, rng, dtype):
    x, mask = rng.integers(0, 100, (30, 333)).astype(dtype), rng.random((30, 333)) < 0.3
    mask[5:20] = True
    np.testing.assert_array_equal(masked_select(backend, x, mask), x[mask], strict=True)


@given(mutually_broadcastable_shapes(num_shapes=2, min_side=0), st.sampled_from(LAYOUTS))
def test_masked_select_broadcasts_any_strides(backend, shapes, layout):
    rng = np.random.default_rng(0)
    x, mask = (np.asarray(rng.integers(0, 99, shape)) for shape in shapes.input_shapes)
    x, mask = laid_out(x, layout), laid_out(np.asarray(mask < 50), layout)
    whole, chosen = np.broadcast_arrays(x, mask)
    same(masked_select(backend, x, mask), whole[chosen])


def test_masked_select_pads_with_zeros_and_stops_at_the_limit(backend):
    x, mask = np.array([5, 6, 7, 8]), np.array([False, True, False, True])
    values, count = masked_select(backend, x, mask, limit=3, padded=True)
    same(values, [6, 8, 0])
    same(count, [2])
    same(masked_select(backend, x, mask, limit=1), [6])


def test_a_mask_must_be_bool_and_broadcast():
    with pytest.raises(TypeError, match=r"masked_select: mask.*int64"):
        oarlock.masked_select(np.ones(3), np.ones(3, np.int64))
    with pytest.raises(ValueError, match=r"x has shape \[3\] and mask has \[2\]"):
        oarlock.masked_select(np.ones(3), np.ones(2, bool))


@pytest.mark.peers
def test_masked_select_agrees_with_paddle_and_pytorch(rng):
    paddle, torch = map(importlib.import_module, ("paddle", "torch"))
    x, mask = rng.integers(0, 99, (5, 1, 70)), rng.random((6, 70)) < 0.5
    ours = oarlock.masked_select(x, mask)
    same(ours, paddle.masked_select(paddle.to_tensor(x), paddle.to_tensor(mask)).numpy())
    same(ours, torch.from_numpy(x).masked_select(torch.from_numpy(mask)).numpy())


@pytest.mark.peers
def test_neither_padding_nor_dropped_elements_get_a_gradient():
    torch = importlib.import_module("torch")
    x, mask = torch.ones(4, requires_grad=True), torch.tensor([False, True, True, True])
    for limit, expected in [(2, [0, 1, 1, 0]), (4, [0, 1, 1, 1])]:
        values, _ = oarlock.masked_select(x, mask, limit=limit, padded=True)
        assert torch.autograd.grad(values.sum(), x)[0].tolist() == expected
