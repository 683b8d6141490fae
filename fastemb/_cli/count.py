"""Count co-occurrences in text, read them from triples, or add up saved counts."""

import argparse
from functools import partial

from fastemb._base.options import refuse
from fastemb._cli.files import add_source_arguments, dask_client, open_data, source_keywords
from fastemb._cli.flags import RESOURCES, add_flags
from fastemb._cli.writing import add_format_flag, declare_outputs, model_outputs, write_model
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.counting import COUNT, count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "COUNTS")
    add_format_flag(parser, Cooccurrence)
    declare_outputs(parser, partial(model_outputs, held=Cooccurrence))
    add_flags(parser, "windows", COUNT)
    add_flags(parser, "text", TextOptions())
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    keywords = source_keywords(arguments)
    if arguments.scheduler:
        from fastemb import distributed

        with dask_client(arguments) as client:
            counts = distributed.count(
                arguments.text, client=client, progress=not arguments.quiet, **keywords
            )
    elif isinstance(counts := open_data(arguments, keywords), Cooccurrence):
        refuse(
            {name: value for name, value in keywords.items() if name != "threads"},
            "the input is already counted",
        )
    else:
        counts = count(counts, progress=not arguments.quiet, **keywords)
    write_model(counts, arguments)
