"""Rare but valid input is read, from the vectors of one word to a table with a blank line."""

import numpy as np
import pytest

import fastemb as fe
from tests.oddities import BARE, SQUARE, encoder, file


@pytest.mark.usefixtures("in_a_folder")
def test_rarer_inputs():
    assert fe.Vectors(np.array(["a"]), [[1]]).words == ["a"]
    assert fe.average([BARE, BARE]).counts is None
    assert np.array_equal(*encoder().encode(["a b", "a b " * 20_000]))
    assert repr(fe.Corpus.build(["a b a"], min_count=1)) == "<Corpus: 3 tokens, 2 words>"
    file("metadata.tsv", "word\tcount\na\t1\nb\t2\n")
    assert fe.load(file("vectors.tsv", "0.5\t1\n2.5\t3\n")).words == ["a", "b"]
    assert len(encoder().encode(file("a.csv", "id,text\n1,a\n  \n2,b\n3,c\n"))) == 3
    with pytest.raises(TypeError, match="unsupported operand"):
        SQUARE + 1
