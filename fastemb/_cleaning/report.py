"""The report is a CSV file that lists each dropped text beside the one that it repeats."""

import codecs
import csv
import io
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike, require_writable
from fastemb._base.errors import OptionError
from fastemb._base.outputs import FileKind, Output, require_replaceable
from fastemb._base.threads import spans
from fastemb._cleaning.results import dropped_records
from fastemb._duplicates.grouping import Leadership
from fastemb._formats.spreadsheets import as_cell
from fastemb._input.archives import RECORD_SUFFIXES, own_chunks, plain_suffix
from fastemb._input.stream import Places
from fastemb._search.kept_texts import KeptTexts

# By the byte order mark, Excel knows UTF-8.
_HEADER = codecs.BOM_UTF8 + b"row,repeats,source,score,text,repeated_text,place,repeated_place\r\n"
_MOST_CHARACTERS = 16_000  # Excel's cells hold 32,767 units of UTF-16, and a character may take two
_ROWS_AT_ONCE = 256


def _is_report(path: Path) -> bool:
    return next(own_chunks(path), b"").startswith(_HEADER)


def require_room_for_report(path: PathLike, *, overwrite: bool) -> None:
    if plain_suffix(path) in {*RECORD_SUFFIXES, ".json"} - {".csv"}:
        raise OptionError(f"the report is a CSV file, so {path} should end in .csv")
    require_writable(path)
    require_replaceable(
        [Output(path, FileKind("a report of dropped texts", _is_report))], overwrite=overwrite
    )


class ReadTexts(NamedTuple):
    """These are the texts of the other source, followed by the own ones, and the places of both."""

    texts: KeptTexts
    other_texts: int
    other_places: Places
    places: Places

    def cells(self, rows: NDArray[np.intp]) -> list[str]:
        texts = self.texts.at(rows)
        return [as_cell(text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)) for text in texts]

    def labels(self, rows: NDArray[np.intp]) -> list[str]:
        """Return the file and the line of each row. A text that came from no file has neither."""
        labels = np.full(len(rows), "", object)
        is_other = rows < self.other_texts
        if self.other_places.rows:
            labels[is_other] = self.other_places.labels(rows[is_other].tolist())
        if self.places.rows:
            labels[~is_other] = self.places.labels((rows[~is_other] - self.other_texts).tolist())
        return [*map(as_cell, labels)]


def write_report(file: BinaryIO, read: ReadTexts, dropped: NDArray[np.intp], found: Leadership) -> None:
    """Write the `dropped` rows, which are numbered among the own texts. `found` has an entry for each."""
    file.write(_HEADER)
    for start, stop in spans(len(dropped), _ROWS_AT_ONCE):
        rows = dropped[start:stop]
        leaders = found.leaders[start:stop]
        records = dropped_records(rows, leaders, found.scores[start:stop], read.other_texts)
        sides = (rows + read.other_texts, leaders.astype(np.intp))
        lines = io.StringIO()
        writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC)
        for record, *cells in zip(records, *map(read.cells, sides), *map(read.labels, sides), strict=True):
            writer.writerow([*record._replace(score=round(record.score, 3)), *cells])
        file.write(lines.getvalue().encode(errors="replace"))
