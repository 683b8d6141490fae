"""Telling whether an existing file is of the kind that is about to be written over it."""

import json
import re
import zipfile
from contextlib import closing
from pathlib import Path

from fastemb._base.outputs import FileKind
from fastemb._formats.fasttext import looks_like_fasttext
from fastemb._formats.glove_counts import looks_like_records
from fastemb._formats.model2vec import CONFIG_NAME
from fastemb._formats.npz import MEMBERS, is_npz
from fastemb._formats.projector import VECTORS_NAME
from fastemb._formats.word2vec import text_after_header
from fastemb._input.archives import first_bytes, inputs

_LINES_LOOKED_AT = 20
_DECIMAL = rb"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?"
_VALUE = rb"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_WORD_AND_VALUES = re.compile(rb"\S+((?: %s)++) ?" % _VALUE)
_VALUES_BETWEEN_TABS = re.compile(rb"%s(?:\t%s)*+" % (_DECIMAL, _DECIMAL))
_WORD_AND_COUNT = re.compile(rb"\S+ \d+")


def _head(path: Path) -> bytes:
    """The first bytes, decompressed. An archive gives none, since we never write one."""
    with closing(inputs(path)) as files:
        file = next(files, None)
        return next(file.chunks, b"") if file and file.name == str(path) else b""


def _first_lines(head: bytes) -> list[bytes]:
    *whole_lines, rest = head.split(b"\n", _LINES_LOOKED_AT)
    return [line.removesuffix(b"\r") for line in whole_lines or [rest]]


def _are_vector_rows(lines: list[bytes]) -> bool:
    """Rows of edges and of rated pairs end in a number too, but not in several decimals."""
    values = [row[1] for row in map(_WORD_AND_VALUES.fullmatch, lines) if row]
    vectors = [row for row in values if 2 * row.count(b".") > row.count(b" ")]
    return 2 * len(vectors) > len(lines)  # not all, as GloVe's words may hold spaces


def _holds_word_vectors(path: Path) -> bool:
    text = text_after_header(_head(path))
    return text is None or _are_vector_rows(_first_lines(text))


def _holds_word_counts(path: Path) -> bool:
    lines = _first_lines(_head(path))
    return all(map(_WORD_AND_COUNT.fullmatch, lines)) and not _are_edges(lines)


def _are_edges(lines: list[bytes]) -> bool:
    """A vocabulary of ids has two numbers on each line too, but its counts fall and no id repeats."""
    words, counts = zip(*map(bytes.split, lines), strict=True)
    numbers = [*map(int, counts)]
    is_vocabulary = len(set(words)) == len(words) and numbers == sorted(numbers, reverse=True)
    return all(map(bytes.isdigit, words)) and not is_vocabulary


def _holds_joined_text(path: Path) -> bool:
    text = _head(path)[:65536].decode(errors="ignore")
    return "_" in text and text == text.lower() and not re.search(r"[!-/:-@\t]", text)


def _holds_our_arrays(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.removesuffix(".npy") for name in archive.namelist()}
    except zipfile.BadZipFile:
        return False
    return is_npz(path) and "words" in names and names <= {*MEMBERS, "_is_array"}


def _is_in_projector_folder(path: Path) -> bool:
    lines = _first_lines(_head(path.with_name(VECTORS_NAME)))
    return all(map(_VALUES_BETWEEN_TABS.fullmatch, lines))


def _is_in_model2vec_folder(path: Path) -> bool:
    try:
        return json.loads(path.with_name(CONFIG_NAME).read_bytes())["model_type"] == "model2vec"
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


WORD_VECTORS = FileKind("a file of vectors in word2vec's or GloVe's format", _holds_word_vectors)
FASTTEXT_MODEL = FileKind("a fastText model", lambda path: looks_like_fasttext(_head(path)))
GLOVE_COUNTS = FileKind("a file of GloVe's counts", lambda path: looks_like_records(_head(path)))
NPZ_ARRAYS = FileKind("an .npz file of words and their matrix", _holds_our_arrays)
PROJECTOR_FILE = FileKind("part of an export for the projector", _is_in_projector_folder)
MODEL2VEC_FILE = FileKind("part of a model2vec model", _is_in_model2vec_folder)
WORD_COUNTS = FileKind("a `word count` file", _holds_word_counts)
JOINED_TEXT = FileKind("a text of tokens with joined phrases", _holds_joined_text)
PICTURES = {
    "png": FileKind("a PNG image", lambda path: first_bytes(path).startswith(b"\x89PNG")),
    "svg": FileKind("an SVG image", lambda path: b"<svg" in first_bytes(path, 1024)),
}
