"""The same gensim call with and without our patch."""

from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Job, size_of
from benchmarks.job import Clock
from benchmarks.tables import KEPT, QUALITY, TIMING, Section, Table, score_rows, timing_rows

CALLS = {
    "`Word2Vec(sg=1)`": ("Word2Vec", {"sg": 1}),
    "`Word2Vec()`": ("Word2Vec", {}),
    "`FastText(sg=1)`": ("FastText", {"sg": 1}),
    "`FastText()`": ("FastText", {}),
}


def train(
    clock: Clock, text: str, out: str, threads: int, kind: str, options: dict[str, Any], patched: bool
) -> None:
    import gensim

    from fastemb.integrations.gensim import from_gensim, patch

    with open(text, encoding="utf-8") as file:
        sentences = [line.split() for line in file]
    with clock():
        if patched:
            patch()
        model = getattr(gensim.models, kind)(sentences, workers=threads, **options)
    from_gensim(model).save(out)


def _job(bench: Bench, text: Path, call: str, *, patched: bool) -> Job:
    (kind, options), shared = CALLS[call], {"text": text, "threads": bench.threads}
    return Job(train, shared | {"kind": kind, "options": options, "patched": patched}, "gensim", True)


def speed(bench: Bench) -> Section:
    results, text = {}, bench.first(1_000_000)
    for call in CALLS:
        ours, theirs = (_job(bench, text, call, patched=patched) for patched in (True, False))
        results[call] = bench.around("patched", ours, {"gensim": theirs})
    method = (
        f"The whole call on lists of {size_of(text)}, with gensim's defaults otherwise. It includes loading "
        "our kernels and gensim's own preparations, which weigh less on a longer text."
    )
    rows = [row for task, found in results.items() for row in timing_rows(task, found, QUALITY)]
    return Section(
        [
            Table(
                "Speed with and without the patch",
                method,
                [*TIMING, "MEN", "Analogies"],
                rows,
                "migrating.md",
            )
        ],
        results,
    )


def scores(bench: Bench) -> Section:
    results = {
        call: {
            "patched": bench.once(_job(bench, bench.tokens, call, patched=True)),
            "gensim": bench.kept(_job(bench, bench.tokens, call, patched=False)),
        }
        for call in CALLS
    }
    method, header = (
        f"The same calls on {size_of(bench.tokens)}. {KEPT}",
        ["Call", "Tool", "MEN", "Analogies"],
    )
    return Section(
        [
            Table(
                "Scores with and without the patch",
                method,
                header,
                score_rows(results, QUALITY),
                "migrating.md",
            )
        ],
        results,
    )
