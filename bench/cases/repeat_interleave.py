from collections.abc import Iterator

import numpy as np

import oarlock
from bench.cases.tile import TARGETS
from bench.contest import Case, Contest, Contestant
from bench.frameworks import paddle
from bench.layouts import Shape, case, draw_tensor, pattern, table

__all__ = ["TARGETS", "cases", "draw"]


def contest(
    shape: Shape,
    dtype: str,
    axis: int,
    times: int,
    kind: str,
    layout: str,
    rng: np.random.Generator,
) -> Contest:
    """With a tensor of repeats, `times` is their mean, and all who can take their sum get it."""
    x = pattern(shape, dtype, rng, layout)
    repeats = [rng.integers(0, 2 * times + 1, shape[axis])] if kind == "tensor" else []
    size = int(repeats[0].sum()) if repeats else times * shape[axis]
    peers: dict[str, Contestant] = {
        "numpy": lambda x, r=times: x.repeat(r, axis),
        "torch": lambda x, r=times: x.repeat_interleave(r, axis, output_size=size),
    }
    if dtype in ("float32", "float64", "int64"):
        peers["paddle"] = lambda x, r=times: paddle.repeat_interleave(x, r, axis)
    return Contest(
        [x, *repeats],
        lambda x, r=times: oarlock.repeat_interleave(x, r, axis, output_size=size),
        peers,
        moved_bytes=x.nbytes + x.nbytes // shape[axis] * size + sum(r.nbytes for r in repeats),
    )


def cases() -> Iterator[Case]:
    return table(
        contest,
        [
            ((4, 6), "float32", 0, 2, "number"),
            ((4, 8, 2048, 128), "float16", 1, 4, "number"),
            ((65_536, 64), "float32", 1, 2, "number"),
            ((1080, 1920, 3), "uint8", 1, 3, "number"),
            ((1_000_000,), "int64", 0, 3, "tensor"),
            ((8_000, 256), "float32", 0, 5, "tensor"),
        ],
    )


def draw(rng: np.random.Generator) -> Case:
    shape, dtype, layout = draw_tensor(rng)
    axis, times = int(rng.integers(len(shape))), int(rng.integers(2, 9))
    shape = (*shape[:axis], -(-shape[axis] // times), *shape[axis + 1 :])
    return case(contest, shape, dtype, axis, times, str(rng.choice(["number", "tensor"])), layout)
