"""A text that we write into a table stays text when a spreadsheet opens it."""

import re

# A spreadsheet runs such a cell as a formula, or unquotes it first, unless it starts with an apostrophe.
_LIKE_A_FORMULA = re.compile(r"""(?!-[0-9]+\Z)'*\s*[-+=@"]""")


def as_cell(text: str) -> str:
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _LIKE_A_FORMULA.match(cell[1:]) else cell
