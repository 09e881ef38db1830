"""Plug-ins that installed packages announce in the entry-point group `oarlock.plugins`."""

import os
import sys

from oarlock import _core, _imports

GROUP = "oarlock.plugins"

# The name of each entry point that gave no path, and why.
broken: list[tuple[str, str]] = []

_started = False
_finished = False


def _any_announced() -> bool:
    """Importing importlib.metadata takes far longer than this look, and is seldom needed."""
    for folder in filter(None, sys.path):
        try:
            names = os.listdir(folder)
        except NotADirectoryError:
            return True  # an archive, which only importlib.metadata reads
        except (OSError, TypeError):
            continue
        for name in names:
            if name.endswith((".dist-info", ".egg-info")):
                try:
                    with open(os.path.join(folder, name, "entry_points.txt"), "rb", 0) as file:
                        if GROUP.encode() in file.read():
                            return True
                except OSError:
                    continue
    return False


def find() -> tuple[list[str], list[tuple[str, str]]]:
    """The paths of the announced plug-ins, and the entry points that are broken."""
    paths: list[str] = []
    failures: list[tuple[str, str]] = []
    if not _any_announced():
        return paths, failures
    from importlib import metadata

    # The empty entry of sys.path is the current directory, which is never searched.
    seen = set()
    for distribution in metadata.distributions(path=list(filter(None, sys.path))):
        try:
            entries = distribution.entry_points.select(group=GROUP)
        except Exception as error:  # one package's damaged metadata must not hide the others
            failures.append((GROUP, f"metadata of {distribution.name} is unreadable: {error!r}"))
            continue
        for entry in entries:
            if (entry.name, entry.value) in seen:
                continue
            seen.add((entry.name, entry.value))
            try:
                target = entry.load()
                paths.append(os.path.abspath(os.fsdecode(target() if callable(target) else target)))
            except Exception as error:  # the vendor's code may raise anything
                failures.append((entry.name, f"entry point {entry.value} failed: {error!r}"))
    return paths, failures


def _load_in_any_order(paths: list[str]) -> None:
    """A plug-in may need another's device or operators, so the rejected ones get further tries."""
    rejected = []
    for path in paths:
        try:
            _core.load_plugin(path)
        except ImportError:  # plugins() gives the reason
            rejected.append(path)
    if len(rejected) < len(paths):
        _load_in_any_order(rejected)


def load() -> bool:
    """Loads them, once. False only in a call from an entry point or a signal handler meanwhile."""
    global _started, _finished
    with _imports.lock:
        if not _started:
            _started = True
            try:
                paths, broken[:] = find()
                _load_in_any_order(paths)
                _finished = True
            finally:
                _started = _finished
    return _finished


def _forget_other_threads() -> None:
    global _started
    _started = _finished


os.register_at_fork(after_in_child=_forget_other_threads)
