"""This module trains skip-gram and CBOW, which differ in their source of pairs and their defaults."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Options, SavedOptions
from fastemb._corpus.corpus import Corpus, as_corpus, ids_of, lexicon_of_text
from fastemb._corpus.text_options import TextKeywords, TextOptions
from fastemb._input.sources import Source
from fastemb._models.vectors import Vectors
from fastemb._optimisers.optimiser import PairSource
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._tokens.ngrams import NgramScheme, SubwordKeywords, SubwordOptions
from fastemb._tokens.tallies import ids_alone_on_a_line
from fastemb._train.checkpoint import CheckpointOptions, fingerprint
from fastemb._train.epochs import Engine
from fastemb._train.layout import Layout
from fastemb._train.mixtures import mixture_of
from fastemb._train.parameters import Parameters
from fastemb._train.request import LocalRunKeywords, RepeatOptions, RunOptions, RunRequest, resources_of_a_run
from fastemb._train.run import Method, Repeats, Run, optimiser_of
from fastemb._train.subword_layout import choose_scheme, layout_to_train
from fastemb._train.tree import TreeLayout, huffman_tree
from fastemb._train.window_pairs import PairKeywords, PairOptions, WindowMeans, WindowPairs, WindowText


@dataclass
class WindowMethod(Method):
    """This method trains on pairs from the windows of the text `ids`."""

    name: str
    workload: PairSource
    options: SavedOptions
    layout: Layout
    ids: NDArray[np.int32]

    def engine(
        self, parameters: Parameters, position: Position, schedule: Schedule, deterministic: bool
    ) -> Engine:
        return optimiser_of(self.workload, parameters, schedule, deterministic)

    def fingerprint(self) -> int:
        return fingerprint(self.layout.lexicon.words, [self.ids])


class WindowModelKeywords(LocalRunKeywords, PairKeywords, SubwordKeywords, TextKeywords):
    pass


class WindowModel(NamedTuple):
    name: str
    source: type[WindowPairs]
    pairs: PairOptions
    run: RunOptions
    run_with_subwords: RunOptions
    tokens_to_learn: int  # in all epochs; a shorter text gets more of them
    most_default_epochs: int

    @property
    def defaults(self) -> tuple[Options, ...]:
        return self.run, self.pairs, SubwordOptions(), RepeatOptions(), CheckpointOptions()

    def train(self, source: Corpus | Source, init: Vectors | None, keywords: WindowModelKeywords) -> Vectors:
        """Check the keywords, read the text, settle the options and train."""
        options = self.pairs.updated(keywords)
        text = TextOptions().updated(keywords)
        resources = resources_of_a_run(keywords)
        ngrams = choose_scheme(SubwordOptions().updated(keywords), init)
        request = RunRequest.of(keywords, init, self.run_defaults(ngrams), self.name)
        with request.holding_checkpoint():
            corpus = as_corpus(source, request.reading(text), resources, init.words if init else ())
            run, options = self.settle(request, options, corpus.counts)
            return self.train_on(corpus, run, options, ngrams)

    def run_defaults(self, ngrams: NgramScheme | None) -> RunOptions:
        return self.run_with_subwords if ngrams else self.run

    def settle(
        self, request: RunRequest, options: PairOptions, counts: NDArray[np.int64]
    ) -> tuple[Run, PairOptions]:
        """Return the final options for a text whose words have these counts."""
        epochs = request.suitable_epochs(self.tokens_to_learn / int(counts.sum()), self.most_default_epochs)
        return request.settle(epochs=epochs), options.inheriting(request.inherited).for_counts(counts)

    def train_on(self, corpus: Corpus, run: Run, options: PairOptions, ngrams: NgramScheme | None) -> Vectors:
        """Train on a text that is read, with options that are settled."""
        text = WindowText.of(ids_of(corpus), corpus.counts, options)
        layout = layout_to_train(lexicon_of_text(corpus), ngrams)
        layout.untrained = ids_alone_on_a_line(text.ids, len(corpus.words), run.threads) == corpus.counts
        repeats = Repeats(run, options.seed)
        for number, seed in repeats.seeds.items():
            seeded = replace(options, seed=seed)
            pairs = self.source(text, seeded, layout.bags)
            method = WindowMethod(self.name, pairs, seeded.saved() | corpus.options, layout, text.ids)
            repeats.add(run.train(method, number))
        return repeats.result()


def train_on_tree(
    model: WindowModel, corpus: Corpus, run: Run, options: PairOptions, has_noise: bool
) -> Vectors:
    """Train with hierarchical softmax. The result has no context vectors."""
    text, words = WindowText.of(ids_of(corpus), corpus.counts, options), len(corpus.words)
    tree = huffman_tree(corpus.counts, words * has_noise)
    pairs = mixture_of([(model.source, text)], options, has_noise=has_noise, tree=tree)
    layout = TreeLayout(lexicon_of_text(corpus), words * (1 + has_noise))
    layout.untrained = ids_alone_on_a_line(text.ids, words, run.threads) == corpus.counts
    return run.train(WindowMethod(model.name, pairs, options.saved(), layout, text.ids))


SGNS = WindowModel(
    "sgns",
    WindowPairs,
    PairOptions(),
    RunOptions(),
    RunOptions(learning_rate=0.06),
    tokens_to_learn=45_000_000,
    most_default_epochs=15,
)
CBOW = WindowModel(
    "cbow",
    WindowMeans,
    PairOptions(),
    RunOptions(learning_rate=0.05),
    RunOptions(learning_rate=0.05),
    tokens_to_learn=30_000_000,
    most_default_epochs=20,
)


@checks_keywords
def train_sgns(
    source: Corpus | Source, *, init: Vectors | None = None, **keywords: Unpack[WindowModelKeywords]
) -> Vectors:
    """Train word vectors by skip-gram with negative sampling (SGNS).

    Unless they are given, `learning_rate` is 0.075, or 0.06 with subwords, and `epochs` follows the text. It
    is 5 from nine million words on, and up to 15 for fewer.

    Args:
        source: A `Corpus`, or anything that `Corpus.build` reads, such as the path of a text file.
        init: A model to continue training from. Its options then take the place of the defaults, and
            `learning_rate` is 0.02.

    Returns:
        The word vectors, with their context vectors and the loss of each epoch.

    Raises:
        ValueError: The text is unusable, as when no word reaches `min_count`, or an option is out of range.
        OSError: The text cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged. A lower `learning_rate` helps.
        MemoryError: The model is known not to fit in memory.
    """
    return SGNS.train(source, init, keywords)


@checks_keywords
def train_cbow(
    source: Corpus | Source, *, init: Vectors | None = None, **keywords: Unpack[WindowModelKeywords]
) -> Vectors:
    """Train word vectors by CBOW, in which the mean of a window's words predicts its centre.

    Unless they are given, `learning_rate` is 0.05 and `epochs` follows the text. It is 5 from six million
    words on, and up to 20 for fewer.

    Args:
        source: A `Corpus`, or anything that `Corpus.build` reads, such as the path of a text file.
        init: A model to continue training from, as in `train_sgns`.

    Returns:
        The word vectors, with their context vectors and the loss of each epoch.

    Raises:
        ValueError: The text is unusable, or an option is out of range.
        OSError: The text cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged. A lower `learning_rate` helps.
        MemoryError: The model is known not to fit in memory.
    """
    return CBOW.train(source, init, keywords)
