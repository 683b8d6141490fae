"""Train word vectors from text, a saved corpus or counts."""

import argparse
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastemb._base.errors import FastembError, OptionError
from fastemb._base.option_records import Options
from fastemb._base.outputs import Output
from fastemb._cli.files import add_source_arguments, dask_client, load_init, open_data, source_keywords
from fastemb._cli.flags import RESOURCES, Keywords, add_flags, add_method_flags, lead_with, require_applicable
from fastemb._cli.output import note
from fastemb._cli.subwords import add_fit_flags, fit_keywords
from fastemb._cli.summary import summarise
from fastemb._cli.writing import add_format_flag, declare_outputs, model_outputs, training_for, write_model
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._explicit.trainers import SPPMI_DEFAULTS, SVD_DEFAULTS, train_sppmi, train_svd
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors
from fastemb._saved.saveable import share_origin
from fastemb._train.glove import GLOVE_DEFAULTS, train_glove
from fastemb._train.request import ClusterOptions
from fastemb._train.weighted import WEIGHTED_DEFAULTS, train_weighted
from fastemb._train.window_models import CBOW, SGNS, train_cbow, train_sgns

_METHODS: dict[str, tuple[Callable[..., Any], tuple[Options, ...]]] = {
    "sgns": (train_sgns, SGNS.defaults),
    "cbow": (train_cbow, CBOW.defaults),
    "svd": (train_svd, SVD_DEFAULTS),
    "sppmi": (train_sppmi, SPPMI_DEFAULTS),
    "weighted": (train_weighted, WEIGHTED_DEFAULTS),
    "glove": (train_glove, GLOVE_DEFAULTS),
}
_ON_RUNNING_TEXT = {"sgns": SGNS, "cbow": CBOW}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TEXT [TEXT ...] -o MODEL [--fit-subwords] [--phrases] [--dim N] [other flags]"
    usual = lead_with(
        parser, "what most people need", "subwords", "phrases", "dim", "epochs", "runs", "min_count", "field"
    )
    usual.add_argument("--method", dest="trainer", choices=_METHODS, default="sgns", help="default sgns")
    add_fit_flags(usual)
    add_source_arguments(parser, "MODEL")
    add_format_flag(usual, Vectors)
    declare_outputs(parser, _outputs)
    with_subwords = {
        f"{name} --subwords": model.run_with_subwords for name, model in _ON_RUNNING_TEXT.items()
    }
    add_method_flags(parser, {method: defaults for method, (_, defaults) in _METHODS.items()}, with_subwords)
    add_flags(parser, "training on", "init")
    add_flags(parser, "text", TextOptions())
    add_flags(parser, "resources", *RESOURCES)
    add_flags(parser, "with --scheduler", ClusterOptions())


def _outputs(arguments: argparse.Namespace) -> list[Output]:
    return model_outputs(arguments, SparseVectors if arguments.trainer == "sppmi" else Vectors)


def _train_on_cluster(arguments: argparse.Namespace, keywords: Keywords) -> Any:
    method = arguments.trainer
    if method not in _ON_RUNNING_TEXT:
        raise OptionError(
            f"--scheduler trains sgns and cbow alone; for {method}, run `fastemb count --scheduler` first"
        )
    from fastemb import distributed

    train = getattr(distributed, f"train_{method}")
    require_applicable(train, keywords, "--scheduler")
    if "init" in keywords:
        keywords["init"] = load_init(arguments)
    with dask_client(arguments) as client:
        return train(arguments.text, client=client, **keywords)


def _train_here(arguments: argparse.Namespace, keywords: Keywords) -> Any:
    method = arguments.trainer
    train = _METHODS[method][0]
    require_applicable(train, keywords, f"--method {method} on one machine")
    if "init" in keywords and (method, keywords["init"]) != ("weighted", "svd"):
        keywords["init"] = load_init(arguments)
    data = open_data(arguments, keywords)
    if method in _ON_RUNNING_TEXT and isinstance(data, Cooccurrence):
        raise OptionError(
            f"{method} needs running text; for counts, choose --method weighted, glove, svd or sppmi"
        )
    return train(data, **keywords)


def _with_subwords(model: Vectors, keywords: Keywords, arguments: argparse.Namespace) -> Vectors:
    """A fit that fails or is stopped must not cost the training."""
    try:
        return model.with_subwords(**keywords)
    except (FastembError, MemoryError, KeyboardInterrupt):
        write_model(model, arguments)
        note("The model is saved without subwords. `fastemb convert --fit-subwords` can add them.")
        raise


def run(arguments: argparse.Namespace) -> None:
    keywords = source_keywords(arguments)
    fitting = fit_keywords(arguments)
    if fitting is not None:
        if "subwords" in keywords:
            raise OptionError("--subwords trains the n-grams and --fit-subwords fits them; choose one")
        if arguments.trainer == "sppmi":
            raise OptionError("--fit-subwords needs dense vectors, and those of --method sppmi are sparse")
        keywords.pop("buckets", None)
    elif arguments.subword_lengths:
        keywords["subwords"] = tuple(arguments.subword_lengths)
    keywords["progress"] = not arguments.quiet
    train = _train_on_cluster if arguments.scheduler else _train_here
    started = time.perf_counter()
    with training_for(arguments.output, arguments.format):
        model = train(arguments, keywords)
    if fitting is not None:
        share_origin(model, keywords.get("init"))
        model = _with_subwords(model, fitting, arguments)
    seconds = time.perf_counter() - started
    share_origin(model, keywords.get("init"))
    write_model(model, arguments)
    if not arguments.quiet:
        with suppress(FastembError, MemoryError, KeyboardInterrupt):  # the model is written
            summarise(model, seconds, arguments, keywords.get("init"))
