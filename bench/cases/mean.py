from bench.frameworks import torch
from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "mean",
    lambda x, axes: x.mean(axes, dtype=None if x.is_floating_point() else torch.float32),
    lambda xp, x, axes: x.mean(axes),
).suite()
