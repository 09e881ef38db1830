from collections.abc import Iterator
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import cupy, cv2, paddle, torch
from bench.layouts import Shape, case, dense_results, draw_tensor, pattern, table

TARGETS = {"cpu": Target(ratio=4, copy=0.8), "cuda": Target(copy=0.85)}

NUMPY_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}
OPENCV_MODES = {"constant": 0, "replicate": 1, "circular": 3, "reflect": 4}


def contest(
    shape: Shape,
    dtype: str,
    mode: Any,
    width: int,
    form: str,
    layout: str,
    rng: np.random.Generator,
) -> Contest:
    x, pad, rim = pattern(shape, dtype, rng, layout), [width] * 4, (width, width)
    widths = [(0, 0), (0, 0), rim, rim] if form == "NCHW" else [(0, 0), rim, rim, (0, 0)]
    numpy_mode = NUMPY_MODES[mode]
    peers: dict[str, Contestant] = {"numpy": lambda x: np.pad(x, widths, numpy_mode)}  # type: ignore[call-overload]
    if form == "NCHW" or mode == "constant":
        from_last = [side for pair in widths[:0:-1] for side in pair][: 4 + 2 * (form == "NHWC")]
        peers["torch"] = dense_results(
            lambda x: torch.nn.functional.pad(x, from_last, mode), layout
        )
    else:  # PyTorch keeps the channels last
        peers["torch"] = lambda x: (
            torch.nn.functional.pad(x.permute(0, 3, 1, 2), pad, mode)
            .permute(0, 2, 3, 1)
            .contiguous()
        )
    if dtype != "bfloat16":
        peers["cupy"] = lambda x: cupy.pad(x, widths, numpy_mode)
    if dtype in ("float32", "float64"):
        peers["paddle"] = lambda x: paddle.nn.functional.pad(x, pad, mode, data_format=form)
    if form == "NHWC" and (shape[0], shape[3], dtype) == (1, 3, "uint8"):
        peers["opencv"] = lambda x: cv2.copyMakeBorder(x[0], *pad, OPENCV_MODES[mode])[None]
    padded = x.itemsize * np.prod(np.add(shape, np.sum(widths, 1)))
    return Contest(
        [x],
        lambda x: oarlock.pad(x, pad, mode, data_format=form),
        peers,
        moved_bytes=x.nbytes + int(padded),
    )


def cases() -> Iterator[Case]:
    return table(
        contest,
        [
            ((1, 2, 4, 6), "float32", "constant", 1, "NCHW"),
            ((1, 360, 640, 3), "uint8", "constant", 12, "NHWC"),
            ((1, 1080, 1920, 3), "uint8", "reflect", 17, "NHWC"),
            ((64, 3, 224, 224), "float32", "reflect", 3, "NCHW"),
            ((32, 128, 56, 56), "float32", "constant", 1, "NCHW"),
            ((16, 256, 64, 64), "float16", "replicate", 2, "NCHW"),
            ((64, 512, 14, 14), "float32", "circular", 1, "NCHW"),
            ((32, 56, 56, 96), "float16", "constant", 3, "NHWC"),
        ],
    )


def draw(rng: np.random.Generator) -> Case:
    shape, dtype, layout = draw_tensor(rng, 4)
    form = str(rng.choice(["NCHW", "NHWC"]))
    side = min(shape[2:] if form == "NCHW" else shape[1:3])
    width = int(rng.integers(min(side, 9)))
    return case(contest, shape, dtype, str(rng.choice(list(NUMPY_MODES))), width, form, layout)
