"""Run on the release, this writes the files beside it, which test_release.py opens."""

import pickle
from pathlib import Path

import numpy as np
import torch

import oarlock
import oarlock.torch

HERE = Path(__file__).parent


class Stage(torch.nn.Module):
    """Defaults, skipped limits, padded forms, a number as an input, and sizes from data."""

    def forward(self, features, boxes, scores):
        best = oarlock.topk(scores, scores.shape[0] - 1)[1]
        kept = boxes[oarlock.nms(boxes, 0.3, scores)]
        pooled = oarlock.torch.roi_align(oarlock.flip(features, -1), [kept], 2)
        return (
            oarlock.sort(pooled.flatten(1)),
            oarlock.cast(oarlock.put_along_axis(scores, best[:2], 7, 0), "float16"),
            oarlock.argmax(boxes, 0),
            *oarlock.nms(boxes, 0.3, scores, padded=True),
        )


class Detector(torch.nn.Module):
    def forward(self, photos, boxes, scores):
        batch, transform = oarlock.letterbox(photos, (8, 8))
        outputs = torch.cat([batch * 8, batch], 1).flatten(2)
        found = oarlock.detect(outputs, "yolov8", max_detections=5, transform=transform)
        return *found, *torch.ops.oarlock.multiclass_nms3(boxes, scores, None, 0.1, None, 4)


def scene(count):
    corners = torch.rand(count, 2) * 5
    return torch.rand(1, 2, 9, 9), torch.cat([corners, corners + 4], 1), torch.rand(count)


def photos(count):
    images = torch.randint(256, (count, 3, 4, 3), dtype=torch.uint8)
    return images, scene(6)[1][None], torch.rand(1, 3, 6)


def save(name, module, example, shapes, other):
    """With a call of another size than it was traced on, and that call's results."""
    program = torch.export.export(module, example, dynamic_shapes=shapes)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, HERE / f"{name}.pt2")
    torch.save((other, module(*other)), HERE / f"{name}.pt")


torch.manual_seed(0)
count = torch.export.Dim("count", min=4, max=1000)
save("stage", Stage(), scene(8), (None, {0: count}, {0: count}), scene(13))
save("detector", Detector(), photos(2), ({0: torch.export.Dim("images")}, None, None), photos(3))

outputs = np.random.default_rng(0).random((1, 6, 9), np.float32)
head = oarlock.Head.named("yolov8", name="mine", multi_label=True)
values = {
    "names": {name: getattr(oarlock, name) for name in oarlock.__all__},
    "tensor": oarlock.to(np.arange(6, dtype=np.int16).reshape(2, 3), "cpu")[:, 1],
    "outputs": outputs,
    "head": head,
    "found": oarlock.detect(outputs, head, max_detections=4),
}
(HERE / "values.pickle").write_bytes(pickle.dumps(values))
