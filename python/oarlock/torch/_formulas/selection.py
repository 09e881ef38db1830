"""Shapes of the selection family."""

import math
from typing import Any

import torch

from oarlock.torch._formulas import Formula, Shape


def _nonzero(call: Any) -> list[Shape]:
    count = math.prod(call.x.shape)
    rows = count if call.limit is None else torch.sym_min(count, call.limit)
    return [[rows, len(call.x.shape)], [1]]


FORMULAS: dict[str, Formula] = {
    "nonzero": _nonzero,
}
