"""Train word vectors from text, a saved corpus or counts."""

import argparse
from collections.abc import Callable
from typing import Any

from fastemb._base.errors import OptionError
from fastemb._cli.files import add_source_arguments, dask_client, load_words, open_data, require_output
from fastemb._cli.flags import (
    FILE_READING,
    RESOURCES,
    VOCABULARY,
    WINDOWS,
    add_flags,
    given_flags,
    require_applicable,
)
from fastemb._cli.output import report_saved
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._train.explicit import train_sppmi, train_svd
from fastemb._train.sgns import train_sgns
from fastemb._train.weighted import train_weighted

_TRAINERS: dict[str, Callable[..., Any]] = {
    "sgns": train_sgns,
    "svd": train_svd,
    "sppmi": train_sppmi,
    "weighted": train_weighted,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "MODEL")
    parser.add_argument("--method", dest="trainer", choices=_TRAINERS, default="sgns", help="default sgns")
    add_flags(parser, "model", "dim", *WINDOWS, "seed")
    add_flags(parser, "sgns and weighted", "negatives", "noise_exponent", "epochs", "learning_rate", "update")
    add_flags(parser, "weighted", "objective", "count_power", "updates")
    add_flags(parser, "svd and sppmi", "shift", "smoothing", "eigen_power", "solver", "iterations")
    add_flags(parser, "going on", "init", "checkpoint", "checkpoint_interval", "resume")
    add_flags(parser, "text", *VOCABULARY, *FILE_READING)
    add_flags(parser, "resources", *RESOURCES, "rounds", "shards")


def run(arguments: argparse.Namespace) -> None:
    method, keywords = arguments.trainer, given_flags(arguments)
    keywords["progress"] = not arguments.quiet
    require_output(arguments.output, *arguments.text, keywords.get("checkpoint"))
    if arguments.scheduler:
        if method != "sgns":
            raise OptionError(
                f"--scheduler trains sgns alone; for {method}, run `fastemb count --scheduler` first"
            )
        from fastemb import distributed

        require_applicable(distributed.train_sgns, keywords, "--scheduler")
        with dask_client(arguments) as client:
            model = distributed.train_sgns(arguments.text, client=client, **keywords)
    else:
        require_applicable(_TRAINERS[method], keywords, f"--method {method} on one machine")
        if "init" in keywords and (method, keywords["init"]) != ("weighted", "svd"):
            keywords["init"] = load_words(keywords["init"])
        data = open_data(arguments, keywords)
        if method == "sgns" and isinstance(data, Cooccurrence):
            raise OptionError("sgns needs running text; for counts, choose --method weighted, svd or sppmi")
        model = _TRAINERS[method](data, **keywords)
    model.save(arguments.output)
    report_saved(model, arguments.output, arguments.quiet)
