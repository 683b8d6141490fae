"""Find the texts of an index that are nearest to each query."""

import argparse

from fastemb._base.errors import DataError
from fastemb._cli.files import load_index
from fastemb._cli.flags import add_flags, add_query_flags, given_flags
from fastemb._cli.hits import cells_of, records_at
from fastemb._cli.output import print_json, print_line, print_table
from fastemb._sentences.index import found_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX")
    parser.add_argument("queries", nargs="+", metavar="QUERY")
    add_query_flags(parser, 10)
    add_flags(parser, "ranking", "keyword_weight")
    add_flags(parser, "resources", "threads")


def run(arguments: argparse.Namespace) -> None:
    queries = arguments.queries
    index = load_index(arguments.index)
    if not len(index):
        raise DataError(f"{arguments.index} holds no texts")
    contents, results = found_rows(index, queries, k=arguments.k, **given_flags(arguments))
    if not any(len(rows) for rows, _ in results):
        raise DataError(f"the model knows no word of the query {queries[0]!r:.80}")
    found = [
        [
            record | {"score": score}
            for record, score in zip(records_at(contents, rows), scores.tolist(), strict=True)
        ]
        for rows, scores in results
    ]
    if arguments.json:
        return print_json(dict(zip(queries, found, strict=True)))
    for query, hits in zip(queries, found, strict=True):
        if len(queries) > 1:
            print_line(query)
        print_table([(f"{hit['score']:.3f}", *cells_of(hit)) for hit in hits], "  " * (len(queries) > 1))
