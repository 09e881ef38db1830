"""What detect refuses, and what it then says."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from oarlock import Head


def zeros(*shapes, dtype=np.float32):
    return [np.broadcast_to(dtype(0), shape) for shape in shapes]


def refused(message, outputs, head, exception=ValueError, **options):
    with pytest.raises(exception, match="^detect: .*" + re.escape(message)):
        oarlock.detect(outputs, head, **options)


V3 = [(1, 255, 8, 8), (1, 255, 4, 4), (1, 255, 2, 2)]
SPLIT = [(1, channels, side, side) for side in (8, 4, 2) for channels in (64, 80)]


@pytest.mark.parametrize(
    ("head", "shapes", "expected", "given"),
    [
        ("yolov8", [(8400,)], "[B, box+classes+extra, N]", 0),
        ("yolov8", [(1, 4, 8400)], "with at least 5 channels", 0),
        ("yolov8", [(1, 84, 8400)], "N = 84 at input_size [64, 64]", 0),
        ("yolov8", [(1, 25200, 117)], "N = 84 at input_size [64, 64]", 0),
        ("yolov8", [(1, 116, 8400), (1, 32, 160, 160)], "[B, box+classes+extra, N]", 1),
        ("yolov5", [(1, 116, 8400)], "[B, N, box+objectness+classes+extra]", 0),
        ("yolov5", V3, "[B, N, box+objectness+classes+extra]", 2),
        ("yolov3", V3[:2], "for each of 3 levels", 1),
        ("yolov3", [(1, 256, 8, 8), *V3[1:]], "[1, 255, 8, 8]", 0),
        ("yolov3", [V3[0], (1, 255, 5, 4), V3[2]], "[1, 255, 4, 4]", 1),
        ("yolov3", [V3[0], V3[1], (2, 255, 2, 2)], "[1, 255, 2, 2]", 2),
        ("yolov8-split", [(1, 60, 8, 8), *SPLIT[1:]], "[1, 64, 8, 8]", 0),
        ("yolov8-split", [*SPLIT[:5], (1, 81, 2, 2)], "[1, 80, 2, 2]", 5),
        ("yolox", [(1, 8400, 85)], "[1, 84, 85] at input_size [64, 64]", 0),
        ("ppyoloe", [(1, 100, 4), (1, 100, 80)], "[1, 100, 100]", 1),
        ("picodet", [(1, 85, 33), (1, 85, 5)], "[1, 85, 32]", 1),
        ("detr", [(1, 100, 5), (1, 100, 92)], "[1, 100, 4]", 1),
        ("end2end", [(1, 300, 38)], "[1, 300, 6]", 0),
    ],
)
def test_the_shape_expected_and_the_shape_given(head, shapes, expected, given):
    with pytest.raises(ValueError, match=f"^detect: .*'{head}'") as caught:
        oarlock.detect(zeros(*shapes), head, input_size=(64, 64))
    wanted, _, found = str(caught.value).partition(", not ")
    assert expected in wanted
    assert str(list(shapes[given])) in found


def test_input_size_checks_the_cells():
    for size in (None, 160):
        assert oarlock.detect(zeros((1, 605, 525)), "yolov8", input_size=size).counts == [0]
    refused(
        "[1, 189, 84], which is probably transposed", zeros((1, 189, 84)), "yolov8", input_size=96
    )
    refused("[1, 100, 6], which fits head 'end2end'", zeros((1, 100, 6)), "yolov8", input_size=640)
    for cells in (8400, 8500, 33600, 34000, 2000):  # with levels of stride 64 or 4, or none of 8
        assert oarlock.detect(zeros((1, 5, cells)), "yolov8", input_size=640).counts == [0]
        assert oarlock.detect(zeros((1, 3 * cells, 6)), "yolov5", input_size=640).counts == [0]
    any_cells = Head.named("yolov8", strides=())
    assert oarlock.detect(zeros((1, 5, 77)), any_cells, input_size=640).counts == [0]


def test_a_stated_number_of_classes_settles_the_shape():
    refused("= [1, 84, 8400], not [1, 116, 8400]", zeros((1, 116, 8400)), "yolov8", num_classes=80)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score_threshold": np.nan}, "score_threshold is nan"),
        ({"score_threshold": -1}, "score_threshold is -1"),
        ({"iou_threshold": -0.5}, "iou_threshold is -0.5"),
        ({"max_detections": -2}, "max_detections is -2"),
        ({"max_detections": 2**62}, f"max_detections is {2**62}"),
        ({"input_size": (3, 64, 64)}, "must be (height, width) or one number, not [3, 64, 64]"),
        ({"input_size": ()}, "must be (height, width) or one number, not []"),
        ({"input_size": (640, 0)}, "input_size's width is 0"),
        (
            {"transform": np.ones((2, 8), np.float32)},
            "transform must have shape [1, 8], not [2, 8]",
        ),
        ({"pixel_mask": True}, "the boxes of head 'yolov8' are no fractions"),
        ({"classes": [0, 80]}, "classes is 80; it must be at most 79"),
        ({"classes": -1}, "classes is -1"),
        ({"suppression": "soft"}, "suppression is 'soft'; it must be one of per-class, agnostic"),
        ({"num_extra": -1}, "num_extra is -1"),
        ({"scales": [1, 1]}, "scales has 2 values for 1 outputs"),
        ({"scales": 0.5}, "outputs[0] is float32, so its scale and zero point must be 1 and 0"),
    ],
)
def test_bad_options_leave_the_results_untouched(options, message):
    outputs = zeros((1, 84, 100))
    out = [np.full_like(array, 7) for array in oarlock.detect(outputs, "yolov8")]
    refused(message, outputs, "yolov8", out=out, **options)
    assert all((array == 7).all() for array in out)


def test_bad_quantization_and_dtypes():
    quantized = zeros((1, 84, 100), dtype=np.int8)
    refused("outputs[0] is int8, so scales must be given", quantized, "yolov8")
    refused("scales[0] is 0", quantized, "yolov8", scales=0)
    refused("scales[0] is inf", quantized, "yolov8", scales=np.inf)
    refused("zero point is 70000", quantized, "yolov8", scales=1, zero_points=70000)
    refused("complex64", zeros((1, 84, 100), dtype=np.complex64), "yolov8", TypeError)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_a_quantization_that_cannot_hold_the_scores(dtype):
    least = int(np.iinfo(dtype).min)
    split, options = zeros(*SPLIT, dtype=dtype), {"scales": [0.1, 1 / 255] * 3}
    options["zero_points"] = [least, least + 1] * 2 + [least + 1, least]
    refused(f"logits, but outputs[5] is {dtype.__name__}", split, "yolov8-split", **options)
    raw, options = zeros(*V3, dtype=dtype), {"scales": [1 / 255] * 3, "zero_points": [least] * 3}
    refused("need activation 'none'", raw, "yolov5-raw", **options)
    refused("scales[0] is 2.5, too coarse", zeros((1, 84, 100), dtype=dtype), "yolov8", scales=2.5)
    # Boxes may be as coarse as they like.
    found = oarlock.detect(zeros((1, 9, 4), (1, 3, 9), dtype=dtype), "ppyoloe", scales=[2.5, 0.01])
    assert found.counts == [0]


def test_input_size_is_never_guessed():
    refused("'yolox' needs input_size", zeros((1, 8400, 85)), "yolox")
    transform = np.ones((1, 8), np.float32)
    refused("needs input_size", zeros((1, 9, 92), (1, 9, 4)), "detr", transform=transform)
    refused("needs transform", zeros((1, 9, 92), (1, 9, 4)), "detr", pixel_mask=True)


def test_a_bad_item_of_a_list_is_named():
    refused("classes[1] must be an integer", zeros(*V3), "yolov3", TypeError, classes=[0, "cat"])
    nested = Head.named("yolov3", anchors=[[10, 13]] * 9)
    refused("anchors[0] must be a number, not list", zeros(*V3), nested, TypeError)


def test_unknown_heads():
    refused("head is 'yolo'; it must be one of yolov3, yolov5", zeros((1, 84, 9)), "yolo")
    refused("head", zeros((1, 84, 9)), 8, TypeError)
    with pytest.raises(ValueError, match="head is 'yolo'; it must be one of yolov3"):
        Head.named("yolo")


def test_more_scores_than_an_image_may_have():
    refused(f"cells per image is {2**24}", zeros((1, 84, 2**24)), "yolov8")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layout": ""}, "needs box"),
        ({"layout": "[B, box+classes+score, H, W]"}, "either classes or both score and label"),
        ({"layout": "[B, box+class, H, W]"}, "has a word that is none of"),
        ({"layout": "[B, box+box, H, W]"}, "names a part twice"),
        ({"layout": "[B, box, classes, H, W]"}, "two axes of channels"),
        ({"layout": "[B, box+classes, H, H]"}, "names an axis twice"),
        ({"layout": "[B, box+classes, H]"}, "every tensor N, or every tensor H and W"),
        ({"layout": "[box+classes, N]"}, "without B"),
        ({"layout": "[B, A*(box+classes, H, W]"}, "lacks a )"),
        ({"layout": "[B, box+classes, N"}, "lacks a ]"),
        ({"layout": "[B, box+classes, N]?"}, "outside its brackets"),
        ({"layout": "[B, background+box+classes, N]"}, "background beside classes"),
        ({"layout": "[B, extra, N]" * 9}, "more than 8 tensors"),
        ({"layout": "[B, box+classes, H, W]"}, "lacks an A for 3 anchors"),
        ({"layout": "[B, A*(box+classes), H, W]", "num_extra": 1}, "num_extra must be 0"),
        ({"box_coding": "xywh"}, "box_coding is 'xywh'"),
        ({"activation": "softmax"}, "neither objectness nor label"),
        ({"strides": ()}, "the number of strides is 0"),
        ({"strides": (8, 0, 32)}, "a stride is 0"),
        ({"anchors": (1, 2, 3, 4)}, "anchors has 4 values"),
        ({"anchors": (1, 2, 3, 4, 5, -6)}, "anchors holds -6"),
        ({"scale_xy": np.nan}, "scale_xy is nan"),
        ({"bins": 16}, "only the distances coding"),
        ({"bins": 65}, "bins is 65"),
        ({"normalized": True}, "only corners and centres"),
    ],
)
def test_heads_that_make_no_sense(changes, message):
    refused(message, zeros(*V3), Head.named("yolov3", **changes))


PARTS = ["box", "objectness", "classes", "background", "score", "label", "extra"]
WORDS = [*PARTS, *"BANHW)+,[]?", "A*("]


@given(st.lists(st.sampled_from(WORDS), max_size=12), st.integers(0, 20))
def test_any_text_is_a_layout_or_is_refused(words, at):
    good = "[B, N, box+classes]"
    try:
        found = oarlock.detect(zeros((1, 9, 6)), Head(good[:at] + "".join(words) + good[at:]))
    except ValueError as error:
        assert str(error).startswith("detect: ")
    else:
        assert found.counts == [0]
