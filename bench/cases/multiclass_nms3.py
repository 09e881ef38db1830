from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import oarlock
from bench import scenes
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import cv2, paddle, torch, torchvision
from bench.rows import log_uniform

TARGETS = {"cpu": Target(ratio=10), "cuda": Target(ratio=6)}

SCORE = 0.01


def in_torch(top_k: int | None, keep: int, iou: float, boxes: Any, scores: Any) -> Any:
    """`top_k` is None where no class has so many candidates."""
    rows, indices = [], []
    for image, (image_boxes, image_scores) in enumerate(zip(boxes, scores, strict=True)):
        best, where = image_scores.topk(top_k, sorted=False) if top_k else (image_scores, None)
        label, column = (best > SCORE).nonzero(as_tuple=True)
        score, box = best[label, column], column if where is None else where[label, column]
        kept = torchvision.ops.batched_nms(image_boxes[box], score, label, iou)[:keep]
        kept = kept[label[kept].argsort(stable=True)]
        rows.append(torch.column_stack([label[kept], score[kept], image_boxes[box[kept]]]))
        indices.append(box[kept, None] + image * boxes.shape[1])
    return torch.cat(rows), torch.cat(indices), scenes.counts_of(rows)


def in_opencv(keep: int, iou: float, boxes: Any, scores: Any) -> Any:
    """Only as far as the kept indices."""
    kept = []
    for image_boxes, image_scores in zip(boxes, scores, strict=True):
        label, box = np.divmod(np.flatnonzero(image_scores > SCORE), boxes.shape[1])
        rectangles = image_boxes[box].astype(np.float64)
        rectangles[:, 2:] -= rectangles[:, :2]
        score, label = image_scores[label, box], label.astype(np.int32)
        kept.append(cv2.dnn.NMSBoxesBatched(rectangles, score, label, SCORE, iou)[:keep])
    return kept


def contest(
    kind: str,
    shape: tuple[int, int, int],
    top_k: int,
    keep: int,
    rng: np.random.Generator,
    iou: float = 0.7,
    dtype: str = "float32",
) -> Contest:
    inputs = scenes.batch_of(kind, shape, dtype, rng)
    settings = (None, SCORE, top_k, keep, iou, True, 1.0, -1)
    is_cut = (inputs[1] > SCORE).sum(-1).max() > top_k
    # It has no limit per image, so that part of the work is left out.
    session = cache(lambda: scenes.onnx_nms(keep, iou, SCORE))
    peers: dict[str, Contestant] = {
        "paddle": lambda *tensors: paddle._C_ops.multiclass_nms3(*tensors, *settings),
        "torchvision": partial(in_torch, top_k if is_cut else None, keep, iou),
    }
    if dtype == "float32":
        peers["onnxruntime"] = lambda boxes, scores: session().run(
            None, {"boxes": boxes, "scores": scores}
        )
    if dtype == "float32" and not is_cut:
        peers["opencv"] = partial(in_opencv, keep, iou)
    return Contest(
        inputs,
        lambda boxes, scores: oarlock.multiclass_nms3(boxes, scores, *settings),
        peers,
        moved_bytes=inputs[1].nbytes,
    )


def by_rows_in_torch(keep: int, count: int, boxes: Any, scores: Any, _: Any) -> Any:
    rows, indices, classes = [], [], scores.shape[1]
    for first in range(0, len(scores), count):
        index = (scores[first : first + count] > SCORE).flatten().nonzero()[:, 0] + first * classes
        box, score, label = boxes.view(-1, 4)[index], scores.view(-1)[index], index % classes
        kept = torchvision.ops.batched_nms(box, score, label, 0.5)[:keep]
        kept = kept[(label[kept] * len(index) + kept).argsort()]
        rows.append(torch.column_stack([label[kept], score[kept], box[kept]]))
        indices.append(index[kept, None])
    return torch.cat(rows), torch.cat(indices), scenes.counts_of(rows)


