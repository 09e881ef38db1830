from collections.abc import Iterator

import numpy as np

from bench import pooling
from bench.contest import Case, Contest
from bench.layouts import Shape, case

TARGETS = pooling.TARGETS


def contest(
    shape: Shape, dtype: str, form: str, window: Shape, rng: np.random.Generator
) -> Contest:
    return pooling.pooling("avg_pool2d", shape, dtype, form, rng, *window)


def cases() -> Iterator[Case]:
    yield case(contest, (1, 2, 4, 6), "float32", "NCHW", (2, 2, 0), tiny=True)
    for shape, dtype, form, window in [
        ((1, 128, 56, 56), "float32", "NCHW", (2, 2, 0)),  # DenseNet, ResNet-D
        ((32, 256, 56, 56), "float16", "NCHW", (2, 2, 0)),
        ((32, 256, 56, 56), "float32", "NHWC", (2, 2, 0)),
        ((32, 288, 35, 35), "float32", "NCHW", (3, 1, 1)),  # Inception
        ((8, 768, 17, 17), "float32", "NCHW", (5, 3, 0)),
        ((4, 3, 1080, 1920), "float32", "NHWC", (2, 2, 0)),  # a pyramid of images
        ((8, 64, 128, 128), "float32", "NCHW", (8, 8, 0)),
    ]:
        yield case(contest, shape, dtype, form, window)


def draw(rng: np.random.Generator) -> Case:
    return case(contest, *pooling.draw_image(rng), pooling.draw_window(rng))
