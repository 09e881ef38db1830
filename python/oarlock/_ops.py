"""Every registered operator as a built-in function with its descriptor's signature."""

import builtins  # as operators such as `max` become globals here

from oarlock import _core, _imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _literal(default: object) -> str:
    """As inspect can read it: infinity by overflow, and no tuple of one, which 3.11 unwraps."""
    text = repr(default[0] if isinstance(default, tuple) and len(default) == 1 else default)
    return {"inf": "1e999", "-inf": "-1e999"}.get(text, text)


def _documentation(op: str) -> str:
    """The docstring, headed by the line from which CPython takes a built-in's signature."""
    doc, positional, parameters = _core.describe_op(op)
    # No default can be shown before a parameter that has none.
    last_required = builtins.max(
        (i for i, (_, optional, _) in enumerate(parameters[:positional]) if not optional),
        default=-1,
    )
    words = [
        f"{name}={_literal(default)}" if optional and i > last_required else name
        for i, (name, optional, default) in enumerate(parameters)
    ]
    words.insert(positional, "*")
    return f"{op}({', '.join(words)})\n--\n\n{doc or ''}"


def __getattr__(name: str) -> "Callable[..., Any]":
    if name not in _core.list_ops() and not name.startswith("_"):
        _imports.load("oarlock._entry_points").load()
    if name not in _core.list_ops():
        raise AttributeError(f"oarlock has no operator or attribute {name!r}")
    made = _core.make_function(name, _documentation(name))
    function: Callable[..., Any] = globals().setdefault(name, made)
    return function
