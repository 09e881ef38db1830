"""What is left of a call whose bad index or count a device finds after the call has returned."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oarlock
from backends import FLOATS

X = np.ones((2, 3, 20, 20), "float32")
BOXES = np.tile(np.float32([1, 1, 9, 9]), (5, 1))
POOLED = np.ones((5, 3, 2, 2), "float32")
SHORT, GOOD = np.int32([2, 2]), np.int32([2, 3])
MANY = np.zeros(300, "int32")  # a vector this long is checked by a launch of its own
LONG = np.ones((20_000, 4), "float32")
SORTER = np.array([1, 2, 7])

# The operator, its tensors, and its other arguments.
CALLS = {
    "roi_align": ("roi_align", (X, BOXES, SHORT), {"output_size": 2}),
    "roi_align of many images": ("roi_align", (X[[0] * 300], BOXES, MANY), {"output_size": 2}),
    "roi_pool": ("roi_pool", (X, BOXES, SHORT), {"output_size": 2}),
    "roi_align_grad": ("roi_align_grad", (X, BOXES, SHORT, POOLED), {"output_size": 2}),
    "roi_pool_grad": ("roi_pool_grad", (X, BOXES, SHORT, POOLED), {"output_size": 2}),
    "box_clip": ("box_clip", (BOXES, np.ones((2, 3), "float32"), SHORT), {}),
    "collect": (
        "collect_fpn_proposals",
        ([BOXES, BOXES], [BOXES[:, 0], BOXES[:, 0]], [GOOD, -GOOD]),
        {"post_nms_top_n": 4},
    ),
    "collect of many boxes": (
        "collect_fpn_proposals",
        ([LONG], [LONG[:, 0]], [-GOOD]),
        {"post_nms_top_n": 9000},
    ),
    "distribute": (
        "distribute_fpn_proposals",
        (BOXES,),
        {"min_level": 2, "max_level": 3, "refer_level": 2, "refer_scale": 8, "rois_num": -GOOD},
    ),
    "multiclass_nms3": (
        "multiclass_nms3",
        (np.ones((5, 2, 4), "float32"), np.ones((5, 2), "float32")),
        {"rois_num": -GOOD},
    ),
    "searchsorted": ("searchsorted", (BOXES[0, :3], LONG), {"sorter": SORTER}),
}
TRIMMED = ("collect_fpn_proposals", "distribute_fpn_proposals", "multiclass_nms3")


@pytest.fixture
def device(backend):
    if backend.on_cpu:
        pytest.skip("the CPU refuses bad data before the call returns")
    if not backend.mutable:
        pytest.skip("with JAX a call waits for the device, and raises")
    oarlock.set_fallback("error")
    yield backend
    oarlock.set_fallback(None)


def tensors_in(result):
    if not isinstance(result, list | tuple):
        return [result]
    return [tensor for item in result for tensor in tensors_in(item)]


def queue(device, op, *tensors, **options):
    options = {
        name: device.put(value) if isinstance(value, np.ndarray) else value
        for name, value in options.items()
    }
    try:
        return getattr(oarlock, op)(*device.put(tensors), **options)
    except NotImplementedError:
        pytest.skip(f"{device.place} leaves {op} to the CPU, which refuses it at once")


@pytest.mark.parametrize("name", CALLS)
def test_created_outputs_are_nan_and_minus_one(device, name):
    op, tensors, options = CALLS[name]
    result = queue(device, op, *tensors, **options, **({"padded": True} if op in TRIMMED else {}))
    with pytest.raises((ValueError, IndexError), match=op):
        device.synchronize()
    for array in device.get(tensors_in(result)):
        assert array.size > 0
        assert_array_equal(array, np.nan if array.dtype.kind == "f" else -1)


@pytest.mark.parametrize("op", ["gather", "take_along_axis"])
@pytest.mark.parametrize("dtype", [*FLOATS, "complex64", "int16", "bool"], ids=str)
def test_a_bad_index_takes_nan_or_zero(device, op, dtype):
    taken = queue(device, op, np.ones(3, dtype), SORTER, axis=0)
    with pytest.raises(IndexError, match="holds 7"):
        device.synchronize()
    undefined = 0 if dtype in ("int16", "bool") else np.nan
    assert_array_equal(device.get(taken).astype(complex).real, [1, 1, undefined])


def test_a_strided_output_that_was_given_is_untouched(device):
    before = np.arange(10)[::2]
    out = device.put(before)
    queue(device, "searchsorted", BOXES[0, :3], BOXES[:, 0], sorter=SORTER, out=out)
    with pytest.raises(IndexError, match="holds 7"):
        device.synchronize()
    assert_array_equal(device.get(out), before)


UNCOLLECTED = """
import contextlib, os, sys, numpy as np, oarlock
place, ending = sys.argv[1:]
good, sorter = (oarlock.to(np.array([0, 1, last]), place) for last in (2, 7))
oarlock.searchsorted(good, good, sorter=good).numpy()  # PoCL cannot exit while it compiles
oarlock.searchsorted(sorter, sorter, sorter=sorter)
if ending == "collect":
    with contextlib.suppress(IndexError):
        oarlock.synchronize(place)
if ending == "fork" and os.fork():
    os.wait()
"""


@pytest.mark.parametrize(("ending", "lines"), [("exit", 1), ("fork", 1), ("collect", 0)])
@pytest.mark.parametrize(
    "place",
    [
        pytest.param(each.place, marks=[pytest.mark.gpu] if each.kind == "cuda" else [])
        for each in oarlock.devices()[1:]
    ],
)
def test_an_error_that_nobody_collected_is_printed_at_exit(place, ending, lines):
    command = [sys.executable, "-c", UNCOLLECTED, place, ending]
    # OpenCL's loader cuts its list of drivers short in this process's own environment.
    done = subprocess.run(command, env=os.environ, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    message = f"never collected: an earlier searchsorted on {place} failed: sorter holds 7"
    assert done.stderr.count(message) == lines, done.stderr
