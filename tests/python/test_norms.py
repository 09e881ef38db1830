"""The softmaxes and the norms, and through them the normalize engine."""

import importlib
import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from ml_dtypes import finfo

import oarlock
from backends import BFLOAT16, FLOATS, NumPy, Own, available
from graphs import assert_replays
from views import LAYOUTS, assert_same_bits, laid_out

NAN, INF = float("nan"), float("inf")
HALVES = [np.dtype(np.float16), BFLOAT16]
EXACT = np.longdouble

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about NaN


def run(backend, op, *arguments, **options):
    put = [backend.put(each) if isinstance(each, np.ndarray) else each for each in arguments]
    return backend.get(getattr(oarlock, op)(*put, **options))


def exactly(x):
    return x.astype(np.float64).astype(EXACT if x.dtype == np.float64 else np.float64)


def assert_within(got, dtype, expected, ulps, floor):
    """The manual's bound: `ulps` of the lanes, and the rounding to a half."""
    assert (got.dtype, got.shape) == (dtype, expected.shape)
    lanes, own = finfo(np.float32 if dtype in HALVES else dtype), finfo(dtype)
    bound = ulps * float(lanes.eps) * np.maximum(abs(expected), floor)
    if dtype in HALVES:
        bound += np.maximum(abs(expected), float(own.tiny)) * float(own.eps) / 2
    got = exactly(got)
    alike = (got == expected) | (np.isnan(got) & np.isnan(expected))
    close = np.isfinite(expected) & (abs(got - expected) <= bound)
    assert (alike | close).all(), (got[~(alike | close)][:5], expected[~(alike | close)][:5])


def assert_softmaxes(backend, x, axis):
    below = exactly(x) - exactly(x).max(axis, keepdims=True, initial=-INF)
    terms = np.exp(below)
    sums = np.ascontiguousarray(np.moveaxis(terms, axis, -1)).sum(-1)
    sums = np.expand_dims(sums, axis)
    ulps, tiny = 8 + 2 * np.minimum(-below, 800), float(finfo(x.dtype).tiny)
    assert_within(run(backend, "softmax", x, axis), x.dtype, terms / sums, ulps, tiny)
    assert_within(run(backend, "log_softmax", x, axis), x.dtype, below - np.log(sums), 8, 1)


def standardized(rows, epsilon=1e-5):
    rows = exactly(rows) - exactly(rows)[..., :1]
    rows -= rows.mean(-1, keepdims=True)
    return rows / np.sqrt((rows * rows).mean(-1, keepdims=True) + epsilon)


def factors(rng, count, dtype):
    return rng.uniform(-1, 1, (2, count)).astype(dtype)


def assert_row_norms(backend, x, weight, bias):
    w, b = (exactly(each) if each is not None else i for i, each in ((1, weight), (0, bias)))
    length = x.shape[-1]
    got = run(backend, "layer_norm", x, length, weight, bias)
    assert_within(got, x.dtype, standardized(x) * w + b, 8, 1)
    got, invvar = run(backend, "rms_norm", x, [length], weight)
    scales = 1 / np.sqrt((exactly(x) ** 2).mean(-1) + 1e-5)
    assert_within(got, x.dtype, exactly(x) * scales[..., None] * w, 8, 0)
    assert_within(invvar, np.dtype("float32") if x.dtype in HALVES else x.dtype, scales, 8, 0)


def assert_group_norms(backend, x, groups, weight, bias):
    """`x` is [N, C, L], and is also tried with its channels last."""
    expected = standardized(x.reshape(len(x), groups, -1)).reshape(x.shape)
    expected *= 1 if weight is None else exactly(weight)[:, None]
    expected += 0 if bias is None else exactly(bias)[:, None]
    got = run(backend, "group_norm", x, groups, 1e-5, weight, bias, "NCL")
    assert_within(got, x.dtype, expected, 8, 1)
    got = run(backend, "group_norm", x.swapaxes(1, 2).copy(), groups, 1e-5, weight, bias, "NLC")
    assert_within(got, x.dtype, expected.swapaxes(1, 2), 8, 1)


def runs_own_kernels(param):
    cls, place = param.values[0]
    return cls in (NumPy, Own) and not place.startswith("opencl")  # which falls back


@pytest.fixture(scope="module", params=list(filter(runs_own_kernels, available())))
def device(request):
    """One backend for each set of kernels."""
    cls, place = request.param
    return cls(place, place)


def test_softmaxes_far_below_the_greatest(backend):
    x = np.float32([0, -100, -INF])
    assert run(backend, "log_softmax", x).tolist() == [0, -100, -INF]
    first, second, third = run(backend, "softmax", x).tolist()
    assert (first, third) == (1, 0) and second == pytest.approx(3.8e-44, abs=2e-45)


