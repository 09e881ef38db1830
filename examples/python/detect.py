"""Finds the objects in a photo, saves it with labelled boxes, and prints the time of each stage.

python detect.py facebook/detr-resnet-50 photo.jpg         # needs transformers and timm
python detect.py model.onnx photo.jpg --head yolov8        # needs onnxruntime
python detect.py seg.onnx photo.jpg --head yolo11-seg
"""

import argparse
import ast
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import oarlock

IMAGENET = {"mean": [123.675, 116.28, 103.53], "scale": [1 / 58.395, 1 / 57.12, 1 / 57.375]}
# How models with these heads are usually fed. The others take letterbox's defaults.
PREPARATION: dict[str, dict[str, Any]] = {
    "yolox": {"mode": "corner", "swap_rb": True, "scale": 1, "round_down": True},
    "yolox-decoded": {"mode": "corner", "swap_rb": True, "scale": 1, "round_down": True},
    "ppyoloe": {"mode": "stretch"},
    "ppyoloe-joined": {"mode": "stretch"},
    "picodet": {"mode": "stretch", **IMAGENET},
    "detr": {"mode": "stretch", **IMAGENET},
    "rtdetr": {"mode": "stretch"},
    "rtdetr-ultralytics": {"mode": "stretch"},
    "rfdetr": {"mode": "stretch", **IMAGENET},
}
HUB_HEADS = {"detr": "detr", "rt_detr": "rtdetr", "rt_detr_v2": "rtdetr", "d_fine": "rtdetr"}
COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#d55e00", "#6a3d9a", "#555555", "#b8860b"]


class Network(NamedTuple):
    run: Callable[[Any], Sequence[Any]]
    head: str
    size: tuple[int, int]
    names: dict[int, str]
    form: dict[str, Any]  # the batch's dtype and layout, where they are not letterbox's defaults


def from_hub(name: str, photo: Image.Image) -> Network:
    import torch
    from transformers import AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained(name)
    if model.config.model_type not in HUB_HEADS:
        raise SystemExit(f"{name} is a {model.config.model_type}, not one of {list(HUB_HEADS)}")

    @torch.inference_mode()
    def run(batch: Any) -> Sequence[Any]:
        outputs = model(torch.from_numpy(batch))
        return outputs.logits, outputs.pred_boxes

    head, gain = (
        HUB_HEADS[model.config.model_type],
        min(800 / min(photo.size), 1333 / max(photo.size)),
    )
    size = (round(photo.height * gain), round(photo.width * gain)) if head == "detr" else (640, 640)
    return Network(run, head, size, model.config.id2label, {})


def from_onnx(path: str, head: str, outputs: list[str] | None) -> Network:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    inputs = {given.name: given for given in session.get_inputs()}
    # Paddle's exports divide their boxes by this input; here the transform does that.
    feed = {"scale_factor": np.ones((1, 2), np.float32)} if inputs.pop("scale_factor", None) else {}
    if len(inputs) != 1:
        raise SystemExit(f"{path} takes {list(inputs)}; export it without its post-processing")
    (images,) = inputs.values()
    layout = "NHWC" if images.shape[3] == 3 else "NCHW"
    sides = (images.shape[layout.index(axis)] for axis in "HW")
    height, width = (side if isinstance(side, int) else 640 for side in sides)
    form = {"layout": layout, "dtype": "float16" if "float16" in images.type else "float32"}
    names = ast.literal_eval(session.get_modelmeta().custom_metadata_map.get("names", "{}"))

    def run(batch: Any) -> Any:
        return session.run(outputs, {images.name: batch, **feed})

    return Network(
        run,
        head,
        (height, width),
        names if isinstance(names, dict) else dict(enumerate(names)),
        form,
    )


def open_photo(path: str) -> Image.Image:
    photo = ImageOps.exif_transpose(Image.open(path))
    if photo.mode.startswith("I;16"):  # convert would clip it to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    return photo.convert("RGB")


def timed(stage: str, call: Callable[[], Any]) -> Any:
    call()  # the first call also pays for starting up
    start = time.perf_counter()
    result = call()
    print(f"{stage:<10}{1000 * (time.perf_counter() - start):10.3f} ms")
    return result


def draw(photo: Image.Image, box: list[float], text: str, colour: str) -> None:
    pen, font = ImageDraw.Draw(photo), ImageFont.load_default(max(photo.width // 40, 10))
    (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])  # a model may invert them
    pen.rectangle([left, top, right, bottom], outline=colour, width=max(photo.width // 200, 1))
    width, height = np.add(pen.textbbox((4, 2), text, font)[2:], 4)
    left, top = min(left, photo.width - width), min(top, photo.height - height)
    pen.rectangle([left, top, left + width, top + height], fill=colour)
    pen.text((left + 4, top + 2), text, "white", font)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", help="a name on the Hugging Face hub, or an ONNX file")
    parser.add_argument("photo")
    parser.add_argument("--head", choices=oarlock.heads(), help="of an ONNX model")
    parser.add_argument(
        "--take", nargs="+", metavar="NAME", help="the head's outputs, if shapes do not tell"
    )
    parser.add_argument("--extra", type=int, help="channels of keypoints or mask coefficients")
    parser.add_argument("--size", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--score", type=float, default=0.5, help="the threshold (%(default)s)")
    parser.add_argument("--output", default="detections.jpg")
    args = parser.parse_args()
    is_onnx = args.model.lower().endswith(".onnx")
    if is_onnx and not args.head:
        parser.error("an ONNX model needs --head")

    photo = open_photo(args.photo)
    network = (
        from_onnx(args.model, args.head, args.take) if is_onnx else from_hub(args.model, photo)
    )
    pixels, head, size = np.asarray(photo), network.head, args.size or network.size

    preparation = PREPARATION.get(head, {}) | network.form
    batch, transform = timed("letterbox", lambda: oarlock.letterbox(pixels, size, **preparation))
    outputs = timed("network", lambda: network.run(batch))
    options = {"score_threshold": args.score, "input_size": size, "transform": transform}
    # With the number of classes known, extra channels cannot be mistaken for more of them.
    options |= {"num_classes": len(network.names), "num_extra": args.extra}
    found = timed("detect", lambda: oarlock.detect(outputs, head, **options))

    rows = (np.nan_to_num(part[0, : found.counts[0]]).tolist() for part in found[:3])
    for box, score, label in zip(*rows, strict=True):
        text = f"{network.names.get(label, label)} {score:.2f}"
        print(f"{text:<24}{[round(corner) for corner in box]}")
        draw(photo, box, text, COLOURS[label % len(COLOURS)])
    photo.save(args.output)


if __name__ == "__main__":
    main()
