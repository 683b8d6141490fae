"""`project` gives each word's cosine with the axis between two poles."""

import numpy as np
import pytest

import fastemb as fe
from tests import naive


def test_projections_match_numpy(vectors):
    words, cats, seas = ["cat5", "sea5", "law0"], ["cat0", "cat1"], ["sea0", "sea1", "sea2"]
    axis = naive.unit(vectors[cats]).mean(axis=0) - naive.unit(vectors[seas]).mean(axis=0)
    found = vectors.project(words, cats, seas)
    np.testing.assert_allclose(found, naive.unit(vectors[words]) @ naive.unit(axis), atol=1e-6)
    assert found[0] > 0 > found[1]
    np.testing.assert_allclose(vectors.project(words, seas, cats), -found)
    assert vectors.project("Cat5", "cat0", "sea0") == vectors.project(["cat5"], ["cat0"], ["sea0"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], [], ["b"]), "toward needs at least one word"),
        ((["a"], ["a", "b"], ["b", "a"]), "the two poles are the same"),
        ((["c"], ["a"], ["b"]), "'c' is not in the vocabulary"),
        ((["zero"], ["a"], ["b"]), "'zero' has no vector"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.Vectors(["a", "b", "zero"], np.eye(3, 2)).project(*arguments)
