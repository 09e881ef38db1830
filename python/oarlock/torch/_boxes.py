"""The steps of torchvision's detectors, for a whole batch in few launches and with one wait."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from oarlock import _ops
from oarlock.torch._vision import threshold_for

Sizes = Sequence[Sequence[int]]  # each image's (height, width)


@functools.lru_cache(256)
def constant(values: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Kept, as each copy to a GPU waits for it."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)


@functools.lru_cache(4)
def anchor_grid(
    size: tuple[int, int],
    levels: tuple[tuple[int, int, int], ...],
    dtype: torch.dtype,
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """Each anchor's place [N, 4] in an image, and its row [N] among the joined cell anchors.
    A level is its height, its width and the anchors of a cell.
    """
    places, rows, first = [], [], 0
    with torch.inference_mode(False):
        for height, width, count in levels:
            y = torch.arange(height, device=device).view(-1, 1, 1) * (size[0] // height)
            x = torch.arange(width, device=device).view(-1, 1) * (size[1] // width)
            x, y, row = torch.broadcast_tensors(x, y, torch.arange(count, device=device) + first)  # type: ignore[no-untyped-call]
            places.append(torch.stack([x, y, x, y], -1).view(-1, 4).to(dtype))
            rows.append(row.flatten().int())
            first += count
        return torch.cat(places), torch.cat(rows)


def counts_of(lists: Sequence[Tensor]) -> Tensor:
    return constant(tuple(each.shape[0] for each in lists), torch.int32, lists[0].device)


def widen(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.element_size() == 2 else tensor


def join(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    return _ops.concat(tensors, axis) if len(tensors) > 1 else tensors[0]


@functools.lru_cache(64)
def _levels(lengths: tuple[int, ...], most: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each of the levels' best, its level and where that starts."""
    picks = torch.tensor([min(most, length) for length in lengths], device="cpu")
    levels = torch.repeat_interleave(picks)
    starts = torch.tensor([0, *itertools.accumulate(lengths)], device="cpu")
    return levels.to(device), starts[levels].to(device)


def best_of_each_level(logits: Sequence[Tensor], most: int | None) -> tuple[Tensor, Tensor, Tensor]:
    """From each level's [B, n]: the best scores [B, K], their places in the joined levels, and
    their levels [K].
    """
    lengths = tuple(level.shape[1] for level in logits)
    most = max(lengths) if most is None else most
    best = [_ops.topk(level, min(most, n)) for level, n in zip(logits, lengths, strict=True)]
    values, places = (join(column, 1) for column in zip(*best, strict=True))
    levels, starts = _levels(lengths, most, values.device)
    return widen(values).sigmoid_(), places.add_(starts), levels


def decode(coder: Any, deltas: Tensor, priors: Tensor, counts: Tensor, sizes: Sizes) -> Tensor:
    """The boxes for `deltas` [R, C, 4] from `priors` [R, 4], clipped to their images."""
    deltas = widen(deltas)
    dtype, device, weights = deltas.dtype, deltas.device, coder.weights
    most = (torch.inf, torch.inf, *(coder.bbox_xform_clip * weight for weight in weights[2:]))
    deltas = torch.minimum(deltas, constant(most, dtype, device))
    variance = [1 / weight for weight in weights]
    boxes = _ops.box_coder(priors.to(dtype), None, deltas, "decode_center_size", True, 1, variance)
    # box_clip stops at the last pixel, and torchvision one further.
    limits = constant(tuple((height + 1, width + 1, 1) for height, width in sizes), dtype, device)
    clipped: Tensor = _ops.box_clip(boxes, limits, counts)
    return clipped


def decode_rows(coder: Any, deltas: Tensor, anchors: Tensor, rows: Tensor, sizes: Sizes) -> Tensor:
    """The boxes [B, K, 4] for `rows` [B, K] of `deltas` [B, N, 4] and `anchors` [N, 4]."""
    images, count = rows.shape
    deltas = _ops.take_along_axis(deltas, rows.unsqueeze(2), 1).view(-1, 1, 4)
    counts = constant((count,) * images, torch.int32, rows.device)
    boxes = decode(coder, deltas, _ops.gather(anchors, rows.view(-1)), counts, sizes)
    return boxes.view(images, count, 4)


def is_at_least(boxes: Tensor, side: float) -> Tensor:
    x1, y1, x2, y2 = boxes.unbind(-1)
    return torch.minimum(x2 - x1, y2 - y1) >= side


def suppress(
    boxes: Tensor, scores: Tensor, labels: Tensor, classes: int, threshold: float, most: int | None
) -> list[Tensor]:
    """Each image's kept rows. A box labelled -1 takes no part."""
    threshold, wanted = threshold_for(boxes, threshold), tuple(range(classes))
    kept = [
        _ops.nms(boxes[i], threshold, scores[i], labels[i], wanted, most, padded=True)
        for i in range(boxes.shape[0])
    ]
    counts = join([count for _, count in kept]).tolist()
    return [rows[:count] for (rows, _), count in zip(kept, counts, strict=True)]
