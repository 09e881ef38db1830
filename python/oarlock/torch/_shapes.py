"""The results of a call on tensors without data.

The operator's own inference, in C, checks the call and gives dtypes and shapes, but it takes only
numbers. So where an extent is symbolic it runs on example values, and the descriptor's shape rules
give the shapes. An operator whose shapes they do not describe has one in `_formulas`. Either is
used only if it agrees with C on the example.
"""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from oarlock import _core
from oarlock._descriptors import KEEPDIM, REDUCED_AXES, SHAPES, Descriptor
from oarlock.torch._formulas import (
    Formula,
    Shape,
    detection,
    example_of,
    indexing,
    movement,
    norms,
    order,
    scan,
    search,
    selection,
    windows,
)

_FAMILIES = (detection, indexing, movement, norms, order, scan, search, selection, windows)
_FORMULAS = {name: formula for family in _FAMILIES for name, formula in family.FORMULAS.items()}


def _reduced(shape: Any, axes: Any, keepdim: bool) -> Shape:
    named = [axes] if isinstance(axes, int) else axes or range(len(shape))
    reduced = {axis % max(len(shape), 1) for axis in named}
    return [
        1 if i in reduced else own for i, own in enumerate(shape) if keepdim or i not in reduced
    ]


def _by_rules(op: Descriptor, call: Any) -> list[Shape]:
    """As src/core/shape_rules.c."""

    def flagged(flag: int) -> list[Any]:
        return [getattr(call, param.name) for param in op.inputs if param.flags & flag]

    shapes = [value.shape for value in flagged(SHAPES) if hasattr(value, "shape")]
    shape = list(torch.broadcast_shapes(*shapes))  # type: ignore[no-untyped-call]
    for axes in flagged(REDUCED_AXES):
        shape = _reduced(shape, axes, any(flagged(KEEPDIM)))
    return [shape] * len(op.outputs)


@functools.cache
def _element(dtype: torch.dtype) -> _core.Tensor:
    return _core.make_element(dtype)


def _concrete(value: Any, number: Callable[[Any], int]) -> Any:
    if isinstance(value, torch.Tensor):
        shape = [number(extent) for extent in value.shape]
        return _element(value.dtype).as_strided(shape, [0] * value.ndim)
    if isinstance(value, list):
        return [_concrete(item, number) for item in value]
    if isinstance(value, torch.SymFloat):
        return 0.0  # an operand, whose value bears on no dtype or shape
    if not isinstance(value, torch.SymInt):
        return value
    # A `k` that depends on data must fit whatever row it is checked against.
    return 1 if number is example_of and value.node.hint is None else number(value)


def formula_of(op: Descriptor) -> Formula | None:
    has_rules = any(param.flags & SHAPES for param in op.inputs)
    return _FORMULAS.get(op.name) or (functools.partial(_by_rules, op) if has_rules else None)


def outputs_of(op: Descriptor, arguments: dict[str, Any]) -> list[tuple[torch.dtype, Shape]]:
    """Every output, padded. Without a formula the trace is specialised to the call's extents."""

    def infer(number: Callable[[Any], int]) -> tuple[dict[str, Any], list[Any], list[Shape]]:
        concrete = {name: _concrete(value, number) for name, value in arguments.items()}
        dtypes, shapes = zip(*_core.infer(op.name, **concrete), strict=True)
        return concrete, [getattr(torch, dtype) for dtype in dtypes], list(map(list, shapes))

    if formula := formula_of(op):
        example, dtypes, shapes = infer(example_of)
        checked, symbolic = (
            [list(shape) for shape in formula(SimpleNamespace(**call, example_shapes=shapes))]
            for call in (example, arguments)
        )
        if checked == shapes:
            return list(zip(dtypes, symbolic, strict=True))
    _, dtypes, shapes = infer(int)
    return list(zip(dtypes, shapes, strict=True))
