"""Shapes of the norms family."""

from typing import Any

from oarlock.torch._formulas import Formula, Shape


def _rms_norm(call: Any) -> list[Shape]:
    shape = list(call.input.shape)
    return [shape, shape[: -len(call.normalized_shape)]]


FORMULAS: dict[str, Formula] = {"rms_norm": _rms_norm}
