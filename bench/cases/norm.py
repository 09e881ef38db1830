from bench.frameworks import paddle, torch
from bench.reductions import Reduction

TARGETS, cases, draw = Reduction(
    "norm",
    lambda x, axes: torch.linalg.vector_norm(x, 2, axes),
    lambda xp, x, axes: (
        xp.linalg.norm(x, None, axes) if isinstance(axes, int) else xp.sqrt((x * x).sum(axes))
    ),
    lambda x, axes: paddle.linalg.vector_norm(x, 2, axes),
    takes_integers=False,
).suite()
