"""`plot` draws a labelled map of words."""

import colorsys
from collections.abc import Iterable
from typing import Any
from unicodedata import bidirectional

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, MissingExtraError, OptionError, needs_extra
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import refuse, whole
from fastemb._base.words import printable
from fastemb._evaluate.fonts import families_for
from fastemb._models.lengths import unit_rows
from fastemb._models.terms import Word
from fastemb._models.word_model import WordModel, as_in_model, one_or_more_words

MAX_LABELS, _LONGEST_LABEL = 500, 30
_COLOURS = ("#1f5fa8", "#b8500f", "#23782f", "#b3202c", "#6f44a3", "#7a4a3c", "#b0348c", "#0e7580", "#6b6b00")
_LIGHTNESSES = (0.24, 0.36)
_PLAIN = "#222222"
_LABEL_POINTS, _GAP_POINTS = 10, (8, 2)


def _layout(units: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return points in the unit square whose distances follow the cosines' ranks, the nearest above all.

    The layout starts from the principal components, and lowers the weighted stress by majorisation.
    """
    count, centred = len(units), units - units.mean(axis=0, dtype=np.float64)
    ranks = np.argsort(np.argsort(-(units @ units.T), axis=1), axis=1)
    wanted = (1 + (ranks + ranks.T) / 2) ** 0.8
    weights = wanted**-2 * (1 - np.eye(count))
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    points = np.random.default_rng(0).normal(0, 1e-3, (count, 2))  # parts words that are equal
    leading = np.linalg.eigh(centred @ centred.T)[1][:, :-3:-1]
    points[:, : leading.shape[1]] += leading
    for _ in range(150):
        pulls = weights * wanted / np.maximum(np.linalg.norm(points[:, None] - points, axis=2), 1e-9)
        points = inverse @ (pulls.sum(axis=1)[:, None] * points - pulls @ points)
    return 0.5 + (points - (points.max(axis=0) + points.min(axis=0)) / 2) / np.maximum(
        np.ptp(points, axis=0), 1e-9
    )


def _spread(centres: NDArray[np.float64], sizes: NDArray[np.float64], page: NDArray[np.float64]) -> None:
    """Move each label in turn to the nearest place on the page where it covers no earlier one."""
    steps = np.arange(6000)
    spiral = 4 * np.sqrt(steps)[:, None] * np.column_stack([1.5 * np.cos(2.4 * steps), np.sin(2.4 * steps)])
    for i, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
        for moves in np.array_split(spiral, 30):
            places = np.clip(centre + moves, size / 2, page - size / 2)
            is_free = (
                (np.abs(places[:, None] - centres[:i]) >= (size + sizes[:i]) / 2).any(axis=2).all(axis=1)
            )
            if is_free.any():
                centres[i] = places[is_free.argmax()]
                break


def _groups(
    vectors: WordModel, words: list[str] | None, k: int | None, discount: float | None
) -> dict[str, int]:
    """Return each word to show, with the place of the given word that brought it, or −1."""
    if words is None:
        refuse({"discount": discount}, "a map of the most frequent words has no neighbours")
        order = range(len(vectors)) if vectors.counts is None else np.argsort(-vectors.counts, kind="stable")
        return {vectors.words[row]: -1 for row in order[: 100 if k is None else whole("k", k, 1, MAX_LABELS)]}
    k = min(10, max(0, 150 // max(1, len(words)) - 1)) if k is None else whole("k", k, 0, MAX_LABELS)
    if not 0 < len(words) * (1 + k) <= MAX_LABELS:
        raise OptionError(
            f"a map takes 1 to {MAX_LABELS} labels, not {len(words) * (1 + k):,}; change the words or k"
        )
    groups = {word: place for place, word in enumerate(words)}
    for place, word in enumerate(words if k else ()):
        for neighbor, _ in vectors.most_similar(word, k=k, discount=discount):
            groups.setdefault(neighbor, place)
    return groups


def _colours(count: int) -> list[str]:
    """Return a different colour for each of `count` groups, all dark enough to read on white."""
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    colours = []
    for group in range(count):
        # Adjacent hues differ in lightness too.
        channels = colorsys.hls_to_rgb(group / count, _LIGHTNESSES[group % len(_LIGHTNESSES)], 0.8)
        colours.append("#" + bytes(round(255 * channel) for channel in channels).hex())
    return colours


def _new_axes(labels: list[str]) -> Any:
    """Return axes that fill a new figure, which is large enough for the labels."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    width = max(8.0, 0.32 * sum(len(label) + 2 for label in labels) ** 0.5)  # inches
    figure = Figure((width, 0.625 * width), dpi=144)
    FigureCanvasAgg(figure)  # which measures the labels
    return figure.add_axes((0, 0, 1, 1), frameon=False)


@checks_keywords
def plot(
    vectors: WordModel,
    words: Word | Iterable[Word] | None = None,
    *,
    k: int | None = None,
    discount: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw a map of words, on which similar words lie near each other.

    The axes and the long distances mean nothing.

    Args:
        vectors: The model.
        words: The words to draw with their neighbours. By default the map has the most frequent words.
        k: The number of neighbours of each word, which by default is 10, or fewer beyond 13 words. Without
            `words` it is the number of frequent words, and 100 by default.
        discount: How strongly to discount rare neighbours, as in `most_similar`.
        ax: The matplotlib `Axes` to draw on, at their present size. By default the map gets a new figure.

    Returns:
        The matplotlib `Figure` that holds the map.

    Raises:
        KeyError: A word has no vector.
        ValueError: The map would have more than 500 labels.
        ImportError: The extra `plot` is not installed.
    """
    with needs_extra("plot"):
        import matplotlib
        from matplotlib.axes import Axes
    if not (ax is None or isinstance(ax, Axes)):
        raise ArgumentTypeError(f"ax must be one matplotlib Axes, not {ax!r:.60}")
    if not isinstance(vectors, WordModel):
        raise ArgumentTypeError(f"plot needs word vectors, not {vectors!r:.60}")
    given = None
    if words is not None:
        given = list(dict.fromkeys(as_in_model(vectors, word) for word in one_or_more_words(vectors, words)))
    groups = _groups(vectors, given, k, discount)
    points = _layout(unit_rows(np.stack([vectors[word] for word in groups])))
    labels = [
        printable(word if len(word) <= _LONGEST_LABEL else f"{word[: _LONGEST_LABEL - 1]}…")
        for word in groups
    ]
    if matplotlib.__version_info__ < (3, 11) and {"R", "AL"} & {*map(bidirectional, "".join(labels))}:
        raise MissingExtraError(
            f"matplotlib {matplotlib.__version__} draws Arabic and Hebrew words backwards; upgrade it to 3.11"
        )
    axes: Any = _new_axes(labels) if ax is None else ax
    figure = axes.figure
    page = axes.bbox.size * 72 / figure.dpi
    axes.set(xlim=(0, page[0]), ylim=(0, page[1]), xticks=[], yticks=[])
    style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False, "usetex": False}
    style["family"] = families_for(labels)
    colours = _colours(len(given or ()))
    texts = []
    for i, (label, group) in enumerate(zip(labels, groups.values(), strict=True)):
        colour = _PLAIN if group < 0 else colours[group]
        weight = "bold" if i < len(given or ()) else "normal"
        texts.append(axes.text(0, 0, label, size=_LABEL_POINTS, color=colour, weight=weight, **style))
    sizes = np.array([text.get_window_extent().size for text in texts]) * 72 / figure.dpi + _GAP_POINTS
    centres = page * (0.07 + 0.86 * points)
    _spread(centres, sizes, page)
    for text, centre in zip(texts, centres, strict=True):
        text.set_position(centre)
    return figure.figure  # a subfigure cannot be saved
