from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "cumsum", lambda x, axis: x.cumsum(axis), lambda xp, x, axis: x.cumsum(axis), scans=True
).suite()
