"""These sections compare our CBOW with gensim's, from text to vectors."""

from benchmarks.harness import Bench, size_of
from benchmarks.tables import KEPT, MEMORY, QUALITY, TIMING, Section, Table, score_rows, timing_rows
from benchmarks.trainers import job

SETTINGS = {
    f"{whose} defaults: subsample {subsample:g}, rate {rate:g}": {
        "method": "cbow",
        "subsample": subsample,
        "learning_rate": rate,
    }
    for whose, subsample, rate in (("gensim's", 1e-3, 0.025), ("our", 1e-4, 0.05))
}


def speed(bench: Bench) -> Section:
    results, text = {}, bench.first(5_000_000)
    for task, setting in SETTINGS.items():
        options = setting | {"epochs": 5}  # our default would take more on this text
        results[task] = bench.around(
            "fastemb", job(bench, "fastemb", text, options), {"gensim": job(bench, "gensim", text, options)}
        )
    method = (
        f"The time runs from a file of {size_of(text)} to the vectors, at dim 100 with window 5, 5 negatives "
        "and 5 epochs. "
        "gensim gets `corpus_file`, and our kernels are loaded beforehand. Only ours shares negatives."
    )
    rows = [row for task, found in results.items() for row in timing_rows(task, found, QUALITY | MEMORY)]
    return Section(
        [Table("The speed of CBOW", method, [*TIMING, "MEN", "Analogies", "Peak MB"], rows)], results
    )


def scores(bench: Bench) -> Section:
    results = {
        task: {
            "fastemb": bench.once(job(bench, "fastemb", bench.tokens, options)),
            "gensim": bench.kept(job(bench, "gensim", bench.tokens, options)),
        }
        for task, options in SETTINGS.items()
    }
    method, header = (
        f"The same calls train on {size_of(bench.tokens)}. {KEPT}",
        ["Options", "Tool", "MEN", "Analogies"],
    )
    return Section([Table("The scores of CBOW", method, header, score_rows(results, QUALITY))], results)
