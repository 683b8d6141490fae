"""This module reads SemEval's STS sets as they are distributed: a file of pairs, and one of their scores."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from fastemb._base.errors import DataError, warn
from fastemb._evaluate.datasets import MAX_CELLS, Pairs
from fastemb._input.decoding import Decoding, text_lines
from fastemb._input.tables.arrow import column_of
from fastemb._input.tables.numbers import parse_numbers

_PART = re.compile(r"(STS\d*)\.(input|gs)\.(.+)", re.IGNORECASE)
_ACCESSORY = re.compile(r"STS\d*\.(gs\.ALL|output)\..*|.*\.pl|corebaseline.*", re.IGNORECASE)


def _other_part(path: Path, own: str, other: str) -> Path | None:
    found = _PART.fullmatch(path.name)
    if not found or found[2].lower() != own:
        return None
    return path.with_name(f"{found[1]}.{other.upper() if found[2].isupper() else other}.{found[3]}")


def scores_beside(path: Path) -> Path | None:
    """Return the file that should hold the scores, if `path` is named as SemEval names its pairs."""
    return _other_part(path, "input", "gs")


def without_accessories(files: Sequence[Path]) -> list[Path]:
    """Leave out SemEval's scores and other accessories, since a set's file of pairs stands for them."""
    parts = [_other_part(file, "gs", "input") or file for file in files]
    folders = {file.parent for file in parts if scores_beside(file) and file.exists()}
    kept = []
    for file, part in zip(files, parts, strict=True):
        if file.parent in folders and _ACCESSORY.fullmatch(file.name) and len(files) > 1:
            continue
        scores = scores_beside(part)
        missing = scores and next((path for path in (part, scores) if not path.exists()), None)
        if missing:
            if len(files) == 1:
                raise DataError(f"{file} needs {missing.name} beside it")
            warn(f"skipped {file}: there is no {missing.name} beside it")
        else:
            kept.append(part)
    return list(dict.fromkeys(kept))


def _lines(path: Path, decoding: Decoding) -> list[str]:
    lines = [*islice(text_lines(path, decoding), MAX_CELLS // 3 + 1)]
    if len(lines) > MAX_CELLS // 3:
        raise DataError(f"{path} is past the limit of {MAX_CELLS // 3:,} lines")
    return lines


def read_semeval(path: Path, scores_path: Path, decoding: Decoding) -> Pairs:
    """Read a set of pairs with its scores.

    A pair whose line of scores is blank was not scored. Quotes are text, and further columns are notes.
    """
    pairs, texts, cells = Pairs([], [], []), _lines(path, decoding), _lines(scores_path, decoding)
    while texts and not texts[-1].strip():
        texts.pop()
    if len(cells) < len(texts) or any(cell.strip() for cell in cells[len(texts) :]):
        raise DataError(f"{scores_path} has {len(cells):,} lines, but {path.name} has {len(texts):,}")
    numbers = parse_numbers(column_of(cells)).tolist()
    for line, (text, cell) in enumerate(zip(texts, cells, strict=False), 1):
        if not cell.strip():
            continue
        sentences = text.split("\t")
        if len(sentences) < 2 or not text.strip():
            raise DataError(f"{path}, line {line}: expected two sentences parted by a tab")
        if not 0 <= numbers[line - 1] <= 5:
            raise DataError(f"{scores_path}, line {line}: {cell[:40]!r} is not a score from 0 to 5")
        pairs.first.append(sentences[0])
        pairs.second.append(sentences[1])
        pairs.gold.append(numbers[line - 1])
    if not pairs.gold:
        raise DataError(f"{scores_path} holds no scores")
    return pairs
