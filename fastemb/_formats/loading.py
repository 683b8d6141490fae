"""`load` recognises a file by its content."""

import os
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from fastemb._base.arrays import all_finite
from fastemb._base.atomic import PathLike, as_path
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, warn
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import refuse, whole
from fastemb._base.threads import thread_count
from fastemb._corpus.corpus import read_corpus
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrases import read_phrases
from fastemb._counts.cooccurrence import read_cooccurrence
from fastemb._formats import fasttext, glove_counts, projector
from fastemb._formats.model2vec import MODEL2VEC_NAMES
from fastemb._formats.npz import is_npz, read_npz
from fastemb._formats.vector_table import read_table
from fastemb._formats.word2vec import read_vectors
from fastemb._input.archives import first_bytes, raw_chunks
from fastemb._input.decoding import looks_like_container, refuse_known_binary
from fastemb._input.options import Dialect, DialectKeywords, TableOptions
from fastemb._input.tables.counted import read_word_counts, whole_counts
from fastemb._input.tables.json_files import is_json
from fastemb._input.tables.opening import TableKind, open_table
from fastemb._input.tables.parquet import is_parquet
from fastemb._models.sparse_vectors import SparseVectors, read_sparse_vectors
from fastemb._models.vectors import Vectors, read_saved_vectors
from fastemb._saved.container import Container
from fastemb._saved.saveable import remember_origin
from fastemb._search.index import read_index
from fastemb._sentences.encoder import SentenceEncoder, read_encoder
from fastemb._tokens.characters import composed
from fastemb._tokens.ngrams import NgramScheme
from fastemb._train.subword_layout import layout_of

_VECTORS = TableKind("the vectors", "(word, numbers)", 2)


def _read_checkpoint(file: Container) -> Vectors:
    words, options = file.words("words"), file.field("options", dict)
    losses = file.field("position", dict).get("losses")
    file.check(isinstance(losses, list), "its position is unreadable")
    if len(losses) != options.get("epochs"):
        warn(f"{file.path} is the checkpoint of an unfinished run; these are its word vectors so far")
    file.check(words, "it has no words")
    layout = layout_of(Lexicon(words, words, phrases=read_phrases(file)), NgramScheme.read(file))
    rows = file.large_tensor("matrix", np.float32, layout.row_counts[0], None).read()
    file.check(rows.size and all_finite(rows), "its matrix is empty or holds NaN")
    if options.get("with_context"):
        rows = rows + file.large_tensor("context_matrix", np.float32, *rows.shape).read()
    vectors = layout.model(np.array(rows), None, None)
    vectors.options, vectors.losses = options, losses
    return vectors


_READERS: dict[str, Callable[[Container], Any]] = {
    "corpus": read_corpus,
    "cooccurrence": read_cooccurrence,
    "vectors": read_saved_vectors,
    "sparse_vectors": read_sparse_vectors,
    "sentence_encoder": read_encoder,
    "sentence_index": read_index,
    "phrases": lambda file: read_phrases(file, required=True),
    "checkpoint": _read_checkpoint,
}


def read_saved(file: Container) -> Any:
    if file.kind not in _READERS:
        raise DataError(f"{file.path} holds {file.kind!r}, which this fastemb does not know; upgrade it")
    item = _READERS[file.kind](file)
    remember_origin(item, file)
    return item


def _first_rows(loaded: Any, limit: int | None) -> Any:
    if not isinstance(loaded, Vectors | SparseVectors):
        refuse({"limit": limit}, f"the file holds a {type(loaded).__name__}, not word vectors")
    return loaded if limit is None or limit >= len(loaded) else loaded.subset(loaded.words[:limit])


def _with_counts(vectors: Vectors, vocab: PathLike) -> Vectors:
    listed = read_word_counts(vocab)
    # An editor may have saved the accents in another form.
    listed = {composed(word): count for word, count in listed.items()} | listed
    spellings = [word if word in listed else composed(word) for word in vectors.words]
    missing = [word for word in spellings if word not in listed]
    if len(missing) == len(vectors):
        raise DataError(f"{vocab} lists none of the words of the vectors")
    if missing:
        warn(f"{vocab} lacks {len(missing):,} of the words, such as {missing[0]!r}; their count is 0")
    vectors.counts = whole_counts([listed.get(word, 0) for word in spellings], vocab)
    return vectors


