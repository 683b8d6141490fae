"""This module finds the fields that a call wants among a table's columns, so that one pass reads them all."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from fastemb._base.errors import OPTION, DataError
from fastemb._input.tables.arrow import joined_by_lines
from fastemb._input.tables.records import Expectation, KeyPath, RecordField, RecordTable, paths_in
from fastemb._input.tables.table import Batch, Block, Table, listed
from fastemb._input.tables.texts import require_texts
from fastemb._input.tables.typed import Location, TypedTable

EVIDENT_NAMES = ("text", "content", "body", "sentence")


class Wanted(NamedTuple):
    """A column that an `option` asks for is made of `fields`. Without any, it is the evident one of texts.

    Only texts can be joined from several fields. A table may lack a column that `is_optional`.
    """

    option: str
    fields: tuple[str | int, ...]
    is_text: bool = True
    is_optional: bool = False


class Picked(NamedTuple):
    """A batch of these blocks has a column for each wanted one that `is_found`."""

    table: Table
    blocks: Iterable[Block]
    is_found: Sequence[bool]


def columns_named(names: Sequence[str], field: str | int | None) -> list[int]:
    """Find the columns that have a name, exactly or else in any case. None stands for an evident name."""
    if field is not None and str(field) in names:
        return [place for place, name in enumerate(names) if name == str(field)]
    wanted = EVIDENT_NAMES if field is None else [str(field).strip().lower()]
    places = [place for place, name in enumerate(names) if name.strip().lower() in wanted]
    return places if len({names[place] for place in places}) == 1 else []


def no_field(table: Table, names: Sequence[str], field: str | int | None, more: str = "") -> DataError:
    advice = f"set {OPTION.field} to the one that holds the text"
    problem = advice if field is None else f"it has no field {field!r}"
    return DataError(f"{table.name}: {problem}; its fields are {listed(names)}{more}")


def _places_of(names: Sequence[str], field: str | int | None) -> list[int]:
    if field is None and len(names) == 1:
        return [0]
    places = columns_named(names, field)
    return [field - 1] if not places and isinstance(field, int) and field <= len(names) else places


def require_one_column(table: Table, wanted: Wanted, places: Sequence[object]) -> None:
    if len(places) > 1 and not wanted.is_text:
        raise DataError(
            f"{table.name} has {len(places)} columns named {wanted.fields[0]!r}; set {OPTION[wanted.option]} "
            "to the number of the one that is meant"
        )


def _with_joined_texts(table: Table, sizes: Sequence[int], block: Block) -> Batch:
    batch = block()
    remaining = iter(batch.columns)
    columns = []
    for size in sizes:
        own = [next(remaining) for _ in range(size)]
        if size > 1:
            own = [require_texts(table, batch, cells, "a string") for cells in own]
        columns.append(reduce(joined_by_lines, own))
    return batch._replace(columns=columns)


def picked_from(table: Table, blocks: Iterator[Block], groups: Sequence[Sequence[object]]) -> Picked:
    """Join the blocks' columns, of which each wanted column has a group."""
    sizes = [len(group) for group in groups if group]
    joined = (partial(_with_joined_texts, table, sizes, block) for block in blocks)
    return Picked(table, joined, [*map(bool, groups)])


def _locations_of(names: Sequence[str], field: str | int | None) -> list[Location]:
    """Find a field among typed columns. A name with dots that no column has leads into a column."""
    places = _places_of(names, field)
    if places or not isinstance(field, str):
        return [*map(Location, places)]
    keys = field.split(".")
    for length in range(len(keys) - 1, 0, -1):
        places = columns_named(names, ".".join(keys[:length]))
        if places:
            return [Location(place, tuple(keys[length:])) for place in places]
    return []


def locate(table: TypedTable, wanted: Sequence[Wanted]) -> list[list[Location]]:
    """Return the locations of each wanted column in `table.with_index()`.

    A level of the index is found only by its name, so it never changes the numbers of the other columns.
    """
    levels = table.with_index().names[: table.index_levels]
    groups = []
    for column in wanted:
        group = []
        for field in column.fields or [None]:
            own = _locations_of(table.names, field)
            found = [location._replace(place=location.place + len(levels)) for location in own]
            if not found and isinstance(field, str):
                found = [*map(Location, columns_named(levels, field))]
            if not found and not column.is_optional:
                raise no_field(table, table.names, field)
            group += found
        require_one_column(table, column, group)
        groups.append(group)
    return groups


def pick_from_typed(table: TypedTable, wanted: Sequence[Wanted]) -> Picked:
    groups = locate(table, wanted)
    blocks = table.with_index().blocks_at([location for group in groups for location in group])
    return picked_from(table, blocks, groups)


def _path_of(table: RecordTable, field: str | None, is_optional: bool) -> tuple[KeyPath, frozenset[object]]:
    """Find a field in the first record that has it, as Spark leaves out a field that is null.

    Returns its path, and the keys of the records up to that one.
    """
    paths: dict[str, KeyPath] = {}
    keys: set[object] = set()
    for _, record in table.first_records():
        keys.update(record)
        new_paths = {RecordField(path).name: path for path in paths_in(record)}
        if field is not None and field in record:  # it wins over a nested field of that name
            return (field,), frozenset(keys)
        if not new_paths.keys() <= paths.keys():
            paths = new_paths | paths
            for place in columns_named([*paths], field):
                return [*paths.values()][place], frozenset(keys)
    if field is None and len(paths) == 1:
        return next(iter(paths.values())), frozenset(keys)
    if field is not None and is_optional:
        return (field,), frozenset(keys)
    raise no_field(table, [*paths], field)


def pick_from_records(table: RecordTable, wanted: Sequence[Wanted]) -> Picked:
    """Read an optional field even if the first records lack it, since any later one may have it."""
    if next(table.first_records(), None) is None:
        return Picked(table, (), [True] * len(wanted))
    groups = []
    usual_keys: frozenset[object] = frozenset()
    for column in wanted:
        # The fields of a record have no order, so a number is a name here.
        names: list[Any] = [*map(str, column.fields)] or [None]
        found = [_path_of(table, name, column.is_optional) for name in names]
        groups.append([RecordField(path, column.is_text) for path, _ in found])
        if column is wanted[0]:
            usual_keys = usual_keys.union(*(keys for _, keys in found))
    fields = [field for group in groups for field in group]
    return picked_from(table, table.blocks_of_fields(fields, Expectation(groups[0], usual_keys)), groups)
