"""These flags fit subwords to finished vectors, in the commands that have them."""

import argparse
from typing import Any

from fastemb._base.options import refuse
from fastemb._cli.flags import RESOURCES, Keywords, given_flags
from fastemb._models.ngram_fitting import FitOptions


def add_fit_flags(group: Any) -> None:
    hint = "fit n-grams to the finished vectors, so that any word has a vector"
    group.add_argument("--fit-subwords", action="store_true", help=hint)
    hint = "the n-grams' lengths (default 3 6)"
    group.add_argument("--subword-lengths", nargs=2, type=int, metavar=("MIN", "MAX"), help=hint)
    group.add_argument("--strength", type=float, help=f"{FitOptions.rules()['strength'].help} (default 1)")


def fit_keywords(arguments: argparse.Namespace) -> Keywords | None:
    """Return the keywords of `Vectors.with_subwords`, checked before any work is done.

    Return None without --fit-subwords.
    """
    if not arguments.fit_subwords:
        refuse({"strength": arguments.strength}, "--fit-subwords is not given")
        return None
    keywords = given_flags(arguments, "buckets")
    if arguments.subword_lengths:
        keywords["subwords"] = tuple(arguments.subword_lengths)
    if arguments.strength is not None:
        keywords["strength"] = arguments.strength
    FitOptions().updated(keywords)
    return keywords | given_flags(arguments, *RESOURCES) | {"progress": not arguments.quiet}
