"""A plot needs fonts that have the characters of its words."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastemb._base.errors import warn

_PLACEHOLDERS = "Last Resort"  # matplotlib's font of boxes has every character


def _installed_fonts() -> Iterator[Any]:
    """Yield matplotlib's fonts, and then those that were installed since it made its list."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    known = [*fontManager.ttflist]
    yield from known
    for path in sorted({*findSystemFonts()} - {font.fname for font in known}):
        with suppress(OSError, RuntimeError, ValueError):  # such as a font of coloured pictures
            fontManager.addfont(path)
    yield from fontManager.ttflist[len(known) :]


def _lacking_in(path: str, characters: set[str]) -> set[str]:
    from matplotlib.font_manager import get_font

    try:
        font = get_font(path)
    except (OSError, RuntimeError):  # it was removed since
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}


def families_for(labels: list[str]) -> list[str]:
    """Return matplotlib's own font families, and then installed ones for the characters that those lack."""
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties, findfont

    families = [*rcParams["font.family"]]
    lacking = {character for character in "".join(labels) if character.isprintable()}
    for family in families:
        lacking = _lacking_in(findfont(FontProperties(family=[family])), lacking)
    if not lacking:
        return families
    paths = {font.name: font.fname for font in _installed_fonts() if not font.name.startswith(_PLACEHOLDERS)}
    while lacking:
        left_by = {name: _lacking_in(path, lacking) for name, path in sorted(paths.items())}
        best = min(left_by, key=lambda name: len(left_by[name]))
        if left_by[best] == lacking:
            shown = "".join(sorted(lacking)[:10])
            warn(f"no installed font has the characters {shown!r}; install one, such as a font of Noto")
            break
        families.append(best)
        lacking = left_by[best]
    return families
