"""The reductions other than sum, argmax and argmin."""

import importlib
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from backends import FLOATS, INTEGERS
from graphs import assert_replays
from views import LAYOUTS, assert_same_bits, laid_out

inf, nan = np.inf, np.nan

DEFINITIONS = {
    "mean": np.mean,
    "prod": np.prod,
    "max": np.max,
    "min": np.min,
    "all": np.all,
    "any": np.any,
    "count_nonzero": np.count_nonzero,
    "var": lambda x, axis, **options: np.var(x, axis, ddof=1, **options),
    "std": lambda x, axis, **options: np.std(x, axis, ddof=1, **options),
    "logsumexp": lambda x, axis, **options: np.log(np.exp(x).sum(axis, **options)),
    "norm": lambda x, axis, **options: np.sqrt((x * x).sum(axis, **options)),
}


def run(backend, op, x, *arguments, **options):
    return backend.get(getattr(oarlock, op)(backend.put(np.asarray(x)), *arguments, **options))


def f32(*values):
    return np.array(values, np.float32)


def drawn(rng, op, shape, dtype):
    """Data whose result depends on each element, and is in range at any length."""
    if op == "prod":
        return rng.choice([-1, 1], shape).astype(dtype)
    if op in ("all", "any"):
        return ((rng.random(shape) < 0.02) == (op == "any")).astype(dtype)
    if dtype == "uint8":
        return rng.integers(0, 256, shape, dtype)
    return (rng.standard_normal(shape) * 3).astype(dtype)


def assert_as_defined(backend, op, x, axis, keepdim=False):
    with warnings.catch_warnings(action="ignore"):
        expected = DEFINITIONS[op](x.astype(np.float64), axis, keepdims=keepdim)
    found = run(backend, op, x, axis=axis, keepdim=keepdim)
    assert found.shape == np.shape(expected)
    error = 16 * float(np.spacing(found.dtype.type(1))) if found.dtype in FLOATS else 0
    assert_allclose(found.astype(np.float64), expected, rtol=error, atol=error)


@given(
    st.sampled_from(list(DEFINITIONS)),
    array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=9),
    st.sampled_from(["int16", "float16", "float32", "float64"]),
    st.booleans(),
    st.data(),
)
def test_any_shape_axes_and_strides(backend, op, shape, dtype, keepdim, data):
    if op in ("max", "min"):
        shape = tuple(extent or 1 for extent in shape)
    x = np.asarray(drawn(np.random.default_rng(0), op, shape, dtype))
    x = laid_out(x, data.draw(st.sampled_from(LAYOUTS))) if shape else x
    axes = tuple(a for a in data.draw(st.permutations(range(x.ndim))) if data.draw(st.booleans()))
    assert_as_defined(backend, op, x, axes or None, keepdim)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("prod", "float32"),
        ("max", "int8"),
        ("min", "float16"),
        ("any", "bool"),
        ("count_nonzero", "int8"),
        ("var", "float32"),
        ("std", "float64"),
        ("std", "uint8"),
        ("logsumexp", "float16"),
    ],
)
def test_rows_and_columns_of_every_length_class(backend, rng, op, dtype):
    for length in [1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 127, 129, 1030, 2049, 8300]:
        x = drawn(rng, op, (600 if length < 10 else 70 if length < 200 else 3, length), dtype)
        for view, axis in ((x, 1), (x[::-1], 1), (x, 0), (x.T.copy(), 0)):
            assert_as_defined(backend, op, view, axis)
    assert_as_defined(backend, op, drawn(rng, op, (80, 3, 90), dtype), (0, 2))


def test_a_white_image_has_the_mean_255(backend):
    for dtype in (np.float32, np.uint8):
        means = run(backend, "mean", np.full((1000, 1000, 3), 255, dtype), (0, 1))
        assert_array_equal(means, f32(255, 255, 255), strict=True)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_halves_accumulate_in_f32(backend, dtype):
    x = np.full(4096, 1024, dtype)
    assert run(backend, "mean", x) == 1024 and run(backend, "norm", x[:1024]) == 32768
    assert run(backend, "std", x * np.array([1, -1] * 2048, dtype), None, False) == 1024
    assert run(backend, "prod", np.array([1024, 1024, 2**-10], dtype)) == 1024


