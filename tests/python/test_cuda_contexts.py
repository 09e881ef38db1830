"""Calls while a context of the user's own is current, as PyCUDA makes one.

Each scenario is this file run as a program, since the first call of a process matters.
"""

import contextlib
import gc
import importlib
import subprocess
import sys

import numpy as np
import pytest

import oarlock

pytestmark = pytest.mark.gpu

VALUES = np.random.default_rng(0).random((3, 1 << 18), "float32")


def driver(function, *arguments):
    status, *results = getattr(importlib.import_module("cuda.bindings.driver"), function)(
        *arguments
    )
    assert status == 0, (function, status)
    return results[0] if results else None


@contextlib.contextmanager
def own_context():
    driver("cuInit", 0)
    context = driver("cuCtxCreate", None, 0, driver("cuDeviceGet", 0))
    yield
    gc.collect()
    assert int(driver("cuCtxGetCurrent")) == int(context)
    driver("cuCtxDestroy", context)


def cupy_without_pools():
    """Its pools would keep memory of a context that is gone."""
    cupy = importlib.import_module("cupy")
    cupy.cuda.set_allocator(None)
    cupy.cuda.set_pinned_memory_allocator(None)
    return cupy


def use_all_state(put, get):
    """Workspace, large shared memory, arrival counters, the mailbox and a fault."""
    values = put(VALUES)
    np.testing.assert_array_equal(get(oarlock.sort(values)), np.sort(VALUES))
    short = VALUES.reshape(-1, 8192)
    np.testing.assert_array_equal(get(oarlock.sort(put(short))), np.sort(short))
    assert get(oarlock.argmax(values)) == VALUES.argmax()
    assert get(oarlock.nms(put(np.float32([[0, 0, 2, 2]] * 2)))).tolist() == [0]
    taken = oarlock.gather(values, put(np.array([7])))
    with pytest.raises(IndexError, match="holds 7"):
        oarlock.synchronize(taken)
    assert np.isnan(get(taken)).all()


def use_own_tensors():
    use_all_state(lambda array: oarlock.to(array, "cuda"), oarlock.Tensor.numpy)


def first_call_in_a_context_that_ends():
    for _ in range(2):
        with own_context():
            use_own_tensors()
    use_own_tensors()


def first_call_in_the_primary_context():
    use_own_tensors()
    with own_context():
        use_own_tensors()
    use_own_tensors()


def the_users_memory_and_stream():
    cupy = cupy_without_pools()

    # CuPy's own copies keep an event of the context, or make the primary one current.
    def put(array):
        copy = cupy.empty(array.shape, array.dtype)
        copy.data.copy_from_host_async(array.ctypes.data, array.nbytes)
        return copy

    for _ in range(2):
        with own_context(), cupy.cuda.Stream(non_blocking=True):
            use_all_state(put, lambda array: oarlock.to(array, "cpu").numpy())
    use_own_tensors()


def a_stream_of_a_context_that_is_not_current():
    cupy = cupy_without_pools()
    with cupy.cuda.Stream(non_blocking=True):
        values, out = cupy.asarray(VALUES), cupy.empty(VALUES.shape, "float32")
        with own_context():
            oarlock.sort(values, out=out)
            oarlock.synchronize(out)
        np.testing.assert_array_equal(out.get(), np.sort(VALUES))


def a_tensor_outlives_its_context():
    with own_context():
        flipped = oarlock.flip(oarlock.to(VALUES, "cuda"), 0)
        oarlock.synchronize(flipped)
    np.testing.assert_array_equal(oarlock.flip(flipped, 0).numpy(), VALUES)


def the_device_is_reset_before_the_end():
    use_own_tensors()
    gc.collect()
    driver("cuDevicePrimaryCtxReset", driver("cuDeviceGet", 0))


@pytest.mark.parametrize(
    "scenario",
    [
        first_call_in_a_context_that_ends,
        first_call_in_the_primary_context,
        the_users_memory_and_stream,
        a_stream_of_a_context_that_is_not_current,
        a_tensor_outlives_its_context,
        the_device_is_reset_before_the_end,
    ],
)
def test_in_a_process_of_its_own(scenario):
    command = [sys.executable, __file__, scenario.__name__]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr


if __name__ == "__main__":
    globals()[sys.argv[1]]()
