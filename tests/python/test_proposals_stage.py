"""From a region proposal network's outputs to pooled features, with no wait for the host."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock

SIDE, STRIDES, KEPT = 128, (8, 16, 32), 60
LIMITS = 40, 12, 0.3, 8.0  # pre_nms_top_n, post_nms_top_n, nms_thresh, min_size


def network_outputs(rng, second_image_side):
    """[image sizes, then for each level: scores, deltas, anchors, variances, features]."""
    arrays = [np.array([[SIDE, SIDE], [second_image_side] * 2])]
    for stride in STRIDES:
        cells = SIDE // stride
        centres = (np.mgrid[:cells, :cells][::-1].transpose(1, 2, 0)[:, :, None] + 0.5) * stride
        anchors = np.concatenate([centres - 1.5 * stride, centres + 1.5 * stride], -1)
        arrays += [rng.random((2, 1, cells, cells)), rng.normal(0, 0.3, (2, 4, cells, cells))]
        arrays += [anchors, np.ones_like(anchors), rng.random((2, 8, cells, cells))]
    return [np.ascontiguousarray(array, "float32") for array in arrays]


def proposal_stage(tensors, padded):
    sizes, levels = tensors[0], [tensors[first : first + 5] for first in range(1, len(tensors), 5)]
    proposals = [
        oarlock.call("generate_proposals", scores, deltas, sizes, *priors, *LIMITS, padded=padded)
        for scores, deltas, *priors, _ in levels
    ]
    rois, counts = oarlock.collect_fpn_proposals(*zip(*proposals, strict=True), KEPT, padded=padded)
    boxes, restore, per_level = oarlock.distribute_fpn_proposals(
        rois, 3, 5, 4, 32, rois_num=counts, padded=padded
    )
    pooled = [
        oarlock.roi_align(level[-1], *own, 3, 1 / stride, padded=padded)
        for level, stride, *own in zip(levels, STRIDES, boxes, per_level, strict=True)
    ]
    return pooled, restore, counts


def in_order(pooled, restore, counts):
    return np.concatenate(pooled)[restore[: counts.sum(), 0]]


@pytest.mark.parametrize("second_image_side", [SIDE, 4], ids=["full", "one image empty"])
def test_the_padded_chain_equals_the_trimmed_chain(backend, rng, second_image_side):
    tensors = backend.put(network_outputs(rng, second_image_side))
    padded = backend.get(proposal_stage(tensors, padded=True))
    trimmed = backend.get(proposal_stage(tensors, padded=False))
    assert all(len(level) for level in trimmed[0])
    assert (trimmed[2][1] == 0) == (second_image_side == 4)
    assert_array_equal(padded[2], trimmed[2])
    assert_array_equal(in_order(*padded), in_order(*trimmed))
    for whole, part in zip(padded[0], trimmed[0], strict=True):
        assert len(whole) == KEPT
        assert not whole[len(part) :].any()


@pytest.mark.gpu
def test_the_whole_stage_is_one_cuda_graph(rng):
    torch = importlib.import_module("torch")
    tensors = [torch.from_numpy(array).cuda() for array in network_outputs(rng, SIDE)]
    proposal_stage(tensors, padded=True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        pooled, restore, counts = proposal_stage(tensors, padded=True)
        features = torch.cat(pooled)[restore[:, 0]]
    for second_image_side in (4, 90):
        arrays = network_outputs(rng, second_image_side)
        for tensor, array in zip(tensors, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array))
        graph.replay()
        expected = proposal_stage(arrays, padded=False)
        assert_array_equal(counts.cpu(), expected[2])
        assert_allclose(features[: counts.sum()].cpu(), in_order(*expected), atol=1e-5)
