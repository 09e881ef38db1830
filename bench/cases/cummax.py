from typing import Any

from bench.reductions import Reduction


def in_numpy(xp: Any, x: Any, axis: Any) -> Any:
    values = xp.maximum.accumulate(x, axis)
    steps = xp.indices(x.shape, sparse=True)[axis]
    return values, xp.maximum.accumulate(xp.where(x == values, steps, 0), axis)


TARGETS, cases, draw = Reduction(
    "cummax", lambda x, axis: x.cummax(axis), in_numpy, scans=True, in_cupy=False
).suite()
