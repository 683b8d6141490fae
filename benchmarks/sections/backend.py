"""These sections compare the same gensim call with and without our patch."""

from pathlib import Path
from statistics import mean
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
SOFTMAX_CALLS = {
    "`Word2Vec(sg=1, hs=1, negative=0)`": ("Word2Vec", {"sg": 1, "hs": 1, "negative": 0}),
    "`Word2Vec(hs=1, negative=0)`": ("Word2Vec", {"hs": 1, "negative": 0}),
}
TIMED_TOKENS = 1_000_000
SEEDS = range(1, 6)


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
    (kind, options), shared = (CALLS | SOFTMAX_CALLS)[call], {"text": text, "threads": bench.threads}
    return Job(train, shared | {"kind": kind, "options": options, "patched": patched}, "gensim", True)


def speed(bench: Bench) -> Section:
    text = bench.first(TIMED_TOKENS)
    results = {}
    for call in CALLS | SOFTMAX_CALLS:
        ours = _job(bench, text, call, patched=True)
        theirs = _job(bench, text, call, patched=False)
        results[call] = bench.around("patched", ours, {"gensim": theirs})
    method = (
        f"We time the whole call on lists of {size_of(text)}, with gensim's other defaults. The time "
        "includes loading our kernels and gensim's own preparations, which weigh less on a longer text."
    )
    rows = [row for task, found in results.items() for row in timing_rows(task, found, QUALITY)]
    table = Table("Speed with and without the patch", method, [*TIMING, "MEN", "Analogies"], rows)
    return Section([table], results)


def scores(bench: Bench) -> Section:
    results = {
        call: {
            "patched": bench.once(_job(bench, bench.tokens, call, patched=True)),
            "gensim": bench.kept(_job(bench, bench.tokens, call, patched=False)),
        }
        for call in CALLS
    }
    method = f"The calls with negative sampling train on {size_of(bench.tokens)}. {KEPT}"
    header = ["Call", "Tool", "MEN", "Analogies"]
    table = Table("Scores with and without the patch", method, header, score_rows(results, QUALITY))
    return Section([table], results)


def short_cbow(bench: Bench) -> Section:
    text = bench.first(TIMED_TOKENS)

    def job(seed: int, patched: bool) -> Job:
        parameters = {"text": text, "threads": bench.threads, "kind": "Word2Vec", "options": {"seed": seed}}
        return Job(train, parameters | {"patched": patched}, "gensim", True)

    results = bench.alternate([{"patched": job(seed, True), "gensim": job(seed, False)} for seed in SEEDS])
    rows = []
    for tool, measured in results.items():
        if measured:
            by_score = [[run[key] for run in measured["runs"]] for key in QUALITY if key in measured]
            rows.append(
                [tool, *(f"{mean(found):.3f} ({min(found):.3f}–{max(found):.3f})" for found in by_score)]
            )
    method = (
        f"`Word2Vec()` trains on {size_of(text)}. A score is the mean of {len(SEEDS)} seeds, with their "
        "range. On so short a text the patch shares no negatives."
    )
    table = Table("CBOW under the patch on a short text", method, ["Tool", "MEN", "Analogies"], rows)
    return Section([table], results)
