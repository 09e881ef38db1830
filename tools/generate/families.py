"""The families of src/ops, with the descriptors that the built library has for their rows."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from oarlock import _core
from oarlock._descriptors import Descriptor, describe

ROOT = Path(__file__).resolve().parents[2]
WIDTH = 100


class Family(NamedTuple):
    name: str
    operators: list[Descriptor]


def read_families() -> list[Family]:
    rows = {
        path.parent.name: re.findall(r"^OAR_[A-Z_]+\(\s*([a-z]\w*)", path.read_text(), re.M)
        for path in (ROOT / "src/ops").glob("*/operators.def")
    }
    if unbuilt := {op for names in rows.values() for op in names} - set(_core.list_ops()):
        sys.exit(f"The library lacks {', '.join(sorted(unbuilt))}. Build it first.")
    return [Family(name, list(map(describe, dict.fromkeys(rows[name])))) for name in sorted(rows)]


def paragraphs(op: Descriptor) -> list[str]:
    """The operator's description, each paragraph on one line."""
    doc = _core.describe_op(op.name)[0] or ""
    return [" ".join(paragraph.split()) for paragraph in doc.split("\n\n")]


def fill(words: list[str], first: str, later: str) -> str:
    """Joins `words` into lines that begin with `first` and then with `later`."""
    lines = [first + words[0]]
    for word in words[1:]:
        if len(lines[-1]) + 1 + len(word) > WIDTH:
            lines.append(later + word)
        else:
            lines[-1] += " " + word
    return "\n".join(lines)


def wrap(paragraph: str, prefix: str = "") -> str:
    """Breaks no line inside a shape such as [N, 4], or inside code."""
    return fill(re.findall(r"(?:\[[^\]]*\]|`[^`]*`|\S)+", paragraph), prefix, prefix)


def signature(head: str, parameters: list[str], tail: str, indent: str = "") -> str:
    words = [f"{parameter}," for parameter in parameters[:-1]] + [f"{parameters[-1]}){tail}"]
    return fill(words, f"{indent}{head}(", indent + " " * (len(head) + 1))
