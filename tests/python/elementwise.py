"""What the tests of the elementwise operators share."""

import numpy as np
import pytest

import backends
import oarlock

words = str.split
UNARY = words("""
    abs neg sign square sqrt rsqrt reciprocal exp expm1 log log1p log2 sin cos tanh erf floor ceil
    round trunc isnan isinf isfinite logical_not bitwise_not clip scale relu relu6 leaky_relu
    sigmoid silu gelu hardswish hardsigmoid softplus mish
""")
BINARY = words("""
    add subtract multiply divide floor_divide trunc_divide remainder pow maximum minimum atan2 equal
    not_equal less_than less_equal greater_than greater_equal logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift
""")


def run(backend, op, *operands):
    put = [backend.put(x) if isinstance(x, np.ndarray) else x for x in operands]
    return backend.get(getattr(oarlock, op)(*put))


def same(got, expected, label=""):
    np.testing.assert_array_equal(got, np.asarray(expected), label, strict=True)


# For tests of kernels, on which the framework has no bearing. OpenCL would fall back to the CPU.
on_each_device = pytest.mark.parametrize(
    "backend",
    [each for each in backends.available() if each.id.split(":")[0] in ("numpy", "sim", "cuda")],
    indirect=True,
)
