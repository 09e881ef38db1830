"""Very many calls, failing ones too, leave memory and reference counts as they were."""

import ctypes
import gc
import importlib
import sys

import numpy as np
import pytest

import oarlock


class MallocInfo(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]


def memory_in_use():
    """Python's blocks, and malloc's bytes."""
    gc.collect()
    mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if mallinfo is None:
        pytest.skip("this C library does not say how much memory is in use")
    mallinfo.restype = MallocInfo
    info = mallinfo()
    return np.array([sys.getallocatedblocks(), info.field4 + info.field7])  # mapped, and in use


def assert_flat(calls, failing, watched, count, gains=0):
    """`gains` are the references that each of `watched` is known to gain in a round."""

    def work(rounds):
        for _ in range(rounds):
            for call in calls:
                call()
            for exception, call in failing:
                try:
                    call()
                except exception:
                    continue
                raise AssertionError(f"no {exception.__name__}")

    def references():
        return [sys.getrefcount(each) for each in watched]

    rounds = -(-count // (len(calls) + len(failing)))
    work(rounds // 10)
    before, counts = memory_in_use(), references()
    work(rounds)
    blocks, size = memory_in_use() - before
    # A leak on any one path would be a reference, a block or 32 bytes in every round.
    assert blocks < rounds / 4 and size < rounds * 8
    assert np.abs(np.subtract(references(), counts) - np.multiply(gains, rounds)).max() < rounds / 4


def test_a_million_calls(backend):
    if not backend.on_cpu:
        pytest.skip("a device's calls take too long for so many")
    x = backend.put(np.arange(8, dtype=np.float32).reshape(2, 4))
    index, beyond = backend.put(np.array([1, 0])), backend.put(np.array([5]))
    own, out, axes, name = oarlock.to(x, "cpu"), np.empty((2, 4), np.float32), [0, 1], "float16"
    pair, counts = [x, x], backend.put(np.array([1, 1], np.int32))
    calls = [
        lambda: oarlock.flip(x, axes),
        lambda: oarlock.flip(x, axis=0, out=out),
        lambda: oarlock.topk(x, 2),
        lambda: oarlock.concat(pair),
        lambda: oarlock.cast(x, name),
        lambda: oarlock.nms(x, 0.5, None, index, axes),
        lambda: oarlock.nms(x, padded=True),
        lambda: oarlock.put_along_axis(x, np.zeros((2, 1), int), 1.5, 1, "add"),
        lambda: oarlock.distribute_fpn_proposals(x, 2, 3, 2, 4, False, counts),
        lambda: oarlock.select("flip", x, 0),
        lambda: np.from_dlpack(oarlock.to(x, "cpu")[1]),
        lambda: own.__dlpack__(),
    ]
    failing = [
        (ValueError, lambda: oarlock.flip(x, 7)),
        (ValueError, lambda: oarlock.topk(x, 2, out=(out, None))),
        (ValueError, lambda: oarlock.flip(x, 1 << 70)),
        (TypeError, lambda: oarlock.flip(x, [0, name])),
        (TypeError, lambda: oarlock.flip(x, axes=axes)),
        (TypeError, lambda: oarlock.concat([x, axes])),
        (TypeError, lambda: oarlock.gather(x, x)),
        (TypeError, lambda: oarlock.cast(x, "text")),
        (ValueError, lambda: oarlock.distribute_fpn_proposals(x, 2, 3, 2, 4, False, beyond)),
        (IndexError, lambda: oarlock.gather(x, beyond)),
    ]
    watched = [x, index, beyond, own, out, axes, name, pair, out.dtype, oarlock.Tensor]
    count = 1_000_000 if type(x) is np.ndarray else 100_000
    assert_flat(calls, failing, [*watched, None, True, False], count)


@pytest.mark.peers
@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_recorded_calls(name):
    framework = importlib.import_module(name)
    x = framework.ones([1, 6, 1, 4]) * 2
    if name == "torch":
        x.requires_grad_()
    else:
        x.stop_gradient = False
    calls = [
        lambda: oarlock.topk(x, 2)[0].sum().backward(),
        lambda: oarlock.yolo_box_head(x, [1, 1], 1),
    ]
    failing = [(ValueError, lambda: oarlock.box_iou(x, x))]
    # Each of the three calls uses Paddle's set_eval_frame twice, which keeps a reference to None.
    # From Python 3.12 on, None has no count.
    gain = 6 if name == "paddle" and sys.version_info < (3, 12) else 0
    assert_flat(calls, failing, [x, None], 15_000, [0, gain])
