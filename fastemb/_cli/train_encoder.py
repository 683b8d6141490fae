"""Train a sentence encoder on texts alone, or with their labels, their partners or a teacher's vectors."""

import argparse

from fastemb._cli.files import TEXT_HELP, load_init, text_paths
from fastemb._cli.flags import RESOURCES, add_flags, given_flags, name_or_number
from fastemb._cli.writing import declare_outputs, saved_output, training_for, write_model
from fastemb._encoders.options import LearningOptions, VocabularyOptions
from fastemb._encoders.training import train_encoder
from fastemb._formats.formats import OUR_FORMAT
from fastemb._saved.saveable import share_origin
from fastemb._sentences.encoder import SentenceEncoder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="ENCODER")
    parser.set_defaults(format=OUR_FORMAT)
    declare_outputs(parser, lambda arguments: saved_output(arguments.output, SentenceEncoder))
    group = parser.add_argument_group("what to learn from, beside the texts")
    one = group.add_mutually_exclusive_group()
    one.add_argument(
        "--labels", type=name_or_number, metavar="COLUMN", help="the column of the texts' labels"
    )
    hint = "the column of the texts that belong to them, such as answers"
    one.add_argument("--partners", type=name_or_number, metavar="COLUMN", help=hint)
    one.add_argument("--teacher", metavar="ROWS.npy", help="another model's vector of each text")
    hint = "word vectors or an encoder to start from"
    group.add_argument("--init", metavar="MODEL", default=argparse.SUPPRESS, help=hint)
    add_flags(parser, "training", LearningOptions())
    add_flags(parser, "text", VocabularyOptions())
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    init = load_init(arguments, keeps_encoder=True) if "init" in arguments else None
    with training_for(arguments.output, OUR_FORMAT):
        encoder = train_encoder(
            text_paths(arguments.text),
            labels=arguments.labels,
            partners=arguments.partners,
            teacher=arguments.teacher,
            init=init,
            progress=not arguments.quiet,
            **given_flags(arguments),
        )
    share_origin(encoder, init)
    write_model(encoder, arguments)
