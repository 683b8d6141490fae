"""Train word vectors from text, a saved corpus or counts."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastemb._base.errors import DataError, FastembError, OptionError, warn
from fastemb._base.option_records import Options
from fastemb._bytes.archives import plain_suffix
from fastemb._cli.convert import FORMAT_BY_SUFFIX
from fastemb._cli.files import add_source_arguments, dask_client, load_words, open_data, source_keywords
from fastemb._cli.flags import RESOURCES, add_flags, add_method_flags, lead_with, require_applicable
from fastemb._cli.output import report_saved
from fastemb._cli.summary import summarise
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._explicit.trainers import SPPMI_DEFAULTS, SVD_DEFAULTS, train_sppmi, train_svd
from fastemb._formats.exporting import FORMATS, export, require_fitting_name
from fastemb._train.glove import GLOVE_DEFAULTS, train_glove
from fastemb._train.run import ClusterOptions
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
_FORMATS = [name for name in FORMATS if name not in ("glove-cooccurrence", "model2vec")]
_ON_RUNNING_TEXT = {"sgns": SGNS, "cbow": CBOW}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TEXT [TEXT ...] -o MODEL [--subwords] [--phrases] [--dim N] [other flags]"
    usual = lead_with(
        parser, "what most people need", "subwords", "phrases", "dim", "epochs", "runs", "min_count", "field"
    )
    usual.add_argument("--method", dest="trainer", choices=_METHODS, default="sgns", help="default sgns")
    add_source_arguments(parser, "MODEL")
    usual.add_argument("--format", choices=("fastemb", *_FORMATS), help="of the output (default fastemb)")
    with_subwords = {
        f"{name} --subwords": model.run_with_subwords for name, model in _ON_RUNNING_TEXT.items()
    }
    add_method_flags(parser, {method: defaults for method, (_, defaults) in _METHODS.items()}, with_subwords)
    parser.add_argument_group("subwords").add_argument(
        "--subword-lengths", nargs=2, type=int, metavar=("MIN", "MAX"), help="--subwords with other lengths"
    )
    add_flags(parser, "training on", "init")
    add_flags(parser, "text", TextOptions())
    add_flags(parser, "resources", *RESOURCES)
    add_flags(parser, "with --scheduler", ClusterOptions())


def _check_format(arguments: argparse.Namespace) -> None:
    suggested = FORMAT_BY_SUFFIX.get(plain_suffix(arguments.output), "fastemb")
    if arguments.format is None and suggested != "fastemb":
        warn(
            f"{arguments.output} gets fastemb's own format, which other tools cannot open; "
            f"add --format {suggested} for theirs, or --format fastemb"
        )
    if arguments.trainer == "sppmi" and arguments.format not in (None, "fastemb", "npz"):
        raise OptionError(f"the {arguments.format} format cannot hold sparse vectors; choose fastemb or npz")
    require_fitting_name(arguments.output, arguments.format)


def _export(model: Any, arguments: argparse.Namespace) -> None:
    """A word that the format cannot hold shows only after the training, which must not be lost."""
    try:
        export(model, arguments.output, format=arguments.format)
    except FastembError as error:
        folder = os.curdir if os.access(os.curdir, os.W_OK) else None
        descriptor, spare = tempfile.mkstemp(".fe", "model-", folder)
        os.close(descriptor)
        model.save(spare)
        raise DataError(f"{error}; the model is saved as {spare} instead") from error


def run(arguments: argparse.Namespace) -> None:
    method, keywords = arguments.trainer, source_keywords(arguments)
    if arguments.subword_lengths:
        keywords["subwords"] = tuple(arguments.subword_lengths)
    keywords["progress"] = not arguments.quiet
    _check_format(arguments)
    started = time.perf_counter()
    if arguments.scheduler:
        if method not in _ON_RUNNING_TEXT:
            raise OptionError(
                f"--scheduler trains sgns and cbow alone; for {method}, run `fastemb count --scheduler` first"
            )
        from fastemb import distributed

        train = getattr(distributed, f"train_{method}")
        require_applicable(train, keywords, "--scheduler")
        with dask_client(arguments) as client:
            model = train(arguments.text, client=client, **keywords)
    else:
        train = _METHODS[method][0]
        require_applicable(train, keywords, f"--method {method} on one machine")
        if "init" in keywords and (method, keywords["init"]) != ("weighted", "svd"):
            keywords["init"] = load_words(keywords["init"])
        data = open_data(arguments, keywords)
        if method in _ON_RUNNING_TEXT and isinstance(data, Cooccurrence):
            raise OptionError(
                f"{method} needs running text; for counts, choose --method weighted, glove, svd or sppmi"
            )
        model = train(data, **keywords)
    seconds = time.perf_counter() - started
    if arguments.format in (None, "fastemb"):
        model.save(arguments.output)
    else:
        _export(model, arguments)
    report_saved(model, arguments.output, arguments.quiet)
    if not arguments.quiet:
        with suppress(FastembError, MemoryError, KeyboardInterrupt):  # the model is written
            summarise(model, seconds, arguments, keywords.get("init"))
