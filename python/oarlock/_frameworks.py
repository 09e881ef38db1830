"""How each framework's tensors are read and made. The extension asks once per Python type.

A framework is imported here only after one of its tensors has been met, so it is loaded already.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from oarlock import _ops
from oarlock._core import DTYPE_NAMES, Tensor

_DLPACK_VERSION = (1, 3)
_DLPACK_CUDA, _DLPACK_ROCM = 2, 10
_CUDA_DEFAULT_STREAM = 1

Empty = Callable[[tuple[int, ...], tuple[int, ...], Any], Any]


class Framework(NamedTuple):
    """Tensors are read through the first there is of `exchange`, `describe` and `export`. Results
    come from `allocator`, or else start as oarlock.Tensor. NumPy has none of these: the extension
    uses its C API.
    """

    # DLPack's table of C functions.
    exchange: object = None
    # Where PyTorch's stable C interface is, which gives its CPU tensors a shortcut and threads.
    torch_library: bytes | None = None
    # tensor -> (address, DLPack device type, index, dtype code, shape, strides in bytes)
    describe: Callable[[Any], tuple[Any, ...]] | None = None
    # tensor -> DLPack capsule, ready on the device's default stream
    export: Callable[[Any], object] | None = None
    # tensor -> the current stream on its device, where `exchange` does not give it
    stream: Callable[[Any], int] | None = None

    # A tensor needs a gradient if its attribute `gradient_flag` is `gradient_value` while the
    # framework `is_recording`.
    gradient_flag: str | None = None
    gradient_value: bool | None = None
    is_recording: Callable[[], bool] | None = None
    # So does one that `has_tangent`, which is asked only while `forward_mode`, a module's globals,
    # has a `_current_level` other than -1.
    forward_mode: dict[str, Any] | None = None
    has_tangent: Callable[[Any], bool] | None = None
    # (operator, the arguments given) -> results. It takes over a call with float results and such
    # an input. Where there is no way to read tensors they are a tracer's, and it takes every call.
    divert: Callable[[str, dict[str, Any]], Any] | None = None
    # The arguments of a call whose dtypes were refused -> others to try instead, or None.
    amend: Callable[[dict[str, Any]], dict[str, Any] | None] | None = None

    # If either says so, `resolve(tensor, writing)` raises, or gives the tensor to use.
    is_negated: Callable[[Any], bool] | None = None
    is_conjugated: Callable[[Any], bool] | None = None
    resolve: Callable[[Any, bool], Any] | None = None
    # tensor that `exchange` refused -> the cause, where the framework's message does not name it
    diagnose: Callable[[Any], str | None] | None = None
    # tensor -> how many elements into its storage it starts, where storage can be freed under it
    storage_offset: Callable[[Any], int] | None = None

    # tensor -> empty(shape, strides, one of `dtypes`) for that tensor's device
    allocator: Callable[[Any], Empty] | None = None
    dtypes: tuple[object, ...] | None = None
    # Device memory from `allocator` may be dropped while work is queued, in a captured graph too.
    lends_workspace: bool = False
    # (oarlock.Tensor, the call's first tensor) -> the framework's tensor
    adopt: Callable[[Tensor, Any], Any] | None = None

    # Of a tensor given as out=.
    immutable: bool = False
    written: Callable[[Any], object] | None = None


def numpy_dtype(name: str) -> object:
    return import_module("numpy").dtype(
        import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
    )


def dtype_code(dtype: Any) -> int:
    """oarlock's number for a dtype's name, or for any framework's dtype."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(dtype, type):  # numpy.float32, jax.numpy.float32, float
        dtype = numpy.dtype(dtype)
    name = str(getattr(dtype, "name", dtype)).rpartition(".")[2].lower()
    name = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}.get(
        name, name
    )
    if name not in DTYPE_NAMES[1:]:
        raise TypeError(f"{dtype!r} is none of {', '.join(DTYPE_NAMES[1:])}")
    return DTYPE_NAMES.index(name)


def is_loader_worker() -> bool:
    """In a worker of its DataLoader PyTorch keeps to one thread, as the workers share the cores."""
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return worker_info is not None and worker_info() is not None


def _export(tensor: Any) -> object:
    on_cuda = tensor.__dlpack_device__()[0] == _DLPACK_CUDA
    stream = _CUDA_DEFAULT_STREAM if on_cuda else None
    try:
        return tensor.__dlpack__(stream=stream, max_version=_DLPACK_VERSION)
    except TypeError:  # a producer from before DLPack 1.0
        return tensor.__dlpack__(stream=stream)


