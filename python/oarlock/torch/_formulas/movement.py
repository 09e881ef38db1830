"""Shapes of the movement family."""

from typing import Any

from oarlock.torch._formulas import Formula, Shape, replace


def _concat(call: Any) -> Shape:
    return replace(call.x[0].shape, call.axis, sum(piece.shape[call.axis] for piece in call.x))


FORMULAS: dict[str, Formula] = {
    "concat": lambda call: [_concat(call)],
    "transpose": lambda call: [[call.x.shape[axis] for axis in call.perm]],
}
