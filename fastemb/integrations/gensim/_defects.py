"""These checks refuse what would make gensim's own code crash, hang or silently give wrong vectors."""

from typing import Any

import numpy as np
from gensim.models import Doc2Vec, FastText

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError, OptionError
from fastemb.integrations.gensim._support import (
    concatenates,
    has_added_words,
    output_matrices,
    trained_words,
    uses_windows,
    word_rows,
)


def _input_matrices(model: Any) -> list[Any]:
    if isinstance(model, Doc2Vec):
        return [word_rows(model), model.dv.vectors]
    if isinstance(model, FastText) and model.wv.bucket:
        return [word_rows(model), model.wv.vectors_ngrams]
    return [word_rows(model)]


def _is_plain(array: Any, dtype: type, *row_shape: int) -> bool:
    if not isinstance(array, np.ndarray):
        return False
    return array.dtype == dtype and array.shape[1:] == row_shape and array.flags.c_contiguous


def has_plain_matrices(model: Any) -> bool:
    """Return whether the model's matrices are contiguous float32 arrays of the right width.

    Compiled code takes their bytes for rows of float32, whatever they are.
    """
    inputs = all(_is_plain(matrix, np.float32, model.wv.vector_size) for matrix in _input_matrices(model))
    outputs = all(_is_plain(matrix, np.float32, model.layer1_size) for matrix in output_matrices(model))
    return inputs and outputs


def _has_a_fitting_table(model: Any) -> bool:
    table = model.cum_table
    return _is_plain(table, np.uint32) and 0 < len(table) <= trained_words(model) and table[-1] > 0


def _least_window(model: Any) -> int:
    """Return the smallest window that the model can use.

    A tag can predict a word alone, but gensim fails when it tries to shrink a window of 0.
    """
    if isinstance(model, Doc2Vec) and (concatenates(model) or not model.shrink_windows):
        return 0
    return 1


def require_readable(model: Any) -> None:
    """Raise an error unless compiled code can safely read the model. The check takes microseconds."""
    if model.negative < 1 and not model.hs:
        raise OptionError(f"negative must be at least 1 unless hs=1, not {model.negative}")
    if uses_windows(model) and model.window < _least_window(model):
        raise OptionError(f"window must be at least {_least_window(model)}, not {model.window}")
    if not has_plain_matrices(model):
        raise DataError(
            "one of the model's matrices is missing, or is not a contiguous array of float32 with the "
            "model's width; call build_vocab first, and assign np.ascontiguousarray(matrix, np.float32)"
        )
    if model.negative and not _has_a_fitting_table(model):
        raise DataError("the model's cum_table does not fit its words; call make_cum_table")


def require_rows_for_tags(model: Any, tags: int) -> None:
    rows = len(model.dv.vectors)
    if tags > rows:
        raise DataError(
            f"the model has more tags than rows in dv.vectors ({tags:,} and {rows:,}), as gensim's "
            "build_vocab(update=True) adds no rows; build a new model on all documents, or use infer_vector"
        )


def require_trainable(model: Any) -> None:
    require_readable(model)
    if model.workers < 1:
        raise OptionError(f"workers must be at least 1, as gensim trains nothing with {model.workers}")
    if not all(matrix.flags.writeable for matrix in _input_matrices(model) + output_matrices(model)):
        raise DataError("the model's matrices are read-only; load it without mmap='r'")
    if isinstance(model, Doc2Vec):
        # After an update, gensim lists only the new tags, and still finds the old ones.
        require_rows_for_tags(model, max(len(model.dv), len(model.dv.key_to_index)))


def _has_text_after_a_blank_line(path: PathLike) -> bool:
    has_blank = False
    with open(path, "rb") as lines:
        for line in lines:
            if line.isspace():
                has_blank = True
            elif has_blank:
                return True
    return False


def require_safe_in_gensim(model: Any, corpus: Any, is_file: bool, reason: str) -> None:
    """Raise an error if gensim's own code would train the model wrongly.

    Our kernels get these cases right. `reason` says why they cannot train this model.
    """
    if has_added_words(model) and not model.sample:  # subsampling would drop those words
        raise DataError(
            f"gensim's own code must train this model ({reason}), and would write past its output rows "
            "for the words from add_vectors; add them after training"
        )
    if is_file and isinstance(model, Doc2Vec) and _has_text_after_a_blank_line(corpus):
        raise DataError(
            f"gensim's own code must train this model ({reason}), and would give the wrong tag to each "
            "document after a blank line; pass TaggedLineDocument(path) in place of corpus_file"
        )