def _recorder(engine: str) -> Callable[[str, dict[str, Any]], Any]:
    """Programs that need no gradient never import the rules."""

    @functools.cache
    def load() -> Any:
        return getattr(import_module("oarlock._autograd"), engine)()

    return lambda op, given: load().call(op, given)


def _exchange_of(cls: type) -> object:
    return getattr(cls, "__dlpack_c_exchange_api__", None)


@functools.cache
def _numpy() -> Framework:
    return Framework()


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


@functools.cache
def _torch() -> Framework:
    torch = sys.modules["torch"]
    # What compiled graphs allocate with: ordinary tensors, without the dispatcher's cost. DLPack's
    # allocator gives tensors that cannot be resized and that record_stream() does not protect.
    direct = getattr(getattr(torch._C, "_dynamo", None), "guards", None)

    def allocator(like: Any) -> Empty:
        device = like.device

        def anywhere(shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
            return torch.empty_strided(shape, strides, dtype=dtype, device=device)

        on_current: Empty = getattr(direct, f"_empty_strided_{device.type}", anywhere)
        if device.type == "cpu":
            return on_current
        if device.type != "cuda":
            return anywhere
        if torch.cuda.device_count() == 1:
            return on_current
        return lambda *layout: (
            on_current if torch.cuda.current_device() == device.index else anywhere
        )(*layout)

    def resolve(tensor: Any, writing: bool) -> Any:
        if writing:
            raise ValueError("it is lazily conjugated or negated")
        return tensor.resolve_conj().resolve_neg()

    def diagnose(tensor: Any) -> str | None:
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return "is under a torch.func transform, such as vmap or grad, and has no plain memory"
        if tensor.is_nested:
            return "is nested; pass its to_padded_tensor() or each of its unbind()"
        if tensor.layout != torch.strided:
            return f"has the layout {tensor.layout}; pass its to_dense()"
        return None

    if _exchange_of(torch.Tensor) is None:
        raise TypeError(f"oarlock needs PyTorch 2.10 or later, not {torch.__version__}")
    return Framework(
        exchange=_exchange_of(torch.Tensor),
        torch_library=os.fsencode(os.path.join(torch.__path__[0], "lib", "libtorch_cpu.so")),
        gradient_flag="requires_grad",
        gradient_value=True,
        is_recording=torch.is_grad_enabled,
        forward_mode=vars(torch.autograd.forward_ad),
        has_tangent=has_tangent,
        divert=_recorder("torch_engine"),
        amend=autocast,
        is_negated=torch.Tensor.is_neg,
        is_conjugated=torch.Tensor.is_conj,
        resolve=resolve,
        diagnose=diagnose,
        storage_offset=torch.Tensor.storage_offset,
        allocator=allocator,
        dtypes=tuple(getattr(torch, name, None) for name in DTYPE_NAMES),
        lends_workspace=True,
        written=torch.autograd.graph.increment_version,
    )


@functools.cache
def _paddle() -> Framework:
    paddle = sys.modules["paddle"]

    # Importing our own memory through DLPack would take half as long. But Paddle finds the deleter
    # by address and under a lock, so freeing such a tensor after from_dlpack(tensor) deadlocks.
    def allocator(like: Any) -> Empty:
        empty, place = paddle._C_ops.empty, like.place
        return lambda shape, strides, dtype: empty(shape, dtype, place)

    if _exchange_of(paddle.Tensor) is None:
        raise TypeError(f"oarlock needs Paddle 3.3 or later, not {paddle.__version__}")
    return Framework(
        exchange=_exchange_of(paddle.Tensor),
        gradient_flag="stop_gradient",
        gradient_value=False,
        is_recording=paddle.is_grad_enabled,
        divert=_recorder("paddle_engine"),
        allocator=allocator,
        # paddle.uint16 is another name for bfloat16.
        dtypes=tuple(None if n == "uint16" else getattr(paddle, n, None) for n in DTYPE_NAMES),
        written=paddle.Tensor._bump_inplace_version,
    )


@functools.cache
def _cupy() -> Framework:
    cupy = sys.modules["cupy"]
    cuda = cupy.cuda
    device_type = _DLPACK_ROCM if cuda.runtime.is_hip else _DLPACK_CUDA
    code_of = functools.cache(dtype_code)
    dtype_of = functools.cache(numpy_dtype)

    # CuPy's __dlpack__ asks the driver about the pointer, and divides negative strides unsigned.
    def describe(array: Any) -> tuple[Any, ...]:
        data = array.data
        code = code_of(array.dtype)
        return data.ptr, device_type, data.device_id, code, array.shape, array.strides

    def stream(array: Any) -> int:
        pointer: int = cuda.get_current_stream(array.data.device_id).ptr
        return pointer

    def allocator(like: Any) -> Empty:
        index = like.data.device_id

        def empty(shape: tuple[int, ...], strides: tuple[int, ...], name: str) -> Any:
            if cuda.runtime.getDevice() == index:
                return cupy.ndarray(shape, dtype_of(name))
            with cuda.Device(index):
                return cupy.ndarray(shape, dtype_of(name))

        return empty

    # It lends no workspace: its pool would hand that out again while a captured graph uses it.
    return Framework(describe=describe, stream=stream, allocator=allocator, dtypes=DTYPE_NAMES)


@functools.cache
def _jax() -> Framework:
    jax, numpy = sys.modules["jax"], sys.modules["numpy"]
    from_dlpack = import_module("jax.dlpack").from_dlpack
    copy_and_token = jax.jit(lambda array: (jax.numpy.copy(array), jax.numpy.zeros(())))

    # from_dlpack's last step, which takes an eighth of its time. It is private, so it is optional.
    unpack = getattr(sys.modules.get("jaxlib._jax"), "dlpack_managed_tensor_to_buffer", None)
    narrowed = {
        "int64": "int32",
        "uint64": "uint32",
        "float64": "float32",
        "complex128": "complex64",
    }

    def adopt(result: Tensor, like: Any) -> Any:
        if result.place == "cpu":
            if result.dtype in narrowed and not jax.config.jax_enable_x64:
                result = _ops.cast(result, narrowed[result.dtype])
            if unpack:
                with contextlib.suppress(TypeError):
                    return unpack(result.__dlpack__(), like.device, None)
            return from_dlpack(result, device=like.device)
        if 0 in result.shape:
            return jax.device_put(numpy.empty(result.shape, numpy_dtype(result.dtype)), like.device)
        shared = from_dlpack(result, device=like.device)
        # JAX hides its stream, and reuses memory in that stream's order. A copy there makes it wait
        # for the kernel, which keeps the inputs safe, and gives a result whose lifetime JAX knows.
        owned, token = copy_and_token(shared)
        _keeper(os.getpid()).submit(lambda _: token.block_until_ready(), result)
        return owned

    return Framework(export=_export, adopt=adopt, immutable=True)


@functools.cache
def _keeper(process: int) -> Any:
    """The thread that holds memory until a framework has finished with it."""
    return import_module("concurrent.futures").ThreadPoolExecutor(1, "oarlock")


def _inherits(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(cls, base)


@functools.cache
def _other(package: str) -> Framework:
    return Framework(export=_export)


def framework_of(cls: type) -> Framework | None:
    """None if instances of `cls` are no tensors."""
    if _inherits(cls, "numpy.ma", "MaskedArray"):
        raise TypeError("it is a masked array, whose mask would be lost; pass its filled() or data")
    if _inherits(cls, "numpy", "ndarray") or _inherits(cls, "numpy", "generic"):
        return _numpy()
    if _inherits(cls, "torch", "Tensor"):
        if _inherits(cls, "torch._subclasses.fake_tensor", "FakeTensor") or _inherits(
            cls, "torch._subclasses.functional_tensor", "FunctionalTensor"
        ):
            return Framework(divert=import_module("oarlock.torch._library").dispatch)
        plain = sys.modules["torch"].Tensor
        if getattr(cls, "__torch_dispatch__", None) is not plain.__torch_dispatch__:
            raise TypeError(f"{cls.__name__} has its own __torch_dispatch__, so no plain memory")
        return _torch()
    if _inherits(cls, "paddle", "Tensor"):
        return _paddle()
    if _inherits(cls, "cupy", "ndarray"):
        return _cupy()
    if _inherits(cls, "jax.core", "Tracer"):
        raise TypeError("it is being traced by JAX, and has no data yet")
    if _inherits(cls, "jax", "Array"):
        return _jax()
    if hasattr(cls, "__dlpack__") and hasattr(cls, "__dlpack_device__"):
        return _other(cls.__module__.partition(".")[0])
    return None
