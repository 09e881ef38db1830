"""Gradients of the elementwise family. Most are a slope, which is computed in f32 or f64."""

import math
from collections.abc import Callable
from typing import Any

from oarlock import _ops
from oarlock._descriptors import is_number
from oarlock._rules import Gradient, Rule, for_operand, widen, zeros


def _unary(kept: str, slope: Callable[[Any, Any], Any]) -> Rule:
    """`slope` takes the kept tensor, which is "x" or "out", and the call."""

    def gradient(call: Any, grad: Any) -> Any:
        product = slope(widen(getattr(call, kept)), call) * widen(grad)
        return for_operand(product, call.x)

    return Rule({"x": gradient}, (kept,))


def _partial(operand: str, kept: tuple[str, ...], of: Callable[..., Any]) -> Gradient:
    """`of` takes the gradient and the kept operands, and gives that of the broadcast `operand`."""

    def gradient(call: Any, grad: Any) -> Any:
        wide = widen(grad)
        values = [_like(getattr(call, name), wide) for name in kept]
        return for_operand(of(wide, *values), getattr(call, operand))

    return gradient


def _binary(of_x: Callable[..., Any], of_y: Callable[..., Any]) -> Rule:
    kept = ("x", "y")
    return Rule({"x": _partial("x", kept, of_x), "y": _partial("y", kept, of_y)}, kept)


def _like(operand: Any, tensor: Any) -> Any:
    if operand is None or is_number(operand) or operand.dtype == tensor.dtype:
        return operand
    return _ops.cast(operand, tensor.dtype)


def _flat(*operands: str) -> Rule:
    """For a function of steps."""

    def gradient(name: str) -> Gradient:
        return lambda call, grad: for_operand(zeros(grad.shape, grad), getattr(call, name))

    return Rule({name: gradient(name) for name in operands})


def _ones(mask: Any, like: Any) -> Any:
    return _ops.cast(mask, like.dtype)


def _scale(call: Any, grad: Any) -> Any:
    wide = widen(grad)
    if call.act:
        wide = wide * _SLOPES_BY_RESULT[call.act](widen(call.result), call)
    return for_operand(wide * call.scale, call.x)


def _silu(x: Any, call: Any) -> Any:
    return _ops.sigmoid(x) + _ops.silu(x) * _ops.sigmoid(-x)


def _gelu(x: Any, call: Any) -> Any:
    x = _ops.clip(x, -40, 40)  # past which the slope is constant, and its terms overflow
    if not call.approximate:
        density = _ops.exp(x * x * -0.5) / math.sqrt(2 * math.pi)
        return _ops.erf(x * math.sqrt(0.5)) * 0.5 + 0.5 + x * density
    linear, cubic = math.sqrt(8 / math.pi), math.sqrt(8 / math.pi) * 0.044715
    t = x * (x * x * cubic + linear)
    return _ops.sigmoid(t) * (1 + x * _ops.sigmoid(-t) * (x * x * (3 * cubic) + linear))


def _hardsigmoid(x: Any, call: Any) -> Any:
    line = x * call.slope + call.offset
    return _ones((line > 0) & (line < 1), x) * call.slope


def _softplus(x: Any, call: Any) -> Any:
    t = x * call.beta
    return _ops.where(t > call.threshold, 1, _ops.sigmoid(t))


def _mish(x: Any, call: Any) -> Any:
    gate = _ops.tanh(_ops.softplus(x))
    return gate + _ops.silu(x) * (1 - gate * gate)


def _to_the_greater(grad: Any, own: Any, other: Any) -> Any:
    """Equals share it."""
    share = _ops.where(_ops.equal(own, other), grad * 0.5, grad)
    return _ops.where(_ops.less_than(own, other), 0, share)


def _clip(operand: str) -> Gradient:
    """It goes to the operand that was chosen, and to x at a limit."""

    def of(grad: Any, x: Any, least: Any, most: Any) -> Any:
        least, most = -math.inf if least is None else least, math.inf if most is None else most
        raised = _ops.less_than(x, least)
        lowered = _ops.greater_than(_ops.maximum(x, least), most)
        if operand == "max":
            return _ops.where(lowered, grad, 0)
        rest = _ops.where(lowered, 0, grad)
        return _ops.where(raised, 0, rest) if operand == "x" else _ops.where(raised, rest, 0)

    return _partial(operand, ("x", "min", "max"), of)


def _pow_by_base(grad: Any, x: Any, y: Any) -> Any:
    """x^0 is flat, even at 0."""
    lower = (y - 1 if y else 0) if is_number(y) else _ops.where(y == 0, 0, y - 1)
    return grad * y * _ops.pow(x, lower)


