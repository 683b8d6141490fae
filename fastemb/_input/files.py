"""The files of a source, and the texts in each."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from enum import Enum, auto
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastemb._base.atomic import STANDARD_INPUT
from fastemb._base.errors import ArgumentTypeError, DataError, file_errors, warn, warnings_held_back
from fastemb._input import ranges
from fastemb._input.archives import first_bytes, inputs, is_bookkeeping, is_description
from fastemb._input.decoding import Decoding, text_chunks, whole_lines
from fastemb._input.options import DocumentOptions, FileOptions
from fastemb._input.stream import Piece, Pieces, Places, Stream, bytes_of
from fastemb._input.tables.json_lines import JsonTable, is_json
from fastemb._input.tables.parquet import ParquetTable, is_parquet
from fastemb._input.tables.table import Block, Table
from fastemb._input.tables.texts import (
    as_lines,
    as_strings,
    as_token_lists,
    delimited_blocks,
    is_table,
    json_blocks,
    text_column,
    tokens_in,
)
from fastemb._input.token_lists import TOKEN_LIST_BREAK

MAX_TEXT_BYTES = 20_000_000  # of one that becomes a vector
_FILES_TO_LOOK_INTO = 100


def list_files(paths: Iterable[Any]) -> list[Path]:
    """The files named, and those below the directories named, in order of name and hidden ones apart."""
    files = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise ArgumentTypeError(f"a list of paths must hold paths only, but it holds {given!r:.60}")
        path = Path(given)
        with file_errors("read", repr(os.fspath(given)) if path == Path() else path):
            os.stat(0 if path == STANDARD_INPUT else given)
            if not path.is_dir():
                files.append(path)
            elif found := _files_below(path):
                files += found
            else:
                raise DataError(f"the directory {path} holds no files")
    return files


def _files_below(folder: Path) -> list[Path]:
    # Paths would sort without regard to case on Windows alone.
    names = sorted(entry.name for entry in folder.iterdir())
    visible = [folder / name for name in names if not name.startswith(".") and not is_bookkeeping(name)]
    return [file for entry in visible for file in (_files_below(entry) if entry.is_dir() else [entry])]


class _Kind(Enum):
    TEXT = auto()
    JSON = auto()
    TABLE = auto()


def _kind_of(name: str, head: bytes, options: FileOptions) -> _Kind:
    if is_json(name, head):
        return _Kind.JSON
    return _Kind.TABLE if is_table(name, options) else _Kind.TEXT


def _has_records(path: Path, options: FileOptions) -> bool:
    """Whether it is a table, JSON Lines or Parquet, or is an archive with one among its first files."""
    if is_parquet(path):
        return True
    with warnings_held_back(), closing(inputs(path)) as found:
        data = islice((file for file in found if not is_description(file.name)), _FILES_TO_LOOK_INTO)
        return any(_kind_of(name, next(chunks, b""), options) is not _Kind.TEXT for name, chunks in data)


def data_files(paths: Iterable[Any], options: FileOptions) -> list[Path]:
    """`list_files`, without the README and the like of a directory that holds records."""
    files = []
    for given in paths:
        found = list_files([given])
        data = [path for path in found if path == Path(given) or not is_description(path)]
        is_data_set = len(data) < len(found) and any(
            _has_records(path, options) for path in data[:_FILES_TO_LOOK_INTO]
        )
        files += data if is_data_set else found
    return files


class _File(NamedTuple):
    """A recognised file. It gives `chunks` of text, or `blocks` of one column of its `table`."""

    name: str
    chunks: Iterator[bytes] | None = None
    table: Table | None = None
    blocks: Iterable[Block] = ()


def _parquet_column(path: Path, options: FileOptions) -> tuple[ParquetTable, int]:
    options.refuse_given(f"{path} is a Parquet file", ["delimiter", "header"])
    table = ParquetTable(str(path), has_numbers=False)
    return table, text_column(table.name, table.first, options.field)


def _recognised(name: str, raw: Iterator[bytes], options: FileOptions) -> _File:
    chunks = text_chunks(raw, name, options.decoding)
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    kind = _kind_of(name, head, options)
    if kind is _Kind.TEXT:
        return _File(name, chunks)
    if kind is _Kind.TABLE:
        return _File(name, None, *delimited_blocks(whole_lines(chunks, name), name, options))
    options.refuse_given(f"{name} is JSON", ["delimiter", "header"])
    table = JsonTable(
        whole_lines(chunks, name),
        name,
        options.decoding.errors,
        has_numbers=options.takes_numbers,
        is_sparse=options.may_be_absent,
    )
    blocks = json_blocks(table, options.field)
    return _File(name, None, table, as_strings(blocks) if options.takes_numbers else blocks)


def _files_in(path: Path, options: FileOptions) -> Iterator[_File]:
    """The file itself, or those of an archive."""
    if is_parquet(path):
        table, column = _parquet_column(path, options)
        blocks = table.blocks([column], 1)
        yield _File(table.name, None, table, as_strings(blocks) if options.takes_numbers else blocks)
        return
    is_data_set = cache(partial(_has_records, path, options))
    for name, raw in inputs(path):
        if name != str(path) and is_description(name):
            if not can_be_read_again(path):
                warn(f"{name} is read as data, as a pipe cannot be looked through; pass the archive's path")
            elif is_data_set():
                continue
        yield _recognised(name, raw, options)


def can_be_read_again(path: Path) -> bool:
    return path != STANDARD_INPUT and path.is_file()


def table_pieces(table: Table, blocks: Iterable[Block], places: Places | None, *, tokenized: bool) -> Pieces:
    spell = as_token_lists if tokenized else as_lines

    def parsed(block: Block) -> bytes:
        return spell(table, block())

    for block in blocks:
        if places is None:
            yield partial(parsed, block)
        else:
            batch = block()
            places.add(table.name, batch.lines())
            yield spell(table, batch)


def _pieces_of(file: _File, places: Places | None, tokenized: bool) -> Iterator[Piece]:
    if tokenized and not isinstance(file.table, ParquetTable):
        raise DataError(f"{file.name} is no Parquet file of token lists, as the first file is")
    if file.table is not None:
        return table_pieces(file.table, file.blocks, places, tokenized=tokenized)
    assert file.chunks is not None
    return places.of_lines(file.name, file.chunks) if places else file.chunks


def _as_one_text(file: _File, tokenized: bool) -> bytes:
    line_break, gap = (TOKEN_LIST_BREAK, b"") if tokenized else (b"\n", b"\v")
    chunks = (bytes_of(piece).replace(line_break, gap) for piece in _pieces_of(file, None, tokenized))
    text = next(whole_lines(chain(chunks, [line_break]), file.name, line_break, MAX_TEXT_BYTES))
    return text[:-1].rstrip() + line_break


def _is_per_file(options: FileOptions) -> bool:
    return isinstance(options, DocumentOptions) and bool(options.per_file)


def file_pieces(
    path: Path, options: FileOptions, places: Places | None = None, *, tokenized: bool = False
) -> Pieces:
    """`places` is told where the texts stand."""
    for file in _files_in(path, options):
        if not _is_per_file(options):
            yield from _pieces_of(file, places, tokenized)
            continue
        if places:
            places.add(file.name, np.zeros(1, np.int64))
        yield _as_one_text(file, tokenized)


def _is_large_and_plain(path: Path, options: FileOptions) -> bool:
    """Whether its bytes are the text, as far as its head tells."""
    decoding = options.decoding
    if decoding.errors != "strict" or decoding.codec != "utf-8" or os.path.getsize(path) < ranges.LARGE_BYTES:
        return False
    head = first_bytes(path, ranges.HEAD_BYTES)
    try:
        text = next(text_chunks(iter([head]), path, Decoding("utf-8")))
    except DataError:  # compressed, an archive, or no text at all
        return False
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not is_utf16 and _kind_of(str(path), text, options) is _Kind.TEXT


def _parts(files: Iterable[Path], options: FileOptions, tokenized: bool) -> Iterator[Pieces]:
    for path in files:
        if is_parquet(path):
            table, column = _parquet_column(path, options)
            for blocks in table.parts(column):
                yield table_pieces(table, blocks, None, tokenized=tokenized)
        elif not tokenized and _is_large_and_plain(path, options):
            yield from ranges.parts_of(path)
        else:
            yield file_pieces(path, options, tokenized=tokenized)


def open_files(paths: Iterable[Any], options: FileOptions, places: Places | None) -> Stream:
    files = data_files(paths, options)
    name = str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    tokenized = has_ids = False
    if is_parquet(files[0]):
        table, column = _parquet_column(files[0], options)
        tokenized, has_ids = tokens_in(table.schema[column].type)
    pieces = chain.from_iterable(file_pieces(path, options, places, tokenized=tokenized) for path in files)
    # A pipe may block, so only the caller's thread reads it, which Ctrl-C reaches.
    has_parts = all(map(can_be_read_again, files)) and not _is_per_file(options)
    parts = _parts(files, options, tokenized) if has_parts else None
    return Stream(name, pieces, tokenized, files, has_ids, parts)