def by_rows(
    shape: tuple[int, int, int], keep: int, rng: np.random.Generator, kind: str = "sparse"
) -> Contest:
    """As from a two-stage detector: each row has a box for each class."""
    images, classes, count = shape
    boxes, scores = scenes.batch_of(kind, shape, "float32", rng)
    inputs = [
        boxes.reshape(-1, 1, 4).repeat(classes, 1),
        np.ascontiguousarray(scores.transpose(0, 2, 1)).reshape(-1, classes),
        np.full(images, count, np.int32),
    ]
    settings: tuple[Any, ...] = (SCORE, -1, keep, 0.5, True, 1.0, -1)
    return Contest(
        inputs,
        lambda *tensors: oarlock.multiclass_nms3(*tensors, *settings),
        {
            "paddle": lambda *tensors: paddle._C_ops.multiclass_nms3(*tensors, *settings),
            "torchvision": partial(by_rows_in_torch, keep, count),
        },
        moved_bytes=scores.nbytes,
    )


def adapting(count: int, eta: float, rng: np.random.Generator) -> Contest:
    """One class, whose threshold falls for as long as it keeps boxes."""
    settings: tuple[Any, ...] = (None, SCORE, -1, -1, 0.75, True, eta, -1)
    return Contest(
        scenes.batch_of("uniform", (1, 1, count), "float32", rng),
        lambda *tensors: oarlock.multiclass_nms3(*tensors, *settings),
        {"paddle": lambda *tensors: paddle._C_ops.multiclass_nms3(*tensors, *settings)},
    )


def cases() -> Iterator[Case]:
    yield Case("1x2x4 uniform", partial(contest, "uniform", (1, 2, 4), 4, 4), tiny=True)
    for kind, shape, top_k, keep in [
        ("uniform", (1, 4, 100), 100, 100),
        ("sparse", (1, 21, 1917), 400, 200),
        ("sparse", (1, 80, 8400), 1000, 300),
        ("uniform", (1, 80, 8400), 1000, 300),
        ("sparse", (1, 10, 100_000), 5000, 1000),
        ("sparse", (32, 80, 8400), 1000, 300),
    ]:
        name = f"{'x'.join(map(str, shape))} {kind}, {top_k} to {keep}"
        yield Case(name, partial(contest, kind, shape, top_k, keep))
    for shape in [(1, 80, 1000), (8, 20, 300)]:
        yield Case(f"{'x'.join(map(str, shape))} by rows, to 100", partial(by_rows, shape, 100))
    yield Case("1x1x20000 uniform, eta 0.99999", partial(adapting, 20_000, 0.99999), ("cpu",))
    # The peers take many seconds for these on the CPU.
    for name, build in {
        "1x1x200000 uniform, no limits": partial(
            contest, "uniform", (1, 1, 200_000), 200_000, 200_000
        ),
        "1x1x4000000 uniform, 1000 to 300": partial(
            contest, "uniform", (1, 1, 4_000_000), 1000, 300
        ),
        "1x2x50000 uniform by rows, no limits": partial(
            by_rows, (1, 2, 50_000), 100_000, kind="uniform"
        ),
    }.items():
        yield Case(name, build, ("cuda",))


def draw(rng: np.random.Generator) -> Case:
    if rng.random() < 0.15:
        shape = log_uniform(rng, 1, 16), log_uniform(rng, 2, 200), log_uniform(rng, 100, 2000)
        return Case(f"{'x'.join(map(str, shape))} by rows, to 100", partial(by_rows, shape, 100))
    kind, shape = scenes.draw_batch(rng, 500_000)
    top_k, keep = log_uniform(rng, 50, 2000), log_uniform(rng, 10, 1000)
    iou, dtype = scenes.draw_threshold(rng), scenes.draw_dtype(rng)
    name = f"{'x'.join(map(str, shape))} {kind} {dtype}, {top_k} to {keep}, IoU {iou}"
    return Case(name, partial(contest, kind, shape, top_k, keep, iou=iou, dtype=dtype))
