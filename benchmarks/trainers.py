"""These jobs train word vectors from a file with each tool, under our names for the options."""

import subprocess
from pathlib import Path
from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock

Options = dict[str, Any]
PEER_DEFAULTS = {
    "dim": 100,
    "window": 5,
    "negatives": 5,
    "epochs": 5,
    "subsample": 1e-3,
    "learning_rate": 0.025,
}
_GENSIM = {"dim": "vector_size", "negatives": "negative", "subsample": "sample", "learning_rate": "alpha"}
_WORD2VEC = {
    "dim": "size",
    "negatives": "negative",
    "epochs": "iter",
    "subsample": "sample",
    "learning_rate": "alpha",
}
_FASTTEXT = {"window": "ws", "negatives": "neg", "epochs": "epoch", "subsample": "t", "learning_rate": "lr"}


def _renamed(options: Options, names: dict[str, str]) -> Options:
    return {
        names.get(name, name): value for name, value in options.items() if name not in ("method", "subwords")
    }


def load_kernels(options: Options) -> Any:
    """Load the kernels of the method that `options` names, and return its trainer.

    Loading has a table of its own, as a peer's import is not timed either.
    """
    train = getattr(fe, f"train_{options.get('method', 'sgns')}")
    kinds = {name: value for name, value in options.items() if name in ("subwords", "deterministic")}
    train(["é a b c d"] * 9, subsample=0, **kinds, **{"dim": 1} if options.get("method") == "svd" else {})
    return train


def with_fastemb(clock: Clock, text: str, threads: int, options: Options, out: str | None = None) -> Options:
    """Time fastemb's training on `text`, which may be a saved Corpus. Return any loss and file size."""
    train, source = load_kernels(options), fe.load(text) if text.endswith(".fe") else text
    with clock():
        model = train(source, threads=threads, **{n: value for n, value in options.items() if n != "method"})
    if out:
        model.save(out)
    facts = {"loss": model.losses[-1]} if getattr(model, "losses", None) else {}
    return facts | ({"file_mb": Path(out).stat().st_size / 1e6} if out else {})


def with_gensim(clock: Clock, text: str, out: str, threads: int, options: Options) -> None:
    from gensim.models import FastText, Word2Vec

    from fastemb.integrations.gensim import from_gensim

    kind, sg = FastText if options.get("subwords") else Word2Vec, int(options.get("method") != "cbow")
    with clock():
        model = kind(corpus_file=text, sg=sg, workers=threads, **_renamed(options, _GENSIM))
    from_gensim(model).save(out)


def _run(clock: Clock, command: list[str], flags: Options) -> None:
    with clock():
        subprocess.run(
            [*command, *(str(x) for name, value in flags.items() for x in (f"-{name}", value))], check=True
        )


def with_word2vec(clock: Clock, program: str, text: str, out: str, threads: int, options: Options) -> None:
    flags = {"train": text, "output": out, "binary": 1, "cbow": 0, "hs": 0, "min-count": 5, "debug": 0}
    _run(clock, [program], flags | _renamed(options, _WORD2VEC) | {"threads": threads})


def with_fasttext(clock: Clock, program: str, text: str, out: str, threads: int, options: Options) -> Options:
    flags = {"input": text, "output": (stem := Path(out).with_suffix("")), "thread": threads, "verbose": 0}
    flags |= {} if options.get("subwords") else {"maxn": 0, "bucket": 0}
    _run(clock, [program, "skipgram"], flags | _renamed(options, _FASTTEXT))
    if options.get("subwords"):
        stem.with_suffix(".bin").replace(out)
    return {"file_mb": Path(out).stat().st_size / 1e6}


def job(bench: Bench, tool: str, text: Path, options: Options, scored: Any = True, threads: int = 0) -> Job:
    parameters = {"text": text, "threads": threads or bench.threads, "options": options}
    if tool in ("fastemb", "gensim"):
        return Job(with_fastemb if tool == "fastemb" else with_gensim, parameters, tool, scored)
    function, name = {"word2vec.c": (with_word2vec, "word2vec"), "fastText": (with_fasttext, "fasttext")}[
        tool
    ]
    return Job(function, parameters | {"program": bench.programs[name]}, bench.programs[name], scored)
