"""Skip-gram with subwords, against gensim's FastText and fastText itself."""

import subprocess
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

import fastemb as fe
from benchmarks.harness import ANALOGY_VOCABULARY, Bench, Job, Measured, write_tokens
from benchmarks.job import Clock
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, cell, point, timing_rows
from fastemb._evaluate.datasets import read_dataset
from fastemb._tables.file_options import TableOptions
from fastemb._tokens.characters import fold

FASTTEXT_DEFAULTS = {"subsample": 1e-4, "learning_rate": 0.05}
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


def scores(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    found = bench.quality(model)
    if msr := bench.dataset("msr.txt"):
        found["msr"] = fe.evaluate(model, msr, max_vocab=ANALOGY_VOCABULARY).scores["3cosadd"]
    if rare := bench.dataset("rare-words.txt"):
        found["rare"] = over_all_pairs(model, rare)
    return found


def scores_at_each_dtype(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    found, path = scores(bench, model), bench.scratch / "compact.fe"
    for dtype in ("float32", "float16", "int8"):
        model.compact(dtype=dtype).save(path)
        measured = scores(bench, fe.load(path)) | {"mb": path.stat().st_size / 1e6}
        found |= {f"{dtype} {name}": value for name, value in measured.items()}
    return found


def with_fastemb(
    clock: Clock, text: str, out: str, threads: int, options: dict[str, Any]
) -> dict[str, float]:
    with clock():
        vectors = fe.train_sgns(text, threads=threads, **options)
    vectors.save(out)
    return {"file_mb": Path(out).stat().st_size / 1e6}


def with_gensim(clock: Clock, text: str, out: str, threads: int, options: dict[str, Any]) -> None:
    from gensim.models import FastText

    from fastemb.integrations.gensim import from_gensim

    with clock():
        model = FastText(
            corpus_file=text,
            sg=1,
            workers=threads,
            sample=options["subsample"],
            alpha=options["learning_rate"],
        )
    from_gensim(model).save(out)


def with_fasttext(clock: Clock, program: str, text: str, out: str, threads: int) -> dict[str, float]:
    stem = Path(out).with_suffix("")
    with clock():
        subprocess.run(
            [program, "skipgram", "-input", text, "-output", stem, "-thread", str(threads), "-verbose", "0"],
            check=True,
        )
    return {"file_mb": stem.with_suffix(".bin").replace(out).stat().st_size / 1e6}


def _ours(bench: Bench, text: Path, scored: Any, **options: Any) -> Job:
    return Job(with_fastemb, {"text": text, "threads": bench.threads, "options": options}, scored=scored)


def _rows(results: dict[str, dict[str, Measured]], extras: dict[str, str]) -> list[list[str]]:
    return [row for task, measured in results.items() for row in timing_rows(task, measured, extras)]


def _against_gensim(bench: Bench, text: Path, scored: Any) -> dict[str, Measured]:
    """gensim takes many minutes, so it runs once, between two runs of ours."""
    ours = _ours(bench, text, scored, subwords=True, **FASTTEXT_DEFAULTS)
    return bench.around("fastemb", ours, {"gensim": Job(with_gensim, ours.parameters, "gensim", scored)})


def against_gensim(bench: Bench) -> Section:
    defaults = bench.compare(
        {
            "fastemb": _ours(bench, bench.tokens, scores_at_each_dtype, subwords=True),
            "fastemb without subwords": _ours(bench, bench.tokens, scores),
        },
        1,
    )
    results = {
        "fastText's options": _against_gensim(bench, bench.tokens, scores),
        "our defaults": {"fastemb": defaults["fastemb"]},
        "our defaults, no subwords": {"fastemb": defaults["fastemb without subwords"]},
    }
    speed = Table(
        "Against gensim",
        "From the file of tokens to vectors: dim 100, window 5, 5 negatives, 5 epochs, n-grams of 3 to 6 "
        "in two million buckets, and fastText's subsample 1e-4 and rate 0.05. gensim's `FastText` gets "
        "`corpus_file` and `sg=1`, and runs once, between two runs of ours. Rare words are scored "
        "over all pairs.",
        [*TIMING, *SCORE_NAMES, "Peak MB"],
        _rows(results, SCORES | MEMORY),
        "subwords.md",
    )
    ours = defaults["fastemb"]
    sizes = Table(
        "Compact models",
        f"The model from our defaults, whose file has {cell(ours, 'file_mb', '.0f')} MB.",
        ["`dtype`", "MB", *SCORE_NAMES],
        [
            [dtype, cell(ours, f"{dtype} mb", ".0f"), *(cell(ours, f"{dtype} {name}") for name in SCORES)]
            for dtype in ("float32", "float16", "int8")
        ],
        "subwords.md",
    )
    return Section([speed, sizes], results)


def against_fasttext(bench: Bench) -> Section:
    program = bench.programs["fasttext"]
    theirs = Job(
        with_fasttext, {"program": program, "text": bench.tokens, "threads": bench.threads}, program, scores
    )
    ours = _ours(bench, bench.tokens, scores, subwords=True)
    compared = bench.around("fastemb", ours, {"fastText": theirs})
    results = {"subwords, each with its defaults": compared}
    table = Table(
        "Against fastText",
        "Debian's `fasttext skipgram`, once, between two runs of ours. Its time includes writing its files.",
        [*TIMING, *SCORE_NAMES, "Peak MB", "File MB"],
        _rows(results, SCORES | MEMORY | {"file_mb": ".0f"}),
        "subwords.md",
    )
    return Section(
        [table],
        results,
        point("fastemb subwords", compared["fastemb"]) + point("fastText", compared["fastText"]),
    )


def russian(bench: Bench) -> Section:
    prose, pairs, text = (
        bench.dataset("prose.txt.xz"),
        bench.dataset("simlex965.csv"),
        bench.scratch / "russian.txt",
    )
    if not prose or not pairs:
        return Section([], {})
    size = write_tokens(prose, text)

    def scored(_: Bench, model: fe.Vectors) -> dict[str, float]:
        return {"simlex": over_all_pairs(model, pairs)}

    results = {
        "fastText's options": _against_gensim(bench, text, scored),
        "our defaults": bench.compare({"fastemb": _ours(bench, text, scored, subwords=True)}),
        "our defaults, no subwords": bench.compare({"fastemb": _ours(bench, text, scored)}),
    }
    table = Table(
        "Russian",
        f"{size:,} words of Russian prose, scored over all pairs of RuSimLex965 (Kutuzov and Kunilovskaya). "
        "A pair without a vector counts as cosine 0.",
        [*TIMING, "Spearman"],
        _rows(results, {"simlex": ".3f"}),
        "subwords.md",
    )
    return Section([table], results)
