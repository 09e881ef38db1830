"""Each function of floats against its exact value, within the error that the manual states."""

import functools
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import backends
import oarlock
from backends import BFLOAT16
from elementwise import on_each_device, words

MANUAL = Path(__file__).parents[2] / "docs/operators/elementwise.md"
STATED = {
    op: float(ulps)
    for ulps, ops in re.findall(r"^\| ([\d.]+) \| (`.*) \|$", MANUAL.read_text(), re.M)
    for op in re.findall(r"`(\w+)`", ops)
}
HALF_ULPS = 0.51
# Their results count as no smaller than 1,024 times the least normal number.
SMOOTH = ("silu", "gelu", "softplus", "mish")


def from_math(function):
    return lambda x: np.fromiter(map(function, x.tolist()), np.float64, x.size)


erf, erfc = from_math(math.erf), from_math(math.erfc)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softened(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def weighted(x, weight):
    return np.where(weight == 0, 0, x * weight)


def step_dtype(x):
    """That in which a formula's steps are rounded, if `x` is the widened operand."""
    return np.float32 if x.dtype == "float64" else np.float64


def step(x):
    return x.astype(step_dtype(x)).astype(x.dtype)


def gelu_tanh(x):
    pi, cubic = np.arccos(x.dtype.type(-1)), x.dtype.type("0.044715")
    return weighted(x, sigmoid(np.sqrt(8 / pi) * (x + cubic * x * x * x)))


def hardsigmoid(x):
    own = x.astype(step_dtype(x))  # a long double's product would be rounded twice
    return np.clip(own * own.dtype.type(0.1666667) + 0.5, 0, 1).astype(x.dtype)


def softplus(x, beta, threshold):
    t = step(x * beta)
    return np.where(t > threshold, x, softened(t) / beta)


# A key is an operator and its further arguments.
UNARY = {
    **{
        (op,): getattr(np, op)
        for op in words("abs sign square sqrt reciprocal exp expm1 log log1p log2")
        + words("sin cos tanh floor ceil round trunc")
    },
    ("neg",): np.negative,
    ("rsqrt",): lambda x: 1 / np.sqrt(x),
    ("erf",): erf,
    ("clip", -1.5, 2): lambda x: np.clip(x, -1.5, 2),
    ("scale", 3, 0.25): lambda x: step(step(x * 3) + 0.25),
    ("scale", 3, 0.25, False): lambda x: step(step(x + 0.25) * 3),
    # All but the last two have formulas of their own. 1500 magnifies the error of a logarithm.
    **{
        ("pow", y): lambda x, y=y: np.power(x, np.full_like(x, y))
        for y in (1, 2, 3, 0.5, -0.5, -1, -2, -1.75, 1500)
    },
    ("relu",): lambda x: np.maximum(x, 0),
    ("relu6",): lambda x: np.clip(x, 0, 6),
    ("leaky_relu",): lambda x: np.where(x < 0, x * step_dtype(x)(0.01), x),
    ("sigmoid",): sigmoid,
    ("silu",): lambda x: weighted(x, sigmoid(x)),
    ("gelu",): lambda x: weighted(x, erfc(-x / math.sqrt(2)) / 2),
    ("gelu", True): gelu_tanh,
    ("hardswish",): lambda x: np.where(x <= -3, 0, np.where(x >= 3, x, x * (x + 3) / 6)),
    ("hardsigmoid",): hardsigmoid,
    ("softplus",): lambda x: softplus(x, 1, 20),
    ("softplus", 3, 5): lambda x: softplus(x, 3, 5),
    ("mish",): lambda x: weighted(x, np.tanh(softened(x))),
}
BINARY = {
    **{
        (op,): getattr(np, op)
        for op in words("add subtract multiply divide floor_divide remainder maximum minimum")
    },
    ("pow",): lambda x, y: np.where((x == 1) | (y == 0), 1, np.power(x, y)),
    ("atan2",): np.arctan2,
    ("trunc_divide",): lambda x, y: np.trunc(np.divide(x, y, dtype=step_dtype(x))).astype(x.dtype),
}
EXACT = UNARY | BINARY


def edges(dtype):
    info = ml_dtypes.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 2, 3, info.max, np.inf]
    return np.array([np.nan, *sizes, *(-float(size) for size in sizes)], dtype)


