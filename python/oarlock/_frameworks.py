"""How each framework's tensors are read and made. The extension asks once per Python type.

A framework is imported here only after one of its tensors has been met, so it is loaded already.
"""

import _thread
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from oarlock import _ops
from oarlock._core import DTYPE_NAMES, Tensor, make_element, to
from oarlock._descriptors import PROMOTED, describe
from oarlock._imports import load
from oarlock._private_names import works
from oarlock._torch_state import (
    WATCH_KEYS,
    autocast,
    forward_mode,
    has_tangent,
    is_traced,
    is_watched,
)

_DLPACK_VERSION = (1, 3)
_DLPACK_CUDA, _DLPACK_ROCM = 2, 10
_CUDA_DEFAULT_STREAM = 1
# What JAX holds instead without jax_enable_x64.
_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}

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
    # It also takes every call while a tracer or another observer of operators `is_watched`. With
    # `torch_library`, that is asked only while one of these dispatch keys is on.
    is_watched: Callable[[], bool] | None = None
    watch_keys: bytes | None = None
    is_traced: Callable[[], bool] | None = None
    # The arguments of a call whose dtypes were refused -> others to try instead, or None.
    amend: Callable[[dict[str, Any]], dict[str, Any] | None] | None = None

    # If either says so, or a tensor has no storage, `resolve(tensor, writing)` raises, or gives the
    # tensor to use.
    is_negated: Callable[[Any], bool] | None = None
    is_conjugated: Callable[[Any], bool] | None = None
    resolve: Callable[[Any, bool], Any] | None = None
    # False for at least those tensors on which `exchange` would crash.
    is_readable: Callable[[Any], bool] | None = None
    # such a tensor, or one that `exchange` refused -> the cause, or None if there is none to add
    diagnose: Callable[[Any], str | None] | None = None
    # tensor -> how many elements into its storage it starts, where storage can be freed under it
    storage_offset: Callable[[Any], int] | None = None

    # tensor -> empty(shape, strides, one of `dtypes`) for that tensor's device
    allocator: Callable[[Any], Empty] | None = None
    dtypes: tuple[object, ...] | None = None
    # Device memory from `allocator` may be dropped while work is queued, in a captured graph too.
    lends_workspace: bool = False
    # (oarlock.Tensor, the call's first tensor, its operator, the elements of all its tensors) ->
    # the framework's tensor
    adopt: Callable[[Tensor, Any, str, int], Any] | None = None

    # Of a tensor given as out=.
    immutable: bool = False
    written: Callable[[Any], object] | None = None


