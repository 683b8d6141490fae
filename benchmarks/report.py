"""The page of results and its plots, from the saved JSON. `python -m benchmarks.report` writes them anew."""

import re
from pathlib import Path
from typing import Any

from benchmarks import headline, plots
from benchmarks.catalogue import TOPICS, saved_runs
from benchmarks.harness import ROOT

_INTRODUCTION = """# Benchmark results

`python -m benchmarks.run` writes this page. [Running the benchmarks](../docs/benchmarks.md) gives the
command, the data and the rules. The name under each table is that of its section, and of the JSON file
beside this page that holds its raw figures.

Seconds are medians, followed by their range where a tool ran more than once. "Peak MB" leaves out mapped
files. For all scores, higher is better. "MEN" is the Spearman correlation with people's ratings of word
similarity. "Analogies" is the share of Google's questions that 3CosAdd answers correctly, among the 30,000
most frequent words.
"""


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _setting(run: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    return (
        f"The tables from here on were measured with {run['threads']} threads on "
        f"this machine: {run['hardware']}. The texts are {', '.join(run['texts'])}, and the first has "
        f"{run['tokens']:,} tokens. The versions are {versions}.\n"
    )


def _section(name: str, runs: dict[str, Any], folder: Path) -> list[str]:
    parts = []
    for table in runs[name]["tables"]:
        parts.append(f"### {table['title']}\n\n{table['method']}\n")
        parts.append(f"{_markdown(table['header'], table['rows'])}\n")
        parts.append(f"Section `{name}`, at commit {runs[name]['commit']}.\n")
    plot = plots.draw(name, runs, folder)
    if plot:
        parts.append(f"![A plot of the section {name}]({plot})\n")
    return parts


def _update_readme(runs: dict[str, Any]) -> None:
    path = ROOT / "README.md"
    table = _markdown(headline.HEADER, headline.rows(runs))
    block = re.compile(r"(?<=<!-- results -->\n).*?(?=<!-- end -->)", re.DOTALL)
    path.write_text(block.sub(lambda _: f"\n{table}\n\n", path.read_text("utf-8")), "utf-8")


def write(folder: Path, *, update_docs: bool) -> str:
    """Returns the text of the folder's README."""
    runs = saved_runs(folder)
    parts = [_INTRODUCTION]
    setting = None
    for topic, sections in TOPICS.items():
        for number, name in enumerate(filter(runs.get, sections)):
            if setting != _setting(runs[name]):
                setting = _setting(runs[name])
                parts.append(setting)
            if number == 0:
                parts.append(f"## {topic}\n")
            parts += _section(name, runs, folder)
    text = "\n".join(parts)
    (folder / "README.md").write_text(text, "utf-8")
    if update_docs:
        _update_readme(runs)
    return text


if __name__ == "__main__":
    write(ROOT / "bench_results", update_docs=True)
