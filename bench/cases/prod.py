from bench.frameworks import torch
from bench.reductions import Reduction, axis_by_axis, signs

TARGETS, cases, draw = Reduction(
    "prod",
    lambda x, axes: axis_by_axis(torch.prod, x, axes),
    lambda xp, x, axes: x.prod(axes),
    prepare=signs,
).suite()
