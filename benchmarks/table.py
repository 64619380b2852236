"""Targets, and the Markdown table that says which were met."""

import operator
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from benchmarks.lab import Sample

Bound = Literal["at most", "under", "at least"]

_HOLDS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge}


@dataclass(frozen=True)
class Check:
    workload: str
    measured: str
    """The medians that the figure comes from."""
    measure: str
    figure: float
    bound: Bound
    target: float

    @property
    def met(self) -> bool:
        return bool(_HOLDS[self.bound](self.figure, self.target))


def seconds(samples: Iterable[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def megabytes(samples: Iterable[Sample]) -> float:
    return statistics.median(sample.megabytes for sample in samples)


def race(workload: str, ours: list[Sample], peer: str, theirs: list[Sample], bound: Bound, target: float) -> Check:
    measured = f"{seconds(ours):.2f} s; {peer} {seconds(theirs):.2f} s"
    return Check(workload, measured, "ratio", seconds(ours) / seconds(theirs), bound, target)


def markdown(checks: Iterable[Check]) -> str:
    lines = ["| Workload | Measured | Figure | Target | |", "|---|---|---|---|---|"]
    for check in checks:
        figure, verdict = f"{check.measure}: {check.figure:.3g}", "met" if check.met else "**missed**"
        lines.append(f"| {check.workload} | {check.measured} | {figure} | {check.bound} {check.target:g} | {verdict} |")
    return "\n".join(lines)
