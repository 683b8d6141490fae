"""Count co-occurrences in text, read them from triples, or add up saved counts."""

import argparse

from fastemb._base.options import refuse
from fastemb._cli.files import add_source_arguments, dask_client, open_data, require_output
from fastemb._cli.flags import FILE_READING, RESOURCES, VOCABULARY, WINDOWS, add_flags, given_flags
from fastemb._cli.output import report_saved
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.counting import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "COUNTS")
    add_flags(parser, "windows", *WINDOWS, "seed")
    add_flags(parser, "text", *VOCABULARY, *FILE_READING)
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    keywords = given_flags(arguments)
    require_output(arguments.output, *arguments.text)
    if arguments.scheduler:
        from fastemb import distributed

        with dask_client(arguments) as client:
            counts = distributed.count(
                arguments.text, client=client, progress=not arguments.quiet, **keywords
            )
    elif isinstance(counts := open_data(arguments, keywords), Cooccurrence):
        refuse(keywords, "the input is already counted")
    else:
        counts = count(counts, progress=not arguments.quiet, **keywords)
    counts.save(arguments.output)
    report_saved(counts, arguments.output, arguments.quiet)
