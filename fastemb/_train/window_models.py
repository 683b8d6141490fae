"""Skip-gram and CBOW as methods of a run. They differ in their source of pairs and their defaults."""

from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Options
from fastemb._corpus.corpus import Corpus, as_corpus, ids_of, lexicon_of_text
from fastemb._corpus.text_options import TextKeywords, TextOptions
from fastemb._input.sources import Source
from fastemb._models.vectors import Vectors
from fastemb._optimisers.optimiser import PairSource
from fastemb._tokens.ngrams import NgramScheme, SubwordKeywords, SubwordOptions
from fastemb._tokens.tallies import ids_alone_on_a_line
from fastemb._train.checkpoint import CheckpointOptions, fingerprint
from fastemb._train.layout import Layout
from fastemb._train.mixtures import mixture_of
from fastemb._train.run import LocalRunKeywords, Method, RepeatOptions, Run, RunOptions, resources_of_a_run
from fastemb._train.subword_layout import choose_scheme, layout_to_train
from fastemb._train.tree import TreeLayout, huffman_tree
from fastemb._train.window_pairs import PairKeywords, PairOptions, WindowMeans, WindowPairs, WindowText

_MOST_DEFAULT_EPOCHS = 20


def method_of(
    name: str, pairs: PairSource, options: PairOptions, layout: Layout, ids: NDArray[np.int32]
) -> Method:
    return Method(
        name=name,
        options=options.saved(),
        layout=layout,
        workload=pairs,
        engine=lambda run, rows, _: run.optimiser(pairs, rows.padded),
        data_name="corpus",
        fingerprint=lambda: fingerprint(layout.lexicon.words, [ids]),
    )


class WindowModelKeywords(LocalRunKeywords, PairKeywords, SubwordKeywords, TextKeywords):
    pass


class WindowModel(NamedTuple):
    name: str
    source: type[WindowPairs]
    pairs: PairOptions
    run: RunOptions
    run_with_subwords: RunOptions
    tokens_to_learn: int = 0  # in all epochs; a shorter text gets more of them

    @property
    def defaults(self) -> tuple[Options, ...]:
        return self.run, self.pairs, SubwordOptions(), RepeatOptions(), CheckpointOptions()

    def train(self, source: Corpus | Source, init: Vectors | None, keywords: WindowModelKeywords) -> Vectors:
        """The body of `train_sgns` and `train_cbow`."""
        options = self.pairs.updated(keywords)
        text = TextOptions().updated(keywords)
        resources = resources_of_a_run(keywords)
        ngrams = choose_scheme(SubwordOptions().updated(keywords), init)
        run = Run.of(keywords, init, self.run_defaults(ngrams), self.name)
        with run.holding_checkpoint():
            corpus = as_corpus(source, run.reading(text), resources, init.words if init else ())
            return self.train_on(corpus, run, options, ngrams)

    def run_defaults(self, ngrams: NgramScheme | None) -> RunOptions:
        return self.run_with_subwords if ngrams else self.run

    def sized_for(self, run: Run, tokens: int) -> Run:
        return run.with_epochs_for(self.tokens_to_learn / tokens, _MOST_DEFAULT_EPOCHS)

    def train_on(self, corpus: Corpus, run: Run, options: PairOptions, ngrams: NgramScheme | None) -> Vectors:
        options = options.inheriting(run.inherited).for_counts(corpus.counts)
        text = WindowText.of(ids_of(corpus), corpus.counts, options)
        layout = layout_to_train(lexicon_of_text(corpus), ngrams)
        layout.untrained = ids_alone_on_a_line(text.ids, len(corpus.words), run.threads) == corpus.counts

        def method_for(seed: int) -> Method:
            seeded = replace(options, seed=seed)
            method = method_of(self.name, self.source(text, seeded, layout.bags), seeded, layout, text.ids)
            return replace(method, options=method.options | corpus.options)

        return self.sized_for(run, corpus.token_count).train_all(method_for, options.seed)


def train_on_tree(
    model: WindowModel, corpus: Corpus, run: Run, options: PairOptions, has_noise: bool
) -> Vectors:
    """With hierarchical softmax. The result has no context vectors."""
    text, words = WindowText.of(ids_of(corpus), corpus.counts, options), len(corpus.words)
    tree = huffman_tree(corpus.counts, words * has_noise)
    pairs = mixture_of([(model.source, text)], options, has_noise=has_noise, tree=tree)
    layout = TreeLayout(lexicon_of_text(corpus), words * (1 + has_noise))
    layout.untrained = ids_alone_on_a_line(text.ids, words, run.threads) == corpus.counts
    return run.train(method_of(model.name, pairs, options, layout, text.ids))


SGNS = WindowModel("sgns", WindowPairs, PairOptions(), RunOptions(), RunOptions(learning_rate=0.06))
CBOW = WindowModel(
    "cbow",
    WindowMeans,
    PairOptions(),
    RunOptions(learning_rate=0.05),
    RunOptions(learning_rate=0.05),
    tokens_to_learn=30_000_000,
)


@checks_keywords
def train_sgns(
    source: Corpus | Source, *, init: Vectors | None = None, **keywords: Unpack[WindowModelKeywords]
) -> Vectors:
    """Train word vectors by skip-gram with negative sampling (SGNS).

    Unless they are given, `epochs` is 5 and `learning_rate` is 0.075, or 0.06 with subwords.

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
