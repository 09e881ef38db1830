"""Shapes of the indexing family."""

from typing import Any

from oarlock.torch._formulas import Formula, Shape, example_of, replace


def _take(call: Any) -> Shape:
    pairs = zip(call.indices.shape, call.arr.shape, strict=True)
    shape = [room if call.broadcast and example_of(own) == 1 else own for own, room in pairs]
    return replace(shape, call.axis, call.indices.shape[call.axis])


FORMULAS: dict[str, Formula] = {
    "gather": lambda call: [replace(call.x.shape, call.axis, *call.index.shape[:1])],
    "gather_nd": lambda call: [
        [*call.index.shape[:-1], *call.x.shape[int(call.index.shape[-1]) :]]
    ],
    "take_along_axis": lambda call: [_take(call)],
}
