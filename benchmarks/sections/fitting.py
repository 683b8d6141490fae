"""These sections compare subwords that are fitted after training with those that the peers and we train."""

import time
from pathlib import Path

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job, Measured, size_of, write_tokens
from benchmarks.job import Clock
from benchmarks.sections.subwords import FASTTEXT_DEFAULTS, SCORE_NAMES, SCORES, all_scores, over_all_pairs
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, cell, seconds, speedup, timing_rows
from benchmarks.trainers import job

OURS = "fastemb, SGNS and the fit"
PEERS = ("gensim", "fastText")


def load_kernels() -> None:
    fe.train_sgns(["é a b c d"] * 9, subsample=0).with_subwords()


def train_and_fit(clock: Clock, text: str, threads: int, epochs: int, out: str) -> None:
    load_kernels()
    with clock():
        with clock("training"):
            vectors = fe.train_sgns(text, epochs=epochs, threads=threads)
        with clock("fit"):
            vectors = vectors.with_subwords(threads=threads)
    vectors.save(out)


def _ours(bench: Bench, epochs: int) -> Job:
    return Job(
        train_and_fit, {"text": bench.tokens, "threads": bench.threads, "epochs": epochs}, scored=all_scores
    )


def _first_as_good(ours: dict[str, Measured], theirs: Measured) -> str | None:
    """Return the name of our shortest run that reaches the peer's MEN and analogies, or None."""
    good = (
        name for name, run in ours.items() if all(run.get(key, -1) >= theirs.get(key, 1) for key in QUALITY)
    )
    return next(good, None)


def speed(bench: Bench) -> Section:
    peers = {peer: job(bench, peer, bench.tokens, FASTTEXT_DEFAULTS, all_scores) for peer in PEERS}
    with_fewer_epochs = {f"{epochs} epochs": _ours(bench, epochs) for epochs in (2, 3, 4)}
    results = bench.around(OURS, _ours(bench, 5), peers | with_fewer_epochs)
    shorter = {name: results.pop(name) for name in with_fewer_epochs}
    ours = results[OURS]
    share = ours["fit seconds"] / ours["training seconds"]
    method = (
        f"Each tool trains for five epochs on {size_of(bench.tokens)} at dim 100, from the file of tokens "
        "to the vectors. The "
        "methods differ: the peers train their n-grams, with fastText's defaults, while we train plain "
        f"SGNS with our defaults and then fit them. The fit takes {seconds(ours, 'fit seconds')} s, which "
        f"is {share:.0%} of the training. MEN and the rare words are scored over all pairs."
    )
    rows = [row[1:] for row in timing_rows("", results, SCORES | MEMORY)]
    equal_epochs = Table("Fitted subwords", method, [*TIMING[1:], *SCORE_NAMES, "Peak MB"], rows)

    ladder = shorter | {"5 epochs": ours}
    reached = {}
    rows = []
    for peer in filter(results.get, PEERS):
        name = _first_as_good(ladder, results[peer])
        if name:
            reached[peer] = {"epochs": name, "fastemb": ladder[name], "peer": results[peer]}
            pairs = [f"{cell(ladder[name], key)} / {cell(results[peer], key)}" for key in SCORES]
            rows.append([peer, name, seconds(ladder[name]), speedup(ladder[name], results[peer]), *pairs])
    method = (
        "We train for two to five epochs and fit the subwords. The table has the shortest of these runs "
        "whose MEN and analogies are at least those of the peer in the table above. Each pair of scores is "
        "ours and then the peer's."
    )
    header = ["Peer", "We need", "Seconds", "fastemb is faster by", *SCORE_NAMES]
    to_their_scores = Table("The time to the peers' scores", method, header, rows)
    return Section(
        [equal_epochs, to_their_scores], {"five epochs": results, "shorter": shorter, "reached": reached}
    )


def other_texts(bench: Bench) -> Section:
    texts = {bench.all_texts[-1].name: bench.all_texts[-1], "2 million words": bench.first(2_000_000)}
    prose, pairs = bench.dataset("prose.txt.xz"), bench.dataset("simlex965.csv")
    if prose and pairs:
        write_tokens(prose, bench.scratch / "russian.txt")
        texts["Russian prose"] = bench.scratch / "russian.txt"
    load_kernels()
    rows = []
    for name, text in texts.items():
        corpus = fe.Corpus.build(text)
        for way in ("fitted", "trained"):
            started = time.perf_counter()
            model = fe.train_sgns(corpus, subwords=way == "trained", threads=bench.threads)
            model = model.with_subwords(threads=bench.threads) if way == "fitted" else model
            took = time.perf_counter() - started
            scores = (
                {"russian": over_all_pairs(model, pairs)}
                if name == "Russian prose"
                else all_scores(bench, model)
            )
            rows.append([name, way, f"{took:.1f}", *(cell(scores, key) for key in (*SCORES, "russian"))])
    method = (
        "Fitted subwords come from `with_subwords` after SGNS with its defaults, and trained ones from "
        "`subwords=True`. We chose the fit's "
        "defaults on the first text and the Russian prose, and the last text was no part of that. The "
        "Russian score is over all pairs of RuSimLex965 (Kutuzov and Kunilovskaya), where chance is about "
        "0.03."
    )
    header = ["Text", "Subwords", "Seconds", *SCORE_NAMES, "Russian"]
    return Section([Table("Fitted or trained", method, header, rows)], {})


def fit(clock: Clock, path: str, threads: int) -> None:
    load_kernels()
    vectors = fe.load(path)
    with clock():
        vectors.with_subwords(threads=threads)


def _save_compounds(real: list[str], size: int, path: Path) -> None:
    """Save random vectors for `size` words, each made of the start of one real word and another's end."""
    generator = np.random.default_rng(0)
    words: dict[str, None] = {}
    while len(words) < size:
        pairs = generator.integers(len(real), size=(size, 2)).tolist()
        words |= dict.fromkeys(real[first][:5] + real[second][-4:] for first, second in pairs)
    fe.Vectors([*words][:size], generator.standard_normal((size, 100), np.float32)).save(path)


def scale(bench: Bench) -> Section:
    real = fe.Corpus.build(bench.tokens).words
    jobs = {}
    for size in (100_000, 1_000_000):
        path = bench.scratch / f"words-{size}.fe"
        _save_compounds(real, size, path)
        jobs[f"{size:,}"] = Job(fit, {"path": path, "threads": bench.threads})
    results = bench.compare(jobs)
    rows = [[name, seconds(run), cell(run, "peak_mb", ",.0f")] for name, run in results.items()]
    method = (
        "The vectors are random and of dim 100. Each word is the start of one real word and the end of "
        "another."
    )
    return Section([Table("The fit on more words", method, ["Words", "Seconds", "Peak MB"], rows)], results)
