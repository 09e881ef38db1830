from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import cupy, paddle, torch
from bench.rows import BOTH, CPU, GPU, Rows, log_uniform, random_dtype

TARGETS = {"cpu": Target(ratio=20), "cuda": Target(ratio=2.5, copy=0.85)}


@dataclass(frozen=True)
class Search:
    queries: int
    length: int
    dtype: str = "float32"
    form: str = ""  # "sorted queries", "float64 queries", "sorter" or "stepped"
    rows: int = 1
    data: str = "random"

    def __str__(self) -> str:
        rows = f"{self.rows:,} rows, " if self.rows > 1 else ""
        data = f" {self.data}" if self.data != "random" else ""
        return f"{rows}{self.queries:,} in {self.length:,} {self.dtype}{data} {self.form}".strip()

    def inputs(self, rng: np.random.Generator) -> list[Any]:
        rows = (self.rows,) if self.rows > 1 else ()
        table = Rows((*rows, self.length), self.dtype, data=self.data).draw(rng)
        dtype = "float64" if self.form == "float64 queries" else self.dtype
        values = Rows((*rows, self.queries), dtype, data=self.data).draw(rng)
        if self.form == "sorted queries":
            values.sort()
        if self.form == "sorter":
            return [table, values, table.argsort()]
        table.sort()
        return [table.repeat(2, -1)[..., ::2] if self.form == "stepped" else table, values]

    def contest(self, rng: np.random.Generator) -> Contest:
        inputs = self.inputs(rng)
        peers: dict[str, Contestant] = {
            "torch": lambda t, v, s=None: torch.searchsorted(t, v, sorter=s),
            "paddle": lambda t, v, s=None: paddle.searchsorted(t, v, sorter=s),
        }
        if self.rows == 1 and self.dtype != "bfloat16":
            peers["numpy"] = lambda t, v, s=None: t.searchsorted(v, "left", s)
            if self.form != "sorter":  # CuPy has none
                peers["cupy"] = lambda t, v: cupy.searchsorted(t, v)
        rows_read = inputs[0].nbytes if self.rows > 1 else 0
        return Contest(
            inputs,
            lambda t, v, s=None: oarlock.searchsorted(t, v, sorter=s),
            Rows((), self.dtype).able(peers),
            moved_bytes=rows_read + inputs[1].nbytes + 8 * inputs[1].size,
        )

    def case(self, devices: tuple[str, ...] = BOTH, tiny: bool = False) -> Case:
        return Case(str(self), self.contest, devices, tiny)


def cases() -> Iterator[Case]:
    yield Search(4, 8).case(tiny=True)
    for devices, many in [(CPU, 1_000_000), (GPU, 16_000_000)]:
        for search in [
            Search(10_000, 1_000),
            Search(many, 4),
            Search(many, 255, "float16"),
            Search(many, 1_000),
            Search(many, 1_000, form="float64 queries"),
            Search(many, 30_000, "float64"),
            Search(many, 1_000_000),
            Search(many, 1_000_000, "int64"),
            Search(many, 1_000_000, form="sorted queries"),
            Search(many // 4, 1_000_000, form="sorter"),
            Search(1_000, 30_000_000, "int32"),
            Search(many // 4, 30_000_000, "int32"),
        ]:
            yield search.case(devices)
        for length, queries in [(8, 1), (16, 16), (64, 128), (1_000, 100), (50_000, 50_000)]:
            yield Search(queries, length, rows=many // max(length, queries)).case(devices)


def draw(rng: np.random.Generator) -> Case:
    queries, rows = log_uniform(rng, 100, 5_000_000), 1
    if rng.random() < 0.3:
        rows = log_uniform(rng, 2, min(queries, 1_000_000))
    length, dtype = log_uniform(rng, 2, 10_000_000 // rows), random_dtype(rng)
    forms = ["sorted queries", "sorter", "stepped"] + ["float64 queries"] * (dtype == "float32")
    form = str(rng.choice(forms)) if rng.random() < 0.35 else ""
    data = str(rng.choice(["random", "random", "random", "skewed", "few"]))
    return Search(queries // rows, length, dtype, form, rows, data).case()
