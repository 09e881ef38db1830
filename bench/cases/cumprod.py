from bench.reductions import Reduction, signs

TARGETS, cases, draw = Reduction(
    "cumprod",
    lambda x, axis: x.cumprod(axis),
    lambda xp, x, axis: x.cumprod(axis),
    prepare=signs,
    scans=True,
).suite()
