"""Join models of the same words into one, which is often better than each."""

import argparse
from functools import partial

from fastemb._cli.files import load_words
from fastemb._cli.flags import add_flags, given_flags, whole_number
from fastemb._cli.writing import add_format_flag, declare_outputs, model_outputs, write_model
from fastemb._models.combining import combine
from fastemb._models.vectors import Vectors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="A")
    parser.add_argument("other", nargs="+", metavar="B")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    add_format_flag(parser, Vectors)
    declare_outputs(parser, partial(model_outputs, held=Vectors))
    parser.add_argument("--weights", nargs="+", type=float, help="one for each model (default: all 1)")
    parser.add_argument("--dim", type=whole_number, help="reduce to this by PCA (default: keep every column)")
    add_flags(parser, "resources", "threads")


def run(arguments: argparse.Namespace) -> None:
    models = map(load_words, [arguments.model, *arguments.other])
    combined = combine(models, weights=arguments.weights, dim=arguments.dim, **given_flags(arguments))
    write_model(combined, arguments)
