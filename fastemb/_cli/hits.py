"""This module shows the texts of an index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._search.parts import Contents

Record = dict[str, Any]
_SHOWN_CHARACTERS = 200


def records_at(contents: Contents, rows: NDArray[np.intp]) -> list[Record]:
    """Return each row's id, and its text if the index keeps that."""
    ids = contents.ids_at(rows)
    if not contents.has_texts:
        return [{"id": name} for name in ids]
    return [{"id": name, "text": text} for name, text in zip(ids, contents.texts_at(rows), strict=True)]


def cells_of(record: Record) -> list[str]:
    """Return the id, and the start of any text on one line."""
    if "text" not in record:
        return [str(record["id"])]
    text = " ".join(record["text"].split())
    return [str(record["id"]), text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."]