@pytest.mark.parametrize(("shape", "axis"), [((300_000,), 0), ((999, 5), 1), ((20_000, 6), 0)])
@pytest.mark.parametrize(("dtype", "mean"), [(np.float32, 1e6), (np.float64, 1e14)])
def test_variance_is_as_accurate_far_from_zero(backend, rng, dtype, mean, shape, axis):
    x = (rng.standard_normal(shape) + mean).astype(dtype)
    exact = np.var((x - dtype(mean)).astype(np.longdouble), axis, ddof=1).astype(np.float64)
    assert_allclose(run(backend, "var", x, axis), exact, rtol=8 * np.finfo(dtype).eps)


def test_variance_after_an_outlier_and_of_equal_elements(backend):
    x = np.full(100_000, 1000.1, np.float32)
    assert run(backend, "var", x) == 0 and run(backend, "var", x * np.float32(3e35)) == 0
    x[0] = 0
    assert_allclose(run(backend, "var", x), x.var(dtype=np.float64, ddof=1), rtol=1e-6)


@pytest.mark.parametrize(
    ("op", "x", "options", "expected"),
    [
        ("mean", f32(), {}, np.float32(nan)),
        ("mean", np.array([1, 2]), {}, np.float32(1.5)),
        ("mean", np.array([True, False]), {"dtype": "float64"}, np.float64(0.5)),
        ("mean", np.full(999, 200, np.uint8), {"dtype": "float16"}, np.float16(200)),
        ("prod", f32(), {}, np.float32(1)),
        ("prod", np.array([2**16, 2**16 + 1], np.int32), {}, np.int32(2**16)),
        ("prod", np.array([-128, 127], np.int8), {}, np.int64(-16256)),
        ("prod", f32(2.5, 3.5), {"dtype": "int32"}, np.int32(6)),
        ("prod", np.array([2, 256]), {"dtype": "bool"}, np.True_),
        ("max", np.array([2**63, 2**63 + 1, 5], np.uint64), {}, np.uint64(2**63 + 1)),
        ("min", np.array([2, 4], np.uint8).view(bool), {}, np.True_),
        ("all", f32(), {}, np.True_),
        ("all", f32(nan, 1e-45), {}, np.True_),
        ("all", f32(1, -0.0), {}, np.False_),
        ("any", f32(), {}, np.False_),
        ("any", f32(0, -0.0), {}, np.False_),
        ("any", np.array([0, -(2**63)]), {}, np.True_),
        ("count_nonzero", f32(nan, -0.0, 1e-45, 0), {}, np.int64(2)),
        ("var", f32(), {}, np.float32(nan)),
        ("var", f32(1), {}, np.float32(nan)),
        ("var", f32(1), {"unbiased": False}, np.float32(0)),
        ("var", f32(1, 2), {"correction": 3}, np.float32(inf)),
        ("var", f32(1, 2), {"correction": 1.5}, np.float32(1)),
        ("var", f32(1, inf), {}, np.float32(nan)),
        ("var", np.array([1, 2]), {}, np.float32(0.5)),
        ("var", np.arange(3, dtype=np.int32) + 2**30, {}, np.float32(1)),
        ("std", np.array([0, 2, 4]) - 2**52, {}, np.float32(2)),
        ("logsumexp", f32(), {}, np.float32(-inf)),
        ("logsumexp", f32(-inf, -inf), {}, np.float32(-inf)),
        ("logsumexp", f32(inf, 1, inf, -inf), {}, np.float32(inf)),
        ("logsumexp", f32(inf, nan), {}, np.float32(nan)),
        ("logsumexp", f32(3e38, -3e38, 3e38), {}, np.float32(3e38)),
        ("logsumexp", f32(-1e4, -inf), {}, np.float32(-1e4)),
        ("norm", f32(), {"p": inf}, np.float32(0)),
        ("norm", f32(), {"p": -inf}, np.float32(inf)),
        ("norm", f32(nan, 1), {"p": -inf}, np.float32(nan)),
        ("norm", f32(0, 2), {"p": -1}, np.float32(0)),
        ("norm", f32(), {"p": -5e303}, np.float32(inf)),
        ("norm", f32(3, -7), {"p": 1e300}, np.float32(7)),
        ("norm", f32(3, -7), {"p": -1e39}, np.float32(3)),
        ("norm", f32(0, 1, 1), {"p": 1e-260}, np.float32(inf)),
        ("norm", f32(0, 1), {"p": 5e-324}, np.float32(1)),
        ("norm", f32(2, 3), {"p": -1e-50}, np.float32(0)),
        ("norm", f32(0, 0), {"p": 3}, np.float32(0)),
        ("norm", np.array([3, -4]), {"p": "fro"}, np.float32(5)),
        ("norm", np.array([-128, 5], np.int8), {"p": inf}, np.float32(128)),
        ("norm", np.array([[1.0, 2], [2, 4]]), {"axis": (0, 1)}, np.float64(5)),
    ],
)
def test_special_values_and_dtypes(backend, op, x, options, expected):
    assert_array_equal(run(backend, op, x, **options), expected, strict=True)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("copies", [1, 300])
