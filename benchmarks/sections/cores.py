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
from benchmarks.tables import Section, Table, seconds
from fastemb._base.threads import run_all
from fastemb._text.archives import raw_chunks
from fastemb._text.reading import USEFUL_THREADS

FILES = 6
READINGS = 5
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
        for path, content in zip(parts, run_all(lzma.compress, sixths, bench.threads), strict=True):
            path.write_bytes(content)
    return {"a plain file": [plain], "a .gz file": [packed], "six .xz files": parts}


def read(clock: Clock, files: list[str], threads: int) -> None:
    build = partial(fe.Corpus.build, [Path(file) for file in files], threads=threads)
    build()  # loads the kernels and fills the page cache
    with clock():
        build()


def reading(bench: Bench) -> Section:
    results, rows = {}, []
    for name, files in _sources(bench).items():
        jobs = {
            f"{n} thread(s)": Job(read, {"files": files, "threads": n}) for n in (1, max(2, bench.threads))
        }
        results[name] = bench.compare(jobs, READINGS)
        one, several = (found or {} for found in results[name].values())
        rows.append([name, seconds(one), seconds(several), f"{one['seconds'] / several['seconds']:.2f}×"])
    method = f"`Corpus.build` on the first text, {READINGS} times each, in turns."
    header = ["Source", "One thread, s", f"{max(2, bench.threads)} threads, s", "Faster by"]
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
