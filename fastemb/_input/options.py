"""The options that say how a file is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.option_records import Options, option
from fastemb._base.options import choice, switch, whole, yes_or_no
from fastemb._input.decoding import Decoding

Field = str | int | None
Columns = Sequence[int | str] | None
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def name_or_number(name: str, value: object) -> str | int:
    """Checks an option that picks a column."""
    return value if isinstance(value, str) else whole(name, value)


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
    header: bool | None = option(None, "whether a table's first row names its columns", yes_or_no)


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
    field: Field = option(
        None, "the field of JSON Lines, a table or Parquet that holds the text, or its number", name_or_number
    )
    takes_numbers: bool = False  # as labels and ids may be, where a text must be a string
    may_be_absent: bool = False  # from a record of any kind, as a label or a partner may be


@dataclass(frozen=True, kw_only=True)
class DocumentOptions(FileOptions):
    per_file: bool | None = option(None, "take each file as one text, and not each of its lines", switch)


class DialectKeywords(TypedDict, total=False):
    delimiter: str | None
    header: bool | None


class TableKeywords(DialectKeywords, total=False):
    encoding: str | None
    errors: str | None


class FileKeywords(TableKeywords, total=False):
    field: Field


class DocumentKeywords(FileKeywords, total=False):
    per_file: bool | None
