"""Shapes of the selection family."""

import math
from typing import Any

import torch

from oarlock.torch._formulas import Formula, Shape, replace


def _capacity(shape: Any, limit: int | None) -> Any:
    return math.prod(shape) if limit is None else torch.sym_min(math.prod(shape), limit)


def _masked_select(call: Any) -> list[Shape]:
    shape = torch.broadcast_shapes(call.x.shape, call.mask.shape)  # type: ignore[no-untyped-call]
    return [[_capacity(shape, call.limit)], [1]]


def _groups(call: Any, *wanted: bool) -> list[Shape]:
    shape = call.x.shape
    values = (
        [math.prod(shape)] if call.axis is None else [shape[call.axis], *replace(shape, call.axis)]
    )
    return [values, *([values[0]] if asked else [values[0], 0] for asked in wanted), [1]]


def _reduced(call: Any, axes: list[int] | None) -> Shape:
    shape = call.x.shape
    named = {axis % max(len(shape), 1) for axis in axes or range(len(shape))}
    return [
        1 if i in named else own for i, own in enumerate(shape) if call.keepdim or i not in named
    ]


def _median(call: Any) -> list[Shape]:
    shape = _reduced(call, None if call.axis is None else [call.axis])
    return [shape, shape if call.mode == "min" else [0]]


FORMULAS: dict[str, Formula] = {
    "nonzero": lambda call: [[_capacity(call.x.shape, call.limit), len(call.x.shape)], [1]],
    "masked_select": _masked_select,
    "unique": lambda call: _groups(
        call, call.return_index, call.return_inverse, call.return_counts
    ),
    "unique_consecutive": lambda call: _groups(call, call.return_inverse, call.return_counts),
    "bincount": lambda call: [[call.minlength], [1]],
    "histogram": lambda call: [[call.bins]],
    "median": _median,
    "quantile": lambda call: [[len(call.q)] * (len(call.q) > 1) + _reduced(call, call.axis)],
}
