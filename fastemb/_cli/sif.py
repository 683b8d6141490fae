"""Fit a sentence encoder on word vectors and a sample of sentences."""

import argparse

from fastemb._cli.files import TEXT_HELP, load_words, text_paths
from fastemb._cli.flags import RESOURCES, add_flags, given_flags
from fastemb._cli.output import report_saved
from fastemb._cli.writing import declare_outputs, saved_output
from fastemb._input.options import DocumentOptions
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.encoder_options import EncoderOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="word vectors, ours or another tool's")
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="ENCODER")
    declare_outputs(parser, lambda arguments: saved_output(arguments.output, SentenceEncoder))
    add_flags(parser, "encoder", EncoderOptions())
    add_flags(parser, "text", DocumentOptions())
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    vectors, texts = load_words(arguments.model), text_paths(arguments.text)
    encoder = SentenceEncoder.fit(vectors, texts, progress=not arguments.quiet, **given_flags(arguments))
    encoder.save(arguments.output, overwrite=arguments.overwrite)
    report_saved(encoder, arguments.output, arguments.quiet)
