"""These options say how a file is read."""

import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.option_records import Options, option
from fastemb._base.options import choice, switch, whole
from fastemb._input.decoding import Decoding

Field = str | int | None
Fields = Field | Sequence[str | int]
MAX_HEADER_ROWS = 20
Columns = Sequence[int | str] | None
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def name_or_number(name: str, value: object) -> str | int:
    """Check an option that picks a column."""
    return value if isinstance(value, str) else whole(name, value)


def names_or_numbers(name: str, value: object) -> str | int | tuple[str | int, ...]:
    """Check an option that picks one column or several."""
    if not isinstance(value, list | tuple):
        return name_or_number(name, value)
    if not value or len(set(map(str, value))) < len(value):
        raise OptionError(f"{OPTION[name]} must name at least one column, and none twice, not {value!r:.60}")
    fields = tuple(name_or_number(name, field) for field in value)
    return fields[0] if len(fields) == 1 else fields


def header_rows(name: str, value: object) -> bool | int:
    """Check an option that says whether there is a header, or how many rows it has."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= MAX_HEADER_ROWS:
        raise OptionError(
            f"{OPTION[name]} must be True or False, or its number of rows from 1 to {MAX_HEADER_ROWS}, "
            f"not {value!r:.60}"
        )
    return int(value)


def checked_columns(columns: Columns, meaning: str, *sizes: int) -> Columns:
    if columns is not None and (isinstance(columns, str) or len(columns) not in sizes):
        raise OptionError(f"columns must be the names or numbers of {meaning}")
    return columns if columns is None else [name_or_number("columns", column) for column in columns]


def _text_encoding(name: str, value: str) -> str:
    try:
        "".encode(value or "utf-8")
    except (LookupError, TypeError, UnicodeError):
        raise OptionError(f"{OPTION[name]} must name a text encoding, not {value!r}") from None
    return value


def _delimiter(name: str, value: object) -> str:
    found = _DELIMITER_NAMES.get(value, value) if isinstance(value, str) else ""
    is_one = len(found) == 1 and found not in '"\r\n\0'
    if not is_one and not re.fullmatch(r'[^\w\s"\\]{2,4}', found):
        raise OptionError(
            f"{OPTION[name]} must be a mark such as ';' or '::', or 'tab' or 'space', not {value!r}"
        )
    return found


@dataclass(frozen=True, kw_only=True)
class Dialect(Options):
    delimiter: str | None = option(None, "what parts a table's cells, such as ';' or tab", _delimiter)
    header: bool | int | None = option(
        None, "whether a table's first row names its columns, or how many rows its header has", header_rows
    )


@dataclass(frozen=True, kw_only=True)
class TableOptions(Dialect):
    encoding: str | None = option(
        None, "the files' encoding, if not UTF-8 or a byte order mark's", _text_encoding
    )
    errors: str | None = option(
        None, "what to do with bytes outside that encoding", choice, ("strict", "replace", "ignore")
    )

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.encoding, self.errors or "strict")


@dataclass(frozen=True, kw_only=True)
class FileOptions(TableOptions):
    field: Fields = option(
        None, "the field or column that holds the text, or its number; several are joined", names_or_numbers
    )

    @property
    def fields(self) -> tuple[str | int, ...]:
        if self.field is None:
            return ()
        return (self.field,) if isinstance(self.field, str | int) else tuple(self.field)

    @property
    def says_it_is_a_table(self) -> bool:
        """Tell whether the caller has set an option that only a table can take."""
        names = {"field", "delimiter", "header"} - self.inherited
        return any(getattr(self, name) is not None for name in names)


@dataclass(frozen=True, kw_only=True)
class DocumentOptions(FileOptions):
    per_file: bool | None = option(None, "take each file as one text, and not each of its lines", switch)


class DialectKeywords(TypedDict, total=False):
    delimiter: str | None
    header: bool | int | None


class TableKeywords(DialectKeywords, total=False):
    encoding: str | None
    errors: str | None


class FileKeywords(TableKeywords, total=False):
    field: Fields


class DocumentKeywords(FileKeywords, total=False):
    per_file: bool | None
