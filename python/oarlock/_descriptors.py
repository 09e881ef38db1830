"""An operator's parameters, for the code that records, traces or registers any operator."""

import functools
from typing import Any, NamedTuple

from oarlock import _core, _ops

# Those of oar_param_flags that Python reads.
OPTIONAL, COUNT_ONLY, OR_NUMBER, OR_NONE, PROMOTED = 1, 4, 8, 16, 64
SHAPES, REDUCED_AXES, KEEPDIM = 1 << 18, 1 << 19, 1 << 20


def is_number(value: Any) -> bool:
    """A tracer's symbolic numbers count too."""
    return isinstance(value, int | float) or type(value).__name__ in ("SymInt", "SymFloat")


class Param(NamedTuple):
    name: str
    kind: str
    flags: int
    dtypes: int  # bit i: it may have _core.DTYPE_NAMES[i]
    default: object
    counted_by: str | None  # the output that counts this one's rows

    @property
    def optional(self) -> bool:
        return bool(self.flags & OPTIONAL)

    @property
    def or_number(self) -> bool:
        """Whether it may be an integer or a float, and stays the one that it is."""
        return bool(self.flags & OR_NUMBER)

    @property
    def or_none(self) -> bool:
        """Whether it is an integer whose -1 may be written as None."""
        return bool(self.flags & OR_NONE)

    def tensors_in(self, value: Any) -> list[Any]:
        if self.kind == "tensors":
            return list(value or ())
        is_tensor = self.kind == "tensor" and value is not None and not is_number(value)
        return [value] if is_tensor else []


class Descriptor(NamedTuple):
    name: str
    inputs: tuple[Param, ...]  # tensors and attributes, but not `padded`
    outputs: tuple[Param, ...]
    has_padded_form: bool
    params: tuple[Param, ...]  # all, as C has them

    def bind(self, given: dict[str, Any]) -> dict[str, Any]:
        """Every input by name, and `padded`, with defaults filled in, each list a new list and
        each number Python's own.
        """
        arguments = {}
        for param in self.inputs:
            value = given.get(param.name)
            if value is None:
                value = -1 if param.or_none and param.name in given else param.default
            if value is None and not param.optional:
                raise TypeError(f"{self.name}: {param.name} is required")
            if value is not None and param.kind in ("tensors", "ints", "floats"):
                value = _as_list(value, param.kind)
            if param.kind in ("bool", "int", "float", "ints", "floats"):
                value = _plain(value)
            arguments[param.name] = value
        if self.has_padded_form:
            arguments["padded"] = bool(given.get("padded"))
        return arguments

    def first_tensor(self, arguments: dict[str, Any]) -> Any:
        """The input whose framework and device the results have."""
        for param in self.inputs:
            for tensor in param.tensors_in(arguments[param.name]):
                return tensor
        raise TypeError(f"{self.name}: no input is a tensor")

    def returned(self, padded: bool) -> list[Param]:
        return [output for output in self.outputs if padded or not output.flags & COUNT_ONLY]


def run(op: str, arguments: dict[str, Any]) -> Any:
    return getattr(_ops, op)(**arguments)


def _as_list(value: Any, kind: str) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    many = kind != "tensors" and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return list(value) if many else [value]


def _plain(value: Any) -> Any:
    """A NumPy integer may wrap in a rule's arithmetic, and a tensor may change after the call."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.item() if hasattr(value, "item") else value


@functools.cache
def describe(op: str) -> Descriptor:
    params = [Param(*fields) for fields in _core.list_params(op)]
    return Descriptor(
        op,
        tuple(param for param in params if param.kind != "output" and param.name != "padded"),
        tuple(param for param in params if param.kind == "output"),
        any(param.counted_by or param.name == "padded" for param in params),
        tuple(params),
    )