# Each as [slabs, length, width]: short, usual and long rows, and narrow and wide columns.
LINES = [
    (70, 3, 1), (37, 12, 1), (9, 77, 1), (5, 96, 1), (3, 1000, 1), (2, 1031, 1), (2, 9001, 1),
    (40, 5, 3), (2, 3, 700), (2, 19, 132), (1, 70, 49), (1, 300, 40), (1, 1100, 20), (2, 2500, 3),
]  # fmt: skip


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("shape", LINES, ids=str)
def test_softmaxes_along_each_kind_of_line(device, rng, shape, dtype):
    assert_softmaxes(device, (rng.standard_normal(shape) * 8).astype(dtype), 1)


@pytest.mark.parametrize("shape", [(1, 300_001, 1), (1, 40_000, 1), (1, 20_000, 5)], ids=str)
def test_softmaxes_of_lines_in_parts(device, rng, shape):
    x = rng.standard_normal(shape).astype(np.float32)
    x[:, : shape[1] // 2] = -INF  # a mask that covers whole parts
    x += np.linspace(0, 20, shape[1], dtype=np.float32)[:, None]
    assert_softmaxes(device, x, 1)


@pytest.mark.parametrize("shape", [(70, 3, 1), (6, 200, 1), (6, 19, 24), (6, 1100, 3)], ids=str)
def test_nan_and_infinities_stay_in_their_lines(device, rng, shape):
    x = rng.standard_normal(shape).astype(np.float32)
    x[0, -1, 0], x[1, 1, -1], x[2, :, 0], x[3, 1:, 0] = NAN, INF, -INF, -INF
    x[4] *= 1e37
    assert_softmaxes(device, x, 1)
    assert_row_norms(device, x[:4, :, 0], None, None)


def test_every_f16_value_beside_zero(device):
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)

    assert_softmaxes(device, np.stack([values, np.zeros_like(values)]), 0)


@given(array_shapes(max_dims=4, min_side=0, max_side=9), st.sampled_from(LAYOUTS), st.data())
def test_any_shape_axis_and_strides(backend, shape, layout, data):
    rng = np.random.default_rng(0)
    x = laid_out(rng.standard_normal(shape, np.float32), layout)
    assert_softmaxes(backend, x, data.draw(st.integers(-x.ndim, x.ndim - 1)))
    if shape[-1]:
        assert_row_norms(backend, x, *factors(rng, shape[-1], np.float32))


def test_a_scalar_has_one_axis(backend):
    assert run(backend, "softmax", np.array(2.5)).tolist() == 1
    assert run(backend, "log_softmax", np.array(2.5), 0).tolist() == 0


def test_x_is_cast_first(backend):
    got = run(backend, "softmax", np.float32([2049, 2048]), dtype="float16")
    assert_same_bits(got, np.float16([0.5, 0.5]))
    assert_same_bits(run(backend, "softmax", np.int32([7, 7]), 0, "float64"), np.full(2, 0.5))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("shape", [line[:2] for line in LINES if line[2] == 1], ids=str)
def test_norms_of_each_kind_of_row(device, rng, shape, dtype):
    x = (rng.standard_normal(shape) + 2).astype(dtype)
    assert_row_norms(device, x, *factors(rng, shape[1], dtype))


GROUPS = [((3, 6, 5), 3), ((2, 16, 49), 2), ((2, 40, 64), 4), ((1, 4, 3000), 4), ((5, 12, 1), 2)]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("shape", "groups"), GROUPS, ids=str)
def test_each_kind_of_group(device, rng, shape, groups, dtype):
    x = (rng.standard_normal(shape) + rng.standard_normal((shape[1], 1))).astype(dtype)
    assert_group_norms(device, x, groups, *factors(rng, shape[1], dtype))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize("given", [(0, 0), (0, 1), (1, 0), (1, 1)], ids=str)
def test_factors_are_optional_and_may_be_f32_for_halves(device, rng, dtype, given):
    x = rng.standard_normal((2, 8, 8)).astype(dtype)
    chosen = [f if used else None for f, used in zip(factors(rng, 8, "f4"), given, strict=True)]
    assert_row_norms(device, x, *chosen)
    assert_group_norms(device, x, 2, *chosen)


@pytest.mark.parametrize("shape", [(40, 2, 2), (2, 6, 130), (1, 2, 140_000)], ids=str)
def test_variance_is_stable_far_from_zero(device, rng, shape):
    """The mean of the squares less the square of the mean keeps no digit here."""
    x = (rng.standard_normal(shape) + 1e6).astype(np.float32)
    assert_row_norms(device, x.reshape(len(x), -1), None, None)
    assert_group_norms(device, x, 2, *factors(rng, shape[1], np.float32))


