"""This module turns texts into their rows, in a stream on several threads or at once for a few."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import ArgumentTypeError, DataError, warn
from fastemb._base.progress import ProgressOption, Stage, checked_progress
from fastemb._base.resources import Pace
from fastemb._base.threads import ordered_map, thread_count
from fastemb._input.options import DocumentOptions
from fastemb._input.sources import open_source
from fastemb._input.stream import Stream
from fastemb._input.token_lists import TOKEN_BREAK
from fastemb._models.lengths import unit_rows
from fastemb._ranking.best import best_columns
from fastemb._sentences.matching import Matched, Matcher, tokens_per_line
from fastemb._sentences.pooler import LineBlock, Pooler, sentence_blocks
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import splitting_rule
from fastemb._tokens.word_tokenizer import WORDS

Result = TypeVar("Result")
Matrix = NDArray[np.float32]
_FEW_TEXTS, _FEW_CHARACTERS = 256, 1 << 16


class SentenceMatch(NamedTuple):
    """A match is one text that a search has found. `row` counts the searched texts from 0."""

    row: int
    text: str
    score: float


def _as_text(line: bytes) -> str:
    return (
        line.removesuffix(TOKEN_BREAK)
        .replace(TOKEN_BREAK, b" ")
        .replace(b"\v", b" ")
        .decode(errors="replace")
    )


class Encoding(NamedTuple):
    """An encoding does the work of an encoder: it splits texts, matches their tokens and pools the rows."""

    matcher: Matcher
    pooler: Pooler
    tokenizer: Tokenizer

    def _warn_if_mostly_unknown(self, tokens: int, known: int) -> None:
        if 2 * known < tokens and (self.pooler.unknown is None or self.pooler.unknown.ngrams is None):
            warn(f"the model knows only {known:,} of the {tokens:,} tokens; is the text like its own?")

    def few(self, texts: object) -> tuple[bytes, Matrix] | None:
        """Encode a few short and sound strings without the cost of a stream.

        Return their lines and their rows, or None for anything else.
        """
        if type(texts) is not list or not 0 < len(texts) <= _FEW_TEXTS:
            return None
        try:
            if sum(map(len, texts)) > _FEW_CHARACTERS:
                return None
            block = "\n".join(texts).encode() + b"\n"
        except (TypeError, UnicodeError):
            return None
        if block.count(b"\n") > len(texts):
            return None
        found, rows = self.matcher.match(block, self.tokenizer), self.pooler.empty(len(texts))
        self.pooler.pool_all(found, rows)
        if found.missing:
            tokens = len(found.ids) - len(texts)
            self._warn_if_mostly_unknown(tokens, tokens - found.missing)
        return block, rows

    def _each_block(
        self,
        stream: Stream,
        pace: Pace,
        work: Callable[[LineBlock, Matched], Result],
        total: int | None = None,
    ) -> Generator[tuple[LineBlock, Matched, Result], None, None]:
        rule = splitting_rule(stream, self.tokenizer)

        def run(block: LineBlock) -> tuple[LineBlock, Matched, Result]:
            found = self.matcher.match(block.data, rule)
            return block, found, work(block, found)

        with (
            Stage(pace.progress, "encoding", "sentences", total) as stage,
            ordered_map(run, sentence_blocks(stream), pace.threads) as results,
        ):
            for result in results:
                yield result
                stage.advance(result[0].lines)

    def blocks(
        self, stream: Stream, pace: Pace, out: Matrix | None = None
    ) -> closing[Generator[tuple[LineBlock, Matrix], None, None]]:
        """Yield each block and its rows, which are part of `out` if that is given.

        Use it in a `with` block.
        """

        def pool(block: LineBlock, found: Matched) -> Matrix:
            own = slice(block.first, block.first + block.lines)
            rows = self.pooler.empty(block.lines) if out is None else out[own]
            if len(rows) != block.lines:
                raise DataError("the list of texts grew while it was being encoded")
            self.pooler.pool_all(found, rows)
            return rows

        def counted() -> Generator[tuple[LineBlock, Matrix], None, None]:
            tokens = missing = 0
            total = None if out is None else len(out)
            with closing(self._each_block(stream, pace, pool, total)) as results:
                for block, found, rows in results:
                    tokens, missing = tokens + len(found.ids) - block.lines, missing + found.missing
                    yield block, rows
            self._warn_if_mostly_unknown(tokens, tokens - missing)

        return closing(counted())

    def encode(
        self, texts: Any, options: DocumentOptions, threads: int | None, progress: ProgressOption = False
    ) -> Matrix:
        if threads is not None:
            thread_count(threads)
        few = self.few(texts) if progress is False and not options.given else None
        if few is not None:
            return few[1]
        stream = open_source(texts, options)
        pace = Pace(thread_count(threads), checked_progress(progress))
        out = self.pooler.empty(len(texts)) if isinstance(texts, list | tuple) and not stream.files else None
        with self.blocks(stream, pace, out) as encoded:
            blocks = [rows for _, rows in encoded]
        return np.concatenate([self.pooler.empty(0), *blocks]) if out is None else out

    def warm_up(self) -> None:
        def pool(block: LineBlock, found: Matched) -> None:
            self.pooler.pool_all(found, self.pooler.empty(block.lines))

        # A mark to compose, a token to look up a second time, and numbers as tokens.
        for texts in (["cafe\u0301"], [["Cafe\u0301?"]], np.zeros((1, 1), np.int64)):
            [*self._each_block(open_source(texts), Pace(1), pool)]
        # These serve files, and reading a table would import pyarrow.
        _kernels.jit.load(_kernels.cells.pair_quotes, _kernels.cells.join_as_lines, _kernels.utf8.inspect)
        # These serve an index.
        scan = _kernels.scan
        units = _kernels.units
        _kernels.jit.load(units.find_units, units.hash_loosely, units.copy_all_but_codes, units.mark_decisive)
        _kernels.jit.load(_kernels.keywords.hash_tokens, _kernels.keywords.merge_terms)
        _kernels.jit.load(_kernels.bm25.best_matches, _kernels.bm25.add_scores)
        _kernels.jit.load(scan.make_copies, scan.prepare_queries, scan.scan_for_one, scan.scan_for_many)
        _kernels.jit.load(
            _kernels.candidates.write_products, _kernels.best.keep_best, _kernels.best.strike_repeats
        )
        # These find its duplicates, which are compared in composed form whatever its tokenizer is.
        WORDS.split_text("cafe\u0301")
        runs = _kernels.runs
        buckets = _kernels.buckets
        _kernels.jit.load(_kernels.forms.write_forms, _kernels.forms.find_first_equal)
        _kernels.jit.load(runs.count_passages, runs.count_runs, _kernels.sketching.write_sketches)
        _kernels.jit.load(buckets.write_entries, buckets.list_candidates, buckets.write_links)
        _kernels.jit.load(_kernels.scores.write_scores, _kernels.leaders.choose_leaders)
        # These serve Chinese, without importing ICU.
        _kernels.jit.load(_kernels.segments.gather_runs, _kernels.segments.cut_runs)

    def coverage(self, stream: Stream, pace: Pace) -> NDArray[np.float64]:
        def shares(_: LineBlock, found: Matched) -> NDArray[np.float64]:
            known, lengths = tokens_per_line(found.ids)
            return known / np.maximum(1, lengths)

        with closing(self._each_block(stream, pace, shares)) as results:
            return np.concatenate([np.empty(0), *(part for *_, part in results)])

    def nearest(self, query: str, stream: Stream, k: int, pace: Pace) -> list[SentenceMatch]:
        if not isinstance(query, str):
            raise ArgumentTypeError(
                f"query must be one string, not {query!r:.60}; for several, make an index"
            )
        with closing(self._each_block(open_source([query]), Pace(1), lambda *_: None)) as results:
            _, found, _ = next(results)
        target = self.pooler.empty(1)
        self.pooler.pool_all(found, target)
        if not target.any():
            raise DataError(f"the model knows no word of the query {query!r:.80}")
        direction = unit_rows(target)[0]
        best: list[SentenceMatch] = []
        with self.blocks(stream, pace) as encoded:
            for block, rows in encoded:
                cosines = np.einsum("ij,j->i", unit_rows(rows), direction)
                scores = np.where(rows.any(axis=1), cosines, np.float32(-np.inf))
                (leading,), (leading_scores,) = best_columns(scores[None], k)
                better = leading[leading_scores > (best[-1].score if len(best) == k else -np.inf)].tolist()
                lines = block.data.split(stream.line_break) if better else []
                best += [SentenceMatch(block.first + i, _as_text(lines[i]), float(scores[i])) for i in better]
                best = sorted(best, key=lambda match: -match.score)[:k]
        return best
