"""This module writes the page of results and its plots from the saved JSON.

`python -m benchmarks.report` writes them anew.
"""

import re
from pathlib import Path
from typing import Any

from benchmarks import headline, plots
from benchmarks.catalogue import TOPICS, saved_runs
from benchmarks.harness import ROOT

_INTRODUCTION = """# Benchmark results

`python -m benchmarks.run` writes this page. [Running the benchmarks](../docs/benchmarks.md) gives the
command, the data and the rules. The line under each table names its section, which is also the name of the
JSON file beside this page that holds its raw figures. It also gives the number of one of
[the setups](#setups), which tells the machine, the texts and the versions.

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


def _setup(run: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    return (
        f"The tools have {run['threads']} threads on this machine: {run['hardware']}. "
        f"The texts are {', '.join(run['texts'])}, and the first has {run['tokens']:,} tokens. "
        f"The versions are {versions}."
    )


def _section(name: str, runs: dict[str, Any], setups: list[str], folder: Path) -> list[str]:
    setup_number = setups.index(_setup(runs[name])) + 1
    parts = []
    for table in runs[name]["tables"]:
        parts.append(f"### {table['title']}\n\n{table['method']}\n")
        parts.append(f"{_markdown(table['header'], table['rows'])}\n")
        parts.append(f"Section `{name}`, at commit {runs[name]['commit']}, with setup {setup_number}.\n")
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
    """Write the folder's README and plots, and return the README's text."""
    runs = saved_runs(folder)
    setups = list(dict.fromkeys(_setup(run) for run in runs.values()))
    parts = [_INTRODUCTION]
    for topic, sections in TOPICS.items():
        names = [name for name in sections if name in runs]
        if names:
            parts.append(f"## {topic}\n")
        for name in names:
            parts += _section(name, runs, setups, folder)
    parts.append("## Setups\n")
    parts += [f"{number}. {setup}\n" for number, setup in enumerate(setups, start=1)]
    text = "\n".join(parts)
    (folder / "README.md").write_text(text, "utf-8")
    if update_docs:
        _update_readme(runs)
    return text


if __name__ == "__main__":
    write(ROOT / "bench_results", update_docs=True)
