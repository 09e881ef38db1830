"""An operator's parameters, for the code that records, traces or registers any operator."""

import functools
from typing import Any, NamedTuple

from oarlock import _core, _ops

_OPTIONAL, _COUNT_ONLY, _OR_NUMBER, _OR_NONE = 1, 4, 8, 16  # oar_param_flags


class Param(NamedTuple):
    name: str
    kind: str
    optional: bool
    default: object
    or_number: bool  # an input that may be a number
    or_none: bool  # an integer whose -1 may be written as None
    counted_by: str | None  # the output that counts this one's rows
    count_only: bool  # an output that is dropped after trimming

    def tensors_in(self, value: Any) -> list[Any]:
        if self.kind == "tensors":
            return list(value or ())
        is_tensor = self.kind == "tensor" and not isinstance(value, int | float | None)
        return [value] if is_tensor else []


class Descriptor(NamedTuple):
    name: str
    inputs: tuple[Param, ...]  # tensors and attributes, but not `padded`
    outputs: tuple[Param, ...]
    has_padded_form: bool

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

    def returned(self, padded: bool) -> list[Param]:
        return [output for output in self.outputs if padded or not output.count_only]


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
    params = [
        Param(
            name,
            kind,
            bool(flags & _OPTIONAL),
            default,
            bool(flags & _OR_NUMBER),
            bool(flags & _OR_NONE),
            counted_by,
            bool(flags & _COUNT_ONLY),
        )
        for name, kind, flags, default, counted_by in _core.list_params(op)
    ]
    return Descriptor(
        op,
        tuple(param for param in params if param.kind != "output" and param.name != "padded"),
        tuple(param for param in params if param.kind == "output"),
        any(param.counted_by or param.name == "padded" for param in params),
    )
