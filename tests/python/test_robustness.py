"""What the caller's threads and data may be like: odd bools, flushing, small stacks, rewriting."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oarlock


@pytest.mark.parametrize("shape", [(1, 7), (300, 40), (3, 5000), (1, 300_000)], ids=str)
def test_every_true_byte_is_the_same_bool(backend, shape):
    rng = np.random.default_rng(0)
    raw = rng.choice(np.uint8([0, 0, 1, 2, 128, 255]), shape)
    raw[:, :3] = [1, 255, 0]
    clean = raw != 0
    x = backend.put(raw.view(bool))
    rising = np.argsort(clean, kind="stable")
    falling = np.argsort(~clean, kind="stable")
    assert_array_equal(backend.get(oarlock.argsort(x)), rising)
    assert_array_equal(backend.get(oarlock.sort(x)).view(np.uint8), np.sort(clean))
    values, indices = backend.get(oarlock.topk(x, 2))
    assert_array_equal(indices, falling[:, :2])
    assert_array_equal(values.view(np.uint8), 1)
    assert_array_equal(backend.get(oarlock.kthvalue(x, shape[1]))[1], rising[:, -1])
    for axis in (0, 1):
        assert_array_equal(backend.get(oarlock.argmax(x, axis)), clean.argmax(axis))
        assert_array_equal(backend.get(oarlock.argmin(x, axis)), clean.argmin(axis))
    assert_array_equal(backend.get(oarlock.cast(x, "uint8")), clean)


def run(program):
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr


def test_flushing_subnormals_in_pytorch_changes_no_result():
    pytest.importorskip("torch")
    run("""
import numpy as np, torch, oarlock
oarlock.set_num_threads(4)
torch.set_num_threads(4)
tiny = np.ones(1 << 22, np.int32).view(np.float32)
rising = np.arange(1000, dtype=np.int32).view(np.float32)
for flushes in (True, False):
    torch.set_flush_denormal(flushes)
    assert oarlock.add(np.zeros(1, np.float32), tiny[0]).view(np.int32) == 1
    for wrap in (np.asarray, torch.from_numpy):
        assert oarlock.cast(wrap(tiny), "bool").all()
        assert oarlock.argmax(wrap(rising)) == 999
    assert (tiny[0] * np.float32(1) == 0) == flushes
""")


def test_calls_fit_a_thread_stack_of_64_kib():
    run("""
import threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, oarlock
rng = np.random.default_rng(0)
corners = rng.random((30000, 2)) * 4000
boxes, scores = np.hstack([corners, corners + 20]), rng.random(30000)
output = rng.random((1, 84, 8400), np.float32)
square = rng.random((2048, 2048), np.float32)

def calls():
    return [
        oarlock.nms(boxes, 0.5, scores),
        oarlock.detect(output, "yolov8", input_size=640).scores,
        oarlock.argsort(square.reshape(-1)),
        oarlock.topk(square.reshape(-1, 256), 8)[1],
        oarlock.argmax(square, 0),
        oarlock.transpose(square, [1, 0]),
        oarlock.transpose(square[:, ::2], [1, 0]),
    ]

threading.stack_size(64 << 10)
with ThreadPoolExecutor(1) as pool:
    results = pool.submit(calls).result()
assert all(np.array_equal(a, b) for a, b in zip(results, calls()))
""")


def test_a_buffer_that_another_thread_refills_gives_indices_in_range():
    run("""
import threading
import numpy as np, oarlock
rng = np.random.default_rng(0)
count = 200_000
floats, small, sorter = np.zeros(count, np.float32), np.zeros(count, np.uint8), np.arange(count)
frames = [(rng.random(count), rng.integers(0, 256, count), np.arange(count)), (0, 255, 1 << 40)]
done = threading.Event()

def refill():
    while not done.is_set():
        for frame in frames:
            floats[:], small[:], sorter[:] = frame

threading.Thread(target=refill, daemon=True).start()
for _ in range(100):
    found = [oarlock.topk(floats, 100)[1], oarlock.topk(floats, 5000)[1], oarlock.argsort(small)]
    assert all(0 <= indices.min() and indices.max() < count for indices in found)
    try:
        assert oarlock.searchsorted(floats, floats, sorter=sorter).max() <= count
    except IndexError:
        pass
done.set()
""")
