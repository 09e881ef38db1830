"""The stubs of the operators that are built-in functions: python/oarlock/_signatures/FAMILY.pyi."""

import inspect
import math
import re
from pathlib import Path

import oarlock
from oarlock._descriptors import Descriptor, Param

from .families import ROOT, WIDTH, Family

NOTICE = "# `make generate` writes this file.\n"

TYPES = {
    "tensor": "T",
    "tensors": "Sequence[T]",
    "bool": "bool",
    "int": "SupportsIndex",
    "float": "float",
    "dtype": "DType",
    "text": "str",
    "ints": "Ints",
    "floats": "Floats",
}
# What a descriptor does not say: the choices of a text, and other forms that a caller may count on.
ANNOTATIONS = {
    "gather.axis": "SupportsIndex | None",
    "kthvalue.axis": "SupportsIndex | None",
    "letterbox.images": "T | Sequence[T]",
    "letterbox.layout": 'Literal["NCHW", "NHWC"]',
    "letterbox.mode": 'Literal["center", "corner", "stretch"]',
    "pad.mode": 'Literal["constant", "reflect", "replicate", "circular"]',
    "put_along_axis.reduce": 'Literal["assign", "add", "mul", "multiply", "mean", "amin", "amax"]',
    "searchsorted.side": 'Literal["left", "right"] | None',
    "searchsorted.sorter": "object | None",
    "topk.axis": "SupportsIndex | None",
}
# The standard library's, and then the package's.
IMPORTS = (
    {"collections.abc": ["Sequence"], "typing": ["Literal", "SupportsIndex", "overload"]},
    {"oarlock._types": ["DType", "Floats", "Ints", "T"]},
)


def literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value).replace("'", '"')


def annotation(op: Descriptor, param: Param) -> str:
    takes_none = param.or_none or (param.optional and param.default is None)
    usual = (
        TYPES[param.kind]
        + " | float" * (param.or_number and param.kind != "float")
        + " | None" * takes_none
    )
    return ANNOTATIONS.get(f"{op.name}.{param.name}", usual)


def definition(op: Descriptor, padded: str, results: int) -> str:
    """Laid out as ruff would."""
    annotations = {param.name: annotation(op, param) for param in op.inputs}
    result = f"tuple[{', '.join(['T'] * results)}]" if results > 1 else "T"
    annotations["out"] = (result.replace("T", "T | None") if results > 1 else result) + " | None"
    words: list[str] = []
    for name, parameter in inspect.signature(getattr(oarlock, op.name)).parameters.items():
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        default = "" if parameter.default is parameter.empty else f" = {literal(parameter.default)}"
        words.append(
            f"padded: {padded}" if name == "padded" else f"{name}: {annotations[name]}{default}"
        )
    layouts = (
        ", ".join(words),
        f"\n    {', '.join(words)}\n",
        "\n    " + ",\n    ".join(words) + ",\n",
    )
    texts = [f"def {op.name}({layout}) -> {result}: ...\n" for layout in layouts]
    return next((text for text in texts if max(map(len, text.splitlines())) <= WIDTH), texts[-1])


def definitions(op: Descriptor) -> str:
    trimmed, padded = len(op.returned(False)), len(op.returned(True))
    if trimmed == padded:
        return definition(op, "bool = False", padded)
    forms = ("Literal[False] = False", trimmed), ("Literal[True]", padded)
    return "".join(f"@overload\n{definition(op, *form)}" for form in forms)


def stub(operators: list[Descriptor]) -> str:
    body = "".join(map(definitions, operators))
    words = set(re.findall(r"\w+", body))
    groups = [
        "".join(
            f"from {module} import {', '.join(name for name in names if name in words)}\n"
            for module, names in group.items()
            if words.intersection(names)
        )
        for group in IMPORTS
    ]
    return NOTICE + "\n".join(filter(None, [*groups, body]))


def files(families: list[Family]) -> dict[Path, str]:
    folder = ROOT / "python/oarlock/_signatures"
    found = {folder / "__init__.pyi": NOTICE}
    for family in families:
        # An operator with a wrapper in Python has its annotations there.
        built_in = [op for op in family.operators if inspect.isbuiltin(getattr(oarlock, op.name))]
        found[folder / f"{family.name}.pyi"] = stub(built_in)
        found[folder / "__init__.pyi"] += (
            f"from oarlock._signatures.{family.name} import *  # noqa: F403\n"
        )
    return found
