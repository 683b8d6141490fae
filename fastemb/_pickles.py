"""This module fixes the names under which our classes pickle.

A pickle is stored data, so those names must outlast any move.
"""

import sys
from collections.abc import Iterable
from types import ModuleType, SimpleNamespace
from typing import Any

from fastemb._corpus import corpus, joining, phrases
from fastemb._counts.sparse_rows import SparseRows
from fastemb._evaluate.comparison import Change, NeighborsOfWords
from fastemb._explicit import trainers
from fastemb._input import stream
from fastemb._models.dense_rows import DenseRows
from fastemb._models.ngram_table import NgramTable
from fastemb._models.ranking import SearchResult
from fastemb._models.sparse_vectors import _CellRows
from fastemb._models.word_model import Neighbor
from fastemb._saved.saveable import Origin
from fastemb._search import index, parts
from fastemb._search.kept_texts import KeptTexts
from fastemb._search.parts import Contents, Ids, Part
from fastemb._search.postings import Postings
from fastemb._search.results import Duplicate, Group, Hit
from fastemb._sentences import encoder, pooler
from fastemb._sentences.encoding import SentenceMatch
from fastemb._tokens import characters, ngrams
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.word_tokenizer import WordTokenizer
from fastemb._train import window_models

# The classes within public objects, and those of results. A class may be renamed, but not its key here.
STORED = SimpleNamespace(
    CellRows=_CellRows,
    Change=Change,
    DenseRows=DenseRows,
    Duplicate=Duplicate,
    Group=Group,
    Hit=Hit,
    IndexContents=Contents,
    IndexIds=Ids,
    IndexPart=Part,
    KeptTexts=KeptTexts,
    Neighbor=Neighbor,
    NeighborsOfWords=NeighborsOfWords,
    NgramScheme=ngrams.NgramScheme,
    NgramTable=NgramTable,
    Origin=Origin,
    PhraseRules=joining.Rules,
    Places=stream.Places,
    Pooler=pooler.Pooler,
    Postings=Postings,
    SearchResult=SearchResult,
    SentenceMatch=SentenceMatch,
    SparseRows=SparseRows,
    UnknownTokens=pooler.Unknown,
)


def pickle_under_fastemb(public: Iterable[Any]) -> None:
    """Make the public classes and functions pickle under `fastemb`, and the others under its `_stored`."""
    for item in filter(callable, public):
        item.__module__ = "fastemb"
    for name, kind in vars(STORED).items():
        kind.__module__ = "fastemb"
        kind.__qualname__ = f"_stored.{name}"


class _OldTokenizer:
    """This stands in for the enum that each older version was before release 0.3.

    A pickle calls it, or takes its one member.
    """

    def __init__(self, version: int) -> None:
        self.FIRST_WORDS = self.SECOND_WORDS = WordTokenizer(version)

    def __call__(self, name: str) -> Tokenizer:
        return self.FIRST_WORDS


def keep_old_pickles_opening() -> None:
    """Register the old names of modules.

    Before release 0.3, a pickle named the module that defined each class and function.
    """
    vars(characters).update(Retired=_OldTokenizer(1), AlsoRetired=_OldTokenizer(2))
    moved = {
        "_models.encoder": encoder,
        "_models.pooler": pooler,
        "_sentences.index": index,
        "_sentences.index_parts": parts,
        "_text": ModuleType("fastemb._text"),
        "_text.characters": characters,
        "_text.corpus": corpus,
        "_text.joining": joining,
        "_text.ngrams": ngrams,
        "_text.phrases": phrases,
        "_text.places": stream,
        "_tokens.places": stream,
        "_train.cbow": window_models,
        "_train.explicit": trainers,
        "_train.sgns": window_models,
    }
    sys.modules.update({f"fastemb.{name}": module for name, module in moved.items()})
