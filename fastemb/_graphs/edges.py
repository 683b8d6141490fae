"""This module reads a graph from a table, a SciPy matrix or networkx."""

import math
import numbers
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from fastemb._base.errors import OPTION, DataError
from fastemb._base.options import is_finite, refuse
from fastemb._base.threads import run_all
from fastemb._base.words import index_words
from fastemb._counts.named_pairs import NamedPairs, read_pairs
from fastemb._counts.sparse_rows import SparseRows
from fastemb._counts.triples import require_mostly_used, summed_cells
from fastemb._graphs.sides import prefixes, reason_for_two_kinds, require_one_numbering
from fastemb._input.options import Columns, TableOptions, checked_columns
from fastemb._input.tables.counted import open_edges

_ROUNDING = 1e-5  # of weights that were computed in float32


class Graph(NamedTuple):
    """A graph's nodes are in the order of their bytes, so that the walks depend on the graph alone."""

    nodes: list[str]
    rows: SparseRows


class EdgeSource(NamedTuple):
    edges: Any
    options: TableOptions
    columns: Columns


def _require_no_keys(edges: NamedPairs) -> None:
    """Refuse weights that look like the keys of a multigraph.

    A multigraph numbers the edges between two nodes from 0, and lists that key in a weight's place.
    """
    if edges.values.all():
        return
    pairs = edges.sides[0].astype(np.int64) * len(edges.names) + edges.sides[1]
    if np.isin(pairs, pairs[edges.values == 0]).all():
        raise DataError(
            "the graph has no edges, or the third values are the keys of a networkx multigraph and no "
            f"weights; pass the graph itself, or set {OPTION.columns} to the two nodes' columns"
        )


def _from_table(source: EdgeSource, bipartite: bool | None, threads: int) -> NamedPairs:
    columns = checked_columns(source.columns, "the source, the target and any weight", 2, 3)
    counted = open_edges(source.edges, source.options, columns)
    edges = read_pairs(counted, threads)
    _require_no_keys(edges)
    if bipartite:
        of_sides = prefixes(counted.meaning.headings)
        return edges.renamed(lambda side, names: [of_sides[side] + name for name in names])
    reason = reason_for_two_kinds(counted.meaning.headings, counted.table.first_line)
    if bipartite is None and reason:
        shared = np.intersect1d(edges.used_by(0), edges.used_by(1), assume_unique=True)
        require_one_numbering((edges.names[place] for place in shared), reason)
    return edges


def _from_matrix(matrix: Any, bipartite: bool | None) -> NamedPairs:
    if matrix.ndim != 2 or (matrix.shape[0] != matrix.shape[1] and not bipartite):
        raise DataError(
            f"a graph's matrix must be square, and this one has the shape {matrix.shape}; set "
            f"{OPTION.bipartite} if its rows and its columns are different things"
        )
    require_mostly_used(matrix)
    cells = matrix.tocoo()
    of_rows, of_columns = prefixes([]) if bipartite else ("", "")
    rows = [f"{of_rows}{row}" for row in range(matrix.shape[0])]
    columns = [f"{of_columns}{column}" for column in range(matrix.shape[1])] if bipartite else rows
    return _with_checked_weights(NamedPairs.of_sides((rows, cells.row), (columns, cells.col), cells.data))


def _from_networkx(graph: Any) -> NamedPairs:
    places = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data="weight", default=1))
    if not graph.is_directed():
        edges += [(target, source, weight) for source, target, weight in edges if source != target]
    nodes = [*map(str, places)]
    index_words(nodes, "names of the nodes")
    sources, targets = (np.array([places[edge[end]] for edge in edges], np.int32) for end in (0, 1))
    weights = np.fromiter((edge[2] for edge in edges), object, len(edges))
    return _with_checked_weights(NamedPairs.of_sides((nodes, sources), (nodes, targets), weights))


def _as_float(weight: Any) -> float:
    return float(weight) if isinstance(weight, numbers.Real | Decimal) and is_finite(weight) else math.nan


def _with_checked_weights(edges: NamedPairs) -> NamedPairs:
    weights = edges.values
    if weights.dtype.kind not in "fiub":
        weights = np.array([*map(_as_float, weights)])
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        edge = " to ".join(f"{edges.names[ids[bad[0]]]!r:.40}" for ids in edges.sides)
        (weight,) = edges.values[bad[:1]].tolist()
        raise DataError(
            f"the edge from {edge} has the weight {weight!r:.40}; it must be finite and not negative"
        )
    return edges._replace(values=weights)


def _listed(source: EdgeSource, bipartite: bool | None, threads: int) -> NamedPairs:
    is_matrix = hasattr(source.edges, "tocoo")
    if not is_matrix and not hasattr(source.edges, "is_directed"):
        return _from_table(source, bipartite, threads)
    source.options.refuse_given("the edges are not in a file")
    refuse({"columns": source.columns}, "the edges are no table")
    if is_matrix:
        return _from_matrix(source.edges, bipartite)
    refuse({"bipartite": bipartite or None}, "a networkx graph tells its nodes apart already")
    return _from_networkx(source.edges)


def _both_ways(rows: SparseRows, threads: int) -> SparseRows:
    """Add the reverse of each edge.

    A graph that is symmetric, if only up to rounding, has both directions of each edge already.
    """
    matrix = rows.to_scipy(writable=True)
    back = matrix.T.tocsr()
    if np.array_equal(matrix.indptr, back.indptr) and np.array_equal(matrix.indices, back.indices):
        if np.array_equal(matrix.data, back.data):
            return rows
        if np.allclose(matrix.data, back.data, rtol=_ROUNDING, atol=0):
            return SparseRows.from_scipy(matrix.maximum(back))
    loops = np.flatnonzero(back.diagonal())
    back[loops, loops] = 0  # a loop has one direction only
    reversed_rows = SparseRows.from_scipy(back)

    def added(span: tuple[int, int]) -> SparseRows:
        return SparseRows.from_scipy(rows.stripe(*span).to_scipy() + reversed_rows.stripe(*span).to_scipy())

    return SparseRows.stacked(run_all(added, rows.tasks(threads), threads), threads)


def read_graph(source: EdgeSource, *, directed: bool, bipartite: bool | None, threads: int) -> Graph:
    nodes, (sources, targets), weights = _listed(source, bipartite, threads)
    if not weights.any():
        raise DataError("the graph has no edges")
    rows = summed_cells(sources, targets, weights, (len(nodes), len(nodes)), threads)
    del sources, targets, weights
    return Graph(nodes, rows if directed else _both_ways(rows, threads))
