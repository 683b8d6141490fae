"""This module tells whether the edges join things of one kind, or of two such as users and items."""

import re
from collections.abc import Iterable, Sequence

from fastemb._base.errors import OPTION, DataError
from fastemb._input.tables.table import listed

_KONECTS_BIPARTITE = re.compile(rb"%+ *bip\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
# Words of a heading that tell which end a column is, or that it holds names.
_SAYS_NO_KIND = re.compile(
    r"ids?|no|nr|num|number|key|idx|index|name|node|vertex|[a-z]|from|to|source|target|src|dst|dest|destination"
    r"|origin|start|end|head|tail|left|right|first|second|in|out|other|prev|previous|next"
)
# One thing's role towards another of its kind.
_RELATION = re.compile(
    r"friend|follow|cit(e|ing|ation)|refer|parent|child|manag|boss|send|receiv|recipient|call|trust|link|neighbo"
    r"|partner|peer|contact|pay[ee]|predec|success|depend|similar|related"
)


def _kind(heading: str) -> str:
    words = [word.lower() for word in _WORD.findall(heading)]
    return "".join(word for word in words if not _SAYS_NO_KIND.fullmatch(word)).removesuffix("id")


def reason_for_two_kinds(headings: Sequence[str], first_line: bytes) -> str | None:
    """Return why the two ends of the edges seem to be of two kinds, or None if they do not.

    The headings user_id and item_id name two kinds. Neither from_user and to_user nor user and friend do.
    """
    if _KONECTS_BIPARTITE.match(first_line):
        return "the file says that the graph is bipartite"
    kinds = {_kind(heading) for heading in headings} - {""}
    if len(kinds) == 2 and not any(map(_RELATION.search, kinds)):
        return f"the nodes' columns are {listed(headings)}"
    return None


def require_one_numbering(shared_names: Iterable[str], reason: str) -> None:
    """Raise an error if ends that seem to be of two kinds have a number in common.

    The same name is one thing, but the same number need not be.
    """
    shared = next(filter(str.isdigit, shared_names), None)
    if shared is not None:
        raise DataError(
            f"{reason}, and both ends of the edges have the number {shared:.40}; set {OPTION.bipartite} to "
            "True if they number different things, or to False if they are the same nodes"
        )


def prefixes(headings: Sequence[str]) -> tuple[str, str]:
    """Return the prefixes of the nodes' names on the two sides of a bipartite graph."""
    names = [heading.strip() for heading in headings]
    if len({name for name in names if name and not name.isdigit()}) < 2:
        names = ["source", "target"]
    return f"{names[0]}:", f"{names[1]}:"
