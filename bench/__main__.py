"""The benchmark's command line."""

import argparse
import dataclasses
import json
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bench
import oarlock
from bench import frameworks, summary
from bench.contest import Case
from bench.measure import Result, Settings, measure
from bench.operators import OPERATORS, suite_of


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=bench.__doc__)
    add = parser.add_argument
    add("operators", nargs="*", metavar="OP", help=f"of {', '.join(OPERATORS)}; by default all")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--only", default="", metavar="REGEX", help="run the cases whose names match")
    add("--peers", metavar="A,B", help="the libraries to compare with, or 'none'")
    add("--budget", type=float, default=0.015, metavar="SECONDS", help="per timing")
    add("--sweep", type=int, metavar="N", help="draw N random cases in place of the fixed ones")
    add("--seed", type=int, default=0)
    add("--threads", type=int, metavar="N", help="for oarlock, PyTorch and OpenCV; by default all")
    add("--no-compile", action="store_true", help="leave out torch.compile, which starts slowly")
    add("--kernels", action="store_true", help="list each GPU kernel's own time")
    add("--alternate", action="store_true", help="run a PyTorch operator before each CPU call")
    add("--json", type=Path, help="save the results for bench.report")
    arguments = parser.parse_args()
    if unknown := set(arguments.operators) - set(OPERATORS):
        parser.error(f"there are no cases for {', '.join(sorted(unknown))}")
    if arguments.alternate and arguments.device != "cpu":
        parser.error("--alternate is for the CPU")
    return arguments


def cases_of(operator: str, arguments: argparse.Namespace) -> Iterator[Case]:
    module = suite_of(operator)
    if arguments.sweep is None:
        yield from module.cases()
    for number in range(arguments.sweep or 0):
        yield module.draw(np.random.default_rng([arguments.seed, number, *operator.encode()]))


def show(result: Result) -> None:
    def times(seconds: dict[str, float]) -> str:
        return ", ".join(f"{name} {value * 1e6:.2f}" for name, value in seconds.items())

    ratio = f"{result.ratio:6.2f}x" if result.peers else " " * 7
    share = f"{result.share_of_copy:4.0%} of copy" if result.copy else " " * 12
    ours = times({"c": result.in_c, **result.ours})
    print(f"  {result.case:44} {ratio} {share}  ours: {ours} | {times(result.peers)}")
    if result.kernels:
        print(f"      {result.kernels}")
    sys.stdout.flush()


def describe_run(settings: Settings) -> dict[str, str]:
    if settings.device == "cuda":
        hardware = str(frameworks.torch.cuda.get_device_name())
    else:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        hardware = (
            f"{model[1] if model else 'CPU'}, {oarlock.cpu_isa()}, {oarlock.num_threads()} threads"
        )
    peers = ", ".join(f"{name} {frameworks.version_of(name)}" for name in settings.libraries)
    return {"device": settings.device, "hardware": hardware, "peers": peers}


def main() -> int:
    arguments = parse_arguments()
    libraries = frameworks.libraries_for(arguments.device)
    if arguments.peers:
        libraries = [name for name in libraries if name in arguments.peers.split(",")]
    if missing := [name for name in libraries if not frameworks.is_installed(name)]:
        print(f"Not installed, so left out: {', '.join(missing)}")
    libraries = [name for name in libraries if name not in missing]
    frameworks.set_threads(libraries, arguments.threads or oarlock.num_threads())
    settings = Settings(
        arguments.device,
        libraries,
        arguments.budget,
        not arguments.no_compile,
        arguments.kernels,
        arguments.alternate,
    )

    results, failures = [], 0
    for operator in arguments.operators or OPERATORS:
        print(f"{operator} (microseconds)")
        for case in cases_of(operator, arguments):
            if settings.device not in case.devices or not re.search(arguments.only, case.name):
                continue
            result = Result(operator, case.name, case.tiny)
            try:
                measure(case.build(np.random.default_rng(arguments.seed)), result, settings)
            except Exception:
                failures += 1
                print(f"  {case.name} FAILED\n{traceback.format_exc(limit=-3)}")
            else:
                results.append(result)
                show(result)

    print()
    for row in [summary.HEADINGS, *summary.summary_rows(results, settings.device)]:
        print("{:26}{:>11}{:>12}{:>15}{:>11}  {:22}{}".format(*row))
    if arguments.sweep:
        print("\nThe worst ratios")
        for result in sorted((r for r in results if r.peers), key=lambda r: r.ratio)[:10]:
            print(f"{result.ratio:8.2f}x  {result.operator} {result.case}")
    if arguments.json:
        saved = {**describe_run(settings), "results": [dataclasses.asdict(r) for r in results]}
        arguments.json.write_text(json.dumps(saved))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
