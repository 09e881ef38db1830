"""The peers' libraries, imported at first use, and moving arrays into and out of them."""

import importlib
import importlib.util
from typing import Any

import ml_dtypes
import numpy as np

import oarlock


class _Lazy:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = getattr(importlib.import_module(self._module), name)
        setattr(self, name, value)  # so that a timed call pays no more than for a module
        return value


torch: Any = _Lazy("torch")
torchvision: Any = _Lazy("torchvision")
paddle: Any = _Lazy("paddle")
cupy: Any = _Lazy("cupy")
cv2: Any = _Lazy("cv2")
onnx: Any = _Lazy("onnx")
onnxruntime: Any = _Lazy("onnxruntime")

# Library: its module, the framework whose arrays it takes, and where it runs.
LIBRARIES = {
    "numpy": ("numpy", "numpy", {"cpu"}),
    "opencv": ("cv2", "numpy", {"cpu"}),
    "onnxruntime": ("onnxruntime", "numpy", {"cpu"}),
    "paddle": ("paddle", "paddle", {"cpu"}),
    "torch": ("torch", "torch", {"cpu", "cuda"}),
    "torchvision": ("torchvision", "torch", {"cpu", "cuda"}),
    "cupy": ("cupy", "cupy", {"cuda"}),
}


def libraries_for(device: str) -> list[str]:
    return [name for name, (_, _, devices) in LIBRARIES.items() if device in devices]


def is_installed(library: str) -> bool:
    return importlib.util.find_spec(LIBRARIES[library][0]) is not None


def set_threads(libraries: list[str], threads: int) -> None:
    oarlock.set_num_threads(threads)
    if "torch" in libraries or "torchvision" in libraries:
        torch.set_num_threads(threads)
    if "opencv" in libraries:
        cv2.setNumThreads(threads)


def version_of(library: str) -> str:
    return str(importlib.import_module(LIBRARIES[library][0]).__version__)


def framework_of(peer: str) -> str:
    return LIBRARIES[peer.split()[0]][1]


def convert(value: Any, framework: str, device: str) -> Any:
    """A copy in the framework's own memory, with its axes in the same order of strides."""
    if isinstance(value, list):
        return [convert(item, framework, device) for item in value]
    if framework == "numpy" or not isinstance(value, np.ndarray):
        return value
    order = np.argsort([-abs(stride) for stride in value.strides], kind="stable")
    if value.flags.c_contiguous:
        order = np.arange(value.ndim)
    dense, back = np.array(value.transpose(order), order="C"), np.argsort(order).tolist()
    if framework == "cupy":
        return cupy.asarray(dense).transpose(back)
    is_bf16 = value.dtype == ml_dtypes.bfloat16
    if framework == "paddle":  # which reads uint16 as bfloat16
        tensor = paddle.to_tensor(dense.view(np.uint16) if is_bf16 else dense)
        return tensor if value.flags.c_contiguous else tensor.transpose(back)
    tensor = torch.from_numpy(dense.view(np.int16) if is_bf16 else dense).to(device, copy=True)
    return (tensor.view(torch.bfloat16) if is_bf16 else tensor).permute(back)


def to_numpy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [to_numpy(item) for item in value]
    framework = type(value).__module__.partition(".")[0]
    if framework == "cupy":
        return value.get()
    if framework in ("torch", "paddle"):
        if "bfloat16" in str(value.dtype).lower():
            return value.float().cpu().numpy().astype(ml_dtypes.bfloat16)
        return value.cpu().numpy()
    return value
