"""train_graph: walks, and then SGNS with defaults that suit them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastemb._base.atomic import PathLike, require_apart
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import option, stated
from fastemb._base.options import positive
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._graphs.edges import Graph
from fastemb._graphs.walks import WalkOptions, corpus_of, graph_among
from fastemb._models.vectors import Vectors
from fastemb._tables.file_options import Columns
from fastemb._train.checkpoint import CheckpointOptions
from fastemb._train.epochs import EpochCallback
from fastemb._train.run import RepeatOptions, Run, RunOptions
from fastemb._train.window_models import train_sgns
from fastemb._train.window_pairs import PairOptions


@dataclass(frozen=True, kw_only=True)
class _GraphRunOptions(RunOptions):
    learning_rate: Any = option(None, "the rate at the start (default: one that suits the graph)", positive)


_RUN, _PAIRS = RunOptions(epochs=1), PairOptions(subsample=0)
_OF_TRAINING = (_GraphRunOptions(epochs=_RUN.epochs), _PAIRS, RepeatOptions(), CheckpointOptions())
_HANDED_ON = {name for record in _OF_TRAINING for name in record.rules()}
_HANDED_ON |= {"init", "on_epoch", "memory", "temp_dir", "threads", "progress"}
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
    directed: bool = False,
    walks: int = WalkOptions.walks,
    length: int = WalkOptions.length,
    p: float = WalkOptions.p,
    q: float = WalkOptions.q,
    dim: int | None = None,
    window: int = _PAIRS.window,
    weighting: str = _PAIRS.weighting,
    negatives: int = _PAIRS.negatives,
    epochs: int = _RUN.epochs,
    subsample: float = _PAIRS.subsample,
    learning_rate: float | None = None,
    noise_exponent: float = _PAIRS.noise_exponent,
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

    Unless it is given, `learning_rate` follows from the graph's size and the amount of training.
    """
    arguments = stated(train_graph, locals())
    options, resources = WalkOptions().updated(arguments), Resources.among(arguments)
    pairs = _PAIRS.updated(arguments)
    Run.among(arguments, _RUN)  # a bad option is refused before the walks
    if checkpoint and isinstance(edges, str | os.PathLike):
        require_apart([Path(checkpoint)], [Path(edges)])
    corpus = corpus_of(graph := graph_among(arguments), options, resources)
    rate = _suitable_rate(graph, corpus.token_count / len(corpus.words) * pairs.mean_contexts * epochs)
    del graph
    given = {name: arguments[name] for name in _HANDED_ON if name in arguments}
    given.setdefault("learning_rate", rate)
    return train_sgns(corpus, **given)
