"""This module parses a column of numbers, with a decimal point or comma and no thousands separator."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import warn
from fastemb._input.tables.arrow import (
    Column,
    compute,
    first_true,
    holds_strings,
    occurrences_of,
    pa,
    values_of,
)
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.table import Row, Table

TOTAL_ADVICE = "delete it, or move it up if it is data"
_PLAIN = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^ *[+-]?[1-9]\d{0,2}[.,]\d{3} *$"  # the mark may part thousands
# These are the words of spreadsheets for such a row, in their more common languages.
TOTAL_NAME = re.compile(
    r"\W*((grand |sub)?totals?|sum|all|average|mean|(ins)?gesamt(summe|ergebnis)?|summe|ergebnis"
    r"|total (g[eé]n[eé]ral|geral)|totale( complessivo)?|(eind)?totaal|totalt|i alt|somme|somma|soma|summ?a"
    r"|razem|ogółem|celkem|spolu|ukupno|összesen|yhteensä|(genel )?toplam|jumlah|tổng( cộng)?|σύνολο"
    r"|(общий )?итого?|всего|разом|усього|المجموع|الإجمالي|סה.כ|कुल|รวม|[合总總][计計]|합계|총계)\W*",
    re.IGNORECASE,
)
_ROWS_TO_RULE_OUT_CHANCE = 20


def _as_floats(cells: Column) -> NDArray[np.float64]:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def parse_numbers(cells: Column) -> NDArray[np.float64]:
    """Return the cells as floats, with NaN for what is no number. Every comma is taken for a decimal one."""
    if not holds_strings(cells):
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
        is_numeric = any(is_kind(cells.type) for is_kind in kinds)
        return _as_floats(cells) if is_numeric else np.full(len(cells), np.nan)
    try:
        return _as_floats(cells)
    except pa.ArrowInvalid:
        for odd, usual in (("\xa0", " "), ("\u2212", "-"), (",", ".")):
            cells = compute.replace_substring(cells, odd, usual)
    cells = compute.ascii_ltrim(compute.ascii_trim_whitespace(cells), "+")
    return _as_floats(compute.if_else(compute.match_substring_regex(cells, _PLAIN), cells, None))


def ends_in_a_total(name: str, rows: NDArray[np.float32]) -> bool:
    """Tell whether the last row, called `name`, is the others' sum, or is named as a mean and is theirs."""
    is_named = bool(TOTAL_NAME.fullmatch(name))
    if len(rows) < (3 if is_named else 6) or not rows[-1].any():
        return False
    sums = rows[:-1, :16].sum(axis=0, dtype=np.float64)
    totals = [sums, sums / (len(rows) - 1)] if is_named else [sums]
    return any(np.allclose(rows[-1, :16], total, rtol=0, atol=0.01 * np.abs(total).max()) for total in totals)


class _Mark(NamedTuple):
    """This is the first cell with a point, or with a comma.

    It `is_decimal` if any cell shows that the mark is.
    """

    line: Callable[[], int]
    cell: str
    is_decimal: bool


class Numbers(NamedTuple):
    """These are the parsed numbers of one batch, with the decimal marks that it has."""

    values: NDArray[np.float64]
    marks: dict[str, _Mark]
    has_whole: bool


