"""Operator kernels for vision models, on the tensors of NumPy, PyTorch, Paddle, CuPy and JAX.

Tensors go in without a copy and come back as the same kind, on the same device, ordered on that
framework's current stream.
"""

import builtins as _builtins

from oarlock import _core, _imports, _ops
from oarlock._core import FallbackWarning as FallbackWarning
from oarlock._core import Tensor as Tensor
from oarlock._core import cpu_isa as cpu_isa
from oarlock._core import fallback_count as fallback_count
from oarlock._core import load_plugin as load_plugin
from oarlock._core import num_threads as num_threads
from oarlock._core import set_fallback as set_fallback
from oarlock._core import set_num_threads as set_num_threads
from oarlock._core import synchronize as synchronize
from oarlock._core import to as to
from oarlock._paths import get_cmake_dir as get_cmake_dir
from oarlock._paths import get_include as get_include
from oarlock._paths import get_pkgconfig_dir as get_pkgconfig_dir

__version__: str = _core.VERSION

# Modules that are imported at first use, as `typing` alone takes longer to import than all of the
# rest. Each name is also imported below, for type checkers.
#
# An operator whose Python signature differs from its descriptor has a wrapper, which calls
# `_ops.NAME`: list it in both places. `make generate` writes the stub of any other operator.
_HOMES = {
    "Detections": "_detect",
    "Device": "_registry",
    "Head": "_detect",
    "Kernel": "_registry",
    "Plugin": "_registry",
    "Selection": "_registry",
    "adaptive_avg_pool2d": "_windows",
    "add": "_elementwise",
    "avg_pool2d": "_windows",
    "bincount": "_selection",
    "box_coder": "_boxes",
    "call": "_registry",
    "detect": "_detect",
    "devices": "_registry",
    "distribute_fpn_proposals": "_roi",
    "divide": "_elementwise",
    "full": "_movement",
    "generate_proposals": "_suppression",
    "heads": "_detect",
    "index_add": "_indexing",
    "kernels": "_registry",
    "matrix_nms": "_suppression",
    "max_pool2d": "_windows",
    "median": "_selection",
    "nonzero": "_selection",
    "norm": "_reduce",
    "operators": "_registry",
    "plugins": "_registry",
    "repeat_interleave": "_movement",
    "select": "_registry",
    "subtract": "_elementwise",
    "unique": "_selection",
    "unique_consecutive": "_selection",
    "where": "_elementwise",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oarlock._boxes import box_coder as box_coder
    from oarlock._detect import Detections as Detections
    from oarlock._detect import Head as Head
    from oarlock._detect import detect as detect
    from oarlock._detect import heads as heads
    from oarlock._elementwise import add as add
    from oarlock._elementwise import divide as divide
    from oarlock._elementwise import subtract as subtract
    from oarlock._elementwise import where as where
    from oarlock._indexing import index_add as index_add
    from oarlock._movement import full as full
    from oarlock._movement import repeat_interleave as repeat_interleave
    from oarlock._reduce import norm as norm
    from oarlock._registry import Device as Device
    from oarlock._registry import Kernel as Kernel
    from oarlock._registry import Plugin as Plugin
    from oarlock._registry import Selection as Selection
    from oarlock._registry import call as call
    from oarlock._registry import devices as devices
    from oarlock._registry import kernels as kernels
    from oarlock._registry import operators as operators
    from oarlock._registry import plugins as plugins
    from oarlock._registry import select as select
    from oarlock._roi import distribute_fpn_proposals as distribute_fpn_proposals
    from oarlock._selection import bincount as bincount
    from oarlock._selection import median as median
    from oarlock._selection import nonzero as nonzero
    from oarlock._selection import unique as unique
    from oarlock._selection import unique_consecutive as unique_consecutive
    from oarlock._signatures import *  # noqa: F403
    from oarlock._suppression import generate_proposals as generate_proposals
    from oarlock._suppression import matrix_nms as matrix_nms
    from oarlock._windows import adaptive_avg_pool2d as adaptive_avg_pool2d
    from oarlock._windows import avg_pool2d as avg_pool2d
    from oarlock._windows import max_pool2d as max_pool2d
else:
    del TYPE_CHECKING
    _PUBLIC = {name for name in {*globals(), *_HOMES, *_core.list_ops()} if name[0] != "_"}
    # `from oarlock import *` must not replace built-ins such as `max`.
    __all__ = sorted(_PUBLIC - {*vars(_builtins)})

    def __dir__():
        return sorted({*globals(), *_PUBLIC})

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(f"module 'oarlock' has no attribute {name!r}")
        home = _imports.load(f"oarlock.{_HOMES[name]}") if name in _HOMES else _ops
        return globals().setdefault(name, getattr(home, name))
