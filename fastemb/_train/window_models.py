"""Skip-gram and CBOW as methods of a run. They differ in their source of pairs and their defaults."""

from dataclasses import replace
from typing import NamedTuple

from fastemb._base.option_records import Arguments, Options
from fastemb._base.resources import Resources
from fastemb._corpus.corpus import as_corpus
from fastemb._corpus.reading import ids_of
from fastemb._models.vectors import Vectors
from fastemb._tokens.ngrams import SubwordOptions
from fastemb._train.checkpoint import CheckpointOptions, fingerprint
from fastemb._train.hogwild import Optimiser
from fastemb._train.layout import Layout, Lexicon
from fastemb._train.run import Method, RepeatOptions, Run, RunOptions
from fastemb._train.subword_layout import choose_scheme, layout_of
from fastemb._train.window_pairs import PairOptions, WindowMeans, WindowPairs, WindowText


class WindowModel(NamedTuple):
    name: str
    source: type[WindowPairs]
    pairs: PairOptions
    run: RunOptions
    run_with_subwords: RunOptions

    @property
    def defaults(self) -> tuple[Options, ...]:
        return self.run, self.pairs, SubwordOptions(), RepeatOptions(), CheckpointOptions()

    def method(self, text: WindowText, options: PairOptions, layout: Layout, threads: int) -> Method:
        pairs = self.source(text, options, in_bags=layout.bags is not None)
        return Method(
            name=self.name,
            options=options.saved(),
            layout=layout,
            workload=pairs,
            engine=lambda rows, schedule, _: Optimiser(
                pairs, *rows.padded, rows.dim, schedule, threads, layout.bags
            ),
            data_name="corpus",
            fingerprint=lambda: fingerprint(layout.lexicon.words, [text.ids]),
        )

    def train(self, arguments: Arguments) -> Vectors:
        """Takes the arguments of `train_sgns`."""
        options, resources = self.pairs.updated(arguments), Resources.among(arguments)
        ngrams = choose_scheme(SubwordOptions().updated(arguments), arguments.get("init"))
        run = Run.among(arguments, self.run_with_subwords if ngrams else self.run)
        reading = run.reading(arguments)
        corpus = as_corpus(arguments["source"], reading, resources, run.init.words if run.init else ())
        options = options.for_counts(corpus.counts)
        lexicon = Lexicon(corpus.words, corpus.words, corpus.counts, corpus.tokenizer, corpus.phrases)
        text = WindowText.of(ids_of(corpus), corpus.counts, options)
        layout = layout_of(lexicon, ngrams)

        def method_for(seed: int) -> Method:
            method = self.method(text, replace(options, seed=seed), layout, resources.threads)
            return replace(method, options=method.options | corpus.options)

        return run.train_all(method_for, options.seed)


SGNS = WindowModel("sgns", WindowPairs, PairOptions(), RunOptions(), RunOptions(learning_rate=0.06))
CBOW = WindowModel(
    "cbow", WindowMeans, PairOptions(), RunOptions(learning_rate=0.05), RunOptions(learning_rate=0.05)
)
