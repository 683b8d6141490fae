"""This module lists the formats that can be written, what each holds, and which one a name asks for."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from fastemb._base.atomic import PathLike, as_path
from fastemb._base.errors import OPTION, OptionError
from fastemb._base.outputs import FileKind, Output
from fastemb._base.words import word_bytes
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.fasttext import FASTTEXT_FILE, write_fasttext
from fastemb._formats.glove_counts import write_records
from fastemb._formats.model2vec import MODEL2VEC_FILE, MODEL2VEC_NAMES
from fastemb._formats.npz import NPZ_FILE, write_npz
from fastemb._formats.projector import METADATA_NAME, VECTORS_NAME
from fastemb._formats.vector_rows import MAX_WORD_BYTES
from fastemb._formats.vector_text import write_text
from fastemb._formats.word2vec import WORD2VEC_FILE, write_binary
from fastemb._input.archives import COMPRESSORS, plain_suffix
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors
from fastemb._saved.planned import ModelSize
from fastemb._sentences.encoder import SentenceEncoder

OUR_FORMAT = "fastemb"
NO_SPACES = re.compile(r"[^ \t\n\r\v\f]+")
# Inner spaces are GloVe's custom, but a last part that reads as a number would pass for a value.
_INNER_SPACES = re.compile(r"[^ \t\n\r\v\f]+( +[^ \t\n\r\v\f]+)*")
_ENDS_IN_NUMBER = re.compile(r"(?i) [+-]?((\d++\.?\d*+|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)\Z")
_BYTES_OF_A_DECIMAL = 11  # nine digits, a point and a separator, at the least
_PACKED_BYTES_OF_A_VALUE = 3  # the digits of a trained float32 do not compress


def _fits_glove(word: str) -> bool:
    return bool(_INNER_SPACES.fullmatch(word)) and not _ENDS_IN_NUMBER.search(word)


def _fits_projector(word: str) -> bool:
    return bool(word.strip()) and not re.search(r"[\t\n\r]", word)


def _fits_fasttext(word: str) -> bool:
    return "\0" not in word and len(word_bytes(word)) <= MAX_WORD_BYTES


def _fits_glove_counts(word: str) -> bool:
    """Tell whether GloVe's vocabulary can hold the word.

    GloVe's trainer adds an <unk> of its own, and reads a word into a buffer of 1,000 bytes.
    """
    return bool(NO_SPACES.fullmatch(word)) and word != "<unk>" and len(word_bytes(word)) <= 1000


class Format(NamedTuple):
    """A format says what it holds and how it is written.

    One with `files` is a folder of those, and has no `write`.
    """

    holds: tuple[type, ...]
    kind: FileKind
    write: Callable[[Any, BinaryIO], None] | None = None
    fits: Callable[[str], object] = NO_SPACES.fullmatch
    files: tuple[str, ...] = ()
    bytes_of_a_value: int = 4


_TEXT = Format(
    (Vectors,), WORD2VEC_FILE, partial(write_text, header=True), bytes_of_a_value=_BYTES_OF_A_DECIMAL
)
FORMATS = {
    "word2vec-binary": Format((Vectors,), WORD2VEC_FILE, write_binary),
    "word2vec-text": _TEXT,
    "fasttext-vec": _TEXT,
    "fasttext-bin": Format((Vectors,), FASTTEXT_FILE, write_fasttext, _fits_fasttext),
    "glove": _TEXT._replace(
        kind=FileKind("GloVe's format"), write=partial(write_text, header=False), fits=_fits_glove
    ),
    "glove-cooccurrence": Format(
        (Cooccurrence,), FileKind("a file of GloVe's counts"), write_records, _fits_glove_counts
    ),
    "npz": Format(
        (Vectors, SparseVectors, Cooccurrence),
        NPZ_FILE,
        write_npz,
        fits=lambda word: not word.endswith("\0"),
    ),
    "projector": Format(
        (Vectors,),
        FileKind("an export for the projector"),
        fits=_fits_projector,
        files=(VECTORS_NAME, METADATA_NAME),
        bytes_of_a_value=_BYTES_OF_A_DECIMAL,
    ),
    "model2vec": Format((SentenceEncoder,), MODEL2VEC_FILE, files=MODEL2VEC_NAMES),
}
FORMAT_BY_SUFFIX = {
    ".fe": OUR_FORMAT,
    ".bin": "word2vec-binary",
    ".txt": "word2vec-text",
    ".vec": "fasttext-vec",
    ".npz": "npz",
}
# These promise a format that we do not write.
_OTHER_SUFFIXES = (
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".parquet",
    ".npy",
    ".pkl",
    ".pickle",
    ".kv",
    ".ftz",
    ".zip",
)


def format_by_name(path: PathLike, held: type, otherwise: str | None) -> str:
    """Return the format that the path's name asks for, for a model of the type `held`.

    A name that tells nothing gives `otherwise`.
    """
    suffix = plain_suffix(path)
    if suffix == ".bin" and held is Cooccurrence:
        return "glove-cooccurrence"
    if suffix in FORMAT_BY_SUFFIX:
        return FORMAT_BY_SUFFIX[suffix]
    if otherwise is None or suffix in _OTHER_SUFFIXES:
        raise OptionError(
            f"cannot tell the format from the name {path}; set {OPTION.format}, or end the name in one of "
            f"{' '.join(FORMAT_BY_SUFFIX)}"
        )
    return otherwise


def is_compressed(path: PathLike) -> bool:
    return as_path(path).suffix.lower() in COMPRESSORS


def carries_vocabulary(format: str) -> bool:
    """Tell whether a format is made of several parts, of which the vocabulary is one.

    No compression or `word count` file goes with such a format.
    """
    return format in (OUR_FORMAT, "npz") or bool(FORMATS[format].files)


def require_fitting_name(path: PathLike, format: str) -> None:
    if carries_vocabulary(format) and is_compressed(path):
        raise OptionError(
            f"the {format} format cannot be compressed; drop {as_path(path).suffix} from the name"
        )


def outputs_of(path: PathLike, format: str) -> list[Output]:
    """List the files that an export writes."""
    chosen = FORMATS[format]
    paths = [as_path(path) / name for name in chosen.files] or [as_path(path)]
    return [Output(file, chosen.kind) for file in paths]


def least_bytes(path: PathLike, format: str, model: ModelSize) -> int:
    """Return the fewest bytes that the largest file will have, once such a model is written."""
    if is_compressed(path):
        return _PACKED_BYTES_OF_A_VALUE * model.words * model.dim
    if format == OUR_FORMAT:
        rows = model.words + model.contexts + model.ngrams
        return 4 * model.dim * rows + model.characters + 8 * model.words
    if format == "fasttext-bin":
        return 4 * model.dim * (2 * model.words + model.buckets) + model.characters
    size = FORMATS[format].bytes_of_a_value * model.words * model.dim
    return size if FORMATS[format].files else size + model.characters
