"""One operator's results against its target."""

import statistics
from collections.abc import Sequence

from bench.contest import Target
from bench.measure import Result
from bench.operators import suite_of


def target_of(operator: str, device: str) -> Target:
    target: Target = suite_of(operator).TARGETS[device]
    return target


def sized(results: Sequence[Result], operator: str) -> list[Result]:
    return [r for r in results if r.operator == operator and r.peers and not r.tiny]


def mean_ratio(results: Sequence[Result]) -> float:
    return statistics.geometric_mean(r.ratio for r in results)


def mean_share_of_copy(results: Sequence[Result]) -> float | None:
    """No case counts for more than 100%, so that small ones cannot make up for large ones."""
    shares = [min(r.share_of_copy, 1) for r in results if r.share_of_copy]
    return statistics.geometric_mean(shares) if shares else None


def meets(results: Sequence[Result], target: Target) -> bool:
    share = mean_share_of_copy(results)
    by_ratio = bool(target.ratio and mean_ratio(results) >= target.ratio)
    return by_ratio or bool(target.copy and share and share >= target.copy)


def worst_tiny_ratio(results: Sequence[Result], operator: str) -> float | None:
    """Each framework's own operator counts here, not only the fastest."""
    tiny = [r for r in results if r.operator == operator and r.tiny]
    return min((r.ratio_to(peer) for r in tiny for peer in r.peers), default=None)


HEADINGS = ["Operator", "Mean ratio", "Worst case", "Share of copy", "Tiny call", "Target", "Met"]


def summary_rows(results: Sequence[Result], device: str) -> list[list[str]]:
    rows = []
    for operator in dict.fromkeys(r.operator for r in results):
        own, target = sized(results, operator), target_of(operator, device)
        if not own:
            continue
        share, tiny = mean_share_of_copy(own), worst_tiny_ratio(results, operator)
        ratios = [f"{mean_ratio(own):.1f}x", f"{min(r.ratio for r in own):.2f}x"]
        extras = [f"{share:.0%}" if share else "", f"{tiny:.2f}x" if tiny else ""]
        rows.append(
            [operator, *ratios, *extras, str(target), "yes" if meets(own, target) else "no"]
        )
    return rows
