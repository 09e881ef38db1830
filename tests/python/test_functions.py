"""Operators as Python functions: signatures, stubs, argument binding, threads and processes."""

import ast
import builtins
import gc
import inspect
import multiprocessing
import pickle
import sys
import threading
import tomllib
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import oarlock

OPS = sorted({kernel.op for kernel in oarlock.kernels() if kernel.device_kind == "cpu"})
X = np.arange(6.0).reshape(2, 3)


def stubs():
    found = {}
    for path in (Path(oarlock.__file__).parent / "_signatures").glob("*.pyi"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.FunctionDef):
                found.setdefault(node.name, []).append(node.args)
    return found


def defaults_in(arguments):
    """Each parameter's name, with its default's source or None."""
    padding = [None] * (len(arguments.args) - len(arguments.defaults))
    names = [argument.arg for argument in arguments.args + arguments.kwonlyargs]
    return dict(zip(names, padding + arguments.defaults + arguments.kw_defaults, strict=True))


@pytest.mark.parametrize("op", OPS)
def test_operator_is_documented_typed_and_pickles(op):
    function = getattr(oarlock, op)
    assert (op in oarlock.__all__) != hasattr(builtins, op) and op in dir(oarlock)
    assert function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function
    if not inspect.isbuiltin(function):
        assert "return" in function.__annotations__
        return
    parameters = inspect.signature(function).parameters
    positional = [name for name, p in parameters.items() if p.kind != p.KEYWORD_ONLY]
    assert op in stubs(), f"{op} has no line in a stub"
    for overload in stubs()[op]:
        assert [argument.arg for argument in overload.args] == positional
        assert list(defaults_in(overload)) == list(parameters)
    for name, parameter in parameters.items():
        # An overload may demand what the others leave optional.
        written = [defaults_in(overload)[name] for overload in stubs()[op]]
        values = [ast.literal_eval(default) for default in written if default]
        assert bool(values) == (parameter.default is not parameter.empty), name
        assert all(value in (parameter.default, ...) for value in values), name


def test_every_stub_is_a_built_in_operator():
    assert set(stubs()) <= {op for op in OPS if inspect.isbuiltin(getattr(oarlock, op))}


def test_every_public_name_exists():
    assert all(getattr(oarlock, name) for name in oarlock.__all__)


def test_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    assert oarlock.__version__ == project["project"]["version"]


def test_arguments_by_name():
    computed_name = "".join(["ax", "is"])  # equal to the interned name, but another object
    assert oarlock.flip(**{computed_name: 1, "x": X}).tolist() == X[:, ::-1].tolist()


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "x is required"),
        ((X,), {}, "axis is required"),
        ((X, None), {}, "axis is required"),
        ((X, 0, X), {}, "takes at most 2 positional arguments, not 3"),
        ((X, 0), {"axis": 0}, "'axis' is given twice"),
        ((X, 0), {"axes": 0}, "has no argument named 'axes'"),
        ((X, 0), {"padded": True}, "has no argument named 'padded'"),
        (([1, 2], 0), {}, "x must be a tensor, not list"),
        ((X, 0), {"out": 1}, "out must be a tensor, not int"),
    ],
)
def test_bad_call(args, kwargs, message):
    with pytest.raises(TypeError, match=f"^flip: {message}$"):
        oarlock.flip(*args, **kwargs)


def test_unknown_names():
    assert not hasattr(oarlock, "flop")
    for use in (oarlock.kernels, oarlock.fallback_count, oarlock.call, oarlock.select):
        with pytest.raises(LookupError, match="flop"):
            use("flop")
    with pytest.raises(LookupError, match="nowhere"):
        oarlock.to(X, "nowhere:0")


def test_select_names_a_listed_kernel():
    chosen = oarlock.select("flip", X, axis=0)
    assert not chosen.fallback and chosen.why
    assert chosen.kernel in [kernel.name for kernel in oarlock.kernels("flip")]


def test_settings():
    default = oarlock.num_threads()
    oarlock.set_num_threads(3)
    assert oarlock.num_threads() == 3
    oarlock.set_num_threads(0)
    assert oarlock.num_threads() == default
    with pytest.raises(ValueError, match="-1"):
        oarlock.set_num_threads(-1)
    with pytest.raises(ValueError, match="quiet"):
        oarlock.set_fallback("quiet")
    assert oarlock.devices()[0].place == "cpu"
    assert oarlock.cpu_isa() in ("baseline", "avx2", "avx512", "neon")


def test_nothing_leaks(backend):
    x = backend.put(X)
    axes = [0, 1]

    def work():
        for _ in range(500):
            oarlock.flip(x, axes)
            with pytest.raises(ValueError):
                oarlock.flip(x, [0] * 2000)
        backend.synchronize()

    work()
    references = sys.getrefcount(x), sys.getrefcount(axes)
    tracemalloc.start()
    work()
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (sys.getrefcount(x), sys.getrefcount(axes)) == references
    assert kept < 500 * 32


def test_a_large_call_lets_other_threads_run():
    x = np.ones(1 << 22)
    out = np.empty_like(x)
    interval = sys.getswitchinterval()
    gate = threading.Lock()
    ran = []

    def other():
        with gate:
            ran.append(True)

    sys.setswitchinterval(1000)  # so the thread runs only when the GIL is given up
    try:
        for kwargs in ({}, {"out": out}):
            ran.clear()
            thread = threading.Thread(target=other)
            with gate:
                thread.start()
            ran_meanwhile = any(oarlock.flip(x, 0, **kwargs).size and ran for _ in range(500))
            thread.join()
            assert ran_meanwhile
    finally:
        sys.setswitchinterval(interval)


def flips_correctly(seed):
    x = np.random.default_rng(seed).random((600, 500))
    return np.array_equal(oarlock.flip(x, [0, 1]), x[::-1, ::-1])


def test_many_threads():
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(flips_correctly, range(32)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child():
    assert flips_correctly(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(flips_correctly, [1]).get(60)
        assert pool.apply_async(oarlock.flip, [X, 0]).get(60).tolist() == X[::-1].tolist()


def test_a_huge_list_is_refused_by_its_beginning():
    class Zeros:
        def __len__(self):
            return 2**30

        def __getitem__(self, item):
            assert item < 2**16
            return 0

    x = np.ones(3)
    for call in oarlock.flip, oarlock.transpose, oarlock.roll:
        with pytest.raises(ValueError, match=r"only the first \d+ items"):
            call(x, Zeros())
    with pytest.raises(ValueError, match="as_strided: shape and strides"):
        oarlock.to(x, "cpu").as_strided(Zeros(), Zeros())


def test_a_long_list_that_makes_sense_is_read_in_full():
    labels = np.array([99_999, 100_000])
    kept = oarlock.nms(np.ones((2, 4)), 0.5, np.ones(2), labels, range(100_000))
    assert kept.tolist() == [0]
