"""A graph from a file, a data frame, a SciPy matrix, networkx or plain pairs."""

import math
import numbers
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError
from fastemb._base.options import is_finite, refuse
from fastemb._base.words import index_words, positions_in
from fastemb._counts.sparse_rows import SparseRows
from fastemb._counts.triples import Numbered, numbered_parts, require_mostly_used, summed_cells
from fastemb._graphs.sides import name_two_kinds, prefixes, require_one_numbering
from fastemb._tables.counted_tables import places_by_name
from fastemb._tables.edge_tables import read_edge_table, require_a_weight, roles_among
from fastemb._tables.file_options import Columns, TableOptions, checked_columns
from fastemb._tables.tables import listed, places_of
from fastemb._tokens.vocabulary import in_vocabulary_order

_ROUNDING = 1e-5  # of weights that were computed in float32


class Listed(NamedTuple):
    sources: Numbered
    targets: Numbered
    weights: Any
    headings: Sequence[str] = ()  # of the two columns of nodes
    says_bipartite: bool = False


class Graph(NamedTuple):
    """The nodes are in the order of their bytes, so that the walks depend on the graph alone."""

    nodes: list[str]
    rows: SparseRows


def _from_file(path: PathLike, options: TableOptions, columns: Columns) -> Listed:
    table = read_edge_table(path, options, columns)
    sources, targets, weights = numbered_parts(path, table.parts)
    first = [names[ids[0]] for names, ids in (sources, targets)]
    if table.may_have_header and len(weights) > 2:
        uses = sum(np.isin(ids, positions_in(names, first)).sum() for names, ids in (sources, targets))
        if uses == 2:
            problem = f"the first row, {listed(first)}, may be a header, as neither name occurs again"
            raise DataError(f"{path}: {problem}; set {OPTION.header} to settle it")
    return Listed(sources, targets, weights, table.node_headings, table.says_bipartite)


def _names(nodes: Iterable[Any]) -> list[str]:
    nodes = list(nodes)
    kinds = {*map(type, nodes)}
    if odd := {kind for kind in kinds if kind is bool or not issubclass(kind, str | numbers.Integral)}:
        node = next(node for node in nodes if type(node) in odd)
        raise DataError(f"a node must be a string or an integer, not {node!r:.60}")
    return [*map(str, nodes)]


def _from_frame(frame: Any, columns: Columns) -> Listed:
    names = [*map(str, frame.columns)]
    roles = roles_among(names, columns)
    places = places_of(columns, names, "the frame") if columns else places_by_name(names, roles)
    if not places and len(names) != len(roles):
        raise DataError(f"the frame has the columns {listed(names)}; set {OPTION.columns} to two or three")
    places = places or [*range(len(roles))]
    if len(places) == 3 and not columns:
        require_a_weight(names[places[2]], "the frame")
    ends = [frame.iloc[:, place].factorize(use_na_sentinel=False) for place in places[:2]]
    sources, targets = ((_names(nodes.tolist()), ids) for ids, nodes in ends)
    weights = frame.iloc[:, places[2]] if places[2:] else np.ones(len(frame))
    return Listed(sources, targets, weights, [names[place] for place in places[:2]])


def _from_matrix(matrix: Any, bipartite: bool | None) -> Listed:
    if matrix.ndim != 2 or (matrix.shape[0] != matrix.shape[1] and not bipartite):
        raise DataError(
            f"a graph's matrix must be square, and this one has the shape {matrix.shape}; set "
            f"{OPTION.bipartite} if its rows and its columns are different things"
        )
    require_mostly_used(matrix)
    cells = matrix.tocoo()
    rows = [*map(str, range(matrix.shape[0]))]
    columns = [*map(str, range(matrix.shape[1]))] if bipartite else rows
    return Listed((rows, cells.row), (columns, cells.col), cells.data)


def _from_networkx(graph: Any) -> Listed:
    places, edges = {node: i for i, node in enumerate(graph)}, list(graph.edges(data="weight", default=1))
    if not graph.is_directed():
        edges += [(target, source, weight) for source, target, weight in edges if source != target]
    index_words(nodes := [*map(str, places)], "names of the nodes")
    sources, targets = (np.array([places[edge[end]] for edge in edges], np.int32) for end in (0, 1))
    return Listed((nodes, sources), (nodes, targets), [edge[2] for edge in edges])


