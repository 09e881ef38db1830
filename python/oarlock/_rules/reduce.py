"""Gradients of the reduce family."""

import math
from collections.abc import Callable
from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, widen, zeros
from oarlock._rules.scan import times_zeros

# From the call, x in f32 or f64, and the reduced axes, to the slope of a result by each element.
Slopes = Callable[[Any, Any, list[int]], Any]


def _axes(call: Any) -> list[int]:
    rank = len(call.x.shape)
    return [axis % rank for axis in call.axis or range(rank)] if rank else []


def _count(call: Any) -> Any:
    return math.prod([call.x.shape[axis] for axis in _axes(call)])


def _kept(call: Any, result: Any) -> Any:
    """With the reduced axes in place."""
    axes = _axes(call)
    return result.reshape([1 if i in axes else n for i, n in enumerate(call.x.shape)])


def _sum(call: Any, grad: Any) -> Any:
    shape, grad = list(call.x.shape), _ops.cast(grad, call.x.dtype)
    return _kept(call, grad).expand(shape) if shape else grad


def _by_slopes(slopes: Slopes) -> Rule:
    def gradient(call: Any, grad: Any) -> Any:
        x = widen(call.x)
        chained = slopes(call, x, _axes(call)) * _kept(call, _ops.cast(grad, x.dtype))
        return _ops.cast(chained, call.x.dtype)

    return Rule({"x": gradient}, ("x",))


def _divided(x: Any, by: Any) -> Any:
    """0 where the divisor is 0."""
    return _ops.where(by == 0, 0, x / _ops.where(by == 0, 1, by))


def _is_chosen(x: Any, bound: Any) -> Any:
    return (x == bound) | (x != x)


def _shared(chosen: Any, axes: list[int], grad: Any) -> Any:
    """Equal elements share the gradient evenly."""
    return _ops.where(chosen, grad / _ops.cast(_ops.sum(chosen, axes, None, True), grad.dtype), 0)


def _note_chosen(call: Any) -> dict[str, Any]:
    return {"chosen": _is_chosen(widen(call.x), _kept(call, widen(call.out)))}


def _bound(call: Any, grad: Any) -> Any:
    return _ops.cast(_shared(call.chosen, _axes(call), _kept(call, widen(grad))), grad.dtype)


def _prod(call: Any, x: Any, axes: list[int]) -> Any:
    """The product of the other elements. Zeros cannot be divided out, so they are kept apart."""
    factors, each_zero = _ops.where(x == 0, 1, x), _ops.where(x == 0, x, 0)
    count = _ops.sum(x == 0, axes, None, True) - _ops.cast(x == 0, "int64")
    total = _ops.sum(each_zero, axes, None, True) - each_zero
    return times_zeros(_ops.prod(factors, axes, True) / factors, count, total)


def _deviations(x: Any, axes: list[int]) -> Any:
    """The second step takes out the rounding error of a mean that is far from zero."""
    rough = x - _ops.mean(x, axes, True)
    return rough - _ops.mean(rough, axes, True)


def _freedom(call: Any) -> Any:
    correction = call.correction if call.unbiased is None else int(call.unbiased)
    return _count(call) - correction if _count(call) > correction else math.nan


def _var(call: Any, x: Any, axes: list[int]) -> Any:
    return _deviations(x, axes) * (2 / _freedom(call))


def _std(call: Any, x: Any, axes: list[int]) -> Any:
    return _divided(_deviations(x, axes), _ops.std(x, axes, call.unbiased, True) * _freedom(call))


def _logsumexp(call: Any, x: Any, axes: list[int]) -> Any:
    """The second step takes out the rounding error of a result that is far from zero."""
    rough = x - _ops.logsumexp(x, axes, True)
    return (rough - _ops.logsumexp(rough, axes, True)).exp()


def _norm(call: Any, x: Any, axes: list[int]) -> Any:
    p = 2 if call.p is None else call.p
    if p == 0:
        return zeros(x.shape, x)
    norm = _ops.norm(x, call.p, call.axis, True)
    if p == 2:
        return _divided(x, norm)
    sizes = x.abs()
    if len(axes) == 2 and call.axis and len(call.axis) == 2:
        summed, other = axes[::-1] if math.isinf(p) else axes
        sizes, axes = _ops.sum(sizes, summed, None, True), [other]
        norm = (_ops.max if p > 0 else _ops.min)(sizes, axes, True)
    elif not math.isinf(p):
        return _ops.where(x == 0, 1, _divided(sizes, norm)) ** (p - 1) * x.sign()
    return _shared(_is_chosen(sizes, norm), axes, x.sign())


RULES: dict[str, Rule] = {
    "sum": Rule({"x": _sum}),
    "mean": Rule({"x": lambda call, grad: _sum(call, widen(grad) / (_count(call) or 1))}),
    "prod": _by_slopes(_prod),
    "max": Rule({"x": _bound}, notes=_note_chosen),
    "min": Rule({"x": _bound}, notes=_note_chosen),
    "var": _by_slopes(_var),
    "std": _by_slopes(_std),
    "logsumexp": _by_slopes(_logsumexp),
    "norm": _by_slopes(_norm),
}
