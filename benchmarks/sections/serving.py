"""What a service meets: the first call, kernels for any AVX2 processor, and an index that changes."""

import statistics
import time
from collections.abc import Callable
from itertools import chain, count, cycle, islice
from pathlib import Path

import fastemb as fe
from benchmarks import any_version
from benchmarks.harness import ROOT, Bench, Job, Measured, commit_of
from benchmarks.job import Clock
from benchmarks.tables import Section, Table, seconds

PORTABLE = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2"}
INDEX_SIZES = (100_000, 1_000_000)
CHANGES, TURNS = 300, 3


def _encoder(bench: Bench, unknown: str, checkout: Path = ROOT) -> Path:
    """Saved by `checkout`, as an earlier fastemb may not read a later one's file."""
    if not (path := bench.scratch / f"encoder-{unknown}-{commit_of(checkout)}.fe").exists():
        given = {"checkout": checkout, "text": bench.first(2_000_000), "unknown": unknown, "path": path}
        bench.once(Job(any_version.save_encoder, given))
    return path


def first_calls(bench: Bench, ways: dict[str, tuple[Path, bool]]) -> dict[str, dict[str, Measured]]:
    """Each way is a checkout, and whether the cache starts empty."""

    def job(unknown: str | None, checkout: Path, cold: bool) -> Job:
        encoder = unknown and _encoder(bench, unknown, checkout)
        return Job(any_version.first_call, {"checkout": checkout, "encoder": encoder, "cold": cold})

    calls = {
        "`train_sgns(subwords=True)`": None,
        "`encode`": "skip",
        '`encode`, with `unknown="subwords"`': "subwords",
    }
    return {
        call: bench.compare({name: job(unknown, *way) for name, way in ways.items()}, TURNS)
        for call, unknown in calls.items()
    }


def starting(bench: Bench) -> Section:
    found = first_calls(bench, {"Empty cache": (ROOT, True), "Filled cache": (ROOT, False)})
    rows = [[call, *map(seconds, ways.values())] for call, ways in found.items()]
    method = f"Seconds for a process's first call, on a few words. Medians of {TURNS}."
    return Section(
        [Table("The first call", method, ["Call", "Empty cache", "Filled cache"], rows, "serving.md")], found
    )


def _short_texts(text: str, number: int) -> list[str]:
    words = chain.from_iterable(map(str.split, cycle(Path(text).read_text("utf-8").splitlines())))
    return [" ".join(islice(words, 12)) for _ in range(number)]


def stages(clock: Clock, text: str, encoder: str, threads: int) -> None:
    corpus, loaded, texts = fe.Corpus.build(text), fe.load(encoder), _short_texts(text, 1_000_000)
    work: dict[str, Callable[[fe.Corpus], object]] = {
        "Reading": lambda _: fe.Corpus.build(text, threads=threads),
        "Counting": lambda source: fe.count(source, threads=threads),
        "SGNS": lambda source: fe.train_sgns(source, epochs=2, threads=threads),
        "SGNS with subwords": lambda source: fe.train_sgns(source, epochs=1, subwords=True, threads=threads),
        "Encoding a million texts": lambda _: loaded.encode(texts, threads=threads),
    }
    for name, stage in work.items():
        stage(fe.Corpus.build(texts[:20_000]))  # loads the kernels
        with clock(name):
            stage(corpus)


def portable(bench: Bench) -> Section:
    shared = {"text": bench.tokens, "encoder": _encoder(bench, "subwords"), "threads": bench.threads}
    native, anywhere = (
        found := bench.compare(
            {"native": Job(stages, shared), "portable": Job(stages, shared, environment=PORTABLE)}, TURNS
        )
    ).values()
    assert native and anywhere
    keys = [key for key in native if key.endswith(" seconds")]
    rows = [
        [
            key.removesuffix(" seconds"),
            seconds(native, key),
            seconds(anywhere, key),
            f"{native[key] / anywhere[key]:.0%}",
        ]
        for key in keys
    ]
    header = ["Stage", "Native, seconds", "Portable, seconds", "Share of the native speed"]
    method = f"The first text, with two epochs of SGNS and one with subwords. Medians of {TURNS}."
    return Section([Table("Portable kernels", method, header, rows, "serving.md")], found)


def changes(clock: Clock, text: str, encoder: str, size: int, folder: str) -> dict[str, float]:
    texts, names, path = _short_texts(text, size), map("text {}".format, count()), Path(folder) / "index.fe"
    fe.load(encoder).index(texts, [*islice(names, size)]).save(path)
    (index := fe.load(path)).encoder.warm_up()

    def milliseconds(call: Callable[[int], object], turns: int) -> float:
        started = time.perf_counter()
        for turn in range(turns):
            call(turn)
        return 1000 * (time.perf_counter() - started) / turns

    def search(**options: list[str]) -> float:
        return statistics.median(
            milliseconds(lambda _: index.search(texts[:1], **options), 1) for _ in range(9)
        )

    found = {"search": search()}
    found["add"] = milliseconds(
        lambda turn: index.add(texts[turn : turn + 100], [*islice(names, 100)]), CHANGES
    )
    found["sort"] = milliseconds(lambda _: index.remove(["text 0"]), 1)
    found["remove"] = milliseconds(lambda turn: index.remove([f"text {turn + 1}"]), CHANGES)
    found |= {"after": search(), "among": search(among=[f"text {i}" for i in range(0, size, size // 100)])}
    path.unlink()
    return found


def changing(bench: Bench) -> Section:
    shared = {"text": bench.tokens, "encoder": _encoder(bench, "skip"), "folder": bench.scratch}
    found = bench.compare(
        {f"{size:,} texts": Job(changes, shared | {"size": size}) for size in INDEX_SIZES}, TURNS
    )
    tasks = {
        "search": "Search for one text",
        "add": "Add 100 texts",
        "sort": "The first `remove` or `among`, which sorts the ids",
        "remove": "Remove one text",
        "after": "Search after these changes",
        "among": "Search among 100 ids",
    }
    rows = [[task, *(f"{(m or {})[key]:.2f}" for m in found.values())] for key, task in tasks.items()]
    method = (
        "Milliseconds on a loaded index of dim 100 with strings as ids. Adding and removing are means of "
        f"{CHANGES} calls. Medians of {TURNS} runs."
    )
    return Section([Table("Changing an index", method, ["Task", *found], rows, "search.md")], found)
