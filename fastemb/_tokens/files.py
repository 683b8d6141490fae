"""The files of a source, and the texts in each."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fastemb._base.atomic import STANDARD_INPUT
from fastemb._base.errors import ArgumentTypeError, DataError, file_errors, warn, warnings_held_back
from fastemb._bytes.archives import first_bytes, inputs, is_bookkeeping, is_description
from fastemb._bytes.decoding import PARQUET_MAGIC, lines_of, text_chunks, whole_lines
from fastemb._tables.file_options import DocumentOptions, FileOptions
from fastemb._tables.json_lines import is_json
from fastemb._tables.parquet import holds_lists, parquet_records
from fastemb._tables.records import Records, is_table, json_texts, table_texts
from fastemb._tokens.places import Places
from fastemb._tokens.strings import in_batches, string_chunks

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
    visible = sorted(e for e in folder.iterdir() if not e.name.startswith(".") and not is_bookkeeping(e.name))
    return [file for entry in visible for file in (_files_below(entry) if entry.is_dir() else [entry])]


def _is_parquet(path: Path, options: FileOptions) -> bool:
    if found := bool(re.match(PARQUET_MAGIC, first_bytes(path))):
        options.refuse_given(f"{path} is a Parquet file", ["delimiter", "header"])
    return found


def _has_records(path: Path, options: FileOptions) -> bool:
    """Whether it is a table, JSON Lines or Parquet, or is an archive with one among its first files."""
    with warnings_held_back(), closing(inputs(path)) as found:
        data = islice((file for file in found if not is_description(file.name)), _FILES_TO_LOOK_INTO)
        return _is_parquet(path, options) or any(
            is_table(n, options) or is_json(n, next(raw, b"")) for n, raw in data
        )


def data_files(paths: Iterable[Any], options: FileOptions) -> list[Path]:
    """`list_files`, without the README and the like of a directory that holds records."""
    files = []
    for given in paths:
        found = list_files([given])
        data = [path for path in found if path == Path(given) or not is_description(path)]
        is_data_set = len(data) < len(found) and any(
            _has_records(p, options) for p in data[:_FILES_TO_LOOK_INTO]
        )
        files += data if is_data_set else found
    return files


def _contents(path: Path, options: FileOptions) -> Iterator[tuple[str, Iterator[bytes], Records | None]]:
    """Each file's name and plain text, and its records if it has such."""
    if _is_parquet(path, options):
        yield str(path), iter(()), parquet_records(str(path), options.field)
        return
    is_data_set = cache(partial(_has_records, path, options))
    for name, raw in inputs(path):
        if name != str(path) and is_description(name):
            if path == STANDARD_INPUT or not path.is_file():
                warn(f"{name} is read as data, as a pipe cannot be looked through; pass the archive's path")
            elif is_data_set():
                continue
        chunks = text_chunks(raw, name, options.decoding)
        chunks = chain([head := next(chunks, b"")], chunks)
        if is_json(name, head):
            options.refuse_given(f"{name} is JSON", ["delimiter", "header"])
            yield name, chunks, json_texts(lines_of(chunks, name), name, options)
        else:
            records = table_texts(lines_of(chunks, name), name, options) if is_table(name, options) else None
            yield name, chunks, records


def _as_one_text(chunks: Iterator[bytes], name: str) -> Records:
    on_one_line = chain((chunk.replace(b"\n", b" ") for chunk in chunks), [b"\n"])
    yield 0, next(whole_lines(on_one_line, name, limit=MAX_TEXT_BYTES)).decode().rstrip()


def file_chunks(path: Path, options: FileOptions, places: Places | None = None) -> Iterator[bytes]:
    """`places` is told where the texts stand."""

    def as_lines(records: Records, name: str) -> Iterator[bytes]:
        return string_chunks(in_batches(text for _, text in records), name)

    for name, chunks, records in _contents(path, options):
        if isinstance(options, DocumentOptions) and options.per_file:
            records = _as_one_text(chunks if records is None else as_lines(records, name), name)
        if records is None:
            yield from places.of_lines(name, chunks) if places else chunks
        else:
            yield from as_lines(places.of_records(name, records) if places else records, name)


def are_token_lists(files: list[Path], options: FileOptions) -> bool:
    return _is_parquet(files[0], options) and holds_lists(str(files[0]), options.field)


def token_lists_of(files: list[Path], options: FileOptions, places: Places | None) -> Iterator[Iterable[Any]]:
    for name in map(str, files):
        records: Any = parquet_records(name, options.field, list)
        if isinstance(options, DocumentOptions) and options.per_file:
            records = [(0, chain.from_iterable(tokens for _, tokens in records))]
        yield from (tokens for _, tokens in (places.of_records(name, records) if places else records))
