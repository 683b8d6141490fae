"""Marks are a bitmap of a set of rows, which also tells where each row lies in a copy of that set."""

import numpy as np

from fastemb._kernels.arrays import Ints, LongRows, OutLongRows
from fastemb._kernels.intrinsics import address, count_ones, least
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.training.records import BITS, PLACE, Bags, MarkedRows, View


@helper
def _set(marks: OutLongRows, row: int) -> None:
    marks[np.uint64(row >> 6), BITS] |= 1 << (row & 63)


@kernel
def mark(ids: Ints, marks: OutLongRows) -> None:
    for row in ids:
        _set(marks, row)


@kernel
def mark_members(ids: Ints, bags: Bags, marks: OutLongRows) -> None:
    for bag in ids:
        for j in range(bags.offsets[bag], bags.offsets[bag + 1]):
            _set(marks, bags.members[np.uint64(j)])


@kernel
def write_places(marks: OutLongRows) -> int:
    """Write the place of each block's first marked row, and return the number of marked rows."""
    count = 0
    for block in range(len(marks)):
        marks[block, PLACE] = count
        count += count_ones(marks[block, BITS])
    return count


@helper
def place_among(marks: LongRows, row: int) -> int:
    """Return the row's place among the marked rows, or −1 if the row is not marked."""
    bits, bit = marks[row >> 6, BITS], row & 63
    return marks[row >> 6, PLACE] + count_ones(bits & ((1 << bit) - 1)) if bits >> bit & 1 else -1


@helper
def address_in(rows: MarkedRows, block: int, bit: int) -> int:
    earlier = count_ones(rows.marks[np.uint64(block), BITS] & ((1 << bit) - 1))
    return address(rows.values) + 4 * rows.values.shape[1] * (rows.marks[np.uint64(block), PLACE] + earlier)


@helper
def row_address(view: View, row: int) -> int:
    """Return the address of the row's private copy if there is one, and else that of the shared row.

    The CPU cannot predict whether a row is private, so both addresses are worked out.
    """
    private, shared, bit = view.private, view.shared, row & 63
    if shared.is_whole:
        found = address(shared.values) + 4 * shared.values.shape[1] * row
    else:
        found = address_in(shared, row >> 6, bit)
    if len(private.values):
        block = least(row >> 6, len(private.marks) - 1)
        found += (address_in(private, block, bit) - found) & -(
            private.marks[np.uint64(block), BITS] >> bit & 1
        )
    return found
