"""Who is told of a fault on CUDA, and what a capture survives."""

import importlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy():
    return importlib.import_module("cupy")


@pytest.fixture
def x(cupy):
    """Its own good indices."""
    x = cupy.arange(3)
    oarlock.gather(x, x)
    cupy.cuda.Device().synchronize()
    return x


def on_another_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def assert_innocent(x, stream):
    with stream:
        assert oarlock.gather(x, x).tolist() == [0, 1, 2]
        oarlock.synchronize(x)


def assert_told_once(x, stream, index):
    with stream:
        with pytest.raises(IndexError, match=f"holds {index},"):
            oarlock.synchronize(x)
        oarlock.synchronize(x)


def fail_on(cupy, x, stream, index):
    with stream:
        oarlock.gather(x, cupy.full(1, index))
    stream.synchronize()


@pytest.mark.parametrize("kind", ["created", "per thread"])
def test_an_innocent_thread_is_never_told(cupy, x, kind):
    def own_stream():
        return cupy.cuda.Stream(non_blocking=True) if kind == "created" else cupy.cuda.Stream.ptds

    finished = threading.Event()

    def work():
        stream = own_stream()
        while not finished.is_set():
            assert_innocent(x, stream)

    stream = own_stream()
    with ThreadPoolExecutor(1) as thread:
        innocent = thread.submit(work)
        try:
            for index in range(3, 303):
                fail_on(cupy, x, stream, index)
                assert_told_once(x, stream, index)
        finally:
            finished.set()
        innocent.result()


def test_the_default_stream_is_one_for_all_threads(cupy, x):
    fail_on(cupy, x, cupy.cuda.Stream.null, 7)
    assert_innocent(x, cupy.cuda.Stream.ptds)
    on_another_thread(lambda: assert_told_once(x, cupy.cuda.Stream.null, 7))


def test_a_later_call_on_the_stream_is_told_and_does_not_run(cupy, x):
    stream, out = cupy.cuda.Stream(), cupy.full(3, 9)
    fail_on(cupy, x, stream, 7)
    with stream, pytest.raises(IndexError, match="an earlier gather"):
        oarlock.flip(x, 0, out=out)
    assert out.tolist() == [9, 9, 9]


def test_streams_that_fail_together_each_keep_their_own(cupy, x):
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(200)]
    bad = cupy.arange(3, 203)[:, None].repeat(50_000, 1)
    cupy.cuda.Device().synchronize()
    for stream, indices in zip(streams, bad, strict=True):
        with stream:
            oarlock.gather(x, indices)
    cupy.cuda.Device().synchronize()
    for index, stream in reversed(list(enumerate(streams, 3))):
        assert_told_once(x, stream, index)


def test_a_new_stream_inherits_nothing_with_its_handle(cupy, x):
    fail_on(cupy, x, cupy.cuda.Stream(), 7)
    for _ in range(20):
        assert_innocent(x, cupy.cuda.Stream())


def test_a_graph_tells_the_thread_and_the_stream_that_captured_it(cupy, x):
    captured, other = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    bad = x + 7
    cupy.cuda.Device().synchronize()
    with captured:
        oarlock.gather(x, x)
        captured.begin_capture()
        kept = oarlock.gather(x, bad[:1])
        graph = captured.end_capture()

    graph.launch(other)
    other.synchronize()
    on_another_thread(lambda: assert_innocent(x, cupy.cuda.Stream(non_blocking=True)))
    assert_told_once(x, other, 7)

    graph.launch(captured)
    on_another_thread(lambda: assert_told_once(x, captured, 7))
    assert kept.tolist() == [0]


def test_a_graph_does_not_tell_a_new_stream_with_the_captured_ones_handle(cupy, x):
    bad, out = cupy.full(3, 7), cupy.empty_like(x)
    with cupy.cuda.Stream() as captured:
        oarlock.gather(x, x)
        captured.begin_capture()
        oarlock.gather(x, bad, out=out)
        graph = captured.end_capture()
    del captured
    graph.launch()
    cupy.cuda.Device().synchronize()
    on_another_thread(lambda: assert_innocent(x, cupy.cuda.Stream()))
    assert_told_once(x, cupy.cuda.Stream.null, 7)


def test_a_waiting_fault_does_not_spoil_a_capture(cupy, x):
    stream = cupy.cuda.Stream(non_blocking=True)
    fail_on(cupy, x, stream, 7)
    with stream:
        stream.begin_capture()
        gathered = oarlock.gather(x, x)
        graph = stream.end_capture()
        graph.launch()
        assert gathered.tolist() == [0, 1, 2]
    assert_told_once(x, stream, 7)


@pytest.mark.parametrize("mode", ["Global", "ThreadLocal", "Relaxed"])
@pytest.mark.parametrize("kind", ["blocking", "non-blocking", "per thread"])
def test_tensors_may_be_freed_during_a_capture(cupy, x, kind, mode):
    cuda = cupy.cuda
    stream = cuda.Stream.ptds if kind == "per thread" else cuda.Stream(False, kind != "blocking")
    own = [oarlock.to(np.zeros(1 << 20), "cuda") for _ in range(2)]
    addresses = {cupy.from_dlpack(tensor).data.ptr for tensor in own}
    gathered = cupy.empty_like(x)
    cuda.Device().synchronize()
    with stream:
        stream.begin_capture(getattr(cuda.runtime, f"streamCaptureMode{mode}"))
        own.pop()
        on_another_thread(own.clear)
        oarlock.gather(x, x, out=gathered)
        graph = stream.end_capture()
        graph.launch()
        assert gathered.tolist() == [0, 1, 2]
    again = [oarlock.to(np.zeros(1 << 20), "cuda") for _ in range(8)]
    assert addresses & {cupy.from_dlpack(tensor).data.ptr for tensor in again}
