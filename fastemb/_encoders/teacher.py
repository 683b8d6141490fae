"""This module regresses another model's vectors of the texts on their words and n-grams."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError, file_errors
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import blas_threads, ordered_map, spans
from fastemb._counts.sparse_rows import SparseRows, balanced_spans, offsets_of
from fastemb._encoders.batches import Floats
from fastemb._encoders.spelling import Matrix, Spelling
from fastemb._encoders.texts import Texts
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import inverse_lengths, squared_lengths
from fastemb._models.ridge import Ridge

Teacher = ArrayLike | PathLike
_NOISE = 0.15
_NOISE_WITHOUT_A_VECTOR = 1e12
_ITERATIONS = 25
_ROWS_AT_ONCE = 4096
_IDS_AT_ONCE = 1 << 19
_PENALTY_OF_A_MAP = 1.0


def open_teacher(teacher: Teacher) -> NDArray[Any]:
    """Return the teacher's checked matrix. A .npy file is mapped."""
    rows: Any = teacher
    if isinstance(teacher, str | os.PathLike):
        try:
            with file_errors("read", teacher):
                rows = np.lib.format.open_memmap(teacher, mode="r")
        except (ValueError, EOFError, SyntaxError) as error:
            raise DataError(f"{teacher} is not a whole .npy file of numbers: {error}") from error
    try:
        rows = np.asarray(rows)
    except (TypeError, ValueError, RuntimeError):
        rows = np.empty(0, object)
    if rows.dtype.kind not in "fiu":
        raise ArgumentTypeError(
            f"teacher must be an array with a vector for each text, or a .npy file, not {teacher!r:.60}"
        )
    if rows.ndim != 2 or rows.shape[1] < 2:
        raise DataError(f"teacher must have a row of numbers for each text, and its shape is {rows.shape}")
    return rows


class Targets:
    """The targets are the teacher's rows at unit length and centred.

    They are reduced to `dim` principal components if that is fewer.

    A row of zeros stands for a text that the teacher has no vector for.
    """

    def __init__(self, rows: NDArray[Any], dim: int | None, resources: Resources) -> None:
        size, width = rows.shape
        self.dim = dim or width
        if self.dim > width:
            raise OptionError(f"{OPTION.dim} is {dim}, but the teacher's vectors have only {width} numbers")
        self._rows = rows
        self._scales = np.empty(size, np.float32)
        total = np.zeros(width)
        for start, stop in spans(size, _ROWS_AT_ONCE):
            with np.errstate(over="ignore"):
                block = rows[start:stop].astype(np.float32)
            is_finite = np.isfinite(block).all(axis=1)
            if not is_finite.all():
                raise DataError(
                    f"row {start + int(is_finite.argmin()):,} of the teacher holds NaN or infinity"
                )
            self._scales[start:stop] = inverse_lengths(squared_lengths(block))
            total += (block * self._scales[start:stop, None]).sum(axis=0, dtype=np.float64)
        self.has_vector = self._scales > 0
        mean = total / max(1, self.has_vector.sum())
        if not self.has_vector.any() or mean @ mean > 1 - 1e-6:
            raise DataError("the teacher gives every text the same direction, so it teaches nothing")
        self._mean = mean.astype(np.float32)
        self._reduced: Matrix | None = None
        if self.dim < width:
            self._reduced = self._principal_components(resources)

    def __call__(self, texts: slice, columns: slice = slice(None)) -> Matrix:
        if self._reduced is not None:
            return self._reduced[texts, columns]
        units = self._rows[texts, columns].astype(np.float32) * self._scales[texts, None]
        return units - self._mean[columns] * self.has_vector[texts, None]

    def _principal_components(self, resources: Resources) -> Matrix:
        size, width = self._rows.shape
        blocks = [slice(*span) for span in spans(size, _ROWS_AT_ONCE)]
        reduced = resources.budget.share(0.25).allocate(size * self.dim, np.float32, "the teacher's rows")
        reduced = reduced.reshape(size, self.dim)
        covariance = np.zeros((width, width))
        with blas_threads(1):
            for block in map(self, blocks):
                covariance += block.T @ block
            axes = np.linalg.eigh(covariance)[1][:, ::-1][:, : self.dim].astype(np.float32)
            for texts in blocks:
                reduced[texts] = self(texts) @ axes
        return reduced


