"""What a loaded PyTorch is doing on this thread: autocast, tracing and forward mode."""

import functools
import sys
from typing import Any

from oarlock._private_names import works


def autocast(arguments: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments with the halves that are under PyTorch's autocast as f32; None without any."""
    torch = sys.modules["torch"]
    halves = []

    def widen(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [widen(item) for item in value]
        if (
            isinstance(value, torch.Tensor)
            and value.dtype in (torch.float16, torch.bfloat16)
            and torch.is_autocast_enabled(value.device.type)
        ):
            halves.append(value)
            return value.float()
        return value

    widened = {name: value if name == "out" else widen(value) for name, value in arguments.items()}
    return widened if halves else None


def has_tangent(tensor: Any) -> bool:
    return sys.modules["torch"].autograd.forward_ad.unpack_dual(tensor).tangent is not None


# The dispatch keys of torch.jit.trace, of tracing before dispatch, and of every TorchDispatchMode.
WATCH_KEYS = ("Tracer", "PreDispatch", "Python")


def _is_on(key: str) -> bool:
    core = sys.modules["torch"]._C
    included: bool = core._dispatch_tls_is_dispatch_key_included(key)
    return included and not core._dispatch_tls_is_dispatch_key_excluded(key)


def is_watched() -> bool:
    return any(map(_is_on, WATCH_KEYS))


def is_traced() -> bool:
    """Whether PyTorch is recording this thread's operators into a graph."""
    core = sys.modules["torch"]._C
    proxies = core._get_dispatch_mode(core._TorchDispatchModeKey.PROXY)
    return proxies is not None or _is_on("Tracer") or _is_on("PreDispatch")


@functools.cache
def forward_mode() -> dict[str, Any]:
    """Where `_current_level` is -1 while no tensor can have a tangent."""
    module = sys.modules["torch"].autograd.forward_ad

    def is_kept() -> bool:
        enter = module.enter_dual_level.__code__
        return type(module._current_level) is int and "_current_level" in enter.co_names

    return vars(module) if works("forward_ad._current_level", is_kept) else {"_current_level": 0}
