"""`deduplicate` leads from a source of texts to a copy of it without duplicates."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Unpack

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, DataError, spelled
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import refuse
from fastemb._base.outputs import require_apart
from fastemb._base.progress import Stage
from fastemb._base.resources import ResourceKeywords, Resources
from fastemb._cleaning.destinations import destination_for
from fastemb._cleaning.reading_twice import SpooledItems, Spooler
from fastemb._cleaning.report import ReadTexts, require_room_for_report, write_report
from fastemb._cleaning.results import Deduplication
from fastemb._duplicates import shares
from fastemb._duplicates.grouping import Leadership, find_leaders
from fastemb._duplicates.measure import checked_threshold
from fastemb._duplicates.wording import WORDING_THRESHOLD, by_wording
from fastemb._formats.exporting import output_file
from fastemb._input.decoding import count_lines
from fastemb._input.mistakes import refuse_file_names, refuse_rows
from fastemb._input.options import DocumentKeywords, DocumentOptions, Fields
from fastemb._input.sources import NO_FILE_OPTIONS, Source, open_source, plain_lines
from fastemb._input.stream import Places, Stream
from fastemb._input.table_texts import Extras
from fastemb._search.kept_texts import KeptTextsBuilder

_OPTIONS_OF_THE_OTHER = {name: OPTION[name] for name in DocumentOptions.rules()} | {
    "field": OPTION.against_field
}


class DeduplicationKeywords(DocumentKeywords, ResourceKeywords, total=False):
    pass


def _checked(source: Source) -> Source:
    advice = "pass the texts alone, or a dict for each row"
    return refuse_rows(refuse_file_names(source), advice, has_prepared_tokens=False)


@contextmanager
def _naming_against_field() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise type(error)(spelled(error, _OPTIONS_OF_THE_OTHER)) from error


def _open_other(source: Source, field: Fields, options: DocumentOptions, places: Places) -> Stream:
    """Open the other source with the options of the texts, as far as those apply to it."""
    own = NO_FILE_OPTIONS.updated({} if field is None else {"field": field})
    own = own.inheriting({name: getattr(options, name) for name in options.given})
    with _naming_against_field():
        stream = open_source(_checked(source), own, Extras(places))

    def chunks() -> Iterator[bytes]:
        with _naming_against_field():
            yield from stream.chunks

    return replace(stream, pieces=chunks())


def _compared(
    stream: Stream, other: Stream, threshold: float, held: KeptTextsBuilder | None, resources: Resources
) -> tuple[Leadership, int]:
    """Return the texts' leaders, and the number of the other texts, which are counted first."""
    other_texts = 0

    def blocks() -> Iterator[bytes]:
        nonlocal other_texts
        for source in (other, stream):
            for block in plain_lines(source):
                if source is other:
                    other_texts += count_lines(block)
                if held is not None:
                    held.add(block)
                yield block

    measure = by_wording(blocks(), threshold, resources)
    leaders, scores = find_leaders(measure, resources, other_texts)
    return Leadership(leaders[other_texts:], scores[other_texts:]), other_texts


@checks_keywords
def deduplicate(
    texts: Source,
    *,
    against: Source | None = None,
    against_field: Fields = None,
    threshold: float = WORDING_THRESHOLD,
    output: PathLike | None = None,
    report: PathLike | None = None,
    overwrite: bool = False,
    **others: Unpack[DeduplicationKeywords],
) -> Deduplication:
    """Find the texts whose wording repeats an earlier one, and write the others. Nothing is trained.

    The first text of each group is kept, and so is every row that has no text.

    Args:
        texts: The texts, in any form that `Corpus.build` reads.
        against: Other texts, such as a test set. A text that repeats one of these is dropped too.
        against_field: The column of `against` that holds its texts. The default is that of `field`.
        threshold: The lowest score of a duplicate. At 1, texts may differ in little but letter case, spaces
            and punctuation.
        output: Where to write the kept records, with all their columns. A file is written in its own format.
            Several files become one, or a folder of copies if this name has no suffix. Texts in memory are
            written in the format that the suffix names: .parquet, .csv, .tsv, .jsonl or .txt.
        report: A CSV file in which to list each dropped text beside the one that it repeats.
        overwrite: Whether an existing file may be replaced. An input never is.

    Returns:
        The rows that are kept, and those that are dropped.

    Raises:
        ValueError: A column is missing, an output is also an input, or the format cannot be written.
        OSError: A file cannot be read or written. No output is left then.
    """
    options = NO_FILE_OPTIONS.updated(others)
    resources = Resources.of(others)
    threshold = checked_threshold(threshold)
    if against is None:
        refuse({"against_field": against_field}, "there is no other source")
    outputs = [path for path in (output, report) if path is not None]
    places = Places()
    other_places = Places()

    with ExitStack() as stack:
        spooler = stack.enter_context(Spooler(outputs, resources.budget))
        texts = _checked(texts)
        if output is not None:
            texts = spooler.readable_twice(texts)
        first_reading = iter(texts) if isinstance(texts, SpooledItems) else texts
        stream = open_source(first_reading, options, Extras(places if outputs else None))
        other = Stream("no other source", iter(()))
        if against is not None:
            other = _open_other(against, against_field, options, other_places)

        require_apart(outputs, [*stream.files, *other.files])
        held = None
        if report is not None:
            require_room_for_report(report, overwrite=overwrite)
            held = stack.enter_context(KeptTextsBuilder(resources.budget.share(shares.TEXTS_TO_WRITE)))
        if output is not None:
            write_draft = destination_for(texts, stream.files, options, places, output, overwrite)

        (leaders, scores), other_texts = _compared(stream, other, threshold, held, resources)
        is_kept = leaders == np.arange(other_texts, other_texts + len(leaders), dtype=np.int32)
        found = Leadership(leaders[~is_kept], scores[~is_kept])

        # Neither output gets its name before both are written.
        if output is not None:
            with Stage(resources.progress, "writing", "texts", len(is_kept)) as stage:
                write_draft(stack, is_kept, stage)
        if report is not None and held is not None:
            places.names = [spooler.pipes.get(name, name) for name in places.names]
            read = ReadTexts(held.finish(), other_texts, other_places, places)
            write_report(stack.enter_context(output_file(report)), read, np.flatnonzero(~is_kept), found)
    return Deduplication(
        _is_kept=is_kept, _leaders=found.leaders, _scores=found.scores, _other_texts=other_texts
    )
