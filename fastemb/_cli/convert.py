"""Convert vectors, counts or an encoder between our format and other tools'."""

import argparse
from pathlib import Path

from fastemb._base.errors import OptionError
from fastemb._base.options import refuse
from fastemb._bytes.archives import COMPRESSORS, plain_suffix
from fastemb._cli.flags import add_flags, given_flags
from fastemb._cli.output import report_saved
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.exporting import FORMATS, export
from fastemb._formats.loading import load
from fastemb._models.dense_rows import DTYPES
from fastemb._models.vectors import Vectors
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._tables.file_options import Dialect

FORMAT_BY_SUFFIX = {
    ".fe": "fastemb",
    ".bin": "word2vec-binary",
    ".txt": "word2vec-text",
    ".vec": "fasttext-vec",
    ".npz": "npz",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="recognised by content")
    parser.add_argument("output", metavar="OUT", help="compressed if it ends in .gz, .bz2, .xz or .zst")
    hint = f"default: by OUT's suffix ({' '.join(FORMAT_BY_SUFFIX)})"
    parser.add_argument("--format", choices=("fastemb", *FORMATS), help=hint)
    parser.add_argument("--dtype", choices=DTYPES, help="drop the context vectors and store the rows as this")
    parser.add_argument("--write-vocab", metavar="FILE", help="also write a `word count` file")
    add_flags(parser, "reading", "limit", "vocab", Dialect(), "threads")


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    chosen = arguments.format or FORMAT_BY_SUFFIX.get(plain_suffix(arguments.output))
    if chosen is None:
        raise OptionError(f"cannot tell the format from the name {output}; give --format")
    if chosen == "fastemb":
        refuse({"--write-vocab": arguments.write_vocab}, "our format carries its own vocabulary")
        if Path(output).suffix.lower() in COMPRESSORS:
            raise OptionError("our format is memory-mapped, so it cannot be compressed")
    else:
        refuse({"--dtype": arguments.dtype}, f"the {chosen} format stores float32")
    model = load(arguments.input, **given_flags(arguments))
    if isinstance(model, Cooccurrence) and arguments.format is None and chosen == "word2vec-binary":
        chosen = "glove-cooccurrence"
    if arguments.dtype:
        if not isinstance(model, Vectors | SentenceEncoder):
            raise OptionError(f"--dtype needs dense vectors or an encoder, not {type(model).__name__}")
        model = model.compact(dtype=arguments.dtype)
    if chosen == "fastemb":
        model.save(output)
    else:
        export(model, output, format=chosen, vocab=arguments.write_vocab)
    report_saved(f"{str(model).strip('<>')}, as {chosen}", output, arguments.quiet)
