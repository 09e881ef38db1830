"""The manual against the product: its code runs, its links lead somewhere, its table is true."""

import re
from pathlib import Path

import pytest

import oarlock

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DTYPE_GROUPS = {
    "integers": {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "floats": {"float16", "bfloat16", "float32", "float64"},
    "complex": {"complex64", "complex128"},
}


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


def pages_with_code():
    for page in PAGES:
        if code := "".join(code_of(page)):
            needs_peers = re.search(r"import (torch|paddle|jax|oarlock\.torch)", code)
            yield pytest.param(page, id=page.name, marks=[pytest.mark.peers] if needs_peers else [])


@pytest.mark.parametrize("page", list(pages_with_code()))
def test_the_code_of_a_page_runs_and_its_assertions_hold(page):
    if page.stem == "opencl" and all(device.kind != "opencl" for device in oarlock.devices()):
        pytest.skip("there is no OpenCL device")
    names = {}
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), names)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def operator_table():
    """Each operator's page, dtypes and devices."""
    text = (ROOT / "docs/operators/README.md").read_text()
    table = {}
    for names, dtypes, devices, page in re.findall(
        r"^\| (`.*?) \| (.*?) \| (.*?) \| \[.*\]\((.*?)\) \|$", text, re.M
    ):
        named = set().union(*(DTYPE_GROUPS.get(word, {word}) for word in dtypes.split(", ")))
        for name in re.findall(r"`(\w+)`", names):
            table[name] = (page, named, set(devices.split(", ")))
    return table


ROWS = "".join(path.read_text() for path in (ROOT / "src/ops").rglob("operators.def"))
BUILT_IN = sorted(set(re.findall(r"^OAR_[A-Z_]+\((\w+)", ROWS, re.MULTILINE)))


def test_the_table_lists_every_operator():
    assert sorted(operator_table()) == sorted(BUILT_IN)


@pytest.mark.parametrize("op", BUILT_IN)
def test_the_table_agrees_with_the_registry(op):
    page, dtypes, devices = operator_table()[op]
    assert op in (ROOT / "docs/operators" / page).read_text()
    loaded = {plugin.name for plugin in oarlock.plugins() if not plugin.rejected}
    for kind, column in {"cpu": "CPU", "cuda": "GPU", "sim": "GPU", "opencl": "OpenCL"}.items():
        if kind == "cpu" or kind in loaded:
            found = {d for k in oarlock.kernels(op) if k.device_kind == kind for d in k.dtypes}
            assert found == (dtypes if column in devices else set()), kind
