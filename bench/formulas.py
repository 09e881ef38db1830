"""The cases of every operator that is an elementwise formula, against its namesakes."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import oarlock
from bench.contest import Case, Contest, Contestant, Target
from bench.frameworks import torch
from bench.layouts import Shape, draw_tensor, pattern
from oarlock import _core
from oarlock._descriptors import OPTIONAL

# OAR_PARAM_PROMOTED, and with it OAR_PARAM_IN_PLACE and OAR_PARAM_SHAPES.
PROMOTED = 64
OPERAND = PROMOTED | 1 << 16 | 1 << 18
MODULES = {
    "numpy": ["numpy"],
    "cupy": ["cupy"],
    "torch": ["torch", "torch.nn.functional"],
    "paddle": ["paddle", "paddle.nn.functional"],
}
# Where NumPy's or PyTorch's name is not Paddle's.
ALIASES = {
    "neg": "negative",
    "less_than": "less",
    "greater_than": "greater",
    "atan2": "arctan2",
    "pow": "power",
    "bitwise_not": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
}
# PyTorch has these under another form. Its `equal` compares whole tensors.
TORCH_FORMS: dict[str, Callable[..., Any]] = {
    "equal": lambda x, y: x == y,
    "trunc_divide": lambda x, y: x.div(y, rounding_mode="trunc"),
    "scale": lambda x, scale, bias: x * scale + bias,
}
# Arguments after the tensors.
NUMBERS = {"clip": (1, 3), "scale": (3, 1)}
POSITIVE = ("sqrt", "rsqrt", "log", "log1p", "log2", "pow")
NONZERO = ("reciprocal", "divide", "floor_divide", "trunc_divide", "remainder")


def is_formula(operator: str) -> bool:
    return any(flags & OPERAND == OPERAND for _, _, flags, *_ in _core.list_params(operator))


@dataclass(frozen=True)
class Operands:
    """The last of several operands has `last_shape`, where that is given."""

    shape: Shape
    dtype: str
    last_shape: Shape | None = None
    layout: str = "dense"

    def __str__(self) -> str:
        last = f" with {'x'.join(map(str, self.last_shape))}" if self.last_shape else ""
        layout = f" {self.layout}" * (self.layout != "dense")
        return f"{'x'.join(map(str, self.shape))} {self.dtype}{last}{layout}"


@cache
def namesake(library: str, operator: str) -> Callable[..., Any] | None:
    if library == "torch" and operator in TORCH_FORMS:
        return TORCH_FORMS[operator]
    modules = list(map(importlib.import_module, MODULES[library]))
    names = operator, ALIASES.get(operator, operator)
    return next((getattr(m, name) for name in names for m in modules if hasattr(m, name)), None)


def peer(library: str, operator: str, layout: str) -> Contestant:
    def call(*operands: Any) -> Any:
        function = namesake(library, operator)
        assert function, f"{library} has no {operator}"
        result = function(*operands, *NUMBERS.get(operator, ()))
        # NumPy, CuPy and PyTorch would keep a permuted input's order, and so move less.
        if layout != "permuted":
            return result
        return result.copy("C") if library in ("numpy", "cupy") else result.contiguous()

    return call


@cache
def compiled(operator: str, operands: Operands) -> Any:
    torch.compiler.reset()  # it stops compiling a function that has met many shapes
    function = namesake("torch", operator)
    assert function
    numbers = NUMBERS.get(operator, ())
    return torch.compile(lambda *tensors: function(*tensors, *numbers).contiguous(), dynamic=False)


class Formula:
    """Stands for a module of `bench.cases`."""

    def __init__(self, operator: str) -> None:
        self.TARGETS = {"cpu": Target(ratio=2, copy=0.85), "cuda": Target(copy=0.9)}
        self.operator = operator
        params = _core.list_params(operator)
        self.tensors = [
            name for name, kind, flags, *_ in params if kind == "tensor" and not flags & OPTIONAL
        ]
        self.dtypes = {dtype for kernel in oarlock.kernels(operator) for dtype in kernel.dtypes}
        self.usual = "float32" if "float32" in self.dtypes else "int32"

    def peers(self, operands: Operands) -> dict[str, Contestant]:
        libraries = ["torch"]
        if operands.dtype != "bfloat16" and namesake("numpy", self.operator):
            libraries += ["numpy", "cupy"]
        if operands.dtype in ("float32", "float64", "int32", "int64") and (
            self.operator != "trunc_divide"  # Paddle has no function of this name
        ):
            libraries += ["paddle"]
        peers = {name: peer(name, self.operator, operands.layout) for name in libraries}
        return {**peers, "torch compiled": lambda *xs: compiled(self.operator, operands)(*xs)}

    def contest(self, operands: Operands, rng: np.random.Generator) -> Contest:
        inputs = []
        for position, name in enumerate(self.tensors):
            is_last = 0 < position == len(self.tensors) - 1
            if is_last and operands.last_shape:
                values = pattern(operands.last_shape, operands.dtype, rng)
            else:
                values = pattern(operands.shape, operands.dtype, rng, operands.layout)
            if name == "condition":
                values = values > 127
            elif "float" in operands.dtype:
                values /= np.array(32, operands.dtype)
                values -= np.array(0 if self.operator in POSITIVE else 4, operands.dtype)
            elif is_last and self.operator.endswith("shift"):
                values %= 8
            if self.operator in POSITIVE + NONZERO:
                values[values == 0] = 1
            inputs.append(values)
        function, numbers = getattr(oarlock, self.operator), NUMBERS.get(self.operator, ())
        ours = (lambda x: function(x, *numbers)) if numbers else function
        moved = sum(values.nbytes for values in inputs) + ours(*inputs).nbytes
        tolerance = 1e-2 if operands.dtype.endswith("float16") else 1e-5
        tolerance *= "float" in operands.dtype
        return Contest(inputs, ours, self.peers(operands), moved, rtol=tolerance, atol=tolerance)

    def case(self, operands: Operands, tiny: bool = False) -> Case:
        return Case(str(operands), partial(self.contest, operands), tiny=tiny)

    def cases(self) -> Iterator[Case]:
        yield self.case(Operands((4, 6), self.usual), tiny=True)
        for operands in [
            Operands((1, 64, 56, 56), self.usual),
            Operands((32, 64, 112, 112), self.usual),
            Operands((32, 64, 112, 112), "float16"),
            Operands((16, 1080, 1920, 3), "uint8"),
            Operands((32, 256, 56, 56), "bfloat16", (256, 1, 1)),
            Operands((128, 2048, 7, 7), "float32", (2048, 1, 1)),
            Operands((2160, 3840, 3), "float32", (3,)),
            Operands((4096, 4096), "float32", None, "cropped"),
        ]:
            if operands.dtype in self.dtypes and (len(self.tensors) > 1 or not operands.last_shape):
                yield self.case(operands)

    def draw(self, rng: np.random.Generator) -> Case:
        shape, dtype, layout = draw_tensor(rng)
        last_shape = tuple(extent if rng.random() < 0.5 else 1 for extent in shape)
        broadcasts = len(self.tensors) > 1 and rng.random() < 0.5
        dtype = dtype if dtype in self.dtypes else self.usual
        return self.case(Operands(shape, dtype, last_shape if broadcasts else None, layout))
