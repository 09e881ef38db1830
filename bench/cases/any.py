from bench.reductions import Reduction, mask

TARGETS, cases, draw = Reduction(
    "any", lambda x, axes: x.any(axes), lambda xp, x, axes: x.any(axes), prepare=mask, on_masks=True
).suite()
