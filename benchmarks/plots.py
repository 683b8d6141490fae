"""The figures, drawn from the JSON of a run."""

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
    """Only times from the same run as our methods' can stand beside them."""
    occasion = itemgetter("commit", "hardware", "date")
    same = [run for run in runs.values() if "methods" in runs and occasion(run) == occasion(runs["methods"])]
    return _quality_against_time([p for run in same for p in run["points"]], "seconds from text to vectors")


def _curves(runs: Runs) -> Figure | None:
    return (
        _quality_against_time(runs["curves"]["data"]["curves"], "seconds, counting included")
        if "curves" in runs
        else None
    )


def _scale(runs: Runs) -> Figure | None:
    if "scale" not in runs:
        return None
    data = runs["scale"]["data"]
    figure, axes = _panels(2)
    for axis, key, label in zip(
        axes, ("seconds", "peak_mb"), ("seconds", "peak anonymous memory, MB"), strict=True
    ):
        for stage in ("reading", "SGNS epoch", "counting"):
            axis.plot(
                [int(tokens) for tokens in data],
                [found[f"{stage} {key}"] for found in data.values()],
                "o-",
                label=stage,
            )
        axis.set(xscale="log", xlabel="tokens", ylabel=label)
    axes[0].set_yscale("log")
    axes[1].set_ylim(bottom=0)
    axes[0].legend(frameon=False)
    return figure


def _threads(runs: Runs) -> Figure | None:
    if "threads" not in runs:
        return None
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


def _learned(runs: Runs) -> Figure | None:
    if "theory" not in runs:
        return None
    learned = dict(runs["theory"]["data"]["scatter"])
    theory = learned.pop("theory")
    figure, axes = _panels(len(learned), sharex=True, sharey=True)
    for axis, (name, values) in zip(axes, learned.items(), strict=True):
        axis.scatter(theory, values, s=5, alpha=0.4, linewidths=0)
        axis.axline((0, 0), slope=1, color="black", linewidth=0.8)
        axis.set(title=f"{name}: r = {np.corrcoef(theory, values)[0, 1]:.2f}", xlabel="PMI − log k")
    axes[0].set_ylabel("learned w·c")
    return figure


def _deviation(runs: Runs) -> Figure | None:
    if "theory" not in runs:
        return None
    found = runs["theory"]["data"]["deviations"]
    shifts = sorted({entry["k"] for entry in found})
    figure, axes = _panels(len(shifts), sharey=True)
    for axis, k in zip(axes, shifts, strict=True):
        for method, style in (("SVD", "o-"), ("SGNS", "o-"), ("weighted", "x--")):
            entries = [(e["dim"], e["percent"]) for e in found if (e["method"], e["k"]) == (method, k)]
            axis.plot(*zip(*entries, strict=True), style, label=method)
        sparse = next(e["percent"] for e in found if (e["method"], e["k"]) == ("SPPMI", k))
        axis.axhline(sparse, color="grey", linestyle=":", label="SPPMI")
        axis.set(title=f"k = {k}", xlabel="dim", yscale="log")
        _plain_log(axis.yaxis)
    axes[0].set_ylabel("loss above the optimum, %")
    axes[0].legend(frameon=False)
    return figure


PLOTS: dict[str, Callable[[Runs], Figure | None]] = {
    "quality-time.png": _methods,
    "weighted-curves.png": _curves,
    "threads.png": _threads,
    "scale.png": _scale,
    "learned-pmi.png": _learned,
    "deviation.png": _deviation,
}


def draw_all(runs: Runs, folder: Path) -> list[str]:
    figures = {name: figure for name, draw in PLOTS.items() if (figure := draw(runs))}
    for name, figure in figures.items():
        figure.savefig(folder / name, dpi=100)
    return list(figures)
