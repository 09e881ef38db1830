"""Tracers and modes that run on real tensors see every call, or it is refused."""

import importlib
import io

import numpy as np
import pytest

import oarlock
from differentiable.inputs import BOXES
from test_torch_library import ALL, named_call

pytestmark = [
    pytest.mark.peers,
    pytest.mark.filterwarnings("ignore:.*(deprecated|legacy|be removed)"),
]


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture(params=["make_fx", "pre_dispatch", "jit"])
def trace(request, torch):
    if request.param == "jit":
        record = torch.jit._trace.trace  # newer versions keep it only for ONNX
        return lambda function, *inputs: record(function, inputs, check_trace=False)
    make_fx = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx
    early = request.param == "pre_dispatch"
    return lambda function, *inputs: make_fx(function, pre_dispatch=early)(*inputs)


@pytest.mark.parametrize("name", ALL)
def test_a_trace_follows_its_inputs(torch, trace, name):
    inputs = []
    op, _ = named_call(name, lambda array: inputs.append(torch.tensor(array)))
    options = {"padded": True} if op == "distribute_fpn_proposals" else {}

    def run(*tensors):
        remaining = iter(tensors)
        return oarlock.call(op, **named_call(name, lambda _: next(remaining))[1], **options)

    examples = [each * 0 if each.is_floating_point() else each.clone() for each in inputs]
    traced = trace(lambda *tensors: run(*tensors), *examples)
    assert "oarlock" in traced.code
    torch.testing.assert_close(traced(*inputs), run(*inputs), rtol=0, atol=0, equal_nan=True)


@pytest.mark.filterwarnings("ignore:Converting a tensor")  # the checks of the batch size
def test_a_traced_list_of_rois_may_change(torch, trace):
    ops = importlib.import_module("oarlock.torch")

    def pool(x, first, second):
        return ops.roi_align(x, [first[first[:, 0] < 1], second], 2)

    x, boxes = torch.rand(2, 1, 4, 5), torch.tensor(BOXES)
    traced = trace(pool, x, boxes * 0, boxes.clone())
    torch.testing.assert_close(traced(x + 1, boxes, boxes / 2), pool(x + 1, boxes, boxes / 2))


def test_a_traced_backward_pass(torch):
    make_fx = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx

    def gradient(x):
        return torch.autograd.grad(oarlock.sort(x) @ torch.arange(3.0), x)[0]

    traced = make_fx(gradient)(torch.tensor([1.0, 2, 3], requires_grad=True))
    assert traced(torch.tensor([3.0, 1, 2])).tolist() == [2, 0, 1]


def test_what_cannot_be_recorded_is_refused(torch, trace):
    for message, function in {
        "flip: out cannot be used": lambda x: oarlock.flip(x, 0, out=torch.empty(3, 4)),
        "concat: x is a ndarray": lambda x: oarlock.concat([BOXES, x]),
        "to: the tensor is being traced": lambda x: oarlock.to(x, "cpu"),
        "padded must be True": lambda x: oarlock.distribute_fpn_proposals(x, 2, 3, 2, 3),
    }.items():
        with pytest.raises(TypeError, match=message):
            trace(function, torch.tensor(BOXES))


def test_onnx_export_names_the_operator_that_it_lacks(torch):
    class Flip(torch.nn.Module):
        def forward(self, x):
            return oarlock.flip(x, 0) + x

    with pytest.raises(RuntimeError, match="oarlock::flip"):
        torch.onnx.export(Flip(), (torch.ones(3),), io.BytesIO(), dynamo=False)


def test_a_dispatch_mode_sees_calls_and_hinders_none(torch):
    seen = []

    class Watch(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
            seen.append(str(overload))
            return overload(*args, **(kwargs or {}))

    x, out = torch.arange(3.0), torch.empty(3)
    with Watch():
        assert oarlock.flip(x, 0).tolist() == [2, 1, 0]
        assert oarlock.flip(x, 0, out=out).tolist() == [2, 1, 0]
        assert oarlock.gather(x, np.array([1])).tolist() == [1]
        assert oarlock.to(x, "cpu").shape == (3,)
    assert seen[0] == "oarlock.flip.default"
