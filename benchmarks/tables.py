"""This module defines what a section hands back, and how its numbers are written."""

import math
from dataclasses import dataclass, field
from typing import Any

from benchmarks.harness import Measured


@dataclass
class Table:
    """A table holds some results of a section, and the method by which they were measured.

    The title is the table's heading among the published results, so no two titles are alike.
    """

    title: str
    method: str
    header: list[str]
    rows: list[list[str]]


@dataclass
class Section:
    tables: list[Table]
    data: dict[str, Any]
    points: list[dict[str, Any]] = field(default_factory=list)  # for the plot of quality against time


def seconds(measured: Measured, key: str = "seconds") -> str:
    if measured is None:
        return "missing"
    times = [run[key] for run in measured["runs"]]
    digits = 0 if measured[key] >= 100 else 1 if measured[key] >= 10 else 2 if measured[key] >= 0.5 else 3
    spread = f" ({min(times):.{digits}f}–{max(times):.{digits}f})" if len(times) > 1 else ""
    return f"{measured[key]:.{digits}f}{spread}"


def cell(measured: Measured, key: str, form: str = ".3f") -> str:
    value = (measured or {}).get(key)
    return "–" if value is None or math.isnan(value) else format(value, form)


def speedup(ours: Measured, theirs: Measured, key: str = "seconds") -> str:
    return f"{theirs[key] / ours[key]:.1f}×" if ours and theirs and ours is not theirs else ""


def timing_rows(task: str, results: dict[str, Measured], extras: dict[str, str]) -> list[list[str]]:
    """Return a table row for each tool, with its time and our lead over it.

    The first result is ours. `extras` maps further keys to their formats.
    """
    ours = next(iter(results.values()))
    return [
        [task if measured is ours else "", tool, seconds(measured), speedup(ours, measured)]
        + [cell(measured, key, form) for key, form in extras.items()]
        for tool, measured in results.items()
    ]


def score_rows(results: dict[str, dict[str, Measured]], forms: dict[str, str]) -> list[list[str]]:
    return [
        ["" if number else task, tool, *(cell(measured, key, form) for key, form in forms.items())]
        for task, tools in results.items()
        for number, (tool, measured) in enumerate(tools.items())
    ]


KEPT = "The peers' scores are [kept from their long runs](../docs/benchmarks.md#the-peers-long-runs)."
TIMING = ["Task", "Tool", "Seconds", "fastemb is faster by"]
QUALITY = {"men": ".3f", "google": ".3f"}
MEMORY = {"peak_mb": ",.0f"}


def point(series: str, measured: Measured) -> list[dict[str, Any]]:
    if not measured or not measured.keys() >= QUALITY.keys():
        return []
    return [{"series": series} | {key: measured[key] for key in ("seconds", *QUALITY)}]
