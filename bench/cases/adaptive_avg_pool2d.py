from collections.abc import Iterator

import numpy as np

from bench import pooling
from bench.contest import Case, Contest
from bench.layouts import Shape, case

TARGETS = pooling.TARGETS


def contest(shape: Shape, dtype: str, form: str, size: int, rng: np.random.Generator) -> Contest:
    return pooling.pooling("adaptive_avg_pool2d", shape, dtype, form, rng, size)


def cases() -> Iterator[Case]:
    yield case(contest, (1, 2, 4, 6), "float32", "NCHW", 2, tiny=True)
    for shape, dtype, form, size in [
        ((1, 2048, 7, 7), "float32", "NCHW", 1),  # the head of ResNet
        ((128, 2048, 7, 7), "float32", "NCHW", 1),
        ((128, 2048, 7, 7), "float16", "strided", 1),
        ((32, 144, 56, 56), "float32", "NCHW", 1),  # squeeze and excitation
        ((2, 2048, 60, 60), "float32", "NCHW", 2),  # PSP
        ((2, 2048, 65, 65), "float32", "NCHW", 6),
        ((4, 2048, 60, 60), "float16", "NHWC", 6),
        ((64, 512, 17, 17), "float32", "NCHW", 7),  # VGG on a larger image
    ]:
        yield case(contest, shape, dtype, form, size)


def draw(rng: np.random.Generator) -> Case:
    return case(contest, *pooling.draw_image(rng), int(rng.choice([1, 1, 2, 3, 6, 7, 14])))