def _pow_by_exponent(grad: Any, x: Any, y: Any) -> Any:
    """0^y is flat for a y from 0 on."""
    base = _ops.where(_ops.logical_and(x == 0, y >= 0), 1, y.new_ones([]) * x)
    return grad * _ops.pow(x, y) * _ops.log(base)


def _over_squared_length(grad: Any, x: Any, y: Any) -> Any:
    squared = x * x + y * y
    return _ops.where(squared == 0, 0, grad / _ops.where(squared == 0, 1, squared))


_SLOPES_BY_RESULT: dict[str, Callable[[Any, Any], Any]] = {
    "sqrt": lambda out, call: 0.5 / out,
    "rsqrt": lambda out, call: out * out * out * -0.5,
    "reciprocal": lambda out, call: -out * out,
    "exp": lambda out, call: out,
    "tanh": lambda out, call: 1 - out * out,
    "sigmoid": lambda out, call: out * (1 - out),
    "relu": lambda out, call: _ones(out > 0, out),
}
_SLOPES: dict[str, Callable[[Any, Any], Any]] = {
    "abs": lambda x, call: _ops.sign(x),
    "square": lambda x, call: x * 2,
    "expm1": lambda x, call: _ops.exp(x),
    "log": lambda x, call: 1 / x,
    "log1p": lambda x, call: 1 / (x + 1),
    "log2": lambda x, call: (1 / math.log(2)) / x,
    "sin": lambda x, call: _ops.cos(x),
    "cos": lambda x, call: -_ops.sin(x),
    "erf": lambda x, call: _ops.exp(-x * x) * (2 / math.sqrt(math.pi)),
    "relu6": lambda x, call: _ones((x > 0) & (x < 6), x),
    "leaky_relu": lambda x, call: _ops.where(x < 0, call.negative_slope, x.new_ones([])),
    "silu": _silu,
    "gelu": _gelu,
    "hardswish": lambda x, call: _ops.where(x <= -3, 0, _ops.where(x >= 3, 1, x / 3 + 0.5)),
    "hardsigmoid": _hardsigmoid,
    "softplus": _softplus,
    "mish": _mish,
}

RULES: dict[str, Rule] = {
    **{name: _unary("out", slope) for name, slope in _SLOPES_BY_RESULT.items()},
    **{name: _unary("x", slope) for name, slope in _SLOPES.items()},
    **{name: _flat("x") for name in ("sign", "floor", "ceil", "round")},
    "trunc": _flat("input"),
    "floor_divide": _flat("x", "y"),
    "trunc_divide": _flat("x", "y"),
    "cast": Rule({"x": lambda call, grad: _ops.cast(grad, call.x.dtype)}),
    "neg": Rule({"x": lambda call, grad: _ops.neg(grad)}),
    "scale": Rule({"x": _scale}, notes=lambda call: {"result": call.out} if call.act else {}),
    "clip": Rule({name: _clip(name) for name in ("x", "min", "max")}, ("x", "min", "max")),
    "add": Rule(
        {
            "x": lambda call, grad: for_operand(grad, call.x),
            "y": lambda call, grad: for_operand(grad, call.y),
        }
    ),
    "subtract": Rule(
        {
            "x": lambda call, grad: for_operand(grad, call.x),
            "y": lambda call, grad: _ops.neg(for_operand(grad, call.y)),
        }
    ),
    "multiply": _binary(lambda grad, x, y: grad * y, lambda grad, x, y: grad * x),
    "divide": _binary(
        lambda grad, x, y: _ops.divide(grad, y), lambda grad, x, y: -grad * _ops.divide(x, y) / y
    ),
    "remainder": _binary(
        lambda grad, x, y: grad, lambda grad, x, y: -grad * _ops.floor_divide(x, y)
    ),
    "pow": _binary(_pow_by_base, _pow_by_exponent),
    "maximum": _binary(_to_the_greater, lambda grad, x, y: _to_the_greater(grad, y, x)),
    "minimum": _binary(lambda grad, x, y: _to_the_greater(grad, y, x), _to_the_greater),
    "atan2": _binary(
        lambda grad, x, y: _over_squared_length(grad, x, y) * y,
        lambda grad, x, y: _over_squared_length(grad, x, y) * -x,
    ),
    "where": Rule(
        {
            "x": lambda call, grad: for_operand(_ops.where(call.condition, grad, 0), call.x),
            "y": lambda call, grad: for_operand(_ops.where(call.condition, 0, grad), call.y),
        },
        ("condition",),
    ),
}
