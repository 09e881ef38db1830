"""Records calls in PyTorch's or Paddle's graph, by the rules of _gradients.py."""

import functools
import sys
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from oarlock import _core
from oarlock._descriptors import Descriptor, describe, is_number
from oarlock._descriptors import run as run_operator
from oarlock._gradients import RULES
from oarlock._torch_state import has_tangent

Run = Callable[[], Any]


class Outline(NamedTuple):
    """What is remembered of a tensor whose data no rule reads."""

    shape: Any
    dtype: Any


class Record:
    """One call, from its forward pass to its backward pass."""

    def __init__(self, op: Descriptor, arguments: dict[str, Any], wanted: list[tuple[str, int]]):
        self.op = op
        self.rule = RULES[op.name]
        self.values = arguments
        self.wanted = wanted  # the parameter, and the place in its list, of each recorded input
        self.kept: list[str] = []

    def take_results(self, results: Any, tensor_type: type) -> list[Any]:
        """Lets go of the framework's tensors, and returns those for it to save."""
        values = self.values = dict(self.values)
        outputs = self.op.returned(values.get("padded", False))
        for output, result in zip(outputs, results, strict=True):
            values[output.name] = result
        self.kept = [name for name in self.rule.keeps if isinstance(values[name], tensor_type)]
        kept = [values[name] for name in self.kept]
        if self.rule.notes:
            notes = self.rule.notes(SimpleNamespace(**values))
            self.kept += notes
            kept += notes.values()
        for name in self.kept:
            values.pop(name, None)
        for name, value in values.items():
            if isinstance(value, tensor_type):
                values[name] = _outline(value)
            elif type(value) is list and value and hasattr(value[0], "__dlpack__"):
                values[name] = [_outline(item) for item in value]
        return kept

    def gradients(self, kept: Any, grad: Any) -> tuple[Any, ...]:
        call = SimpleNamespace(**self.values, **dict(zip(self.kept, kept, strict=True)))
        found = {name: self.rule.gradients[name](call, grad) for name in dict(self.wanted)}
        return tuple(
            found[name][item] if type(found[name]) is list else found[name]
            for name, item in self.wanted
        )


def _outline(tensor: Any) -> Outline:
    return Outline(tensor.shape, tensor.dtype)


class Engine(NamedTuple):
    """A framework's automatic differentiation."""

    tensor_type: type
    needs_gradient: Callable[[Any], bool]
    has_tangent: Callable[[Any], bool]
    no_grad: Callable[[], Any]
    from_dlpack: Callable[[Any], Any]
    apply: Callable[..., Any]  # (record, run, *recorded inputs) -> results

    def call(self, name: str, given: dict[str, Any]) -> Any:
        """A call of an oarlock function that has float results and an input in need."""
        op = describe(name)
        arguments = op.bind(given)
        first = op.first_tensor(arguments)
        self.check_no_tangent(op, arguments)
        if "out" in given:
            self.refuse(op, arguments, "in out=")
        if not isinstance(first, self.tensor_type):
            self.refuse(op, arguments, f"in a result of type {type(first).__name__}")
        return self.record(op, arguments, lambda: run_operator(name, arguments))

    def record(self, op: Descriptor, arguments: dict[str, Any], run: Run) -> Any:
        if op.name not in RULES:
            self.refuse(op, arguments, f"as {op.name} has none")
        rule = RULES[op.name]
        inputs = {k: v for k, v in self.in_need(op, arguments).items() if k[0] in rule.gradients}
        if inputs:
            kept = {name: self.own(arguments[name]) for name in rule.keeps if name in arguments}
            return self.apply(Record(op, arguments | kept, list(inputs)), run, *inputs.values())
        with self.no_grad():
            return run()

    def own(self, tensor: Any) -> Any:
        """Another framework's tensor is copied, as nothing would notice a later change to it."""
        if tensor is None or isinstance(tensor, self.tensor_type) or is_number(tensor):
            return tensor
        return self.from_dlpack(_core.to(tensor, "cpu"))

    def inputs(self, op: Descriptor, arguments: dict[str, Any]) -> dict[tuple[str, int], Any]:
        return {
            (param.name, item): tensor
            for param in op.inputs
            if param.kind in ("tensor", "tensors")
            for item, tensor in enumerate(param.tensors_in(arguments[param.name]))
            if isinstance(tensor, self.tensor_type)
        }

    def in_need(self, op: Descriptor, arguments: dict[str, Any]) -> dict[tuple[str, int], Any]:
        return {at: x for at, x in self.inputs(op, arguments).items() if self.needs_gradient(x)}

    def check_no_tangent(self, op: Descriptor, arguments: dict[str, Any]) -> None:
        for (name, _), tensor in self.inputs(op, arguments).items():
            if self.has_tangent(tensor):
                raise ValueError(
                    f"{op.name}: {name} has a tangent, which would be lost as there is no "
                    "forward mode; detach() it"
                )

    def refuse(self, op: Descriptor, arguments: dict[str, Any], how: str) -> None:
        name, _ = next(iter(self.in_need(op, arguments)))
        raise ValueError(
            f"{op.name}: {name} requires a gradient, which would be lost {how}; "
            "detach() it or use no_grad()"
        )


