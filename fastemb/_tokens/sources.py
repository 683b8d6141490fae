"""Any `source` as one stream of bytes with a mark at the end of each context."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.errors import ArgumentTypeError
from fastemb._tables.file_options import DocumentOptions, FileOptions
from fastemb._tokens.files import are_token_lists, data_files, file_chunks, token_lists_of
from fastemb._tokens.places import Places
from fastemb._tokens.strings import in_batches, string_chunks, without_gaps
from fastemb._tokens.token_lists import TOKEN_LIST_BREAK, array_chunks, token_list_chunks

Source = (
    PathLike | Iterable[os.PathLike[str]] | Iterable[str] | Iterable[Iterable[str]] | Iterable[Iterable[int]]
)
NO_FILE_OPTIONS = DocumentOptions()

_NOTHING = object()
_OPTIONS_OF_FILES = tuple(DocumentOptions.rules())
_NAMES_WORTH_CHECKING = 100


@dataclass(frozen=True)
class Stream:
    """`files` are those that it reads."""

    name: str
    chunks: Iterator[bytes]
    tokenized: bool = False
    files: Sequence[Path] = ()
    has_ids: bool = False  # its tokens are integers

    @property
    def line_break(self) -> bytes:
        return TOKEN_LIST_BREAK if self.tokenized else b"\n"


def _items(source: Any) -> Iterator[Any]:
    if isinstance(source, bytes | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
        raise ArgumentTypeError(
            f"expected a path, or strings or token lists (such as one column), not {type(source).__name__}"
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


def open_source(
    source: Source, options: FileOptions = NO_FILE_OPTIONS, places: Places | None = None
) -> Stream:
    first: object
    items: Iterator[Any]
    if isinstance(source, str | os.PathLike):
        first, items = Path(), iter([source if source == "" else Path(source)])
    else:
        items = _items(source)
        first = next(items, _NOTHING)
        items = items if first is _NOTHING else chain([first], items)
    if isinstance(first, os.PathLike):
        files = data_files(items, options)
        name = str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")
        if are_token_lists(files, options):
            chunks, has_ids = token_list_chunks(token_lists_of(files, options, places))
            return Stream(name, chunks, tokenized=True, files=files, has_ids=has_ids)
        return Stream(
            name, chain.from_iterable(file_chunks(path, options, places) for path in files), files=files
        )
    options.refuse_given("the source is not a file", _OPTIONS_OF_FILES)
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iufb":
        return Stream("the source", array_chunks(source), tokenized=True, has_ids=True)
    if first is not _NOTHING and not isinstance(first, str):
        chunks, has_ids = token_list_chunks(items)
        return Stream("the source", chunks, tokenized=True, has_ids=has_ids)
    if isinstance(source, list | tuple):  # slices spare a Python step for each string
        batches: Iterable[Sequence[Any]] = (
            source[start : start + 4096] for start in range(0, len(source), 4096)
        )
    else:
        batches = in_batches(items)
    return Stream("the source", string_chunks(batches, "the source"))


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
