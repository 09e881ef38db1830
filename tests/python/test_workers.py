"""oarlock in the workers of other engines: pickling, thread counts, Dask and DataLoader."""

import importlib
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oarlock

TILES = Path(__file__).parents[2] / "examples/python/tiles.py"
CORES = len(os.sched_getaffinity(0))


def run_python(*arguments, prefix=(), **variables):
    kept = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    command = [*prefix, sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, env=kept | variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def threads_after(setup="", **options):
    return int(
        run_python("-c", f"import os, oarlock\n{setup}\nprint(oarlock.num_threads())", **options)
    )


def test_every_public_name_pickles_into_a_new_process():
    names = [name for name in oarlock.__all__ if callable(getattr(oarlock, name))]
    pickled = pickle.dumps({name: getattr(oarlock, name) for name in names})
    program = f"""import pickle
loaded = pickle.loads({pickled!r})
import oarlock
print(sum(value is getattr(oarlock, name) for name, value in loaded.items()))"""
    assert int(run_python("-c", program)) == len(names)


def test_transforms_and_results_pickle(backend, rng):
    _, transform = oarlock.letterbox(backend.put(np.zeros((30, 50, 3), np.uint8)), 32)
    outputs = backend.put(rng.random((1, 6, 21), np.float32) * np.float32([[32]] * 4 + [[1]] * 2))
    found = oarlock.detect(outputs, "yolov8", transform=transform)
    transform, copy = pickle.loads(pickle.dumps((transform, found)))
    assert type(copy) is oarlock.Detections
    for result in (copy, oarlock.detect(outputs, "yolov8", transform=transform)):
        for ours, theirs in zip(backend.get(result), backend.get(found), strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_importing_loads_nothing_that_is_slow():
    program = "import sys; old = {*sys.modules}; import oarlock; print(*{*sys.modules} - old)"
    assert {name.partition(".")[0] for name in run_python("-c", program).split()} == {"oarlock"}


def test_threads_follow_affinity_and_the_environment():
    default = threads_after()
    assert 1 <= default <= CORES
    assert threads_after("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])") == 1
    assert threads_after(OMP_NUM_THREADS="1,4") == 1
    for ignored in ("", "0", "-1", "many", "100000"):
        assert threads_after(OMP_NUM_THREADS=ignored) == default
    assert threads_after(OMP_NUM_THREADS="1", OARLOCK_NUM_THREADS="3") == 3


ONE = 'os.environ["OMP_NUM_THREADS"] = "1"'
BLAS_ONE = "os.environ.update(MKL_NUM_THREADS='1', OPENBLAS_NUM_THREADS='1')"


@pytest.mark.peers
@pytest.mark.parametrize(
    ("setup", "variables", "limited"),
    [
        ("import paddle", {}, False),
        ("import paddle", {"OMP_NUM_THREADS": "1"}, True),
        (f"{ONE}; import paddle", {"CUSTOM_DEVICE_ROOT": ""}, True),
        (f"import torch; {ONE}; import paddle", {}, True),
        ("import paddle", {"MKL_NUM_THREADS": "1"}, False),
        # As in a worker that Dask forks.
        (f"import paddle; {ONE}; {BLAS_ONE}", {}, True),
    ],
)
def test_only_the_users_limit_holds_beside_paddle(monkeypatch, setup, variables, limited):
    monkeypatch.delenv("CUSTOM_DEVICE_ROOT", raising=False)
    assert threads_after(setup, **variables) == (1 if limited else threads_after())


@pytest.mark.peers
def test_openmp_binds_only_its_own_threads():
    setup = """import numpy, pathlib
cores = os.sched_getaffinity(0)
import torch
assert len(os.sched_getaffinity(0)) == 1
oarlock.flip(numpy.ones(1 << 22), 0)
for task in pathlib.Path("/proc/self/task").iterdir():
    if (task / "comm").read_text() == "oarlock\\n":
        assert os.sched_getaffinity(int(task.name)) == cores"""
    assert threads_after(setup, OMP_PROC_BIND="true") == threads_after()
    confine = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import torch"
    assert threads_after(confine, OMP_PROC_BIND="true") == 1


def test_a_forked_child_counts_its_threads_anew():
    setup = """oarlock.num_threads()
if os.fork():
    os._exit(os.wait()[1])
os.environ["OMP_NUM_THREADS"] = "1"
"""
    assert threads_after(setup) == 1


@pytest.mark.parametrize(
    ("group", "files", "limit"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "max 100000"}, 1),
        ("0::/hidden/by/the/container", {"cpu.max": "20000 100000"}, 1),
        ("0::/mine", {"other/cpu.max": "100000 100000"}, None),
        ("4:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "9", "cpu/a/cpu.cfs_period_us": "9"}, 1),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_threads_follow_cgroup_quotas(tmp_path, group, files, limit):
    """Plain files stand for the kernel's, in a mount namespace of the child's own."""
    for name, text in {"self": group, **{f"fs/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    script = (
        'mount --bind "$0/fs" /sys/fs/cgroup && mount --bind "$0/self" /proc/$$/cgroup && exec "$@"'
    )
    prefix = ["env", "unshare", "--map-root-user", "--mount", "sh", "-c", script, str(tmp_path)]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no private mount namespace")
    assert threads_after(prefix=prefix) == min(limit or CORES, CORES)


@pytest.mark.peers
def test_tiles_on_a_dask_cluster(tmp_path):
    side, saved = 2500, tmp_path / "found.npz"
    printed = run_python(TILES, "--side", side, "--workers", 2, "--save", saved)
    assert "100% Completed" in printed and "threads in each worker: [1, 1]" in printed
    boxes, labels = runpy.run_path(str(TILES))["scene_objects"](side)
    found = np.load(saved)
    rows = np.column_stack([found["boxes"].round(), found["labels"]])
    assert sorted(rows.tolist()) == sorted(np.column_stack([boxes, labels]).tolist())


class Photos:
    """Large enough for threads, as arrays and as tensors."""

    def __len__(self):
        return 4

    def __getitem__(self, item):
        torch = importlib.import_module("torch")
        photo = np.random.default_rng(item).integers(0, 256, (600, 800, 3), np.uint8)
        batch, transform = oarlock.letterbox(photo, 320)
        return oarlock.flip(torch.from_numpy(batch), -1), transform, oarlock.num_threads()


def use_three_threads(worker):
    oarlock.set_num_threads(3)


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("start", "setup", "threads"),
    [("fork", None, 1), ("fork", use_three_threads, 3), ("spawn", None, 1)],
)
def test_data_loader_workers(monkeypatch, start, setup, threads):
    torch = importlib.import_module("torch")
    monkeypatch.delenv("OARLOCK_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    expected = list(torch.utils.data.DataLoader(Photos()))
    options = {"multiprocessing_context": start, "worker_init_fn": setup, "timeout": 300}
    loader = torch.utils.data.DataLoader(Photos(), num_workers=2, **options)
    for ours, theirs in zip(loader, expected, strict=True):
        torch.testing.assert_close(ours[:2], theirs[:2], rtol=0, atol=0)
        assert ours[2].item() == threads


@pytest.mark.peers
def test_paddle_data_loader_workers():
    program = """import numpy, oarlock, paddle
class Threads(paddle.io.Dataset):
    __len__ = lambda self: 1
    __getitem__ = lambda self, item: numpy.array(oarlock.num_threads())
print(*(threads.item() for threads in paddle.io.DataLoader(Threads(), num_workers=1)))"""
    assert run_python("-c", program) == "1\n"


@pytest.mark.peers
def test_pytorch_lends_its_threads_except_in_a_forked_child():
    program = """import os, pathlib, signal, torch
torch.set_num_threads(2)
x = torch.arange(1 << 22)
expected = (x[-1] - x).numpy()

def own_threads():
    import oarlock
    assert (oarlock.flip(x, 0).numpy() == expected).all()
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return sum((task / "comm").read_text() == "oarlock\\n" for task in tasks)

def in_a_child():
    if os.fork() == 0:
        signal.alarm(100)
        os._exit(own_threads())
    return os.waitstatus_to_exitcode(os.wait()[1])

print(in_a_child(), own_threads(), in_a_child())"""
    assert run_python("-c", program, OARLOCK_NUM_THREADS="2").split() == ["1", "0", "1"]
