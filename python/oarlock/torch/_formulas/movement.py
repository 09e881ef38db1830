"""Shapes of the movement family."""

import math
from typing import Any

import torch

from oarlock._padding import widths_of
from oarlock.torch._formulas import Formula, Shape, replace


def _concat(call: Any) -> Shape:
    return replace(call.x[0].shape, call.axis, sum(piece.shape[call.axis] for piece in call.x))


def _pad(call: Any) -> Shape:
    return [own + sum(widths) for own, widths in zip(call.x.shape, widths_of(call), strict=True)]


def _tile(call: Any) -> Shape:
    extra = len(call.repeat_times) - len(call.x.shape)
    pairs = zip([*[1] * extra, *call.x.shape], [*[1] * -extra, *call.repeat_times], strict=True)
    return [own * times for own, times in pairs]


def _repeat_interleave(call: Any) -> Shape:
    shape = [math.prod(call.x.shape)] if call.axis is None else call.x.shape
    axis, given = call.axis or 0, call.output_size
    return replace(shape, axis, shape[axis] * call.repeats if given is None else given)


def _arange(call: Any) -> Shape:
    start, end = (0, call.start) if call.end is None else (call.start, call.end)
    if not all(isinstance(bound, int | torch.SymInt) for bound in (start, end, call.step)):
        return [-1]  # which C never gives, so the trace is specialised to the bounds
    return [torch.sym_max(-((start - end) // call.step), 0)]


FORMULAS: dict[str, Formula] = {
    "arange": lambda call: [_arange(call)],
    "concat": lambda call: [_concat(call)],
    "full": lambda call: [call.shape],
    "pad": lambda call: [_pad(call)],
    "repeat_interleave": lambda call: [_repeat_interleave(call)],
    "tile": lambda call: [_tile(call)],
    "transpose": lambda call: [[call.x.shape[axis] for axis in call.perm]],
}
