"""Usage: python -m tools.generate [--check], with the built package on the path."""

import argparse
import subprocess
import sys
from pathlib import Path

from . import calls, manual, stubs
from .families import ROOT, read_families


def is_current(path: Path, text: str) -> bool:
    """The layout of C is left to clang-format, which the check does not need."""
    if not path.exists():
        return False
    if path.suffix in (".c", ".h"):
        return "".join(path.read_text().split()) == "".join(text.split())
    return path.read_text() == text


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.generate")
    parser.add_argument("--check", action="store_true", help="only list the files that are stale")
    check = parser.parse_args().check

    families = read_families()
    files = calls.files(families) | stubs.files(families) | manual.files(families)
    stale = [path for path, text in files.items() if not is_current(path, text)]
    for path in stale:
        print(path.relative_to(ROOT))
        if not check:
            path.write_text(files[path])
            if path.suffix in (".c", ".h"):
                subprocess.run(["clang-format", "-i", path], check=True)
    if check and stale:
        sys.exit("These files are stale. Run `make generate`.")


main()
