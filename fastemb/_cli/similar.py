"""Show the nearest words to each word."""

import argparse

from fastemb._base.errors import OptionError
from fastemb._cli.files import load_words
from fastemb._cli.flags import add_query_flags
from fastemb._cli.output import print_json, print_neighbors
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.word_model import WordModel
from fastemb._text.tokenizer import fold


def as_in_model(model: WordModel, word: str) -> str:
    """A typed word gets the treatment that the model's text got."""
    return fold(word) if model.tokenizer == "words" else word


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument(
        "--contexts", action="store_true", help="for an sppmi model: show the strongest contexts"
    )
    add_query_flags(parser, 10)


def run(arguments: argparse.Namespace) -> None:
    model = load_words(arguments.model)
    if arguments.contexts and not isinstance(model, SparseVectors):
        raise OptionError("--contexts needs a model trained with --method sppmi")
    query = model.top_contexts if arguments.contexts else model.most_similar
    results = {word: query(as_in_model(model, word), k=arguments.k) for word in arguments.words}
    if arguments.json:
        print_json({word: [neighbor._asdict() for neighbor in found] for word, found in results.items()})
        return
    for word, neighbors in results.items():
        if len(results) > 1:
            print(word)
        print_neighbors(neighbors, "  " * (len(results) > 1))
