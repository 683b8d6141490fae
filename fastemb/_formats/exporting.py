"""`export` writes other tools' formats, or refuses before anything is written."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from fastemb._base.atomic import PathLike, as_path, atomic_file, atomic_folder, descriptor_of
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import choice, refuse
from fastemb._base.outputs import FileKind, Output, require_apart, require_replaceable
from fastemb._base.words import word_bytes
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.formats import (
    FORMATS,
    NO_SPACES,
    OUR_FORMAT,
    carries_vocabulary,
    format_by_name,
    outputs_of,
    require_fitting_name,
)
from fastemb._formats.glove_counts import VOCABULARY_NAME
from fastemb._formats.model2vec import exported_rows, warn_of_lost_tokens, write_model2vec
from fastemb._formats.projector import write_projector
from fastemb._input.archives import COMPRESSORS
from fastemb._models.vectors import Vectors, warn_if_ngrams_are_lost
from fastemb._saved.saveable import Saveable
from fastemb._sentences.encoder import SentenceEncoder

_BYTE_ORDER_MARK = "\ufeff"


def require_format_for(held: type, format: str) -> None:
    """Refuse a format that cannot hold a model of the type `held`."""
    fitting = [name for name, other in FORMATS.items() if issubclass(held, other.holds)]
    if issubclass(held, Saveable):
        fitting.append(OUR_FORMAT)
    if format not in fitting:
        raise ArgumentTypeError(
            f"{format} cannot hold a {held.__name__}; the formats that can: {', '.join(fitting) or 'none'}"
        )


def _require_holdable(words: Sequence[str], format: str, fits: Callable[[str], object]) -> None:
    unfit = [word for word in words if not fits(word)]
    if unfit:
        raise DataError(f"the {format} format cannot hold {len(unfit):,} of the words, such as {unfit[0]!r}")


def _require_plain_start(words: Sequence[str], format: str) -> None:
    """Refuse a first word that looks like a byte order mark, in a file that starts with that word."""
    if words[0].startswith(_BYTE_ORDER_MARK):
        raise DataError(
            f"the {format} format cannot hold {words[0]!r} as its first word, since readers take that "
            "character for a byte order mark; leave the word out or move it, with subset"
        )


def compressing(file: BinaryIO, path: PathLike) -> AbstractContextManager[Any]:
    """Wrap an open file in the compression that its name calls for, if any. The file stays open."""
    suffix = as_path(path).suffix.lower()
    if suffix == ".gz":  # whose header must not get the temporary file's random name
        return gzip.GzipFile("", "wb", 6, file)
    return COMPRESSORS[suffix].open(file, "wb") if suffix in COMPRESSORS else nullcontext(file)


@contextmanager
def output_file(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file for an atomic write, and compress it if its name says so."""
    with atomic_file(path) as file, compressing(file, path) as compressed:
        yield compressed


def _vocabulary_lines(model: Vectors | Cooccurrence) -> bytes:
    counts = model.counts if isinstance(model, Vectors) else model.word_counts
    if counts is None and isinstance(model, Cooccurrence):
        counts = model.matrix.sum(axis=1).round()  # GloVe needs a number here but reads only the words
    if counts is None:
        raise DataError("vocab cannot be written: these vectors have no counts")
    _require_holdable(model.words, "`word count`", NO_SPACES.fullmatch)
    _require_plain_start(model.words, "`word count`")
    return b"".join(
        b"%s %d\n" % (word_bytes(word), n) for word, n in zip(model.words, counts.tolist(), strict=True)
    )


def _vocabulary_beside(counts: Cooccurrence, path: Path, overwrite: bool) -> Path | None:
    """Return the file in which GloVe looks for the words of its counts, unless that has them already."""
    if descriptor_of(path) is not None:
        raise OptionError(
            f"GloVe's counts need their vocabulary too; set {OPTION.vocab} to the file to write"
        )
    vocab = path.with_name(VOCABULARY_NAME)
    if overwrite or not vocab.exists():
        return vocab
    if vocab.read_bytes() != _vocabulary_lines(counts):
        raise OptionError(f"{vocab} holds another vocabulary; set {OPTION.vocab} to the file to write")
    return None


def _export_encoder(encoder: SentenceEncoder, path: Path) -> None:
    rows = exported_rows(encoder)
    warn_of_lost_tokens(encoder)
    with atomic_folder(path) as folder:
        write_model2vec(encoder, rows, folder)


def _export_words(model: Any, path: Path, format: str, vocab: PathLike | None) -> None:
    chosen = FORMATS[format]
    if format != "fasttext-bin":
        warn_if_ngrams_are_lost(model, f"the {format} format", "; the format fasttext-bin keeps them")
    _require_holdable(model.words, format, chosen.fits)
    if format == "npz":
        _require_holdable(model.contexts or [], format, chosen.fits)
    if format in ("glove", "projector"):
        _require_plain_start(model.words, format)
    if chosen.write is None:
        with atomic_folder(path) as folder:
            return write_projector(model, folder)
    with ExitStack() as files:
        if vocab is not None:
            lines = _vocabulary_lines(model)
            files.enter_context(output_file(vocab)).write(lines)
        chosen.write(model, files.enter_context(output_file(path)))


@checks_keywords
def export(
    model: Any,
    path: PathLike,
    *,
    format: str | None = None,
    vocab: PathLike | None = None,
    overwrite: bool = False,
) -> None:
    """Write a model or counts in another tool's format.

    Args:
        model: Word vectors, counts or a sentence encoder.
        path: Where to write. A name that ends in .gz, .bz2, .xz or .zst is compressed.
        format: "word2vec-binary", "word2vec-text", "fasttext-vec", "fasttext-bin", "glove",
            "glove-cooccurrence", "npz", "projector" or "model2vec". The last two are folders. By default the
            name's ending decides, and a name that tells nothing gets word2vec's binary format.
        vocab: Also write the words with their counts to this file.
        overwrite: Also replace a file that lacks this format's signature or header.

    Raises:
        ValueError: The format cannot hold this model, or one of its words.
        FileExistsError: The file may be replaced only with `overwrite`.
        OSError: The file cannot be written. An older file then stays whole.
    """
    path = as_path(path)
    if format is None:
        format = format_by_name(path, type(model), otherwise="word2vec-binary")
    require_format_for(type(model), choice("format", format, (*FORMATS, OUR_FORMAT)))
    require_fitting_name(path, format)
    if carries_vocabulary(format):
        refuse({"vocab": vocab}, f"the {format} format carries its own vocabulary")
    if format == OUR_FORMAT:
        return model.save(path, overwrite=overwrite)
    if format == "glove-cooccurrence":
        if model.contexts is not model.words:
            raise DataError(
                "GloVe has one vocabulary, but these counts have contexts that differ from their words"
            )
        vocab = vocab or _vocabulary_beside(model, path, overwrite)
    outputs = outputs_of(path, format)
    if vocab is not None:
        outputs.append(Output(vocab, FileKind("a `word count` file")))
    require_apart([output.path for output in outputs], ())
    require_replaceable(outputs, overwrite=overwrite)
    if isinstance(model, SentenceEncoder):
        _export_encoder(model, path)
    else:
        _export_words(model, path, format, vocab)
