"""With `per_file`, each file is one text, and the attachments among the files are skipped."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.errors import DataError, NotTextError, warn
from fastemb._input.archives import RECORD_SUFFIXES, inputs, plain_suffix
from fastemb._input.decoding import require_text, text_chunks, whole_lines
from fastemb._input.files import (
    PlainText,
    data_files,
    describe_files,
    files_in,
    is_binary_table,
    name_of,
    pieces_of,
    recognised,
    tokens_in_file,
)
from fastemb._input.folders import list_files
from fastemb._input.options import FileOptions
from fastemb._input.stream import MAX_TEXT_BYTES, Pieces, Places, Stream, bytes_of
from fastemb._input.table_texts import NO_EXTRAS
from fastemb._input.tables.fields import Picked
from fastemb._input.token_lists import TOKEN_LIST_BREAK

_NAMES_IN_A_WARNING = 30
# A file's name, with its text, or with the error that says why it has none.
Document = tuple[str, bytes | DataError]


def _as_one_text(file: PlainText | Picked, tokenized: bool = False) -> bytes:
    line_break, gap = (TOKEN_LIST_BREAK, b"") if tokenized else (b"\n", b"\v")
    chunks = (bytes_of(piece).replace(line_break, gap) for piece in pieces_of(file, NO_EXTRAS, tokenized))
    text = next(whole_lines(chain(chunks, [line_break]), name_of(file), line_break, MAX_TEXT_BYTES))
    return text[:-1].rstrip() + line_break


def _text_of(name: str, raw: Iterator[bytes], options: FileOptions) -> bytes:
    """Return the evident column of a file of records, and all of any other file."""
    head = next(raw, b"")
    require_text(head, name, options.decoding)
    chunks = text_chunks(chain([head], raw), name, options.decoding)
    held = []
    if plain_suffix(name) in RECORD_SUFFIXES:
        size = 0
        while size <= MAX_TEXT_BYTES and (chunk := next(chunks, b"")):  # a longer file cannot be one text
            held.append(chunk)
            size += len(chunk)
        with suppress(DataError):
            return _as_one_text(recognised(name, chain(held, chunks), options, NO_EXTRAS.wanted(options)))
    return _as_one_text(PlainText(name, chain(held, chunks)))


def _columns_as_texts(path: Path, options: FileOptions, tokenized: bool) -> Iterator[Document]:
    for file in files_in(path, options, NO_EXTRAS.wanted(options)):
        yield name_of(file), _as_one_text(file, tokenized)


def _documents_in(path: Path, options: FileOptions, tokenized: bool) -> Iterator[Document]:
    if options.says_it_is_a_table or tokenized:
        yield from _columns_as_texts(path, options, tokenized)
    elif is_binary_table(path):
        try:
            yield from _columns_as_texts(path, options, tokenized)
        except DataError as error:  # it has no evident column of texts
            yield str(path), error
    else:
        try:
            for name, raw in inputs(path):
                try:
                    yield name, _text_of(name, raw, options)
                except NotTextError as error:
                    yield name, error
        except NotTextError as error:  # an Office document is an archive too
            yield str(path), error


def _pieces(files: list[Path], options: FileOptions, places: Places | None, tokenized: bool) -> Pieces:
    skipped: dict[str, DataError] = {}
    has_texts = False
    for name, text in chain.from_iterable(_documents_in(path, options, tokenized) for path in files):
        if isinstance(text, DataError):
            skipped[name] = text
            continue
        has_texts = True
        if places is not None:
            places.add(name, np.zeros(1, np.int64))
        yield text
    if skipped and not has_texts:
        raise next(iter(skipped.values()))
    if skipped:
        names = ", ".join([*skipped][:_NAMES_IN_A_WARNING]) + ", ..." * (len(skipped) > _NAMES_IN_A_WARNING)
        warn(f"skipped {len(skipped):,} file(s) that are not text: {names}")


def open_documents(paths: Iterable[Any], options: FileOptions, places: Places | None) -> Stream:
    files = data_files(paths, options) if options.says_it_is_a_table else list_files(paths)
    tokenized = has_ids = False
    with suppress(DataError):  # such a file is refused or skipped in its turn
        tokenized, has_ids = tokens_in_file(files[0], options)
    pieces = _pieces(files, options, places, tokenized)
    return Stream(describe_files(files, options), pieces, tokenized, files, has_ids)
