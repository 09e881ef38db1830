# `make generate` writes this file.
from typing import SupportsIndex

from oarlock._types import DType, Ints, T

def softmax(
    x: T, axis: SupportsIndex = -1, dtype: DType | None = None, *, out: T | None = None
) -> T: ...
def log_softmax(
    x: T, axis: SupportsIndex = -1, dtype: DType | None = None, *, out: T | None = None
) -> T: ...
def layer_norm(
    x: T,
    normalized_shape: Ints,
    weight: T | None = None,
    bias: T | None = None,
    epsilon: float = 1e-05,
    *,
    out: T | None = None,
) -> T: ...
def group_norm(
    x: T,
    num_groups: SupportsIndex,
    epsilon: float = 1e-05,
    weight: T | None = None,
    bias: T | None = None,
    data_format: str = "NCHW",
    *,
    out: T | None = None,
) -> T: ...
def rms_norm(
    input: T,
    normalized_shape: Ints,
    weight: T | None = None,
    eps: float = 1e-05,
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