def _forward(context: Any, record: Record, run: Run, tensor_type: type) -> tuple[Any, list[Any]]:
    """The results, of which only the first has a gradient, and the tensors to save."""
    results = run()
    each = results if isinstance(results, tuple) else (results,)
    if len(each) > 1:
        context.mark_non_differentiable(*each[1:])
    context.record = record
    return results, record.take_results(each, tensor_type)


@functools.cache
def torch_engine() -> Engine:
    torch = sys.modules["torch"]

    def forward(context: Any, record: Record, run: Run, *inputs: Any) -> Any:
        results, kept = _forward(context, record, run, torch.Tensor)
        context.save_for_backward(*kept)
        context.set_materialize_grads(False)
        return results

    def backward(context: Any, grad: Any, *_: Any) -> tuple[Any, ...]:
        if grad is None:
            return (None,) * len(context.needs_input_grad)
        return None, None, *context.record.gradients(context.saved_tensors, grad)

    function = _subclass(torch.autograd.Function, forward, backward)
    return Engine(
        torch.Tensor,
        lambda x: x.requires_grad,
        has_tangent,
        torch.no_grad,
        torch.from_dlpack,
        function.apply,
    )


@functools.cache
def paddle_engine() -> Engine:
    paddle = sys.modules["paddle"]

    def forward(context: Any, record: Record, run: Run, *inputs: Any) -> Any:
        results, kept = _forward(context, record, run, paddle.Tensor)
        # A saved result would keep itself alive, and Paddle does not check what it saves.
        made = {id(each) for each in (results if isinstance(results, tuple) else (results,))}
        context.kept = [tensor.detach() if id(tensor) in made else tensor for tensor in kept]
        context.lacks_history = any(id(each) in made and each.is_floating_point() for each in kept)
        context.versions = [tensor.inplace_version for tensor in context.kept]
        return results

    def backward(context: Any, grad: Any, *_: Any) -> tuple[Any, ...]:
        name = context.record.op.name
        if context.versions != [tensor.inplace_version for tensor in context.kept]:
            raise RuntimeError(f"{name}: a tensor that its gradient needs was modified in place")
        if context.lacks_history and paddle.is_grad_enabled():
            raise RuntimeError(
                f"{name}: create_graph needs a second derivative, which Paddle cannot have as the "
                "gradient reads the result"
            )
        # Paddle's kernels may take a gradient to be dense.
        return tuple(found.contiguous() for found in context.record.gradients(context.kept, grad))

    layer = _subclass(paddle.autograd.PyLayer, forward, backward)

    def apply(record: Record, run: Run, *inputs: Any) -> Any:
        results = layer.apply(record, run, *inputs)
        name, alive = record.op.name, weakref.ref(record)

        # backward() frees a PyLayer's context even under retain_graph, and a second pass would
        # crash on it. Hooks run first.
        def check(grad: Any) -> Any:
            if alive() is None:
                raise RuntimeError(
                    f"{name}: Paddle cannot pass through a custom gradient again after backward(); "
                    "add the losses up, or use paddle.grad(retain_graph=True)"
                )
            return grad  # Paddle leaks a reference to a hook's None

        (results[0] if isinstance(results, tuple) else results).register_hook(check)
        return results

    return Engine(
        paddle.Tensor,
        lambda x: not x.stop_gradient,
        lambda x: False,
        paddle.no_grad,
        paddle.from_dlpack,
        apply,
    )


def _subclass(base: type, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    metaclass: Any = type(base)
    return metaclass("Oarlock", (base,), methods)
