"""Faster stages for torchvision's detection models. Only this module needs torchvision.

Each class overrides a stage of the torchvision class of its name, and has no state of its own, so
checkpoints are unchanged.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torchvision.models.detection import (
    anchor_utils,
    generalized_rcnn,
    retinanet,
    roi_heads,
    rpn,
    transform,
)
from torchvision.ops import poolers

from oarlock import _ops
from oarlock._torch_state import is_traced
from oarlock.torch import _boxes, _vision
from oarlock.torch._boxes import Sizes, constant, join

__all__ = ["accelerate"]

Model = TypeVar("Model", bound=torch.nn.Module)


def _eager(method: Callable[..., Any]) -> Any:
    """A trace would take the counts that a stage reads for constants, so it gets torchvision's."""

    @functools.wraps(method)
    def either(self: Any, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling() or not is_traced():
            return method(self, *args, **kwargs)
        return getattr(type(self).__base__, method.__name__)(self, *args, **kwargs)

    return either


class GeneralizedRCNNTransform(transform.GeneralizedRCNNTransform):
    @_eager
    def normalize(self, image: Tensor) -> Any:
        if not image.is_floating_point():
            return super().normalize(image)  # which raises
        mean, deviation = (
            constant(tuple(((float(value),),) for value in values), image.dtype, image.device)
            for values in (self.image_mean, self.image_std)
        )
        return (image - mean).div_(deviation)

    @_eager
    def postprocess(
        self, result: list[dict[str, Tensor]], image_shapes: Sizes, original_image_sizes: Sizes
    ) -> Any:
        if self.training or any("masks" in each or "keypoints" in each for each in result):
            return super().postprocess(result, image_shapes, original_image_sizes)
        for found, (height, width), (to_height, to_width) in zip(
            result, image_shapes, original_image_sizes, strict=True
        ):
            gains = (to_width / width, to_height / height) * 2
            found["boxes"] = found["boxes"] * constant(gains, torch.float32, found["boxes"].device)
        return result


class AnchorGenerator(anchor_utils.AnchorGenerator):
    """Keeps the grids of the latest shapes. The cell anchors may change, so they are read anew."""

    @_eager
    def forward(self, image_list: Any, feature_maps: list[Tensor]) -> Any:
        if len(feature_maps) != len(self.cell_anchors):
            return super().forward(image_list, feature_maps)  # which raises
        dtype, device = feature_maps[0].dtype, feature_maps[0].device
        self.set_cell_anchors(dtype, device)
        cells = self.cell_anchors
        pairs = zip(feature_maps, cells, strict=True)
        levels = tuple((*level.shape[-2:], cell.shape[0]) for level, cell in pairs)
        places, rows = _boxes.anchor_grid(image_list.tensors.shape[-2:], levels, dtype, device)
        anchors = _ops.gather(join(cells), rows).add_(places)
        return [anchors] * len(image_list.image_sizes)


def _by_anchor(level: Tensor) -> Tensor:
    return level.permute(0, 2, 3, 1).reshape(level.shape[0], -1)


class RegionProposalNetwork(rpn.RegionProposalNetwork):
    """Decodes only the best anchors."""

    @_eager
    def forward(
        self, images: Any, features: dict[str, Tensor], targets: Any = None
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        maps = list(features.values())
        logits, shifts = ([_by_anchor(level) for level in output] for output in self.head(maps))
        deltas = torch.unflatten(torch.cat(shifts, 1), 1, (-1, 4))
        anchors = self.anchor_generator(images, maps)
        with torch.no_grad():
            proposals = self._propose(logits, deltas, anchors[0], images.image_sizes)
        if not self.training:
            return proposals, {}
        if targets is None:
            raise ValueError("a region proposal network needs targets to train")
        labels, matched = self.assign_targets_to_anchors(anchors, targets)
        wanted = self.box_coder.encode(matched, anchors)
        losses = self.compute_loss(torch.cat(logits, 1), deltas.flatten(0, 1), labels, wanted)
        return proposals, dict(zip(("loss_objectness", "loss_rpn_box_reg"), losses, strict=True))

    def _propose(
        self, logits: list[Tensor], deltas: Tensor, anchors: Tensor, sizes: Sizes
    ) -> list[Tensor]:
        scores, rows, levels = _boxes.best_of_each_level(logits, self.pre_nms_top_n())
        boxes = _boxes.decode_rows(self.box_coder, deltas, anchors, rows, sizes)
        valid = _boxes.is_at_least(boxes, self.min_size) & (scores >= self.score_thresh)
        labels = torch.where(valid, levels, -1)
        most = self.post_nms_top_n()
        kept = _boxes.suppress(boxes, scores, labels, len(logits), self.nms_thresh, most)
        return [_ops.gather(boxes[image], rows) for image, rows in enumerate(kept)]


class MultiScaleRoIAlign(poolers.MultiScaleRoIAlign):
    @_eager
    def forward(self, x: dict[str, Tensor], boxes: list[Tensor], image_shapes: Sizes) -> Any:
        maps = [level for name, level in x.items() if name in self.featmap_names]
        if self.scales is None or self.map_levels is None:  # type: ignore[has-type]
            self.scales, self.map_levels = poolers._setup_scales(
                maps, image_shapes, self.canonical_scale, self.canonical_level
            )
        levels = self.map_levels
        if levels.k_max - levels.k_min + 1 != len(maps):  # no pyramid of halving sizes
            return super().forward(x, boxes, image_shapes)
        rois = join([each.detach() for each in boxes])
        rois = rois.to(torch.float64 if maps[0].dtype == torch.float64 else torch.float32)
        counts = _boxes.counts_of(boxes)

        def pool(level: int, rois: Tensor, counts: Tensor) -> Any:
            options = (self.output_size, self.scales[level], self.sampling_ratio, False)
            return _ops.roi_align(maps[level], rois, counts, *options)

        if len(maps) == 1:
            return pool(0, rois, counts)
        rois, places, counts = _ops.distribute_fpn_proposals(
            rois, levels.k_min, levels.k_max, levels.lvl0, levels.s0, False, counts
        )
        totals = enumerate(map(sum, counts.tolist()))
        pooled = join([pool(level, rois[level, :total], counts[level]) for level, total in totals])
        return _ops.gather(pooled, places)


class RoIHeads(roi_heads.RoIHeads):
    @_eager
    def postprocess_detections(
        self,
        class_logits: Tensor,
        box_regression: Tensor,
        proposals: list[Tensor],
        image_shapes: Sizes,
    ) -> Any:
        logits, deltas, sizes, most = (
            class_logits,
            box_regression,
            image_shapes,
            self.detections_per_img,
        )
        if logits.requires_grad or deltas.requires_grad or (most or 0) < 0:
            return super().postprocess_detections(logits, deltas, proposals, sizes)
        counts = _boxes.counts_of(proposals)
        deltas = torch.unflatten(deltas, 1, (-1, 4))
        boxes = _boxes.decode(self.box_coder, deltas, join(proposals), counts, sizes)
        scores = _boxes.widen(logits).softmax(-1)
        scores = torch.where(_boxes.is_at_least(boxes, 1e-2), scores, torch.nan)
        rows, _, counts = _ops.multiclass_nms3(
            boxes,
            scores,
            counts,
            score_threshold=self.score_thresh,
            nms_top_k=-1,
            keep_top_k=-1 if most is None else most,
            nms_threshold=_vision.threshold_for(boxes, self.nms_thresh),
            padded=True,
        )
        totals = counts.tolist()
        by_class = rows[: sum(totals)].split_with_sizes(totals)
        found = [_ops.gather(each, _ops.argsort(each[:, 1], 0, True)) for each in by_class]
        return (
            [each[:, 2:].contiguous() for each in found],
            [each[:, 1].contiguous() for each in found],
            [each[:, 0].long() for each in found],
        )


class RetinaNet(retinanet.RetinaNet):
    """Ranks logits, so that only the best need a sigmoid."""

    @_eager
    def postprocess_detections(
        self,
        head_outputs: dict[str, list[Tensor]],
        anchors: list[list[Tensor]],
        image_shapes: Sizes,
    ) -> Any:
        logits, deltas = head_outputs["cls_logits"], head_outputs["bbox_regression"]
        sizes, most = image_shapes, self.detections_per_img
        if logits[0].requires_grad or deltas[0].requires_grad or (most or 0) < 0:
            return super().postprocess_detections(head_outputs, anchors, sizes)
        classes = logits[0].shape[2]
        logits = [level.flatten(1) for level in logits]
        scores, places, _ = _boxes.best_of_each_level(logits, self.topk_candidates)
        rows = places // classes
        boxes = _boxes.decode_rows(self.box_coder, join(deltas, 1), join(anchors[0]), rows, sizes)
        labels = torch.where(scores > self.score_thresh, places % classes, -1)
        kept = _boxes.suppress(boxes, scores, labels, classes, self.nms_thresh, most)
        columns = {"boxes": boxes, "scores": scores, "labels": labels}
        return [
            {name: _ops.gather(column[image], rows) for name, column in columns.items()}
            for image, rows in enumerate(kept)
        ]


_STAGES = {
    stage.__mro__[1]: stage
    for stage in (
        GeneralizedRCNNTransform,
        AnchorGenerator,
        RegionProposalNetwork,
        MultiScaleRoIAlign,
        RoIHeads,
        RetinaNet,
    )
}


def _check(original: Any) -> None:
    """An override that torchvision no longer calls, or calls otherwise, would go unnoticed."""
    callers = (original.forward, generalized_rcnn.GeneralizedRCNN.forward)
    called = {"forward"}.union(*(inspect.unwrap(each).__code__.co_names for each in callers))
    for name, ours in vars(_STAGES[original]).items():
        if name.startswith("_"):
            continue
        theirs = getattr(original, name, None)
        expected = list(inspect.signature(ours).parameters)
        if (
            not theirs
            or name not in called
            or list(inspect.signature(theirs).parameters) != expected
        ):
            raise RuntimeError(
                f"accelerate: this torchvision does not call {original.__name__}.{name}"
                f"({', '.join(expected[1:])}), which oarlock replaces"
            )


def accelerate(model: Model) -> Model:
    """Swaps in the faster stages, in place, and returns `model`.

    It serves Faster, Mask and Keypoint R-CNN and RetinaNet. A stage that you have subclassed, or
    whose anchors come from a generator of your own, stays as it is.
    """
    usual = (anchor_utils.AnchorGenerator, AnchorGenerator, type(None))
    for original in _STAGES:
        _check(original)
    for module in model.modules():
        if type(module) in _STAGES and type(getattr(module, "anchor_generator", None)) in usual:
            module.__class__ = _STAGES[type(module)]
        if type(module) is RegionProposalNetwork:
            module.box_similarity = _vision.box_iou
    return model
