"""Streams, graphs and memory with PyTorch, CuPy and JAX on a CUDA device."""

import importlib
import time

import numpy as np
import pytest

import oarlock

pytestmark = pytest.mark.gpu

COUNT = 1 << 20
RAMP = np.arange(COUNT, dtype=np.float32)
SLEEP_CYCLES = 400_000_000  # a fifth of a second, far longer than the calls queued behind it
SPIN = """extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}"""


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture
def cupy():
    return importlib.import_module("cupy")


@pytest.fixture
def jax():
    return importlib.import_module("jax")


def pipeline(x):
    """Reverses a ramp by way of an operator that needs workspace."""
    return oarlock.flip(oarlock.sort(oarlock.flip(x, 0)), 0)


def test_torch_side_stream_with_no_wait(torch):
    ramp = torch.from_numpy(RAMP).cuda()
    x = torch.zeros_like(ramp)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        pipeline(x)  # loading kernels and growing the pool may wait
        torch.cuda._sleep(SLEEP_CYCLES)
        x.copy_(ramp)
        result = pipeline(x)
        assert not stream.query()
        oarlock.synchronize(result)
        assert stream.query()
    assert torch.equal(result, ramp.flip(0))


def test_torch_graph_capture_and_replay(torch):
    ramp = torch.from_numpy(RAMP).cuda()
    x = torch.zeros_like(ramp)
    pipeline(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = pipeline(x)
    for shift in (1, 2):
        bystander = torch.full((4 * COUNT,), 7.0, device="cuda")
        x.copy_(ramp + shift)
        graph.replay()
        assert torch.equal(result, ramp.flip(0) + shift)
        assert bool((bystander == 7).all())


def test_memory_that_comes_and_goes_beside_a_capture_does_not_spoil_it(torch):
    x = torch.from_numpy(RAMP).cuda()
    own = [oarlock.to(RAMP, "cuda")]
    oarlock.flip(own[0], 0)
    oarlock.flip(x, 0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = oarlock.flip(x, 0)
        beside = oarlock.flip(own.pop(), 0)  # on the default stream, which is not captured
    graph.replay()
    assert torch.equal(result, x.flip(0))
    np.testing.assert_array_equal(beside.numpy(), RAMP[::-1])


def test_torch_owns_and_regains_all_memory(torch):
    x = torch.from_numpy(RAMP).cuda()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    result = oarlock.sort(x)
    assert torch.cuda.memory_allocated() == before + RAMP.nbytes
    assert torch.cuda.max_memory_allocated() > before + RAMP.nbytes  # the workspace
    result.resize_(2 * COUNT)
    del result
    assert torch.cuda.memory_allocated() == before


def test_torch_out_of_memory(torch):
    with pytest.raises(torch.OutOfMemoryError):
        oarlock.flip(torch.ones(1, device="cuda").expand(1 << 40), 0)
    assert oarlock.flip(torch.arange(2, device="cuda"), 0).tolist() == [1, 0]


def test_torch_to_and_from_oarlock_on_a_side_stream(torch):
    ramp = torch.from_numpy(RAMP).cuda()
    x = torch.zeros_like(ramp)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SLEEP_CYCLES)
        x.copy_(ramp)
        own = oarlock.flip(oarlock.to(x, "cuda"), 0)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.equal(torch.from_dlpack(own), ramp.flip(0))


def test_torch_pinned_memory_is_the_cpus(torch):
    assert oarlock.flip(torch.arange(3).pin_memory(), 0).tolist() == [2, 1, 0]


def test_a_fault_in_device_memory_surfaces_once(torch):
    sequence = torch.tensor([30.0, 10, 20], device="cuda")
    sorter = torch.tensor([1, 2, 7], device="cuda")
    with pytest.raises(IndexError, match="searchsorted"):
        oarlock.synchronize(oarlock.searchsorted(sequence, sequence + 5, sorter=sorter))
    oarlock.synchronize(sequence)


def test_frameworks_do_not_mix(torch, cupy):
    with pytest.raises(TypeError, match="one framework"):
        oarlock.flip(torch.ones(3, device="cuda"), 0, out=cupy.ones(3, "f4"))


def test_cupy_side_stream_with_no_wait(cupy):
    spin = cupy.RawKernel(SPIN, "spin")
    ramp = cupy.asarray(RAMP)
    x = cupy.zeros_like(ramp)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        pipeline(x)  # loading kernels and growing the pools may wait
        spin((1,), (1,), (np.int64(SLEEP_CYCLES),))
        x.data.copy_from_device_async(ramp.data, ramp.nbytes)
        result = pipeline(x)
        assert not stream.done
        np.testing.assert_array_equal(result.get(), RAMP[::-1])


def test_cupy_graph_capture_and_replay(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros(COUNT, "f4")
        oarlock.sort(x, descending=True)
        stream.begin_capture()
        result = oarlock.sort(x, descending=True)
        graph = stream.end_capture()
        for shift in (1, 2):
            bystander = cupy.full(4 * COUNT, 7, "f4")
            x.set(RAMP + shift)
            graph.launch(stream)
            np.testing.assert_array_equal(result.get(), RAMP[::-1] + shift)
            assert bool((bystander == 7).all())


def test_cupy_regains_its_memory(cupy):
    x = cupy.asarray(RAMP)
    pool = cupy.get_default_memory_pool()
    before = pool.used_bytes()
    pipeline(x)
    assert pool.used_bytes() == before


def test_jax_orders_its_work_around_ours(jax):
    ramp = jax.device_put(RAMP, jax.devices("cuda")[0])
    # Each input is dropped at once, and JAX reuses its memory for the next.
    results = [pipeline(ramp + shift) * 2 for shift in range(30)]
    for shift, result in enumerate(results):
        np.testing.assert_array_equal(result, (RAMP[::-1] + shift) * 2)


def test_an_unknown_framework_finds_the_work_done(torch):
    class Foreign:
        def __init__(self, tensor):
            self.tensor = tensor

        def __dlpack__(self, **options):
            return self.tensor.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.tensor.__dlpack_device__()

    ramp = torch.from_numpy(RAMP).cuda()
    torch.cuda._sleep(SLEEP_CYCLES)
    result = oarlock.flip(Foreign(ramp), 0)
    assert torch.cuda.default_stream().query()
    np.testing.assert_array_equal(result.numpy(), RAMP[::-1])


@pytest.mark.alone
def test_own_and_jax_results_are_freed(torch, jax):
    def free_bytes():
        oarlock.synchronize("cuda")
        time.sleep(0.1)  # JAX's results are let go on another thread
        return torch.cuda.mem_get_info()[0]

    big = np.zeros(1 << 24, np.float32)
    for x in (oarlock.to(big, "cuda"), jax.device_put(big, jax.devices("cuda")[0])):
        before = free_bytes()
        for _ in range(100):
            result = oarlock.flip(x, 0)
            oarlock.synchronize(result)
        assert before - free_bytes() < 30 * big.nbytes


def test_jax_arrays_in_pinned_memory(jax):
    device = jax.devices("gpu")[0]
    pinned = jax.sharding.SingleDeviceSharding(device, memory_kind="pinned_host")
    x = jax.device_put(np.arange(5000, dtype=np.float32), pinned)
    result = oarlock.concat([oarlock.flip(x, 0), x])
    assert result.device == device
    assert (result + 1).tolist() == [*range(5000, 0, -1), *range(1, 5001)]


def test_jax_casts_saturate_without_x64(jax):
    with jax.enable_x64(False):
        x = jax.device_put(np.float32([3e9, 7]), jax.devices("gpu")[0])
        assert oarlock.cast(x, "int64").tolist() == [2**31 - 1, 7]


def test_pinned_tensors_are_the_cpus(torch):
    x, out = torch.arange(3.0, device="cpu").pin_memory(), torch.zeros(3, device="cpu").pin_memory()
    assert oarlock.flip(x, 0).is_cpu and oarlock.flip(x, 0, out=out).tolist() == [2, 1, 0]


def test_managed_arrays_are_the_gpus(cupy):
    x = cupy.ndarray(3, "float32", cupy.cuda.malloc_managed(12))
    x[:] = cupy.arange(3)
    assert oarlock.concat([oarlock.flip(x, 0), x]).tolist() == [2, 1, 0, 0, 1, 2]


def test_make_fx_records_calls_on_the_gpu(torch):
    make_fx = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx
    traced = make_fx(lambda x: oarlock.flip(x, 0))(torch.zeros(3, device="cuda"))
    assert traced(torch.arange(3.0, device="cuda")).tolist() == [2, 1, 0]
    zeros = torch._efficientzerotensor(2, device="cuda")
    assert oarlock.flip(zeros, 0).tolist() == [0, 0]
