"""The options that a run takes over from the model that it trains on, or from its checkpoint."""

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.option_records import SavedOptions
from fastemb._corpus.text_options import TextOptions, subsample_of_a_short_text
from fastemb._models.vectors import Vectors
from fastemb._train.window_pairs import PairOptions

# The rate of a fresh start would undo much of what a model has learned.
RATE_FOR_TRAINING_ON = 0.02
_OF_PAIRS = ("window", "weighting", "side", "negatives", "noise_exponent", "subsample", "objective", "x_max")
# Those whose default depends on the data or on the release.
_OF_A_RESUMED_RUN = ("epochs", "learning_rate", "min_count", "directed")
_NOT_TRAINED_BY_STEPS = {"svd": "the SVD", "combined": "combining models", "encoder": "train_encoder"}


def _is_chosen_subsample(init: Vectors) -> bool:
    """A default suits the length of the first text alone. People type few digits, and defaults have many."""
    threshold = init.options["subsample"]
    defaults = [PairOptions.subsample]
    if init.counts is not None:
        defaults.append(subsample_of_a_short_text(init.counts))
    return threshold not in defaults and threshold == float(f"{threshold:.3g}")


def options_of_init(init: Vectors, method: str) -> SavedOptions:
    """Vectors fit the objective that they were trained for, so training on keeps to it."""
    inherited: SavedOptions = {}
    if init.options.get("method") == method:
        inherited = {name: init.options[name] for name in _OF_PAIRS if name in init.options}
    if "subsample" in inherited and not _is_chosen_subsample(init):
        del inherited["subsample"]
    if init.options.get("min_count", TextOptions.min_count) != TextOptions.min_count:
        inherited["min_count"] = init.options["min_count"]
    return inherited


def options_of_checkpoint(saved: SavedOptions) -> SavedOptions:
    names = _OF_A_RESUMED_RUN + (_OF_PAIRS if saved.get("init") else ())
    return {name: saved[name] for name in names if name in saved}


def require_trained_by_steps(init: Vectors) -> None:
    """At any rate that teaches new words, other vectors move to where they no longer fit the unmoved ones."""
    origin = _NOT_TRAINED_BY_STEPS.get(str(init.options.get("method")))
    if origin:
        raise OptionError(
            f"{OPTION.init} comes from {origin}, and training on would spoil it; make the model again from "
            f"all the text, or set {OPTION.learning_rate} to use it as a mere starting point"
        )