def test_nan_of_either_sign_beats_every_bound(backend, dtype, copies):
    rows = [[1, nan, -inf], [inf, -nan, 2], [-inf, -inf, -inf], [0.0, -0.0, 0.0], [-3, inf, -1]]
    x = np.tile(np.array(rows).astype(dtype), copies)
    for layout, axis in ((x, 1), (x.T.copy(), 0)):
        greatest, least = (run(backend, op, layout, axis).astype(float) for op in ("max", "min"))
        assert_array_equal(greatest, [nan, nan, -inf, 0, inf])
        assert_array_equal(least, [nan, nan, -inf, 0, -3])
        assert not np.signbit(greatest[3]) and np.signbit(least[3])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_bounds_at_the_limits_of_integers(backend, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([[low] * 3, [high] * 3, [high - 1, high, low]], dtype)
    assert run(backend, "max", x, 1).tolist() == [low, high, high]
    assert run(backend, "min", x, 1).tolist() == [low, high, low]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_long_runs_of_extreme_integers_do_not_overflow_narrow_lanes(dtype):
    for value in (np.iinfo(dtype).min or 1, np.iinfo(dtype).max):
        x = np.full((300, 9000), value, dtype)
        for axis, length in enumerate(x.shape):
            assert_array_equal(oarlock.sum(x, axis), value * length)
            assert_array_equal(oarlock.count_nonzero(x, axis), length)


@pytest.mark.parametrize("axis", [1, (0, 2), (2, 1)])
@pytest.mark.parametrize("p", [None, 1, -1, inf, -inf])
def test_norms_of_vectors_and_matrices(backend, rng, p, axis):
    x = rng.standard_normal((5, 6, 70))
    assert_allclose(run(backend, "norm", x, p, axis), np.linalg.norm(x, p, axis), rtol=1e-14)


def test_a_high_power_does_not_overflow(backend):
    assert_allclose(run(backend, "norm", f32(1000, -1000), 50), 1000 * 2**0.02, rtol=4e-6)


@pytest.mark.parametrize("op", ["mean", "prod", "var", "logsumexp", "norm"])
@pytest.mark.parametrize(("shape", "axis"), [((700_001,), 0), ((30, 5, 5000), (0, 2))])
def test_a_result_on_the_cpu_does_not_depend_on_threads(rng, op, shape, axis):
    x = (1 + rng.standard_normal(shape) / 1000).astype(np.float32)
    first, before = getattr(oarlock, op)(x, axis=axis), oarlock.num_threads()
    try:
        for threads in (1, 2, 7):
            oarlock.set_num_threads(threads)
            assert_same_bits(getattr(oarlock, op)(x, axis=axis), first)
    finally:
        oarlock.set_num_threads(before)


@pytest.mark.parametrize(
    ("op", "options", "error", "message"),
    [
        ("max", {"axis": 2}, ValueError, r"max: x of shape \[2, 3, 0\] has no elements"),
        ("min", {}, ValueError, "min: x of shape .* has no elements"),
        ("any", {"axis": 3}, ValueError, "any: axis 3 is out of range"),
        ("std", {"axis": (0, -3)}, ValueError, "std: axis.* twice"),
        ("mean", {"dtype": "int32"}, TypeError, "mean: dtype is int32"),
        ("prod", {"dtype": "complex64"}, TypeError, "prod: dtype is complex64"),
        ("var", {"unbiased": True, "correction": 2}, ValueError, "correction is 2 and unbiased"),
        ("var", {"correction": nan}, ValueError, "var: correction"),
        ("norm", {"p": nan}, ValueError, "norm: p"),
        ("norm", {"p": 2, "axis": (0, 1)}, ValueError, "norm: p is 2 .* SVD"),
        ("norm", {"p": "nuc", "axis": (0, 1)}, ValueError, "norm: p is 'nuc'.* SVD"),
        ("norm", {"p": 3, "axis": (0, 1)}, ValueError, "norm: p is 3 .* no such norm"),
        ("norm", {"p": "two"}, ValueError, "norm: p is 'two'"),
    ],
)
def test_bad_arguments(op, options, error, message):
    with pytest.raises(error, match=message):
        getattr(oarlock, op)(np.zeros((2, 3, 0)), **options)


@pytest.mark.parametrize("op", DEFINITIONS)
def test_complex_numbers_are_refused(op):
    with pytest.raises(TypeError, match=f"{op}: x has dtype complex128"):
        getattr(oarlock, op)(np.zeros(2, complex))


@pytest.mark.parametrize("op", DEFINITIONS)
def test_a_strided_out(rng, op):
    x = drawn(rng, op, (4, 9), "float32")
    expected = getattr(oarlock, op)(x, axis=1)
    memory = np.zeros(8, expected.dtype)
    getattr(oarlock, op)(x, axis=1, out=memory[::2])
    assert_array_equal(memory, np.stack([expected, np.zeros_like(expected)], 1).ravel())


STAR_IMPORT = """
import oarlock
oarlock.max, oarlock.min, oarlock.any, oarlock.all, oarlock.sum
from oarlock import *
assert max(1, 2) == 2 and min(1, 2) == 1 and any([1]) and all([]) and sum([1, 2]) == 3
assert mean is oarlock.mean and "max" in dir(oarlock)
"""


def test_a_star_import_leaves_the_built_ins_alone():
    subprocess.run([sys.executable, "-c", STAR_IMPORT], check=True)


@pytest.mark.peers
@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        *[(op, arguments) for op in DEFINITIONS if op != "norm" for arguments in [(), ([0, -1],)]],
        *[(op, (1, True)) for op in DEFINITIONS if op != "norm"],
        ("prod", (1, False, "float64")),
        ("var", (1, False, True)),
        ("std", (None, False, True)),
        *[("norm", (p, axis)) for p in ("fro", 1, -1, inf, -inf) for axis in (None, 1, [2, 0])],
        *[("norm", (p, -1, True)) for p in (None, 0, 0.5, 2, 3)],
        ("norm", (3, [0, 1, 2])),
    ],
    ids=str,
)
def test_matches_paddle(rng, op, arguments):
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor((rng.integers(-20, 20, (3, 4, 5)) / 8).astype("float32"))
    theirs = getattr(paddle.linalg if op == "norm" else paddle, op)(x, *arguments).numpy()
    assert_allclose(getattr(oarlock, op)(x, *arguments).numpy(), theirs, rtol=1e-5, strict=True)


