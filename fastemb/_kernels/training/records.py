"""Python hands these records to the training kernels.

Numba converts no field of a record, so all their arrays are writable.
"""

from typing import NamedTuple

from fastemb._kernels.arrays import OutFloatRows, OutFloats, OutIntRows, OutInts, OutLongRows, OutLongs

# The columns of a plan's `steps`. A step's inputs are the COUNT from FIRST on, less the one at index
# SKIPPED among them; UPCOMING is the first input that is worth fetching meanwhile. A step on a mean may
# have two more columns, for TAG_COUNT further inputs from TAGS on.
FIRST, COUNT, SKIPPED, UPCOMING, TAGS, TAG_COUNT = range(6)
# The columns of marks. Their row i has a bit for each of the 64 ids from 64 i on, and the place of the first
# marked one among all that are marked. Their last row has no bits.
BITS, PLACE = range(2)
# What stands before the vector in a row of GloVe. A share is the part of the rate that AdaGrad has left.
BIAS, VECTOR_SHARE, BIAS_SHARE, STATE_FLOATS = range(4)


class Plan(NamedTuple):
    """A plan lists the steps of one batch. Each step pairs some of `inputs` with a row of `outputs`."""

    steps: OutIntRows
    inputs: OutInts
    outputs: OutIntRows
    # 1 or 0 for each output that a step meets, and −1 past the last. A row for each of `outputs`, or for all.
    targets: OutIntRows
    most_inputs: int  # that may move together
    upcoming_count: int = 1  # of inputs to fetch during a step
    recycles: bool = False  # each draw of noise serves several steps
    is_classic: bool = False  # no noise is shared: `outputs` has a row for each pair, or for each mean


class Windows(NamedTuple):
    """These settings say how a text is cut into the windows and batches of an epoch."""

    window: int
    drawn_reach: int  # unless 0, each reach is drawn from 1 to this, and then cut to `window`
    piece: int  # positions
    pieces_per_batch: int
    stride: int  # from a piece to the next one, modulo their number
    centres: int  # in a row of outputs
    draws: int  # of noise, in such a row
    by_pair: bool  # a centre has a row for each of its inputs
    lag: int = 1  # at most so many steps lie between two windows that share a row of outputs


class Inference(NamedTuple):
    """These settings say how a new tag is trained."""

    window: int  # 0 if the tag alone predicts each word
    shrinks: bool
    sums: bool  # the tag and its window, in place of their mean
    negatives: int
    epochs: int
    first_rate: float
    last_rate: float


class Bags(NamedTuple):
    """Bags define each input as a weighted sum of rows.

    Input i is Σ weights[j] × (the row members[j]) over j from offsets[i] to offsets[i + 1].
    """

    offsets: OutLongs
    members: OutInts
    weights: OutFloats
    largest: int


class MarkedRows(NamedTuple):
    """This record holds a matrix's marked rows in order, padded with zeros to a multiple of 16 floats."""

    values: OutFloatRows
    marks: OutLongRows
    is_whole: bool = False  # all are marked, so an id is its own place


class View(NamedTuple):
    """A view is a matrix as one thread sees it.

    A row is in `private` if it is marked there, and else in `shared`.
    """

    private: MarkedRows
    shared: MarkedRows
    dim: int
