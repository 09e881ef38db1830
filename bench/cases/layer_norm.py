from functools import partial

import numpy as np

import oarlock
from bench import norms
from bench.contest import Contest, Contestant
from bench.frameworks import paddle, torch
from bench.rows import Rows

TARGETS = norms.TARGETS


def contest(rows: Rows, rng: np.random.Generator) -> Contest:
    shape = [rows.length]
    peers: dict[str, Contestant] = {
        "torch": lambda x, w, b: torch.layer_norm(x, shape, w, b),
        "paddle": lambda x, w, b: paddle.nn.functional.layer_norm(x, shape, w, b),
    }
    inputs = [rows.draw(rng), *norms.draw_factors(rows, 2, rng)]
    return norms.contest(rows, inputs, lambda x, w, b: oarlock.layer_norm(x, shape, w, b), peers)


cases = partial(norms.fixed_cases, contest, Rows((2, 4)), norms.LAYER_ROWS)
draw = partial(norms.random_case, contest, axis=-1)
