"""Shapes of the scan family."""

import math
from typing import Any

from oarlock.torch._formulas import Formula, Shape


def _cumsum(call: Any) -> Shape:
    return [math.prod(call.x.shape)] if call.axis is None else list(call.x.shape)


FORMULAS: dict[str, Formula] = {
    "cumsum": lambda call: [_cumsum(call)],
}
