"""The typed C calls: prototypes in include/oarlock/FAMILY.h, bodies in src/ops/FAMILY/calls.c."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from oarlock._descriptors import Descriptor, Param

from .families import ROOT, Family, paragraphs, wrap

BEGIN = "// From here, `make generate` writes this file."
END = "// End of the generated part."
GENERATED = re.compile(f"{re.escape(BEGIN)}\n.*?{re.escape(END)}\n", re.S)

NEW_HEADER = """\
// The operators of the family `{name}`. operator.h says how every call treats its outputs.
#ifndef OARLOCK_{upper}_H
#define OARLOCK_{upper}_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {{
#endif

{begin}
{end}

#ifdef __cplusplus
}}
#endif
#endif
"""
NEW_SOURCE = """\
// The family's typed calls.
#include <oarlock/{name}.h>

#include "ops/{name}/args.h"

{begin}
{end}
"""

# The C type of each kind of parameter, or of its items.
TYPES = {
    "tensor": "const oar_tensor *",
    "tensors": "oar_tensor",
    "output": "oar_tensor *",
    "bool": "bool ",
    "int": "int64_t ",
    "float": "double ",
    "dtype": "oar_dtype ",
    "text": "const char *",
    "ints": "int64_t",
    "floats": "double",
}


class Argument(NamedTuple):
    declaration: str
    value: str  # as an oar_arg
    absent: str | None = None  # what the caller passes to leave it out


def argument(param: Param, mixed: bool) -> Argument:
    name, kind = param.name, param.kind
    if mixed and param.or_number:
        return Argument(f"oar_arg {name}", name, "oar_arg_absent()" if param.optional else None)
    declaration, value = TYPES[kind] + name, f"oar_arg_{kind}({name})"
    if kind in ("tensors", "ints", "floats"):
        declaration = f"const {TYPES[kind]} *{name}, int32_t {name}_count"
        value = f"oar_arg_{kind}({name}, {name}_count)"
    if not param.optional:
        return Argument(declaration, value)
    if kind in ("tensor", "text"):
        return Argument(declaration, value, "NULL")
    if kind in ("bool", "int", "float", "dtype") and param.default is not None:
        return Argument(declaration, value)
    if kind in ("bool", "int", "float"):
        declaration, value = f"const {TYPES[kind]}*{name}", f"oar_arg_{kind}(*{name})"
    absent = "OAR_DTYPE_NONE" if kind == "dtype" else "NULL"
    return Argument(declaration, f"{name} ? {value} : oar_arg_absent()", absent)


def listed(names: list[str], conjunction: str) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def notes(op: Descriptor) -> str:
    """What C does differently from Python, for which the description is written."""
    sentences = []
    for param in op.params:
        if absent := argument(param, False).absent:
            meaning = "None" if param.default is None else repr(param.default).replace("'", '"')
            sentences.append(f"`{param.name}` may be {absent} for {meaning}.")
    if limits := [param.name for param in op.params if param.or_none]:
        sentences.append(f"Pass -1 for None as {listed(limits, 'or')}.")
    for counter in dict.fromkeys(output.counted_by for output in op.outputs if output.counted_by):
        counted = [output.name for output in op.outputs if output.counted_by == counter]
        sentences.append(f"`{counter}` counts the rows in use of {listed(counted, 'and')}.")
    return " ".join(sentences)


class Call(NamedTuple):
    op: Descriptor
    mixed: bool  # whether it takes an oar_arg for each input that may be a number

    @property
    def name(self) -> str:
        return f"oar_{self.op.name}{'_mixed' * self.mixed}"

    def head(self) -> str:
        declarations = [argument(param, self.mixed).declaration for param in self.op.params]
        return f"oar_status {self.name}(const oar_context *context, {', '.join(declarations)})"

    def prototype(self) -> str:
        text = [*paragraphs(self.op), notes(self.op)]
        if self.mixed:
            operands = listed([param.name for param in self.op.params if param.or_number], "and")
            tensors = any(param.or_number and param.kind == "tensor" for param in self.op.params)
            makers = "oar_arg_tensor, " * tensors + "oar_arg_int or oar_arg_float"
            text = [f"As oar_{self.op.name}, with {operands} from {makers}."]
        comment = "\n//\n".join(wrap(paragraph, "// ") for paragraph in text if paragraph)
        return f"{comment}\nOAR_API {self.head()};\n"

    def definition(self) -> str:
        values = [argument(param, self.mixed).value for param in self.op.params]
        return (
            f"{self.head()} {{\n"
            f"    const oar_arg args[] = {{{', '.join(values)}}};\n"
            f"    return oar_op_call(&oar_{self.op.name}_op, context, args);\n"
            "}\n"
        )


def text_of(path: Path, new: str, family: Family) -> str:
    if path.exists():
        return path.read_text()
    return new.format(name=family.name, upper=family.name.upper(), begin=BEGIN, end=END)


def with_generated(path: Path, text: str, parts: list[str]) -> str:
    generated = "\n".join([f"{BEGIN}\n", *parts, f"{END}\n"])
    text, count = GENERATED.subn(lambda _: generated, text)
    if count != 1:
        sys.exit(f"{path} must have these two lines once:\n{BEGIN}\n{END}")
    return text


def header_path(family: Family) -> Path:
    return ROOT / f"include/oarlock/{family.name}.h"


def generated_calls(family: Family) -> list[Call]:
    by_hand = GENERATED.sub("", text_of(header_path(family), NEW_HEADER, family))
    calls = [
        Call(op, mixed)
        for op in family.operators
        for mixed in (False, True)[: 1 + any(param.or_number for param in op.params)]
    ]
    return [call for call in calls if f"oar_status {call.name}(" not in by_hand]


def header(family: Family) -> str:
    path = header_path(family)
    prototypes = [call.prototype() for call in generated_calls(family)]
    return with_generated(path, text_of(path, NEW_HEADER, family), prototypes)


def files(families: list[Family]) -> dict[Path, str]:
    found = {header_path(family): header(family) for family in families}
    for family in families:
        path = ROOT / f"src/ops/{family.name}/calls.c"
        definitions = [call.definition() for call in generated_calls(family)]
        text = text_of(path, NEW_SOURCE, family)
        if BEGIN not in text:
            text += f"\n{BEGIN}\n{END}\n"
        if definitions or (path.exists() and BEGIN in path.read_text()):
            found[path] = with_generated(path, text, definitions)
    path = ROOT / "include/oarlock/oarlock.h"
    includes = "".join(f"#include <oarlock/{family.name}.h>\n" for family in families)
    return found | {path: with_generated(path, path.read_text(), [includes])}