def _from_pairs(pairs: Any) -> Listed:
    if not isinstance(pairs, Iterable):
        kinds = "a path, a data frame, a SciPy sparse matrix, a networkx graph or pairs"
        raise ArgumentTypeError(f"edges must be {kinds}, not {type(pairs).__name__}")
    edges = pairs.tolist() if isinstance(pairs, np.ndarray) else list(pairs)
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
            raise DataError(f"an edge must be (source, target) or (source, target, weight), not {edge!r:.60}")
    sources, targets = (_names(edge[end] for edge in edges) for end in (0, 1))
    ids = np.arange(len(edges), dtype=np.int32)
    return Listed((sources, ids), (targets, ids), [(*edge, 1)[2] for edge in edges])


def _listed(edges: Any, options: TableOptions, columns: Columns, bipartite: bool | None) -> Listed:
    if isinstance(edges, str | os.PathLike):
        return _from_file(edges, options, columns)
    options.refuse_given("the edges are not in a file")
    if hasattr(edges, "itertuples"):
        return _from_frame(edges, columns)
    refuse({"columns": columns}, "the edges are neither a file nor a data frame")
    if hasattr(edges, "tocoo"):
        return _from_matrix(edges, bipartite)
    if not hasattr(edges, "is_directed"):
        return _from_pairs(edges)
    refuse({"bipartite": bipartite or None}, "a networkx graph tells its nodes apart already")
    return _from_networkx(edges)


def _as_float(weight: object) -> float:
    return float(weight) if isinstance(weight, numbers.Real) and is_finite(weight) else math.nan


def _checked_weights(given: Any, nodes: Sequence[str], ends: Sequence[NDArray[np.int32]]) -> Any:
    if (weights := np.asarray(given)).dtype.kind not in "fiub":
        weights = np.array([*map(_as_float, given)], float)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        edge = " to ".join(f"{nodes[end[bad[0]]]!r:.40}" for end in ends)
        weight = np.asarray(given, object)[bad[0]]
        raise DataError(
            f"the edge from {edge} has the weight {weight!r:.40}; it must be finite and not negative"
        )
    return weights


def _named_by_side(found: Listed, bipartite: bool | None) -> tuple[Numbered, Numbered]:
    (sources, source_ids), (targets, target_ids) = found.sources, found.targets
    if bipartite:
        of_sources, of_targets = prefixes(found.headings)
        sources = [of_sources + name for name in sources]
        targets = [of_targets + name for name in targets]
    elif bipartite is None and found.says_bipartite:
        require_one_numbering(sources, targets, "the file says that the graph is bipartite")
    elif bipartite is None and name_two_kinds(found.headings):
        require_one_numbering(sources, targets, f"the nodes' columns are {listed(found.headings)}")
    return (sources, source_ids), (targets, target_ids)


def _both_ways(rows: SparseRows) -> SparseRows:
    """A graph that is symmetric, if only up to rounding, has both directions of each edge already."""
    from scipy.sparse import diags_array

    matrix = rows.to_scipy(writable=True)
    back = matrix.T.tocsr()
    if np.array_equal(matrix.indptr, back.indptr) and np.array_equal(matrix.indices, back.indices):
        if np.array_equal(matrix.data, back.data):
            return rows
        if np.allclose(matrix.data, back.data, rtol=_ROUNDING, atol=0):
            return SparseRows.from_scipy(matrix.maximum(back))
    return SparseRows.from_scipy(matrix + (back - diags_array(back.diagonal(), format="csr")))


def read_graph(
    edges: Any, options: TableOptions, columns: Columns, *, directed: bool, bipartite: bool | None
) -> Graph:
    columns = checked_columns(columns, "the source, the target and any weight", 2, 3)
    found = _listed(edges, options, columns, bipartite)
    sources, targets = _named_by_side(found, bipartite)
    nodes = [*dict.fromkeys(chain(sources[0], targets[0]))]
    nodes = in_vocabulary_order(nodes, np.zeros(len(nodes)))[0]  # ties go by bytes
    ends = [positions_in(nodes, names).astype(np.int32)[ids] for names, ids in (sources, targets)]
    weights = _checked_weights(found.weights, nodes, ends)
    if not weights.any():
        raise DataError("the graph has no edges")
    rows = summed_cells(ends[0], ends[1], weights, (len(nodes), len(nodes)))
    del found, sources, targets, ends, weights
    return Graph(nodes, rows if directed else _both_ways(rows))
