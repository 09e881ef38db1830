"""The kinds of tensor that tests run on, and how NumPy arrays get there and back."""

import contextlib
import importlib
import os

import ml_dtypes
import numpy as np
import pytest

import oarlock
from oarlock import _frameworks

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u")]
FLOATS = [np.dtype("float16"), BFLOAT16, np.dtype("float32"), np.dtype("float64")]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, np.dtype("complex64"), np.dtype("complex128")]

# JAX would otherwise take most of a GPU's memory, and narrow 64-bit arrays.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "1")


def dense(array):
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def flatten_view(array, negative_strides=True):
    """(memory, strides, offset), in elements, that rebuild `array` with its strides if possible."""
    size = array.itemsize
    odd = any(stride % size or (stride < 0 and not negative_strides) for stride in array.strides)
    if odd or array.size == 0 or not array.dtype.isnative:
        array = dense(array)
    strides = [stride // size for stride in array.strides]
    if array.size == 0:
        return array.reshape(0), strides, 0
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, strides, strict=True)]
    offset = -sum(reach for reach in reaches if reach < 0)
    memory = np.zeros(sum(map(abs, reaches)) + 1, array.dtype)
    np.ndarray(array.shape, array.dtype, memory, offset * size, array.strides)[...] = array
    return memory, strides, offset


class Backend:
    """`put` copies a NumPy array here, keeping its strides where that is possible; `get` returns
    a tensor as a NumPy array, after checking that it is of this backend's kind and place.
    """

    mutable = True  # its tensors may be given as out=
    lacks = ()  # names of dtypes

    def __init__(self, name, place):
        self.name = name
        self.place = place
        self.on_cpu = place == "cpu"

    def __repr__(self):
        return self.name

    def supports(self, dtype):
        return np.dtype(dtype).name not in self.lacks

    def put(self, array):
        """Lists and tuples of arrays, and None, are put item by item."""
        if array is None:
            return None
        if isinstance(array, list | tuple):
            return type(array)(self.put(item) for item in array)
        array = np.asarray(array)
        if not self.supports(array.dtype):
            pytest.skip(f"{self.name} has no {array.dtype}")
        return self._put(array)

    def get(self, tensor):
        if isinstance(tensor, list | tuple):
            return tuple(self.get(item) for item in tensor)
        array = self._get(tensor)
        self.synchronize()
        return array

    def synchronize(self):
        oarlock.synchronize(self.place)

    @contextlib.contextmanager
    def raises(self, exception, match=None):
        """For a fault in a tensor's data, which a device reports only when it is waited for."""
        with pytest.raises(exception, match=match) as caught:
            yield caught
            if not self.on_cpu:
                self.synchronize()


class NumPy(Backend):
    def _put(self, array):
        if not (array.flags.aligned and array.dtype.isnative):
            return array  # a copy would lose what makes it odd
        memory, strides, offset = flatten_view(array)
        size = array.itemsize
        return np.ndarray(
            array.shape, array.dtype, memory, offset * size, [step * size for step in strides]
        )

    def _get(self, tensor):
        assert type(tensor) is np.ndarray
        return tensor


class Own(Backend):
    def _put(self, array):
        memory, strides, offset = flatten_view(array)
        return oarlock.to(memory, self.place).as_strided(array.shape, strides, offset)

    def _get(self, tensor):
        assert type(tensor) is oarlock.Tensor
        assert tensor.place == self.place
        return tensor.numpy()


class Torch(Backend):
    def __init__(self, name, place):
        super().__init__(name, place)
        self.torch = importlib.import_module("torch")

    def _put(self, array):
        memory, strides, offset = flatten_view(array, negative_strides=False)
        dtype = getattr(self.torch, array.dtype.name)
        if array.size == 0:
            return self.torch.empty(array.shape, dtype=dtype, device=self.place)
        tensor = self.torch.from_numpy(memory.view(np.uint8)).to(self.place).view(dtype)
        return tensor.as_strided(array.shape, strides, offset)

    def _get(self, tensor):
        assert type(tensor) is self.torch.Tensor
        assert str(tensor.device) == self.place
        if tensor.dtype == self.torch.bfloat16:
            return tensor.cpu().view(self.torch.int16).numpy().view(BFLOAT16)
        return tensor.cpu().numpy()


class Paddle(Backend):
    lacks = ("uint16", "uint32", "uint64")

    def __init__(self, name, place):
        super().__init__(name, place)
        self.paddle = importlib.import_module("paddle")

    def _put(self, array):
        def tensor(values):  # Paddle reads NumPy's uint16 as bfloat16
            values = values.view(np.uint16) if values.dtype == BFLOAT16 else values
            return self.paddle.Tensor(values, place=self.paddle.CPUPlace())

        if array.size == 0 or array.flags.c_contiguous:
            return tensor(dense(array))
        memory, strides, _ = flatten_view(array, negative_strides=False)
        return self.paddle.as_strided(tensor(memory), array.shape, strides)

    def _get(self, tensor):
        assert isinstance(tensor, self.paddle.Tensor)
        array = tensor.numpy()
        return array.view(BFLOAT16) if tensor.dtype == self.paddle.bfloat16 else array


class CuPy(Backend):
    def __init__(self, name, place):
        super().__init__(name, place)
        self.cupy = importlib.import_module("cupy")

    def _put(self, array):
        if array.size == 0:
            return self.cupy.ndarray(array.shape, array.dtype)
        memory, strides, offset = flatten_view(array)
        size = array.itemsize
        start = self.cupy.asarray(memory.view(np.uint8)).data
        # Slicing is how CuPy gets negative strides: its constructor checks them against the memory.
        steps = tuple(slice(None, None, -1 if step < 0 else 1) for step in strides)
        forward = self.cupy.ndarray(
            array.shape, array.dtype, start, [abs(step) * size for step in strides]
        )
        return forward[steps] if offset else forward

    def _get(self, tensor):
        assert type(tensor) is self.cupy.ndarray
        if tensor.dtype == BFLOAT16:
            return tensor.view(np.uint16).get().view(BFLOAT16)
        return tensor.get()


class Jax(Backend):
    mutable = False

    def __init__(self, name, place):
        super().__init__(name, place)
        self.jax = importlib.import_module("jax")
        self.device = self.jax.devices(place.partition(":")[0])[0]

    def _put(self, array):
        return self.jax.device_put(dense(array), self.device)

    def _get(self, tensor):
        assert isinstance(tensor, self.jax.Array)
        assert tensor.device == self.device
        return np.asarray(tensor)

    def synchronize(self):
        super().synchronize()
        if not self.on_cpu:  # results are let go on another thread
            _frameworks._keeper(os.getpid()).submit(int).result()


def available():
    """A pytest parameter, (class, place), for each backend. No framework is imported yet."""
    found = [pytest.param((NumPy, "cpu"), id="numpy")]
    devices = oarlock.devices()[1:]
    for device in devices:
        marks = [pytest.mark.gpu] if device.kind in ("cuda", "acme") else []
        found.append(pytest.param((Own, device.place), id=device.place, marks=marks))
    found += [
        pytest.param((cls, "cpu"), id=cls.__name__.lower(), marks=pytest.mark.peers)
        for cls in (Torch, Paddle, Jax)
    ]
    if any(device.kind == "cuda" for device in devices):
        found += [
            pytest.param((cls, "cuda:0"), id=f"{cls.__name__.lower()}-cuda", marks=pytest.mark.gpu)
            for cls in (Torch, CuPy, Jax)
        ]
    return found
