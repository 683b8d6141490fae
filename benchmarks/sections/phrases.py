"""This section compares our phrases with gensim's Phrases, from a file to a joined corpus."""

import hashlib
from collections.abc import Iterable

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job, size_of
from benchmarks.job import Clock
from benchmarks.sections.sgns import TOKENS
from benchmarks.tables import MEMORY, TIMING, Section, Table, timing_rows
from fastemb._corpus.corpus import ids_of


def _digest(lines: Iterable[Iterable[str]]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(" ".join([*line, "\n"]).encode())
    return digest.hexdigest()[:12]


def _facts(phrases: Iterable[str], lines: Iterable[Iterable[str]]) -> dict[str, object]:
    """Return the number and the digest of the phrases with one underscore, and the joined text's digest.

    gensim's list takes each phrase apart at its underscores, so it is right only where there is one.
    """
    plain = sorted(phrase for phrase in phrases if phrase.count("_") == 1)
    return {"phrases": len(plain), "listed": _digest([plain]), "text": _digest(lines)}


def with_fastemb(clock: Clock, text: str, threads: int) -> dict[str, object]:
    fe.Corpus.build(["a b"] * 9, tokenizer="whitespace", phrases=True)
    with clock():
        corpus = fe.Corpus.build(text, tokenizer="whitespace", min_count=1, phrases=True, threads=threads)
    ids, words = ids_of(corpus), np.array(corpus.words, object)
    lines = (words[line[:-1]] for line in np.split(ids, np.flatnonzero(ids < 0)[:-1] + 1))
    return _facts(corpus.phrases.scores, lines)


def with_gensim(clock: Clock, text: str, threads: int) -> dict[str, object]:
    from gensim.models.phrases import Phrases
    from gensim.models.word2vec import LineSentence

    with clock():
        phrases = Phrases(LineSentence(text))
        lines = list(phrases[LineSentence(text)])
    return _facts(phrases.export_phrases(), lines)


def run(bench: Bench) -> Section:
    text = bench.first(TOKENS)
    job = Job(with_fastemb, {"text": text, "threads": bench.threads})
    results = bench.around("fastemb", job, {"gensim": Job(with_gensim, job.parameters, "gensim")})
    ours, theirs = results["fastemb"], results["gensim"]
    verdict = "".join(
        f" {what} {'equal' if ours[key] == theirs[key] else 'DIFFER FROM'} gensim's."
        for key, what in (("listed", "The phrases of two plain words"), ("text", "The joined tokens"))
        if ours and theirs
    )
    table = Table(
        "Phrases against gensim",
        f"The time runs from a file of {size_of(text)} to the joined text in memory, with both tools' "
        f"defaults. Our kernels are loaded beforehand, and gensim uses one thread.{verdict}",
        [*TIMING, "Phrases", "Peak MB"],
        timing_rows("learn and join", results, {"phrases": ","} | MEMORY),
    )
    return Section([table], results)
