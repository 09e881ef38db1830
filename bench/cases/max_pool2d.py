from collections.abc import Iterator

import numpy as np

from bench import pooling
from bench.contest import Case, Contest
from bench.layouts import Shape, case

TARGETS = pooling.TARGETS


def contest(
    shape: Shape, dtype: str, form: str, window: Shape, rng: np.random.Generator
) -> Contest:
    return pooling.pooling("max_pool2d", shape, dtype, form, rng, *window)


def cases() -> Iterator[Case]:
    yield case(contest, (1, 2, 4, 6), "float32", "NCHW", (2, 2, 0), tiny=True)
    for shape, dtype, form, window in [
        ((1, 64, 112, 112), "float32", "NCHW", (3, 2, 1)),  # the stem of ResNet
        ((32, 64, 112, 112), "float32", "NCHW", (3, 2, 1)),
        ((32, 64, 112, 112), "float16", "NCHW", (3, 2, 1)),
        ((32, 64, 112, 112), "float16", "NHWC", (3, 2, 1)),
        ((8, 64, 112, 112), "float32", "strided", (3, 2, 1)),
        ((8, 256, 56, 56), "float32", "NCHW", (2, 2, 0)),  # VGG
        ((1, 256, 20, 20), "float32", "NCHW", (5, 1, 2)),  # SPPF
        ((64, 256, 20, 20), "float32", "NHWC", (5, 1, 2)),
        ((4, 512, 19, 19), "float32", "NCHW", (13, 1, 6)),  # SPP
        ((8, 80, 128, 128), "float32", "NCHW", (3, 1, 1)),  # the peaks of CenterNet
    ]:
        yield case(contest, shape, dtype, form, window)


def draw(rng: np.random.Generator) -> Case:
    return case(contest, *pooling.draw_image(rng), pooling.draw_window(rng))
