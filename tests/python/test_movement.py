"""flip, transpose, roll and concat."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import oarlock
from backends import DTYPES
from graphs import assert_replays
from views import LAYOUTS, assert_same_bits, laid_out, random_bits

NUMPY = {"flip": np.flip, "transpose": np.transpose, "roll": np.roll, "concat": np.concatenate}


def check(backend, op, x, *args):
    result = backend.get(getattr(oarlock, op)(backend.put(x), *args))
    assert_same_bits(result, NUMPY[op](x, *args))


@pytest.mark.parametrize(
    ("x", "axis", "expected"),
    [
        (np.array([[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]]), 1, [[5, 4, 3, 2, 1], [10, 9, 8, 7, 6]]),
        (np.array([[4, 9], [2, 7]]), (), [[4, 9], [2, 7]]),
        (np.array([1, 0, 0, 1, 0, 0, 0], bool)[::3], 0, [False, True, True]),
        (np.array([3, 5, 8, 13], np.int16)[::-1], 0, [3, 5, 8, 13]),
        (np.array(7), [], 7),
    ],
    ids=["oblong", "no axes", "strided bool", "negative stride", "0-d"],
)
def test_flip_hard_cases(backend, x, axis, expected):
    assert backend.get(oarlock.flip(backend.put(x), axis)).tolist() == expected


def test_roll_without_an_axis_with_a_repeated_one_and_by_any_shift(backend):
    x = backend.put(np.arange(6).reshape(2, 3))
    assert backend.get(oarlock.roll(x, 1)).tolist() == [[5, 0, 1], [2, 3, 4]]
    assert backend.get(oarlock.roll(x, [1, 1], [1, -1])).tolist() == [[1, 2, 0], [4, 5, 3]]
    assert backend.get(oarlock.roll(x, -(2**63), 1)).tolist() == [[2, 0, 1], [5, 3, 4]]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_bits(backend, rng, dtype):
    x = random_bits(rng, (5, 67, 3), dtype)
    check(backend, "flip", x, (1,))
    check(backend, "transpose", x, (2, 0, 1))
    check(backend, "roll", x, (2, -1), (1, 2))
    check(backend, "concat", [x, x[:, :7]], 1)


@given(
    st.sampled_from(["uint8", "float16", "float32", "int64", "complex128"]),
    array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=19),
    st.sampled_from(LAYOUTS),
    st.integers(0, 2**32),
)
def test_matches_numpy(backend, dtype, shape, layout, seed):
    rng = np.random.default_rng(seed)
    x = laid_out(random_bits(rng, shape, dtype), layout)
    perm = (rng.permutation(x.ndim) - x.ndim * rng.integers(2, size=x.ndim)).tolist()
    axes = perm[: rng.integers(1, x.ndim + 1)]
    check(backend, "flip", x, axes)
    check(backend, "transpose", x, perm)
    check(backend, "roll", x, rng.integers(-30, 30, len(axes)).tolist(), axes)
    check(backend, "roll", x, int(rng.integers(-999, 999)))
    cuts = np.sort(rng.integers(0, shape[axes[0]] + 1, 3))
    check(backend, "concat", np.split(x, cuts, axes[0])[::-1], axes[0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_images(backend, rng, layout):
    image = laid_out(random_bits(rng, (97, 301, 3), "uint8"), layout)
    for axes in [(0,), (1,), (2,), (0, 1, 2)]:
        check(backend, "flip", image, axes)
        check(backend, "roll", image, [1] * len(axes), axes)
    for perm in [(2, 0, 1), (1, 0, 2), (2, 1, 0)]:
        check(backend, "transpose", image, perm)
    check(backend, "concat", [image[..., i : i + 1].copy() for i in (2, 1, 0)], 2)
    check(backend, "concat", [image, image[..., :1]], 2)


@pytest.mark.parametrize(
    ("shape", "dtype", "perm"),
    [
        ((1536, 1500), "uint8", (1, 0)),  # these three are written past the CPU's caches
        ((1259, 1301), "float64", (1, 0)),
        ((8, 16, 41, 150), "float32", (3, 2, 1, 0)),
        ((2, 3100, 16, 64), "float16", (0, 2, 1, 3)),
        ((3001, 21), "uint8", (1, 0)),
        ((11, 3001), "float16", (1, 0)),
        ((300, 7, 9, 21), "float16", (1, 0, 3, 2)),
        ((2,) * 9, "float32", (3, 8, 0, 5, 7, 2, 4, 1, 6)),
    ],
)
def test_large_narrow_and_many_sided_transposes(backend, rng, shape, dtype, perm):
    check(backend, "transpose", random_bits(rng, shape, dtype), perm)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(500, 260), (2400, 28), (28, 2400), (9000, 8)], ids=str)
def test_transposes_of_aligned_and_odd_rows(backend, rng, dtype, shape):
    x = random_bits(rng, shape, dtype)
    check(backend, "transpose", x, (1, 0))
    check(backend, "transpose", x[1:, 1:].copy()[::-1], (1, 0))
    for trim in (0, 1):  # each side is now a group of two axes
        rows, columns = (extent // 2 - trim for extent in shape)
        check(
            backend,
            "transpose",
            x[: 2 * rows, : 2 * columns].reshape(2, rows, columns, 2).copy(),
            (3, 2, 1, 0),
        )


@pytest.mark.parametrize(
    "widths", [(1, 1), (3, 0, 1), (11, 28, 2), (1, 62), (1,) * 9, (40, 70)], ids=str
)
@pytest.mark.parametrize("layout", ["dense", "stepped"])
def test_concat_of_a_few_bytes_a_row(backend, rng, widths, layout):
    rows = 140_001 // sum(widths)
    parts = [laid_out(random_bits(rng, (rows, width), "uint8"), layout) for width in widths]
    check(backend, "concat", parts, 1)


@pytest.mark.parametrize("axis", [0, 1])
def test_concat_takes_any_number_of_inputs_and_empty_ones(backend, rng, axis):
    parts = [random_bits(rng, (extent % 4, 3), "int16") for extent in range(450)]
    check(backend, "concat", [part.T.copy() if axis else part for part in parts], axis)
    check(backend, "concat", [part.T if axis else part[:, ::-1] for part in parts[:99]], axis)
    check(backend, "concat", parts[:1], axis)


def test_results_are_new_and_dense():
    x = np.arange(6).reshape(2, 3)
    x.flags.writeable = False
    copies = [oarlock.flip(x, []), oarlock.roll(x, 0), oarlock.concat([x])]
    for result in [*copies, oarlock.transpose(x, [0, 1]), oarlock.transpose(x, [1, 0])]:
        assert result.flags.c_contiguous
        assert not np.shares_memory(result, x)


def test_an_unaligned_input(rng):
    x = random_bits(rng, 8 * 600 + 1, "uint8")[1:].view(np.float64).reshape(20, 30)
    assert_same_bits(oarlock.transpose(x, [1, 0]), x.T)


CALLS = [("flip", [1]), ("transpose", [1, 0]), ("roll", 5, 1), ("concat", 1)]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_the_gaps_of_a_strided_output_are_left_alone(rng, call, step):
    op, *args = call
    x = random_bits(rng, (70, 70), "uint8")
    x = [x[:, 30:], x[:, :30]] if op == "concat" else x
    memory, expected = np.full((2, 71, 70 * abs(step)), 255, np.uint8)
    expected[1:, ::step] = NUMPY[op](x, *args)
    getattr(oarlock, op)(x, *args, out=memory[1:, ::step])
    assert_same_bits(memory, expected)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
@pytest.mark.parametrize("start", [0, 8])
def test_the_output_may_not_overlap_an_input(call, start):
    op, *args = call
    memory = np.arange(18)
    x, out = memory[:9].reshape(3, 3), memory[start : start + 9].reshape(3, 3)
    with pytest.raises(ValueError, match=f"{op}: out overlaps x"):
        getattr(oarlock, op)([x] if op == "concat" else x, *args, out=out)
    assert memory.tolist() == list(range(18))


X = np.zeros((2, 3, 4))


@pytest.mark.parametrize(
    ("op", "args", "error", "message"),
    [
        ("flip", (X, 3), ValueError, "axis 3 is out of range for a tensor of rank 3"),
        ("flip", (X, [0, -4]), ValueError, "axis -4 is out of range"),
        ("flip", (X, [2, -1]), ValueError, r"axis \[2, -1\] names axis 2 twice"),
        ("flip", (X, [0, 1, 0]), ValueError, r"axis \[0, 1, 0\] names axis 0 twice"),
        ("flip", (X, 1.5), TypeError, "axis must be an integer"),
        ("flip", (X[:1], 0), ValueError, r"out must be float64 \[1, 3, 4\]"),
        ("transpose", (X, [1, 0]), ValueError, r"perm \[1, 0\] must list each of the 3 axes"),
        ("transpose", (X, [0, 1, 3]), ValueError, "perm 3 is out of range"),
        ("transpose", (X, [0, 1, -2]), ValueError, r"perm \[0, 1, -2\] names axis 1 twice"),
        ("roll", (X, [1, 2]), ValueError, r"shifts is \[1, 2\]; without an axis"),
        ("roll", (X, 1, [0, 1]), ValueError, r"shifts \[1\] and axis \[0, 1\] must have the same"),
        ("roll", (X, 1, 3), ValueError, "axis 3 is out of range"),
        ("concat", ([],), ValueError, "x is empty"),
        ("concat", ([X, X], -4), ValueError, "axis -4 is out of range"),
        ("concat", ([np.array(1.0)],), ValueError, "axis 0 is out of range for a tensor of rank 0"),
        ("concat", ([X, X[0]],), ValueError, r"x\[1\] has shape \[3, 4\] but x\[0\] has"),
        ("concat", ([X, X, X[:, :2]],), ValueError, r"x\[2\] has shape .* only axis 0 may differ"),
        ("concat", ([X, X.astype("f")],), TypeError, r"x\[1\] has dtype float32 but x\[0\] has"),
    ],
)
def test_bad_arguments(op, args, error, message):
    out = np.ones_like(X)
    with pytest.raises(error, match=f"{op}: {message}"):
        getattr(oarlock, op)(*args, out=out)
    assert out.all()


@pytest.mark.peers
@pytest.mark.parametrize(
    ("op", "args", "in_torch"),
    [
        ("flip", ([0, -1],), "flip"),
        ("flip", ([],), "flip"),
        ("transpose", ([-1, 0, 1],), "permute"),
        ("roll", (7,), "roll"),
        ("roll", ([1, -9, 2], [0, -1, 2]), "roll"),
        ("concat", (), "cat"),
        ("concat", (-1,), "cat"),
    ],
)
def test_matches_paddle_and_torch(rng, op, args, in_torch):
    paddle, torch = (importlib.import_module(name) for name in ("paddle", "torch"))
    arrays = rng.random((2, 5, 6, 7), np.float32)
    for put, peer in [
        (paddle.to_tensor, getattr(paddle, op)),
        (torch.tensor, getattr(torch, in_torch)),
    ]:
        x = list(map(put, arrays)) if op == "concat" else put(arrays[0])
        assert_same_bits(getattr(oarlock, op)(x, *args).numpy(), peer(x, *args).numpy())


@pytest.mark.gpu
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
@pytest.mark.parametrize("shape", [(4, 6), (1001, 777)])
def test_graph_capture_and_replay(rng, call, shape):
    op, *args = call

    def on_views(function):
        if op == "concat":
            return lambda x: function([x[:, 3:], x[:, :3]] * 100, *args)
        return lambda x: function(x[1:, 1:], *args)

    assert_replays(
        on_views(getattr(oarlock, op)),
        on_views(NUMPY[op]),
        lambda: [random_bits(rng, shape, "uint8")],
    )


@pytest.mark.gpu
def test_more_than_2_to_the_31_elements_on_a_side_stream():
    torch = importlib.import_module("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.randint(256, (46349, 46351), dtype=torch.uint8, device="cuda")
        parts = [x[:, 5:], x[:, :5]]
        rolled = torch.cat(parts, 1)
        assert torch.equal(oarlock.concat(parts, 1), rolled)
        assert torch.equal(oarlock.roll(x, -5, 1), rolled)
        assert torch.equal(oarlock.flip(x, 1), x.flip(1))
        assert torch.equal(oarlock.transpose(x, [1, 0]), x.T)
        assert torch.equal(oarlock.cast(x, "bool"), x != 0)
        assert torch.equal(oarlock.cast(parts[0], "bool"), parts[0] != 0)
    del x, parts, rolled
    torch.cuda.empty_cache()
