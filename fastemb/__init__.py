"""fastemb makes word and sentence vectors from raw text, fast, on multicore CPUs."""

from fastemb import _pickles
from fastemb._base.errors import FastembError, FastembWarning
from fastemb._base.progress import Progress
from fastemb._base.version import VERSION as __version__
from fastemb._cleaning.deduplicating import deduplicate
from fastemb._cleaning.results import Deduplication
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.phrases import Phrases
from fastemb._counts.association import association
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.counting import count
from fastemb._encoders.training import train_encoder
from fastemb._evaluate.bootstrapping import Estimate, bootstrap
from fastemb._evaluate.comparison import Comparison, compare
from fastemb._evaluate.evaluation import Evaluation, evaluate
from fastemb._evaluate.objective import Objective, objective
from fastemb._evaluate.plotting import plot
from fastemb._evaluate.weat import Weat, weat
from fastemb._explicit.trainers import train_sppmi, train_svd
from fastemb._formats.exporting import export
from fastemb._formats.loading import load
from fastemb._graphs.training import train_graph
from fastemb._graphs.walks import walks
from fastemb._models.aligning import align
from fastemb._models.averaging import average
from fastemb._models.combining import combine
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors
from fastemb._search.building import build_index
from fastemb._search.index import SentenceIndex
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._train.epochs import Epoch
from fastemb._train.glove import train_glove
from fastemb._train.weighted import train_weighted
from fastemb._train.window_models import train_cbow, train_sgns

__all__ = [
    "Comparison",
    "Cooccurrence",
    "Corpus",
    "Deduplication",
    "Epoch",
    "Estimate",
    "Evaluation",
    "FastembError",
    "FastembWarning",
    "Objective",
    "Phrases",
    "Progress",
    "SentenceEncoder",
    "SentenceIndex",
    "SparseVectors",
    "Vectors",
    "Weat",
    "__version__",
    "align",
    "association",
    "average",
    "bootstrap",
    "build_index",
    "combine",
    "compare",
    "count",
    "deduplicate",
    "evaluate",
    "export",
    "load",
    "objective",
    "plot",
    "train_cbow",
    "train_encoder",
    "train_glove",
    "train_graph",
    "train_sgns",
    "train_sppmi",
    "train_svd",
    "train_weighted",
    "walks",
    "weat",
]

_stored = _pickles.STORED
_pickles.pickle_under_fastemb([globals()[name] for name in __all__])
_pickles.keep_old_pickles_opening()


def __getattr__(name: str) -> object:
    """These two need optional packages, so they load on first use."""
    if name not in ("distributed", "integrations"):
        raise AttributeError(f"module 'fastemb' has no attribute {name!r}")
    from importlib import import_module

    return import_module(f"fastemb.{name}")
