"""A plot takes the characters that matplotlib's font lacks from another installed one."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import fastemb as fe


def write_font(path, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 700))
    pen.lineTo((900, 0))
    pen.closePath()
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder([".notdef", "triangle"])
    builder.setupCharacterMap({ord(character): "triangle"})
    builder.setupGlyf(dict.fromkeys([".notdef", "triangle"], pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "triangle"], (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def model_of(word):
    return fe.Vectors([word, "b", "c"], np.eye(3))


def test_a_font_that_was_just_installed_is_found(tmp_path, monkeypatch):
    write_font(tmp_path / "triangles.ttf", "\U0002a6d0")
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "triangles.ttf")])
    figure = fe.plot(model_of("\U0002a6d0"))
    figure.savefig(tmp_path / "map.png")  # which warns of a missing glyph
    assert figure.axes[0].texts[0].get_family() == ["sans-serif", "Triangles"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_without_such_a_font_the_warning_says_what_to_do():
    with pytest.warns(fe.FastembWarning, match="no installed font has"):
        fe.plot(model_of("\U0002a6d1"))
