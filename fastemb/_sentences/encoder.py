"""A SentenceEncoder gives weighted averages of word vectors, less their common components."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import all_finite
from fastemb._base.atomic import PathLike
from fastemb._base.cached import cached
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.options import switch, whole
from fastemb._base.outputs import Output, require_apart, require_replaceable
from fastemb._base.resources import Pace, Resources
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrases import Phrases
from fastemb._input.mistakes import refuse_file_names
from fastemb._input.options import Field
from fastemb._input.sources import NO_FILE_OPTIONS, Source, open_source
from fastemb._models.vectors import (
    Vectors,
    dense_rows_of,
    ngrams_of,
    read_saved_vectors,
    require_dense,
    saved_parts,
    vectors_of,
    with_ngrams,
)
from fastemb._saved.container import Container, SavedContents
from fastemb._saved.layout import Tensors
from fastemb._saved.saveable import Saveable
from fastemb._sentences.encoder_options import (
    ENCODER_VERSION,
    UNKNOWN,
    EncoderKeywords,
    EncoderOptions,
    EncodingKeywords,
    IndexingKeywords,
)
from fastemb._sentences.encoding import Encoding, SentenceMatch
from fastemb._sentences.fitting import fit_pooler
from fastemb._sentences.matching import CASES, Matcher
from fastemb._sentences.npy import NPY_ARRAY, write_rows
from fastemb._sentences.pooler import Pooler, Unknown
from fastemb._sentences.weighting import rare_length
from fastemb._tokens.keys import Keys
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import (
    DEFAULT_TOKENIZER,
    TokenizerAttribute,
    describe_tokenizer,
    saved_tokenizer,
    tokenizer_named,
    tokenizer_of,
)


class SentenceEncoder(Saveable):
    """An encoder turns each text into one vector. Make one with `train_encoder` or `SentenceEncoder.fit`.

    Attributes:
        vectors (Vectors): The word vectors that it averages. After `whiten`, these are the whitened ones.
        tokenizer (str): The name of the tokenizer.
        options (dict): How the encoder was made.
    """

    saved_kind = "sentence_encoder"
    tokenizer = TokenizerAttribute()
    _build_index: ClassVar[Callable[..., Any]]  # see `use_for_indexing`
    _version = 1  # that of a pickle which has none
    _taught: Keys | None = None  # the digests of the texts whose labels or partners it has learned

    def __init__(
        self,
        *,
        _vectors: Vectors,
        _pooler: Pooler,
        _tokenizer: Tokenizer | None,
        _options: SavedOptions,
        _version: int,
        _taught: Keys | None = None,
    ) -> None:
        self.vectors = _vectors
        self.tokenizer = _tokenizer
        self.options = _options
        self._pooler = _pooler
        self._version = _version
        self._taught = _taught

    @property
    def dim(self) -> int:
        """A text's vector has this many numbers."""
        return self.vectors.dim

    @property
    def weights(self) -> NDArray[np.float32]:
        """This array has the weight of each word of `vectors`."""
        return self._pooler.weights

    @property
    def components(self) -> NDArray[np.float32]:
        """This matrix has a row for each common direction that is removed from the means."""
        return self._pooler.components

    @cached
    def _encoding(self) -> Encoding:
        tokenizer = tokenizer_of(self) or DEFAULT_TOKENIZER
        looks_twice = not self.options.get("exact_tokens", True)
        matcher = Matcher(
            self.vectors.words, tokenizer, self.options["case"], self.vectors.phrases, looks_twice=looks_twice
        )
        return Encoding(matcher, self._pooler, tokenizer)

    def __repr__(self) -> str:
        return f"<SentenceEncoder: {self.options.get('method')}, {len(self.vectors):,} words, dim {self.dim}>"

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Share the read-only arrays, so that scikit-learn's `clone` does not copy a large encoder."""
        twin = copy.copy(self)
        twin.vectors = copy.deepcopy(self.vectors, memo)
        twin.options = copy.deepcopy(self.options, memo)
        return twin

    def __getstate__(self) -> dict[str, object]:
        """Leave out the table of words, as the hash function may differ between releases."""
        return {name: value for name, value in vars(self).items() if name != "_encoding"}

    @staticmethod
    @checks_keywords
    def fit(
        vectors: Vectors,
        texts: Source,
        **keywords: Unpack[EncoderKeywords],
    ) -> "SentenceEncoder":
        """Make an encoder from word vectors, by default with SIF (Arora, Liang and Ma, 2017).

        Args:
            vectors: Dense word vectors.
            texts: A sample of the sentences to come, in any form that `Corpus.build` reads.

        Keyword Args:
            normalize: Give vectors of length 1. It is off by default.
            tokenizer: "words" or "whitespace". The default is the tokenizer of `vectors`, or else "words".
            case: For vectors that have words in several cases. With "match", the default, a token finds its
                own case. With "fold" it always finds the lower case.

        Returns:
            The encoder, which holds the word vectors.

        Raises:
            ValueError: The method needs word frequencies and has none, no text has a known word, or an option
                does not apply to the method.
            TypeError: `vectors` are not dense `Vectors`.
            OSError: A file cannot be read.
        """
        require_dense(vectors, "a SentenceEncoder")
        chosen = EncoderOptions().updated(keywords)
        resources = Resources.of(keywords)
        chosen.component_count(vectors.dim)  # checks it before any text is read
        chosen = replace(chosen, unknown=chosen.way_for_unknown(vectors))
        tokenizer = tokenizer_named(
            chosen.tokenizer or vectors.tokenizer or DEFAULT_TOKENIZER.name, tokenizer_of(vectors)
        )
        if tokenizer.takes_prepared_text:
            chosen.refuse_given(f"the {tokenizer.name} tokenizer changes nothing", ["case"])
        stream = open_source(refuse_file_names(texts), NO_FILE_OPTIONS.updated(keywords))

        # A caller who asks for such a tokenizer has prepared these very texts.
        is_exact = chosen.tokenizer is not None and tokenizer.takes_prepared_text
        matcher = Matcher(vectors.words, tokenizer, chosen.case, vectors.phrases, looks_twice=not is_exact)
        vectors, pooler, options = fit_pooler(vectors, stream, matcher, tokenizer, chosen, resources)
        options["exact_tokens"] = is_exact
        encoder = SentenceEncoder(
            _vectors=vectors, _pooler=pooler, _tokenizer=tokenizer, _options=options, _version=ENCODER_VERSION
        )
        encoder._encoding = Encoding(matcher, pooler, tokenizer)
        return encoder

    @checks_keywords
    def encode(
        self,
        texts: Source,
        **keywords: Unpack[EncodingKeywords],
    ) -> NDArray[np.float32]:
        """Turn texts into vectors.

        Args:
            texts: The texts, in any form that `Corpus.build` reads. A bare string names a file.

        Returns:
            A float32 array with a row for each text. A text without tokens gives zeros. With
            `unknown="skip"`, so does a text without a known word.

        Raises:
            TypeError: `texts` is a string that names no file. For one text, pass `[text]`.
            ValueError: A file cannot be decoded, or a text is longer than 20 MB.
            OSError: A file cannot be read.
        """
        reading = NO_FILE_OPTIONS.updated(keywords) if keywords else NO_FILE_OPTIONS
        return self._encoding.encode(texts, reading, keywords.get("threads"), keywords.get("progress", False))

    @checks_keywords
    def encode_to_file(
        self,
        texts: Source,
        path: PathLike,
        *,
        overwrite: bool = False,
        **keywords: Unpack[EncodingKeywords],
    ) -> int:
        """Write the rows of `encode` to a .npy file, without holding them all in memory.

        Args:
            texts: The texts, as for `encode`.
            path: The file to write.
            overwrite: Also replace a file of another kind.

        Returns:
            The number of rows.

        Raises:
            ValueError: The texts are unusable, as in `encode`.
            OSError: A file cannot be read or written, or may be replaced only with `overwrite`.
        """
        stream = open_source(texts, NO_FILE_OPTIONS.updated(keywords))
        require_apart([path], stream.files)
        require_replaceable([Output(path, NPY_ARRAY)], overwrite=overwrite)
        with self._encoding.blocks(stream, Pace.of(keywords)) as encoded:
            return write_rows(path, (rows for _, rows in encoded), self.dim)

    @checks_keywords
    def coverage(
        self,
        texts: Source,
        **keywords: Unpack[EncodingKeywords],
    ) -> NDArray[np.float64]:
        """Measure how much of each text the vocabulary covers.

        Args:
            texts: The texts, as for `encode`.

        Returns:
            For each text, the share of its tokens that are in the vocabulary. It is 0 if it has no token.

        Raises:
            ValueError: The texts are unusable, as in `encode`.
            OSError: A file cannot be read.
        """
        stream = open_source(texts, NO_FILE_OPTIONS.updated(keywords))
        return self._encoding.coverage(stream, Pace.of(keywords))

    @checks_keywords
    def nearest(
        self,
        query: str,
        texts: Source,
        *,
        k: int = 10,
        **keywords: Unpack[EncodingKeywords],
    ) -> list[SentenceMatch]:
        """Find the texts that are most like one query, in a single pass and without an index.

        Args:
            query: The text to look for.
            texts: The texts to search, as for `encode`.
            k: The number of texts to return.

        Returns:
            Named tuples (row, text, score), best first. `row` counts the texts from 0, and the score is the
            cosine.

        Raises:
            ValueError: The texts are unusable, as in `encode`.
            OSError: A file cannot be read.
        """
        stream = open_source(texts, NO_FILE_OPTIONS.updated(keywords))
        return self._encoding.nearest(query, stream, whole("k", k), Pace.of(keywords))

    @checks_keywords
    def index(
        self,
        texts: Source,
        ids: Iterable[str] | Iterable[int] | None = None,
        *,
        id_field: Field = None,
        keep_texts: bool = False,
        keywords: bool = False,
        language: str | None = "english",
        **others: Unpack[IndexingKeywords],
    ) -> Any:
        """Encode texts once, to search them many times. This is `build_index` with this encoder.

        Args:
            texts: The texts, as for `encode`.
            ids: An id for each text, all strings or all integers. By default a list's texts get their row
                numbers, and a file's get "file:line".
            id_field: The column that holds the ids, as in `build_index`.
            keep_texts: Let the index hold the texts themselves.
            keywords: Let the index also rank by keywords (BM25).
            language: The language by which those are stemmed, as in `build_index`.

        Returns:
            The `SentenceIndex`, which holds this encoder.

        Raises:
            ValueError: A column is missing, or the ids do not match the texts.
            OSError: A file cannot be read.
        """
        keeping = {"keep_texts": switch("keep_texts", keep_texts), "keywords": switch("keywords", keywords)}
        return self._build_index(
            texts, ids=ids, id_field=id_field, encoder=self, language=language, **keeping, **others
        )

    def warm_up(self) -> None:
        """Compile or load every kernel that a text can need, here or in an index, so that no query waits.

        It also tests the checksums of a large file, which the first query would otherwise wait for.

        Raises:
            ValueError: The file that the encoder was loaded from is damaged.
        """
        self._encoding.warm_up()

    def compact(self, *, dtype: str = "float32") -> "SentenceEncoder":
        """Make a smaller encoder to ship.

        Args:
            dtype: How to store the word vectors: "float32", "float16" or "int8".

        Returns:
            The same encoder on the compacted word vectors.

        Raises:
            ValueError: `dtype` is none of those.
        """
        vectors, unknown = self.vectors.compact(dtype=dtype), self._pooler.unknown
        unknown = unknown and Unknown.of(self.options["unknown"], unknown.length, vectors, self._version)
        pooler = replace(self._pooler, rows=dense_rows_of(vectors), unknown=unknown)
        return _changed(self, vectors, pooler, self.options)

    def _saved_contents(self) -> SavedContents:
        """Return the contents to save, which include the word vectors but not their context vectors."""
        return SavedContents(self.saved_kind, *encoder_parts(self))


