"""SentenceEncoder: weighted averages of word vectors, less their common components."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import all_finite
from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import stated
from fastemb._base.options import whole
from fastemb._base.outputs import Output, require_apart, require_replaceable
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._base.threads import thread_count
from fastemb._models.vectors import Vectors, dense_rows_of, read_saved_vectors, require_dense
from fastemb._saved.container import Container, SavedContents
from fastemb._saved.saveable import Saveable
from fastemb._sentences import weighting
from fastemb._sentences.encoder_options import ENCODER_VERSION, UNKNOWN, EncoderOptions
from fastemb._sentences.encoding import Encoding, SentenceMatch, open_texts
from fastemb._sentences.fitted import Fitted, encoder_parts
from fastemb._sentences.fitting import fit_pooler
from fastemb._sentences.index import GivenIds, SentenceIndex, build_index
from fastemb._sentences.matching import CASES, Matcher
from fastemb._sentences.npy import NPY_ARRAY, write_rows
from fastemb._sentences.pooler import Pooler, Unknown
from fastemb._tables.file_options import Field
from fastemb._tokens.sources import Source, refuse_file_names
from fastemb._tokens.tokenizer import in_version_of, saved_tokenizer


class SentenceEncoder(Fitted, Saveable):
    """Turns texts into vectors. Make one with `SentenceEncoder.fit` or `fastemb.load`.

    `vectors` are those that it pools, so after `whiten` the whitened ones. `weights` has one entry for
    each of their words, and `components` one row for each direction that is removed.
    """

    saved_kind = "sentence_encoder"

    @staticmethod
    @answers_gensims_keywords
    def fit(
        vectors: Vectors,
        texts: Source,
        *,
        method: str = EncoderOptions.method,
        a: float | None = None,
        components: int | None = None,
        frequencies: weighting.Frequencies = None,
        whiten: bool = False,
        unknown: str | None = None,
        normalize: bool = False,
        tokenizer: str | None = None,
        case: str | None = None,
        per_file: bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        memory: int | str = DEFAULT_MEMORY,
        temp_dir: PathLike | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> "SentenceEncoder":
        """Fit "sif", "usif", "mean", "tfidf" or "subsample" on a sample of the sentences to come.

        `a` is 1e-3 unless given. `components` is 1 for sif, 5 for usif and 0 for the baselines, but at
        most one for every ten different sentences.
        `frequencies` is a mapping, a `word count` file, or "rank"; without it the model's counts serve.
        `whiten` whitens the word vectors first. An `unknown` token is made of its n-grams with "subwords",
        which is the default if the model has them. Otherwise "hash" gives it a fixed random direction.
        "skip" leaves it out.
        """
        arguments = stated(SentenceEncoder.fit, locals())
        require_dense(vectors, "a SentenceEncoder")
        chosen, resources = EncoderOptions().updated(arguments), Resources.among(arguments)
        chosen.component_count(vectors.dim)  # checks it before any text is read
        chosen = replace(chosen, unknown=chosen.way_for_unknown(vectors))
        tokenizer = in_version_of(vectors.tokenizer, chosen.tokenizer or vectors.tokenizer or "words")
        if tokenizer != "words":
            chosen.refuse_given("the whitespace tokenizer changes nothing", ["case"])
        if isinstance(texts, str) and os.path.exists(texts):
            texts = [Path(texts)]
        stream = open_texts({**arguments, "texts": refuse_file_names(texts)})

        is_exact = chosen.tokenizer == "whitespace"  # who asks for it has prepared the tokens
        matcher = Matcher(vectors.words, tokenizer, chosen.case, vectors.phrases, looks_twice=not is_exact)
        vectors, pooler, options = fit_pooler(vectors, stream, matcher, tokenizer, chosen, resources)
        options["exact_tokens"] = is_exact
        encoder = SentenceEncoder(
            _vectors=vectors, _pooler=pooler, _tokenizer=tokenizer, _options=options, _version=ENCODER_VERSION
        )
        encoder._encoding = Encoding(matcher, pooler, tokenizer)
        return encoder

    @answers_gensims_keywords
    def encode(
        self,
        texts: Source,
        *,
        per_file: bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> NDArray[np.float32]:
        """One float32 row for each string, token list or line, or with `per_file` for each file.

        A text without tokens gives zeros. With unknown="skip", so does one without a known word.
        """
        is_plain = (
            per_file is field is delimiter is header is encoding is errors is None and progress is False
        )
        if threads is not None:
            thread_count(threads)
        if is_plain and (rows := self._encoding.few(texts)) is not None:
            return rows
        return self._encoding.all(texts, locals())

    @answers_gensims_keywords
    def encode_to_file(
        self,
        texts: Source,
        path: PathLike,
        *,
        overwrite: bool = False,
        per_file: bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> int:
        """Stream the rows of `encode` to a .npy file, and return their number.

        Replacing a file of another kind takes `overwrite=True`.
        """
        stream = open_texts(arguments := locals())
        require_apart([path], stream.files)
        require_replaceable([Output(path, NPY_ARRAY)], overwrite=overwrite)
        with self._encoding.blocks(stream, arguments) as encoded:
            return write_rows(path, (rows for _, rows in encoded), self.dim)

    @answers_gensims_keywords
    def coverage(
        self,
        texts: Source,
        *,
        per_file: bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> NDArray[np.float64]:
        """For each text, the share of its tokens that are in the vocabulary; 0 if it has none."""
        return self._encoding.coverage(open_texts(arguments := locals()), arguments)

    @answers_gensims_keywords
    def nearest(
        self,
        query: str,
        texts: Source,
        *,
        k: int = 10,
        per_file: bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> list[SentenceMatch]:
        """The texts with the highest cosine to `query`, found in one streaming pass."""
        return self._encoding.nearest(query, open_texts(arguments := locals()), whole("k", k), arguments)

    @answers_gensims_keywords
    def index(
        self,
        texts: Source,
        ids: GivenIds | None = None,
        *,
        per_file: bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        memory: int | str = DEFAULT_MEMORY,
        temp_dir: PathLike | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> "SentenceIndex[SentenceEncoder]":
        """Encode the texts once, to search them. Without `ids` they get row numbers, or "file:line"."""
        return build_index(self, locals())

    def warm_up(self) -> None:
        """Compile or load every kernel that a text can need, here or in an index, so that no query waits.

        It also tests the checksums of a large file, which encoding alone never reads whole.
        """
        require_dense(self.vectors, "a SentenceEncoder")
        self._encoding.warm_up()

    def compact(self, *, dtype: str = "float32") -> "SentenceEncoder":
        """The same encoder on `vectors.compact(dtype=dtype)`."""
        vectors, unknown = self.vectors.compact(dtype=dtype), self._pooler.unknown
        unknown = unknown and Unknown.of(self.options["unknown"], unknown.length, vectors, self._version)
        pooler = replace(self._pooler, rows=dense_rows_of(vectors), unknown=unknown)
        return SentenceEncoder(
            _vectors=vectors,
            _pooler=pooler,
            _tokenizer=self.tokenizer,
            _options=dict(self.options),
            _version=self._version,
        )

    def _saved_contents(self) -> SavedContents:
        """The file holds the word vectors too, without their context vectors."""
        return SavedContents(self.saved_kind, *encoder_parts(self))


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
        _vectors=vectors, _pooler=pooler, _tokenizer=tokenizer, _options=options, _version=version
    )
