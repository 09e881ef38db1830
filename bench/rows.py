"""Inputs for the cases of sort, argsort, topk and kthvalue."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.contest import Contestant

CPU, GPU, BOTH = ("cpu",), ("cuda",), ("cpu", "cuda")
ADVERSE = ("sorted", "reversed", "equal", "few")


@dataclass(frozen=True)
class Rows:
    shape: tuple[int, ...]
    dtype: str = "float32"
    axis: int = -1
    data: str = "random"
    view: str = "dense"

    def __str__(self) -> str:
        axis = f" axis {self.axis}" if self.axis != -1 else ""
        data = f" {self.data}" if self.data != "random" else ""
        view = f" {self.view}" if self.view != "dense" else ""
        return f"{'x'.join(map(str, self.shape))} {self.dtype}{axis}{data}{view}"

    @property
    def length(self) -> int:
        return self.shape[self.axis]

    def draw(self, rng: np.random.Generator) -> Any:
        x = self.draw_dense(rng)
        if self.view == "transposed":
            return np.asfortranarray(x)
        if self.view == "stepped":
            return np.repeat(x, 2, -1)[..., ::2]
        if self.view == "sliced":
            return np.concatenate([x[..., :1], x], -1)[..., 1:]
        return x

    def draw_dense(self, rng: np.random.Generator) -> Any:
        dtype = np.dtype(self.dtype)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            x = rng.integers(limits.min, limits.max, self.shape, dtype, endpoint=True)
            x = x % min(1000, limits.max) if self.data == "skewed" else x
        else:
            drawn = np.float64 if dtype.itemsize == 8 else np.float32
            x = rng.standard_normal(self.shape, drawn)
            x = 1 / (1 + np.exp(6 - 2 * x)) if self.data == "skewed" else x  # a detector's scores
            x = x.astype(dtype, copy=False)
        if self.data in ("equal", "few"):
            return x.ravel()[
                rng.integers(0, 1 if self.data == "equal" else min(5, x.size), self.shape)
            ]
        if self.data in ("sorted", "reversed"):
            x.sort(self.axis)
        return np.flip(x, self.axis).copy() if self.data == "reversed" else x

    def able(self, peers: dict[str, Contestant]) -> dict[str, Contestant]:
        """Those of `peers` that have a kernel for the dtype."""
        lacking = {"cupy"} if self.dtype == "bfloat16" else set()
        if self.dtype not in ("float32", "float64", "int32", "int64"):
            lacking.add("paddle")
        return {name: call for name, call in peers.items() if name.split()[0] not in lacking}


def log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return min(int(low * ((high + 1) / low) ** rng.random()), high)


def random_dtype(rng: np.random.Generator) -> str:
    others = ["float16", "bfloat16", "float64", "int64", "int32", "int16", "uint8"]
    return "float32" if rng.random() < 0.55 else str(rng.choice(others))


def random_rows(rng: np.random.Generator) -> Rows:
    def pick(usual: str, *others: str) -> str:
        return usual if rng.random() < 0.55 else str(rng.choice(others))

    elements = log_uniform(rng, 100, 8_000_000)
    length = elements if rng.random() < 0.2 else log_uniform(rng, 2, elements)
    rows, axis = elements // length, -1
    shape: tuple[int, ...] = (rows, length)
    if rows > 1 and rng.random() < 0.3:
        inner = log_uniform(rng, 2, rows)
        shape, axis = (rows // inner, length, inner), 1
    dtype = random_dtype(rng)
    view = pick("dense", "dense", "dense", "transposed", "stepped", "sliced")
    return Rows(shape, dtype, axis, pick("random", "skewed", "skewed", *ADVERSE), view)


def assert_stable(x: Any, axis: int, values: Any, indices: Any) -> None:
    """`indices` lead to `values`, and rise among equal ones. Peers order those as they like."""
    np.testing.assert_array_equal(np.take_along_axis(x, indices, axis) == values, True)
    values, indices = np.moveaxis(values, axis, 0), np.moveaxis(indices, axis, 0)
    np.testing.assert_array_equal((values[1:] != values[:-1]) | (indices[1:] > indices[:-1]), True)
