"""Texts and their ids become a new part of an index."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.options import refuse
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._input.mistakes import refuse_file_names, refuse_rows
from fastemb._input.options import DocumentOptions
from fastemb._input.other_columns import ValueColumn
from fastemb._input.sources import Source, open_source
from fastemb._input.stream import Places, Stream
from fastemb._input.table_texts import Extras
from fastemb._models.lengths import unit_rows
from fastemb._search.ids import GivenIds, id_array
from fastemb._search.kept_texts import KeptTexts
from fastemb._search.parts import IdArray, Part
from fastemb._search.postings import Postings
from fastemb._search.postings_builder import PostingsBuilder
from fastemb._search.terms import TermRules
from fastemb._sentences.encoding import Encoding
from fastemb._tokens.splitting import Tokenizer

_INTEGER = re.compile("|0|-?[1-9][0-9]{0,17}")
_ADVICE_FOR_ROWS = f"pass the texts alone, and their ids as {OPTION.ids}"


class Keeping(NamedTuple):
    """An index may hold these beside its vectors."""

    texts: bool
    terms: TermRules | None


class TextIds(NamedTuple):
    """The `values` are None for row numbers. The `nameless` rows are empty ones that have no integer id."""

    values: IdArray | Places | None
    nameless: NDArray[np.intp] = np.empty(0, np.intp)


class Incoming:
    """These are texts on their way into an index. Their ids are known once their `stream` has been read."""

    def __init__(
        self,
        texts: Source,
        ids: GivenIds | None,
        id_column: ValueColumn | None,
        options: DocumentOptions,
        tokenizer: Tokenizer,
    ) -> None:
        if id_column is not None:
            refuse({"ids": ids}, f"{OPTION.id_field} gives them")
        self._given = None if ids is None else id_array(ids, "ids")
        self._column = id_column
        may_lack_ids = ids is None and (id_column is None or id_column.wanted.is_optional)
        self._places = Places() if may_lack_ids else None
        texts = refuse_rows(texts, _ADVICE_FOR_ROWS, has_prepared_tokens=tokenizer.takes_prepared_text)
        extras = Extras(self._places, [id_column] if id_column else ())
        self.stream = open_source(refuse_file_names(texts), options, extras)

    @property
    def has_own_ids(self) -> bool:
        return self._given is not None or (self._column is not None and self._column.is_found)

    def ids(self, texts: int, has_words: Callable[[int], bool], as_strings: bool | None = None) -> TextIds:
        """Return the ids of so many texts. A column's follow `as_strings` if they can, and else its type."""
        if self._given is not None:
            if len(self._given) != texts:
                raise DataError(f"there are {len(self._given):,} ids for {texts:,} texts")
            return TextIds(self._given)
        if self._column is None or not self._column.is_found:
            return TextIds(self._places if self.stream.files else None)
        values, is_missing = _ids_in(self._column, as_strings)
        missing = np.flatnonzero(is_missing)
        nameless = next(filter(has_words, missing.tolist()), None)  # an empty row of a table needs no id
        if nameless is not None:
            problem = f"has no id in the column that {OPTION.id_field} picks"
            raise DataError(f"text {nameless + 1:,} of {self.stream.name} {problem}")
        return TextIds(values) if values.dtype == object else TextIds(values, missing)


def _ids_in(column: ValueColumn, as_strings: bool | None) -> tuple[IdArray, NDArray[np.bool_]]:
    """Return a column's values, and which of them are missing."""
    integers = None if as_strings else column.integers()
    if integers is not None:
        return integers
    strings = np.array(column.strings(), object)
    if as_strings is False and all(map(_INTEGER.fullmatch, strings)):  # a CSV file, for an index of integers
        return np.array([int(cell or 0) for cell in strings], np.int64), strings == ""
    return strings, strings == ""


class Encoded(NamedTuple):
    """This is all of a part but its ids."""

    matrix: NDArray[np.float32]
    texts: KeptTexts | None
    postings: Postings | None

    def has_vector(self, row: int) -> bool:
        return bool(self.matrix[row].any())

    def with_ids(self, ids: TextIds) -> Part:
        values = np.arange(len(self.matrix)) if ids.values is None else ids.values
        return Part.of(self.matrix, values, self.texts, self.postings).without(ids.nameless)


def encode_for_index(encoding: Encoding, stream: Stream, keeping: Keeping, resources: Resources) -> Encoded:
    budget = resources.budget.share(0.25)
    with ExitStack() as held:
        kept = held.enter_context(
            GrowingArray(np.float32, resources.budget.share(0.5 if any(keeping) else 1))
        )
        builder = keeping.terms and held.enter_context(PostingsBuilder(keeping.terms, budget))
        encoded = held.enter_context(encoding.blocks(stream, resources.pace))

        def lines() -> Iterator[bytes]:
            """Encode the texts, and pass them on."""
            for block, rows in encoded:
                kept.append(unit_rows(rows))
                plain = stream.as_plain_lines(block.data) if any(keeping) else b""
                if builder:
                    builder.add(plain)
                yield plain if keeping.texts else b""

        texts = KeptTexts.of(lines(), budget)
        matrix = kept.finish().reshape(-1, encoding.pooler.rows.shape[1])
        return Encoded(matrix, texts if keeping.texts else None, builder.finish() if builder else None)