@functools.cache
def sample(dtype):
    """Every half. Of a wider float any bits, the usual range, and where methods change or fail."""
    if dtype.itemsize == 2:
        return np.arange(1 << 16, dtype=np.uint16).view(dtype)
    rng, count = np.random.default_rng(0), 20_000 if dtype.itemsize == 4 else 3000
    logarithms = np.log(np.abs(edges(dtype)[2:9], dtype=np.float64))
    sizes = np.concatenate(
        [
            rng.uniform(0, 4, count),
            np.exp(rng.uniform(-20, 7, count)),
            np.round(np.exp(rng.uniform(0, 25, count // 8))) * (np.pi / 2),  # the sine's zeros
            np.outer(abs(logarithms), rng.normal(1, 0.01, 100)).ravel(),  # the ends of exp
            2.0 ** np.arange(-149, 128),
            np.arange(0, 40, 0.5),
        ]
    ).astype(dtype)
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    return np.concatenate([edges(dtype), bits, sizes, -sizes])


@functools.cache
def pairs(dtype):
    """All pairs of edges, and each of the sample with another and with a small whole number."""
    rng, x = np.random.default_rng(1), sample(dtype)
    across, up = (grid.ravel() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    y = np.where(rng.random(x.size) < 0.2, rng.integers(-9, 9, x.size).astype(dtype), x)
    return np.concatenate([across, x]), np.concatenate([up, rng.permutation(y)])


def operands_of(call, dtype):
    return pairs(dtype) if call in BINARY else (sample(dtype),)


@functools.cache
def exact_values(call, dtype):
    wide = np.longdouble if dtype == "float64" else np.float64
    return EXACT[call](*(x.astype(wide) for x in operands_of(call, dtype)))


def ulps_between(got, exact, dtype, floor):
    """An infinity counts as the value after the greatest, and so does all beyond that."""
    info = ml_dtypes.finfo(dtype)
    past = np.ldexp(exact.dtype.type(1), info.maxexp)
    ours, theirs = np.clip(got, -past, past), np.clip(exact, -past, past)
    _, exponent = np.frexp(
        np.clip(abs(theirs), floor * float(info.smallest_normal), float(info.max))
    )
    ulps = np.ldexp(abs(ours - theirs), info.nmant + 1 - exponent)
    ulps[np.isnan(got) != np.isnan(exact)] = np.inf
    ulps[np.isinf(exact) & (got != exact)] = np.inf
    return np.nan_to_num(ulps, nan=0, posinf=np.inf)


@np.errstate(all="ignore")
def check(backend, call, dtype):
    op, *arguments = call
    operands, exact = operands_of(call, dtype), exact_values(call, dtype)
    got = backend.get(getattr(oarlock, op)(*backend.put(operands), *arguments))
    assert got.dtype == dtype
    is_half = dtype.itemsize == 2
    floor = 1024 if op in SMOOTH and not is_half else 1
    ulps = ulps_between(got.astype(exact.dtype), exact, dtype, floor)
    # The exact value has a rounding error too.
    allowed = HALF_ULPS if is_half else STATED[op] * 1.002
    at = ulps.argmax()
    given = [float(x[at]) for x in operands]
    assert ulps[at] <= allowed, f"{call} of {given} gives {got[at]}, not {exact[at]}"


def name_of(call):
    return " ".join(map(str, call))


@pytest.mark.parametrize("dtype", [np.dtype("float16"), BFLOAT16, np.dtype("float32")], ids=str)
@pytest.mark.parametrize("call", EXACT, ids=name_of)
@on_each_device
def test_against_f64(backend, call, dtype):
    check(backend, call, dtype)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is no wider than f64")
@pytest.mark.parametrize(
    # NumPy has no erf, so `oarlock check` alone holds these two to their errors in f64.
    "call", [call for call in EXACT if call not in [("erf",), ("gelu",)]], ids=name_of
)  # fmt: skip
@on_each_device
def test_f64_against_long_double(backend, call):
    check(backend, call, np.dtype("float64"))


@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_with_a_lesser_instruction_set(isa):
    if oarlock.cpu_isa() not in {"baseline": ("avx2", "avx512"), "avx2": ("avx512",)}[isa]:
        pytest.skip(f"this processor has nothing above {isa}")
    environment = {**os.environ, "OARLOCK_MAX_ISA": isa}
    done = subprocess.run([sys.executable, __file__], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_the_manual_states_the_error_of_each():
    assert set(STATED) == {op for op, *_ in EXACT}


@pytest.mark.parametrize("dtype", backends.FLOATS, ids=str)
@on_each_device
def test_zeros_keep_their_signs(backend, dtype):
    zeros = backend.put(np.array([0.0, -0.0], dtype))
    for op in words("sqrt expm1 log1p sin tanh erf floor ceil round trunc"):
        assert np.signbit(backend.get(getattr(oarlock, op)(zeros))).tolist() == [False, True], op
    for y, is_odd in (1, True), (-1, True), (0.5, False), (-0.5, False):
        assert np.signbit(backend.get(oarlock.pow(zeros, y))).tolist() == [False, is_odd], y


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@on_each_device
def test_log2_of_a_power_of_2_is_exact(backend, dtype):
    info = np.finfo(dtype)
    powers = np.arange(info.minexp - info.nmant, info.maxexp)
    got = backend.get(oarlock.log2(backend.put(np.ldexp(1.0, powers).astype(dtype))))
    assert got.tolist() == powers.tolist()


if __name__ == "__main__":
    for call in EXACT:
        check(backends.NumPy("cpu", "cpu"), call, np.dtype("float32"))