@pytest.mark.peers
@pytest.mark.parametrize("op", DEFINITIONS)
def test_matches_pytorch_at_special_values(rng, op):
    torch = importlib.import_module("torch")
    x = torch.tensor(rng.choice([0, -0.0, 1, -2.5, 7, inf, -inf, nan], (300, 3)).astype("float32"))
    name = {"max": "amax", "min": "amin"}.get(op, op)
    for axis in (0, 1):
        torch.testing.assert_close(
            getattr(oarlock, op)(x, axis=axis), getattr(torch, name)(x, dim=axis), equal_nan=True
        )


@pytest.mark.peers
@pytest.mark.parametrize(
    ("op", "values", "options"),
    [
        ("max", [1, 3, 3], {}),
        ("min", [1, 1, 3], {}),
        ("prod", [2, 0, 3], {}),
        ("prod", [0, 0, 3], {}),
        ("std", [1, 1], {}),
        ("norm", [0, 0], {}),
        ("norm", [1, -3, 3], {"p": inf}),
        ("norm", [0, 2], {"p": 0.5}),
        ("cumprod", [2, 0, 3, 0], {"dim": 0}),
    ],
)
def test_gradients_at_ties_and_zeros_are_pytorchs(op, values, options):
    torch = importlib.import_module("torch")
    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(getattr(library, op)(x, **options).sum(), x)[0].tolist()
        for library in (oarlock, torch)
    )
    assert ours == pytest.approx(theirs)


