"""Shapes of the order family."""

from oarlock.torch._formulas import Formula, replace

FORMULAS: dict[str, Formula] = {
    "topk": lambda call: [replace(call.x.shape, call.axis, call.k)] * 2,
}
