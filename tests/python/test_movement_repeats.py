"""pad, tile and repeat_interleave."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

import oarlock
from graphs import assert_replays
from views import LAYOUTS, assert_same_bits, laid_out, random_bits

NUMPY_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


@st.composite
def arrays(draw, least_rank=0):
    """A strided array, and a generator."""
    shape = draw(array_shapes(min_dims=least_rank, max_dims=4, max_side=9))
    dtype = draw(st.sampled_from(["uint8", "int16", "int32", "int64", "complex128"]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return laid_out(random_bits(rng, shape, dtype), draw(st.sampled_from(LAYOUTS))), rng


@given(arrays(1), st.sampled_from(list(NUMPY_MODES)))
def test_pad_matches_numpy(backend, problem, mode):
    x, rng = problem
    widths = [rng.integers(0, n if mode == "reflect" else 2 * n + 2, 2).tolist() for n in x.shape]
    options = {"constant_values": 7} if mode == "constant" else {}
    ours = oarlock.pad(backend.put(x), np.ravel(widths), mode, 7)
    assert_same_bits(backend.get(ours), np.pad(x, widths, NUMPY_MODES[mode], **options))


@pytest.mark.parametrize(
    ("arguments", "options", "shape"),
    [
        ([1, 0], {}, (2, 3, 4, 6)),
        ([1, 0, 2, 0], {}, (2, 3, 6, 6)),
        ([1, 0, 2, 0], {"data_format": "NHWC"}, (2, 5, 5, 5)),
        ([1, 0], {"data_format": "NHWC"}, (2, 3, 4, 6)),
        ([1, 0, 0, 0, 0, 0, 0, 2], {}, (3, 3, 4, 7)),
        ([1, 0, 0, 0, 0, 0, 0, 2], {"pad_from_left_axis": False}, (4, 3, 4, 6)),
        ([], {}, (2, 3, 4, 5)),
    ],
)
def test_which_axes_a_list_pads(arguments, options, shape):
    assert oarlock.pad(np.ones((2, 3, 4, 5)), arguments, **options).shape == shape


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("constant", [3, 4, 0, 0]), ("reflect", [3, 4, 3, 2]), ("circular", [3, 4, 1, 2])],
)
def test_a_negative_width_crops_in_every_mode_and_rank(backend, mode, expected):
    ours = oarlock.pad(backend.put(np.int32([1, 2, 3, 4])), [-2, 2], mode)
    assert backend.get(ours).tolist() == expected


def test_padding_nothing_gives_the_value(backend):
    ours = oarlock.pad(backend.put(np.zeros((0, 2), np.int32)), [1, 1, 0, 0], value=-5)
    assert backend.get(ours).tolist() == [[-5, -5]] * 2


def test_a_large_integer_is_padded_exactly():
    assert oarlock.pad(np.int64([0]), [1, 0], value=2**62 + 1).tolist() == [2**62 + 1, 0]


@given(arrays(), st.lists(st.integers(0, 4), max_size=5))
def test_tile_matches_numpy(backend, problem, times):
    x, _ = problem
    assert_same_bits(backend.get(oarlock.tile(backend.put(x), times)), np.tile(x, times))


def test_tiling_more_axes_than_a_view_can_have(rng):
    x = random_bits(rng, [2] * 9, "uint8").T
    assert_same_bits(oarlock.tile(x, [2] * 9), np.tile(x, [2] * 9))


@pytest.mark.parametrize("item", range(1, 18))
def test_tiling_a_short_row_many_times(rng, item):
    x = random_bits(rng, (3, item), "uint8")
    assert_same_bits(oarlock.tile(x, [1, 777]), np.tile(x, [1, 777]))


@given(arrays(), st.sampled_from(["number", "one", "each"]), st.booleans())
def test_repeat_interleave_matches_numpy(backend, problem, kind, flat):
    x, rng = problem
    axis = None if flat or x.ndim == 0 else int(rng.integers(-x.ndim, x.ndim))
    count = 1 if kind != "each" else x.size if axis is None else x.shape[axis]
    repeats = rng.integers(0, 12, count, np.int32)
    passed = repeats[0] if kind == "number" else backend.put(repeats)
    ours = oarlock.repeat_interleave(backend.put(x), passed, axis)
    assert_same_bits(backend.get(ours), np.repeat(x, repeats, axis))


def test_repeats_that_span_many_blocks(backend, rng):
    repeats = rng.integers(0, 3, 300_000, np.int32) * (np.arange(300_000) % 9_000 < 500)
    repeats[77] = 5_000
    x = np.arange(300_000, dtype=np.int32)
    ours = oarlock.repeat_interleave(*backend.put((x, repeats.astype(np.int32))))
    assert_array_equal(backend.get(ours), x.repeat(repeats))


def test_the_last_slice_fills_a_padded_result(backend):
    x, repeats = backend.put((np.int32([5, 6, 7]), np.int32([2, 1, 0])))
    ours, count = oarlock.repeat_interleave(x, repeats, output_size=5, padded=True)
    assert (backend.get(ours).tolist(), backend.get(count).item()) == ([5, 5, 6, 7, 7], 3)


@pytest.mark.parametrize(
    ("repeats", "message"),
    [
        ([2, -1, 3], r"repeats\[1\] is -1"),
        ([2, 2**31 - 1, 3], r"repeats\[1\] is 2147483647"),
        ([1, 1, 1], "repeats adds up to 3, but output_size is 4"),
        ([4, 4, 4], "repeats adds up to 12, but output_size is 4"),
    ],
)
def test_bad_repeats_leave_the_output_alone(backend, repeats, message):
    arguments = backend.put((np.int32([5, 6, 7]), np.int32(repeats)))
    out = backend.put(np.zeros(4, np.int32)) if backend.mutable else None
    with backend.raises(ValueError, match=message):
        oarlock.repeat_interleave(*arguments, output_size=4, out=out)
    assert out is None or not backend.get(out).any()


X = np.zeros((1, 2, 3), np.int8)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        ("pad", ([1],), ValueError, r"pad is \[1\]; it must be pairs"),
        ("pad", ([0] * 8,), ValueError, "at most the 3 axes"),
        ("pad", ([1, 1], "edge"), ValueError, "mode is 'edge'"),
        ("pad", ([3, 0], "reflect"), ValueError, r"\[3, 0\] is too wide to reflect on axis 2"),
        ("pad", ([-2, -2],), ValueError, r"\[-2, -2\] crops too much"),
        ("pad", ([2**63 - 1, 1],), ValueError, "is too wide"),
        ("pad", ([1, 1], "constant", 1.7), ValueError, "value is 1.7, which int8 cannot hold"),
        ("pad", ([1, 1], "constant", 0, "NHWC"), ValueError, "must be 'NCL' or 'NLC'"),
        ("pad", ([1] * 4, "constant", 0, "HWC"), ValueError, "data_format is 'HWC'"),
        ("repeat_interleave", ([1, 2], 1), TypeError, "a tensor or a real number, not list"),
        ("tile", ([2, -1],), ValueError, "repeat_times is -1"),
        ("tile", ([2**62],), ValueError, "repeat_times is 4611686018427387904"),
        ("tile", ([1] * 17,), ValueError, "length of repeat_times is 17"),
        ("repeat_interleave", (-1,), ValueError, "repeats is -1"),
        ("repeat_interleave", (1.5,), TypeError, "repeats is 1.5"),
        ("repeat_interleave", (2, 3), ValueError, "axis 3 is out of range"),
        ("repeat_interleave", (np.array([1, 2]), 2), ValueError, r"repeats .*\[3\]"),
        ("repeat_interleave", (np.array([1, -2]), 1), ValueError, "repeats holds -2"),
        ("repeat_interleave", (np.array([1, -1]), 1), ValueError, "repeats holds -1"),
        ("repeat_interleave", (np.array([2**63 - 1] * 2 + [2]), 2), ValueError, "too much"),
        ("repeat_interleave", (np.ones(3), 2), TypeError, "repeats has dtype float64"),
    ],
)
def test_bad_arguments(op, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(oarlock, op)(X, *arguments)


def test_an_empty_axis_has_nothing_to_repeat():
    with pytest.raises(ValueError, match="finds nothing to repeat on axis 0"):
        oarlock.pad(np.zeros(0), [1, 1], "circular")
    with pytest.raises(ValueError, match="output_size is 2"):
        oarlock.repeat_interleave(np.zeros(0), np.zeros(0, int), output_size=2, padded=True)


@pytest.mark.peers
def test_matches_paddle(rng):
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor(rng.standard_normal((3, 4, 5, 6), np.float32))
    calls = [
        ("pad", [1, 2, 3, -1], mode, 0.5, form) for mode in NUMPY_MODES for form in ("NCHW", "NHWC")
    ]
    calls += [
        ("pad", list(range(count)), "constant", -1.0, "NHWC", from_left)
        for count in (2, 6, 8)
        for from_left in (True, False)
    ]
    calls += [("tile", [2, 3]), ("tile", [2, 1, 1, 2, 1]), ("repeat_interleave", 2)]
    calls += [("repeat_interleave", paddle.to_tensor([2, 0, 1, 3]), 1)]
    for op, *arguments in calls:
        theirs = getattr(paddle.nn.functional if op == "pad" else paddle, op)(x, *arguments)
        assert_array_equal(getattr(oarlock, op)(x, *arguments).numpy(), theirs.numpy(), strict=True)


def grown(x, repeats, index):
    """Every operator that makes or repeats, with sizes that follow from those of its inputs."""
    rows, columns = x.shape
    ramp = oarlock.add(
        oarlock.full([rows, 1], 0.5, like=x), oarlock.arange(columns, dtype=x.dtype, like=x)
    )
    added = oarlock.index_add(x * ramp, index[:, 0], 0, x[:3], 2)
    return (
        oarlock.scatter_nd_add(added, index, oarlock.gather_nd(x, index)),
        oarlock.put_along_axis(x, index[:, :1], x[:3] * 2, 0, "amax"),
        oarlock.pad(x, [1, columns, 2, -1]),
        oarlock.pad(x, [2, 1], "reflect"),
        oarlock.tile(x, [2, rows, 1]),
        oarlock.repeat_interleave(x, columns, 0),
        oarlock.repeat_interleave(x, repeats, 0, output_size=2 * rows),
        oarlock.repeat_interleave(x, repeats, 0),
    )


@pytest.mark.peers
def test_one_compiled_graph_serves_every_size():
    importlib.import_module("oarlock.torch")
    torch = importlib.import_module("torch")
    compiled = torch.compile(grown, backend="aot_eager", dynamic=True, fullgraph=True)
    index = torch.tensor([[0, 1], [2, 2], [0, 1]])
    for shape, stance in [((5, 7), "default"), ((9, 4), "fail_on_recompile")]:
        x = torch.rand(shape, requires_grad=True)
        arguments = x, torch.tensor([4, 0] + [2] * (shape[0] - 2)), index
        with torch.compiler.set_stance(stance):
            ours, eager = compiled(*arguments), grown(*arguments)
        torch.testing.assert_close(ours, eager)
        losses = (sum((out**2).sum() for out in outs) for outs in (ours, eager))
        torch.testing.assert_close(*(torch.autograd.grad(loss, x) for loss in losses))


@pytest.mark.gpu
def test_graph_capture_and_replay(rng):
    def ours(x, repeats):
        grown = oarlock.tile(oarlock.pad(x, [1, 1], "circular"), [1, 2])
        return oarlock.repeat_interleave(grown, repeats, 0, output_size=6)

    def expected(x, repeats):
        return np.tile(np.pad(x, [(0, 0), (1, 1)], "wrap"), [1, 2]).repeat(repeats, 0)

    assert_replays(ours, expected, lambda: (rng.standard_normal((4, 5)), rng.permutation(4)))
