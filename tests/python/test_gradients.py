"""Gradients through oarlock's functions, for PyTorch's tensors and Paddle's."""

import gc
import importlib
import weakref

import numpy as np
import pytest

import oarlock
from differentiable import CALLS
from differentiable.inputs import BOXES, COUNTS, convert, first_of, is_input, real
from oarlock._gradients import RULES


class Learner:
    """What the tests need of a framework."""

    def __init__(self, name, device):
        self.module = importlib.import_module(name)
        self.device = device
        self.is_torch = name == "torch"

    def tensor(self, array, learning=False):
        if self.is_torch:
            return self.module.tensor(array, device=self.device, requires_grad=bool(learning))
        return self.module.to_tensor(array, stop_gradient=not learning)

    def is_learning(self, tensor):
        return tensor.requires_grad if self.is_torch else not tensor.stop_gradient

    def gradients(self, op, arguments, weights, dtype="float64"):
        inputs = []

        def put(array):
            tensor = self.tensor(array, is_input(array))
            if not is_input(array):
                return oarlock.cast(tensor, dtype) if array.dtype == np.float64 else tensor
            inputs.append(tensor)
            return oarlock.cast(tensor, dtype)

        result = first_of(getattr(oarlock, op)(*convert(arguments, put)))
        (oarlock.cast(result, "float64") * self.tensor(weights)).sum().backward()
        return [np.array(tensor.grad.tolist()) for tensor in inputs]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("torch", "cpu"), id="torch", marks=pytest.mark.peers),
        pytest.param(("paddle", "cpu"), id="paddle", marks=pytest.mark.peers),
        pytest.param(("torch", "cuda"), id="torch-cuda", marks=pytest.mark.gpu),
    ],
)
def learner(request):
    return Learner(*request.param)


def finite_differences(op, arguments, step=1e-6):
    """Random weights for the result, and the gradients of the weighted sum."""
    arguments = convert(arguments, np.array)
    inputs = []
    convert(arguments, lambda array: inputs.append(array) if is_input(array) else None)

    def run():
        return first_of(getattr(oarlock, op)(*arguments))

    weights = np.random.default_rng(1).normal(size=run().shape)
    gradients = [np.zeros_like(array) for array in inputs]
    for array, gradient in zip(inputs, gradients, strict=True):
        for at in np.ndindex(array.shape):
            array[at] += step
            above = run()
            array[at] -= 2 * step
            gradient[at] = ((above - run()) * weights).sum() / (2 * step)
            array[at] += step
    return weights, gradients


def test_every_rule_has_a_case():
    assert {op for op, rule in RULES.items() if rule.gradients} == {
        call[0] for call in CALLS.values()
    }


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-6), ("float16", 1e-2), ("bfloat16", 1e-1)]
)
@pytest.mark.parametrize("name", CALLS)
def test_against_finite_differences(learner, name, dtype, tolerance):
    op, *arguments = CALLS[name]
    weights, expected = finite_differences(op, arguments)
    found = learner.gradients(op, arguments, weights, dtype)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


def test_among_equals_the_lower_index_gets_the_gradient(learner):
    x = np.array([4.0, 9, 4, 9, 4, 1])
    weights = np.array([1.0, 2, 3, 4, 5, 6])
    assert learner.gradients("topk", [x, 3], weights[:3])[0].tolist() == [3, 1, 0, 2, 0, 0]
    assert learner.gradients("sort", [x], weights)[0].tolist() == [2, 5, 3, 6, 4, 1]


def test_a_padded_row_gives_no_gradient(learner):
    x = learner.tensor(real(2, 1, 4, 5), True)
    boxes, counts = learner.tensor(BOXES), learner.tensor(np.array([1, 0]))
    oarlock.roi_align(x, boxes, counts, 2, padded=True).sum().backward()
    assert float(x.grad[0].sum()) == pytest.approx(4) and float(x.grad[1].abs().sum()) == 0


def test_only_inputs_in_need_get_one(learner):
    fixed, learning = learner.tensor(real(2)), learner.tensor(real(3), True)
    oarlock.concat([fixed, learning, learning]).sum().backward()
    assert fixed.grad is None and learning.grad.tolist() == [2, 2, 2]


def test_boxes_are_constants(learner):
    x, boxes = learner.tensor(real(2, 1, 4, 5), True), learner.tensor(BOXES, True)
    counts = learner.tensor(COUNTS)
    oarlock.roi_align(x, boxes, counts, 2).sum().backward()
    assert x.grad is not None and boxes.grad is None
    assert not learner.is_learning(oarlock.roi_align(x.detach(), boxes, counts, 2))