@pytest.mark.parametrize("at", [0, 3, -1])
def test_an_outlier_costs_no_digits(device, rng, at):
    x = rng.standard_normal((2, 5000)).astype(np.float32)
    x[:, at] = 1e4
    assert_row_norms(device, x, None, None)


@pytest.mark.parametrize("length", [1000, 4096])
def test_stripes_cost_no_digits(device, rng, length):
    """Equal terms round the same way, and a part of such a row says little about its mean."""
    x = rng.uniform(1, 9, (20, 1)) * (np.arange(length) % 128 < 32)
    assert_row_norms(device, x.astype(np.float32), None, None)


@pytest.mark.parametrize("length", [3, 100, 9001])
def test_a_constant_row_gives_the_bias(device, rng, length):
    weight, bias = factors(rng, length, np.float32)
    x = np.float32([[0.1], [-12345.678], [1e15]]).repeat(length, 1)
    assert (run(device, "layer_norm", x, length, weight, bias) == bias).all()


def test_several_normalized_axes_and_epsilon(backend, rng):
    x, (weight, bias) = rng.standard_normal((2, 3, 4)), factors(rng, 12, np.float64)
    expected = (standardized(x.reshape(2, 12), 0.5) * weight + bias).reshape(x.shape)
    got = run(backend, "layer_norm", x, (3, 4), weight.reshape(3, 4), bias, epsilon=0.5)
    assert_within(got, x.dtype, expected, 8, 1)
    _, invvar = run(backend, "rms_norm", x, (3, 4), eps=0.5)
    np.testing.assert_allclose(invvar, ((x * x).mean((1, 2)) + 0.5) ** -0.5, strict=True)


def test_empty_lines(backend):
    x = np.ones((2, 4, 0), np.float32)
    assert run(backend, "layer_norm", x, 0).shape == x.shape
    assert run(backend, "group_norm", x, 2).shape == x.shape
    out, invvar = run(backend, "rms_norm", x, [4, 0])
    assert out.shape == x.shape and np.isnan(invvar).tolist() == [True, True]


CALLS = {
    "softmax": lambda x, **out: oarlock.softmax(x, 1, **out),
    "log_softmax": lambda x, **out: oarlock.log_softmax(x, 1, **out),
    "layer_norm": lambda x, **out: oarlock.layer_norm(x, x.shape[1:], **out),
    "group_norm": lambda x, **out: oarlock.group_norm(x, 1, data_format="NLC", **out),
}


@pytest.mark.parametrize("op", CALLS)
@pytest.mark.parametrize("layout", ["dense", "cropped"])
def test_in_place(device, rng, op, layout):
    for shape in [(70, 3, 1), (5, 77, 1), (2, 19, 50), (1, 1100, 3)]:
        x = device.put(laid_out(rng.standard_normal(shape, np.float32), layout))
        expected = device.get(CALLS[op](x))
        assert_same_bits(device.get(CALLS[op](x, out=x)), expected)


@pytest.mark.parametrize("op", CALLS)
@pytest.mark.parametrize("shape", [(1, 300_001, 1), (2, 9_000, 3), (3, 30, 999), (30_001, 3, 1)])
def test_threads_do_not_change_a_bit(rng, op, shape):
    x, threads = rng.standard_normal(shape, np.float32), oarlock.num_threads()
    expected = CALLS[op](x)
    try:
        for count in (1, 3, 8):
            oarlock.set_num_threads(count)
            assert_same_bits(CALLS[op](x), expected)
    finally:
        oarlock.set_num_threads(threads)


X = np.ones((2, 6, 4), np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        ("softmax", (X, 3), ValueError, "axis 3 is out of range"),
        ("softmax", (X.astype(int),), TypeError, "without dtype, x has dtype int64"),
        ("log_softmax", (X, 0, "int32"), TypeError, "dtype is int32"),
        ("layer_norm", (X, 6), ValueError, r"normalized_shape is \[6\], but x has shape"),
        ("layer_norm", (X, [1, 2, 6, 4]), ValueError, "normalized_shape is"),
        ("layer_norm", (X, []), ValueError, "the length of normalized_shape"),
        ("layer_norm", (X, 4, X[0, :, 0]), ValueError, "weight must have shape"),
        ("layer_norm", (X, 4, None, np.ones(4)), TypeError, "bias .*float64"),
        ("layer_norm", (X, 4, None, None, -1.0), ValueError, "epsilon is -1"),
        ("rms_norm", (X, 5), ValueError, "normalized_shape .* input has shape"),
        ("rms_norm", (X, 4, None, NAN), ValueError, "eps is nan"),
        ("group_norm", (X, 4), ValueError, "num_groups is 4, which does not divide the 6"),
        ("group_norm", (X, 0), ValueError, "num_groups is 0"),
        ("group_norm", (X[0, 0], 1), ValueError, "x has shape"),
        ("group_norm", (X, 2, 0.1, X[0, 0]), ValueError, "weight must have shape"),
        ("group_norm", (X, 2, 0.1, None, None, "CHW"), ValueError, "data_format is 'CHW'"),
    ],
)
def test_errors_name_the_argument(op, arguments, error, message):
    with pytest.raises(error, match=f"{op}: {message}"):
        getattr(oarlock, op)(*arguments)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["paddle", "torch"])