class NumberColumn:
    """The numbers of a column must agree on the decimal mark: beside 1,5 a 1.200 means 1200."""

    def __init__(self, table: Table, what: str) -> None:
        self._table = table
        self._what = what
        self._marks: dict[str, _Mark] = {}
        self._has_whole = isinstance(table, DelimitedTable) and table.delimiter == ";"

    def parse(self, cells: Column, lines: Callable[[], NDArray[np.int64]]) -> Numbers:
        """Parse one batch's cells, and refuse any that is no finite number. Any thread may call this."""
        values = parse_numbers(cells)
        is_sound = np.isfinite(values)
        if not is_sound.all():
            row = int(is_sound.argmin())
            (cell,) = values_of(cells[row : row + 1])
            shown = "" if cell is None else str(cell).strip()[:40]
            problem = f"is {shown!r}, not a plain number such as 1234.5" if shown else "is missing"
            if np.isinf(values[row]):
                problem = f"is {shown!r}; it must be finite"
            raise self._table.error(int(lines()[row]), f"the {self._what} {problem}")
        if not holds_strings(cells):
            return Numbers(values, {}, has_whole=False)
        counts = {mark: occurrences_of(mark, cells) for mark in ".,"}
        marks = {mark: _first_with(mark, cells, lines) for mark in counts if counts[mark]}
        return Numbers(values, marks, has_whole=counts["."] < len(cells))

    def add(self, numbers: Numbers) -> NDArray[np.float64]:
        """Note a batch's decimal marks and return its values. The batches must come in order."""
        for mark, found in numbers.marks.items():
            first = self._marks.get(mark, found)
            self._marks[mark] = first._replace(is_decimal=first.is_decimal or found.is_decimal)
        self._has_whole |= numbers.has_whole
        return numbers.values

    def require_decimal_commas(self) -> None:
        comma = self._marks.get(",")
        if comma and not comma.is_decimal:
            raise self._table.error(
                comma.line(), f"the {self._what} is {comma.cell!r}, not a plain number such as 1234.5"
            )

    def require_clear_marks(self) -> None:
        """Refuse marks that may be thousands separators, which only the whole column can show."""
        self.require_decimal_commas()
        advice = "write numbers without thousands separators"
        if len(self._marks) == 2:
            earlier, later = sorted(self._marks.values(), key=lambda mark: mark.line())
            problem = f"the {self._what} {later.cell!r} and the earlier {earlier.cell!r} use different marks"
            raise self._table.error(later.line(), f"{problem}; {advice}")
        point = self._marks.get(".")
        if point and not point.is_decimal and self._has_whole and isinstance(self._table, DelimitedTable):
            meanings = f"{float(point.cell):g} or {point.cell.replace('.', '')}"
            problem = f"the {self._what} {point.cell!r} may mean {meanings}"
            raise self._table.error(point.line(), f"{problem}; {advice}, or all of them with a decimal point")


def _first_with(mark: str, cells: Column, lines: Callable[[], NDArray[np.int64]]) -> _Mark:
    marked = compute.match_substring(cells, mark)
    row = first_true(marked)
    cell = cells[row].as_py().strip()
    is_decimal = not re.match(_GROUPED, cell)
    if not is_decimal:
        is_decimal = not compute.all(compute.match_substring_regex(cells.filter(marked), _GROUPED)).as_py()
    return _Mark(lambda: int(lines()[row]), cell, is_decimal)


def require_no_total(
    table: Table,
    numbers: NDArray[np.float64],
    last: Row,
    *,
    lacks_a_name: bool = False,
    has_new_names: bool = False,
) -> None:
    """Refuse a spreadsheet's last row of sums. Its names, in whatever language, are those of no other row."""
    with np.errstate(over="ignore"):
        others = numbers[:-1].sum()
    is_sum = math.isclose(numbers[-1], others, rel_tol=1e-4) and others > 0
    is_large = len(numbers) > 2 and (is_sum or numbers[-1] > others)
    is_named = any(map(TOTAL_NAME.fullmatch, last.cells))
    problem = "this last row looks like a total"
    stands_apart = has_new_names and len(numbers) > 3
    is_evident = is_sum and (len(numbers) > _ROWS_TO_RULE_OUT_CHANCE or lacks_a_name or stands_apart)
    if is_evident or (is_named and (is_large or lacks_a_name)):
        raise table.error(last.line, f"{problem}; {TOTAL_ADVICE}")
    if is_sum and len(numbers) > 5:
        warn(f"{table.place_of(last.line)}: {problem}, but is read as data")
