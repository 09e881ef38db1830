"""Registers every operator as `torch.ops.oarlock.NAME`, from its descriptor."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from oarlock import _core, _ops
from oarlock._autograd import torch_engine
from oarlock._descriptors import Descriptor, Param, describe, is_number, run
from oarlock._frameworks import dtype_code
from oarlock._torch_state import autocast, forward_mode, is_traced
from oarlock.torch._shapes import outputs_of

_LIBRARY = torch.library.Library("oarlock", "DEF")  # type: ignore[no-untyped-call]

_SCHEMA_TYPES = {
    "tensor": "Tensor",
    "tensors": "Tensor[]",
    "bool": "bool",
    "int": "int",
    "float": "float",
    "dtype": "ScalarType",
    "text": "str",
    "ints": "int[]",
    "floats": "float[]",
}
# These are often computed from a shape. Any other integer is a constant of the trace.
_SYMBOLIC = {
    "k",
    "normalized_shape",
    "top_k",
    "shifts",
    "pad",
    "repeat_times",
    "shape",
    "repeat_interleave.output_size",
    "adaptive_avg_pool2d.output_size",
    "kernel_size",
    "stride",
}


class Overload(NamedTuple):
    op: Descriptor
    padded: bool
    numbers: tuple[str, ...]  # the inputs that are numbers instead of tensors
    # Whether a limit's default is in the schema, which frees None to mean no limit. The other
    # overloads cannot do so: stored programs pass them None for each argument that was skipped.
    or_none: bool = False

    @property
    def name(self) -> str:
        scalars = [f"scalar_{name}" for name in self.numbers]
        return "_".join(["padded"] * self.padded + scalars + ["or_none"] * self.or_none)

    def reads_none(self, param: Param) -> bool:
        """Whether None means no limit, instead of the default."""
        return param.or_none and (self.or_none or not param.optional)

    def schema(self) -> str:
        inputs = self.op.inputs
        required = max((i for i, param in enumerate(inputs) if not param.optional), default=-1)
        words = [
            f"{self._type_of(param)}{'?' * (param.optional or param.or_none)} {param.name}"
            + f"={param.default if self.reads_none(param) else None}" * (i > required)
            for i, param in enumerate(inputs)
        ]
        results = [f"Tensor {output.name}" for output in self.op.returned(self.padded)]
        return f"({', '.join(words)}) -> ({', '.join(results) if results[1:] else 'Tensor'})"

    def _type_of(self, param: Param) -> str:
        if param.name in self.numbers or (param.or_number and param.kind != "tensor"):
            return "Scalar"
        plain = _SCHEMA_TYPES[param.kind]
        is_symbolic = _SYMBOLIC.intersection((param.name, f"{self.op.name}.{param.name}"))
        return plain.replace("int", "SymInt") if is_symbolic else plain

    def tags(self) -> list[torch.Tag]:
        waits = not self.padded and any(output.counted_by for output in self.op.outputs)
        return [torch.Tag.pt2_compliant_tag] + [torch.Tag.cudagraph_unsafe] * waits

    def given(self, args: tuple[Any, ...]) -> dict[str, Any]:
        pairs = zip(self.op.inputs, args, strict=False)
        return {
            param.name: arg for param, arg in pairs if arg is not None or self.reads_none(param)
        }

    def bind(self, args: tuple[Any, ...]) -> dict[str, Any]:
        return self.op.bind({**self.given(args), "padded": self.padded})

    def target(self) -> Any:
        return getattr(getattr(torch.ops.oarlock, self.op.name), self.name or "default")

    def kernel(self) -> Callable[..., Any]:
        function = getattr(_ops, self.op.name)
        options = {"padded": True} if self.padded else {}
        return lambda *args: function(**self.given(args), **options)

    def fake(self, *args: Any) -> Any:
        arguments = self.bind(args)
        like = self.op.first_tensor(arguments)
        returned = self.op.returned(self.padded)
        rows: dict[str, Any] = {}
        results = []
        inferred = outputs_of(self.op, arguments)
        for output, (dtype, shape) in zip(self.op.outputs, inferred, strict=True):
            if output.counted_by and not self.padded:
                if output.counted_by not in rows:
                    rows[output.counted_by] = torch.library.get_ctx().new_dynamic_size()
                shape[0] = rows[output.counted_by]
            if output in returned:
                results.append(like.new_empty(shape, dtype=dtype))
        return tuple(results) if results[1:] else results[0]

    def autocast(self, *args: Any) -> Any:
        """Kernels compute halves in f32 anyway, so they are cast only where they are refused."""
        arguments = self.bind(args)
        if widened := autocast(arguments):
            try:
                outputs_of(self.op, arguments)
            except TypeError:
                args = tuple(_for_schema(param, widened[param.name]) for param in self.op.inputs)
        with torch._C._DisableAutocast():
            return self.target()(*args)

    def autograd(self, *args: Any) -> Any:
        def below() -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                return self.target()(*args)

        recording = torch.is_grad_enabled() and torch._C._any_requires_grad(*args)
        if recording or forward_mode()["_current_level"] >= 0:
            arguments = self.bind(args)
            dtypes = [dtype for dtype, _ in outputs_of(self.op, arguments)]
            if any(dtype.is_floating_point or dtype.is_complex for dtype in dtypes):
                torch_engine().check_no_tangent(self.op, arguments)
                if recording:
                    return torch_engine().record(self.op, arguments, below)
        return below()


def _operands(op: Descriptor) -> list[Param]:
    """The inputs that may be tensors or numbers."""
    return [param for param in op.inputs if param.or_number and param.kind == "tensor"]


def _overloads(op: Descriptor) -> list[Overload]:
    """A call that names no overload gets the first that fits."""
    choices = [((), (param.name,)) for param in _operands(op)]
    forms = [tuple(itertools.chain(*numbers)) for numbers in itertools.product(*choices)]
    tensor_count = sum(param.kind in ("tensor", "tensors") for param in op.inputs)
    has_default_limit = any(param.or_none and param.optional for param in op.inputs)
    return [
        Overload(op, padded, numbers, or_none)
        for padded in (False, True)[: 1 + op.has_padded_form]
        for or_none in (True, False)[not has_default_limit :]
        for numbers in forms
        if len(numbers) < tensor_count
    ]


@functools.cache
def register(name: str) -> None:
    for overload in _overloads(describe(name)):
        full_name = f"{name}.{overload.name}".rstrip(".")
        library: Any = _LIBRARY
        library.define(full_name + overload.schema(), tags=overload.tags())
        library.impl(full_name, overload.kernel(), "CompositeExplicitAutograd")
        library.impl(full_name, overload.autograd, "Autograd")
        for key in ("AutocastCPU", "AutocastCUDA"):
            library.impl(full_name, overload.autocast, key)
        torch.library.register_fake(f"oarlock::{full_name}", overload.fake, lib=library)
    # The compiler then calls the function on its own tensors, which brings it to `dispatch`.
    torch.compiler.allow_in_graph(getattr(_ops, name))  # type: ignore[no-untyped-call]


def _for_schema(param: Param, value: Any) -> Any:
    if value is None:
        return None
    if param.kind == "dtype":
        return getattr(torch, _core.DTYPE_NAMES[dtype_code(value)])
    return bool(value) if param.kind == "bool" else value


def dispatch(name: str, given: dict[str, Any]) -> Any:
    """Makes a call of an oarlock function through PyTorch's dispatcher, where tracers see it."""
    if "out" in given:
        raise TypeError(f"{name}: out cannot be used while PyTorch traces")
    register(name)
    op = describe(name)
    arguments = op.bind(given)
    op.first_tensor(arguments)  # no overload takes numbers alone
    numbers = [p.name for p in _operands(op) if is_number(arguments[p.name])]
    overload = Overload(op, arguments.get("padded", False), tuple(numbers))
    return overload.target()(*(_for_schema(param, arguments[param.name]) for param in op.inputs))


def show(name: str, given: dict[str, Any]) -> Any:
    """Makes a call on real tensors in the sight of a tracer or a TorchDispatchMode."""
    op = describe(name)
    arguments = op.bind(given)
    foreign = [
        f"{param.name} is a {type(tensor).__name__}"
        for param in op.inputs
        for tensor in param.tensors_in(arguments[param.name])
        if not isinstance(tensor, torch.Tensor)
    ]
    if (foreign or "out" in given) and not is_traced():
        with torch._C._DisableTorchDispatch():  # the dispatcher has no form for this call
            return run(name, given)
    if foreign:
        raise TypeError(f"{name}: {foreign[0]}; while PyTorch traces, all tensors must be its own")
    return dispatch(name, given)
