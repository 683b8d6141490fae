"""SGNS and the first call against another checkout of fastemb, in alternating runs."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import fastemb as fe
from benchmarks import any_version
from benchmarks.harness import ANALOGY_VOCABULARY, ROOT, Bench, Job, Measured, commit_of
from benchmarks.sections.scale import WORDS, write_zipf_text
from benchmarks.sections.serving import first_calls
from benchmarks.tables import QUALITY, Section, Table, cell, seconds

ZIPF_TOKENS = 30_000_000
SEEDS = 3
TASKS = {
    "dim 100": {},
    "dim 300": {"dim": 300},
    "subwords": {"subwords": True},
    "classic": {"update": "classic"},
}
SCORES = QUALITY | {"simlex": ".3f", "msr": ".3f"}


def _scores(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    found = bench.quality(model)
    if gensim := find_spec("gensim"):
        simlex = Path(str(gensim.origin)).parent / "test" / "test_data" / "simlex999.txt"
        found["simlex"] = fe.evaluate(model, simlex).scores["spearman"]
    if msr := bench.dataset("msr.txt"):
        found["msr"] = fe.evaluate(model, msr, max_vocab=ANALOGY_VOCABULARY).scores["3cosadd"]
    return found


def run(bench: Bench) -> Section:
    baseline = str(bench.programs["baseline"])
    checkouts = {"this one": ROOT, commit_of(Path(baseline)): Path(baseline)}
    write_zipf_text(zipf := bench.scratch / "zipf.txt", ZIPF_TOKENS)

    def alternated(text: Path, options: dict[str, Any], scored: Any) -> dict[str, Measured]:
        def job(checkout: Path, seed: int) -> Job:
            used = options | {"threads": bench.threads, "seed": seed}
            return Job(
                any_version.train, {"checkout": checkout, "text": text, "options": used}, scored=scored
            )

        return bench.alternate(
            [{n: job(path, seed) for n, path in checkouts.items()} for seed in range(SEEDS)]
        )

    results = {task: alternated(bench.tokens, options, _scores) for task, options in TASKS.items()}
    results[f"{WORDS:,} words, 1 epoch"] = alternated(zipf, {"epochs": 1, "min_count": 1}, False)
    zipf.unlink()
    rows = []
    for task, measured in results.items():
        ours, theirs = (found or {} for found in measured.values())
        for name, found in measured.items():
            ratio = "" if found is ours else f"{theirs['seconds'] / ours['seconds']:.2f}×"
            scores = [cell(found, key, form) for key, form in SCORES.items()]
            rows.append([task if found is ours else "", name, seconds(found), ratio, *scores])
    method = (
        f"Training alone, from a built `Corpus`, with the defaults. Medians of {SEEDS} seeds. "
        f"The large vocabulary is that of {ZIPF_TOKENS:,} generated Zipf tokens."
    )
    header = [
        "Task",
        "Commit",
        "Seconds",
        "This one is faster by",
        "MEN",
        "Analogies",
        "SimLex",
        "MSR analogies",
    ]
    calls = first_calls(bench, {name: (checkout, True) for name, checkout in checkouts.items()})
    starts = [
        [call, seconds(ours), seconds(theirs), f"{ours['seconds'] / theirs['seconds']:.2f}"]
        for call, (ours, theirs) in ((call, found.values()) for call, found in calls.items())
    ]
    tables = [
        Table("SGNS against an earlier fastemb", method, header, rows),
        Table("The first call", "Seconds with an empty cache.", ["Call", *checkouts, "Ratio"], starts),
    ]
    return Section(tables, results | calls)
