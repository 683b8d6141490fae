"""Texts and their ids become a new part of an index."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.options import refuse
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import ordered_map
from fastemb._input.mistakes import refuse_file_names, refuse_rows
from fastemb._input.options import DocumentOptions
from fastemb._input.other_columns import ValueColumn
from fastemb._input.sources import Source, open_source
from fastemb._input.stream import Places, Stream
from fastemb._input.table_texts import Extras
from fastemb._input.tables.numbers import TOTAL_NAME
from fastemb._models.lengths import unit_rows
from fastemb._search.ids import GivenIds, ids_of_texts
from fastemb._search.kept_texts import KeptTexts, KeptTextsBuilder
from fastemb._search.parts import IdArray, Part
from fastemb._search.postings import Postings
from fastemb._search.postings_builder import PostingsBuilder
from fastemb._search.terms import TermRules, Units
from fastemb._sentences.encoding import Encoding, Matrix
from fastemb._sentences.pooler import LineBlock
from fastemb._tokens.splitting import Tokenizer

_INTEGER = re.compile("|0|-?[1-9][0-9]{0,17}")
_SHARE_FOR_VECTORS = 0.5  # of the memory, beside texts or postings
_SHARE_FOR_EACH_OTHER = 0.25
_ADVICE_FOR_ROWS = f"pass the texts alone, and their ids as {OPTION.ids}"


class Keeping(NamedTuple):
    """An index may hold these beside its vectors."""

    texts: bool
    terms: TermRules | None


class TextIds(NamedTuple):
    """The `values` are None for row numbers. The `filler_rows` have neither words nor an id."""

    values: IdArray | Places | None
    filler_rows: NDArray[np.intp] = np.empty(0, np.intp)


class Incoming:
    """These are texts on their way into an index. Their ids are known once their `stream` has been read."""

    def __init__(
        self,
        texts: Source,
        ids: GivenIds | None,
        id_column: ValueColumn | None,
        reading: DocumentOptions,
        tokenizer: Tokenizer,
    ) -> None:
        if id_column is not None:
            refuse({"ids": ids}, f"{OPTION.id_field} gives them")
        self._given = None if ids is None else ids_of_texts(ids)
        self._column = id_column
        may_lack_ids = ids is None and (id_column is None or id_column.wanted.is_optional)
        self._places = Places() if may_lack_ids else None
        texts = refuse_rows(texts, _ADVICE_FOR_ROWS, has_prepared_tokens=tokenizer.takes_prepared_text)
        extras = Extras(self._places, [id_column] if id_column else ())
        self.stream = open_source(refuse_file_names(texts), reading, extras)

    @property
    def has_own_ids(self) -> bool:
        return self._given is not None or (self._column is not None and self._column.is_found)

    def ids(self, count: int, has_words: Callable[[int], bool], as_strings: bool | None = None) -> TextIds:
        """Return the ids of `count` texts. A column's follow `as_strings` if they can, and else its type."""
        if self._given is not None:
            if len(self._given) != count:
                raise DataError(f"there are {len(self._given):,} ids for {count:,} texts")
            return TextIds(self._given)
        column = self._column
        if column is not None and column.is_partial:
            raise DataError(f"only some of {self.stream.name} have the ids' column {column.field!r}")
        if column is None or not column.is_found:
            return TextIds(self._places if self.stream.files else None)
        ids = _ids_in(column, has_words, as_strings)
        nameless = next(filter(has_words, ids.filler_rows.tolist()), None)
        if nameless is not None:
            problem = f"has no id in the column that {OPTION.id_field} picks"
            raise DataError(f"text {nameless + 1:,} of {self.stream.name} {problem}")
        return ids


def _ids_in(column: ValueColumn, has_words: Callable[[int], bool], as_strings: bool | None) -> TextIds:
    """Return a column's values. Every row that lacks one is a filler here."""
    if column.has_rounded_integers:
        raise DataError(
            f"the ids in the column {column.field!r} are floats beyond 2**53, which have lost their last "
            "digits; store them as integers or as strings"
        )
    integers = None if as_strings else column.integers()
    if integers is not None:
        values, is_missing = integers
        return TextIds(values, np.flatnonzero(is_missing))
    strings = np.array(column.strings(), object)
    last = len(strings) - 1
    while last > 0 and not has_words(last):  # a spreadsheet may end in rows of totals
        if TOTAL_NAME.fullmatch(strings[last]):
            strings[last] = ""
        last -= 1
    fillers = np.flatnonzero(strings == "")
    wants_integers = column.may_hide_integers if as_strings is None else not as_strings
    if wants_integers and all(map(_INTEGER.fullmatch, strings)):
        return TextIds(np.array([int(cell or 0) for cell in strings], np.int64), fillers)
    return TextIds(strings, fillers)


class Encoded(NamedTuple):
    """This is all of a part but its ids."""

    matrix: NDArray[np.float32]
    texts: KeptTexts | None
    postings: Postings | None

    def has_vector(self, row: int) -> bool:
        return bool(self.matrix[row].any())

    def with_ids(self, ids: TextIds) -> Part:
        values = np.arange(len(self.matrix)) if ids.values is None else ids.values
        return Part.of(self.matrix, values, self.texts, self.postings).without(ids.filler_rows)


def encode_for_index(encoding: Encoding, stream: Stream, keeping: Keeping, resources: Resources) -> Encoded:
    """Read a stream once, for its unit vectors and for what else the index keeps."""
    budget = resources.budget.share(_SHARE_FOR_EACH_OTHER)
    room_for_vectors = resources.budget.share(_SHARE_FOR_VECTORS if any(keeping) else 1)

    def prepared(encoded: tuple[LineBlock, Matrix]) -> tuple[Matrix, bytes, Units | None]:
        block, rows = encoded
        lines = stream.as_plain_lines(block.data) if any(keeping) else b""
        return unit_rows(rows), lines, keeping.terms.units(lines) if keeping.terms else None

    with ExitStack() as held:
        vectors = held.enter_context(GrowingArray(np.float32, room_for_vectors))
        texts = held.enter_context(KeptTextsBuilder(budget)) if keeping.texts else None
        postings = held.enter_context(PostingsBuilder(keeping.terms, budget)) if keeping.terms else None
        blocks = held.enter_context(encoding.blocks(stream, resources.pace))
        for rows, lines, units in held.enter_context(ordered_map(prepared, blocks, resources.threads)):
            vectors.append(rows)
            if texts:
                texts.add(lines)
            if postings and units:
                postings.add(units)
        return Encoded(
            vectors.finish().reshape(-1, encoding.pooler.rows.shape[1]),
            texts.finish() if texts else None,
            postings.finish() if postings else None,
        )
