"""A is to B as C is to what?"""

import argparse

from fastemb._cli.files import load_words
from fastemb._cli.flags import add_query_flags
from fastemb._cli.output import print_json, print_neighbors
from fastemb._models.word_model import ANALOGY_OBJECTIVES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    for name in "ABC":
        parser.add_argument(name)
    parser.add_argument("--objective", choices=ANALOGY_OBJECTIVES, default="3cosadd", help="default 3cosadd")
    add_query_flags(parser, 5)


def run(arguments: argparse.Namespace) -> None:
    model = load_words(arguments.model)
    words = (arguments.A, arguments.B, arguments.C)
    answers = model.analogy(*words, k=arguments.k, objective=arguments.objective)
    if arguments.json:
        print_json([answer._asdict() for answer in answers])
    else:
        print_neighbors(answers)
