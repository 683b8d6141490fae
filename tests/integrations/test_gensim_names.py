"""Each public name of gensim's `KeyedVectors` is on the migration page, and is ours or gets a hint."""

import re
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

import fastemb as fe
from fastemb._models.gensim_names import OUR_CALLS
from fastemb.integrations.gensim import to_gensim

PAGE = (Path(__file__).parents[2] / "docs" / "migrating.md").read_text("utf-8")
NAMES = [name for name in dir(KeyedVectors) if not name.startswith("_")]


def test_every_name_is_on_the_page_with_the_call_of_its_hint():
    assert [name for name in NAMES if not re.search(rf"`{name}[`(]", PAGE)] == []
    for name, call in OUR_CALLS.items():
        assert re.search(rf"`{name}`.* \| `{re.escape(call)}`", PAGE), name


def test_every_name_that_we_lack_gets_a_hint(vectors):
    lacked = [name for name in NAMES if not hasattr(vectors, name)]
    assert set(NAMES) - set(lacked) == {"doesnt_match", "most_similar", "save", "similarity"}
    for name in lacked:
        with pytest.raises(fe.FastembError, match=r"here it is|to_gensim"):
            getattr(vectors, name)
    with pytest.raises(AttributeError, match=r"^'Vectors' object has no attribute 'nothing'$"):
        vectors.nothing  # noqa: B018


def test_a_raw_vector_with_its_length_as_the_weight_gives_gensims_answer(vectors):
    raw = 5 * vectors["sea0"]
    theirs = to_gensim(vectors).most_similar(["cat0", raw])
    ours = vectors.most_similar(["cat0", (raw, np.linalg.norm(raw))], discount=0)
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
