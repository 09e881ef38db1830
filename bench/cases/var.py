from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "var",
    lambda x, axes: x.var(axes),
    lambda xp, x, axes: x.var(axes, ddof=1),
    takes_integers=False,
).suite()
