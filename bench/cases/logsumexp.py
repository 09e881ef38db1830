from typing import Any

from bench.reductions import Axes, Reduction


def in_numpy(xp: Any, x: Any, axes: Axes) -> Any:
    greatest = x.max(axes, keepdims=True)
    return xp.log(xp.exp(x - greatest).sum(axes)) + greatest.squeeze(axes)


TARGETS, cases, draw = Reduction(
    "logsumexp", lambda x, axes: x.logsumexp(axes), in_numpy, takes_integers=False
).suite()