def use_for_indexing(build_index: Callable[..., Any]) -> None:
    """Give `SentenceEncoder.index` its function. An index is built on encoders, so we cannot import that."""
    SentenceEncoder._build_index = staticmethod(build_index)


def trained_encoder(
    vectors: Vectors, weights: NDArray[np.float32], own_options: SavedOptions, taught: Keys | None
) -> SentenceEncoder:
    """Make an encoder of vectors with subwords that were trained for the cosines of their weighted means."""
    pooling = EncoderOptions(components=0, unknown="subwords", normalize=True, case="fold")
    options = pooling.saved(("method", "normalize", "case", "whiten", "unknown", "components"))
    unknown = Unknown.of("subwords", rare_length(vectors), vectors, ENCODER_VERSION)
    no_components = np.empty((0, vectors.dim), np.float32)
    pooler = Pooler(dense_rows_of(vectors), weights, no_components, np.empty(0, np.float32), True, unknown)
    return SentenceEncoder(
        _vectors=vectors,
        _pooler=pooler,
        _tokenizer=tokenizer_of(vectors),
        _options=options | {"exact_tokens": False} | own_options,
        _version=ENCODER_VERSION,
        _taught=taught,
    )


def _changed(
    encoder: SentenceEncoder, vectors: Vectors, pooler: Pooler, options: SavedOptions
) -> SentenceEncoder:
    return SentenceEncoder(
        _vectors=vectors,
        _pooler=pooler,
        _tokenizer=tokenizer_of(encoder),
        _options=dict(options),
        _version=encoder._version,
        _taught=encoder._taught,
    )


