"""CBOW from text to vectors, against gensim."""

from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, timing_rows
from fastemb._train.window_models import CBOW

GENSIM_DEFAULTS = {"subsample": 1e-3, "learning_rate": 0.025}


def with_fastemb(clock: Clock, text: str, out: str, threads: int, options: dict[str, Any]) -> None:
    with clock():
        vectors = fe.train_cbow(text, threads=threads, **options)
    vectors.save(out)


def with_gensim(clock: Clock, text: str, out: str, threads: int, options: dict[str, Any]) -> None:
    from gensim.models import Word2Vec

    with clock():
        model = Word2Vec(
            corpus_file=text, workers=threads, sample=options["subsample"], alpha=options["learning_rate"]
        )
    model.wv.save_word2vec_format(out, binary=True)


def run(bench: Bench) -> Section:
    ours, results = {"subsample": CBOW.pairs.subsample, "learning_rate": CBOW.run.learning_rate}, {}
    for whose, options in (("gensim's", GENSIM_DEFAULTS), ("our", ours)):
        job = Job(
            with_fastemb, {"text": bench.tokens, "threads": bench.threads, "options": options}, scored=True
        )
        task = f"{whose} defaults: subsample {options['subsample']:g}, rate {options['learning_rate']:g}"
        results[task] = bench.around(
            "fastemb", job, {"gensim": Job(with_gensim, job.parameters, "gensim", True)}
        )
    table = Table(
        "Against gensim",
        "From the file of tokens to vectors, at dim 100 with window 5, 5 negatives and 5 epochs. gensim gets "
        "`corpus_file`. Only ours shares negatives.",
        [*TIMING, "MEN", "Analogies", "Peak MB"],
        [row for task, found in results.items() for row in timing_rows(task, found, QUALITY | MEMORY)],
        "cbow.md",
    )
    return Section([table], results)
