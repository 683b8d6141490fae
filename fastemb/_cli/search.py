"""Find the texts of an index that are nearest to each query."""

import argparse

from fastemb._base.errors import DataError
from fastemb._cli.files import load_index
from fastemb._cli.flags import add_flags, add_query_flags, given_flags
from fastemb._cli.output import print_json, print_line, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX")
    parser.add_argument("queries", nargs="+", metavar="QUERY")
    add_query_flags(parser, 10)
    add_flags(parser, "resources", "threads")


def run(arguments: argparse.Namespace) -> None:
    queries = arguments.queries
    index = load_index(arguments.index)
    if not len(index):
        raise DataError(f"{arguments.index} holds no texts")
    results = index.search(queries, k=arguments.k, **given_flags(arguments))
    if not any(results):
        raise DataError(f"the model knows no word of the query {queries[0]!r:.80}")
    if arguments.json:
        return print_json(
            {query: [hit._asdict() for hit in hits] for query, hits in zip(queries, results, strict=True)}
        )
    for query, hits in zip(queries, results, strict=True):
        if len(queries) > 1:
            print_line(query)
        print_table([(f"{hit.score:.3f}", str(hit.id)) for hit in hits], "  " * (len(queries) > 1))
