"""Shapes that a descriptor's rules do not describe, as formulas that symbolic extents can pass."""

from collections.abc import Callable
from typing import Any

import torch

_EXAMPLE_COUNT = 1 << 14  # stands for an extent that depends on data

Shape = list[Any]
Formula = Callable[[Any], list[Shape]]  # from a call to the padded shape of each output


def replace(shape: Any, axis: int, *extents: Any) -> Shape:
    if not len(shape):
        return []
    axis %= len(shape)
    return [*shape[:axis], *extents, *shape[axis + 1 :]]


def example_of(extent: Any) -> int:
    if not isinstance(extent, torch.SymInt):
        return int(extent)
    return _EXAMPLE_COUNT if extent.node.hint is None else int(extent.node.hint)
