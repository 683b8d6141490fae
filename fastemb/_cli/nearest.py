"""Find the lines of a text that are nearest to a query sentence."""

import argparse

from fastemb._base.options import whole
from fastemb._cli.files import TEXT_HELP, load_encoder, refuse_file_as_query, text_paths
from fastemb._cli.flags import add_flags, add_query_flags, given_flags, resources_of
from fastemb._cli.output import print_json, print_table
from fastemb._input.options import DocumentOptions
from fastemb._input.sources import open_source
from fastemb._input.stream import Places
from fastemb._input.table_texts import Extras
from fastemb._sentences.encoder import encoding_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("encoder", metavar="ENCODER")
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument("query", metavar="QUERY")
    add_query_flags(parser, 10)
    add_flags(parser, "reading", DocumentOptions(), "threads")


def run(arguments: argparse.Namespace) -> None:
    refuse_file_as_query(arguments.query, "the query comes last, and must be a text")
    encoder = load_encoder(arguments.encoder)
    paths = text_paths(arguments.text)
    options = DocumentOptions().updated(given_flags(arguments))
    places = Places()
    stream = open_source(paths, options, Extras(places))
    matches = encoding_of(encoder).nearest(
        arguments.query, stream, whole("k", arguments.k), resources_of(arguments).pace
    )
    rows = [match.row for match in matches]
    found = list(zip(matches, places.find(rows), places.labels(rows), strict=True))
    if arguments.json:
        print_json([{"file": name, "line": line or 1} | match._asdict() for match, (name, line), _ in found])
    else:
        is_one_file = places.names == [str(paths[0])] and not options.per_file
        placed = [(m, f"line {line}" if is_one_file else label) for m, (_, line), label in found]
        print_table([(f"{match.score:.3f}", place, match.text) for match, place in placed])
