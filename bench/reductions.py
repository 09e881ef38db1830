"""What the cases of the reductions and the scans share."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.floats import HALVES
from bench.frameworks import paddle, torch
from bench.rows import Rows, random_rows

TARGETS = {"cpu": Target(ratio=4, copy=0.8), "cuda": Target(copy=0.85)}

Axes = int | tuple[int, ...]
Suite = tuple[dict[str, Target], Callable[[], Iterator[Case]], Callable[..., Case]]

# Each has its rows, and any further axes.
REDUCED: list[tuple[Rows, tuple[int, ...]]] = [
    (Rows((1, 151_936)), ()),
    (Rows((30_000_000,)), ()),
    (Rows((256, 1_000)), ()),
    (Rows((16_384, 768), "bfloat16"), ()),
    (Rows((16_384, 768), "bfloat16", 0), ()),
    (Rows((4_096, 4_096), axis=0), ()),
    (Rows((131_072, 49)), ()),
    (Rows((4_000_000, 3)), ()),
    (Rows((4_000_000, 3), axis=0), ()),
    (Rows((16, 256, 56, 56), axis=1), ()),
    (Rows((16, 256, 56, 56), axis=0), (2, 3)),
    (Rows((4_096, 4_096), "uint8"), ()),
    (Rows((2_160, 3_840, 3), "uint8", 0), (1,)),
]
SCANNED = [
    Rows((1, 151_936)),
    Rows((64, 50_257)),
    Rows((16_000_000,)),
    Rows((4_096, 4_096)),
    Rows((4_096, 4_096), axis=0),
    Rows((4_000_000, 3)),
    Rows((4_000_000, 3), axis=0),
    Rows((65_536, 192)),
    Rows((8, 256, 56, 56), axis=1),
    Rows((4_096, 4_096), "bfloat16"),
    Rows((1_080, 1_920), "uint8", 0),
    Rows((256, 2_048), "int32"),
]


def as_drawn(x: Any, axes: Axes) -> Any:
    return x


def signs(x: Any, axes: Axes) -> Any:
    """Factors whose products stay in range."""
    x[...] = np.where(x < x.flat[0], 1 if x.dtype.kind == "u" else -1, 1)
    return x


def mask(x: Any, axes: Axes) -> Any:
    """About one in each line is set, so that neither answer is the rule."""
    lines = np.zeros(x.shape, bool)
    length = np.prod(np.take(x.shape, axes))
    lines.flat[np.random.default_rng(0).integers(x.size, size=x.size // length)] = True
    return lines


@dataclass(frozen=True)
class Reduction:
    """An operator in each library's words. NumPy's, on wide numbers, are also its definition."""

    name: str
    in_torch: Callable[[Any, Axes], Any]
    in_numpy: Callable[[Any, Any, Axes], Any]  # it first takes the module, which may be CuPy
    in_paddle: Callable[[Any, Axes], Any] | None = None  # by default its namesake
    prepare: Callable[[Any, Axes], Any] = as_drawn
    takes_integers: bool = True  # in the peers
    in_cupy: bool = True
    scans: bool = False
    on_masks: bool = False  # `prepare` gives bools, whatever the rows' dtype

    def peers(self, rows: Rows, axes: Axes) -> dict[str, Contestant]:
        @cache
        def compiled() -> Any:
            torch.compiler.reset()  # it stops compiling a function that has met many shapes
            return torch.compile(lambda x: self.in_torch(x, axes), dynamic=False)

        def in_module(name: str) -> Contestant:
            module = cache(partial(importlib.import_module, name))
            return lambda x: self.in_numpy(module(), x, axes)

        namesake = cache(lambda: self.in_paddle or getattr(paddle, self.name))
        peers: dict[str, Contestant] = {
            "torch": lambda x: self.in_torch(x, axes),
            "torch compiled": lambda x: compiled()(x),
            "paddle": lambda x: namesake()(x, axes),
        }
        if self.in_cupy:
            peers["cupy"] = in_module("cupy")
        if rows.dtype != "bfloat16":
            peers["numpy"] = in_module("numpy")
        return rows.able(peers)

    def contest(self, rows: Rows, axes: Axes, rng: np.random.Generator) -> Contest:
        x = self.prepare(rows.draw(rng), axes)
        function = getattr(oarlock, self.name)
        ours: Contestant = lambda x: function(x, axes)  # noqa: E731
        if self.name == "norm":
            ours = lambda x: function(x, None, axes)  # noqa: E731
        results = ours(x)
        results = results if isinstance(results, tuple) else (results,)
        dtype = results[0].dtype
        rounds = "float" in dtype.name

        def expected(x: Any) -> Any:
            wide = (np.longdouble if rows.dtype == "float64" else np.float64) if rounds else x.dtype
            with np.errstate(over="ignore"):
                exact = self.in_numpy(np, x.astype(wide, copy=False), axes)
                if isinstance(exact, tuple):
                    return [exact[0].astype(dtype), *exact[1:]]
                return np.asarray(exact).astype(dtype)

        step = (1 if dtype.name in HALVES else 32) * float(np.spacing(dtype.type(1))) * rounds
        return Contest(
            [x],
            ours,
            self.peers(rows, axes),
            moved_bytes=x.nbytes + sum(result.nbytes for result in results),
            expected=expected,
            rtol=step,
            atol=step * float(np.prod(np.take(x.shape, axes))) ** 0.5,
        )

    def case(self, rows: Rows, more_axes: tuple[int, ...] = (), tiny: bool = False) -> Case:
        rows = replace(rows, dtype="bool") if self.on_masks else rows
        name = " and ".join([str(rows), *map(str, more_axes)])
        axes = (rows.axis, *more_axes) if more_axes else rows.axis
        return Case(name, partial(self.contest, rows, axes), tiny=tiny)

    def serves(self, rows: Rows) -> bool:
        return self.takes_integers or "float" in rows.dtype

    def cases(self) -> Iterator[Case]:
        yield self.case(Rows((2, 4)), tiny=True)
        for rows, more_axes in [(rows, ()) for rows in SCANNED] if self.scans else REDUCED:
            if self.serves(rows):
                yield self.case(rows, more_axes)

    def draw(self, rng: np.random.Generator) -> Case:
        while not self.serves(rows := random_rows(rng)):
            pass
        return self.case(rows)

    def suite(self) -> Suite:
        """A module's `TARGETS`, `cases` and `draw`."""
        return TARGETS, self.cases, self.draw


def axis_by_axis(function: Callable[[Any, int], Any], x: Any, axes: Axes) -> Any:
    """For a peer that reduces only one axis at a time."""
    return function(x, axes) if isinstance(axes, int) else reduce(function, sorted(axes)[::-1], x)
