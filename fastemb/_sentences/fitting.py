"""This module fits an encoder's weights and components, in one or two passes over the sentences."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import OPTION, DataError, warn
from fastemb._base.option_records import SavedOptions
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget, GrowingArray
from fastemb._base.threads import blas_threads, ordered_map
from fastemb._corpus.pieces import IDS_SHARE
from fastemb._input.stream import Stream
from fastemb._models.vectors import Vectors, dense_rows_of
from fastemb._sentences import weighting
from fastemb._sentences.encoder_options import ENCODER_VERSION, EncoderOptions
from fastemb._sentences.matching import Matcher, tokens_per_line
from fastemb._sentences.pooler import LineBlock, Pooler, Unknown, sentence_blocks
from fastemb._sentences.whitening import whitened
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import splitting_rule

Item = TypeVar("Item")
_SENTENCES_PER_COMPONENT = 10


@dataclass(frozen=True)
class Survey:
    """A survey holds what tfidf and usif must know before they can pool.

    It keeps the ids, as a generator runs only once.
    """

    documents: NDArray[np.int64]
    sentences: int
    mean_length: float
    ids: NDArray[np.int32]
    block_ends: list[int]

    def blocks(self) -> Iterator[NDArray[np.int32]]:
        return iter(np.split(self.ids, self.block_ends[:-1]))


def no_sentences() -> DataError:
    return DataError("no sentence to fit on has a word that the model knows")


def survey(
    blocks: Iterable[LineBlock],
    to_ids: Callable[[LineBlock], NDArray[np.int32]],
    words: int,
    budget: Budget,
    threads: int,
) -> Survey:
    documents, last_seen = np.zeros(words, np.int64), np.full(words, -1, np.int64)
    line = sentences = tokens = 0
    block_ends = []
    with (
        GrowingArray(np.int32, budget.share(IDS_SHARE)) as kept,
        ordered_map(to_ids, blocks, threads) as results,
    ):
        for ids in results:
            line = _kernels.pooling.count_documents(ids, line, last_seen, documents)
            known, lengths = tokens_per_line(ids)
            sentences += int(np.count_nonzero(known))
            tokens += int(lengths[known > 0].sum())
            kept.append(ids)
            block_ends.append(kept.length)
        if not sentences:
            raise no_sentences()
        return Survey(documents, sentences, tokens / sentences, kept.finish(), block_ends)


def leading_components(
    items: Iterable[Item],
    to_ids: Callable[[Item], NDArray[np.int32]],
    pooler: Pooler,
    count: int,
    is_asked_for: bool,
    resources: Resources,
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Return the first singular vectors of the uncentred sentence matrix, and their squared singular values.

    Those of a few sentences hold their meaning rather than what all sentences share, and removing them would
    push these apart. So there are fewer than `count` then, unless the caller has asked for so many.
    """
    enough = _SENTENCES_PER_COMPONENT * count
    different: set[bytes] = set()

    def gram_of(item: Item) -> tuple[NDArray[np.float32], int]:
        ids = to_ids(item)
        rows = pooler.empty(int(np.count_nonzero(ids == -1)))
        sentences = pooler.pool(ids, rows)
        for row in rows:
            if len(different) >= enough:
                break
            if row.any():
                different.add(row.tobytes())
        return rows.T @ rows, sentences

    dim, total = pooler.rows.shape[1], 0
    gram = np.zeros((dim, dim))
    with (
        blas_threads(1),
        Stage(resources.progress, "fitting", "sentences") as stage,
        ordered_map(gram_of, items, resources.threads) as parts,
    ):
        for part, sentences in parts:
            gram += part
            total += sentences
            stage.advance(sentences)
    if not total:
        raise no_sentences()
    if not np.isfinite(gram).all():
        raise DataError("the word vectors hold NaN, infinity or values too large to square")
    if not is_asked_for:
        count = min(count, len(different) // _SENTENCES_PER_COMPONENT)
    elif total <= count:
        raise DataError(
            f"removing {count} component(s) fitted on {total} sentence(s) would leave nothing of them; "
            f"fit on more sentences or set {OPTION.components} to 0"
        )
    elif total < enough:
        warn(
            f"components fitted on only {total} sentences hold their meaning rather than what all sentences "
            f"share, and removing them pushes these apart; fit on more or set {OPTION.components} to 0"
        )
    squares, directions = np.linalg.eigh(gram)
    components = directions.T[::-1][:count]
    components *= np.where(components.max(axis=1) >= -components.min(axis=1), 1, -1)[:, None]
    return np.ascontiguousarray(components, np.float32), np.maximum(squares[::-1][:count], 1e-300)


def fit_pooler(
    vectors: Vectors,
    stream: Stream,
    matcher: Matcher,
    tokenizer: Tokenizer,
    chosen: EncoderOptions,
    resources: Resources,
) -> tuple[Vectors, Pooler, SavedOptions]:
    """Return the vectors to pool, their pooler, and the options to save.

    Weights and components come from the known words alone.
    """
    method, components, threads = chosen.method, chosen.component_count(vectors.dim), resources.threads
    options = chosen.saved(("method", "normalize", "case", "whiten", "unknown"))
    rule = splitting_rule(stream, tokenizer)
    language = weighting.unigrams(vectors, chosen.frequencies, tokenizer) if chosen.uses_frequencies else None
    if language and chosen.whiten:
        with blas_threads(threads):
            vectors = whitened(vectors, language.of_words)
    items: Any = sentence_blocks(stream)
    to_ids: Any = lambda block: matcher.match(block.data, rule).ids  # noqa: E731
    if method in ("tfidf", "usif"):
        seen = survey(items, to_ids, len(vectors), resources.budget, threads)
        items, to_ids = seen.blocks(), np.asarray
    unknown_length = 0.0 if chosen.unknown == "skip" else weighting.rare_length(vectors)
    if method == "tfidf":
        weights = weighting.idf_weights(seen.documents, seen.sentences)
        unknown_length *= math.log(1 + seen.sentences) + 1
    elif language is None or method == "mean":
        weights = np.ones(len(vectors))
    elif method == "usif":
        weights, options["a"] = weighting.usif_weights(vectors, language, seen.mean_length)
        unknown_length = 2.0
    else:
        weights, options["a"] = weighting.frequency_weights(method, language.of_words, chosen.a), chosen.a

    directions = np.empty((0, vectors.dim), np.float32)
    squares = np.empty(0)
    pooler = Pooler(
        dense_rows_of(vectors), weights.astype(np.float32), directions, np.empty(0, np.float32), False
    )
    if components:
        is_asked_for = chosen.components is not None
        directions, squares = leading_components(items, to_ids, pooler, components, is_asked_for, resources)
    strengths = (squares / squares.sum() if method == "usif" else np.ones(len(squares))).astype(np.float32)
    options["components"] = len(directions)
    unknown = Unknown.of(chosen.unknown, unknown_length, vectors, ENCODER_VERSION)
    pooler = Pooler(pooler.rows, pooler.weights, directions, strengths, chosen.normalize, unknown)
    return vectors, pooler, options
