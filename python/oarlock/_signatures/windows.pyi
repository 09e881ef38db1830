# `make generate` writes this file.
from oarlock._types import Ints, T

def max_pool2d_with_index(
    x: T,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    padding_algorithm: str = "EXPLICIT",
    *,
    out: tuple[T | None, T | None] | None = None,
) -> tuple[T, T]: ...
def avg_pool2d_grad(
    x: T,
    out_grad: T,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    padding_algorithm: str = "EXPLICIT",
    *,
    out: T | None = None,
) -> T: ...
def adaptive_avg_pool2d_grad(
    x: T, out_grad: T, data_format: str = "NCHW", *, out: T | None = None
) -> T: ...
