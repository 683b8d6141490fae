"""`train_encoder` makes a SentenceEncoder from texts and what is known about them."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.aligned import aligned_empty
from fastemb._base.errors import OPTION, DataError, OptionError
from fastemb._base.keys import fill_uniformly
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads
from fastemb._corpus.lexicon import Lexicon
from fastemb._encoders.batches import Floats, Planner
from fastemb._encoders.contrast import train_on_pairs
from fastemb._encoders.course import Course
from fastemb._encoders.labels import NO_LABEL, Labels, label_column, label_numbers
from fastemb._encoders.options import (
    DEFAULT_DIM,
    OPTIONS_OF_STEPS,
    LearningKeywords,
    LearningOptions,
    VocabularyOptions,
)
from fastemb._encoders.pairs import Partners, SameLabel, Spans, TextPairs
from fastemb._encoders.scale import sif_a
from fastemb._encoders.spelling import Matrix, Spelling
from fastemb._encoders.start import Init, Start, sif_weights, start_from, vectors_in
from fastemb._encoders.teacher import Regression, Targets, Teacher, open_teacher
from fastemb._encoders.texts import FEWEST_TEXTS, Texts, read_texts, require_enough, require_one_each
from fastemb._input.mistakes import refuse_file_names, refuse_rows
from fastemb._input.other_columns import OtherColumn, TextColumn
from fastemb._input.sources import Source, open_source
from fastemb._input.table_texts import Extras
from fastemb._models.vectors import vectors_of, with_ngrams
from fastemb._saved.planned import ModelSize, require_room_for
from fastemb._sentences.digests import LEARNED_LABELS, digests_of_ids
from fastemb._sentences.encoder import SentenceEncoder, taught_texts, trained_encoder
from fastemb._tokens.keys import Keys
from fastemb._tokens.tokenizer import tokenizer_of
from fastemb._train.continuing import reading_like

_ADVICE_FOR_ROWS = f"pass one column as the texts, and another as {OPTION.partners} or {OPTION.labels}"
_FIRST_LENGTH = 1.0  # of a word that starts at random


class Guidance(NamedTuple):
    """The guidance is what the caller has beside the texts."""

    labels: Labels | None = None
    partners: Source | int | None = None
    teacher: Teacher | None = None
    init: Init | None = None


class _Data(NamedTuple):
    lexicon: Lexicon
    texts: Texts
    labels: NDArray[np.int32] | None
    partners: Texts | None


class _Learned(NamedTuple):
    parameters: Matrix
    start: Start | None
    options: SavedOptions
    losses: list[float]


def _read(
    texts: Source, labels: Labels | None, partners: Any, options: VocabularyOptions, resources: Resources
) -> _Data:
    """Read the texts, with the labels or the partners of their table in the same pass."""
    of_labels = label_column(labels)
    numbers = None if labels is None or of_labels else label_numbers(labels)  # a bad list is refused at once
    texts = refuse_rows(texts, _ADVICE_FOR_ROWS, has_prepared_tokens=options.splitter.takes_prepared_text)
    with ExitStack() as held:
        columns: list[OtherColumn] = [of_labels] if of_labels else []
        if isinstance(partners, str | int):
            partners = held.enter_context(TextColumn("partners", partners, resources.budget.share(0.1)))
            columns.append(partners)
        elif partners is not None:
            partners = open_source(refuse_file_names(partners))
        stream = open_source(refuse_file_names(texts), options, Extras(columns=columns))
        lexicon, (own, *others) = read_texts(stream, partners, options, resources)
    if of_labels:
        numbers = label_numbers(of_labels)
    if numbers is not None:
        require_one_each(len(numbers), "labels", own.size)
    if others:
        require_one_each(others[0].size, "partners", own.size)
        if np.array_equal(own.stops, others[0].stops) and np.array_equal(own.ids, others[0].ids):
            raise DataError(
                f"each text is its own partner; set {OPTION.field} to the column of the other texts"
            )
    return _Data(lexicon, own, numbers, others[0] if others else None)


def _sources_of(data: _Data, may_stay_untrained: bool) -> list[TextPairs]:
    """Return the sources of pairs, with the leading one first.

    Texts without a label or a partner teach by their spans, if there are enough.
    """
    leading: TextPairs
    if data.labels is not None:
        leading = SameLabel(data.texts, data.labels)
        others = Spans(data.texts.picked(data.labels == NO_LABEL))
    elif data.partners is not None:
        leading = Partners(data.texts, data.partners)
        others = Spans(data.texts.picked(data.partners.lengths == 0))
    else:
        leading = Spans(data.texts)
        if not may_stay_untrained:
            require_enough(leading.size, "with two words or more")
        return [leading]
    return [leading, others] if others.size >= FEWEST_TEXTS else [leading]


def _first_parameters(spelling: Spelling, dim: int, base: Matrix | None, seed: int, threads: int) -> Matrix:
    """Return the parameters from which training starts.

    Random rows make words as unlike as their spellings. A word with a vector from `init` needs none.
    """
    parameters = aligned_empty(len(spelling.sizes), dim)
    fill_uniformly(parameters, seed, np.sqrt(dim / 12) / _FIRST_LENGTH, threads)
    scales = 1 / np.sqrt(spelling.sizes)
    if base is not None:
        scales[: len(base)] *= ~base.any(axis=1)
        scales[len(base) :] = 0
    parameters *= scales[:, None]
    return parameters


def _from_pairs(
    data: _Data,
    spelling: Spelling,
    dim: int,
    weights: Floats,
    start: Start | None,
    options: LearningOptions,
    resources: Resources,
) -> _Learned:
    sources = _sources_of(data, options.may_stay_untrained)
    base = None if start is None else start.rows[: len(weights)]
    parameters = _first_parameters(spelling, dim, base, options.seed, resources.threads)
    if sources[0].size < FEWEST_TEXTS:
        return _Learned(parameters, start, {"learned_from": "nothing"}, [])
    leading = Course.of(sources[0], options)
    courses = [leading, *(Course.of(source, options, leading.epochs) for source in sources[1:])]
    planner = Planner(weights, spelling.bags, len(parameters), options.seed)
    losses = train_on_pairs(parameters, base, planner, courses, resources)
    saved = options.saved(("batch_size", "seed")) | {
        "learned_from": leading.source.name,
        "epochs": leading.epochs,
        "learning_rate": leading.learning_rate,
        "temperature": leading.temperature,
    }
    of_epochs = [float(part.mean()) for part in np.array_split(losses, leading.epochs)]
    return _Learned(parameters, start, saved, of_epochs)


def _from_teacher(
    data: _Data,
    spelling: Spelling,
    targets: Targets,
    weights: Floats,
    start: Start | None,
    resources: Resources,
) -> _Learned:
    require_one_each(len(targets.has_vector), "rows of the teacher", data.texts.size)
    require_enough(
        int((targets.has_vector & (data.texts.lengths > 0)).sum()), "with a word and a teacher's vector"
    )
    regression = Regression(data.texts, weights, targets, resources)
    base = None
    if start is not None:
        turn = regression.map_from(start.rows[: len(weights)])
        with blas_threads(1):
            start = start._replace(rows=start.rows @ turn)
        base = start.rows[: len(weights)]
    return _Learned(regression.solve(spelling, base), start, {"learned_from": "teacher"}, [])


def _reading_options(options: VocabularyOptions, init: Init | None) -> Any:
    """Return the options for reading, with the tokenizer and the phrases of `init`."""
    if init is None:
        return options
    if isinstance(init, SentenceEncoder):
        options.refuse_given("an encoder as init brings its own", ["phrases"])
        tokenizer = tokenizer_of(init)
        if "tokenizer" in options.given and options.tokenizer != init.tokenizer:
            raise OptionError(f"{OPTION.tokenizer} is {options.tokenizer!r}, but init has {init.tokenizer!r}")
        return replace(
            options, tokenizer=init.tokenizer, earlier_tokenizer=tokenizer, phrases=init.vectors.phrases
        )
    return reading_like(init, None, options)


def _taught(data: _Data, init: Init | None, reading: VocabularyOptions) -> Keys | None:
    """Return the digests of the texts whose labels or partners this run or `init` has learned.

    Return None unless all of them are known.
    """
    earlier = taught_texts(init) if isinstance(init, SentenceEncoder) else None
    if data.labels is not None:
        is_taught = data.labels != NO_LABEL
    elif data.partners is not None:
        is_taught = data.partners.lengths > 0
    else:
        return earlier
    words = data.lexicon.words
    if init is not None:
        # A word that was left out here may come back with init's, and would change its texts' digests.
        may_lack_words = reading.min_count > 1 or len(words) == reading.max_vocab
        if may_lack_words or (earlier is None and vectors_in(init).options.get(LEARNED_LABELS)):
            return None
    sides = [data.texts] if data.partners is None else [data.texts, data.partners]
    digests = [digests_of_ids(words, side.ids, side.starts)[is_taught] for side in sides]
    return np.unique(np.concatenate(digests if earlier is None else [earlier, *digests]))


def _encoder_of(
    learned: _Learned,
    lexicon: Lexicon,
    spelling: Spelling,
    weights: Floats,
    a: float,
    taught: Keys | None,
    resources: Resources,
) -> SentenceEncoder:
    rows = spelling.words_of(learned.parameters, resources.threads)
    start = learned.start
    if start is None:
        table = spelling.table_of(learned.parameters)
    else:
        rows, table = start.finished(rows + start.rows[: len(rows)], resources)
        lexicon = start.lexicon
        weights = start.weights
    vectors = with_ngrams(vectors_of(lexicon, rows, None), table)
    vectors.options = {"method": "encoder", "dim": vectors.dim} | learned.options | table.scheme.saved()
    vectors.losses = learned.losses
    return trained_encoder(
        vectors, weights, {"a": a, "learned_from": learned.options["learned_from"]}, taught
    )


@checks_keywords
def train_encoder(
    texts: Source,
    *,
    labels: Labels | None = None,
    partners: Source | int | None = None,
    teacher: Teacher | None = None,
    init: Init | None = None,
    **keywords: Unpack[LearningKeywords],
) -> SentenceEncoder:
    """Train words and n-grams so that their weighted mean is a good vector for a text.

    Without `labels`, `partners` or `teacher`, a span of each text learns to find the rest of that text. The
    same seed gives the same bytes on any number of threads.

    Args:
        texts: Ten texts or more, in any form that `Corpus.build` reads.
        labels: A label for each text, as a list or as the name of a column. Texts then learn to find others
            with their label. A text may lack its label.
        partners: A text for each text, such as its answer, as a list or as the name of a column. Each text
            then learns to find its partner. A text may lack its partner.
        teacher: Another model's vector of each text, as an array or a .npy file. The encoder then learns to
            imitate that model.
        init: Word vectors or an encoder to start from. Its words are kept even if the texts lack them.

    Keyword Args:
        dim: The length of the vectors. The default is 256, or that of the teacher or of `init`.
        epochs: The number of passes. By default there are enough for 100,000 pairs, or 50,000 with labels,
            but at most 80. From 10,000 to 100,000 texts there are 12, and beyond that fewer, down to 2. Spans
            get at most one pass for every three words of an average text.
        batch_size: The number of pairs in a batch, 256 by default. The other pairs of a batch serve as the
            wrong answers.
        learning_rate: AdaGrad's rate at the start, from which it falls to 0. The default is 0.4 for spans,
            and otherwise 0.3.
        temperature: That of the softmax. A lower one attends more to the closest wrong answers. The default
            is 0.25 for spans and otherwise 0.15, and falls to 0.1 between 10,000 and 100,000 texts, or labels
            if there are any.
        min_count: Rarer words are not trained, and are later composed from their n-grams. The default is 1.
        max_vocab: The same holds for all but this many of the most frequent words. The default is 100,000.

    Returns:
        An encoder that gives vectors of length 1.

    Raises:
        ValueError: There are too few texts, or the labels, partners or teacher's rows do not match them. A
            teacher is learned by a regression, so `epochs`, `batch_size`, `learning_rate` and `temperature`
            are refused with one.
        OSError: A file cannot be read.
    """
    options = LearningOptions().updated(keywords)
    reading = VocabularyOptions().updated(keywords)
    return learn_encoder(
        texts, Guidance(labels, partners, teacher, init), options, reading, Resources.of(keywords)
    )


def learn_encoder(
    texts: Any, guidance: Guidance, options: LearningOptions, reading: VocabularyOptions, resources: Resources
) -> SentenceEncoder:
    labels, partners, teacher, init = guidance
    if sum(source is not None for source in (labels, partners, teacher)) > 1:
        raise OptionError(
            f"choose one of {OPTION.labels}, {OPTION.partners} and {OPTION.teacher}; for a second, "
            f"train on with {OPTION.init}"
        )
    old_dim = None if init is None else vectors_in(init).dim
    targets = None
    if teacher is not None:
        options.refuse_given("a teacher is learned by a regression, not in steps", OPTIONS_OF_STEPS)
        targets = Targets(open_teacher(teacher), options.dim, resources)
    elif old_dim and options.dim not in (None, old_dim):
        raise OptionError(f"{OPTION.dim} is {options.dim}, but init has dim {old_dim}")
    dim = targets.dim if targets else old_dim or options.dim or DEFAULT_DIM

    data = _read(texts, labels, partners, _reading_options(reading, init), resources)
    words = data.lexicon.words
    assert data.lexicon.counts is not None
    a = sif_a(1 if targets or data.labels is not None else data.texts.size)
    start = None if init is None else start_from(init, data.lexicon, a)
    all_words = words if start is None else start.lexicon.words
    require_room_for(ModelSize(len(all_words), sum(map(len, all_words)), dim))
    spelling = Spelling(data.lexicon, dim)
    weights = sif_weights(data.lexicon.counts, a) if start is None else start.weights[: len(words)]
    if targets:
        learned = _from_teacher(data, spelling, targets, weights, start, resources)
    else:
        learned = _from_pairs(data, spelling, dim, weights, start, options, resources)
    has_labels = labels is not None or partners is not None
    if has_labels or (init is not None and vectors_in(init).options.get(LEARNED_LABELS)):
        learned.options[LEARNED_LABELS] = True
    return _encoder_of(learned, data.lexicon, spelling, weights, a, _taught(data, init, reading), resources)
