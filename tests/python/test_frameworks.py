"""What is particular to PyTorch, Paddle and JAX, on the CPU."""

import importlib

import numpy as np
import pytest

import oarlock
from oarlock import _frameworks, _torch_state
from test_workers import run_python

pytestmark = pytest.mark.peers


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture
def paddle():
    return importlib.import_module("paddle")


@pytest.fixture
def jax():
    return importlib.import_module("jax")


def test_torch_shortcut_reads_without_ending_a_lazy_copy(torch):
    if torch.__version__ < "2.16":
        pytest.skip("its stable C interface lacks what the shortcut needs")
    lazy = torch.arange(3.0)._lazy_clone()
    assert oarlock.flip(lazy, 0).tolist() == [2, 1, 0]
    assert torch._C._is_cow_tensor(lazy)
    twin = lazy._lazy_clone()
    oarlock.flip(torch.arange(3.0), 0, out=lazy)
    assert (lazy.tolist(), twin.tolist()) == ([2, 1, 0], [0, 1, 2])


def test_torch_records_nothing_when_grad_mode_is_off(torch):
    weight = torch.nn.Parameter(torch.arange(3.0))
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            result = oarlock.flip(weight, 0)
            assert oarlock.flip(result, 0, out=torch.empty(3)).tolist() == [0, 1, 2]
        assert type(result) is torch.Tensor and not result.requires_grad


@pytest.mark.peers
def test_an_unaligned_torch_input_is_copied():
    torch = importlib.import_module("torch")
    x = torch.frombuffer(
        bytearray(b"ab" + np.float32([1, 2]).tobytes()), dtype=torch.float32, offset=2
    )
    assert oarlock.flip(x, 0).tolist() == [2, 1]
    with pytest.raises(ValueError, match="out is unaligned"):
        oarlock.flip(torch.ones(2), 0, out=x)


def test_torch_lazy_conjugation_and_negation(torch):
    z = torch.tensor([1 + 2j, 3 + 4j])
    assert oarlock.flip(z.conj(), 0).tolist() == [3 - 4j, 1 - 2j]
    assert z.conj().imag.is_neg()
    assert oarlock.flip(z.conj().imag, 0).tolist() == [-4, -2]
    with pytest.raises(ValueError, match=r"out .* lazily conjugated or negated"):
        oarlock.flip(z, 0, out=torch.empty_like(z).conj())


