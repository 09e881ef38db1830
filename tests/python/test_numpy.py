"""NumPy arrays as users really have them."""

import numpy as np
import pytest

import oarlock
from test_workers import run_python

VALUES = np.arange(1, 7)


def unaligned(dtype):
    array = np.ndarray(6, dtype, bytearray(200), offset=1)
    array[...] = VALUES
    return array


def swapped(dtype):
    return VALUES.astype(np.dtype(dtype).newbyteorder())


def record_field(dtype):
    """Aligned at its start, with a stride that is no multiple of its elements' size."""
    array = np.zeros(6, [("value", dtype), ("tag", "u4" if dtype == "c8" else "u1")])["value"]
    array[...] = VALUES
    return array


@pytest.mark.parametrize("make", [unaligned, swapped, record_field])
@pytest.mark.parametrize("dtype", ["i2", "f4", "u8", "c8", "c16"])
def test_odd_memory(make, dtype):
    result = oarlock.flip(make(dtype), 0)
    np.testing.assert_array_equal(result, VALUES[::-1].astype(dtype), strict=True)
    out = make(dtype)
    with pytest.raises(ValueError, match="axis"):
        oarlock.flip(result, 1, out=out)
    assert out.tolist() == VALUES.tolist()
    assert oarlock.flip(VALUES.astype(dtype), 0, out=out) is out
    assert out.tolist() == VALUES[::-1].tolist()


def test_results_are_ordinary_arrays():
    result = oarlock.flip(VALUES, 0)
    assert result.flags.owndata and result.flags.writeable and result.flags.c_contiguous


def test_read_only():
    frozen = np.frombuffer(VALUES.tobytes(), VALUES.dtype)
    assert oarlock.flip(frozen, 0).tolist() == VALUES[::-1].tolist()
    with pytest.raises(ValueError, match="flip: out is read-only"):
        oarlock.flip(VALUES, 0, out=frozen)


def test_scalars():
    for scalar in (np.float32(2.5), np.array(2.5, np.float32)):
        np.testing.assert_array_equal(oarlock.flip(scalar, ()), np.float32(2.5), strict=True)
    with pytest.raises(TypeError, match="out must be an array, not float32"):
        oarlock.flip(np.float32(1), (), out=np.float32(0))


def test_a_subclass_gives_a_plain_array(tmp_path):
    mapped = np.memmap(tmp_path / "values", VALUES.dtype, "w+", shape=6)
    mapped[:] = VALUES
    result = oarlock.flip(mapped, 0)
    assert type(result) is np.ndarray and result.tolist() == VALUES[::-1].tolist()


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match=r"flip: x .* masked array"):
        oarlock.flip(np.ma.masked_less(VALUES, 3), 0)


@pytest.mark.parametrize("dtype", ["O", "U3", "M8[s]", "V2", "i2,i2", "g"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError, match=r"flip: x has dtype .* does not support"):
        oarlock.flip(np.zeros(2, dtype), 0)


def test_a_dtype_of_the_new_interface_is_refused():
    """It needs a process that has met no bfloat16. NumPy has such a dtype for its own tests."""
    program = """import numpy as np, oarlock, pytest
scaled = np._core._multiarray_umath._get_sfloat_dtype()(2.0)
with pytest.raises(TypeError, match="flip: x has dtype .* does not support"):
    oarlock.flip(np.zeros(2, scaled), 0)"""
    run_python("-c", program)


def test_rank_limit():
    assert oarlock.flip(np.ones((1,) * 16), 0).ndim == 16
    with pytest.raises(ValueError, match="x has rank 17; the most is 16"):
        oarlock.flip(np.ones((1,) * 17), 0)


def test_a_result_too_large_for_memory():
    with pytest.raises(MemoryError):
        oarlock.flip(np.broadcast_to(np.complex128(1), 2**47), 0)


class Foreign:
    """A tensor of a framework that oarlock knows only through DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("cls", [Foreign, OldForeign])
def test_a_flipped_array_passed_by_dlpack(cls):
    result = oarlock.flip(cls(np.int16([3, 5, 8, 13])[::-1]), 0)
    assert type(result) is oarlock.Tensor
    assert result.numpy().tolist() == [3, 5, 8, 13]


def test_dlpacks_read_only_flag():
    with pytest.raises(ValueError, match="out is read-only"):
        oarlock.flip(VALUES, 0, out=Foreign(np.frombuffer(VALUES.tobytes(), VALUES.dtype)))
