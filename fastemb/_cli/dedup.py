"""Drop the texts that repeat earlier ones, and write the others in the same format."""

import argparse

from fastemb._cleaning.deduplicating import deduplicate
from fastemb._cli.files import TEXT_HELP, text_paths
from fastemb._cli.flags import RESOURCES, add_flags, given_flags
from fastemb._cli.output import note, report_saved
from fastemb._cli.writing import declare_outputs
from fastemb._input.options import DocumentOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument(
        "-o",
        "--output",
        metavar="CLEANED",
        help="a file, or for several inputs a folder, if it has no suffix",
    )
    parser.add_argument(
        "--against",
        nargs="+",
        metavar="TEXT",
        help="also drop what repeats a text of these, such as a test set",
    )
    parser.add_argument(
        "--report", metavar="DROPPED.csv", help="list each dropped text beside the one it repeats"
    )
    declare_outputs(parser, lambda _: [], "an output that exists")  # the library guards them
    add_flags(parser, "comparing", "threshold", *RESOURCES)
    add_flags(parser, "reading", DocumentOptions(), "against_field")


def run(arguments: argparse.Namespace) -> None:
    found = deduplicate(
        text_paths(arguments.text),
        against=arguments.against and text_paths(arguments.against),
        output=arguments.output,
        report=arguments.report,
        overwrite=arguments.overwrite,
        progress=not arguments.quiet,
        **given_flags(arguments),
    )
    if arguments.output or arguments.report:
        report_saved(found, " and ".join(filter(None, [arguments.output, arguments.report])), arguments.quiet)
    else:
        note(f"{str(found).strip('<>')}. Nothing is written without -o or --report.")
