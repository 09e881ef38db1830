"""Which axes a call of pad means, for its gradient and its traced shape."""

from typing import Any


def widths_of(call: Any) -> list[list[Any]]:
    """Before and after each axis, as oar_pad_widths in src/ops/movement/pad/args.h."""
    rank = len(call.x.shape)
    pairs = [call.pad[i : i + 2] for i in range(0, len(call.pad), 2)]
    if len(pairs) == rank and call.pad_from_left_axis:
        return pairs
    if len(pairs) == rank - 2 and (call.data_format or "").upper().endswith("C"):
        pairs.insert(0, [0, 0])
    return [[0, 0]] * (rank - len(pairs)) + pairs[::-1]
