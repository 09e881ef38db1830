"""Writes the measured tables and the chart under docs/ from the benchmark's saved results."""

import argparse
import json
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt

from bench import summary
from bench.frameworks import framework_of
from bench.measure import Result
from tools.generate.families import read_families

DOCS = Path(__file__).parent.parent / "docs"
DEVICES = {"cpu": "CPU", "cuda": "GPU"}
# A run over all operators takes long, so the vision families have pages of their own.
VISION = {"boxes", "heads", "image", "order", "proposals", "roi", "search", "suppression"}
FAMILY_OF = {op.name: family.name for family in read_families() for op in family.operators}


@dataclass(frozen=True)
class Run:
    device: str
    hardware: str
    peers: str
    results: list[Result]


@dataclass(frozen=True)
class Mean:
    """One operator's row of a page."""

    ratio: float
    is_met: bool


def read_run(path: Path) -> Run:
    saved = json.loads(path.read_text())
    results = [Result(**fields) for fields in saved.pop("results")]
    return Run(**saved, results=[result for result in results if result.peers])


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 1 if seconds < 1e-3 else 0}f}"


def case_row(result: Result) -> list[str]:
    peer, share = result.fastest_peer, result.share_of_copy
    times = [microseconds(result.ours[framework_of(peer)]), peer, microseconds(result.peers[peer])]
    return [result.case, *times, f"{result.ratio:.2f}x", f"{share:.0%}" if share else ""]


def write_page(run: Run, group: str) -> None:
    results = [r for r in run.results if (FAMILY_OF[r.operator] in VISION) == (group == "vision")]
    if not results:
        return
    text = f"# {group.capitalize()} operators on the {DEVICES[run.device]}\n\n"
    text += f"{run.hardware}; {run.peers}.\n\n"
    text += "Times are microseconds. [Speed](../speed.md) has the method.\n\n"
    text += table(summary.HEADINGS, summary.summary_rows(results, run.device))
    headings = ["Case", "oarlock", "Fastest peer", "Its time", "Ratio", "Share of copy"]
    for operator in dict.fromkeys(r.operator for r in results):
        rows = [case_row(r) for r in results if r.operator == operator]
        text += f"\n## {operator}\n\n{table(headings, rows)}"
    (DOCS / f"speed/{group}-{run.device}.md").write_text(text)


def read_means(device: str) -> dict[str, list[Mean]]:
    """By family, from the pages, so that the overview also covers those of earlier runs."""
    text = "".join(page.read_text() for page in DOCS.glob(f"speed/*-{device}.md"))
    means: dict[str, list[Mean]] = {}
    for operator, ratio, met in re.findall(r"^\| (\w+) \| ([\d.]+)x .* (yes|no) \|$", text, re.M):
        means.setdefault(FAMILY_OF[operator], []).append(Mean(float(ratio), met == "yes"))
    return means


def mean_ratio(means: Sequence[Mean]) -> float:
    return statistics.geometric_mean(mean.ratio for mean in means)


def write_overview(families: Sequence[str], devices: dict[str, dict[str, list[Mean]]]) -> None:
    def cells(means: Sequence[Mean]) -> list[str]:
        met = sum(mean.is_met for mean in means)
        return [f"{mean_ratio(means):.1f}x", f"{met} of {len(means)}"] if means else ["", ""]

    headings = [heading for name in devices for heading in (f"{name} mean", "Targets met")]
    rows = [
        [family, *(cell for means in devices.values() for cell in cells(means.get(family, [])))]
        for family in families
    ]
    section, page = table(["Family", *headings], rows), DOCS / "speed.md"
    marked = r"(<!-- overview -->\n).*?(<!-- end -->)"
    page.write_text(re.sub(marked, lambda m: m[1] + section + m[2], page.read_text(), flags=re.S))


def draw_chart(families: Sequence[str], devices: dict[str, dict[str, list[Mean]]]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oarlock", "font.size": 9})
    size = (9, 1 + 0.24 * len(families))
    figure, panels = plt.subplots(
        1, len(devices), figsize=size, sharex=True, sharey=True, layout="constrained"
    )
    for (name, means), panel in zip(devices.items(), panels, strict=True):
        for row, family in enumerate(families):
            if own := means.get(family):
                panel.barh(row, mean_ratio(own) - 1, left=1, height=0.7, color="#9cc3e6")
                panel.plot([m.ratio for m in own], [row] * len(own), ".", color="#1f4e79", ms=4)
                place = panel.get_yaxis_transform()
                panel.text(1.01, row, f"{mean_ratio(own):.1f}x", transform=place, va="center")
        panel.set(xscale="log", title=name, ylim=(len(families) - 0.4, -0.6))
        panel.set_yticks(range(len(families)), families)
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.axvline(1, color="black", linewidth=0.8)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Speed over the fastest peer: each operator, and their geometric mean", size=9)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="a file from --json per device")
    for path in parser.parse_args().results:
        for group in ("vision", "tensor"):
            write_page(read_run(path), group)
    families = sorted(set(FAMILY_OF.values()))
    devices = {name: read_means(device) for device, name in DEVICES.items()}
    write_overview(families, devices)
    draw_chart(families, devices)


if __name__ == "__main__":
    main()
