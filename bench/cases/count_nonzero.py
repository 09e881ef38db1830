from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "count_nonzero",
    lambda x, axes: x.count_nonzero(axes),
    lambda xp, x, axes: xp.count_nonzero(x, axes),
).suite()