def test_torch_sees_that_out_was_written(torch):
    weight, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * saved).sum()
    oarlock.flip(torch.arange(3.0), 0, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_torch_results_are_ordinary_tensors(torch):
    with torch.device("meta"):
        result = oarlock.flip(torch.arange(3.0, device="cpu"), 0)
    assert result.resize_(1000)[:3].tolist() == [2, 1, 0]
    assert result.share_memory_().is_shared()


def test_torch_tensors_without_plain_memory_are_refused(torch):
    class Wrapper(torch.Tensor):  # as fake, distributed and jagged tensors are
        @classmethod
        def __torch_dispatch__(cls, *args, **kwargs):
            return NotImplemented

    for tensor in [
        torch.Tensor._make_wrapper_subclass(Wrapper, (3,)),
        torch.ones(3, device="meta"),
        torch.ones(3).to(torch.float8_e5m2),
    ]:
        with pytest.raises(TypeError, match="flip: x ") as refusal:
            oarlock.flip(tensor, 0)
        assert "frame #" not in str(refusal.value)
    for tensor in torch.ones(3).to_sparse(), torch.ones(3).to_mkldnn():
        with pytest.raises(TypeError, match=r"flip: x has the layout .*to_dense"):
            oarlock.flip(tensor, 0)
    with pytest.raises(TypeError, match=r"flip: x is under a torch\.func transform"):
        torch.vmap(lambda row: oarlock.flip(row, 0))(torch.ones(2, 3))


@pytest.mark.parametrize("start", [0, 500])
def test_torch_storage_that_was_freed_is_refused(torch, start):
    tensor = torch.ones(1000)[start:]
    tensor.untyped_storage().resize_(0)
    with pytest.raises((TypeError, ValueError), match="flip: x "):
        oarlock.flip(tensor, 0)


def test_torch_zero_tensors_are_zeros(torch):
    x = torch.tensor([1.0, -2], requires_grad=True)
    oarlock.flip(x, 0).sgn().sum().backward()
    assert x.grad.tolist() == [0, 0]
    zeros = torch._efficientzerotensor(5)
    assert oarlock.concat([zeros[3:], x]).tolist() == [0, 0, 1, -2]
    with pytest.raises((TypeError, ValueError), match="flip: out "):
        oarlock.flip(torch.ones(5), 0, out=zeros)


def test_the_private_names_are_as_oarlock_knows_them():
    program = """import warnings, jax, torch, oarlock
from oarlock import _frameworks
warnings.filterwarnings("error", ".*oarlock")
_frameworks._torch().allocator(torch.ones(1))
oarlock.flip(jax.numpy.ones(1), 0)"""
    run_python("-c", program)


def test_a_changed_allocator_is_noticed(torch, monkeypatch):
    monkeypatch.setattr(torch._C._dynamo.guards, "_empty_strided_cpu", lambda *_: torch.ones(1))
    with pytest.warns(RuntimeWarning, match="_empty_strided_cpu"):
        empty = _frameworks._torch.__wrapped__().allocator(torch.ones(1))
    assert empty((5,), (1,), torch.int8).shape == (5,)


def test_a_changed_forward_mode_is_noticed(torch, monkeypatch):
    monkeypatch.delattr(torch.autograd.forward_ad, "_current_level")
    with pytest.warns(RuntimeWarning, match="_current_level"):
        assert _torch_state.forward_mode.__wrapped__()["_current_level"] == 0


def test_a_changed_jax_import_is_noticed(jax, monkeypatch):
    core = importlib.import_module("jaxlib._jax")
    known = core.dlpack_managed_tensor_to_buffer
    monkeypatch.setattr(
        core, "dlpack_managed_tensor_to_buffer", lambda a, b, c, d, *e: known(a, b, c, d, *e)
    )
    adopt = _frameworks._jax.__wrapped__().adopt
    with pytest.warns(RuntimeWarning, match="dlpack_managed_tensor_to_buffer"):
        result = adopt(oarlock.to(np.float32([3]), "cpu"), jax.numpy.ones(1), "flip", 2)
    assert result.tolist() == [3]


def test_frameworks_mix_on_the_cpu(torch):
    out = np.zeros(3, np.float32)
    assert oarlock.flip(torch.arange(3.0), 0, out=out).tolist() == [2, 1, 0]
    assert torch.from_dlpack(oarlock.to(out, "cpu")[1:]).tolist() == [1, 0]


def test_paddle_records_nothing_when_grad_mode_is_off(paddle):
    weight = paddle.create_parameter([3], "float32")
    with paddle.no_grad():
        result = oarlock.flip(weight, 0)
    assert result.stop_gradient and result.tolist() == weight.tolist()[::-1]


def test_paddle_sees_that_out_was_written(paddle):
    out = paddle.zeros([3])
    version = out.inplace_version
    oarlock.flip(paddle.arange(4.0)[1:], 0, out=out)
    assert out.inplace_version > version and out.tolist() == [3, 2, 1]


def test_paddle_results_survive_a_round_trip_through_dlpack(paddle):
    shared = paddle.from_dlpack(oarlock.flip(paddle.arange(3.0), 0))
    assert shared.tolist() == [2, 1, 0]
    del shared


def test_paddle_sparse_tensors_are_refused(paddle):
    for tensor in paddle.eye(2).to_sparse_coo(2), paddle.eye(2).to_sparse_csr():
        with pytest.raises(TypeError, match=r"flip: x is sparse; pass its to_dense"):
            oarlock.flip(tensor, ())


@pytest.mark.parametrize(
    "clear", ["_clear", "_clear_data", "_clear_dataptr", "_clear_to_zero_allocation"]
)
def test_paddle_cleared_tensors_are_refused(paddle, clear):
    tensor = paddle.ones([300])[100:]
    getattr(tensor, clear)()
    with pytest.raises(TypeError, match="flip: x has no memory"):
        oarlock.flip(tensor, 0)
    with pytest.raises(TypeError, match="flip: out has no memory"):
        oarlock.flip(paddle.ones([200]), 0, out=tensor)


@pytest.mark.filterwarnings("ignore")
def test_paddle_to_static_never_makes_a_call_a_constant(paddle):
    class Layer(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.weight = self.create_parameter([2])

        def forward(self, x):
            return oarlock.flip(self.weight, 0) + x

    def flip(x):
        return oarlock.flip(x, 0) + 1

    piecewise = paddle.jit.to_static(flip, full_graph=False)
    for values in [1.0, 2], [5.0, 7]:
        assert piecewise(paddle.to_tensor(values)).tolist() == [values[1] + 1, values[0] + 1]
    x = paddle.to_tensor([1.0, 2], stop_gradient=False)
    (piecewise(x) * paddle.to_tensor([3.0, 4])).sum().backward()
    assert x.grad.tolist() == [4, 3]
    for function in flip, Layer():
        with pytest.raises(TypeError, match=r"flip: x .*traced"):
            paddle.jit.to_static(function, full_graph=True)(paddle.ones([2]))


def test_jax_tracers_are_refused(jax):
    x = jax.numpy.arange(3.0)
    for transform in (jax.jit, jax.grad):
        with pytest.raises(TypeError, match="traced by JAX"):
            transform(lambda x: oarlock.flip(x, 0).sum())(x)


def test_jax_results_are_ordinary_arrays(jax):
    result = oarlock.flip(jax.numpy.arange(3.0), 0)
    assert jax.jit(lambda x: x + 1, donate_argnums=0)(result).tolist() == [3, 2, 1]
    with pytest.raises(TypeError, match="flip: x "):
        deleted = jax.numpy.arange(3.0)
        deleted.delete()
        oarlock.flip(deleted, 0)


def test_jax_narrows_indices_as_it_does_its_own(jax):
    with jax.enable_x64(False):
        x = jax.numpy.array([5.0, 1.0, 3.0])
        result = oarlock.argsort(x)
        assert (result.dtype, result.tolist()) == (jax.numpy.argsort(x).dtype, [1, 2, 0])


def test_jax_results_never_wrap_as_they_are_narrowed(jax):
    array = jax.numpy.array
    with jax.enable_x64(True):
        wide = array([1 << 40])
    with jax.enable_x64(False):
        assert oarlock.cast(array([3e9, -3e9, 7]), "int64").tolist() == [2**31 - 1, -(2**31), 7]
        assert oarlock.cast(array([5e9, 3e9]), "uint64").tolist() == [2**32 - 1, 3e9]
        assert oarlock.cast(array([7], "uint32"), "int64").tolist() == [7]
        with pytest.raises(ValueError, match=r"cast: a result holds 3000000000.*jax_enable_x64"):
            oarlock.cast(array([3_000_000_000], "uint32"), "int64")
        with pytest.raises(ValueError, match=f"flip: a result holds {1 << 40}"):
            oarlock.flip(wide, 0)
        with pytest.raises(ValueError, match="add: a result holds 3000000001"):
            oarlock.add(array([3_000_000_000], "uint32"), array([1], "int32"))
        for op in oarlock.sum, oarlock.cumsum:
            with pytest.raises(ValueError, match="a result holds 4000000000"):
                op(array([2_000_000_000] * 2, "int32"), dtype="int64")
