from functools import partial

import numpy as np

import oarlock
from bench import norms
from bench.contest import Contest, Contestant
from bench.frameworks import torch
from bench.rows import Rows

TARGETS = norms.TARGETS


def contest(rows: Rows, rng: np.random.Generator) -> Contest:
    shape = [rows.length]
    peers: dict[str, Contestant] = {"torch": lambda x, w: torch.rms_norm(x, shape, w, 1e-5)}
    inputs = [rows.draw(rng), *norms.draw_factors(rows, 1, rng)]
    return norms.contest(rows, inputs, lambda x, w: oarlock.rms_norm(x, shape, w)[0], peers)


cases = partial(norms.fixed_cases, contest, Rows((2, 4)), norms.LAYER_ROWS)
draw = partial(norms.random_case, contest, axis=-1)
