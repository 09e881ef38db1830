"""The manual against the product: its code runs, its links lead somewhere, and all is current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import oarlock

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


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


def test_the_generated_files_are_current():
    check = [sys.executable, "-m", "tools.generate", "--check"]
    done = subprocess.run(check, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_family_has_one_name_everywhere():
    def stems(pattern):
        return {path.stem for path in ROOT.glob(pattern)}

    families = {path.name for path in (ROOT / "src/ops").iterdir() if path.is_dir()}
    core = {"context", "device", "oarlock", "operator", "plugin", "status", "tensor"}
    assert stems("include/oarlock/*.h") - core == families
    assert stems("python/oarlock/_signatures/*.pyi") - {"__init__"} == families
    assert stems("docs/operators/*.md") - {"README"} == families


def test_the_table_agrees_with_the_registry():
    text = (ROOT / "docs/operators/README.md").read_text()
    rows = re.findall(r"^\| \[\w+\]\S+ \| (.*?) \| .*? \| (.*?) \|$", text, re.M)
    table = {op: devices for names, devices in rows for op in re.findall(r"\w+", names)}
    assert set(table) == {kernel.op for kernel in oarlock.kernels() if kernel.plugin == "builtin"}

    def dtypes(op, kind):
        return {d for k in oarlock.kernels(op) if k.device_kind == kind for d in k.dtypes}

    loaded = {plugin.name for plugin in oarlock.plugins() if not plugin.rejected}
    for kind, column in {"cuda": "GPU", "sim": "GPU", "opencl": "OpenCL"}.items():
        for op, devices in table.items() if kind in loaded else ():
            assert dtypes(op, kind) == (dtypes(op, "cpu") if column in devices else set()), op
