"""One pass over a table gives its texts to a stream, and its other wanted columns to their owners."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from fastemb._input.options import FileOptions
from fastemb._input.other_columns import OtherColumn
from fastemb._input.stream import Pieces, Places
from fastemb._input.tables.fields import Picked, Wanted
from fastemb._input.tables.table import Batch, Block, Table
from fastemb._input.tables.texts import as_lines, as_token_lists


class Extras(NamedTuple):
    """A caller may want to know where the texts stand, and may want other columns of their rows."""

    places: Places | None = None
    columns: Sequence[OtherColumn] = ()

    @property
    def are_wanted(self) -> bool:
        return self.places is not None or bool(self.columns)

    def wanted(self, options: FileOptions) -> list[Wanted]:
        """List the columns to pick, with that of the texts first."""
        return [Wanted("field", options.fields), *(column.wanted for column in self.columns)]

    def note_no_table(self, reason: str) -> None:
        for column in self.columns:
            column.note_absence(reason)


NO_EXTRAS = Extras()


def describe_source(name: str, options: FileOptions) -> str:
    """Name the chosen fields too, so that a message about empty texts points to them."""
    if options.field is None or "field" in options.inherited:
        return name
    return f"the field {' with '.join(map(repr, options.fields))} of {name}"


def text_pieces(table: Table, blocks: Iterable[Block], *, tokenized: bool) -> Pieces:
    """Yield pieces that any thread can parse."""
    spell = as_token_lists if tokenized else as_lines

    def parsed(block: Block) -> bytes:
        return spell(table, block())

    for block in blocks:
        yield partial(parsed, block)


def table_pieces(picked: Picked, extras: Extras, *, tokenized: bool) -> Pieces:
    """Yield the texts. Extras must come in the order of the rows, so with any, this thread parses."""
    table = picked.table
    if not extras.are_wanted:
        yield from text_pieces(table, picked.blocks, tokenized=tokenized)
        return
    present = []
    for column, is_found in zip(extras.columns, picked.is_found[1:], strict=True):
        if is_found:
            present.append(column)
        else:
            column.note_absence(f"{table.name} lacks it")
    spell = as_token_lists if tokenized else as_lines
    for block in picked.blocks:
        batch = block()
        texts = spell(table, batch)
        if extras.places is not None:
            extras.places.add(table.name, batch.lines())
        for column, cells in zip(present, batch.columns[1:], strict=True):
            column.add(table, Batch([cells], batch.lines))
        yield texts