def numpy_dtype(name: str) -> object:
    return load("numpy").dtype(load("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def default_like() -> object:
    """What the result of a call without tensors is like: an array, if there is NumPy."""
    element = make_element("bool")
    try:
        return element.numpy()
    except ImportError:
        return element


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


def _export(tensor: Any) -> object:
    on_cuda = tensor.__dlpack_device__()[0] == _DLPACK_CUDA
    stream = _CUDA_DEFAULT_STREAM if on_cuda else None
    try:
        return tensor.__dlpack__(stream=stream, max_version=_DLPACK_VERSION)
    except TypeError:  # a producer from before DLPack 1.0
        return tensor.__dlpack__(stream=stream)


def _once(make: Callable[..., Framework]) -> Callable[..., Framework]:
    """Frameworks are compared by identity, and functools.cache may give two threads two results."""
    made: dict[tuple[str, ...], Framework] = {}
    return functools.wraps(make)(lambda *key: made.get(key) or made.setdefault(key, make(*key)))


def _recorder(engine: str) -> Callable[[str, dict[str, Any]], Any]:
    """Programs that need no gradient never import the rules."""
    find = functools.cache(lambda: getattr(load("oarlock._autograd"), engine)())
    return lambda op, given: find().call(op, given)


def _exchange_of(cls: type) -> object:
    return getattr(cls, "__dlpack_c_exchange_api__", None)


@_once
def _numpy() -> Framework:
    return Framework()


@_once
def _torch() -> Framework:
    torch = sys.modules["torch"]

    # What compiled graphs allocate with: ordinary tensors, without the dispatcher's cost. DLPack's
    # allocator gives tensors that cannot be resized and that record_stream() does not protect.
    @functools.cache
    def direct(kind: str) -> Empty | None:
        name = f"_empty_strided_{kind}"

        def find() -> Any:
            return getattr(torch._C._dynamo.guards, name)

        def probe() -> bool:
            made = find()((2, 3), (3, 1), torch.int16)
            found = made.shape, made.stride(), made.dtype, made.device.type
            return bool(found == ((2, 3), (3, 1), torch.int16, kind))

        return find() if kind in ("cpu", "cuda") and works(f"PyTorch's {name}", probe) else None

    def allocator(like: Any) -> Empty:
        device = like.device

        def anywhere(shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
            return torch.empty_strided(shape, strides, dtype=dtype, device=device)

        if device.type != "cuda" or torch.cuda.device_count() == 1:
            return direct(device.type) or anywhere

        def among_several(shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
            on_current = direct("cuda") if torch.cuda.current_device() == device.index else None
            return (on_current or anywhere)(shape, strides, dtype)

        return among_several

    def resolve(tensor: Any, writing: bool) -> Any:
        if writing and (tensor.is_conj() or tensor.is_neg()):
            raise ValueError("it is lazily conjugated or negated")
        if tensor._is_zerotensor() and not writing:  # a gradient known to be 0 has no memory
            return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
        resolved = tensor.resolve_conj().resolve_neg()
        is_unaligned = resolved.data_ptr() % resolved.dtype.itemsize and not writing
        return resolved.clone() if is_unaligned and resolved.untyped_storage().size() else resolved

    record = _recorder("torch_engine")

    def divert(op: str, given: dict[str, Any]) -> Any:
        return (load("oarlock.torch._library").show if is_watched() else record)(op, given)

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
        forward_mode=forward_mode(),
        has_tangent=has_tangent,
        divert=divert,
        is_watched=is_watched,
        watch_keys=bytes(int(torch._C._dispatch_key_parse(key)) for key in WATCH_KEYS),
        is_traced=is_traced,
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


@_once
def _paddle() -> Framework:
    paddle = sys.modules["paddle"]

    # Importing our own memory through DLPack would take half as long. But Paddle finds the deleter
    # by address and under a lock, so freeing such a tensor after from_dlpack(tensor) deadlocks.
    def allocator(like: Any) -> Empty:
        empty, place = paddle._C_ops.empty, like.place
        if place.is_cuda_pinned_place():  # which is the CPU to oarlock
            place = paddle.CPUPlace()
        return lambda shape, strides, dtype: empty(shape, dtype, place)

    is_readable = paddle.Tensor._is_dense_tensor_hold_allocation

    def diagnose(tensor: Any) -> str | None:
        if tensor.is_sparse():
            return "is sparse; pass its to_dense()"
        if tensor.is_dist() or tensor.is_selected_rows():
            return "is distributed or holds selected rows, so it has no plain memory"
        if is_readable(tensor) or (tensor.is_dense() and 0 in tensor.shape):
            return None
        return "has no memory: it was cleared, or never filled"

    record, set_translator = _recorder("paddle_engine"), paddle.framework.core.set_eval_frame

    def divert(op: str, given: dict[str, Any]) -> Any:
        """Hidden from `to_static`, which would translate each function that this calls."""
        translator = set_translator(None)
        try:
            return record(op, given)
        finally:
            set_translator(translator)

    if _exchange_of(paddle.Tensor) is None:
        raise TypeError(f"oarlock needs Paddle 3.3 or later, not {paddle.__version__}")
    return Framework(
        exchange=_exchange_of(paddle.Tensor),
        gradient_flag="stop_gradient",
        gradient_value=False,
        is_recording=paddle.is_grad_enabled,
        divert=divert,
        is_readable=is_readable,
        diagnose=diagnose,
        allocator=allocator,
        # paddle.uint16 is another name for bfloat16.
        dtypes=tuple(None if n == "uint16" else getattr(paddle, n, None) for n in DTYPE_NAMES),
        written=paddle.Tensor._bump_inplace_version,
    )


@_once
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
def _computes_integers(op: str) -> bool:
    """Whether its results may be wider than its first input without being positions or counts."""
    return any(
        param.flags & PROMOTED or (param.kind == "dtype" and param.default is None)
        for param in describe(op).params
    )


@_once
def _jax() -> Framework:
    jax, numpy = sys.modules["jax"], sys.modules["numpy"]
    from_dlpack = load("jax.dlpack").from_dlpack
    copy_and_token = jax.jit(lambda array: (jax.numpy.copy(array), jax.numpy.zeros(())))

    def export(array: Any) -> object:
        """A GPU's array that is offloaded to the host is brought back, as JAX computes there."""
        kind = array.sharding.memory_kind
        if kind in ("pinned_host", "unpinned_host") and array.platform() != "cpu":
            array = jax.device_put(array, array.sharding.with_memory_kind("device"))
        return _export(array)

    def unpack(result: Tensor, device: Any) -> Any:
        """from_dlpack's last step, which takes an eighth of its time."""
        core = sys.modules["jaxlib._jax"]
        return core.dlpack_managed_tensor_to_buffer(result.__dlpack__(), device, None)

    @functools.cache
    def can_unpack(device: Any) -> bool:
        def probe() -> bool:
            made = unpack(to(numpy.int16([[1, 2]]), "cpu"), device)
            return isinstance(made, jax.Array) and made.tolist() == [[1, 2]]

        return works("JAX's dlpack_managed_tensor_to_buffer", probe)

    def check_fits(result: Tensor, dtype: str, op: str) -> None:
        values, limits = result.numpy(), numpy.iinfo(dtype)
        for value in values.min(initial=0), values.max(initial=0):
            if not limits.min <= int(value) <= limits.max:
                raise ValueError(
                    f"{op}: a result holds {value}, which JAX's {dtype} cannot; set jax_enable_x64"
                )

    def adopt(result: Tensor, like: Any, op: str, elements: int) -> Any:
        if result.dtype in _NARROWED and not jax.config.jax_enable_x64:
            dtype = _NARROWED[result.dtype]
            if "int" in dtype:
                if op == "cast" and jax.numpy.issubdtype(like.dtype, jax.numpy.inexact):
                    return _ops.cast(like, dtype)  # which saturates, as JAX's own does
                # The check waits for a GPU, so it is left out where every value must fit.
                if _computes_integers(op) or like.dtype.itemsize == 8 or elements >> 31:
                    check_fits(result, dtype, op)
            if result.place == "cpu":  # elsewhere from_dlpack does it
                result = _ops.cast(result, dtype)
        if result.place == "cpu":
            device = like.device
            return unpack(result, device) if can_unpack(device) else from_dlpack(result, device)
        if 0 in result.shape:
            return jax.device_put(numpy.empty(result.shape, numpy_dtype(result.dtype)), like.device)
        shared = from_dlpack(result, device=like.device)
        # JAX hides its stream, and reuses memory in that stream's order. A copy there makes it wait
        # for the kernel, which keeps the inputs safe, and gives a result whose lifetime JAX knows.
        owned, token = copy_and_token(shared)
        _keep(result, token.block_until_ready)
        return owned

    return Framework(export=export, adopt=adopt, immutable=True)


@functools.cache
def _keeper(process: int) -> Any:
    """The thread that holds memory until a framework has finished with it."""
    return load("concurrent.futures.thread").ThreadPoolExecutor(1, "oarlock")


_submitting: set[int] = set()  # threads


def _keep(result: Tensor, wait: Callable[[], object]) -> None:
    thread = _thread.get_ident()
    if thread in _submitting:  # this is a signal handler, and the executor's lock may be held
        wait()
        return
    _submitting.add(thread)
    try:
        _keeper(os.getpid()).submit(lambda _: wait(), result)
    finally:
        _submitting.discard(thread)


def _inherits(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(cls, base)


@_once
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
            return Framework(divert=load("oarlock.torch._library").dispatch)
        plain = sys.modules["torch"].Tensor
        if getattr(cls, "__torch_dispatch__", None) is not plain.__torch_dispatch__:
            raise TypeError(f"{cls.__name__} has its own __torch_dispatch__, so no plain memory")
        return _torch()
    # A symbolic number that comes before the call's tensors must bring it to the tracer too.
    if _inherits(cls, "torch", "SymInt") or _inherits(cls, "torch", "SymFloat"):
        return Framework(divert=load("oarlock.torch._library").dispatch)
    if _inherits(cls, "paddle", "Tensor"):
        return _paddle()
    if _inherits(cls, "paddle.pir", "Value"):
        raise TypeError("it is being traced by Paddle, and has no data yet; use full_graph=False")
    if _inherits(cls, "cupy", "ndarray"):
        return _cupy()
    if _inherits(cls, "jax.core", "Tracer"):
        raise TypeError("it is being traced by JAX, and has no data yet")
    if _inherits(cls, "jax", "Array"):
        return _jax()
    if hasattr(cls, "__dlpack__") and hasattr(cls, "__dlpack_device__"):
        return _other(cls.__module__.partition(".")[0])
    return None
