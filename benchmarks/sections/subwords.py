"""These sections compare our skip-gram with subwords against gensim's FastText and fastText itself."""

from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

import fastemb as fe
from benchmarks.harness import ANALOGY_VOCABULARY, Bench, Job, size_of
from benchmarks.sections.sgns import TOKENS
from benchmarks.tables import (
    KEPT,
    MEMORY,
    QUALITY,
    TIMING,
    Section,
    Table,
    cell,
    point,
    score_rows,
    timing_rows,
)
from benchmarks.trainers import job
from fastemb._evaluate.datasets import read_dataset
from fastemb._input.options import TableOptions
from fastemb._tokens.word_tokenizer import WORDS

FASTTEXT_DEFAULTS = {"subwords": True, "subsample": 1e-4, "learning_rate": 0.05}
SCORES = QUALITY | {"msr": ".3f", "rare": ".3f"}
SCORE_NAMES = ["MEN", "Analogies", "MSR analogies", "Rare words"]


def over_all_pairs(model: fe.Vectors, path: Path) -> float:
    """Return the Spearman correlation over all pairs of a similarity set.

    A pair with a word that has no vector counts as cosine 0.
    """
    pairs = read_dataset(path, "similarity", None, TableOptions())

    def cosine(first: str, second: str) -> float:
        try:
            return model.similarity(WORDS.fold(first), WORDS.fold(second))
        except KeyError:
            return 0.0

    return float(spearmanr(list(map(cosine, pairs.first, pairs.second)), pairs.gold).statistic)


def all_scores(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    found = bench.quality(model)
    if msr := bench.dataset("msr.txt"):
        found["msr"] = fe.evaluate(model, msr, max_vocab=ANALOGY_VOCABULARY).scores["3cosadd"]
    if rare := bench.dataset("rare-words.txt"):
        found["rare"] = over_all_pairs(model, rare)
    return found


def scores_at_each_dtype(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    found, path = all_scores(bench, model), bench.scratch / "compact.fe"
    for dtype in ("float32", "float16", "int8"):
        model.compact(dtype=dtype).save(path)
        measured = all_scores(bench, fe.load(path)) | {"mb": path.stat().st_size / 1e6}
        found |= {f"{dtype} {name}": value for name, value in measured.items()}
    return found


def speed(bench: Bench) -> Section:
    text, options = bench.first(TOKENS), FASTTEXT_DEFAULTS | {"epochs": 1}
    peers = {peer: job(bench, peer, text, options, all_scores) for peer in ("gensim", "fastText")}
    results = bench.around("fastemb", job(bench, "fastemb", text, options, all_scores), peers)
    method = (
        f"Each tool trains for one epoch on {size_of(text)}, from the file of tokens to the vectors. "
        "All have fastText's defaults: dim "
        "100, window 5, 5 negatives, n-grams of 3 to 6 in two million buckets, subsample 1e-4 and rate 0.05. "
        "gensim's `FastText` gets `corpus_file` and `sg=1`. Our kernels are loaded beforehand, and the time "
        "of Debian's `fasttext skipgram` includes writing its files."
    )
    rows = timing_rows(task := "subwords, fastText's options", results, SCORES | MEMORY)
    table = Table("The speed of trained subwords", method, [*TIMING, *SCORE_NAMES, "Peak MB"], rows)
    return Section([table], {task: results}, point("fastText", results["fastText"]))


def scores(bench: Bench) -> Section:
    def trained_by(tool: str, options: dict[str, Any], scored: Any = all_scores) -> Job:
        return job(bench, tool, bench.tokens, options, scored)

    results = {
        "fastText's options": {
            "fastemb": bench.once(trained_by("fastemb", FASTTEXT_DEFAULTS)),
            "gensim": bench.kept(trained_by("gensim", FASTTEXT_DEFAULTS)),
            "fastText": bench.kept(trained_by("fastText", FASTTEXT_DEFAULTS)),
        },
        "our defaults": {
            "fastemb": bench.once(trained_by("fastemb", {"subwords": True}, scores_at_each_dtype))
        },
        "our defaults, no subwords": {"fastemb": bench.once(trained_by("fastemb", {}))},
    }
    method = f"Each tool trains for five epochs on {size_of(bench.tokens)}. {KEPT}"
    rows, ours = score_rows(results, SCORES | {"file_mb": ".0f"}), results["our defaults"]["fastemb"]
    sizes = [
        [dtype, cell(ours, f"{dtype} mb", ".0f"), *(cell(ours, f"{dtype} {name}") for name in SCORES)]
        for dtype in ("float32", "float16", "int8")
    ]
    tables = [
        Table("The scores of trained subwords", method, ["Options", "Tool", *SCORE_NAMES, "File MB"], rows),
        Table(
            "Compact models",
            "This is the model that our defaults gave in the table above, after `compact`.",
            ["`dtype`", "MB", *SCORE_NAMES],
            sizes,
        ),
    ]
    return Section(tables, results)
