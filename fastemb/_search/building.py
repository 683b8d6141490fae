"""`build_index` leads from a source of texts to a search in one call."""

from typing import Unpack

from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import switch
from fastemb._base.resources import Resources
from fastemb._encoders.options import LearningKeywords, LearningOptions, VocabularyOptions
from fastemb._encoders.training import Guidance, learn_encoder
from fastemb._input.options import DocumentOptions, Field
from fastemb._input.other_columns import ValueColumn
from fastemb._input.sources import Source
from fastemb._input.stream import Stream
from fastemb._search.folding import DEFAULT_LANGUAGE, checked_language
from fastemb._search.ids import GivenIds
from fastemb._search.incoming import Encoded, Incoming, encode_for_index
from fastemb._search.index import SentenceIndex
from fastemb._search.index_file import IndexSettings, remembered_reading
from fastemb._search.kept_texts import KeptTexts
from fastemb._search.parts import Contents
from fastemb._search.terms import WordTerms
from fastemb._sentences.encoder import SentenceEncoder, encoding_of, use_for_indexing
from fastemb._sentences.pooler import sentence_blocks

_SHARE_FOR_HELD_TEXTS = 0.25  # of the memory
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
    language: str | None = DEFAULT_LANGUAGE,
    **others: Unpack[LearningKeywords],
) -> SentenceIndex:
    """Make a searchable index of texts in one call, by training an encoder on them and encoding them.

    Args:
        texts: The texts, in any form that `Corpus.build` reads.
        ids: An id for each text, all strings or all integers. By default a list's texts get their row
            numbers, and a file's get "file:line".
        id_field: The column that holds the ids. They are integers if the column has that type, and else
            strings.
        encoder: An encoder to use. Nothing is trained then.
        keep_texts: Whether the index holds the texts themselves. By default it does, unless `encoder` is
            given.
        keywords: Whether the index also ranks by keywords (BM25). By default it does, unless `encoder` is
            given.
        language: The language by which keywords are stemmed, such as "german". The default is "english", and
            None stems nothing.

    Keyword Args:
        dim: As in `train_encoder`.
        epochs: As in `train_encoder`.
        batch_size: As in `train_encoder`.
        learning_rate: As in `train_encoder`.
        temperature: As in `train_encoder`.
        min_count: Rarer words get no trained row. By default hashes get none, and nor do the words that occur
            once, if there are more than 1,000 different words. Keywords find them all the same.
        max_vocab: As in `train_encoder`.

    Returns:
        The index, which holds its encoder.

    Raises:
        ValueError: A column is missing, the ids do not match the texts, or an option of training is given
            together with `encoder`.
        OSError: A file cannot be read.
    """
    options = LearningOptions(may_stay_untrained=True).updated(others)
    vocabulary = VocabularyOptions(leaves_codes_to_keywords=True).updated(others)
    resources = Resources.of(others)
    owns_encoder = encoder is None
    has_texts = owns_encoder if keep_texts is None else switch("keep_texts", keep_texts)
    has_keywords = owns_encoder if keywords is None else switch("keywords", keywords)
    language = checked_language("language", language)
    if not has_keywords and language != DEFAULT_LANGUAGE:
        raise OptionError(f"{OPTION.language} cannot be used here: it goes with {OPTION.keywords}")
    id_column = None if id_field is None else ValueColumn("id_field", id_field)
    settings = IndexSettings(
        owns_encoder=owns_encoder,
        reading=remembered_reading(vocabulary),
        id_field=id_column.field if id_column else None,
        word_terms=WordTerms(language) if has_keywords else None,
    )

    def encoded_by(encoder: SentenceEncoder, stream: Stream, resources: Resources) -> Encoded:
        encoding = encoding_of(encoder)
        keeping = settings.keeping(encoding, has_texts=has_texts, has_keywords=has_keywords)
        return encode_for_index(encoding, stream, keeping, resources)

    if encoder is None:
        incoming = Incoming(texts, ids, id_column, vocabulary, vocabulary.splitter)
        name = incoming.stream.name
        # The texts are held, as they are needed twice and the source may be a pipe or a generator.
        held = _held(incoming.stream, resources)
        text_ids = incoming.ids(len(held), lambda row: bool(held.line(row).strip()))
        resources = resources.share(1 - _SHARE_FOR_HELD_TEXTS)
        encoder = learn_encoder(Stream(name, held.blocks()), Guidance(), options, vocabulary, resources)
        encoder = encoder.compact(dtype="int8")
        encoded = encoded_by(encoder, Stream(name, held.blocks()), resources)
    else:
        _require_given_encoder(encoder, options, vocabulary)
        incoming = Incoming(texts, ids, id_column, vocabulary, encoding_of(encoder).tokenizer)
        encoded = encoded_by(encoder, incoming.stream, resources)
        text_ids = incoming.ids(len(encoded.matrix), encoded.has_vector)

    part = encoded.with_ids(text_ids)
    if not part.size and not incoming.has_own_ids:
        raise DataError(f"{incoming.stream.name} holds no texts to index")
    next_number = part.size if text_ids.values is None else None
    return SentenceIndex(
        _encoder=encoder,
        _contents=Contents.of(part, next_number, has_keywords=has_keywords),
        _settings=settings,
    )


def _held(stream: Stream, resources: Resources) -> KeptTexts:
    lines = (stream.as_plain_lines(block.data) for block in sentence_blocks(stream))
    return KeptTexts.of(lines, resources.budget.share(_SHARE_FOR_HELD_TEXTS))


def _require_given_encoder(encoder: object, options: LearningOptions, vocabulary: VocabularyOptions) -> None:
    if not isinstance(encoder, SentenceEncoder):
        raise ArgumentTypeError(f"encoder must be a SentenceEncoder (see fastemb.load), not {encoder!r:.60}")
    options.refuse_given("the encoder is given")
    vocabulary.refuse_given("the encoder is given", OPTIONS_OF_THE_VOCABULARY)


use_for_indexing(build_index)
