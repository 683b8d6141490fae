"""This module draws the figures from the JSON of a run."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

Runs = dict[str, Any]
_PEERS = ("gensim", "fastText", "word2vec.c", "hyperhyper svd")
_COLOURS = [*colormaps["tab10"].colors, "black", "gold"]
_SCORES = {"men": "MEN (Spearman)", "google": "Google analogies (accuracy)"}


def _panels(count: int, **shared: bool) -> tuple[Figure, Any]:
    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.subplots(1, count, **shared)
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _plain_log(axis: Any) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(ScalarFormatter())
    axis.set_minor_formatter(NullFormatter())


def _quality_against_time(points: list[dict[str, Any]], time_label: str) -> Figure | None:
    if not points:
        return None
    figure, axes = _panels(2)
    for axis, (score, label) in zip(axes, _SCORES.items(), strict=True):
        ordered = groupby(sorted(points, key=itemgetter("series", "seconds")), itemgetter("series"))
        for number, (series, group) in enumerate(ordered):
            shown = np.array([(point["seconds"], point[score]) for point in group])
            axis.plot(*shown.T, "s" if series in _PEERS else "o-", color=_COLOURS[number], label=series)
        axis.set(xscale="log", xlabel=time_label, ylabel=label)
        _plain_log(axis.xaxis)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _methods(runs: Runs) -> Figure | None:
    """Plot each method's quality against its time.

    Only times from the same run as our methods' can stand beside them.
    """
    occasion = itemgetter("commit", "hardware", "date")
    same = [run for run in runs.values() if occasion(run) == occasion(runs["methods"])]
    return _quality_against_time([p for run in same for p in run["points"]], "seconds from text to vectors")


def _threads(runs: Runs) -> Figure:
    figure, axes = _panels(2)
    for name, stage in runs["threads"]["data"].items():
        threads, gains = np.array(stage["threads"]), np.array(stage["gains"])
        axes[0].plot(threads, gains, "o-", label=name)
        axes[1].plot(threads, gains / threads, "o-")
    axes[0].plot(threads, threads, ":", color="grey")
    for axis, label in zip(axes, ("gain over one thread", "gain for each thread"), strict=True):
        axis.set(xlabel="threads", ylabel=label, xticks=threads, ylim=(0, None))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _learned(runs: Runs) -> Figure:
    learned = dict(runs["theory"]["data"]["scatter"])
    theory = learned.pop("theory")
    figure, axes = _panels(len(learned), sharex=True, sharey=True)
    for axis, (name, values) in zip(axes, learned.items(), strict=True):
        axis.scatter(theory, values, s=5, alpha=0.4, linewidths=0)
        axis.axline((0, 0), slope=1, color="black", linewidth=0.8)
        axis.set(title=f"{name}: r = {np.corrcoef(theory, values)[0, 1]:.2f}", xlabel="PMI − log k")
    axes[0].set_ylabel("learned w·c")
    return figure


# For each section that has a figure: the file, and what draws it.
PLOTS: dict[str, tuple[str, Callable[[Runs], Figure | None]]] = {
    "methods": ("quality-time.png", _methods),
    "threads": ("threads.png", _threads),
    "theory": ("learned-pmi.png", _learned),
}


def draw(section: str, runs: Runs, folder: Path) -> str | None:
    """Save the section's figure, if it has one, and return the file's name."""
    if section not in PLOTS:
        return None
    name, figure_of = PLOTS[section]
    figure = figure_of(runs)
    if figure is None:
        return None
    figure.savefig(folder / name, dpi=100)
    return name
