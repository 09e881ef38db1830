"""Gradients of the movement family."""

import math
from typing import Any

from oarlock import _ops
from oarlock._descriptors import is_number
from oarlock._padding import widths_of
from oarlock._rules import Rule, for_operand, sum_to, zeros


def _transpose(call: Any, grad: Any) -> Any:
    perm = [axis % len(call.perm) for axis in call.perm]
    return _ops.transpose(grad, [perm.index(axis) for axis in range(len(perm))])


def _concat(call: Any, grad: Any) -> list[Any]:
    axis = call.axis % grad.ndim
    pieces, start = [], 0
    for piece in call.x:
        end = start + piece.shape[axis]
        pieces.append(grad[(slice(None),) * axis + (slice(start, end),)])
        start = end
    return pieces


def _roll(call: Any, grad: Any) -> Any:
    return _ops.roll(grad, [-shift for shift in call.shifts], call.axis)


def _add_back(grad: Any, axis: int, length: int, sources: Any) -> Any:
    """Undoes taking the slices `sources` from an axis of `length`."""
    shape = list(grad.shape)
    shape[axis] = length
    return _ops.index_add(zeros(shape, grad), sources, axis, grad)


def _pad(call: Any, grad: Any) -> Any:
    if call.mode == "constant":
        return _ops.pad(grad, [-width for pair in widths_of(call) for width in pair])
    for axis, (length, pair) in enumerate(zip(call.x.shape, widths_of(call), strict=True)):
        if pair != [0, 0]:
            sources = _ops.pad(_ops.arange(length, like=grad), pair, call.mode)
            grad = _add_back(grad, axis, length, sources)
    return grad


def _sum_copies(grad: Any, axis: int, split: list[Any], kept: list[Any]) -> Any:
    """Sees `axis` as the two axes `split`, and sums them to `kept`."""
    before, after = list(grad.shape[:axis]), list(grad.shape[axis + 1 :])
    summed = sum_to(grad.reshape(before + split + after), before + kept + after)
    return summed.reshape([*before, kept[0] * kept[1], *after])


def _tile(call: Any, grad: Any) -> Any:
    lengths = [1] * (grad.ndim - len(call.x.shape)) + list(call.x.shape)
    for axis, times in enumerate(call.repeat_times, grad.ndim - len(call.repeat_times)):
        if times != 1:
            grad = _sum_copies(grad, axis, [times, lengths[axis]], [1, lengths[axis]])
    return grad.reshape(list(call.x.shape))


def _repeat_interleave(call: Any, grad: Any) -> Any:
    axis = (call.axis or 0) % grad.ndim
    length = math.prod(call.x.shape) if call.axis is None else call.x.shape[axis]
    if is_number(call.repeats):
        summed = _sum_copies(grad, axis, [length, call.repeats], [length, 1])
    else:
        slices, size = _ops.arange(length, like=grad), grad.shape[axis]
        sources = _ops.repeat_interleave(slices, call.repeats, output_size=size, padded=True)
        summed = _add_back(grad, axis, length, sources)
    return summed.reshape(list(call.x.shape))


def _full(call: Any, grad: Any) -> Any:
    return for_operand(grad.reshape([-1] + [1] * len(call.fill_value.shape)), call.fill_value)


RULES: dict[str, Rule] = {
    "flip": Rule({"x": lambda call, grad: _ops.flip(grad, call.axis)}),
    "transpose": Rule({"x": _transpose}),
    "roll": Rule({"x": _roll}),
    "concat": Rule({"x": _concat}),
    "pad": Rule({"x": _pad}),
    "tile": Rule({"x": _tile}),
    "repeat_interleave": Rule({"x": _repeat_interleave}, ("repeats",)),
    "full": Rule({"fill_value": _full}),
    "arange": Rule({}),
}
