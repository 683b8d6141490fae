"""Find the texts of an index that are nearest to each query."""

import argparse

from fastemb._base.errors import DataError, OptionError
from fastemb._cli.files import load_index, refuse_file_as_query, text_paths
from fastemb._cli.flags import add_flags, add_query_flags, given_flags
from fastemb._cli.hits import Record, cells_of
from fastemb._cli.output import print_json, print_line, print_table
from fastemb._input.options import DocumentOptions
from fastemb._input.sources import open_source, read_all
from fastemb._search.results import Hit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX")
    # With "*", Python 3.11 would take no query that follows a flag.
    parser.add_argument("queries", nargs="+", metavar="QUERY").required = False
    hint = "take the queries from a file of texts, or - for stdin"
    parser.add_argument("--queries", dest="query_file", metavar="FILE", help=hint)
    add_query_flags(parser, 10)
    add_flags(parser, "ranking", "keyword_weight")
    add_flags(parser, "reading the file of queries", DocumentOptions())
    add_flags(parser, "resources", "threads")


def _queries(arguments: argparse.Namespace) -> list[str]:
    reading = DocumentOptions().updated(given_flags(arguments))
    if bool(arguments.queries) == bool(arguments.query_file):
        raise OptionError("give either queries or --queries FILE")
    if arguments.queries:
        reading.refuse_given("it goes with --queries FILE")
        for query in arguments.queries:
            refuse_file_as_query(query, "to search for the texts in it, give --queries FILE")
        return arguments.queries
    stream = open_source(text_paths([arguments.query_file]), reading)
    queries = [query for query in read_all(stream) if query.strip()]
    if not queries:
        raise DataError(f"{stream.name} holds no queries")
    return queries


def _record_of(hit: Hit) -> Record:
    return {"id": hit.id} | ({} if hit.text is None else {"text": hit.text}) | {"score": hit.score}


def run(arguments: argparse.Namespace) -> None:
    queries = _queries(arguments)
    index = load_index(arguments.index)
    if not len(index):
        raise DataError(f"{arguments.index} holds no texts")
    results = index.search(queries, k=arguments.k, **given_flags(arguments, "keyword_weight", "threads"))
    if not any(results):
        raise DataError(f"the model knows no word of the query {queries[0]!r:.80}")
    found = [[*map(_record_of, hits)] for hits in results]
    if arguments.json:
        return print_json(dict(zip(queries, found, strict=True)))
    shows_queries = len(queries) > 1 or bool(arguments.query_file)
    for query, hits in zip(queries, found, strict=True):
        if shows_queries:
            print_line(" ".join(query.split()))
        print_table([(f"{hit['score']:.3f}", *cells_of(hit)) for hit in hits], "  " * shows_queries)
