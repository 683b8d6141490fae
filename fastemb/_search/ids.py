"""The ids of an index are all strings or all integers. This module checks those that a caller gives.

A caller's `GivenIds` become an `IdArray`. A file's lines are named by `Places`, which spell an id only when
it is asked for. A part's `Ids` hold either, and find the rows that have an id.
"""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.words import word_list
from fastemb._input.stream import Places
from fastemb._models.terms import is_several
from fastemb._search.parts import Contents, IdArray, Ids

GivenIds = Iterable[str] | Iterable[int]


def _listed(ids: Any) -> Any:
    """Return an iterator or a column of Arrow as a list, and anything else as it is."""
    if hasattr(ids, "to_pylist"):
        return ids.to_pylist()
    return [*ids] if isinstance(ids, Iterator) else ids


def id_array(ids: Any, name: str) -> IdArray:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind == "i":
        return ids.astype(np.int64)
    ids = _listed(ids)
    listed: list[Any] = list(ids) if is_several(ids) and getattr(ids, "ndim", 1) == 1 else [None]
    if listed and isinstance(listed[0], bool | np.bool_):
        raise ArgumentTypeError(f"{name} must be a list of ids, not a mask")
    if all(isinstance(item, str) for item in listed):
        return np.array(word_list(listed), object)
    if not all(isinstance(item, numbers.Integral) and -(2**63) <= int(item) < 2**63 for item in listed):
        raise ArgumentTypeError(f"{name} must be a list: all strings, or all integers within int64")
    return np.array(listed, np.int64)


def ids_of_texts(ids: Any) -> IdArray:
    """Return the ids that a caller gives with as many texts, in their order."""
    if isinstance(ids, set | frozenset):
        raise ArgumentTypeError("ids must be in the order of the texts, and a set has none; pass a list")
    return id_array(ids, "ids")


def require_kind(contents: Contents, ids: Ids) -> None:
    has_any = isinstance(ids.values, Places) or len(ids.values)
    if has_any and contents.has_string_ids not in (None, ids.are_strings):
        held, given = ("integers", "strings") if ids.are_strings else ("strings", "integers")
        raise ArgumentTypeError(f"the ids of this index are {held}, so new or wanted ones cannot be {given}")


def wanted_ids(ids: Any, name: str) -> IdArray:
    """Return the distinct ids by which a caller picks texts, in order."""
    return np.unique(id_array(ids, name))


def wanted_ids_in(contents: Contents, ids: Any, name: str) -> IdArray:
    """Return `wanted_ids`, and refuse those of another kind than the index has."""
    wanted = wanted_ids(ids, name)
    require_kind(contents, Ids(wanted))
    return wanted
