"""The elementwise operators against PyTorch's and Paddle's."""

import importlib
import inspect

import numpy as np
import pytest

import oarlock
from elementwise import BINARY, UNARY, words

pytestmark = pytest.mark.peers

# An operator, the numbers after its tensors, and its keywords.
CALLS = [
    (op, (), {}) for op in UNARY + BINARY + ["where"] if op not in ("clip", "trunc_divide")
] + [
    ("clip", (-1, 2), {}),
    ("round", (), {"decimals": 1}),
    ("scale", (3, 2, False), {}),
    ("leaky_relu", (0.2,), {}),
    ("gelu", (), {"approximate": True}),
    ("hardsigmoid", (0.2, 0.4), {}),
    ("softplus", (2, 3), {}),
    ("add", (), {"alpha": 3}),
    ("subtract", (), {"alpha": 3}),
    ("divide", (), {"rounding_mode": "floor"}),
    ("divide", (), {"rounding_mode": "trunc"}),
]
ON_INTEGERS = words("""
    abs neg sign square add subtract multiply floor_divide remainder maximum minimum where equal
    not_equal less_than less_equal greater_than greater_equal
""")
TORCH_NAMES = {"equal": "eq", "less_than": "lt", "greater_than": "gt"}


def namesake(framework, op):
    op = TORCH_NAMES.get(op, op) if framework.__name__ == "torch" else op
    return getattr(framework, op, None) or getattr(framework.nn.functional, op)


def operands_for(op, dtype):
    rng = np.random.default_rng(0)
    x, y = ((4 * rng.standard_normal(shape)).astype(dtype) for shape in [(3, 20, 9), (20, 1)])
    y = abs(y) if "shift" in op else y + (y == 0)
    x = abs(x) if op in ("sqrt", "rsqrt", "log", "log1p", "log2", "pow") else x
    return [x > y, x, y] if op == "where" else [x, y] if op in BINARY else [x]


def results(framework, function, operands, numbers, keywords):
    """The result, and the gradients of its sum."""
    if framework.__name__ == "torch":
        given = [framework.tensor(x, requires_grad=x.dtype.kind == "f") for x in operands]
    else:
        given = [framework.to_tensor(x, stop_gradient=x.dtype.kind != "f") for x in operands]
    result = function(*given, *numbers, **keywords)
    values = result.detach().numpy()
    if values.dtype.kind != "f":
        return [values]
    result.sum().backward()
    return [values, *(x.grad.numpy() for x in given if x.grad is not None)]


@pytest.mark.parametrize("name", ["torch", "paddle"])
@pytest.mark.parametrize(("op", "numbers", "keywords"), CALLS, ids=str)
def test_results_and_gradients(name, op, numbers, keywords):
    framework, options = importlib.import_module(name), keywords
    if name == "torch" and (op == "scale" or (op == "hardsigmoid" and numbers)):
        pytest.skip("PyTorch has no such function")
    if name == "torch" and "approximate" in keywords:
        options = {"approximate": "tanh"}
    theirs = namesake(framework, op)
    if op == "floor_divide":  # which has no gradient in either
        theirs, options = framework.divide, {"rounding_mode": "floor"}
    dtypes = ["int32"] if "bitwise" in op else ["float32"] + ["int64"] * (op in ON_INTEGERS)
    for operands in (operands_for(op, dtype) for dtype in dtypes):
        found = results(framework, getattr(oarlock, op), operands, numbers, keywords)
        expected = results(framework, theirs, operands, numbers, options)
        for ours, other in zip(found, expected, strict=False):
            np.testing.assert_allclose(ours, other, rtol=2e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("op", [op for op in UNARY + BINARY + ["where"] if op != "trunc_divide"])
def test_signatures_are_paddles(op):
    def parameters(function):
        listed = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in listed if p.name not in ("name", "out", "inplace")]

    theirs = namesake(importlib.import_module("paddle"), op)
    assert parameters(getattr(oarlock, op)) == parameters(theirs)


KINKS = [-3.0, 0, 1, 3, 6]


@pytest.mark.parametrize(
    ("op", "rest"),
    [(op, ()) for op in ("abs", "relu", "relu6", "leaky_relu", "hardswish")]
    + [("clip", (0, 3)), ("pow", (0,)), ("pow", (2,))]
    + [(op, (np.float32([1, 0, 1, 0, 2]),)) for op in ("maximum", "minimum", "pow", "atan2")],
    ids=str,
)
def test_gradients_at_kinks_are_paddles(op, rest):
    # Paddle's atan2 has NaN at the origin, so there it is PyTorch's.
    framework = importlib.import_module("torch" if op == "atan2" else "paddle")
    x = np.float32(KINKS)
    operands, numbers = ([x, *rest], ()) if rest and np.ndim(rest[0]) else ([x], rest)
    found = results(framework, getattr(oarlock, op), operands, numbers, {})
    expected = results(framework, namesake(framework, op), operands, numbers, {})
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_each_form_of_call_compiles_once_for_every_size():
    """test_torch_library.py traces every differentiable operator with dynamic shapes."""
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")

    def everything(x, y):
        inside = oarlock.logical_and(oarlock.less_than(x, y), oarlock.isfinite(y))
        return (
            oarlock.where(inside, oarlock.subtract(x, y, alpha=2), 0),
            oarlock.divide(x, y, rounding_mode="trunc"),
            oarlock.bitwise_right_shift(x.int(), 1, False),
            oarlock.clip(x, None, y),
            oarlock.scale(x, 2.0, act="tanh"),
        )

    def check(rows, columns):
        given = torch.rand(rows, columns) * 9, torch.rand(columns) + 1
        torch.testing.assert_close(compiled(*given), everything(*given), rtol=0, atol=0)

    torch.compiler.reset()
    compiled = torch.compile(everything, fullgraph=True, dynamic=True, backend="aot_eager")
    check(3, 5)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(7, 4)
