"""build_index: from a file of texts to a search, in one call."""

import os
from pathlib import Path
from typing import Unpack

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import switch
from fastemb._base.resources import Resources
from fastemb._encoders.options import LearningKeywords, LearningOptions, VocabularyOptions
from fastemb._encoders.training import Guidance, learn_encoder
from fastemb._input.options import DocumentOptions, Field
from fastemb._input.sources import NO_FILE_OPTIONS, Source
from fastemb._input.stream import Stream
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.index import SentenceIndex, new_index
from fastemb._sentences.index_building import GivenIds, Keeping, open_incoming, require_ids
from fastemb._sentences.kept_texts import KeptTexts, as_plain_lines
from fastemb._sentences.pooler import sentence_blocks

OPTIONS_OF_THE_VOCABULARY = [
    name for name in VocabularyOptions.rules() if name not in DocumentOptions.rules()
]


@checks_keywords
def build_index(
    texts: Source,
    *,
    ids: GivenIds | None = None,
    id_field: Field = None,
    encoder: SentenceEncoder | None = None,
    keep_texts: bool | None = None,
    keywords: bool | None = None,
    **others: Unpack[LearningKeywords],
) -> SentenceIndex:
    """Make a searchable index of texts in one call, by training an encoder on them and encoding them.

    Args:
        texts: The texts, in any form that `Corpus.build` reads.
        ids: An id for each text, all strings or all integers. By default a list's texts get their row
            numbers, and a file's get "file:line".
        id_field: The column that holds the ids, which are then strings.
        encoder: An encoder to use. Nothing is trained then.
        keep_texts: Whether the index holds the texts themselves. By default it does, unless `encoder` is
            given.
        keywords: Whether the index also ranks by keywords (BM25). By default it does, unless `encoder` is
            given.

    Keyword Args:
        dim: As in `train_encoder`.
        epochs: As in `train_encoder`.
        batch_size: As in `train_encoder`.
        learning_rate: As in `train_encoder`.
        temperature: As in `train_encoder`.
        min_count: As in `train_encoder`.
        max_vocab: As in `train_encoder`.

    Returns:
        The index, which holds its encoder.

    Raises:
        ValueError: A column is missing, the ids do not match the texts, or an option of training is given
            together with `encoder`.
        OSError: A file cannot be read.
    """
    options = LearningOptions(may_stay_untrained=True).updated(others)
    vocabulary = VocabularyOptions().updated(others)
    resources = Resources.of(others)
    keeping = Keeping(
        texts=encoder is None if keep_texts is None else switch("keep_texts", keep_texts),
        keywords=encoder is None if keywords is None else switch("keywords", keywords),
    )
    if encoder is not None:
        if not isinstance(encoder, SentenceEncoder):
            raise ArgumentTypeError(
                f"encoder must be a SentenceEncoder (see fastemb.load), not {encoder!r:.60}"
            )
        options.refuse_given("the encoder is given")
        vocabulary.refuse_given("the encoder is given", OPTIONS_OF_THE_VOCABULARY)
    source = Path(texts) if isinstance(texts, str | os.PathLike) and texts != "" else texts
    incoming = open_incoming(source, ids, id_field, NO_FILE_OPTIONS.updated(others))
    if encoder is None:
        # The source is read once, as it may be a pipe or a generator.
        stream = incoming.stream
        lines = (as_plain_lines(block.data, stream) for block in sentence_blocks(stream))
        held = KeptTexts.of(lines, resources.budget.share(0.25))
        require_ids(incoming, len(held), lambda row: bool(held.line(row).strip()))
        resources = resources.share(0.75)
        encoder = learn_encoder(
            Stream(stream.name, held.blocks()), Guidance(), options, vocabulary, resources
        )
        incoming = incoming._replace(stream=Stream(stream.name, held.blocks()))
    return new_index(encoder, incoming, keeping, resources)