def with_normalizing(encoder: SentenceEncoder, normalize: bool) -> SentenceEncoder:
    """Return the same encoder, with rows that have unit length or not."""
    if encoder._pooler.normalize == normalize:
        return encoder
    pooler = replace(encoder._pooler, normalize=normalize)
    return _changed(encoder, encoder.vectors, pooler, encoder.options | {"normalize": normalize})


def with_vocabulary(
    encoder: SentenceEncoder, rows: NDArray[np.intp], phrases: Phrases | None
) -> SentenceEncoder:
    """Return a trained encoder with only these of its words, their n-grams, and these phrases."""
    old = encoder.vectors
    words = [old.words[row] for row in rows.tolist()]
    if words:
        vectors = old.subset(words)
        weights = encoder.weights[rows]
    else:  # a model needs a word, and no text has this token
        lexicon = Lexicon([" "], [" "], np.ones(1, np.int64), tokenizer_of(old))
        vectors = vectors_of(lexicon, np.zeros((1, old.dim), np.float32), None)
        vectors = vectors.compact(dtype=old.dtype)
        vectors.options = dict(old.options)
        weights = np.ones(1, np.float32)
    vectors.phrases = phrases
    table = ngrams_of(old)
    with_ngrams(vectors, table and table.of_words(words))
    unknown = encoder._pooler.unknown
    unknown = unknown and replace(unknown, ngrams=ngrams_of(vectors))
    pooler = replace(encoder._pooler, rows=dense_rows_of(vectors), weights=weights, unknown=unknown)
    return _changed(encoder, vectors, pooler, encoder.options)


