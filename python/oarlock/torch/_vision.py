"""torchvision's signatures, defaults and results, on oarlock's operators."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from oarlock import _ops
from oarlock._torch_state import forward_mode, has_tangent, is_traced
from oarlock.torch._library import dispatch

_COMPUTED = (torch.float32, torch.float64)


class _Dispatched:
    """oarlock's functions, by way of PyTorch's dispatcher."""

    def __getattr__(self, op: str) -> Any:
        signature = inspect.signature(getattr(_ops, op))
        return lambda *args, **kwargs: dispatch(op, signature.bind(*args, **kwargs).arguments)


def _is_transformed(first: Tensor) -> bool:
    """Whether a call's tensors may lack plain memory: on the meta device, or under torch.func."""
    if torch.compiler.is_compiling():
        return False
    return torch._C._are_functorch_transforms_active() or first.is_meta


def _operators(first: Tensor) -> Any:
    return _Dispatched() if _is_transformed(first) else _ops


def threshold_for(boxes: Tensor, iou_threshold: float) -> float:
    """On the CPU torchvision compares an f32 IoU with the f64 threshold, which rounds that down."""
    if boxes.is_cpu and boxes.dtype != torch.float64 and 0 < iou_threshold < 1:
        fraction, exponent = math.frexp(iou_threshold)
        return math.ldexp(math.floor(fraction * 2**24), exponent - 24)
    return iou_threshold


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the `boxes` [N, 4] that greedy NMS keeps, by descending score."""
    kept: Tensor = _operators(boxes).nms(boxes, threshold_for(boxes, iou_threshold), scores)
    return kept


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """As `nms`, but only boxes with equal `idxs` suppress each other."""
    usual = boxes.ndim == 2 and getattr(scores, "ndim", 0) == getattr(idxs, "ndim", 0) == 1
    if (not usual or iou_threshold is None) and boxes.numel() == 0:  # the rest may be anything
        return boxes.new_empty(0, dtype=torch.int64)
    if idxs.device != boxes.device:
        idxs = idxs.to(boxes.device)
    if idxs.is_floating_point():
        idxs = (idxs.detach().double() + 0.0).view(torch.int64)  # adding turns -0 into 0
    elif idxs.dtype not in (torch.int64, torch.int32):
        idxs = idxs.long()
    kept: Tensor = _operators(boxes).nms(boxes, threshold_for(boxes, iou_threshold), scores, idxs)
    return kept


def _corners(boxes: Tensor, fmt: str) -> Tensor:
    if fmt not in ("xywh", "cxcywh"):
        raise ValueError(f"box_iou: fmt is {fmt!r}; it must be 'xyxy', 'xywh' or 'cxcywh'")
    point, size = boxes[..., :2], boxes[..., 2:]
    corners = [point, point + size] if fmt == "xywh" else [point - size / 2, point + size / 2]
    return torch.cat(corners, -1)


def _differentiable_iou(first: Tensor, second: Tensor) -> Tensor:
    def area(low: Tensor, high: Tensor) -> Tensor:
        return (high[..., 0] - low[..., 0]) * (high[..., 1] - low[..., 1])

    low1, high1 = first.unsqueeze(-2).chunk(2, -1)
    low2, high2 = second.unsqueeze(-3).chunk(2, -1)
    sides = (torch.minimum(high1, high2) - torch.maximum(low1, low2)).clamp(min=0)
    shared = sides[..., 0] * sides[..., 1]
    return shared / (area(low1, high1) + area(low2, high2) - shared)


def _needs_pytorch(first: Tensor, second: Tensor) -> bool:
    """The operator has no derivative in either mode, and no rule for vmap."""
    if (first.requires_grad or second.requires_grad) and torch.is_grad_enabled():
        return True
    dual = not torch.compiler.is_compiling() and forward_mode()["_current_level"] >= 0
    return _is_transformed(first) or (dual and (has_tangent(first) or has_tangent(second)))


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """The IoU [..., N, M] of each of `boxes1` [..., N, 4] with each of `boxes2` [..., M, 4]."""
    if boxes1.dtype != boxes2.dtype or boxes1.dtype not in _COMPUTED:
        dtype = torch.float64 if torch.float64 in (boxes1.dtype, boxes2.dtype) else torch.float32
        exact = (
            dtype if boxes1.is_floating_point() and boxes2.is_floating_point() else torch.float64
        )
        return box_iou(boxes1.to(exact), boxes2.to(exact), fmt).to(dtype)
    if fmt != "xyxy":
        boxes1, boxes2 = _corners(boxes1, fmt), _corners(boxes2, fmt)
    if boxes1.ndim == 1:
        boxes1 = boxes1.unsqueeze(0)
    if _needs_pytorch(boxes1, boxes2) and boxes1.shape[-1] == boxes2.shape[-1] == 4:
        return _differentiable_iou(boxes1, boxes2)  # the operator refuses other shapes
    if boxes1.ndim > 2 or boxes2.ndim > 2:
        batch = torch.broadcast_shapes(boxes1.shape[:-2], boxes2.shape[:-2])  # type: ignore[no-untyped-call]
        boxes1, boxes2 = boxes1.expand(*batch, -1, -1), boxes2.expand(*batch, -1, -1)
    overlaps: Tensor = _ops.box_iou(boxes1, boxes2)
    return overlaps


def _from_list(op: str, boxes: Sequence[Tensor], x: Tensor) -> tuple[Tensor, Tensor | None]:
    """All boxes and how many each image has, or boxes that name their image and None."""
    images = x.shape[0]
    while len(boxes) > images and boxes[-1].shape[0] == 0:
        boxes = boxes[:-1]
    if not 0 < len(boxes) <= images:
        raise ValueError(f"{op}: boxes has {len(boxes)} tensors, but input has {images} images")
    compiling = torch.compiler.is_compiling()
    # A trace would fix the counts, and only this form divides f64 boxes as torchvision does.
    if (op == "roi_pool" and x.dtype == torch.float64) or (not compiling and is_traced()):
        dtype = torch.promote_types(boxes[0].dtype, torch.float32)
        named = [pad(each.to(dtype), (1, 0), value=image) for image, each in enumerate(boxes)]
        return torch.cat(named), None
    counts = [each.shape[0] for each in boxes] + [0] * (images - len(boxes))
    joined = torch.cat(list(boxes)) if len(boxes) > 1 else boxes[0]
    if joined.is_cpu and not compiling:
        return joined, torch.tensor(counts, device="cpu")
    # A copy from the host would wait, and could not be captured in a graph.
    each = [joined.new_full((1,), count, dtype=torch.int64) for count in counts]
    return joined, torch.cat(each) if len(each) > 1 else each[0]


def _pool(op: str, x: Tensor, boxes: Tensor | Sequence[Tensor], *options: Any) -> Tensor:
    counts = None
    if not isinstance(boxes, Tensor):
        boxes, counts = _from_list(op, boxes, x)
    if boxes.dtype != x.dtype and boxes.dtype != torch.float32:
        boxes = boxes.to(x.dtype if x.dtype in _COMPUTED else torch.float32)
    pooled: Tensor = getattr(_operators(x), op)(x, boxes, counts, *options)
    return pooled


def roi_align(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Average bilinear samples of `input` [N, C, H, W] in each bin of each box.

    `boxes` is [K, 5] as (image, x1, y1, x2, y2) in any order, or a list with each image's [L, 4].
    """
    return _pool("roi_align", input, boxes, output_size, spatial_scale, sampling_ratio, aligned)


def roi_pool(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
) -> Tensor:
    """Take the greatest value of `input` in each bin of each box, given as for `roi_align`."""
    return _pool("roi_pool", input, boxes, output_size, spatial_scale)
