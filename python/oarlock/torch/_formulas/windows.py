"""Shapes of the windows family."""

from typing import Any

import torch

from oarlock.torch._formulas import Formula, Shape


def _sizes(given: Any, count: int) -> list[Any]:
    """Repeats each size so that there are `count`."""
    sizes = list(given) if isinstance(given, list | tuple) else [given]
    return [size for size in sizes for _ in range(count // len(sizes))]


def _sides(call: Any) -> slice:
    return slice(1, 3) if call.data_format == "NHWC" else slice(2, 4)


def _with_sides(call: Any, sides: list[Any]) -> Shape:
    shape = list(call.x.shape)
    shape[_sides(call)] = sides
    return shape


def _windows(call: Any, side: int) -> Any:
    """As oar_sliding_axis."""
    pixels, kernel = call.x.shape[_sides(call)][side], _sizes(call.kernel_size, 2)[side]
    stride = kernel if call.stride is None else _sizes(call.stride, 2)[side]
    if call.padding_algorithm == "SAME":
        return (pixels - 1) // stride + 1
    padding = _sizes(call.padding if call.padding_algorithm == "EXPLICIT" else 0, 4)
    before, after = padding[2 * side : 2 * side + 2]
    room = before + pixels + after - kernel
    if call.ceil_mode:
        return (room + torch.sym_min(stride, kernel - after) - 1) // stride + 1
    return torch.sym_max(room, 0) // stride + 1


def _sliding(call: Any) -> Shape:
    return _with_sides(call, [_windows(call, side) for side in (0, 1)])


FORMULAS: dict[str, Formula] = {
    "max_pool2d": lambda call: [_sliding(call)],
    "max_pool2d_with_index": lambda call: [_sliding(call)] * 2,
    "avg_pool2d": lambda call: [_sliding(call)],
    "adaptive_avg_pool2d": lambda call: [_with_sides(call, _sizes(call.output_size, 2))],
}
