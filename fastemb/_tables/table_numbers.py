"""A table's column of numbers."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import warn
from fastemb._tables.cells import Row
from fastemb._tables.tables import Table

_GROUPED = r" *[+-]?[1-9]\d{0,2}[.,]\d{3} *"
_TOTAL = re.compile(r"\W*((grand |sub)?totals?|sum|all|average|mean)\W*", re.IGNORECASE)
TOTAL_ADVICE = "delete it, or move it up if it is data"
_ROWS_TO_RULE_OUT_CHANCE = 20


def _is_plain(text: str) -> bool:
    """`float` takes more, such as nan, 1_000 and the digits of other scripts."""
    return text.isascii() and not text.encode().translate(None, b"0123456789+-.eE ")


def _parse_number(cell: str, has_decimal_commas: bool) -> float:
    text = cell.strip().replace("\u2212", "-").replace(",", ".")
    with suppress(ValueError):
        if _is_plain(text) and (has_decimal_commas or "," not in cell or not re.fullmatch(_GROUPED, cell)):
            return float(text)
    return math.nan


def parse_numbers(cells: Sequence[str], has_decimal_commas: bool = False) -> NDArray[np.float64]:
    """With a decimal point or comma. NaN for anything else, and for 1,234 unless others settle it."""
    with suppress(ValueError):
        if _is_plain("".join(cells)):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    has_decimal_commas |= any("," in cell and not math.isnan(_parse_number(cell, False)) for cell in cells)
    return np.array([_parse_number(cell, has_decimal_commas) for cell in cells])


def ends_in_a_total(name: str, rows: NDArray[np.float32]) -> bool:
    """Whether the last row, of that name, is the sum of the others, or is called their mean and is that."""
    is_named = bool(_TOTAL.fullmatch(name))
    if len(rows) < (3 if is_named else 6) or not rows[-1].any():
        return False
    sums = rows[:-1, :16].sum(axis=0, dtype=np.float64)
    totals = [sums, sums / (len(rows) - 1)][: 1 + is_named]
    return any(np.allclose(rows[-1, :16], total, rtol=0, atol=0.01 * np.abs(total).max()) for total in totals)


class NumberColumn:
    """Its numbers must agree on the decimal mark: beside 1,5 a 1.200 means 1200."""

    def __init__(self, table: Table, what: str) -> None:
        self._table, self._what = table, what
        self._marks: dict[str, tuple[int, str]] = {}
        self._may_be_grouped = not table.is_json
        self._has_whole = table.delimiter == ";"
        self._parts: list[NDArray[np.float64]] = []

    def read(self, lines: Sequence[int], cells: Sequence[str]) -> NDArray[np.float64]:
        numbers, text = parse_numbers(cells, "," in self._marks), "\n".join(cells)
        if not (sound := np.isfinite(numbers)).all():
            cell = cells[place := int(sound.argmin())].strip()
            problem = f"is {cell[:40]!r}, not a plain number such as 1234.5" if cell else "is missing"
            raise self._table.error(lines[place], f"the {self._what} {problem}")
        for mark in (mark for mark in ".," if mark in text and mark not in self._marks):
            self._marks[mark] = next(row for row in zip(lines, cells, strict=True) if mark in row[1])
        if len(self._marks) == 2:
            (_, earlier), (line, cell) = sorted(self._marks.values())
            problem = f"the {self._what} {cell!r} and the earlier {earlier!r} use different marks"
            raise self._table.error(line, f"{problem}; write numbers without thousands separators")
        if self._may_be_grouped and "." in text and re.search(rf"(?m)^(?!{_GROUPED}$).*\.", text):
            self._may_be_grouped = False
        self._has_whole |= text.count(".") < len(cells)
        self._parts.append(numbers)
        return numbers

    def finish(self, last: Row, *, lacks_a_name: bool = False) -> None:
        """Refuses what only the whole column can show."""
        if "." in self._marks and self._may_be_grouped and self._has_whole:
            line, cell = self._marks["."]
            meanings = f"{float(cell):g} or {cell.strip().replace('.', '')}"
            advice = "write numbers without thousands separators, or all of them with a decimal point"
            raise self._table.error(line, f"the {self._what} {cell!r} may mean {meanings}; {advice}")
        numbers, is_named = np.concatenate(self._parts), any(map(_TOTAL.fullmatch, last[1]))
        with np.errstate(over="ignore"):
            others = numbers[:-1].sum()
        is_sum = math.isclose(numbers[-1], others, rel_tol=1e-4) and others > 0
        is_large = len(numbers) > 2 and (is_sum or numbers[-1] > others)
        problem = "this last row looks like a total"
        is_evident = is_sum and (len(numbers) > _ROWS_TO_RULE_OUT_CHANCE or lacks_a_name)
        if is_evident or (is_named and (is_large or lacks_a_name)):
            raise self._table.error(last[0], f"{problem}; {TOTAL_ADVICE}")
        if is_sum and len(numbers) > 5:
            warn(f"{self._table.name}, line {last[0]}: {problem}, but is read as data")
