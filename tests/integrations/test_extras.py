"""An import that needs a missing library names the extra that installs it."""

import sys

import pytest

import fastemb as fe


@pytest.mark.parametrize(
    ("module", "needed", "extra"),
    [("integrations.gensim", "gensim.models", "gensim"), ("integrations.sklearn", "sklearn.base", "sklearn"),
     ("integrations.spacy", "spacy.vectors", "spacy"), ("distributed", "distributed", "dask")],
)  # fmt: skip
def test_a_missing_extra_is_named(monkeypatch, module, needed, extra):
    monkeypatch.setitem(sys.modules, needed, None)
    monkeypatch.delitem(sys.modules, f"fastemb.{module}", raising=False)
    with pytest.raises(ImportError, match=f"extra '{extra}'") as raised:
        __import__(f"fastemb.{module}")
    assert isinstance(raised.value, fe.FastembError)
