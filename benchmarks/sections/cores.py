"""What more cores would bring: reading on several threads, and each stage's serial share."""

import gzip
import lzma
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.reading import warm_up
from benchmarks.tables import Section, Table
from fastemb._base.threads import run_all
from fastemb._bytes.archives import raw_chunks
from fastemb._corpus.reading import USEFUL_THREADS

FILES = 6
READINGS = 3
TURNS = 5
CORES = (16, 64)


def _sources(bench: Bench) -> dict[str, list[Path]]:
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
    sources, threads = _sources(bench), max(2, bench.threads)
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


def shares(clock: Clock, sources: dict[str, list[str]]) -> dict[str, dict[str, float]]:
    from benchmarks.serial_share import serial_share

    paths = {name: [Path(file) for file in files] for name, files in sources.items()}
    corpus = fe.Corpus.build(paths["a plain file"])
    counts = fe.count(corpus)
    warm_up()
    for train in (fe.train_sgns, fe.train_cbow, partial(fe.train_sgns, subwords=True), fe.train_weighted):
        train(["a b"] * 9, subsample=0)
    stages: dict[str, Callable[..., object]] = {
        "Reading a plain file": partial(fe.Corpus.build, paths["a plain file"]),
        "Reading all texts as plain files": partial(fe.Corpus.build, paths["all"]),
        "Reading six .xz files": partial(fe.Corpus.build, paths["six .xz files"]),
        "SGNS": partial(fe.train_sgns, corpus),
        "SGNS with subwords": partial(fe.train_sgns, corpus, subwords=True),
        "CBOW": partial(fe.train_cbow, corpus),
        "Counting": partial(fe.count, corpus),
        "SPPMI": partial(fe.association, counts),
        "SVD, from counts": partial(fe.train_svd, counts),
        "Weighted, from counts": partial(fe.train_weighted, counts),
    }
    found = {}
    for name, stage in stages.items():
        runs = []
        for _ in range(READINGS if name.startswith("Reading") else 1):
            start = time.monotonic()
            runs.append((serial_share(partial(stage, threads=1)), time.monotonic() - start))
        found[name] = dict(
            zip(("share", "seconds"), map(statistics.median, zip(*runs, strict=True)), strict=True)
        )
    return found


def _by_amdahl(stage: str, share: float, cores: int) -> str:
    if stage.startswith("Reading"):
        cores = min(cores, USEFUL_THREADS)
    return f"{1 / (share + (1 - share) / cores):.1f}×"


def serial(bench: Bench) -> Section:
    plain = [bench.scratch / f"plain-{number}.txt" for number in range(len(bench.all_texts))]
    for path, text in zip(plain, bench.all_texts, strict=True):
        path.write_bytes(b"".join(raw_chunks(text)))
    found = bench.once(Job(shares, {"sources": _sources(bench) | {"all": plain}}))
    rows = [
        [name, f"{m['seconds']:.1f}", f"{m['share']:.1%}", *(_by_amdahl(name, m["share"], n) for n in CORES)]
        for name, m in found.items()
    ]
    method = (
        "Each stage runs on one thread with its defaults, on the first text, while a second thread looks "
        "500 times a second. A moment is serial if the work is outside a pool's task, or holds the GIL or "
        "the word table's lock. The SVD's dense algebra counts as serial, though BLAS spreads it. "
        f"Reading is the median of {READINGS} runs."
    )
    header = ["Stage", "Seconds", "Serial share", *(f"{n} cores, estimate" for n in CORES)]
    return Section([Table("The serial share of each stage", method, header, rows, "many-cores.md")], found)
