# `make generate` writes this file.
from typing import SupportsIndex

from oarlock._types import T

def sort(
    x: T,
    axis: SupportsIndex = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    out: T | None = None,
) -> T: ...
def argsort(
    x: T,
    axis: SupportsIndex = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    out: T | None = None,
) -> T: ...
def topk(
    x: T,
    k: SupportsIndex,
    axis: SupportsIndex | None = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
def kthvalue(
    x: T,
    k: SupportsIndex,
    axis: SupportsIndex | None = -1,
    keepdim: bool = False,
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
