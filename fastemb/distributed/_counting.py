"""This module counts exactly on a cluster: each worker counts its shard, then all add up bands of rows."""

import sys
from functools import partial
from itertools import accumulate
from typing import Any, Unpack

import numpy as np

from fastemb._base.keywords import checks_keywords
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.counting import COUNT, CountKeywords
from fastemb._counts.row_building import Cells, CellStore, RowBuilder
from fastemb._counts.sparse_rows import SparseRows, balanced_spans, offsets_of
from fastemb._counts.windows import count_windows
from fastemb.distributed._cluster import Cluster
from fastemb.distributed._shards import read_shards

_CELLS_PER_BAND = 1 << 22


def _band(rows: SparseRows, start: int, stop: int) -> Cells:
    held = slice(rows.offsets[start], rows.offsets[stop])
    return Cells(np.diff(rows.offsets[start : stop + 1]), rows.columns[held], rows.values[held])


def _add_bands(width: int, threads: int, *bands: Cells) -> Cells:
    lengths, columns, values = (np.concatenate(arrays) for arrays in zip(*bands, strict=True))
    flat, rows = offsets_of(lengths), len(bands[0].lengths)
    offsets = np.stack([flat[start : start + rows + 1] for start in range(0, len(lengths), rows)])
    with CellStore(None, Budget(sys.maxsize), rows, len(columns)) as sums:
        sums.start_matrix()
        RowBuilder(width, threads).add_up((offsets, columns, values), sums)
        return _band(SparseRows(*sums.finish(threads), width), 0, rows)


@checks_keywords
def count(
    paths: Any,
    *,
    client: Any,
    **keywords: Unpack[CountKeywords],
) -> Cooccurrence:
    """Count co-occurrences on a Dask cluster.

    `memory`, `temp_dir` and `threads` hold for each worker, and the first two also hold for the client.

    Args:
        paths: Files or folders that every worker can read under the same paths.
        client: The Dask client.

    Returns:
        The same counts as `fastemb.count` gives.

    Raises:
        ValueError: The text is unusable, or an option is out of range.
        OSError: A file cannot be read.
    """
    options = COUNT.updated(keywords)
    text = TextOptions().updated(keywords)
    resources = Resources.of(keywords)
    budget = resources.budget
    cluster = Cluster(client, keywords.get("threads"))
    corpus = read_shards(cluster, paths, len(cluster), text, budget)
    words, scale = corpus.lexicon.words, options.integer_weights()[1]
    counts, starts = cluster.submit(0, getattr, corpus.joint, "counts"), [0, *accumulate(corpus.lengths)]
    count_shard = partial(
        count_windows, options=options, resources=Resources(budget, cluster.threads), as_integers=True
    )
    counted = [
        cluster.submit(home, partial(count_shard, first_position=starts[home]), ids, counts)
        for home, ids in enumerate(corpus.shards)
    ]
    own_offsets = [cluster.submit(home, getattr, rows, "offsets") for home, rows in enumerate(counted)]
    offsets = np.sum(client.gather(own_offsets), axis=0)
    bands = balanced_spans(offsets, _CELLS_PER_BAND)
    with (
        CellStore(scale, budget.share(0.5), len(words), int(offsets[-1])) as result,
        Stage(resources.progress, "merging", "rows", len(words)) as stage,
    ):
        result.start_matrix()
        for first in range(0, len(bands), len(cluster)):  # one band for each worker bounds its memory
            sums = []
            for home, span in enumerate(bands[first : first + len(cluster)]):
                parts = [cluster.submit(owner, _band, rows, *span) for owner, rows in enumerate(counted)]
                sums.append(cluster.submit(home, _add_bands, len(words), cluster.threads, *parts))
            for future in sums:
                cells = future.result()
                result.place(cells)()
                stage.advance(len(cells.lengths))
        rows = SparseRows(*result.finish(1), len(words))
    return Cooccurrence(
        _lexicon=corpus.lexicon,
        _rows=rows,
        _options=text.of_vocabulary() | options.saved(),
        _is_pruned=corpus.is_pruned,
    )
