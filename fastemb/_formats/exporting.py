"""export: write other tools' formats, or refuse before anything is written."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, BinaryIO

from fastemb._base.atomic import PathLike, as_path, atomic_file, atomic_folder, descriptor_of, require_apart
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.options import choice, refuse
from fastemb._base.words import word_bytes
from fastemb._bytes.archives import COMPRESSORS
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.fasttext import write_fasttext
from fastemb._formats.glove_counts import VOCABULARY_NAME, write_records
from fastemb._formats.model2vec import MODEL2VEC_NAMES, exported_rows, write_model2vec
from fastemb._formats.npz import write_npz
from fastemb._formats.projector import METADATA_NAME, VECTORS_NAME, write_projector
from fastemb._formats.vector_rows import MAX_WORD_BYTES
from fastemb._formats.vector_text import write_text
from fastemb._formats.word2vec import write_binary
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors, warn_if_ngrams_are_lost
from fastemb._sentences.encoder import SentenceEncoder

_NO_SPACES = re.compile(r"[^ \t\n\r\v\f]+")
# Inner spaces are GloVe's custom, but a last part that reads as a number would pass for a value.
_INNER_SPACES = re.compile(r"[^ \t\n\r\v\f]+( +[^ \t\n\r\v\f]+)*")
_ENDS_IN_NUMBER = re.compile(r"(?i) [+-]?((\d++\.?\d*+|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)\Z")
_WORD_RULES: dict[str, Callable[[str], object]] = {
    "glove": lambda word: _INNER_SPACES.fullmatch(word) and not _ENDS_IN_NUMBER.search(word),
    "projector": lambda word: word.strip() and not re.search(r"[\t\n\r]", word),
    "fasttext-bin": lambda word: "\0" not in word and len(word_bytes(word)) <= MAX_WORD_BYTES,
    # GloVe's trainer adds an <unk> of its own, and reads a word into a buffer of 1,000 bytes.
    "glove-cooccurrence": lambda word: (
        _NO_SPACES.fullmatch(word) and word != "<unk>" and len(word_bytes(word)) <= 1000
    ),
    "npz": lambda word: not word.endswith("\0"),
}
_KINDS: dict[str, tuple[type, ...]] = {
    "word2vec-binary": (Vectors,),
    "word2vec-text": (Vectors,),
    "fasttext-vec": (Vectors,),
    "fasttext-bin": (Vectors,),
    "glove": (Vectors,),
    "glove-cooccurrence": (Cooccurrence,),
    "npz": (Vectors, SparseVectors, Cooccurrence),
    "projector": (Vectors,),
    "model2vec": (SentenceEncoder,),
}
_WRITERS: dict[str, Callable[[Any, BinaryIO], None]] = {
    "word2vec-binary": write_binary,
    "word2vec-text": partial(write_text, header=True),
    "fasttext-vec": partial(write_text, header=True),
    "fasttext-bin": write_fasttext,
    "glove": partial(write_text, header=False),
    "glove-cooccurrence": write_records,
    "npz": write_npz,
}
FORMATS = tuple(_KINDS)
FOLDER_FORMATS = {"projector": (VECTORS_NAME, METADATA_NAME), "model2vec": MODEL2VEC_NAMES}
_IN_SEVERAL_PARTS = ("npz", *FOLDER_FORMATS)


def require_fitting_name(path: PathLike, format: str) -> None:
    if format in _IN_SEVERAL_PARTS and (suffix := as_path(path).suffix).lower() in COMPRESSORS:
        raise OptionError(f"the {format} format cannot be compressed; drop {suffix} from the name")


def _require_holdable(words: Sequence[str], format: str) -> None:
    rule = _WORD_RULES.get(format, _NO_SPACES.fullmatch)
    if unfit := [word for word in words if not rule(word)]:
        raise DataError(f"the {format} format cannot hold {len(unfit):,} of the words, such as {unfit[0]!r}")


@contextmanager
def output_file(path: PathLike) -> Iterator[BinaryIO]:
    """Compressed if the name says so."""
    with atomic_file(path) as file:
        if (suffix := as_path(path).suffix.lower()) not in COMPRESSORS:
            yield file
        else:
            # Keep the temporary file's random name out of a gzip header.
            opener = partial(COMPRESSORS[suffix].GzipFile, "", "wb", 6) if suffix == ".gz" else None
            with opener(file) if opener else COMPRESSORS[suffix].open(file, "wb") as compressed:
                yield compressed


def _vocabulary_lines(model: Vectors | Cooccurrence) -> bytes:
    counts = model.counts if isinstance(model, Vectors) else model.word_counts
    if counts is None and isinstance(model, Cooccurrence):
        counts = model.matrix.sum(axis=1).round()  # GloVe needs a number here but reads only the words
    if counts is None:
        raise DataError("vocab cannot be written: these vectors have no counts")
    _require_holdable(model.words, "`word count`")
    return b"".join(
        b"%s %d\n" % (word_bytes(word), n) for word, n in zip(model.words, counts.tolist(), strict=True)
    )


@answers_gensims_keywords
def export(
    model: Any, path: PathLike, *, format: str = "word2vec-binary", vocab: PathLike | None = None
) -> None:
    """Write a model in another tool's format; a name that ends in .gz, .bz2, .xz or .zst compresses it.

    "projector" and "model2vec" are folders. `vocab` also writes a `word count` file.
    """
    path, kinds = as_path(path), _KINDS[choice("format", format, FORMATS)]
    if not isinstance(model, kinds):
        fitting = ", ".join(name for name, allowed in _KINDS.items() if isinstance(model, allowed)) or "none"
        raise ArgumentTypeError(
            f"{format} cannot hold a {type(model).__name__}; the formats that can: {fitting}"
        )
    require_fitting_name(path, format)
    if format in _IN_SEVERAL_PARTS:
        refuse({"vocab": vocab}, f"the {format} format carries its own vocabulary")
    if format != "fasttext-bin":
        warn_if_ngrams_are_lost(model, f"the {format} format", "; the format fasttext-bin keeps them")
    if isinstance(model, SentenceEncoder):
        rows = exported_rows(model)
        warn_if_ngrams_are_lost(model.vectors, f"the {format} format")
        with atomic_folder(path) as folder:
            return write_model2vec(model, rows, folder)
    source: Any = model
    _require_holdable(source.words + (source.contexts if format == "npz" and source.contexts else []), format)
    if format == "projector":
        with atomic_folder(path) as folder:
            return write_projector(source, folder)
    lines = _vocabulary_lines(source) if vocab is not None or format == "glove-cooccurrence" else b""
    if format == "glove-cooccurrence":
        if source.contexts is not source.words:
            raise DataError(
                "GloVe has one vocabulary, but these counts have contexts that differ from their words"
            )
        if vocab is None and descriptor_of(path) is not None:
            raise OptionError(
                f"GloVe's counts need their vocabulary too; set {OPTION.vocab} to the file to write"
            )
        if (
            vocab is None
            and (vocab := path.with_name(VOCABULARY_NAME)).exists()
            and vocab.read_bytes() != lines
        ):
            raise OptionError(f"{vocab} holds another vocabulary; set {OPTION.vocab} to the file to write")
    require_apart([path] if vocab is None else [path, vocab], ())
    with ExitStack() as files:
        if vocab is not None:
            files.enter_context(output_file(vocab)).write(lines)
        _WRITERS[format](source, files.enter_context(output_file(path)))
