"""Tables and plots from the JSON of a run. `python -m benchmarks.report` redraws them, in docs/ too."""

import json
import re
from pathlib import Path
from typing import Any

from benchmarks import plots
from benchmarks.catalogue import SECTIONS
from benchmarks.harness import ROOT
from benchmarks.sections.sgns import CLASSIC
from benchmarks.tables import QUALITY, cell, speedup

_HEADLINE_SECTIONS = ("sgns", "sgns-300", "sgns-heavy", "sgns-best", "subwords")
_INTRODUCTION = """# Benchmark results

Written by `python -m benchmarks.run`; [docs/benchmarks.md](../docs/benchmarks.md) has the rules.
Seconds are medians, with the range of the repeats where there were several. Peak MB is anonymous memory.
MEN is a Spearman correlation, and analogies are Google's set among the top 30,000 words, by 3CosAdd.
"""


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)) if rows else ""
    )


def as_markdown(table: dict[str, Any], stamp: str = "") -> str:
    return f"{table['method']} {stamp}\n\n{_markdown(table['header'], table['rows'])}\n"


def _processor(run: dict[str, Any]) -> str:
    return re.sub(r"\((R|TM)\)| Processor|,.*", "", run["hardware"])


def _setting(run: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    more = f"; all texts: {', '.join(run['texts'])}" if len(run["texts"]) > 1 else ""
    text = f"{run['texts'][0]}, {run['tokens']:,} tokens{more}"
    return f"{run['hardware']}; {run['threads']} threads. Text: {text}. {versions}."


def _headline(runs: dict[str, Any]) -> str:
    rows = []
    for section in (runs[name] for name in _HEADLINE_SECTIONS if name in runs):
        ((task, results),) = section["data"].items()
        ours, classic = results["fastemb"], results.get(CLASSIC)
        for tool, theirs in results.items():
            if theirs and not tool.startswith("fastemb"):
                ratios = [f"**{speedup(ours, theirs)}**", speedup(classic, theirs) or "–"]
                rows.append(
                    [task, tool, *ratios, *(f"{cell(ours, key)} / {cell(theirs, key)}" for key in QUALITY)]
                )
    return _markdown(["Skip-gram, one epoch", "Peer", "Faster by", "Classic", "MEN", "Analogies"], rows)


def _headline_scores(runs: dict[str, Any]) -> str:
    tasks = {"": runs.get("sgns-scores", {}), "subwords, ": runs.get("subwords-scores", {})}
    rows = [
        [kind + task, tool, *(f"{cell(results['fastemb'], key)} / {cell(theirs, key)}" for key in QUALITY)]
        for kind, run in tasks.items()
        for task, results in run.get("data", {}).items()
        for tool, theirs in results.items()
        if tool != "fastemb"
    ]
    return _markdown(["Skip-gram", "Peer", "MEN", "Analogies"], rows)


def _headline_to_their_scores(runs: dict[str, Any]) -> str:
    data = runs.get("fitted", {}).get("data", {})
    rows = []
    for peer, reached in data.get("reached", {}).items():
        ours, theirs = reached["fastemb"], reached["peer"]
        at_five = next(iter(data["five epochs"].values()))
        scores = [f"{cell(ours, key)} / {cell(theirs, key)}" for key in QUALITY]
        rows.append(
            [peer, f"**{speedup(ours, theirs)}**", reached["epochs"], *scores, speedup(at_five, theirs)]
        )
    return _markdown(
        ["Peer", "Faster to its scores by", "We need", "MEN", "Analogies", "Faster at five epochs by"], rows
    )


def _replace_block(path: Path, name: str, content: str) -> None:
    pattern = re.compile(rf"(<!-- results: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    path.write_text(
        pattern.sub(lambda match: f"{match[1]}{content}\n{match[2]}", path.read_text("utf-8")), "utf-8"
    )


def write(folder: Path, *, update_docs: bool) -> str:
    """Returns the text of the folder's README."""
    paths = {name: folder / f"{name}.json" for name in SECTIONS}
    runs = {name: json.loads(path.read_text("utf-8")) for name, path in paths.items() if path.exists()}
    parts, setting = [_INTRODUCTION], None
    for name, run in runs.items():
        for_docs: dict[str, list[str]] = {}
        stamp = f"(`{name}`, commit {run['commit']}, {run['threads']} threads on {_processor(run)})"
        for table in run["tables"]:
            body = as_markdown(table, stamp)
            if table["page"] and update_docs:
                for_docs.setdefault(table["page"], []).append(f"### {table['title']}\n\n{body}")
                continue
            if setting != (setting := _setting(run)):
                parts.append(setting + "\n")
            parts.append(f"## {table['title']}\n\n{body}")
        for page, tables in for_docs.items():
            _replace_block(ROOT / "docs" / page, name, "\n".join(tables))
    if drawn := plots.draw_all(runs, folder):
        parts.append("## Plots\n\n" + "\n\n".join(f"![{name}]({name})" for name in drawn) + "\n")
    if update_docs:
        _replace_block(ROOT / "README.md", "headline", _headline(runs))
        _replace_block(ROOT / "README.md", "reached", _headline_to_their_scores(runs))
        _replace_block(ROOT / "README.md", "scores", _headline_scores(runs))
    (folder / "README.md").write_text(text := "\n".join(parts), "utf-8")
    return text


if __name__ == "__main__":
    write(ROOT / "bench_results", update_docs=True)
