"""Skip-gram with subwords, against gensim's FastText and fastText itself."""

from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

import fastemb as fe
from benchmarks.harness import ANALOGY_VOCABULARY, Bench, Measured, size_of, write_tokens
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
from fastemb._tokens.characters import fold

FASTTEXT_DEFAULTS = {"subwords": True, "subsample": 1e-4, "learning_rate": 0.05}
SCORES = QUALITY | {"msr": ".3f", "rare": ".3f"}
SCORE_NAMES = ["MEN", "Analogies", "MSR analogies", "Rare words"]


def over_all_pairs(model: fe.Vectors, path: Path) -> float:
    """A pair with a word that has no vector counts as cosine 0."""
    pairs = read_dataset(path, "similarity", None, TableOptions())

    def cosine(first: str, second: str) -> float:
        try:
            return model.similarity(fold(first), fold(second))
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
        f"One epoch on {size_of(text)}, from the file of tokens to vectors, with fastText's defaults: dim "
        "100, window 5, 5 negatives, n-grams of 3 to 6 in two million buckets, subsample 1e-4 and rate 0.05. "
        "gensim's `FastText` gets `corpus_file` and `sg=1`. Our kernels are loaded beforehand, and the time "
        "of Debian's `fasttext skipgram` includes writing its files."
    )
    rows = timing_rows(task := "subwords, fastText's options", results, SCORES | MEMORY)
    table = Table("Speed", method, [*TIMING, *SCORE_NAMES, "Peak MB"], rows, "subwords.md")
    return Section([table], {task: results}, point("fastText", results["fastText"]))


def _long_runs(
    bench: Bench, text: Path, scored: Any, thorough: Any, *peers: str
) -> dict[str, dict[str, Measured]]:
    theirs = {peer: bench.kept(job(bench, peer, text, FASTTEXT_DEFAULTS, scored)) for peer in peers}
    return {
        "fastText's options": {"fastemb": bench.once(job(bench, "fastemb", text, FASTTEXT_DEFAULTS, scored))}
        | theirs,
        "our defaults": {"fastemb": bench.once(job(bench, "fastemb", text, {"subwords": True}, thorough))},
        "our defaults, no subwords": {"fastemb": bench.once(job(bench, "fastemb", text, {}, scored))},
    }


def scores(bench: Bench) -> Section:
    results = _long_runs(bench, bench.tokens, all_scores, scores_at_each_dtype, "gensim", "fastText")
    method = f"Five epochs on {size_of(bench.tokens)}. Rare words are scored over all pairs. {KEPT}"
    rows, ours = score_rows(results, SCORES | {"file_mb": ".0f"}), results["our defaults"]["fastemb"]
    sizes = [
        [dtype, cell(ours, f"{dtype} mb", ".0f"), *(cell(ours, f"{dtype} {name}") for name in SCORES)]
        for dtype in ("float32", "float16", "int8")
    ]
    tables = [
        Table("Scores", method, ["Options", "Tool", *SCORE_NAMES, "File MB"], rows, "subwords.md"),
        Table(
            "Compact models",
            "The model from our defaults.",
            ["`dtype`", "MB", *SCORE_NAMES],
            sizes,
            "subwords.md",
        ),
    ]
    return Section(tables, results)


def russian(bench: Bench) -> Section:
    prose, pairs = bench.dataset("prose.txt.xz"), bench.dataset("simlex965.csv")
    if not prose or not pairs:
        return Section([], {})
    size = write_tokens(prose, text := bench.scratch / "russian.txt")

    def scored(_: Bench, model: fe.Vectors) -> dict[str, float]:
        return {"simlex": over_all_pairs(model, pairs)}

    results = _long_runs(bench, text, scored, scored, "gensim")
    method = (
        f"{size:,} words of Russian prose, scored over all pairs of RuSimLex965 (Kutuzov and Kunilovskaya). "
        f"A pair without a vector counts as cosine 0. {KEPT}"
    )
    rows = score_rows(results, {"simlex": ".3f"})
    return Section([Table("Russian", method, ["Options", "Tool", "Spearman"], rows, "subwords.md")], results)