def files_read_by_load(path: Path) -> list[Path]:
    """List the files that `load` may read for a path, with those beside it that may hold the words."""
    if path.is_dir():
        return [path / projector.VECTORS_NAME, path / projector.METADATA_NAME]
    head = first_bytes(path, 65536)
    names = [glove_counts.VOCABULARY_NAME] * glove_counts.looks_like_records(head)
    names += [projector.METADATA_NAME] * projector.looks_like_bare_numbers(head)
    return [path, *map(path.with_name, names)]


@checks_keywords
def load(
    path: PathLike,
    *,
    limit: int | None = None,
    vocab: PathLike | None = None,
    threads: int | None = None,
    **keywords: Unpack[DialectKeywords],
) -> Any:
    """Open a file that fastemb saved, or read another tool's vectors or counts.

    The format is recognised by the content, and another tool's file may be compressed.

    Args:
        path: The file, or the folder of an export for the Embedding Projector.
        limit: Read only this many of the first word vectors.
        vocab: A file of `word count` lines. It gives the counts of another tool's vectors, or the words of
            GloVe's cooccurrence.bin.

    Returns:
        The object that was saved. Another tool's file gives `Vectors`, `SparseVectors` or a `Cooccurrence`.

    Raises:
        ValueError: The file is damaged, is a pickle, or has an unknown or a newer format.
        OSError: The file cannot be read.
    """
    dialect = Dialect().updated(keywords)
    path, threads = as_path(path), thread_count(threads)
    limit = None if limit is None else whole("limit", limit)
    if (path / projector.VECTORS_NAME).is_file():
        path /= projector.VECTORS_NAME
    elif all((path / name).is_file() for name in MODEL2VEC_NAMES[:2]):
        raise DataError(f"{path} is a model2vec folder; model2vec loads it, with StaticModel.from_pretrained")
    start = first_bytes(path)
    if looks_like_container(start) or is_npz(path):
        dialect.refuse_given(f"{path} is no table")
        refuse({"vocab": vocab}, f"{path} carries its own vocabulary")
        loaded = read_saved(Container(path)) if looks_like_container(start) else read_npz(path)
        return _first_rows(loaded, limit)
    chunks = raw_chunks(path)
    head = next(chunks, b"")
    if not head:
        raise DataError(f"{path} is empty")
    if looks_like_container(head):
        raise DataError(f"{path} is a saved file, which opens only as a plain file; decompress it first")
    if fasttext.looks_like_fasttext(head):
        dialect.refuse_given(f"{path} is no table")
        refuse({"vocab": vocab}, f"{path} carries its own vocabulary")
        return fasttext.read_fasttext(head, chain([head], chunks), path, limit)
    if glove_counts.looks_like_records(head):
        dialect.refuse_given(f"{path} is no table")
        vocab = vocab or path.with_name(glove_counts.VOCABULARY_NAME)
        if not as_path(vocab).exists():
            raise DataError(
                f"{path} looks like GloVe's cooccurrence.bin; set {OPTION.vocab} to its vocab.txt"
            )
        return _first_rows(glove_counts.read_records(chain([head], chunks), path, vocab, threads), limit)
    if is_parquet(path) or is_json(path, head):
        vectors = read_table(open_table(path, _VECTORS, TableOptions().updated(keywords)), limit)
        return vectors if vocab is None else _with_counts(vectors, vocab)
    refuse_known_binary(head, path)
    if projector.looks_like_bare_numbers(head):
        return projector.read_projector(
            path, as_path(vocab or path.with_name(projector.METADATA_NAME)), limit
        )
    vectors = read_vectors(head, chunks, path, dialect, limit, threads)
    return vectors if vocab is None else _with_counts(vectors, vocab)


def as_encoder(encoder: SentenceEncoder | PathLike) -> SentenceEncoder:
    loaded = load(encoder) if isinstance(encoder, str | os.PathLike) else encoder
    if not isinstance(loaded, SentenceEncoder):
        raise ArgumentTypeError(f"expected a SentenceEncoder or its path, not {loaded!r:.60}")
    return loaded
