"""Shapes of the scan family."""

import math
from typing import Any

from oarlock.torch._formulas import Formula, Shape


def _scanned(x: Any, axis: int | None) -> Shape:
    return [math.prod(x.shape)] if axis is None else list(x.shape)


FORMULAS: dict[str, Formula] = {
    "cumsum": lambda call: [_scanned(call.x, call.axis)],
    "cumprod": lambda call: [_scanned(call.x, call.dim)],
    "cummax": lambda call: [_scanned(call.x, call.axis)] * 2,
}
