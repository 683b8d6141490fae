"""Train on the source of Python's standard library and show some neighbours. Needs no download."""

import argparse
import sysconfig
import time
from functools import partial
from pathlib import Path

from fastemb._base.errors import DataError
from fastemb._cli.flags import add_flags, given_flags
from fastemb._cli.output import print_line, print_table
from fastemb._cli.writing import add_format_flag, declare_outputs, model_outputs, write_model
from fastemb._corpus.corpus import Corpus
from fastemb._models.vectors import Vectors
from fastemb._train.window_models import train_sgns

_SHOWN_WORDS = ("socket", "thread", "directory", "http", "timeout", "january")
_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="MODEL", help="also save the model")
    add_format_flag(parser, Vectors)
    declare_outputs(parser, partial(model_outputs, held=Vectors))
    add_flags(parser, "resources", "threads")


def _library_files() -> list[Path]:
    root = Path(sysconfig.get_path("stdlib"))
    tops = [entry for entry in sorted(root.iterdir()) if entry.name not in _LEFT_OUT]
    files = [file for top in tops for file in (sorted(top.rglob("*.py")) if top.is_dir() else [top])]
    files = [
        file for file in files if file.suffix == ".py" and _LEFT_OUT.isdisjoint(file.relative_to(root).parts)
    ]
    if not files:
        raise DataError(
            f"this Python keeps no source files in {root}; try `fastemb train` on a text of your own"
        )
    return files


def run(arguments: argparse.Namespace) -> None:
    keywords = given_flags(arguments)
    keywords["progress"] = not arguments.quiet
    corpus = Corpus.build(_library_files(), errors="replace", **keywords)
    started = time.perf_counter()
    vectors = train_sgns(corpus, epochs=10, subsample=1e-3, **keywords)
    seconds = time.perf_counter() - started
    if arguments.output:
        write_model(vectors, arguments)
    print_line(f"Trained on {corpus.token_count:,} words of Python's standard library in {seconds:.1f} s.")
    print_line("")
    shown = [word for word in _SHOWN_WORDS if word in vectors]
    print_table([(word, ", ".join(near for near, _ in vectors.most_similar(word, k=6))) for word in shown])
