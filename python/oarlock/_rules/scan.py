"""Gradients of the scan family."""

from typing import Any

from oarlock import _ops
from oarlock._rules import Rule, for_operand, widen, zeros


def _sums_from_end(x: Any, axis: int) -> Any:
    return _ops.flip(_ops.cumsum(_ops.flip(x, axis), axis), axis) if x.ndim else x


def _for_x(call: Any, grad: Any) -> Any:
    return for_operand(grad.reshape(list(call.x.shape)), call.x)


def _cumsum(call: Any, grad: Any) -> Any:
    return _for_x(call, _sums_from_end(grad, call.axis or 0))


def times_zeros(x: Any, count: Any, total: Any) -> Any:
    """`x` times `count` zeros. A lone zero is their `total`, through which it keeps its slope."""
    return _ops.where(count == 0, x, _ops.where(count == 1, x * total, 0))


def _cumprod(call: Any, grad: Any) -> Any:
    """An element is divided out of the products that hold it. Zeros are kept apart."""
    axis, grad = call.dim or 0, widen(grad)
    x = _ops.cast(call.x, grad.dtype).reshape(list(grad.shape))
    is_zero = x == 0
    factors = _ops.where(is_zero, 1, x)
    terms = grad * _ops.cumprod(factors, axis)
    count, total = _ops.cumsum(is_zero, axis), _ops.cumsum(_ops.where(is_zero, x, 0), axis)
    of_others = _sums_from_end(times_zeros(terms, count, total), axis) / factors
    of_zeros = _sums_from_end(times_zeros(terms, count - 1, total), axis)
    own_share = x * _sums_from_end(_ops.where(count == 2, terms, 0), axis)  # of `total`
    return _for_x(call, _ops.where(is_zero, of_zeros - own_share, of_others))


def _cummax(call: Any, grad: Any) -> Any:
    if grad.ndim:
        grad = widen(grad)
        grad = _ops.put_along_axis(
            zeros(grad.shape, grad), call.indices, grad, call.axis or 0, "add"
        )
    return _for_x(call, grad)


RULES: dict[str, Rule] = {
    "cumsum": Rule({"x": _cumsum}),
    "cumprod": Rule({"x": _cumprod}, ("x",)),
    "cummax": Rule({"x": _cummax}, ("indices",)),
}
