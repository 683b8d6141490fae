"""Show how far two models agree, and the words that changed most."""

import argparse

from fastemb._base.options import refuse, whole
from fastemb._cli.files import load_words
from fastemb._cli.flags import add_flags, add_json_flag, given_flags, whole_number
from fastemb._cli.output import print_json, print_line, print_table
from fastemb._cli.similar import add_discount_flag
from fastemb._evaluate.comparison import FREQUENT_WORDS, compare
from fastemb._models.word_model import as_in_model

_NEIGHBORS_SHOWN = 5
_WORDS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="A")
    parser.add_argument("other", metavar="B")
    hint = "compare this many frequent words (default 5000)"
    parser.add_argument("--max-vocab", type=whole_number, default=argparse.SUPPRESS, help=hint)
    parser.add_argument(
        "-k", type=int, default=argparse.SUPPRESS, help="neighbours of each word (default 10)"
    )
    parser.add_argument("--show", type=int, help="how many words to list (default 20)")
    hint = "list these words, however rare, in place of those that changed most"
    parser.add_argument("--words", nargs="+", action="extend", default=[], metavar="WORD", help=hint)
    add_discount_flag(parser)
    add_json_flag(parser)
    add_flags(parser, "resources", "threads")


def run(arguments: argparse.Namespace) -> None:
    if arguments.words:
        refuse({"--show": arguments.show}, "--words names the words to list")
    shown = _WORDS_SHOWN if arguments.show is None else whole("show", arguments.show)
    keywords = given_flags(arguments, "k", "max_vocab", "threads")
    first = load_words(arguments.model)
    second = load_words(arguments.other)
    found = compare(first, second, words=arguments.words, discount=arguments.discount, **keywords)
    chosen = {as_in_model(first, word) for word in arguments.words}
    ranked = [change for change in found.changed if change.word in chosen] or found.changed[:shown]
    changes = [(word, score, *found.neighbors[word]) for word, score in ranked]
    frequent = min(len(found.changed), keywords.get("max_vocab", FREQUENT_WORDS))
    if arguments.json:
        listed = [dict(zip(("word", "score", "a", "b"), change, strict=True)) for change in changes]
        return print_json({"overlap": found.overlap, "words": frequent, "changed": listed})
    words = f"{frequent:,} frequent words"
    print_line(f"The models share {found.overlap:.0%} of the nearest neighbours of {words}.")
    print_line("A change is in standard deviations. Chance gives about one word in a thousand more than 4.")
    print_line("")
    rows = [
        [word, f"{score:.1f}", *(", ".join(side[:_NEIGHBORS_SHOWN]) for side in sides)]
        for word, score, *sides in changes
    ]
    print_table([["word", "change", f"in {arguments.model}", f"in {arguments.other}"], *rows])
