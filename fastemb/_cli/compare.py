"""Show how far two models agree, and the words that changed most."""

import argparse

from fastemb._base.options import whole
from fastemb._cli.files import load_words
from fastemb._cli.flags import add_flags, add_json_flag, given_flags, whole_number
from fastemb._cli.output import print_json, print_line, print_table
from fastemb._evaluate.comparison import compare

_NEIGHBORS_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="A")
    parser.add_argument("other", metavar="B")
    hint = "compare this many frequent words (default 5000)"
    parser.add_argument("--max-vocab", type=whole_number, default=argparse.SUPPRESS, help=hint)
    parser.add_argument(
        "-k", type=int, default=argparse.SUPPRESS, help="neighbours of each word (default 10)"
    )
    parser.add_argument("--show", type=int, default=20, help="how many words to list (default 20)")
    add_json_flag(parser)
    add_flags(parser, "resources", "threads")


def run(arguments: argparse.Namespace) -> None:
    shown, keywords = whole("show", arguments.show), given_flags(arguments, "k", "max_vocab", "threads")
    found = compare(load_words(arguments.model), load_words(arguments.other), **keywords)
    changes = [(word, score, *found.neighbors[word]) for word, score in found.changed[:shown]]
    if arguments.json:
        listed = [dict(zip(("word", "score", "a", "b"), change, strict=True)) for change in changes]
        return print_json({"overlap": found.overlap, "words": len(found.changed), "changed": listed})
    words = f"{len(found.changed):,} frequent words"
    print_line(f"The models share {found.overlap:.0%} of the nearest neighbours of {words}.")
    print_line("A change is in standard deviations. Chance gives about one word in a thousand more than 4.")
    print_line("")
    rows = [
        [word, f"{score:.1f}", *(", ".join(side[:_NEIGHBORS_SHOWN]) for side in sides)]
        for word, score, *sides in changes
    ]
    print_table([["word", "change", f"in {arguments.model}", f"in {arguments.other}"], *rows])