def test_a_tensor_that_gives_only_its_shape_is_a_constant(learner):
    features = learner.tensor(real(1, 1, 2, 2), True)
    assert not learner.is_learning(oarlock.prior_box(features, features, [1])[0])


def test_indices_need_no_rule(learner):
    boxes = learner.tensor(BOXES, True)
    scores = learner.tensor(np.array([0.1, 0.3, 0.2], np.float32), True)
    results = [
        (oarlock.argsort(scores), [0, 2, 1]),
        (oarlock.nms(boxes, 0.9, scores), [1, 2, 0]),
        (oarlock.searchsorted(scores[:2], scores), [0, 1, 1]),
        (oarlock.topk(scores, 1)[1], [1]),
        (oarlock.cast(boxes[1], "int32"), [1, 1, 2, 2]),
    ]
    for result, expected in results:
        assert result.tolist() == expected and not learner.is_learning(result)


def test_a_gradient_is_never_lost_silently(learner):
    boxes = learner.tensor(BOXES, True)
    plain = learner.tensor(np.zeros_like(BOXES))
    lost = "requires a gradient, which would be lost"
    with pytest.raises(ValueError, match=f"box_iou: boxes2 {lost}"):
        oarlock.box_iou(plain, boxes)
    with pytest.raises(ValueError, match=f"flip: x {lost} in out="):
        oarlock.flip(boxes, 0, out=plain)
    with pytest.raises(ValueError, match=f"flip: out {lost}"):
        oarlock.flip(plain, 0, out=boxes)
    with pytest.raises(ValueError, match=lost):
        oarlock.to(boxes, "cpu")
    if learner.device == "cpu":
        with pytest.raises(ValueError, match=f"concat: x {lost} in a result of type ndarray"):
            oarlock.concat([BOXES, boxes])
    assert float(plain.abs().sum()) == 0
    with learner.module.no_grad():
        assert not learner.is_learning(oarlock.box_iou(plain, boxes))
        assert oarlock.flip(boxes, 0, out=plain).tolist() == BOXES[::-1].tolist()


def test_a_number_that_needs_a_gradient_is_refused(learner):
    x, number = learner.tensor(np.ones(2)), learner.tensor(np.array(2.0), True)
    with pytest.raises(ValueError, match="scale requires a gradient"):
        oarlock.scale(x, number)
    with pytest.raises(ValueError, match="value requires a gradient"):
        oarlock.pad(x, [1, 1], value=number)


def test_errors_are_the_usual_ones(learner):
    with pytest.raises(ValueError, match=r"^flip: axis"):
        oarlock.flip(learner.tensor(real(3), True), 4)


def test_a_list_may_change_after_the_call(learner):
    x, axes = learner.tensor(real(2, 2), True), [0]
    flipped = oarlock.flip(x, axes)
    axes[0] = 1
    flipped[0, 0].backward()
    assert x.grad.tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("kind", ["numpy", "tensor"])
def test_numbers_may_be_numpy_scalars_or_tensors(learner, name, kind):
    def wrap(value):
        if isinstance(value, list | tuple):
            return [wrap(item) for item in value]
        if not isinstance(value, int):
            return value
        scalar = np.uint8(value) if value >= 0 and kind == "numpy" else np.int64(value)
        return scalar if kind == "numpy" else learner.tensor(np.array(scalar))

    def gradient(wrap):
        op, *arguments = CALLS[name]
        given = convert(arguments, lambda array: learner.tensor(array, is_input(array)))
        inputs = given[0] if op == "concat" else given
        x = next(each for each in inputs if hasattr(each, "grad") and learner.is_learning(each))
        (first_of(getattr(oarlock, op)(*wrap(given))) ** 2).sum().backward()
        return x.grad.tolist()

    np.testing.assert_allclose(gradient(wrap), gradient(list), rtol=1e-12)


@pytest.mark.parametrize("kind", ["numpy", "oarlock"])
def test_indices_of_another_framework_may_change_after_the_call(learner, kind):
    if learner.device != "cpu":
        pytest.skip("frameworks mix only on the CPU")
    x, index = learner.tensor(real(3), True), np.array([0, 0])
    index = index if kind == "numpy" else oarlock.to(index, "cpu")
    gathered = oarlock.gather(x, index)
    oarlock.flip(np.array([2, 2]), 0, out=index)
    gathered.sum().backward()
    assert x.grad.tolist() == [2, 0, 0]


