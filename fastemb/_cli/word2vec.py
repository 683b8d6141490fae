"""Train with the flags and defaults of word2vec.c, and write its files."""

import argparse
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError, OptionError
from fastemb._base.machine import usable_cores
from fastemb._base.options import whole
from fastemb._base.outputs import ANY_FILE, Output
from fastemb._base.resources import Resources
from fastemb._base.words import positions_in, word_bytes
from fastemb._cli.files import text_paths
from fastemb._cli.output import report_saved
from fastemb._cli.writing import declare_outputs, training_for
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.reading import read_stream
from fastemb._corpus.suspicions import warn_about_text
from fastemb._formats.exporting import export, output_file
from fastemb._input.archives import raw_chunks
from fastemb._input.decoding import ANY_BYTES, text_chunks
from fastemb._input.stream import Stream
from fastemb._input.tables.counted import read_word_counts, whole_counts
from fastemb._models.vectors import Vectors
from fastemb._tokens.ngrams import LINE_END_WORD
from fastemb._tokens.plain_tokenizers import WHITESPACE
from fastemb._tokens.vocabulary import in_vocabulary_order, require_words
from fastemb._train.request import RunRequest
from fastemb._train.window_models import CBOW, SGNS, train_on_tree

# Each of these flags sets a keyword of ours.
_KEYWORDS = {
    "size": ("dim", 100, "length of the vectors"),
    "window": ("window", 5, "words on each side"),
    "sample": ("subsample", 1e-3, "threshold for dropping frequent words"),
    "negative": ("negatives", 5, "noise words"),
    "iter": ("epochs", 5, "passes over the text"),
    "min-count": ("min_count", 5, "drop words rarer than this"),
    "threads": ("threads", 12, "at most; never more than there are cores"),
}
_OTHER_NUMBERS = {
    "cbow": (1, "0 for skip-gram"),
    "binary": (0, "1 for the binary format"),
    "debug": (2, "below 2, show no progress"),
    "hs": (0, "1 for hierarchical softmax, beside the noise or with -negative 0"),
    "classes": (0, "write each word's cluster among so many, in place of its vector"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    spellings = {name: f"-{flag}" for flag, (name, *_) in _KEYWORDS.items()}
    parser.set_defaults(spellings=spellings | {"learning_rate": "-alpha", "classes": "-classes"})
    parser.add_argument("-train", required=True, metavar="TEXT", help="words parted by white space")
    parser.add_argument("-output", metavar="FILE", help="the vectors")
    parser.add_argument("-save-vocab", metavar="FILE", help="write `word count` lines")
    parser.add_argument("-read-vocab", metavar="FILE", help="take the words and counts from such a file")
    parser.add_argument("-alpha", type=float, help="the learning rate (default 0.05; skip-gram 0.025)")
    for flag, (name, default, text) in _KEYWORDS.items():
        parser.add_argument(
            f"-{flag}", dest=name, type=type(default), default=default, help=f"{text} (default {default})"
        )
    for flag, (default, text) in _OTHER_NUMBERS.items():
        parser.add_argument(f"-{flag}", type=int, default=default, help=f"{text} (default {default})")
    declare_outputs(parser, _outputs)


def _outputs(arguments: argparse.Namespace) -> list[Output]:
    """Allow any file to be replaced, as word2vec.c does. An input is still refused."""
    return [Output(path, ANY_FILE) for path in (arguments.output, arguments.save_vocab) if path]


def _read(arguments: argparse.Namespace, resources: Resources) -> tuple[Corpus, int]:
    """Read the text as word2vec.c does, as bytes whatever its name, and return its number of lines too."""
    listed = read_word_counts(arguments.read_vocab) if arguments.read_vocab else None
    (path,) = text_paths([arguments.train])
    stream = Stream(arguments.train, text_chunks(raw_chunks(path), path, ANY_BYTES))
    reading = read_stream(stream, WHITESPACE, resources)
    warn_about_text(stream.name, reading.sampled, reading.table.too_long, WHITESPACE)
    lines = sum(map(len, reading.pieces)) - int(reading.table.counts.sum()) - reading.table.too_long
    if listed is None:
        words, counts = reading.table.words(np.arange(reading.table.size)), reading.table.counts
    else:
        words, counts = list(listed), whole_counts(list(listed.values()), arguments.read_vocab)
    counts = np.where([word == LINE_END_WORD for word in words], 0, counts)
    least = max(1, arguments.min_count)
    require_words(counts, least, arguments.read_vocab or stream.name)
    kept = np.flatnonzero(counts >= least)
    words, counts = in_vocabulary_order([words[row] for row in kept], counts[kept])
    ids = reading.renumbered(reading.table.ids(words))
    if not len(ids):
        raise DataError(f"{stream.name} holds none of the words of {arguments.read_vocab}")
    return Corpus(_words=words, _counts=counts, _ids=ids, _tokenizer=WHITESPACE, _options={}), lines


def _write_numbers(path: str, words: list[str], numbers: Iterable[int]) -> None:
    with output_file(path) as file:
        file.writelines(b"%s %d\n" % (word_bytes(word), n) for word, n in zip(words, numbers, strict=True))


def _classes(matrix: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """Run word2vec.c's k-means: word i starts in class i mod `count`, and goes ten times to the nearest."""
    classes = np.arange(len(matrix)) % count
    for _ in range(10):
        used, places = np.unique(classes, return_inverse=True)  # a class that empties stays empty
        centres = np.zeros((len(used), matrix.shape[1]), np.float32)
        np.add.at(centres, places, matrix)
        classes = used[Vectors(map(str, used), centres).search(matrix, k=1).ids[:, 0]]
    return classes


def _flags_as_keywords(arguments: argparse.Namespace, quiet: bool) -> Any:
    keywords = {name: getattr(arguments, name) for name, *_ in _KEYWORDS.values()}
    usual_rate = 0.05 if arguments.cbow else 0.025
    keywords["learning_rate"] = usual_rate if arguments.alpha is None else arguments.alpha
    keywords["threads"] = min(whole("threads", arguments.threads), usable_cores())
    keywords["progress"] = not quiet
    if arguments.hs and not arguments.negatives:
        del keywords["negatives"]
    return keywords


def _train(arguments: argparse.Namespace) -> None:
    model = CBOW if arguments.cbow else SGNS
    quiet = arguments.quiet or arguments.debug < 2
    keywords = _flags_as_keywords(arguments, quiet)
    request = RunRequest.of(keywords, None, model.run, model.name)
    options = model.pairs.updated(keywords)
    corpus, lines = _read(arguments, Resources.of(keywords))
    words, counts = [LINE_END_WORD, *corpus.words], [lines, *corpus.counts.tolist()]
    if arguments.save_vocab:
        _write_numbers(arguments.save_vocab, words, counts)
    if arguments.output:
        run, options = model.settle(request, options, corpus.counts)
        format = "word2vec-binary" if arguments.binary else "word2vec-text"
        with nullcontext() if arguments.classes else training_for(arguments.output, format):
            if arguments.hs:
                trained = train_on_tree(model, corpus, run, options, has_noise=bool(arguments.negatives))
            else:
                trained = model.train_on(corpus, run, options, None)
        # Readers of word2vec.c's files expect its first row, which is never trained.
        matrix = np.zeros((len(words), trained.dim), np.float32)
        matrix[0] = (np.random.default_rng(0).random(trained.dim, np.float32) - 0.5) / trained.dim
        matrix[positions_in(words, trained.words)] = trained.matrix  # a word without neighbours keeps zeros
        vectors = Vectors(words, matrix)
        if arguments.classes:
            _write_numbers(arguments.output, words, _classes(vectors.matrix, arguments.classes))
        else:
            export(vectors, arguments.output, format=format, overwrite=True)
        report_saved(
            f"the classes of {len(words):,} words" if arguments.classes else vectors, arguments.output, quiet
        )


def run(arguments: argparse.Namespace) -> None:
    whole("classes", arguments.classes, 0)
    if not arguments.output and not arguments.save_vocab:
        raise OptionError("give -output or -save-vocab")
    _train(arguments)
