"""Launches that run at the same time must not share the counters by which a last block is known.

argmax of one long row uses them. Kernels are queued behind a gate, so that they start together.
"""

import importlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import oarlock

pytestmark = pytest.mark.gpu

LENGTH = 1 << 20
ROUNDS = 8
GATE = """extern "C" __global__ void gate() {
    for (long long start = clock64(); clock64() - start < 200000000;) {}
}"""


class Race:
    """Each entrant has rows of its own, each with its greatest element at another place."""

    def __init__(self, entrants):
        self.cupy = cupy = importlib.import_module("cupy")
        self.places = cupy.arange(entrants * ROUNDS).reshape(entrants, ROUNDS) * 1009
        self.found = cupy.full_like(self.places, -1)
        self.rows = (cupy.arange(LENGTH) == self.places[..., None]).view("uint8")
        oarlock.argmax(self.rows[0, 0], 0)  # loading a kernel may wait
        self.gate = cupy.RawKernel(GATE, "gate")
        self.gate.compile()
        cupy.cuda.Device().synchronize()

    def open_soon(self):
        self.opener = self.cupy.cuda.Stream(non_blocking=True)
        self.gate((1,), (1,), (), stream=self.opener)
        self.opened = self.opener.record()

    def queue(self, entrant):
        for turn in range(ROUNDS):
            one = entrant, slice(turn, turn + 1)
            oarlock.argmax(self.rows[one], 1, out=self.found[one])

    def assert_all_found(self):
        self.cupy.cuda.Device().synchronize()
        assert self.found.tolist() == self.places.tolist()


def test_a_graph_beside_the_stream_that_it_was_captured_on():
    race = Race(2)
    captured, other = (race.cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    with captured:
        race.queue(0)
        captured.begin_capture()
        race.queue(1)
        graph = captured.end_capture()
        for _ in range(2):
            race.found.fill(-1)
            captured.synchronize()
            race.open_soon()
            captured.wait_event(race.opened)
            other.wait_event(race.opened)
            graph.launch(other)
            race.queue(0)
            race.assert_all_found()


def test_the_default_streams_of_several_threads():
    race = Race(4)
    race.open_soon()

    def enter(entrant):
        with race.cupy.cuda.Stream.ptds as stream:
            stream.wait_event(race.opened)
            race.queue(entrant)
            stream.synchronize()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(enter, range(4)))
    race.assert_all_found()


def test_more_streams_than_have_counters_of_their_own():
    race = Race(70)
    streams = [race.cupy.cuda.Stream(non_blocking=True) for _ in race.rows]
    race.open_soon()
    for entrant, stream in enumerate(streams):
        with stream:
            stream.wait_event(race.opened)
            race.queue(entrant)
    race.assert_all_found()
