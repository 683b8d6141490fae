"""Draw a map of some words and their neighbours, or of the most frequent words."""

import argparse
import re
from pathlib import Path

from fastemb._base.atomic import atomic_file, descriptor_of
from fastemb._base.errors import OptionError
from fastemb._base.outputs import FileKind, Output
from fastemb._cli.files import load_words
from fastemb._cli.output import report_saved
from fastemb._cli.similar import add_discount_flag
from fastemb._cli.writing import declare_outputs
from fastemb._evaluate.plotting import plot
from fastemb._input.archives import first_bytes

_SVG_START = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!DOCTYPE )?svg\b")
_PICTURES = {
    "png": FileKind("a PNG image", lambda path: first_bytes(path).startswith(b"\x89PNG\r\n\x1a\n")),
    "svg": FileKind("an SVG image", lambda path: bool(_SVG_START.match(first_bytes(path, 1024)))),
    "pdf": FileKind("a PDF document", lambda path: first_bytes(path).startswith(b"%PDF-")),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("-o", "--output", required=True, metavar="MAP", help="a .png, .svg or .pdf file")
    parser.add_argument(
        "-k", type=int, help="neighbours of each word (default up to 10), or frequent words (100)"
    )
    add_discount_flag(parser)
    declare_outputs(parser, lambda arguments: [Output(arguments.output, _PICTURES[_format(arguments)])])


def _format(arguments: argparse.Namespace) -> str:
    output = arguments.output
    suffix = Path(output).suffix[1:].lower() if descriptor_of(output) is None else "png"
    if suffix not in _PICTURES:
        raise OptionError(f"the name {output} must end in .png, .svg or .pdf")
    return suffix


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    figure = plot(
        load_words(arguments.model), arguments.words or None, k=arguments.k, discount=arguments.discount
    )
    from matplotlib import rc_context

    # The labels stay text. Publishers refuse the Type 3 fonts that a PDF would otherwise have.
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), atomic_file(output) as file:
        figure.savefig(file, format=_format(arguments))
    report_saved(f"a map of {len(figure.axes[0].texts)} words", output, arguments.quiet)
