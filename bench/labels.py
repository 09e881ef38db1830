"""Inputs for the cases of unique, unique_consecutive and bincount."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.rows import log_uniform


@dataclass(frozen=True)
class Labels:
    """Values from 0 up to `distinct`, in runs as long as `run`, as a map of classes has."""

    shape: tuple[int, ...]
    dtype: str
    distinct: int
    run: int = 1

    def __str__(self) -> str:
        runs = f" in runs of {self.run}" * (self.run > 1)
        return f"{'x'.join(map(str, self.shape))} {self.dtype}, {self.distinct} values{runs}"

    def draw(self, rng: np.random.Generator) -> Any:
        count = int(np.prod(self.shape))
        x = np.repeat(rng.integers(0, self.distinct, count // self.run + 1), self.run)[:count]
        return x.reshape(self.shape).astype(self.dtype)


def random_labels(rng: np.random.Generator, *dtypes: str) -> Labels:
    count, dtype = log_uniform(rng, 1_000, 4_000_000), str(rng.choice(dtypes))
    distinct = log_uniform(rng, 2, 256 if dtype == "uint8" else count)
    return Labels((count,), dtype, distinct, int(rng.choice([1, 1, 4, 200])))
