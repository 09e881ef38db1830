"""Shapes of the search family."""

from oarlock.torch._formulas import Formula

FORMULAS: dict[str, Formula] = {
    "bucketize": lambda call: [call.x.shape],
    "searchsorted": lambda call: [call.values.shape],
}
