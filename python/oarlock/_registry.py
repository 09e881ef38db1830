"""What is registered: devices, plug-ins, operators and kernels."""

import os
from typing import Any, NamedTuple

from oarlock import _core, _imports, _ops


class Device(NamedTuple):
    """A device that tensors can be put on."""

    place: str
    kind: str
    description: str
    plugin: str


class Plugin(NamedTuple):
    """A plug-in that was tried. `rejected` is the reason, or None if it is loaded."""

    name: str | None
    path: str | None
    rejected: str | None


class Kernel(NamedTuple):
    """A kernel. `dtypes` are its first input's; `strided` names what it takes with any strides."""

    op: str
    name: str
    device_kind: str
    plugin: str
    dtypes: tuple[str, ...]
    strided: tuple[str, ...]
    priority: int


class Selection(NamedTuple):
    """The kernel that a call would run. With `fallback` it is the CPU's, as the device has none."""

    kernel: str
    plugin: str
    priority: int
    fallback: bool
    why: str


def _load_all() -> list[tuple[str, str]]:
    """Loads every plug-in, and returns the broken entry points."""
    entry_points = _imports.load("oarlock._entry_points")
    entry_points.load()
    _core.load_bundled()
    return list(entry_points.broken)


def devices() -> list[Device]:
    """The devices found, the CPU first. To learn why one is missing, try `to` with its name."""
    _load_all()
    return [Device(*row) for row in _core.list_devices()]


def plugins() -> list[Plugin]:
    """Every plug-in tried so far, the rejected ones too."""
    broken = [Plugin(name, None, reason) for name, reason in _load_all()]
    rows = _core.list_plugins()
    tried = [Plugin(*(None if text is None else os.fsdecode(text) for text in row)) for row in rows]
    return tried + broken


def operators() -> list[str]:
    """The names of all operators, those that plug-ins define included."""
    _load_all()
    return list(_core.list_ops())


def kernels(op: str | None = None) -> list[Kernel]:
    """The kernels of one operator, or of all."""
    _load_all()
    found = []
    for name in _core.list_ops() if op is None else [op]:
        params = enumerate(_core.list_params(name))
        tensors = [(i, p[0]) for i, p in params if p[1] in ("tensor", "tensors", "output")]
        for kernel, kind, plugin, dtype_bits, strided_bits, priority in _core.list_kernels(name):
            dtypes = tuple(d for bit, d in enumerate(_core.DTYPE_NAMES) if dtype_bits >> bit & 1)
            strided = tuple(param for bit, param in tensors if strided_bits >> bit & 1)
            found.append(Kernel(name, kernel, kind, plugin, dtypes, strided, priority))
    return found


def select(op: str, /, *args: object, **kwargs: object) -> Selection:
    """Which kernel `call(op, ...)` would run with these arguments, and why. Runs nothing."""
    return Selection(*_core.select(op, *args, **kwargs))


def call(op: str, /, *args: object, **kwargs: object) -> Any:
    """Runs an operator by name, with its descriptor's parameters. It may be a plug-in's."""
    function = None if op.startswith("_") else getattr(_ops, op, None)
    if function is None:
        raise LookupError(f"no operator is named {op!r}")
    return function(*args, **kwargs)
