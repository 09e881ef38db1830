"""Runs clang-tidy once on every C, C++ and CUDA source, given a build with the simulator."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r" (-mstringop-strategy=\w+|-fno-fat-lto-objects)")
# How far the static analyzer follows each function. Its own default takes three times as long.
DEFAULT_STEPS = 20_000


def write_database(build: Path) -> Path:
    """One command per file. GPU sources are read as the simulator's C++, since clang-tidy lags
    behind CUDA's headers, and SIMD sources as their widest build."""
    commands = json.loads((build / "compile_commands.json").read_text())
    commands = [entry for entry in commands if "nvcc" not in entry["command"]]
    for entry in commands:
        entry["command"] = GCC_ONLY.sub("", entry["command"])
    commands.sort(key=lambda entry: "OAR_SIMD_ISA=avx512" in entry["command"])
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    latest = {entry["file"]: entry for entry in commands}
    # The install test builds its override outside this build, as the simulator builds the original.
    original = next(file for file in latest if file.endswith("ops/movement/gpu.cu"))
    override = str(Path("tests/install/kit/flip.cu").resolve())
    command = latest[original]["command"].rpartition(" ")[0]
    latest[override] = {**latest[original], "file": override, "command": f"{command} {override}"}
    (folder / "compile_commands.json").write_text(json.dumps(list(latest.values())))
    return folder


def main() -> int:
    database = write_database(Path(sys.argv[1]))
    listing = ["git", "ls-files", "*.c", "*.cc", "*.cu"]
    files = sys.argv[2:] or subprocess.check_output(listing, text=True).split()

    steps = os.environ.get("ANALYZER_STEPS", DEFAULT_STEPS)
    words = ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={steps}"]
    limit = [f"--extra-arg={word}" for word in words]

    def passes(file: str) -> bool:
        command = ["clang-tidy", "--quiet", "-p", str(database), *limit, file]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode:
            print(run.stdout, run.stderr, flush=True)
        return run.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, files)).count(False)
    print(f"clang-tidy: {failures} of {len(files)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
