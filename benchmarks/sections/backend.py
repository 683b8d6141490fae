"""The same gensim call with and without our patch."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, Bench, Job, size_of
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


def _timed(bench: Bench, title: str, calls: Iterable[str], tokens: int) -> Section:
    results, text = {}, bench.first(tokens)
    for call in calls:
        ours, theirs = (_job(bench, text, call, patched=patched) for patched in (True, False))
        results[call] = bench.around("patched", ours, {"gensim": theirs})
    method = (
        f"The whole call on lists of {size_of(text)}, with gensim's defaults otherwise. It includes loading "
        "our kernels and gensim's own preparations, which weigh less on a longer text."
    )
    rows = [row for task, found in results.items() for row in timing_rows(task, found, QUALITY)]
    return Section([Table(title, method, [*TIMING, "MEN", "Analogies"], rows, "migrating.md")], results)


def speed(bench: Bench) -> Section:
    return _timed(bench, "Speed with and without the patch", CALLS, 1_000_000)


def softmax(bench: Bench) -> Section:
    return _timed(bench, "Hierarchical softmax", SOFTMAX_CALLS, 5_000_000)


def karateclub(bench: Bench) -> Section:
    if not (python := bench.programs["karateclub"]):
        return Section([], {})
    command = [python, "-m", "benchmarks.karateclub_job"]
    ours, theirs = (json.loads(subprocess.check_output(command + f, cwd=ROOT)) for f in (["--patched"], []))
    rows = [
        [name, f"{seconds:.1f} / {theirs[name][0]:.1f}", f"{accuracy:.3f} / {theirs[name][1]:.3f}"]
        for name, (seconds, accuracy) in ours.items()
    ]
    method = (
        "Its models as they come, with the patch / without, on 1,000 nodes in planted communities and on "
        "1,000 generated graphs of two kinds. Seconds include its own walks and features. None falls back."
    )
    table = Table("karateclub", method, ["Model", "Seconds", "Accuracy"], rows, "migrating.md")
    return Section([table], {"patched": ours, "gensim": theirs})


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
