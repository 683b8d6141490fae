"""Index texts for `search` and `duplicates`. Without an encoder, one is trained on them."""

import argparse

from fastemb._base.errors import OptionError
from fastemb._cli.files import TEXT_HELP, load_encoder, text_paths
from fastemb._cli.flags import RESOURCES, add_flags, given_flags, name_or_number
from fastemb._cli.parsing import YesOrNo
from fastemb._cli.writing import declare_outputs, saved_output, training_for, write_model
from fastemb._encoders.options import LearningOptions, VocabularyOptions
from fastemb._formats.formats import OUR_FORMAT
from fastemb._input.decoding import text_lines
from fastemb._saved.container import is_container
from fastemb._search.building import build_index
from fastemb._search.folding import StemOptions
from fastemb._search.index import SentenceIndex


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [ENCODER] TEXT [TEXT ...] -o INDEX [--field COLUMN] [--id-field COLUMN] [other flags]"
    )
    parser.add_argument(
        "text", nargs="+", metavar="TEXT", help=f"{TEXT_HELP}; a saved encoder may come first"
    )
    parser.add_argument("-o", "--output", required=True, metavar="INDEX")
    parser.set_defaults(format=OUR_FORMAT)
    parser.add_argument(
        "--id-field", type=name_or_number, metavar="COLUMN", help="the column of the texts' ids"
    )
    parser.add_argument("--ids", metavar="FILE", help="a line with an id for each text (default: file:line)")
    default = "(default: only if no encoder is given)"
    parser.add_argument("--keep-texts", action=YesOrNo, help=f"hold the texts, to print them {default}")
    parser.add_argument("--keywords", action=YesOrNo, dest="has_keywords", help=f"rank by BM25 too {default}")
    declare_outputs(parser, lambda arguments: saved_output(arguments.output, SentenceIndex))
    add_flags(parser, "text", VocabularyOptions(), StemOptions())
    add_flags(parser, "training, without an encoder", LearningOptions())
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    names = arguments.text
    encoder = None
    if is_container(names[0]):
        if len(names) == 1:
            raise OptionError(f"{names[0]} is a saved file, so the texts to index must follow it")
        encoder = load_encoder(names[0])
        names = names[1:]
    with training_for(arguments.output, OUR_FORMAT):
        index = build_index(
            text_paths(names),
            ids=text_lines(arguments.ids) if arguments.ids else None,
            id_field=arguments.id_field,
            encoder=encoder,
            keep_texts=arguments.keep_texts,
            keywords=arguments.has_keywords,
            progress=not arguments.quiet,
            **given_flags(arguments),
        )
    write_model(index, arguments)
