"""This module saves an index's contents and settings, and reads them again."""

from typing import NamedTuple

import numpy as np

from fastemb._base.option_records import SavedOptions
from fastemb._input.options import DocumentOptions, Field
from fastemb._input.stream import Places
from fastemb._ranking.small_copies import SmallCopies
from fastemb._saved.container import Container, word_tensors
from fastemb._saved.layout import Tensors
from fastemb._search.folding import checked_language
from fastemb._search.incoming import Keeping
from fastemb._search.kept_texts import KeptTexts
from fastemb._search.parts import Contents, IdArray, Part
from fastemb._search.postings import Postings
from fastemb._search.terms import TermRules, TokenTerms, WordTerms
from fastemb._sentences.encoding import Encoding


class IndexSettings(NamedTuple):
    """An index remembers how it was built.

    If it `owns_encoder`, it has trained that on its own texts. `reading` and `id_field` are those of its
    builder's options that later texts are read with. Without `word_terms`, its terms are the encoder's
    tokens.
    """

    owns_encoder: bool = False
    reading: SavedOptions = {}  # noqa: RUF012, as nobody changes it
    id_field: Field = None
    word_terms: WordTerms | None = None

    def term_rules(self, encoding: Encoding) -> TermRules:
        return self.word_terms or TokenTerms(encoding.tokenizer)

    def keeping(self, encoding: Encoding, *, has_texts: bool, has_keywords: bool) -> Keeping:
        # Only postings can tell which words of its own encoder the texts of an index still have.
        needs_postings = has_keywords or self.owns_encoder
        return Keeping(has_texts, self.term_rules(encoding) if needs_postings else None)


def remembered_reading(options: DocumentOptions) -> SavedOptions:
    """Return the options that hold for later files too. A header of several rows is one file's own."""
    names = ["field", "per_file", *["header"] * isinstance(options.header, bool)]
    return {name: value for name, value in options.saved(names).items() if value is not None}


def _saved_ids(every: Part, next_number: int | None) -> tuple[Tensors, SavedOptions]:
    ids = every.ids.values
    if isinstance(ids, Places):
        return {**word_tensors("ids", ids.names), "ids.runs": np.reshape(ids.runs, (-1, 3))}, {
            "ids": "places"
        }
    if every.ids.are_strings:
        return word_tensors("ids", ids.tolist()), {"ids": "strings"}
    if next_number == len(ids) and np.array_equal(ids, np.arange(len(ids))):
        return {}, {"ids": "numbers"}
    return {"ids": ids}, ({} if next_number is None else {"next_number": next_number}) | {"ids": "numbers"}


def saved_contents(contents: Contents, settings: IndexSettings) -> tuple[Tensors, SavedOptions]:
    every = contents.as_one_part()
    tensors, fields = _saved_ids(every, contents.next_number)
    tensors = {**tensors, "rows": every.rows.values, **every.rows.small_copies().tensors()}
    if not every.size:
        fields["is_empty"] = True
    if contents.has_texts and every.texts is not None:
        tensors |= every.texts.tensors()
        fields["has_texts"] = True
    if contents.has_keywords or settings.owns_encoder:
        tensors |= every.keywords.tensors()
        fields |= every.keywords.fields()
    if contents.has_keywords:
        fields["has_keywords"] = True
    if settings.word_terms:
        fields["language"] = settings.word_terms.language
    own = {"owns_encoder": settings.owns_encoder, "reading": settings.reading, "id_field": settings.id_field}
    return tensors, fields | own


def _read_ids(file: Container, rows: int) -> tuple[IdArray | Places, int | None]:
    """Return the ids, and the next text's number if the index numbers its texts."""
    kind = file.field("ids", str)
    file.check(kind in ("places", "strings", "numbers"), "it has no ids")
    if kind == "places":
        names = file.words("ids")
        runs = file.tensor("ids.runs", np.int64, None, 3)
        is_sound = len(runs) and runs[0, 0] == 0 and runs.min() >= 0 and runs[:, 1].max() < len(names)
        file.check(is_sound and (np.diff(runs[:, 0]) >= 0).all(), "its places are out of order")
        return Places(names, runs, rows), None
    if kind == "strings":
        strings = file.words("ids")
        file.check(len(strings) == rows, "its ids do not match its rows")
        return np.array(strings, object), None
    numbers = file.optional("ids", np.int64, rows)
    next_number = file.optional_field("next_number", int | None, None)
    file.check(0 <= (next_number or 0) < 2**62, "its next number is out of range")
    return (np.arange(rows), rows) if numbers is None else (numbers, next_number)


def read_contents(file: Container, dim: int) -> Contents:
    rows = file.large_tensor("rows", np.float32, None, dim)
    rows.is_read_at_random = True
    file.check(len(rows) or file.optional_field("is_empty", bool, False), "it has no rows")
    ids, next_number = _read_ids(file, len(rows))
    texts = KeptTexts.read(file, len(rows)) if file.optional_field("has_texts", bool, False) else None
    postings = Postings.read(file, len(rows)) if "keywords.terms" in file else None
    has_keywords = file.optional_field("has_keywords", bool, False)
    needs_postings = has_keywords or file.optional_field("owns_encoder", bool, False)
    file.check(postings is not None or not needs_postings, "it has no keywords.terms")
    part = Part.of(rows, ids, texts, postings)
    part.rows.with_small_copies(SmallCopies.read(file, len(rows), dim))
    return Contents.of(part, next_number, has_keywords=has_keywords)


def read_settings(file: Container) -> IndexSettings | None:
    """Return None for a file from before release 0.4, which has none."""
    owns_encoder = file.optional_field("owns_encoder", bool)
    if owns_encoder is None:
        return None
    reading = DocumentOptions().updated(file.field("reading", dict))
    language = file.optional_field("language", str | None, False)
    return IndexSettings(
        owns_encoder=owns_encoder,
        reading=remembered_reading(reading),
        id_field=file.field("id_field", Field),
        word_terms=None if language is False else WordTerms(checked_language("language", language)),
    )
