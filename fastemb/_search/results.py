"""An index answers with these records."""

from typing import Any, NamedTuple


class _IdAndScore(NamedTuple):
    id: str | int
    score: float


class Hit(_IdAndScore):
    """A hit unpacks as (id, score). Its `text` is None if the index keeps no texts."""

    text: str | None = None

    @classmethod
    def of(cls, id: str | int, score: float, text: str | None) -> "Hit":
        hit = tuple.__new__(cls, (id, score))  # which takes half the time of the named tuple's own
        hit.text = text
        return hit


class Duplicate(NamedTuple):
    first: str | int
    second: str | int
    score: float


class Group(NamedTuple):
    """A group's texts are close to the first of its `ids`. `identical` is None if no texts are kept."""

    ids: list[Any]
    identical: bool | None