def _words_of_texts(texts: Texts, weights: Floats, resources: Resources) -> SparseRows:
    """Return a row of unit length for each text, which holds its weighted words."""
    from scipy.sparse import csr_array

    def summed(span: tuple[int, int]) -> SparseRows:
        own = texts.picked(slice(*span))
        ids = texts.ids[own.starts[0] : own.stops[-1]]
        ids = ids[ids >= 0]
        matrix = csr_array((weights[ids], ids, offsets_of(own.lengths)), shape=(own.size, len(weights)))
        rows = SparseRows.from_scipy(matrix)
        owners = np.repeat(np.arange(own.size), np.diff(rows.offsets))
        squares: Any = np.bincount(owners, np.square(rows.values), own.size)
        np.multiply(rows.values, inverse_lengths(squares)[owners], out=rows.values)
        return rows

    budget = resources.budget.share(0.5)
    lengths = []
    stripes = balanced_spans(np.append(texts.starts, len(texts.ids)), _IDS_AT_ONCE)
    with (
        GrowingArray(np.int32, budget) as columns,
        GrowingArray(np.float32, budget) as values,
        ordered_map(summed, stripes, resources.threads) as parts,
    ):
        for part in parts:
            lengths.append(np.diff(part.offsets))
            columns.append(part.columns)
            values.append(part.values)
        return SparseRows(
            offsets_of(np.concatenate(lengths)), columns.finish(), values.finish(), len(weights)
        )


class Regression:
    def __init__(self, texts: Texts, weights: Floats, targets: Targets, resources: Resources) -> None:
        self._targets = targets
        self._resources = resources
        self._features = _words_of_texts(texts, weights, resources.share(0.2))

    def _pooled(self, words: Matrix) -> Iterator[tuple[slice, Matrix]]:
        for start, stop in spans(len(self._features), _ROWS_AT_ONCE):
            yield slice(start, stop), DenseRows(words).sums(*self._features.part(start, stop))

    def map_from(self, words: Matrix) -> Matrix:
        """Return the linear map that takes these words' texts closest to the teacher's.

        Where the texts say little, words that are in the teacher's space already stay as they are.
        """
        width = words.shape[1]
        squares = np.zeros((width, width))
        products = np.zeros((width, self._targets.dim))
        with blas_threads(1):
            for texts, pooled in self._pooled(words):
                pooled *= self._targets.has_vector[texts, None]
                squares += pooled.T @ pooled
                products += pooled.T @ self._targets(texts)
            if width == self._targets.dim and squares.any():
                products += _PENALTY_OF_A_MAP * np.eye(width) * products.trace() / squares.trace()
            return np.linalg.solve(squares + _PENALTY_OF_A_MAP * np.eye(width), products).astype(np.float32)

    def solve(self, spelling: Spelling, base: Matrix | None) -> Matrix:
        """Find the parameters that, added to `base`, make each text's words give the teacher's vector."""
        from scipy.sparse import csr_array

        size = len(self._features)
        dim = self._targets.dim
        # Here a class of m rows acts as one row that counts √m times.
        roots = np.sqrt(spelling.sizes)
        offsets, members, values = spelling.bags
        bags = csr_array(
            (values / roots[members], members.copy(), offsets.copy()), shape=(len(offsets) - 1, len(roots))
        )
        targets: Any = self._targets
        if base is not None:
            left = self._resources.budget.share(0.2).allocate(size * dim, np.float32, "the teacher's rows")
            left = left.reshape(size, dim)
            for texts, pooled in self._pooled(base):
                left[texts] = self._targets(texts) - pooled
            targets = lambda texts, columns: left[texts, columns]  # noqa: E731
        noise = np.where(self._targets.has_vector, _NOISE, _NOISE_WITHOUT_A_VECTOR)
        ridge = Ridge([self._features, SparseRows.from_scipy(bags)], noise, self._resources.share(0.6))
        parameters = np.empty((len(roots), dim), np.float32)
        ridge.solve(targets, parameters, _ITERATIONS, "learning from the teacher")
        parameters /= roots[:, None]
        return parameters
