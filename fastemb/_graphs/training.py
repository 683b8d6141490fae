"""train_graph: walks, and then SGNS with defaults that suit them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import option, stated
from fastemb._base.options import positive
from fastemb._base.outputs import require_apart
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._graphs.edges import Graph
from fastemb._graphs.walks import WalkOptions, corpus_of, graph_among, without_lone_loops
from fastemb._models.vectors import Vectors
from fastemb._tables.file_options import Columns
from fastemb._tokens.ngrams import SubwordOptions
from fastemb._train.checkpoint import CheckpointOptions
from fastemb._train.epochs import EpochCallback
from fastemb._train.run import RepeatOptions, Run, RunOptions
from fastemb._train.subword_layout import choose_scheme
from fastemb._train.window_models import SGNS
from fastemb._train.window_pairs import PairOptions


@dataclass(frozen=True, kw_only=True)
class _GraphRunOptions(RunOptions):
    learning_rate: Any = option(None, "the rate at the start (default: one that suits the graph)", positive)


_RUN, _PAIRS = RunOptions(epochs=1), PairOptions(subsample=0)
_OF_TRAINING = (_GraphRunOptions(epochs=_RUN.epochs), _PAIRS, RepeatOptions(), CheckpointOptions())
GRAPH_DEFAULTS = (WalkOptions(), *_OF_TRAINING)


def _suitable_rate(graph: Graph, pairs_of_a_node: float) -> float:
    """Much training makes a node's vector tell its edges and not its region, soonest if it has few."""
    nodes = len(graph.nodes)
    richness = min(len(graph.rows.columns) / nodes, nodes / 300)
    return min(0.05, 36 * max(1, richness) ** 0.5 / pairs_of_a_node)


@answers_gensims_keywords
def train_graph(
    edges: Any,
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    walks: int = WalkOptions.walks,
    length: int = WalkOptions.length,
    p: float = WalkOptions.p,
    q: float = WalkOptions.q,
    dim: int | None = None,
    window: int | None = None,
    weighting: str | None = None,
    negatives: int | None = None,
    epochs: int | None = None,
    subsample: float | None = None,
    learning_rate: float | None = None,
    noise_exponent: float | None = None,
    update: str = _PAIRS.update,
    runs: int = 1,
    deterministic: bool = False,
    init: Vectors | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_interval: float | None = None,
    resume: bool = False,
    on_epoch: EpochCallback = None,
    columns: Columns = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    memory: int | str = DEFAULT_MEMORY,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: ProgressOption = False,
    seed: int = WalkOptions.seed,
) -> Vectors:
    """A vector for each node: `train_sgns` on what `walks` makes of the edges, with the options of both.

    Unless they are given, `epochs` is 1, `subsample` is 0, and `learning_rate` follows from the graph's size
    and the amount of training.
    """
    arguments = stated(train_graph, locals())
    resources = Resources.among(arguments)
    ngrams = choose_scheme(SubwordOptions(), init)
    run = Run.among(arguments, _RUN, SGNS.name)
    options = WalkOptions().updated(arguments).inheriting(run.inherited).for_edges(edges)
    pairs = _PAIRS.updated(arguments).inheriting(run.inherited)
    if checkpoint and isinstance(edges, str | os.PathLike):
        require_apart([Path(checkpoint)], [Path(edges)])
    with run.holding_checkpoint():
        # A resumed run keeps the nodes that it began with.
        resumed_nodes = set(run.checkpoint.words() if run.checkpoint else ())
        graph = without_lone_loops(graph_among(arguments, options), resumed_nodes)
        corpus = corpus_of(graph, options, resources)
        if learning_rate is None and not resumed_nodes:
            pairs_of_a_node = (
                corpus.token_count / len(corpus.words) * pairs.mean_contexts * run.schedule.epochs
            )
            # The run's own rate is higher than any that suits a graph, except after `init`.
            rate = min(run.schedule.first_rate, _suitable_rate(graph, pairs_of_a_node))
            run = replace(run, schedule=replace(run.schedule, first_rate=rate))
        del graph
        return SGNS.train_on(corpus, run, pairs, ngrams)
