"""Each operator's gradient, written once for every framework, in a module for each family.

A rule takes the call, whose attributes are the arguments and results by their descriptor's names,
and the gradient of the first result. It uses oarlock's operators, and only those methods that
PyTorch's tensors and Paddle's share.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from oarlock import _ops

Gradient = Callable[[Any, Any], Any]


class Rule(NamedTuple):
    """`gradients` has a function for each input that gets one; any other input is a constant.
    Of the call's tensors those in `keeps` stay whole, and of the rest only the shape and dtype.
    `notes` makes further tensors to keep, in the forward pass. A choice among an input's values
    is fixed so, since a write through `.data` or NumPy changes the input unnoticed.
    """

    gradients: dict[str, Gradient]
    keeps: tuple[str, ...] = ()
    notes: Callable[[Any], dict[str, Any]] | None = None


def zeros(shape: Sequence[int], like: Any) -> Any:
    zero = like.new_zeros([])
    return zero.expand(list(shape)) if len(shape) else zero


def along(axis: int, rank: int, extent: int) -> list[int]:
    return [extent if i == axis % rank else 1 for i in range(rank)]


def sum_to(grad: Any, shape: Sequence[int]) -> Any:
    """Undoes broadcasting."""
    extents = [1] * (grad.ndim - len(shape)) + list(shape)
    axes = [i for i, extent in enumerate(extents) if extent == 1 and grad.shape[i] != 1]
    if axes:
        grad = _ops.cast(widen(grad).sum(axes), grad.dtype)
    return grad.reshape(list(shape))


def widen(tensor: Any) -> Any:
    """Halves are computed in f32."""
    return _ops.cast(tensor, "float32") if tensor.element_size() == 2 else tensor


def for_operand(grad: Any, operand: Any) -> Any:
    """Undoes an elementwise operator's broadcasting and promotion."""
    summed = sum_to(grad, operand.shape)
    return summed if summed.dtype == operand.dtype else _ops.cast(summed, operand.dtype)
