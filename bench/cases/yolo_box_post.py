from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import oarlock
from bench import scenes
from bench.contest import Case, Contest, Target
from bench.frameworks import torch, torchvision
from bench.rows import log_uniform

TARGETS = {"cpu": Target(ratio=4), "cuda": Target(ratio=3)}

ANCHORS = [[116, 90, 156, 198, 373, 326], [30, 61, 62, 45, 59, 119], [10, 13, 16, 30, 33, 23]]
RATIOS = [32, 16, 8]
CONFIDENCE, IOU = 0.005, 0.45


def in_torch(constants: dict[Any, Any], *tensors: Any) -> Any:
    """Thresholds first, and decodes only what passes."""
    *maps, shape, scale = tensors
    if shape.device not in constants:
        constants[shape.device] = torch.tensor(ANCHORS, device=shape.device).view(3, 3, 2)
    pixels, parts = (shape / scale).flip(1), []
    for head, anchors, ratio in zip(maps, constants[shape.device], RATIOS, strict=True):
        head = head.unflatten(1, (3, -1))
        image, anchor, y, x = (head[:, :, 4] >= CONFIDENCE).nonzero(as_tuple=True)
        cells, size = head[image, anchor, :, y, x], pixels[image]
        centres = (cells[:, :2] + torch.stack([x, y], 1)) * size / head.shape[3]
        halves = cells[:, 2:4] * anchors[anchor] * size / (2 * ratio * head.shape[3])
        best, label = cells[:, 5:].max(1)
        corners = [(centres - halves).clamp(min=0), (centres + halves).minimum(size - 1)]
        parts.append(torch.column_stack([label, cells[:, 4], *corners, best * cells[:, 4], image]))
    found, rows = torch.cat(parts), []
    for image in range(len(shape)):
        own = found[found[:, 7] == image] if len(shape) > 1 else found
        own = own[torchvision.ops.batched_nms(own[:, 2:6], own[:, 6], own[:, 0].long(), IOU)]
        rows.append(own[own[:, 0].argsort(stable=True), :6])
    return torch.cat(rows), scenes.counts_of(rows)


def contest(
    images: int,
    classes: int,
    side: int,
    share: float,
    rng: np.random.Generator,
    dtype: str = "float32",
) -> Contest:
    """`share` of the cells pass, in patches of one class."""
    maps, grids = [], [side // ratio for ratio in RATIOS]
    objectness = scenes.distinct_scores(images * 3 * sum(grid**2 for grid in grids), rng)
    for grid in grids:
        head = rng.random((images, 3, 5 + classes, grid, grid), np.float32)
        coarse = (images, 1, grid // 3 + 1, grid // 3 + 1)
        patches = rng.random(coarse).repeat(3, 2).repeat(3, 3)[..., :grid, :grid]
        own, objectness = np.split(objectness, [head[:, :, 4].size])
        head[:, :, 2:4] += 0.5
        head[:, :, 4] = own.reshape(images, 3, grid, grid) * np.where(patches < share, 1, 0.004)
        labels = (patches[:, :, None] * 1e6).astype(int) % classes
        head[:, :, 5:] *= np.where(np.arange(classes)[:, None, None] == labels, 1, 0.05)
        maps.append(head.reshape(images, -1, grid, grid))
    sizes = [np.full((images, 2), value, np.float32) for value in (side, 0.5)]
    settings: list[Any] = [*ANCHORS, classes, CONFIDENCE, *RATIOS, True, 1.0, IOU]
    return Contest(
        [array.astype(dtype) for array in maps + sizes],
        lambda *tensors: oarlock.yolo_box_post(*tensors, *settings),
        {"torchvision": partial(in_torch, {})},
        check=lambda ours, theirs: scenes.check_most_rows(ours[0], theirs[0], key=1),
    )


def cases() -> Iterator[Case]:
    yield Case("1 at 32, 2 classes", partial(contest, 1, 2, 32, 1), tiny=True)
    for images, classes, side, share in [
        (1, 20, 320, 0.01),
        (1, 80, 608, 0.01),
        (1, 80, 608, 0.3),
        (16, 80, 416, 0.02),
    ]:
        name = f"{images} at {side}, {classes} classes, {share:.0%} pass"
        yield Case(name, partial(contest, images, classes, side, share))
    # The peer takes many seconds for this on the CPU.
    yield Case("1 at 1280, 4 classes, all pass", partial(contest, 1, 4, 1280, 1), ("cuda",))


def draw(rng: np.random.Generator) -> Case:
    classes, side = log_uniform(rng, 1, 200), 32 * log_uniform(rng, 4, 40)
    images = log_uniform(rng, 1, max(1, min(32, 400_000_000 // (side**2 * (5 + classes)))))
    share = min(log_uniform(rng, 5, 500) / 1000, 160_000 / side**2)
    dtype = scenes.draw_dtype(rng)
    name = f"{images} at {side} {dtype}, {classes} classes, {share:.1%} pass"
    return Case(name, partial(contest, images, classes, side, share, dtype=dtype))
