"""The manual's reference: the table of docs/operators/README.md, and parts of each FAMILY.md.

A page places operators among its prose with `<!-- reference: NAME... -->` and `<!-- end -->`. They
get their signatures and the first paragraph of their description. Each other operator of the family
gets a whole section at the end of the page.
"""

import inspect
import re
import sys
from pathlib import Path

import oarlock
from oarlock._descriptors import Descriptor

from . import calls
from .families import ROOT, Family, paragraphs, signature, wrap
from .stubs import literal

FOLDER = ROOT / "docs/operators"
OTHERS = "the others"
DTYPE_GROUPS = {
    "bool": {"bool"},
    "integers": {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "floats": {"float16", "bfloat16", "float32", "float64"},
    "complex": {"complex64", "complex128"},
}


def block(label: str, text: str) -> str:
    return f"<!-- reference: {label} -->\n\n{text}\n\n<!-- end -->"


def block_pattern(label: str) -> re.Pattern[str]:
    return re.compile(f"<!-- reference: ({label}) -->.*?<!-- end -->", re.S)


def dtypes_of(op: Descriptor) -> str:
    kernels = [kernel for kernel in oarlock.kernels(op.name) if kernel.plugin == "builtin"]
    dtypes = {dtype for kernel in kernels for dtype in kernel.dtypes}
    groups = [name for name, group in DTYPE_GROUPS.items() if group <= dtypes]
    return ", ".join(groups + sorted(dtypes.difference(*map(DTYPE_GROUPS.__getitem__, groups))))


def devices_of(op: Descriptor) -> str:
    """From the sources, as a build need not have the plug-ins."""
    opencl = (path.read_text() for path in (ROOT / "plugins/opencl").glob("*.c"))
    return "CPU, GPU" + ", OpenCL" * any(f'{{"{op.name}", "' in source for source in opencl)


def python_signature(op: Descriptor) -> str:
    words: list[str] = []
    for name, parameter in inspect.signature(getattr(oarlock, op.name)).parameters.items():
        if name == "out":
            continue
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        required = parameter.default is parameter.empty
        words.append(name if required else f"{name}={literal(parameter.default)}")
    results = ", ".join(output.name for output in op.returned(False))
    head = signature(op.name, words, "", "    ")
    fits = len(f"{head} -> {results}".splitlines()[-1]) <= 100
    return head + (" " if fits else "\n        ") + f"-> {results}"


def c_signatures(op: Descriptor, header: str) -> list[str]:
    prototypes = re.findall(rf"oar_status (oar_{op.name}(?:_mixed)?)\((.*?)\);", header, re.S)
    return [
        signature(name, " ".join(parameters.split()).split(", "), "", "    ")
        for name, parameters in prototypes
    ]


def entry(op: Descriptor, header: str, description: list[str]) -> str:
    code = "\n".join([python_signature(op), *c_signatures(op, header)])
    facts = f"*Dtypes:* {dtypes_of(op)}. *Kernels:* {devices_of(op)}."
    return "\n\n".join([code, facts, *map(wrap, description)])


def page(family: Family, path: Path) -> str:
    text = path.read_text() if path.exists() else f"# {family.name.capitalize()}\n"
    header = calls.header(family)
    unplaced = {op.name: op for op in family.operators}

    def place(match: re.Match[str]) -> str:
        if strays := set(match[1].split()) - set(unplaced):
            sys.exit(f"{path}: {', '.join(strays)} is placed twice, or is not of this family")
        operators = [unplaced.pop(name) for name in match[1].split()]
        entries = [entry(op, header, paragraphs(op)[:1]) for op in operators]
        return block(match[1], "\n\n".join(entries))

    text = block_pattern(r"[\w ]+").sub(place, block_pattern(OTHERS).sub("", text)).rstrip() + "\n"
    sections = [f"## {op.name}\n\n{entry(op, header, paragraphs(op))}" for op in unplaced.values()]
    return text + "\n" + block(OTHERS, "\n\n".join(sections)) + "\n" if sections else text


def table(families: list[Family]) -> str:
    rows = ["| Family | Operators | Dtypes | Kernels |", "| --- | --- | --- | --- |"]
    for family in families:
        alike: dict[str, list[str]] = {}
        for op in family.operators:
            alike.setdefault(f"{dtypes_of(op)} | {devices_of(op)}", []).append(f"`{op.name}`")
        link = f"[{family.name}]({family.name}.md)"
        rows += [f"| {link} | {', '.join(names)} | {facts} |" for facts, names in alike.items()]
    return block("the table", "\n".join(rows))


def files(families: list[Family]) -> dict[Path, str]:
    index = FOLDER / "README.md"
    found = {index: block_pattern("the table").sub(lambda _: table(families), index.read_text())}
    for family in families:
        path = FOLDER / f"{family.name}.md"
        found[path] = page(family, path)
    return found
