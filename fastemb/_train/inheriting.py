"""This module finds the options that a run takes over from `init` or from its checkpoint."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.option_records import SavedOptions
from fastemb._corpus.text_options import TextOptions, subsample_of_a_short_text
from fastemb._models.vectors import Vectors
from fastemb._train.checkpoint import GIVEN
from fastemb._train.window_pairs import PairOptions

# The rate of a fresh start would undo much of what a model has learned.
RATE_FOR_TRAINING_ON = 0.02
_OF_PAIRS = ("window", "weighting", "side", "negatives", "noise_exponent", "subsample", "objective", "x_max")
# Those whose default depends on the data or on the release.
_OF_A_RESUMED_RUN = ("epochs", "learning_rate", "min_count", "directed")
_NOT_TRAINED_BY_STEPS = {"svd": "the SVD", "combined": "combining models", "encoder": "train_encoder"}


class Inheritance(NamedTuple):
    """An inheritance holds the values that take the place of the defaults."""

    values: SavedOptions
    given: frozenset[str]  # the options that a user chose for the earlier run, and that still hold


def _given_in(saved: SavedOptions, counts: NDArray[np.int64] | None) -> frozenset[str]:
    """Return the names of the options that the user chose.

    Files up to release 0.3 do not list them. Only `subsample` matters there, and its digits tell: people
    type few, and a default that follows the text has many.
    """
    if isinstance(saved.get(GIVEN), list):
        return frozenset(map(str, saved[GIVEN]))
    threshold = saved.get("subsample", PairOptions.subsample)
    defaults = [PairOptions.subsample]
    if counts is not None:
        defaults.append(subsample_of_a_short_text(counts))
    is_chosen = threshold not in defaults and threshold == float(f"{threshold:.3g}")
    return frozenset(["subsample"] if is_chosen else [])


def _of_init(init: Vectors, method: str) -> Inheritance:
    """Return the options of the objective that `init` was trained for, since its vectors fit that one."""
    saved = init.options
    given = _given_in(saved, init.counts)
    values: SavedOptions = {}
    if saved.get("method") == method:
        values = {name: saved[name] for name in _OF_PAIRS if name in saved}
    if values.get("subsample") and "subsample" not in given:
        del values["subsample"]  # it suits the length of the first text alone
    if "min_count" in given or saved.get("min_count", TextOptions.min_count) != TextOptions.min_count:
        values["min_count"] = saved["min_count"]
    return Inheritance(values, given.intersection(values))


def _of_checkpoint(saved: SavedOptions) -> Inheritance:
    names = _OF_A_RESUMED_RUN + (_OF_PAIRS if saved.get("init") else ())
    values = {name: saved[name] for name in names if name in saved}
    return Inheritance(values, _given_in(saved, None))


def inheritance_of(init: Vectors | None, resumed: SavedOptions, method: str) -> Inheritance:
    """Return what a run of the method inherits. `resumed` has the options of its checkpoint, if any."""
    nothing = Inheritance({}, frozenset())
    of_init = nothing if init is None else _of_init(init, method)
    # A checkpoint of another method is refused later, by name.
    is_same_method = str(resumed.get("method")).removeprefix("distributed ") == method
    of_checkpoint = _of_checkpoint(resumed) if is_same_method else nothing
    return Inheritance(of_init.values | of_checkpoint.values, of_init.given | of_checkpoint.given)


def require_trained_by_steps(init: Vectors) -> None:
    """Refuse an `init` that was not trained by gradient steps.

    At any rate that teaches new words, such vectors move to where they no longer fit the unmoved ones.
    """
    origin = _NOT_TRAINED_BY_STEPS.get(str(init.options.get("method")))
    if origin:
        raise OptionError(
            f"{OPTION.init} comes from {origin}, and training on would spoil it; make the model again from "
            f"all the text, or set {OPTION.learning_rate} to use it as a mere starting point"
        )
