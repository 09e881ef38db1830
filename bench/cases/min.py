from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "min", lambda x, axes: x.amin(axes), lambda xp, x, axes: x.min(axes)
).suite()