@pytest.mark.peers
@pytest.mark.parametrize("values", [[-1e9] * 3, [1e6, 1e6 + 1, 1e6, -inf]])
def test_the_gradient_of_logsumexp_is_the_softmax_far_from_zero(values):
    torch = importlib.import_module("torch")
    x = torch.tensor(values, requires_grad=True)
    torch.testing.assert_close(torch.autograd.grad(oarlock.logsumexp(x), x)[0], x.softmax(0))


def every_fold(x):
    reductions = ("sum", "mean", "prod", "max", "min", "var", "std", "logsumexp", "norm")
    scans = oarlock.cumsum(x), oarlock.cumprod(x, 1), oarlock.cummax(x, 0)[0]
    tests = oarlock.all(x, 1), oarlock.any(x), oarlock.count_nonzero(x, 0, True)
    return [*(getattr(oarlock, op)(x, axis=(0, -1)) for op in reductions), *scans], tests


@pytest.mark.peers
def test_one_compiled_graph_and_its_gradient_serve_every_size():
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")

    def outcome(function, x):
        floats, tests = function(x)
        return floats, tests, torch.autograd.grad(sum(each.square().sum() for each in floats), x)

    def check(*shape):
        x = torch.randn(shape, dtype=torch.float64, requires_grad=True)
        torch.testing.assert_close(outcome(compiled, x), outcome(every_fold, x))

    torch.compiler.reset()
    compiled = torch.compile(every_fold, fullgraph=True, dynamic=True, backend="aot_eager")
    check(3, 4, 5)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(6, 2, 7)


@pytest.mark.gpu
@pytest.mark.parametrize("op", ["mean", "max", "count_nonzero"])
@pytest.mark.parametrize(("shape", "axis"), [((2**21,), 0), ((8, 30, 128), (0, 2))])
def test_graph_capture_and_replay(rng, op, shape, axis):
    def expected(x):
        return np.asarray(DEFINITIONS[op](x, axis), np.float32 if op == "mean" else None)

    draw = lambda: [rng.integers(0, 5, shape).astype(np.uint8)]  # noqa: E731
    assert_replays(lambda x: getattr(oarlock, op)(x, axis), expected, draw)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
@pytest.mark.parametrize("shape", [(10, 9), (16, 15), (30, 31), (200, 25)])
def test_wide_elements_summed_in_f32_keep_to_their_columns(backend, dtype, shape):
    x = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    assert_array_equal(run(backend, "sum", x, 0, dtype="float32"), x.sum(0))
