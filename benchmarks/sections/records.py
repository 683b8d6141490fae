"""These sections time the reading of tables: texts in each container, triples and edges."""

import json
import shutil
from pathlib import Path

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import MEMORY, Section, Table, cell, seconds
from fastemb._graphs.edges import EdgeSource, read_graph
from fastemb._input.options import TableOptions

ROWS = 5_000_000
REPEATS = 3
GROWTH = 10
BUDGET = "256MB"
SUFFIXES = {"Plain text": "txt", "JSON Lines": "jsonl", "CSV": "csv", "Parquet": "parquet"}


def _save_everywhere(texts: list[str], stem: Path) -> None:
    import pandas as pd

    frame = pd.DataFrame({"id": range(len(texts)), "text": texts})
    stem.with_suffix(".txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
    frame.to_csv(stem.with_suffix(".csv"), index=False)
    frame.to_parquet(stem.with_suffix(".parquet"))
    with open(stem.with_suffix(".jsonl"), "w", encoding="utf-8") as file:
        for number, text in enumerate(texts):
            print(json.dumps({"id": number, "text": text}), file=file)


def read_texts(clock: Clock, path: str, sample: str, threads: int, memory: str = "2GB") -> dict[str, int]:
    fe.Corpus.build(sample)  # loads the kernels and pyarrow
    with clock():
        corpus = fe.Corpus.build(path, threads=threads, memory=memory)
    return {"tokens": corpus.token_count}


def _growth(bench: Bench) -> tuple[Table, dict]:
    once = bench.scratch / "whole.jsonl"
    repeated = bench.scratch / "repeated.jsonl"
    with open(repeated, "wb") as target:
        for _ in range(GROWTH):
            with open(once, "rb") as source:
                shutil.copyfileobj(source, target)
    shared = {"sample": bench.scratch / "sample.jsonl", "threads": bench.threads, "memory": BUDGET}
    paths = {"Once": once, f"{GROWTH} times over": repeated}
    results = bench.compare(
        {name: Job(read_texts, shared | {"path": path}) for name, path in paths.items()}, 3
    )
    repeated.unlink()
    rows = [
        [name, cell(measured, "tokens", ","), seconds(measured), cell(measured, "peak_mb", ",.0f")]
        for name, measured in results.items()
    ]
    method = f"We read the same JSON Lines once and {GROWTH} times over, and `memory` is {BUDGET}."
    return Table("A longer file of records", method, ["Text", "Tokens", "Seconds", "Peak MB"], rows), results


def texts(bench: Bench) -> Section:
    lines = bench.unpacked().read_bytes().decode().split("\n")[:-1]
    _save_everywhere(lines, bench.scratch / "whole")
    _save_everywhere(lines[:3000], bench.scratch / "sample")
    jobs = {}
    for name, suffix in SUFFIXES.items():
        paths = {"path": bench.scratch / f"whole.{suffix}", "sample": bench.scratch / f"sample.{suffix}"}
        for threads in (1, bench.threads):
            jobs[f"{name}, {threads}"] = Job(read_texts, paths | {"threads": threads})
    results = bench.compare(jobs, REPEATS)
    plain = results[f"Plain text, {bench.threads}"]
    rows = []
    for name in SUFFIXES:
        alone = results[f"{name}, 1"]
        together = results[f"{name}, {bench.threads}"]
        gain = alone["seconds"] / together["seconds"]
        cost = together["seconds"] / plain["seconds"]
        rows.append([name, seconds(alone), seconds(together), f"{gain:.2f}×", f"{cost:.2f}"])
    table = Table(
        "Texts in tables",
        "`Corpus.build` reads the same paragraphs from each kind of file, where they stand beside a column "
        "of ids. The kernels and pyarrow are loaded beforehand.",
        ["File", "Seconds on one thread", f"On {bench.threads}", "Gain", "Times plain text's"],
        rows,
    )
    growth, grown = _growth(bench)
    return Section([table, growth], results | grown)


def read_triples(clock: Clock, path: str, threads: int) -> None:
    fe.Cooccurrence.from_triples(f"{path}.sample")
    with clock():
        fe.Cooccurrence.from_triples(path, threads=threads)


def read_edges(clock: Clock, path: str, threads: int) -> None:
    def read(name: str) -> None:
        read_graph(EdgeSource(name, TableOptions(), None), directed=False, bipartite=None, threads=threads)

    read(f"{path}.sample")
    with clock():
        read(path)


def with_pandas(clock: Clock, path: str, has_one_numbering: bool) -> None:
    import pandas as pd

    with clock():
        frame = pd.read_csv(path)
        first, second = frame.iloc[:, 0], frame.iloc[:, 1]
        if has_one_numbering:
            pd.factorize(pd.concat([first, second]))
        else:
            pd.factorize(first)
            pd.factorize(second)


def _write_rows(path: Path, header: str, row: str, tops: tuple[int, ...]) -> None:
    generator = np.random.default_rng(0)
    columns = [generator.integers(1, top, ROWS).tolist() for top in tops]
    lines = [header, *map(row.format, *columns)]
    path.write_text("\n".join(lines))
    Path(f"{path}.sample").write_text("\n".join(lines[:1000]))


def pairs(bench: Bench) -> Section:
    files = {
        "Triples of names": ("user,item,count", "user{},item{},{}", (100_000, 20_000, 50)),
        "Triples of numbers": ("user,item,count", "{},{},{}", (100_000, 20_000, 50)),
        "Edges of names": ("source,target", "node{},node{}", (200_000, 200_000)),
        "Edges of numbers": ("source,target", "{},{}", (200_000, 200_000)),
    }
    path = bench.scratch / "pairs.csv"
    results = {}
    rows = []
    for name, (header, row, tops) in files.items():
        _write_rows(path, header, row, tops)
        are_edges = name.startswith("Edges")
        jobs = {
            "fastemb": Job(
                read_edges if are_edges else read_triples, {"path": path, "threads": bench.threads}
            ),
            "pandas": Job(with_pandas, {"path": path, "has_one_numbering": are_edges}),
        }
        results[name] = bench.compare(jobs, REPEATS)
        ours, theirs = results[name].values()
        peaks = [cell(measured, "peak_mb", MEMORY["peak_mb"]) for measured in (ours, theirs)]
        ratio = ours["seconds"] / theirs["seconds"]
        rows.append([name, seconds(ours), seconds(theirs), f"{ratio:.2f}", " / ".join(peaks)])
    table = Table(
        "Triples and edges",
        f"The CSV files have {ROWS:,} random rows, of 100,000 users and 20,000 items or of 200,000 nodes. "
        "pandas runs `read_csv` and `factorize`. We also check the numbers, sort the names, add up repeated "
        "pairs and build the sparse matrix, for edges in both directions.",
        ["File", "fastemb, seconds", "pandas", "Our time over pandas'", "Peak MB, ours / pandas'"],
        rows,
    )
    return Section([table], results)
