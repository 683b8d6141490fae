"""These sections measure sentence vectors: speed against model2vec, memory, and the gain of SIF's parts."""

import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.sentence_tasks import WHITENED, with_typos
from benchmarks.tables import TIMING, Section, Table, cell, seconds, timing_rows

SENTENCES = 200_000


def _sentences(path: str) -> list[str]:
    return list(islice(cycle(Path(path).read_text(encoding="utf-8").splitlines()), SENTENCES))


def _timed_encoding(clock: Clock, encode: Any, sentences: list[str]) -> dict[str, float]:
    encode(sentences)  # both tools get one untimed pass
    with clock():
        vectors = encode(sentences)
    single = []
    for _ in range(2000):
        start = time.perf_counter()
        encode(["A man is playing a guitar."])
        single.append(time.perf_counter() - start)
    return {
        "single_us": 1e6 * float(np.median(single)),
        "checksum": float(np.abs(vectors).sum(dtype=np.float64)),
    }


def with_fastemb(clock: Clock, model: str, text: str, threads: int) -> dict[str, float]:
    encoder = fe.load(model)
    return _timed_encoding(clock, lambda texts: encoder.encode(texts, threads=threads), _sentences(text))


def with_model2vec(clock: Clock, model: str, text: str) -> dict[str, float]:
    from model2vec import StaticModel

    return _timed_encoding(clock, StaticModel.from_pretrained(model).encode, _sentences(text))


def to_file(clock: Clock, model: str, text: str, lines: int, folder: str, threads: int) -> None:
    sample, source, target = _sentences(text)[:10_000], Path(folder) / "lines.txt", Path(folder) / "lines.npy"
    with open(source, "w", encoding="utf-8") as file:
        file.writelines(["\n".join(sample) + "\n"] * (lines // len(sample)))
    with clock():
        fe.load(model).encode_to_file(source, target, threads=threads)
    source.unlink()
    target.unlink()


def speed(bench: Bench) -> Section:
    if sts := bench.dataset("sts-dev.csv"):
        sample = [
            text for line in sts.read_text(encoding="utf-8").splitlines() for text in line.split("\t")[5:7]
        ]
    else:
        with open(bench.tokens, encoding="utf-8") as file:
            sample = [" ".join(line.split()[:12]) for line in islice(file, 3000)]
    text, model, folder = (bench.scratch / name for name in ("sentences.txt", "encoder.fe", "model2vec"))
    text.write_text("\n".join(sample), encoding="utf-8")
    vectors = fe.train_sgns(bench.tokens, dim=300, epochs=1).with_subwords()
    encoder = fe.SentenceEncoder.fit(
        fe.Vectors(vectors.words, vectors.matrix, vectors.counts), sample, whiten=True, unknown="skip"
    )
    encoder.save(model)
    fe.export(encoder, folder, format="model2vec")
    mistyped, composing = bench.scratch / "mistyped.txt", bench.scratch / "composing.fe"
    mistyped.write_text("\n".join(typos := with_typos(sample, 0.15)), encoding="utf-8")
    unknown = 1 - encoder.coverage([" ".join(typos)])[0]
    fe.SentenceEncoder.fit(vectors, sample, **WHITENED).save(composing)
    with_unknown = bench.compare(
        {
            'fastemb, `unknown="subwords"`': Job(
                with_fastemb, {"model": composing, "text": mistyped, "threads": bench.threads}
            ),
            "model2vec, which skips them": Job(
                with_model2vec, {"model": folder, "text": mistyped}, "model2vec"
            ),
        }
    )
    ours = {"model": model, "text": text, "threads": bench.threads}
    results = bench.compare(
        {
            "fastemb": Job(with_fastemb, ours),
            "model2vec": Job(with_model2vec, {"model": folder, "text": text}, "model2vec"),
        }
    )
    sizes = (10_000, 100_000) if bench.quick else (1_000_000, 10_000_000)
    streamed = bench.compare(
        {f"{n:,}": Job(to_file, ours | {"lines": n, "folder": bench.scratch}) for n in sizes}, 1
    )
    tables = [
        Table(
            "Encoding sentences",
            "The time runs from a list of strings to an array of dim 300, after one untimed pass. The "
            "sentences are those of the STS dev split, repeated, or else the starts of the text's lines. "
            "model2vec runs our exported encoder, so both tools give the same vectors, as the sums show.",
            [*TIMING, "One sentence, µs", "Sum of absolute values"],
            timing_rows(f"{SENTENCES:,} sentences", results, {"single_us": ".0f", "checksum": ",.0f"})
            + timing_rows(
                f"with typos: {unknown:.1%} unknown tokens", with_unknown, {"single_us": ".0f", "": ""}
            ),
        ),
        Table(
            "Encoding a file",
            "The time of `encode_to_file` at dim 300 includes writing to disk.",
            ["Lines", "Seconds", "Peak MB"],
            [[lines, seconds(found), cell(found, "peak_mb", ".0f")] for lines, found in streamed.items()],
        ),
    ]
    return Section(tables, results | with_unknown | streamed)


def quality(bench: Bench) -> Section:
    files = [bench.dataset(name) for name in ("sts-dev.csv", "sts-test.csv", "sick-test.txt")]
    if not all(files):
        return Section([Table("Sentence quality", "Missing: the STS Benchmark and SICK.", [], [])], {})
    vectors = fe.train_sgns(bench.tokens, threads=bench.threads)

    def pearson(model: fe.Vectors, path: Any, **options: Any) -> str:
        return f"{100 * fe.evaluate(model, path, unknown='skip', **options).scores['pearson']:.1f}"

    variants: dict[str, dict[str, Any]] = {
        "`mean`": {"method": "mean"},
        "removal alone (`mean`, 1 component)": {"method": "mean", "components": 1},
        "weighting alone (`sif`, 0 components)": {"components": 0},
        "`sif`": {},
        "`usif`": {"method": "usif"},
        "`tfidf`": {"method": "tfidf"},
        "`subsample`": {"method": "subsample"},
    }
    grid = [{"a": a, "components": count} for a in (1e-4, 3e-4, 1e-3) for count in (1, 2, 4, 8)]
    tuned = max(grid, key=lambda options: float(pearson(vectors, files[0], **options)))
    variants[f"`sif` tuned on STS dev (a = {tuned['a']:g}, {tuned['components']} components)"] = tuned
    method = (
        "The scores are Pearson correlations × 100, with vectors from SGNS at its defaults. The components "
        "are fitted on both sides of the evaluated file, and unknown words are skipped."
    )
    rows = [
        [name, *(pearson(vectors, path, **options) for path in files)] for name, options in variants.items()
    ]
    tables = [Table("The parts of SIF", method, ["Method", "STS dev", "STS test", "SICK"], rows)]
    glove, counts, tokenised = map(
        bench.dataset, ("glove-300d-sick.txt", "enwiki-counts.txt", "sick-test-tokenised.txt")
    )
    if glove and counts and tokenised:
        model, sick = fe.load(glove), (tokenised, files[2])
        rows = [
            ["`sif`", "72.2", *(pearson(model, path, frequencies=counts) for path in sick)],
            ["`mean`", "65.9", *(pearson(model, path, method="mean") for path in sick)],
        ]
        method = (
            "The scores are Pearson correlations × 100 on SICK, with GloVe's Common Crawl vectors, the "
            'paper\'s Wikipedia counts as `frequencies`, and `unknown="skip"`.'
        )
        tables.append(
            Table(
                "SIF against its paper",
                method,
                ["Method", "Paper", "Their tokens", "Raw text"],
                rows,
            )
        )
    return Section(tables, {})
