"""Encode texts once, for `search` and `duplicates`."""

import argparse

from fastemb._cli.files import TEXT_HELP, load_encoder, text_paths
from fastemb._cli.flags import RESOURCES, add_flags, given_flags
from fastemb._cli.output import report_saved
from fastemb._cli.writing import declare_outputs, saved_output
from fastemb._input.decoding import text_lines
from fastemb._input.options import DocumentOptions
from fastemb._sentences.index import SentenceIndex


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("encoder", metavar="ENCODER")
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="INDEX")
    parser.add_argument("--ids", metavar="FILE", help="a line with an id for each text (default: file:line)")
    declare_outputs(parser, lambda arguments: saved_output(arguments.output, SentenceIndex))
    add_flags(parser, "reading", DocumentOptions())
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    encoder, ids = load_encoder(arguments.encoder), text_lines(arguments.ids) if arguments.ids else None
    index = encoder.index(
        text_paths(arguments.text), ids, progress=not arguments.quiet, **given_flags(arguments)
    )
    index.save(arguments.output, overwrite=arguments.overwrite)
    report_saved(index, arguments.output, arguments.quiet)
