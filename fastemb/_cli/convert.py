"""Convert vectors, counts or an encoder between our format and other tools'."""

import argparse
import os

from fastemb._base.errors import OptionError
from fastemb._base.options import refuse
from fastemb._base.outputs import ANY_FILE, Output
from fastemb._cli.flags import RESOURCES, add_flags, given_flags
from fastemb._cli.output import report_saved
from fastemb._cli.subwords import add_fit_flags, fit_keywords
from fastemb._cli.writing import declare_outputs
from fastemb._formats.exporting import export
from fastemb._formats.formats import (
    FORMAT_BY_SUFFIX,
    FORMATS,
    OUR_FORMAT,
    carries_vocabulary,
    format_by_name,
    outputs_of,
    require_fitting_name,
)
from fastemb._formats.loading import load
from fastemb._input.options import Dialect
from fastemb._models.dense_rows import DTYPES
from fastemb._models.vectors import Vectors
from fastemb._sentences.encoder import SentenceEncoder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="recognised by content")
    parser.add_argument("output", metavar="OUT", help="compressed if it ends in .gz, .bz2, .xz or .zst")
    hint = f"default: by OUT's suffix ({' '.join(FORMAT_BY_SUFFIX)})"
    parser.add_argument("--format", choices=(OUR_FORMAT, *FORMATS), help=hint)
    parser.add_argument("--dtype", choices=DTYPES, help="drop the context vectors and store the rows as this")
    parser.add_argument("--write-vocab", metavar="FILE", help="also write a `word count` file")
    declare_outputs(parser, _outputs)
    add_flags(parser, "reading", "limit", "vocab", Dialect())
    add_fit_flags(parser.add_argument_group("subwords"))
    add_flags(parser, "for the subwords", "buckets", *RESOURCES)


def _format(arguments: argparse.Namespace, held: type) -> str:
    return arguments.format or format_by_name(arguments.output, held, otherwise=None)


def _outputs(arguments: argparse.Namespace) -> list[Output]:
    """List the outputs as files of any kind.

    Their kind follows from what the input holds, so `export` is the one to check it.
    """
    format = _format(arguments, Vectors)
    require_fitting_name(arguments.output, format)
    if carries_vocabulary(format):
        refuse({"--write-vocab": arguments.write_vocab}, f"the {format} format carries its own vocabulary")
    if format != OUR_FORMAT:
        refuse({"--dtype": arguments.dtype}, f"the {format} format stores float32")
    paths = [arguments.output]
    if format != OUR_FORMAT and os.path.isdir(arguments.output):
        paths = [output.path for output in outputs_of(arguments.output, format)]
    return [Output(path, ANY_FILE) for path in (*paths, arguments.write_vocab) if path]


def run(arguments: argparse.Namespace) -> None:
    fitting = fit_keywords(arguments)
    if fitting is None:
        unused = given_flags(arguments, "subword_lengths", "buckets", "memory", "temp_dir")
        refuse(unused, "--fit-subwords is not given")
    model = load(arguments.input, **given_flags(arguments, "limit", "vocab", "threads", *Dialect.rules()))
    format = _format(arguments, type(model))
    if fitting is not None:
        if not isinstance(model, Vectors):
            raise OptionError(f"--fit-subwords needs dense word vectors, not {type(model).__name__}")
        model = model.with_subwords(**fitting)
    if arguments.dtype:
        if not isinstance(model, Vectors | SentenceEncoder):
            raise OptionError(f"--dtype needs dense vectors or an encoder, not {type(model).__name__}")
        model = model.compact(dtype=arguments.dtype)
    export(model, arguments.output, format=format, vocab=arguments.write_vocab, overwrite=arguments.overwrite)
    report_saved(f"{str(model).strip('<>')}, as {format}", arguments.output, arguments.quiet)
