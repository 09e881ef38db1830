"""What users made with the release goes on working: programs, plug-ins, pickles and exports."""

import importlib
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oarlock

RELEASE = "ebc02c2"
ROOT = Path(__file__).parents[2]
SAVED = Path(__file__).parent / "released"
PACKAGE = Path(oarlock.__file__).parent
LINK = [f"-L{PACKAGE / 'lib'}", f"-Wl,-rpath,{PACKAGE / 'lib'}", "-loarlock"]


def run(*command, plugins=(), cwd=None):
    environment = os.environ | {"OARLOCK_PLUGIN_PATH": os.pathsep.join(map(str, plugins))}
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's files."""
    folder = tmp_path_factory.mktemp("release")
    wanted = ["README.md", "docs", "examples", "include", "plugins/tutorial", "tests/python/probe"]
    archive = ["git", "-C", ROOT, "archive", "-o", folder / "files.tar", RELEASE, *wanted]
    if not shutil.which("git") or subprocess.run(archive, capture_output=True).returncode:
        pytest.skip(f"this copy has no git history with the release, {RELEASE}")
    run("tar", "xf", "files.tar", cwd=folder)
    return folder


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M))


@pytest.mark.parametrize("with_peers", [False, pytest.param(True, marks=pytest.mark.peers)])
def test_the_python_of_its_manual_runs(release, with_peers):
    has_opencl = any(device.kind == "opencl" for device in oarlock.devices())
    ran = []
    for page in sorted(release.rglob("*.md")):
        code = blocks(page, "python")
        needs_peers = bool(re.search(r"import (torch|paddle|jax|oarlock\.torch)", code))
        if code and needs_peers == with_peers and (has_opencl or page.stem != "opencl"):
            exec(compile(code, str(page), "exec"), {})
            ran.append(page.stem)
    assert ("frameworks" if with_peers else "README") in ran


@pytest.mark.models
def test_its_demo_runs(release, tmp_path):
    run(sys.executable, release / "examples/python/demo.py", tmp_path / "demo.png")
    assert (tmp_path / "demo.png").stat().st_size


@pytest.mark.models
def test_its_detector_example_runs(release, tmp_path):
    onnx, pillow = map(importlib.import_module, ["onnx", "PIL.Image"])
    make, real = onnx.helper, onnx.TensorProto.FLOAT
    cells = np.zeros((1, 6, 84), np.float32)
    cells[0, :, 0] = 32, 32, 32, 16, 0, 0.9
    graph = make.make_graph(
        [make.make_node("Constant", [], ["output"], value=onnx.numpy_helper.from_array(cells))],
        "one object",
        [make.make_tensor_value_info("images", real, [1, 3, 64, 64])],
        [make.make_tensor_value_info("output", real, cells.shape)],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, tmp_path / "model.onnx")
    pillow.new("RGB", (64, 64)).save(tmp_path / "photo.png")
    arguments = ["model.onnx", "photo.png", "--head", "yolov8"]
    assert "0.90" in run(
        sys.executable, release / "examples/python/detect.py", *arguments, cwd=tmp_path
    )


@pytest.mark.peers
def test_its_dask_example_runs(release):
    arguments = ["--side", "2048", "--workers", "1"]
    output = run(sys.executable, release / "examples/python/tiles.py", *arguments)
    assert re.search(r"^([1-9]\d*) objects found, \1 drawn", output, re.M)


@pytest.mark.parametrize("headers", ["its own", "today's"])
def test_its_c_programs_run(release, tmp_path, headers):
    include = release / "include" if headers == "its own" else oarlock.get_include()
    (tmp_path / "manual.c").write_text(
        "#include <oarlock/oarlock.h>\n#include <stdio.h>\n"
        f"int main(void) {{\n{blocks(release / 'docs/c-api.md', 'c')}}}\n"
    )
    for source, expected in {
        tmp_path / "manual.c": "3\n4\n",
        release / "examples/c/flip.c": "3 2 1\n6 5 4\n",
        release / "examples/c/detect.c": "class 16, score 0.90, from (100, 50) to (200, 100)\n",
    }.items():
        run("cc", "-Wall", "-Werror", "-I", include, source, *LINK, "-o", tmp_path / "program")
        assert run(tmp_path / "program") == expected


def test_its_functions_are_exported_with_the_same_types(release, tmp_path):
    """C refuses a second declaration of another type, and the linker a missing function."""
    headers = [path for path in release.glob("include/oarlock/*.h") if path.stem != "plugin"]
    text = "".join(path.read_text() for path in headers)
    declarations = re.findall(r"^OAR_API [^;]*;", text, re.M)
    names = [re.search(r"(\w+)\(", declaration)[1] for declaration in declarations]
    assert "oar_roi_align" in names
    (tmp_path / "all.c").write_text(
        "\n".join(["#include <oarlock/oarlock.h>", *declarations])
        + f"\nvoid *all[] = {{{', '.join(names)}}};\nint main(void) {{}}\n"
    )
    run("cc", "-Werror", "-I", oarlock.get_include(), "all.c", *LINK, cwd=tmp_path)


def plugin(release, source, path, *flags):
    run(
        "cc",
        "-shared",
        "-fPIC",
        *flags,
        "-I",
        release / "include",
        release / source,
        "-lm",
        "-o",
        path,
    )
    return path


def test_its_tutorial_plugin_loads_and_passes(release, tmp_path):
    tutorial = plugin(release, "plugins/tutorial/tutorial.c", tmp_path / "tutorial.so")
    check = ["check", "--device", "tutorial", "--cases", "5", "yolo_box_head", "flip", "add"]
    output = run(PACKAGE / "bin/oarlock", *check, plugins=[tutorial])
    assert re.search(r"yolo_box_head +native", output)


def test_a_plugin_of_its_time_defines_operators(release, tmp_path):
    plugins = [
        plugin(release, "tests/python/probe/plugin.c", tmp_path / f"{part}.so", f"-DFOR_{part}")
        for part in ("CPU", "DEVICE")
    ]
    program = """import numpy, oarlock
x = numpy.float32([3, -1, 0, 2, -5])
for place in ("cpu", "probe"):
    print(oarlock.probe_positive(oarlock.to(x, place))[0].numpy())
assert b"integer=4" in bytes(oarlock.probe_echo(x, integer=4))
"""
    assert run(sys.executable, "-c", program, plugins=plugins) == "[3. 2.]\n" * 2


def test_its_pickles_open():
    saved = pickle.loads((SAVED / "values.pickle").read_bytes())
    assert all(value is getattr(oarlock, name) for name, value in saved["names"].items())
    assert (saved["tensor"].dtype, saved["tensor"].numpy().tolist()) == ("int16", [1, 4])
    assert type(saved["head"]) is oarlock.Head and saved["head"].name == "mine"
    found = oarlock.detect(saved["outputs"], saved["head"], max_detections=4)
    assert type(saved["found"]) is oarlock.Detections and found.counts[0] == 4
    np.testing.assert_equal(tuple(found), tuple(saved["found"]))


@pytest.mark.peers
@pytest.mark.parametrize("name", ["stage", "detector"])
def test_its_exported_programs_give_its_results(name):
    torch, _ = map(importlib.import_module, ["torch", "oarlock.torch"])
    inputs, results = torch.load(SAVED / f"{name}.pt")
    program = torch.export.load(SAVED / f"{name}.pt2")
    torch.testing.assert_close(program.module()(*inputs), results)
