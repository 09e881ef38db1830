from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "std",
    lambda x, axes: x.std(axes),
    lambda xp, x, axes: x.std(axes, ddof=1),
    takes_integers=False,
).suite()
