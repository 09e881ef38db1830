"""examples/python/detect.py on the photos and ONNX files that users have."""

import importlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.models

EXAMPLE = Path(__file__).parents[2] / "examples/python/detect.py"
IMAGES = ("images", np.float32, [1, 3, 64, 64])
# A YOLOv8 with two classes, whose first cell sees an object.
CELL = np.pad(np.float32([32, 32, 32, 16, 0, 0.9]).reshape(1, 6, 1), [(0, 0), (0, 0), (0, 83)])


@pytest.fixture
def pillow():
    return importlib.import_module("PIL.Image")


@pytest.fixture
def example(tmp_path, monkeypatch, capsys, pillow):
    """Runs it with a model of constant outputs, and gives its last line and its picture."""
    onnx = importlib.import_module("onnx")
    make = onnx.helper

    def declare(name, dtype, shape):
        return make.make_tensor_value_info(
            name, make.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
        )

    def run(outputs, arguments, inputs=(IMAGES,), photo=None, names=None, **saving):
        named = {f"output{i}": output for i, output in enumerate(outputs)}
        graph = make.make_graph(
            [
                make.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(output))
                for name, output in named.items()
            ],
            "detector",
            [declare(*given) for given in inputs],
            [declare(name, output.dtype, output.shape) for name, output in named.items()],
        )
        model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)])
        make.set_model_props(model, {"names": repr(names)} if names else {})
        monkeypatch.chdir(tmp_path)
        onnx.save(model, "model.onnx")
        (photo or pillow.new("RGB", (128, 128))).save("photo.png", **saving)
        monkeypatch.setattr(sys, "argv", ["", "model.onnx", "photo.png", *arguments.split()])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        with pillow.open("detections.jpg") as picture:
            return " ".join(capsys.readouterr().out.splitlines()[-1].split()), np.asarray(picture)

    return run


@pytest.mark.parametrize(
    "inputs",
    [
        [("images", np.float16, [1, 3, 64, 64])],
        [("images", np.float32, ["batch", 64, 64, 3])],
        [("scale_factor", np.float32, [1, 2]), IMAGES],
    ],
)
def test_the_models_inputs(example, inputs):
    assert example([CELL], "--head yolov8", inputs)[0] == "1 0.90 [32, 48, 96, 80]"


def test_a_model_that_takes_more_than_a_photo(example):
    with pytest.raises(SystemExit, match=r"orig_target_sizes.*without its post-processing"):
        example([CELL], "--head rtdetr", [IMAGES, ("orig_target_sizes", np.int64, [1, 2])])


@pytest.mark.parametrize("names", [{0: "a", 1: "猫 {é} %s"}, ["a", "猫 {é} %s"]])
def test_a_segmentation_model_with_names(example, names):
    outputs = [np.pad(CELL, [(0, 0), (0, 32), (0, 0)], constant_values=2), np.ones((1, 32, 4, 4))]
    for fitting in ("--head yolov8-seg", "--head yolov8 --extra 32"):
        assert example(outputs, fitting, names=names)[0] == "猫 {é} %s 0.90 [32, 48, 96, 80]"
    arguments = "--head yolov8 --take output0"
    with pytest.raises(ValueError, match=r"\[1, 6, 84\], not \[1, 38, 84\]"):
        example(outputs, arguments, names=names)


@pytest.mark.parametrize("box", [[40, 40, 8, 8], [np.nan, 8, np.inf, 40], [63, 63, 64, 64]])
def test_any_box_gets_a_label_inside_the_picture(example, box):
    _, picture = example([np.float32([[[*box, 0.9, 0]]])], "--head end2end")
    assert (picture.min(2) > 128).sum() > 10  # the white letters


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "I;16"])
def test_a_photo_on_its_side_in_any_mode(example, pillow, mode):
    photo = pillow.new("L", (128, 64), 102).convert(mode)
    if mode == "I;16":
        photo = pillow.new(mode, photo.size, 102 * 257)
    exif = pillow.Exif()
    exif[0x0112] = 6  # the orientation
    line, picture = example([CELL], "--head yolov8", photo=photo, exif=exif)
    assert line == "1 0.90 [0, 48, 64, 80]"
    assert picture.shape == (128, 64, 3) and (picture[0, 0] == 102).all()
