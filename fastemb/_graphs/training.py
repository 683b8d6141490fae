"""`train_graph` takes random walks, and then runs SGNS with defaults that suit them."""

import os
from dataclasses import dataclass
from typing import Any, Unpack

from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import option
from fastemb._base.options import positive
from fastemb._base.outputs import require_apart
from fastemb._graphs.edges import Graph
from fastemb._graphs.walks import (
    WalkKeywords,
    WalkOptions,
    corpus_of,
    edge_source,
    graph_of,
    without_lone_loops,
)
from fastemb._models.vectors import Vectors
from fastemb._tokens.ngrams import SubwordOptions
from fastemb._train.checkpoint import CheckpointOptions
from fastemb._train.request import LocalRunKeywords, RepeatOptions, RunOptions, RunRequest, resources_of_a_run
from fastemb._train.subword_layout import choose_scheme
from fastemb._train.window_models import SGNS
from fastemb._train.window_pairs import PairKeywords, PairOptions


@dataclass(frozen=True, kw_only=True)
class _GraphRunOptions(RunOptions):
    learning_rate: Any = option(None, "the rate at the start (default: one that suits the graph)", positive)


_RUN, _PAIRS = RunOptions(epochs=1), PairOptions(subsample=0)
_OF_TRAINING = (_GraphRunOptions(epochs=_RUN.epochs), _PAIRS, RepeatOptions(), CheckpointOptions())
GRAPH_DEFAULTS = (WalkOptions(), *_OF_TRAINING)


class GraphKeywords(WalkKeywords, LocalRunKeywords, PairKeywords):
    pass


def _suitable_rate(graph: Graph, pairs_of_a_node: float) -> float:
    """Return a learning rate that suits the graph and the number of pairs that each node trains on.

    Much training makes a node's vector tell its edges and not its region, soonest if it has few edges.
    """
    nodes = len(graph.nodes)
    richness = min(len(graph.rows.columns) / nodes, nodes / 300)
    return min(0.05, 36 * max(1, richness) ** 0.5 / pairs_of_a_node)


@checks_keywords
def train_graph(
    edges: Any,
    *,
    init: Vectors | None = None,
    **keywords: Unpack[GraphKeywords],
) -> Vectors:
    """Train a vector for each node of a graph, by running `train_sgns` on its random `walks`.

    Unless they are given, `epochs` is 1, `subsample` is 0, and `learning_rate` follows from the size of the
    graph and the amount of training.

    Args:
        edges: The graph, in any form that `walks` takes.
        init: A model to continue training from.

    Returns:
        Vectors whose words are the names of the nodes.

    Raises:
        ValueError: The edges are unusable or ambiguous, or an option is out of range.
        OSError: The file cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged.
    """
    resources = resources_of_a_run(keywords)
    source = edge_source(edges, keywords)
    ngrams = choose_scheme(SubwordOptions(), init)
    request = RunRequest.of(keywords, init, _RUN, SGNS.name)
    options = WalkOptions().updated(keywords).inheriting(request.inherited).for_edges(edges)
    pairs = _PAIRS.updated(keywords)
    if isinstance(edges, str | os.PathLike):
        require_apart(resources.outputs, [edges])
    with request.holding_checkpoint():
        # A resumed run keeps the nodes that it began with.
        resumed_nodes = set(request.checkpoint.words() if request.checkpoint else ())
        graph = without_lone_loops(graph_of(source, options, resources.threads), resumed_nodes)
        corpus = corpus_of(graph, options, resources)
        pairs = pairs.inheriting(request.inherited)
        pairs_of_a_node = (
            corpus.token_count / len(corpus.words) * pairs.mean_contexts * request.options.epochs
        )
        # The default rate is higher than any that suits a graph, except after `init`.
        rate = min(request.options.learning_rate, _suitable_rate(graph, pairs_of_a_node))
        del graph
        return SGNS.train_on(corpus, request.settle(learning_rate=rate), pairs, ngrams)
