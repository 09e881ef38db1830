"""What the cases of the pooling operators share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from bench.contest import Contest, Contestant, Target
from bench.frameworks import paddle, torch
from bench.layouts import Shape, pattern

TARGETS = {"cpu": Target(ratio=4, copy=0.8), "cuda": Target(copy=0.85)}


def pooling(
    op: str, shape: Shape, dtype: str, form: str, rng: np.random.Generator, *sizes: int
) -> Contest:
    """`shape` is in NCHW order. The form "strided" is NCHW with the channels last in memory."""
    batch, channels, height, width = shape
    x = pattern(shape if form == "NCHW" else (batch, height, width, channels), dtype, rng)
    x = x.transpose(0, 3, 1, 2) if form == "strided" else x
    data_format = "NHWC" if form == "NHWC" else "NCHW"
    options = {"count_include_pad": False} if op == "avg_pool2d" else {}

    def ours(x: Any) -> Any:
        return getattr(oarlock, op)(x, *sizes, data_format=data_format)

    def in_torch(x: Any) -> Any:
        pool: Callable[..., Any] = getattr(torch.nn.functional, op)
        if form == "NHWC":
            return pool(x.permute(0, 3, 1, 2), *sizes, **options).permute(0, 2, 3, 1)
        return pool(x, *sizes, **options).contiguous()

    peers: dict[str, Contestant] = {"torch": in_torch}
    if dtype in ("float32", "float64"):
        peers["paddle"] = lambda x: getattr(paddle.nn.functional, op)(
            x, *sizes, data_format=data_format
        )
    if sizes == (1,) and x.itemsize > 2:
        axes = (1, 2) if form == "NHWC" else (2, 3)
        peers["numpy"] = peers["cupy"] = lambda x: x.mean(axes, keepdims=True)
    rtol = 0 if op == "max_pool2d" else 2e-2 if x.itemsize == 2 else 1e-4
    return Contest([x], ours, peers, moved_bytes=x.nbytes + ours(x).nbytes, rtol=rtol)


def draw_image(rng: np.random.Generator) -> tuple[Shape, str, str]:
    """The shape, dtype and form of 16 KiB to 128 MiB."""
    dtype = str(rng.choice(["float32"] * 4 + ["float16", "float16", "bfloat16", "float64"]))
    count = 2 ** rng.uniform(14, 27) / np.dtype(dtype).itemsize
    height = round(2 ** rng.uniform(2.5, min(9, math.log2(count / 4) / 2)))
    width = max(round(height * rng.choice([1, 1, rng.uniform(0.6, 1.8)])), 6)
    planes = max(round(count / height / width), 1)
    channels = min(int(rng.choice([1, 3, 17, 24, 64, 80, 256, 1024])), planes)
    form = str(rng.choice(["NCHW", "NCHW", "NCHW", "NHWC", "NHWC", "strided"]))
    return (planes // channels, channels, height, width), dtype, form


def draw_window(rng: np.random.Generator) -> tuple[int, int, int]:
    """The kernel's size, its stride and the padding."""
    kernel = int(rng.choice([2, 2, 3, 3, 3, 4, 5, 6]))
    stride = int(rng.choice([1, 2, kernel]))
    return kernel, stride, kernel // 2 if stride < kernel and rng.random() < 0.7 else 0
