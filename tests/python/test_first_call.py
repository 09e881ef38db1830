"""A fork or a signal that comes while a first call is loading what it needs."""

import pytest

from test_workers import run_python

CALLS = """import os, signal, sys, threading, time
import numpy as np
import oarlock

def calls():
    boxes = np.float32([[0, 0, 9, 9]])
    assert oarlock.cast(oarlock.flip(np.arange(3), 0), "int8").tolist() == [2, 1, 0]
    assert oarlock.detect(np.zeros((1, 6, 21), np.float32), "yolov8").counts.tolist() == [0]
    assert oarlock.box_coder(boxes, None, boxes).shape == (1, 1, 4)
    assert oarlock.distribute_fpn_proposals(boxes, 2, 3, 2, 9)[1].tolist() == [[0]]
    assert oarlock.select("flip", boxes, 0).plugin and oarlock.matrix_nms

def at_each_module(action):
    \"\"\"Acts as this thread begins to run the body of any module.\"\"\"
    def watch(frame, event, argument):
        if event == "call" and frame.f_code.co_name == "<module>":
            action(frame.f_globals["__name__"])
    sys.setprofile(watch)
"""


def test_a_child_forked_meanwhile_can_call():
    program = """
loading = threading.Semaphore(0)

def pause(name):
    if name.startswith(("oarlock", "ml_dtypes")):
        loading.release()
        time.sleep(0.05)

def first():
    at_each_module(pause)
    calls()
    oarlock.cast(np.ones(1), "bfloat16")

thread = threading.Thread(target=first)
thread.start()
codes = []
while thread.is_alive():
    if loading.acquire(timeout=0.05):
        if os.fork() == 0:
            signal.alarm(30)
            calls()
            os._exit(0 if oarlock.cast(np.ones(1), "bfloat16") == 1 else 1)
        codes.append(0)
print(*(os.wait()[1] for _ in codes))"""
    assert set(run_python("-c", CALLS + program).split()) == {"0"}


@pytest.mark.parametrize(
    "module", ["_workers", "_entry_points", "_frameworks", "_detect", "_types", "_registry"]
)
def test_a_signal_handler_can_call_meanwhile(module):
    program = f"""
def interrupt(name):
    if name == "oarlock.{module}":
        signal.raise_signal(signal.SIGUSR1)

signal.signal(signal.SIGUSR1, lambda *_: print(calls()))
at_each_module(interrupt)
calls()
assert type(oarlock.Head.named("yolov8")) is oarlock.Head is sys.modules["oarlock._detect"].Head"""
    assert run_python("-c", CALLS + program) == "None\n"


@pytest.mark.peers
def test_a_signal_handler_can_record_a_gradient_meanwhile():
    program = """
import torch

def learn(*_):
    x = torch.ones(2, requires_grad=True)
    print(*torch.autograd.grad(oarlock.sort(x).sum(), x)[0].tolist())

signal.signal(signal.SIGUSR1, learn)
at_each_module(lambda name: name == "oarlock._gradients" and signal.raise_signal(signal.SIGUSR1))
learn()"""
    assert run_python("-c", CALLS + program).split() == ["1.0"] * 4


@pytest.mark.peers
def test_a_recorded_call_fits_a_small_stack():
    program = """
import torch, oarlock.torch

def learn():
    x = torch.rand(1, 2, 9, 9, requires_grad=True)
    pooled = oarlock.torch.roi_pool(x, torch.tensor([[0.0, 0, 0, 5, 5]]), 2)
    (pooled.sum() + oarlock.sort(x).sum()).backward()
    print(x.grad.sum().item())

threading.stack_size(65536)
threading.Thread(target=learn).start()"""
    assert run_python("-c", CALLS + program) == "170.0\n"


def test_a_first_call_fits_a_small_stack():
    program = """
threading.stack_size(65536)
thread = threading.Thread(target=lambda: print(calls(), oarlock.nms(np.ones((300, 4))).size))
thread.start()"""
    assert run_python("-c", CALLS + program) == "None 300\n"
