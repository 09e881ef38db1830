"""What the cases of the softmaxes and the norms share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import paddle, torch
from bench.rows import Rows, random_rows

TARGETS = {"cpu": Target(ratio=4, copy=0.8), "cuda": Target(copy=0.85)}

SOFTMAX_ROWS = [
    Rows((1, 151_936)),
    Rows((64, 50_257)),
    Rows((4_096, 4_096)),
    Rows((4_096, 4_096), axis=0),
    Rows((4_000_000, 3)),
    Rows((384, 197, 197)),
    Rows((4, 19, 512, 512), axis=1),
    Rows((8, 256, 56, 56), axis=1),
    Rows((16_384, 1_024), "bfloat16"),
]
LAYER_ROWS = [
    Rows((197, 768)),
    Rows((16_384, 768)),
    Rows((4_096, 4_096), "bfloat16"),
    Rows((200_704, 96), "float16"),
    Rows((4_000_000, 3)),
    Rows((8, 2_000_000)),
]

Build = Callable[[Rows, np.random.Generator], Contest]


def contest(
    rows: Rows, inputs: list[Any], ours: Contestant, peers: dict[str, Contestant]
) -> Contest:
    """The answer is our own in f64 on the CPU, as peers lose digits in long lines."""

    @cache
    def compiled() -> Any:
        torch.compiler.reset()  # it stops compiling a function that has met many shapes
        return torch.compile(peers["torch"], dynamic=False)

    tolerance = 8 * float(np.spacing(np.ones((), rows.dtype)))
    return Contest(
        inputs,
        ours,
        rows.able({**peers, "torch compiled": lambda *xs: compiled()(*xs)}),
        moved_bytes=2 * inputs[0].nbytes,
        expected=lambda *xs: ours(*(x.astype(np.float64) for x in xs)).astype(rows.dtype),
        rtol=tolerance,
        atol=tolerance,
    )


def softmax_contest(op: str, rows: Rows, rng: np.random.Generator) -> Contest:
    ours, axis = getattr(oarlock, op), rows.axis
    peers: dict[str, Contestant] = {
        "torch": lambda x: getattr(x, op)(axis),
        "paddle": lambda x: getattr(paddle.nn.functional, op)(x, axis),
    }
    return contest(rows, [rows.draw(rng)], lambda x: ours(x, axis), peers)


def draw_factors(rows: Rows, count: int, rng: np.random.Generator) -> list[Any]:
    return [rng.uniform(-1, 1, rows.length).astype(rows.dtype) for _ in range(count)]


def fixed_cases(build: Build, tiny: Rows, others: list[Rows]) -> Iterator[Case]:
    for rows in [tiny, *others]:
        yield Case(str(rows), partial(build, rows), tiny=rows is tiny)


def random_floats(rng: np.random.Generator) -> Rows:
    rows = random_rows(rng)
    return rows if "float" in rows.dtype else replace(rows, dtype="float32")


def random_case(build: Build, rng: np.random.Generator, **changes: Any) -> Case:
    rows = replace(random_floats(rng), **changes)
    return Case(str(rows), partial(build, rows))
