"""Gradients of the norms family."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from oarlock import _ops
from oarlock._rules import Rule, widen


def _total(x: Any, axis: int) -> Any:
    return _ops.sum(x, axis, None, True) if x.ndim else x


def _softmax(call: Any, grad: Any) -> Any:
    shares, grad = widen(call.out), widen(grad)
    return _ops.cast(shares * (grad - _total(grad * shares, call.axis)), call.x.dtype)


def _log_softmax(call: Any, grad: Any) -> Any:
    shares, grad = widen(call.out).exp(), widen(grad)
    return _ops.cast(grad - shares * _total(grad, call.axis), call.x.dtype)


class Lines(NamedTuple):
    """A norm's input seen in `shape`. Its statistics are taken over `axes`, and its weight and
    bias are the same along the axes in `shared`.
    """

    x: Any
    shape: list[Any]
    axes: list[int]
    shared: list[int]
    epsilon: float
    centres: bool = True

    def view(self, tensor: Any) -> Any:
        return widen(tensor).reshape(self.shape)

    def mean(self, tensor: Any) -> Any:
        return _ops.mean(tensor, self.axes, True)

    def centred(self, tensor: Any) -> Any:
        return tensor - self.mean(tensor) if self.centres else tensor

    def normalized(self) -> tuple[Any, Any]:
        """And the scales. A second centring takes out the rounding of a mean far from zero."""
        deviations = self.centred(self.centred(self.view(self.x)))
        scales = (self.mean(deviations * deviations) + self.epsilon).rsqrt()
        return deviations * scales, scales


def _rows(x: Any, normalized_shape: list[int], epsilon: float, centres: bool) -> Lines:
    shape, rank = list(x.shape), len(normalized_shape)
    rows = [math.prod(shape[:-rank]), math.prod(shape[-rank:])]
    return Lines(x, rows, [1], [0], epsilon, centres)


def _groups(call: Any) -> Lines:
    (items, *rest), groups = call.x.shape, call.num_groups
    if call.data_format[1] == "C":
        shape = [items, groups, rest[0] // groups, math.prod(rest[1:])]
        return Lines(call.x, shape, [2, 3], [0, 3], call.epsilon)
    shape = [items, math.prod(rest[:-1]), groups, rest[-1] // groups]
    return Lines(call.x, shape, [1, 3], [0, 1], call.epsilon)


def _norm(lines_of: Callable[[Any], Lines], x_name: str, *factors: str) -> Rule:
    def of_x(call: Any, grad: Any) -> Any:
        lines = lines_of(call)
        (normalized, scales), grad = lines.normalized(), lines.view(grad)
        if call.weight is not None:
            shape = [1 if i in lines.shared else n for i, n in enumerate(lines.shape)]
            grad = grad * widen(call.weight).reshape(shape)
        found = (lines.centred(grad) - normalized * lines.mean(grad * normalized)) * scales
        return _ops.cast(found, lines.x.dtype).reshape(list(lines.x.shape))

    def of_factor(name: str) -> Callable[[Any, Any], Any]:
        def gradient(call: Any, grad: Any) -> Any:
            lines, factor = lines_of(call), getattr(call, name)
            terms = lines.view(grad)
            if name == "weight":
                terms = terms * lines.normalized()[0]
            summed = _ops.sum(terms, lines.shared)
            return _ops.cast(summed, factor.dtype).reshape(list(factor.shape))

        return gradient

    return Rule({x_name: of_x} | {name: of_factor(name) for name in factors}, (x_name, "weight"))


def _layer_rows(call: Any) -> Lines:
    return _rows(call.x, call.normalized_shape, call.epsilon, centres=True)


def _rms_rows(call: Any) -> Lines:
    return _rows(call.input, call.normalized_shape, call.eps, centres=False)


RULES: dict[str, Rule] = {
    "softmax": Rule({"x": _softmax}, ("out",)),
    "log_softmax": Rule({"x": _log_softmax}, ("out",)),
    "layer_norm": _norm(_layer_rows, "x", "weight", "bias"),
    "group_norm": _norm(_groups, "x", "weight", "bias"),
    "rms_norm": _norm(_rms_rows, "input", "weight"),
}
