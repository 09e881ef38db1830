"""Inputs and plain NumPy definitions for the tests of the RoI operators."""

import numpy as np
from hypothesis import strategies as st

import oarlock

NAN, INF = float("nan"), float("inf")


def channels_last(array):
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def with_gaps(array):
    """A view in which no axis is dense, and rows run backwards."""
    view = np.zeros([2 * extent for extent in array.shape], array.dtype)[::2, ::2, ::-2, ::2]
    view[...] = array
    return view


LAYOUTS = [np.array, channels_last, with_gaps]


def random_boxes(rng, count, height, width, dtype="float32"):
    """Some cross the image's edges, and a third have whole coordinates."""
    size = np.array([width, height])
    low = rng.uniform(-0.2, 0.9, (count, 2)) * size
    boxes = np.hstack([low, low + 1.5 + rng.uniform(0, 0.8, (count, 2)) * size])
    boxes[::3] = boxes[::3].round()
    return boxes.astype(dtype)


@st.composite
def problems(draw):
    """(x, boxes, boxes_num, output_size) in f64."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    counts = np.array(draw(st.lists(st.integers(0, 3), min_size=1, max_size=3)))
    channels = draw(st.sampled_from([1, 3, 8, 19]))
    height, width = draw(st.integers(1, 20)), draw(st.integers(1, 20))
    x = draw(st.sampled_from(LAYOUTS))(rng.normal(size=(len(counts), channels, height, width)))
    boxes = random_boxes(rng, counts.sum(), height, width, "float64")
    return x, boxes, counts, (draw(st.integers(1, 9)), draw(st.integers(1, 18)))


def owners(counts):
    return np.repeat(np.arange(len(counts)), counts)


def axis_weights(low, high, bins, extent, sampling_ratio, aligned):
    """[bins, extent]: each pixel's share of each bin."""
    low, high = low - 0.5 * aligned, high - 0.5 * aligned
    size = (high - low if aligned else max(high - low, 1)) / bins
    samples = sampling_ratio if sampling_ratio > 0 else max(int(np.ceil(size)), 0)
    at = low + np.arange(bins)[:, None] * size + (np.arange(samples) + 0.5) * size / max(samples, 1)
    tents = 1 - abs(at.clip(0, extent - 1)[..., None] - np.arange(extent))
    return (tents.clip(0) * ((at >= -1) & (at <= extent))[..., None]).sum(1) / max(samples, 1)


def box_weights(box, size, shape, sampling_ratio, aligned):
    return (
        axis_weights(box[1], box[3], size[0], shape[2], sampling_ratio, aligned),
        axis_weights(box[0], box[2], size[1], shape[3], sampling_ratio, aligned),
    )


def roi_align(x, boxes, counts, size, scale=1, sampling_ratio=-1, aligned=True):
    out = np.zeros((len(boxes), x.shape[1], *size))
    for row, image in enumerate(owners(counts)):
        down, across = box_weights(boxes[row] * scale, size, x.shape, sampling_ratio, aligned)
        out[row] = down @ x[image] @ across.T
    return out


def roi_align_grad(x, boxes, counts, grad, size, scale=1, sampling_ratio=-1, aligned=True):
    out = np.zeros(x.shape)
    for row, image in enumerate(owners(counts)):
        down, across = box_weights(boxes[row] * scale, size, x.shape, sampling_ratio, aligned)
        out[image] += down.T @ grad[row] @ across
    return out


def pool_slices(low, high, bins):
    low, high = (np.trunc(end + np.copysign(0.5, end)) for end in (low, high))
    size = np.float32(max(high - low + 1, 1)) / np.float32(bins)
    edges = np.arange(bins + 1, dtype="float32") * size
    starts, ends = low + np.floor(edges[:-1]), low + np.ceil(edges[1:])
    return [slice(int(max(a, 0)), int(max(b, 0))) for a, b in zip(starts, ends, strict=True)]


def pool_bins(boxes, counts, size):
    """(index of the bin, index of its pixels)."""
    for row, image in enumerate(owners(counts)):
        x1, y1, x2, y2 = boxes[row]
        for i, rows in enumerate(pool_slices(y1, y2, size[0])):
            for j, columns in enumerate(pool_slices(x1, x2, size[1])):
                yield np.s_[row, :, i, j], np.s_[image, :, rows, columns]


def roi_pool(x, boxes, counts, size):
    out = np.zeros((len(boxes), x.shape[1], *size), x.dtype)
    for where, pixels in pool_bins(boxes, counts, size):
        if x[pixels].size:
            out[where] = x[pixels].max((1, 2))
    return out


def roi_pool_grad(x, boxes, counts, grad, size):
    out, channels = np.zeros(x.shape), np.arange(x.shape[1])
    for where, pixels in pool_bins(boxes, counts, size):
        if x[pixels].size:
            greatest = x[pixels].reshape(len(channels), -1).argmax(1)
            out[pixels][channels, *np.unravel_index(greatest, x[pixels].shape[1:])] += grad[where]
    return out


def assert_repeatable(compute):
    """From run to run, and on any number of threads."""
    try:
        results = set()
        for threads in (1, 2, 7):
            oarlock.set_num_threads(threads)
            results.add(compute().tobytes())
    finally:
        oarlock.set_num_threads(0)
    assert len(results) == 1
