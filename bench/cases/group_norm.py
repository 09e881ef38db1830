import math
from functools import partial

import numpy as np

import oarlock
from bench import norms
from bench.contest import Case, Contest, Contestant
from bench.frameworks import paddle, torch
from bench.rows import Rows, log_uniform

TARGETS = norms.TARGETS


def contest(rows: Rows, rng: np.random.Generator) -> Contest:
    """The axis of `rows` is that of the channels."""
    groups, is_last = math.gcd(rows.length, 32), rows.axis == -1
    layout = "NHWC" if is_last else "NCHW"
    peers: dict[str, Contestant] = {
        "torch": lambda x, w, b: torch.group_norm(x, groups, w, b),
        "paddle": lambda x, w, b: paddle.nn.functional.group_norm(x, groups, 1e-5, w, b, layout),
    }
    if is_last:
        first = peers["torch"]
        peers["torch"] = lambda x, w, b: first(x.permute(0, 3, 1, 2), w, b).permute(0, 2, 3, 1)
    return norms.contest(
        rows,
        [rows.draw(rng), *norms.draw_factors(rows, 2, rng)],
        lambda x, w, b: oarlock.group_norm(x, groups, 1e-5, w, b, layout),
        peers,
    )


cases = partial(
    norms.fixed_cases,
    contest,
    Rows((1, 4, 2, 2), axis=1),
    [
        Rows((1, 256, 25, 38), axis=1),
        Rows((16, 256, 56, 56), axis=1),
        Rows((64, 2_048, 7, 7), axis=1),
        Rows((1, 128, 384, 384), axis=1),
        Rows((16, 320, 64, 64), "float16", 1),
        Rows((16, 56, 56, 256)),
        Rows((16, 64, 64, 320), "float16"),
    ],
)


def draw(rng: np.random.Generator) -> Case:
    channels, height = 8 * log_uniform(rng, 1, 160), log_uniform(rng, 2, 70)
    items, width = log_uniform(rng, 1, 8), log_uniform(rng, 4, 70)
    if rng.random() < 0.3:
        return norms.random_case(contest, rng, shape=(items, height, width, channels), axis=-1)
    return norms.random_case(contest, rng, shape=(items, channels, height, width), axis=1)
