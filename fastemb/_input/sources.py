"""Any `source` as one stream of bytes with a mark at the end of each context."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError
from fastemb._input.decoding import whole_lines
from fastemb._input.files import can_be_read_again, list_files, open_files, table_pieces
from fastemb._input.options import DocumentOptions, FileOptions, name_or_number
from fastemb._input.stream import Places, Stream
from fastemb._input.strings import in_batches, string_chunks, without_gaps
from fastemb._input.tables.frames import frame_table, is_frame
from fastemb._input.tables.texts import as_strings, text_column, tokens_in
from fastemb._input.token_lists import array_chunks, token_list_chunks

Source = (
    PathLike | Iterable[os.PathLike[str]] | Iterable[str] | Iterable[Iterable[str]] | Iterable[Iterable[int]]
)
NO_FILE_OPTIONS = DocumentOptions()

_NOTHING = object()
_OPTIONS_OF_FILES = tuple(DocumentOptions.rules())
_NAMES_WORTH_CHECKING = 100


def _items(source: Any) -> Iterator[Any]:
    if isinstance(source, bytes | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
        raise ArgumentTypeError(
            f"expected a path, a data frame, strings or token lists, not {type(source).__name__}"
        )
    if hasattr(source, "tocoo"):
        raise ArgumentTypeError(
            "a sparse matrix is no text; Cooccurrence.from_triples makes counts of it, for train_weighted "
            "or train_svd"
        )
    if hasattr(source, "dtype"):
        _refuse_rows_of_texts(source)
    return without_gaps(source)


def _refuse_rows_of_texts(source: Any) -> None:
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 2 and (cells := np.asarray(source[:100])).size and cells.dtype.kind in "OUT":
        spaces = np.array([[str(cell).count(" ") for cell in row] for row in cells[:, :100]])
        if (spaces.any() and shape[1] == 1) or spaces.mean(axis=0).max() > 2:
            advice = "pass one column, such as array[:, 0]"
            raise ArgumentTypeError(f"a 2-D array's rows are token lists, but these hold texts; {advice}")


def _open_frame(frame: Any, options: FileOptions) -> Stream:
    options.refuse_given("the source is not a file", [name for name in _OPTIONS_OF_FILES if name != "field"])
    table = frame_table(frame, "the source")
    blocks = table.blocks([text_column(table.name, table.first, options.field)], 1)
    blocks = as_strings(blocks) if options.takes_numbers else blocks
    head = list(islice(blocks, 1))
    tokenized, has_ids = tokens_in(head[0]().columns[0].type) if head else (False, False)
    pieces = table_pieces(table, chain(head, blocks), None, tokenized=tokenized)
    return Stream(table.name, pieces, tokenized, has_ids=has_ids)


def open_source(
    source: Source | Stream, options: FileOptions = NO_FILE_OPTIONS, places: Places | None = None
) -> Stream:
    """This is where a source of texts is recognised. `places` is told where the texts of files stand."""
    if isinstance(source, Stream):
        return source
    if isinstance(source, str | os.PathLike):
        return open_files([source if source == "" else Path(source)], options, places)
    if is_frame(source):
        return _open_frame(source, options)
    items = _items(source)
    first = next(items, _NOTHING)
    items = items if first is _NOTHING else chain([first], items)
    if isinstance(first, os.PathLike):
        return open_files(items, options, places)
    options.refuse_given("the source is not a file", _OPTIONS_OF_FILES)
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iufb":
        return Stream("the source", array_chunks(source), tokenized=True, has_ids=True)
    if first is not _NOTHING and not isinstance(first, str):
        chunks, has_ids = token_list_chunks(items)
        return Stream("the source", chunks, tokenized=True, has_ids=has_ids)
    batches: Iterable[Sequence[Any]]
    if isinstance(source, list | tuple):  # slices spare a Python step for each string
        batches = (source[start : start + 4096] for start in range(0, len(source), 4096))
    else:
        batches = in_batches(items)
    return Stream("the source", string_chunks(batches, "the source"))


def require_columns(source: Any, option: str) -> None:
    """For an option that picks a further column of the texts' source, which is then read once more."""
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if (
        isinstance(paths, list | tuple)
        and paths
        and (paths is not source or isinstance(paths[0], os.PathLike))
    ):
        if not all(map(can_be_read_again, list_files(paths))):
            raise OptionError(f"{OPTION[option]} picks a column, which a pipe cannot give; save it to a file")
    elif not is_frame(source):
        raise OptionError(
            f"{OPTION[option]} picks a column, but the texts are neither a file nor a data frame"
        )


def column_values(source: Any, field: str | int, options: FileOptions, option: str) -> Iterator[str]:
    """Another column of the texts' source, as strings. A missing value is an empty one."""
    require_columns(source, option)
    options.refuse_given(f"{OPTION[option]} picks a column", ["per_file"])
    stream = open_source(
        source, replace(options, field=name_or_number(option, field), takes_numbers=True, may_be_absent=True)
    )
    if stream.tokenized:
        raise DataError(f"the column {field!r} of {stream.name} holds lists, and not one value for each text")
    for block in whole_lines(stream.chunks, stream.name):
        yield from block[:-1].decode().split("\n")


def refuse_file_names(source: Any) -> Any:
    """Returns the source, of which a one-shot iterator has to be put together again."""
    if (
        isinstance(source, str)
        or hasattr(source, "tocoo")
        or not (isinstance(source, Iterator | Sequence | set) or hasattr(source, "dtype"))
    ):
        return source
    items, first = iter(source), []
    for item in islice(items, _NAMES_WORTH_CHECKING):
        first.append(item)
        if not (isinstance(item, str) and os.path.isfile(item)):
            break
    else:
        if first:
            raise ArgumentTypeError(
                "strings in a list or an iterable are taken as text, but these name files "
                f"({str(first[0])!r}); to read the files, pass pathlib.Path objects"
            )
    return chain(first, items) if items is source else source
