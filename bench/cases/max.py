from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "max", lambda x, axes: x.amax(axes), lambda xp, x, axes: x.max(axes)
).suite()
