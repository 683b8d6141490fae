"""From texts and their ids to a new part of an index."""

import numbers
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastemb._base.errors import OPTION, ArgumentTypeError, DataError
from fastemb._base.options import refuse
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.words import word_list
from fastemb._input.options import DocumentOptions, Field
from fastemb._input.sources import Source, column_values, refuse_file_names
from fastemb._input.stream import Places, Stream
from fastemb._models.lengths import unit_rows
from fastemb._models.terms import is_several
from fastemb._sentences.encoding import Encoding, open_texts
from fastemb._sentences.index_parts import IdArray, Part
from fastemb._sentences.kept_texts import KeptTexts, as_plain_lines
from fastemb._sentences.postings import Postings, Terms

GivenIds = Iterable[str] | Iterable[int]


class Keeping(NamedTuple):
    """What an index holds beside its vectors."""

    texts: bool
    keywords: bool


class Incoming(NamedTuple):
    """`ids` are the caller's, or the texts' places once the stream is read, or None for row numbers."""

    stream: Stream
    ids: IdArray | Places | None
    are_from_a_column: bool


def id_array(ids: Any, name: str) -> IdArray:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind == "i":
        return ids.astype(np.int64)
    listed: list[Any] = list(ids) if is_several(ids) and getattr(ids, "ndim", 1) == 1 else [None]
    if all(isinstance(item, str) for item in listed):
        return np.array(word_list(listed), object)
    if not all(isinstance(item, numbers.Integral) and -(2**63) <= int(item) < 2**63 for item in listed):
        raise ArgumentTypeError(f"{name} must be a list: all strings, or all integers within int64")
    return np.array(listed, np.int64)


def open_incoming(texts: Source, ids: GivenIds | None, id_field: Field, options: DocumentOptions) -> Incoming:
    if id_field is not None:
        refuse({"ids": ids}, f"{OPTION.id_field} gives them")
        texts = Path(texts) if isinstance(texts, str) else texts  # a single text has no columns
        ids = [cell.strip() for cell in column_values(texts, id_field, options, "id_field")]
    given = None if ids is None else id_array(ids, "ids")
    places = Places()
    stream = open_texts(refuse_file_names(texts), options, places if given is None else None)
    return Incoming(stream, places if given is None and stream.files else given, id_field is not None)


def require_ids(incoming: Incoming, texts: int, has_words: Callable[[int], bool]) -> None:
    """Any that were given must match the texts. An empty row of a table needs none."""
    ids = incoming.ids
    if not isinstance(ids, np.ndarray):
        return
    if len(ids) != texts:
        raise DataError(f"there are {len(ids):,} ids for {texts:,} texts")
    blanks = np.flatnonzero(ids == "").tolist() if incoming.are_from_a_column else []
    nameless = next(filter(has_words, blanks), None)
    if nameless is not None:
        problem = f"has no id in the column that {OPTION.id_field} picks"
        raise DataError(f"text {nameless + 1:,} of {incoming.stream.name} {problem}")


def encoded_part(encoding: Encoding, incoming: Incoming, keeping: Keeping, resources: Resources) -> Part:
    """Without ids, its texts are numbered from 0."""
    stream = incoming.stream
    budget = resources.budget.share(0.25)
    postings: list[Postings] = []

    def lines() -> Iterator[bytes]:
        """Encodes the texts, and passes them on."""
        for block, rows in encoded:
            kept.append(unit_rows(rows))
            plain = as_plain_lines(block.data, stream) if any(keeping) else b""
            if keeping.keywords:
                postings.append(Postings.of(Terms.of(plain, encoding.tokenizer)))
            yield plain if keeping.texts else b""

    with (
        GrowingArray(np.float32, resources.budget.share(0.5 if any(keeping) else 1)) as kept,
        encoding.blocks(stream, resources.pace) as encoded,
    ):
        texts = KeptTexts.of(lines(), budget)
        matrix = kept.finish().reshape(-1, encoding.pooler.rows.shape[1])
    ids = np.arange(len(matrix)) if incoming.ids is None else incoming.ids
    require_ids(incoming, len(matrix), lambda row: bool(matrix[row].any()))
    keywords = Postings.joined(postings, budget) if keeping.keywords else None
    return Part.of(matrix, ids, texts if keeping.texts else None, keywords)
