# `make generate` writes this file.
from collections.abc import Sequence
from typing import Literal, SupportsIndex

from oarlock._types import DType, Floats, Ints, T

def letterbox(
    images: T | Sequence[T],
    size: Ints,
    *,
    mode: Literal["center", "corner", "stretch"] = "center",
    fill: Ints = 114,
    swap_rb: bool = False,
    mean: Floats = 0.0,
    scale: Floats | None = None,
    layout: Literal["NCHW", "NHWC"] = "NCHW",
    dtype: DType = "float32",
    channels: SupportsIndex | None = None,
    upscale: bool = True,
    round_down: bool = False,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
