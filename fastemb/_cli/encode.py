"""Encode text to a .npy matrix with one row for each line."""

import argparse

from fastemb._base.outputs import Output
from fastemb._cli.files import TEXT_HELP, load_encoder, text_paths
from fastemb._cli.flags import add_flags, given_flags
from fastemb._cli.output import report_saved
from fastemb._cli.writing import declare_outputs
from fastemb._input.options import DocumentOptions
from fastemb._sentences.npy import NPY_ARRAY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("encoder", metavar="ENCODER")
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="OUT.npy")
    declare_outputs(parser, lambda arguments: [Output(arguments.output, NPY_ARRAY)])
    add_flags(parser, "reading", DocumentOptions(), "threads")


def run(arguments: argparse.Namespace) -> None:
    encoder, texts = load_encoder(arguments.encoder), text_paths(arguments.text)
    rows = encoder.encode_to_file(
        texts,
        arguments.output,
        overwrite=arguments.overwrite,
        progress=not arguments.quiet,
        **given_flags(arguments),
    )
    report_saved(f"{rows:,} rows of dim {encoder.dim}", arguments.output, arguments.quiet)
