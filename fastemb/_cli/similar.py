"""Show the nearest words to each word."""

import argparse
from functools import partial

from fastemb._base.errors import OptionError
from fastemb._base.options import refuse
from fastemb._cli.files import load_words
from fastemb._cli.flags import add_query_flags, whole_number
from fastemb._cli.output import print_json, print_line, print_neighbors
from fastemb._models.sparse_vectors import SparseVectors


def add_discount_flag(parser: argparse.ArgumentParser) -> None:
    hint = "of rare neighbours; 0 gives plain cosines (default 1 for our models of running text)"
    parser.add_argument("--discount", type=float, help=hint)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument(
        "--contexts", action="store_true", help="for an sppmi model: show the strongest contexts"
    )
    hint = "subtract these from the sum of the WORDs"
    parser.add_argument("--minus", nargs="+", action="extend", default=[], metavar="WORD", help=hint)
    parser.add_argument("--max-vocab", type=whole_number, help="search only this many of the first words")
    add_discount_flag(parser)
    add_query_flags(parser, 10)


def run(arguments: argparse.Namespace) -> None:
    model = load_words(arguments.model)
    if arguments.contexts and not isinstance(model, SparseVectors):
        raise OptionError("--contexts needs a model trained with --method sppmi")
    words = arguments.words
    minus = arguments.minus
    if arguments.contexts:
        flags = {
            "--minus": minus or None,
            "--max-vocab": arguments.max_vocab,
            "--discount": arguments.discount,
        }
        refuse(flags, "--contexts is no search")
        query = partial(model.top_contexts, k=arguments.k)
    else:
        query = partial(
            model.most_similar,
            negative=minus,
            k=arguments.k,
            max_vocab=arguments.max_vocab,
            discount=arguments.discount,
        )
    if minus:
        results = {" - ".join([" + ".join(arguments.words), *arguments.minus]): query(words)}
    else:
        results = dict(zip(arguments.words, map(query, words), strict=True))
    if arguments.json:
        print_json({word: [neighbor._asdict() for neighbor in found] for word, found in results.items()})
        return
    for word, neighbors in results.items():
        if len(results) > 1:
            print_line(word)
        print_neighbors(neighbors, "  " * (len(results) > 1))
