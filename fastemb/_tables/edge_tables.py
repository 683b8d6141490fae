"""A table of edges: two nodes on each row, and perhaps a weight."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, DataError
from fastemb._bytes.decoding import text_lines
from fastemb._tables.cells import filled, picked
from fastemb._tables.counted_tables import MAX_ROW_BYTES, Part, named_places, names_all, parts_of
from fastemb._tables.file_options import Columns, TableOptions
from fastemb._tables.header import INDEX_NAME, header_place
from fastemb._tables.json_lines import table_of_numbers
from fastemb._tables.tables import listed

ROLES = ("source", "target", "weight")
_LIKE_A_WEIGHT = re.compile(r"(?i)weight|count|freq|score|value|strength|sim|rating|amount|quant|^[wn\d]$")
_DECIMAL_COMMA = re.compile(r"\S+ +\S+ +\d+,\d+|")  # in a row between spaces, unless that is blank


def roles_among(names: Sequence[str], columns: Columns) -> Sequence[str]:
    """Whether there is a weight follows from the number of columns, less a data frame's index."""
    if len(names) == 2 and any(names_all(names, (end, "weight")) for end in ROLES[:2]):
        raise DataError(f"the edges have the columns {listed(names)}, so one of their two nodes is missing")
    is_numbering = bool(names and INDEX_NAME.fullmatch(names[0]))
    has_index = is_numbering and (not names[0] or names_all(names, ROLES[:2]))
    return ROLES[: len(columns) if columns else max(2, len(names) - has_index)]


def require_a_weight(name: str, owner: object) -> None:
    if not _LIKE_A_WEIGHT.search(name):
        raise DataError(
            f"the third column of {owner}, {name!r:.40}, may not be a weight; set {OPTION.columns} to the "
            "two nodes' columns, or to all three if it is"
        )


class EdgeTable(NamedTuple):
    parts: Iterator[Part]
    node_headings: list[str]  # empty without a header
    may_have_header: bool  # its first row is read as an edge, though it might be a header
    says_bipartite: bool  # as KONECT's first line does


def _without_comments(lines: Iterator[str], path: PathLike) -> Iterator[str]:
    """Those at the top, which SNAP and KONECT fill with numbers."""
    for line in lines:
        if line.startswith("%%MatrixMarket"):
            raise DataError(f"{path} is a Matrix Market file; pass what scipy.io.mmread makes of it")
        yield "" if (is_comment := re.match(r"[#%]+( |$)|%+bip\b", line)) else line
        if not is_comment:
            break
    yield from lines


def read_edge_table(path: PathLike, options: TableOptions, columns: Columns) -> EdgeTable:
    lines = text_lines(path, options.decoding, MAX_ROW_BYTES)
    head = list(islice(lines, 1))
    says_bipartite = any(re.match(r"%+ *bip\b", line, re.IGNORECASE) for line in head)
    lines = _without_comments(chain(head, lines), path)
    table = table_of_numbers(lines, path, options, 2, MAX_ROW_BYTES)
    if not table.is_stated and any(table.sample) and all(map(_DECIMAL_COMMA.fullmatch, table.sample)):
        raise table.doubt("both spaces and ',' part its rows evenly")
    names = [name.strip() for name in filled(table.first)]
    roles = roles_among(names, columns)
    # One telling name is not enough in two columns, where it may be a node's.
    is_named = columns or table.header or len(roles) == 3 or names_all(names, roles)
    places = (named := named_places(table, roles, columns) if is_named else None) or [*range(len(roles))]
    texts = table.text_columns() if len(table.top) > table.start + 1 else places
    numeric = places[2:] or [place for place in places if place not in texts]
    has_header = header_place(table, numeric, columns, lambda cells: names_all(cells, ROLES[:2])) is not None
    if has_header and not columns and len(roles) == 3 <= len(names):
        require_a_weight(names[places[2]], path)
    may_be_header = not has_header and table.header is None and len(roles) == 2 and not numeric
    headings = picked(names, places[:2]) if has_header else []
    return EdgeTable(
        parts_of(table, roles, named, table.start + has_header), headings, may_be_header, says_bipartite
    )
