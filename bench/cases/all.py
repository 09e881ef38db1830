from bench.reductions import Reduction, mask

TARGETS, cases, draw = Reduction(
    "all",
    lambda x, axes: x.all(axes),
    lambda xp, x, axes: x.all(axes),
    prepare=lambda x, axes: ~mask(x, axes),
    on_masks=True,
).suite()