def test_agrees_with_paddle_and_pytorch(rng, name, dtype):
    framework = importlib.import_module(name)
    theirs = framework.nn.functional
    x, w, b = (
        framework.from_dlpack(rng.standard_normal(shape).astype(dtype))
        for shape in [(2, 6, 5, 6), 6, 6]
    )
    pairs = [
        (oarlock.softmax(x, 1), theirs.softmax(x, 1)),
        (oarlock.log_softmax(x, -2, "float64"), theirs.log_softmax(x, -2, dtype=framework.float64)),
        (oarlock.layer_norm(x, [6], w, b, 1e-3), theirs.layer_norm(x, [6], w, b, 1e-3)),
        (oarlock.layer_norm(x, [5, 6]), theirs.layer_norm(x, [5, 6])),
        (oarlock.group_norm(x, 3, weight=w, bias=b), theirs.group_norm(x, 3, weight=w, bias=b)),
    ]
    if name == "torch":
        pairs.append((oarlock.rms_norm(x, [6], w, 0.1)[0], theirs.rms_norm(x, [6], w, 0.1)))
    else:
        last = x, 2, 0.1, w, b, "NHWC"
        pairs.append((oarlock.group_norm(*last), theirs.group_norm(*last)))
    for ours, expected in pairs:
        np.testing.assert_allclose(ours.numpy(), expected.numpy(), 1e-5, 1e-5, strict=True)


@pytest.mark.peers
@pytest.mark.parametrize("op", [*CALLS, "rms_norm"])
def test_signatures_are_paddles(op):
    def listed(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.name not in ("name", "out")]

    theirs = getattr(importlib.import_module("paddle").nn.functional, op)
    assert listed(getattr(oarlock, op)) == listed(theirs)


@pytest.mark.peers
def test_compiles_once_for_every_size_with_gradients():
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")

    def block(x, w):
        x, invvar = oarlock.rms_norm(oarlock.group_norm(x, 2, weight=w), [x.shape[-1]])
        x = oarlock.softmax(oarlock.layer_norm(x, [x.shape[-1]]), 1)
        return oarlock.log_softmax(x) * invvar[..., None]

    def check(items, length):
        given = [torch.randn(shape, requires_grad=True) for shape in [(items, 4, length), 4]]
        results = [function(*given) for function in (compiled, block)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), given) for y in results))

    torch.compiler.reset()
    compiled = torch.compile(block, fullgraph=True, dynamic=True, backend="aot_eager")
    check(3, 5)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(7, 6)


@pytest.mark.gpu
@pytest.mark.parametrize("op", CALLS)
@pytest.mark.parametrize(
    "shape", [(300, 50_257, 1), (300, 40_000, 1), (2, 3_000_000, 1), (2, 3000, 3000)], ids=str
)
def test_large_inputs_on_a_gpu_are_close_and_repeatable(op, shape):
    torch = importlib.import_module("torch")
    x = torch.randn(shape, device="cuda")
    first = CALLS[op](x)
    exact = torch.from_numpy(CALLS[op](x.double().cpu().numpy())).cuda()
    torch.testing.assert_close(first.double(), exact, rtol=3e-6, atol=1e-6 * (op != "softmax"))
    assert all(torch.equal(CALLS[op](x), first) for _ in range(3))


@pytest.mark.gpu
@pytest.mark.parametrize("length", [4, 1024, 2**20])
def test_more_than_2_to_the_31_elements_on_a_gpu(length):
    torch = importlib.import_module("torch")
    x = torch.ones(2**31 + 2**20, dtype=torch.bfloat16, device="cuda").view(-1, length)
    assert torch.stack(oarlock.softmax(x, out=x).aminmax()).tolist() == [1 / length] * 2


@pytest.mark.gpu
@pytest.mark.parametrize("length", [100, 300_000])
def test_in_a_graph(rng, length):
    assert_replays(
        oarlock.softmax,
        lambda x: x == 0,
        lambda: [rng.permutation(length).astype(np.float32) * -1000],
    )
