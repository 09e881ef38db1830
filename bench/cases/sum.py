from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "sum",
    lambda x, axes: x.sum(axes),
    lambda xp, x, axes: x.sum(axes, "int64" if x.dtype.kind in "iu" else None),
).suite()