def taught_texts(encoder: SentenceEncoder) -> Keys | None:
    return encoder._taught


def encoding_of(encoder: SentenceEncoder) -> Encoding:
    return encoder._encoding


def encoder_parts(encoder: SentenceEncoder) -> tuple[Tensors, SavedOptions]:
    tensors, fields = saved_parts(encoder.vectors, contexts=False)
    pooler = encoder._pooler
    own = {"weights": pooler.weights, "components": pooler.components, "strengths": pooler.strengths}
    fields["encoder_options"] = encoder.options
    fields["encoder_tokenizer"] = describe_tokenizer(tokenizer_of(encoder))
    if pooler.unknown:
        fields["unknown_length"] = pooler.unknown.length
    if encoder._version > 1:
        fields["encoder_version"] = encoder._version
    return {**tensors, **own, "taught": encoder._taught}, fields


def read_encoder(file: Container) -> SentenceEncoder:
    vectors, options = read_saved_vectors(file), file.field("encoder_options", dict)
    components = file.tensor("components", np.float32, None, vectors.dim)
    weights = file.tensor("weights", np.float32, len(vectors))
    strengths = file.tensor("strengths", np.float32, len(components))
    way, tokenizer = options.get("unknown", "skip"), saved_tokenizer(file, "encoder_tokenizer")
    length = 0.0 if way == "skip" else file.field("unknown_length", float)
    file.check(
        all(map(all_finite, (components, weights, strengths, np.array([length])))), "it holds NaN or infinity"
    )
    is_sound = options.get("case") in CASES and isinstance(options.get("normalize"), bool) and way in UNKNOWN
    if tokenizer is None or not is_sound or (way == "subwords" and vectors.subwords is None):
        raise file.damaged("its options are incomplete")
    version = file.optional_field("encoder_version", int, 1)
    unknown = Unknown.of(way, length, vectors, version)
    pooler = Pooler(dense_rows_of(vectors), weights, components, strengths, options["normalize"], unknown)
    return SentenceEncoder(
        _vectors=vectors,
        _pooler=pooler,
        _tokenizer=tokenizer,
        _options=options,
        _version=version,
        _taught=file.optional("taught", np.int64, None),
    )
