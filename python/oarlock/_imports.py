"""Imports at first use, which a fork or a signal handler may come in the middle of."""

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Held while anything is being loaded. A fork waits for it, as the child would wait for ever for an
# import that another thread had begun.
lock = _thread.RLock()

# That thread may need a lock which the forking one holds already, such as that of `logging`.
_FORK_PATIENCE_SECONDS = 60


def load(name: str) -> "Any":
    with lock:
        if name.startswith("oarlock._") and name not in sys.modules:
            _load_whole(name)
        __import__(name)
        return sys.modules[name]


def _load_whole(name: str) -> None:
    """`import` lists a module before running it, so a signal handler would find it half made."""
    parent, _, child = name.rpartition(".")
    package = load(parent)
    specs = (finder.find_spec(name, package.__path__) for finder in sys.meta_path)
    spec: Any = next(filter(None, specs))
    code = spec.loader.get_code(name)
    for needed in code.co_names:
        if needed.startswith("oarlock._"):
            load(needed)
    module = type(sys)(name)
    vars(module).update(
        __spec__=spec, __loader__=spec.loader, __file__=spec.origin, __package__=spec.parent
    )
    if spec.submodule_search_locations:
        module.__path__ = spec.submodule_search_locations
    exec(code, vars(module))
    setattr(package, child, sys.modules.setdefault(name, module))


_held_by_forks: list[int] = []


def _before_fork() -> None:
    if lock.acquire(timeout=_FORK_PATIENCE_SECONDS):
        _held_by_forks.append(_thread.get_ident())


def _after_fork() -> bool:
    held = _thread.get_ident() in _held_by_forks
    if held:
        _held_by_forks.pop()
        lock.release()
    return held


def _after_fork_in_child() -> None:
    global lock
    if not _after_fork():
        lock = _thread.RLock()


os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
)
