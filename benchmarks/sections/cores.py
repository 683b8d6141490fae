"""Reading on several threads, from files of each kind."""

import gzip
import lzma
import statistics
from functools import partial
from pathlib import Path

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import Section, Table
from fastemb._base.threads import run_all
from fastemb._input.archives import raw_chunks

FILES = 6
TURNS = 5


def sources_of(bench: Bench) -> dict[str, list[Path]]:
    """The first text as it was written, in three forms."""
    plain, packed = bench.scratch / "plain.txt", bench.scratch / "plain.txt.gz"
    parts = [bench.scratch / f"sixth-{number}.txt.xz" for number in range(FILES)]
    if not plain.exists():
        plain.write_bytes(text := b"".join(raw_chunks(bench.raw)))
        packed.write_bytes(gzip.compress(text, 6))
        lines = text.splitlines(keepends=True)
        sixths = [
            b"".join(lines[len(lines) * i // FILES : len(lines) * (i + 1) // FILES]) for i in range(FILES)
        ]
        for path, content in zip(
            parts, run_all(partial(lzma.compress, preset=2), sixths, bench.threads), strict=True
        ):
            path.write_bytes(content)
    return {"a plain file": [plain], "a .gz file": [packed], "six .xz files": parts}


def _build(paths: list[Path], threads: int) -> None:
    fe.Corpus.build(paths, threads=threads)


def _decompress(paths: list[Path], threads: int) -> None:
    run_all(lambda path: sum(map(len, raw_chunks(path))), paths, threads)


def read(clock: Clock, files: list[str], threads: int, builds: bool) -> None:
    """The turns follow closely in one process, so that both thread counts meet the machine in one state."""
    work = partial(_build if builds else _decompress, [Path(file) for file in files])
    work(threads)  # loads the kernels and fills the page cache
    for turn in range(TURNS):
        for count in (1, threads):
            with clock(f"{count}, turn {turn}"):
                work(count)


def reading(bench: Bench) -> Section:
    sources, threads = sources_of(bench), max(2, bench.threads)
    tasks = {name: {"files": files, "builds": True} for name, files in sources.items()}
    tasks["six .xz files, only decompressed"] = {"files": sources["six .xz files"], "builds": False}
    results, rows = {}, []
    for name, task in tasks.items():
        found = bench.once(Job(read, task | {"threads": threads}))
        results[name] = one, several = [
            [found[f"{count}, turn {turn} seconds"] for turn in range(TURNS)] for count in (1, threads)
        ]
        gains = [slow / fast for slow, fast in zip(one, several, strict=True)]
        times = (f"{statistics.median(each):.2f}" for each in (one, several))
        rows.append([name, *times, f"{statistics.median(gains):.2f}× ({min(gains):.2f}–{max(gains):.2f})"])
    method = (
        f"`Corpus.build` on the first text. The thread counts take {TURNS} turns in one process, and the "
        "gain is the median of the turns, with their range. The last row reads no words: it shows what "
        "the machine's cores give."
    )
    header = ["Source", "One thread, s", f"{threads} threads, s", "Faster by"]
    return Section([Table("Reading on several threads", method, header, rows, "many-cores.md")], results)