@pytest.mark.parametrize("name", ["sort", "topk", "kthvalue", "roi_pool"])
def test_a_gradient_follows_the_choice_that_was_made(learner, name):
    op, *arguments = next(call for call in CALLS.values() if call[0] == name)

    def gradient(change):
        x, *rest = convert(arguments, lambda array: learner.tensor(array, is_input(array)))
        result = first_of(getattr(oarlock, op)(x, *rest))
        if change:
            oarlock.cast(-x.detach(), x.dtype, out=x.data if learner.is_torch else x.detach())
        (
            result * learner.tensor(np.arange(np.prod(result.shape)).reshape(result.shape) + 1.0)
        ).sum().backward()
        return x.grad.tolist()

    assert gradient(True) == gradient(False)


def test_a_kept_tensor_may_not_change(learner):
    values, indices = oarlock.topk(learner.tensor(real(4), True), 2)
    oarlock.flip(learner.tensor(np.array([0, 1])), 0, out=indices)
    with pytest.raises((RuntimeError, OSError), match="modified"):  # Paddle wraps it
        values.sum().backward()


@pytest.mark.peers
def test_a_second_derivative_in_paddle_is_right_or_refused():
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor([3.0], stop_gradient=False)
    (slope,) = paddle.grad(oarlock.square(x).sum(), x, create_graph=True)
    assert paddle.grad((slope + x).sum(), x)[0].tolist() == [3]
    with pytest.raises((RuntimeError, OSError), match="exp: create_graph needs"):
        paddle.grad(oarlock.exp(x).sum(), x, create_graph=True)


@pytest.mark.peers
def test_a_second_backward_pass_in_paddle_is_an_error_and_no_crash():
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor([1.0, 3, 2], stop_gradient=False)
    loss = oarlock.topk(x, 2)[0].sum()
    for _ in range(2):
        assert paddle.grad(loss, x, retain_graph=True)[0].tolist() == [0, 1, 1]
    loss.backward(retain_graph=True)
    with pytest.raises((RuntimeError, OSError), match="topk: Paddle cannot pass"):
        loss.backward()


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")  # PyTorch's forward mode uses it
def test_a_tangent_is_never_lost_silently():
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")
    forward, plain = torch.autograd.forward_ad, torch.tensor([2.0, 1])
    with forward.dual_level():
        dual = forward.make_dual(plain, torch.ones(2))
        for functions in (oarlock, torch.ops.oarlock):
            with pytest.raises(ValueError, match="concat: x has a tangent"):
                functions.concat([plain, dual])
            assert functions.argsort(dual).tolist() == [1, 0]
            assert functions.sort(dual.detach()).tolist() == [1, 2]
        with pytest.raises(ValueError, match="flip: out requires a gradient"):
            oarlock.flip(torch.ones(2), 0, out=dual)
    with pytest.raises(ValueError, match="sort: x has a tangent"):
        torch.func.jvp(torch.ops.oarlock.sort, (plain,), (plain,))


@pytest.mark.peers
def test_the_graph_keeps_only_what_the_rule_reads():
    torch = importlib.import_module("torch")
    gc.disable()
    try:
        x = torch.ones(2, 6, 4, 5, requires_grad=True) * 2
        pooled = oarlock.roi_align(x, torch.tensor(BOXES), torch.tensor(COUNTS), 2)
        watched = [weakref.ref(x), weakref.ref(oarlock.yolo_box_head(x, [1, 1], 1))]
        del x
        assert [each() for each in watched] == [None, None] and pooled.requires_grad
    finally:
        gc.enable()


@pytest.mark.peers
@pytest.mark.parametrize("name", [name for name in CALLS if name != "roi_pool"])
def test_second_derivatives(name):
    torch = importlib.import_module("torch")
    op, *arguments = CALLS[name]
    inputs = []
    convert(arguments, lambda array: inputs.append(array) if is_input(array) else None)

    def run(*tensors):
        remaining = iter(tensors)
        given = convert(arguments, lambda a: next(remaining) if is_input(a) else torch.tensor(a))
        return first_of(getattr(oarlock, op)(*given))

    tensors = [torch.tensor(array, requires_grad=True) for array in inputs]
    assert torch.autograd.gradgradcheck(run, tensors, fast_mode=True)


@pytest.mark.peers
def test_complex_gradients():
    torch = importlib.import_module("torch")
    x = torch.tensor(real(3), requires_grad=True)
    z = torch.tensor(real(3) + 1j * real(3), requires_grad=True)
    assert torch.autograd.gradcheck(lambda z: oarlock.flip(z.conj(), 0).conj(), [z])
    assert torch.autograd.gradcheck(lambda z: oarlock.cast(z, "float64"), [z])
    assert torch.autograd.gradcheck(lambda x: oarlock.cast(x, "complex128"), [x])
