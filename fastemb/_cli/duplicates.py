"""List the pairs or the groups of texts in an index that are nearly the same."""

import argparse

from fastemb._base.options import refuse
from fastemb._base.resources import Resources
from fastemb._cli.files import load_index
from fastemb._cli.flags import add_flags, add_json_flag, given_flags, resources_of
from fastemb._cli.hits import cells_of, records_at
from fastemb._cli.output import note, print_json, print_line, print_table
from fastemb._search.index import contents_of
from fastemb._search.parts import Contents
from fastemb._search.similar_texts import (
    MAX_PAIRS,
    Likeness,
    are_identical,
    duplicate_rows,
    grouped_rows,
    likeness_for,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX")
    parser.add_argument("--groups", action="store_true", help="list groups, the largest first, and not pairs")
    add_json_flag(parser)
    add_flags(parser, "comparing", "by", "threshold", "max_pairs", "threads")


def _print_groups(contents: Contents, likeness: Likeness, resources: Resources, as_json: bool) -> int:
    """Print the groups of duplicates, and return their number."""
    groups = grouped_rows(contents, likeness, resources)
    if as_json:
        records = [
            {"ids": contents.ids_at(rows), "identical": are_identical(contents, rows)} for rows in groups
        ]
        for record, rows in zip(records, groups, strict=True):
            record |= {"texts": contents.texts_at(rows)} if contents.has_texts else {}
        print_json(records)
        return len(groups)
    for rows in groups:
        print_line(f"{len(rows):,} {'identical' if are_identical(contents, rows) else 'similar'} texts")
        print_table([*map(cells_of, records_at(contents, rows))], "  ")
    return len(groups)


def _print_pairs(
    contents: Contents, likeness: Likeness, max_pairs: int, resources: Resources, as_json: bool
) -> int:
    """Print the pairs of duplicates, and return their number."""
    pairs, scores = duplicate_rows(contents, likeness, max_pairs, resources)
    sides = [records_at(contents, side) for side in pairs.T]
    found = zip(*sides, scores.tolist(), strict=True)
    if as_json:
        print_json(
            [
                {"first": first["id"], "second": second["id"], "score": score}
                | ({"texts": [first["text"], second["text"]]} if contents.has_texts else {})
                for first, second, score in found
            ]
        )
    elif contents.has_texts:
        rows = [
            ((f"{score:.3f}", *cells_of(first)), ("", *cells_of(second))) for first, second, score in found
        ]
        print_table([row for both in rows for row in both])
    else:
        print_table([(f"{score:.3f}", *cells_of(first), *cells_of(second)) for first, second, score in found])
    return len(scores)


def run(arguments: argparse.Namespace) -> None:
    given = given_flags(arguments)
    if arguments.groups:
        refuse({"max_pairs": given.get("max_pairs")}, "--groups lists no pairs")
    contents = contents_of(load_index(arguments.index))
    likeness = likeness_for(contents, given.get("by"), given.get("threshold"))
    resources = resources_of(arguments)
    if arguments.groups:
        found = _print_groups(contents, likeness, resources, arguments.json)
    else:
        found = _print_pairs(contents, likeness, given.get("max_pairs", MAX_PAIRS), resources, arguments.json)
    if not found and not arguments.quiet:
        note(
            f"No two texts score {likeness.threshold:g} or more by {likeness.by}. "
            "A lower --threshold finds looser matches."
        )
