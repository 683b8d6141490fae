"""`walks` turns a graph into a Corpus of random walks."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import OPTION, DataError, warn
from fastemb._base.keys import random_key
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Seeded, SeedKeywords, option
from fastemb._base.options import real, switch, whole, yes_or_no
from fastemb._base.progress import Stage
from fastemb._base.resources import ResourceKeywords, Resources
from fastemb._base.threads import ordered_map, run_all, spans
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.pieces import IDS_SHARE, Ids, cut_up
from fastemb._counts.sparse_rows import SparseRows
from fastemb._graphs.edges import EdgeSource, Graph, read_graph
from fastemb._input.options import Columns, TableKeywords, TableOptions
from fastemb._tokens.plain_tokenizers import WHITESPACE
from fastemb._tokens.tallies import occurrences

_STEPS_PER_CALL = 1 << 16
_IDS_PER_CALL = 1 << 22


@dataclass(frozen=True, kw_only=True)
class WalkOptions(Seeded):
    directed: bool | None = option(None, "go along an edge only from its source to its target", switch)
    bipartite: bool | None = option(
        None, "the two columns number different things, such as users and items", yes_or_no
    )
    walks: int = option(30, "walks from each node", whole)
    length: int = option(40, "nodes on a walk", whole, 2, 1_000_000)
    p: float = option(1.0, "node2vec's p: above 1, walks seldom turn back", real, 1e-100, 1e100)
    q: float = option(
        1.0, "node2vec's q: above 1, walks stay near; below, they move away", real, 1e-100, 1e100
    )

    def for_edges(self, edges: Any) -> Self:
        """Return these options with `directed` settled, from the edges if it was not given.

        Only a networkx graph says whether it is directed.
        """
        if self.directed is not None:
            return self
        return replace(self, directed=hasattr(edges, "is_directed") and bool(edges.is_directed()))


class WalkKeywords(TableKeywords, ResourceKeywords, SeedKeywords, total=False):
    directed: bool | None
    bipartite: bool | None
    walks: Annotated[int, WalkOptions.walks]
    length: Annotated[int, WalkOptions.length]
    p: Annotated[float, WalkOptions.p]
    q: Annotated[float, WalkOptions.q]
    columns: Columns


def _walked(graph: Graph, options: WalkOptions, resources: Resources) -> Ids:
    """Return the ids of all walks, as lines of equal length. This overwrites the graph's weights."""
    offsets, targets, sums = graph.rows.offsets, graph.rows.columns, graph.rows.values
    if sums.min() == sums.max():
        sums = sums[:0]
    aliases = np.empty((len(sums), 3), np.int32)
    if len(aliases):
        _kernels.sampling.fill_alias_tables(np.unique(offsets), targets, sums, 1.0, aliases)
        _kernels.walks.accumulate_weights(offsets, sums)
    origins, top = np.flatnonzero(np.diff(offsets)).astype(np.int32), max(1, 1 / options.q)
    bias, key = (1 / options.p / top, 1 / top, 1 / options.q / top), random_key(options.seed, "walks")
    count, width = options.walks * len(origins), options.length + 1
    ids = resources.budget.share(IDS_SHARE).allocate(count * width, np.int32, "the walks")

    def fill(span: tuple[int, int]) -> int:
        out = ids.reshape(count, width)[slice(*span)]
        _kernels.walks.walk((offsets, targets, sums, aliases), origins, bias, key, span[0], out)
        return len(out)

    with (
        Stage(resources.progress, "walking", "walks", count) as stage,
        ordered_map(fill, spans(count, max(1, _STEPS_PER_CALL // width)), resources.threads) as filled,
    ):
        for done in filled:
            stage.advance(done)
    return ids


def _renumbered(ids: Ids, order: NDArray[np.intp], threads: int) -> Ids:
    """Renumber the nodes in place by their `order`, and return the ids without the gaps past dead ends."""
    new_ids, pieces, end = np.argsort(order).astype(np.int32), cut_up([ids], _IDS_PER_CALL), 0
    lengths = run_all(lambda piece: _kernels.word_table.renumber(piece, new_ids, True), pieces, threads)
    for piece, length in zip(pieces, lengths, strict=True):
        ids[end : end + length], end = piece[:length], end + length
    return ids[:end]


def without_lone_loops(graph: Graph, spared: Collection[str] = ()) -> Graph:
    """Return the graph without the self-loops that are a node's only edge, except at `spared` nodes.

    Such a node would get a vector that means nothing.
    """
    offsets, targets = graph.rows.offsets, graph.rows.columns
    single = np.flatnonzero(np.diff(offsets) == 1)
    looped = single[targets[offsets[single]] == single]
    if len(looped):
        looped = looped[np.bincount(targets, minlength=len(graph.nodes))[looped] == 1]
    lone = [node for node in looped.tolist() if graph.nodes[node] not in spared]
    if not lone:
        return graph
    if len(lone) == len(targets):
        raise DataError("the graph has no edges but self-loops")
    matrix = graph.rows.to_scipy(writable=True)
    matrix.data[offsets[lone]] = 0
    matrix.eliminate_zeros()
    return Graph(graph.nodes, SparseRows.from_scipy(matrix))


def _warn_of_lone_nodes(graph: Graph, counts: NDArray[np.int64]) -> None:
    arrivals = np.bincount(graph.rows.columns, minlength=len(counts))
    for is_lone, problem in (
        (counts + arrivals == 0, "have no edge to another node, and are left out"),
        ((counts == 0) & (arrivals > 0), f"are left out, as no walk came to them; raise {OPTION.walks}"),
    ):
        nodes = np.flatnonzero(is_lone)
        if len(nodes):
            warn(f"{len(nodes):,} node(s), such as {graph.nodes[nodes[0]]!r:.60}, {problem}")


def edge_source(edges: Any, keywords: WalkKeywords) -> EdgeSource:
    return EdgeSource(edges, TableOptions().updated(keywords), keywords.get("columns"))


def graph_of(source: EdgeSource, options: WalkOptions, threads: int) -> Graph:
    return read_graph(source, directed=bool(options.directed), bipartite=options.bipartite, threads=threads)


def corpus_of(graph: Graph, options: WalkOptions, resources: Resources) -> Corpus:
    ids = _walked(graph, options, resources)
    counts = occurrences(ids, len(graph.nodes), resources.threads)
    _warn_of_lone_nodes(graph, counts)
    order = np.argsort(-counts, kind="stable")
    kept = order[: np.count_nonzero(counts)]
    return Corpus(
        _words=[graph.nodes[node] for node in kept.tolist()],
        _counts=counts[kept],
        _ids=_renumbered(ids, order, resources.threads),
        _tokenizer=WHITESPACE,
        _options=options.saved(("directed", "walks", "length", "p", "q")),
    )


@checks_keywords
def walks(
    edges: Any,
    **keywords: Unpack[WalkKeywords],
) -> Corpus:
    """Take random walks on a graph, as in DeepWalk, or with `p` and `q` as in node2vec.

    Args:
        edges: A file or a data frame of sources, targets and optional weights. A SciPy sparse matrix, a
            networkx graph, and a list or an array of pairs will also do.

    Returns:
        A corpus whose words are the names of the nodes, with a walk on each line. It is the same on any
        number of threads.

    Raises:
        ValueError: A weight is negative or NaN, the table's columns are ambiguous, or an option is out of
            range.
        OSError: The file cannot be read.
    """
    options = WalkOptions().updated(keywords).for_edges(edges)
    resources = Resources.of(keywords)
    graph = graph_of(edge_source(edges, keywords), options, resources.threads)
    return corpus_of(without_lone_loops(graph), options, resources)
