"""Counts of windows and of triples are exact, at any number of threads and any budget of memory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import fastemb as fe
from fastemb._counts import row_building, windows
from tests import naive
from tests.samples import zipf_lines

LINES = st.lists(st.lists(st.sampled_from("abcdef"), max_size=25), max_size=6).map(
    lambda lines: [["a", "a"], *lines]
)


def same(first, second):
    return first.words == second.words and all(
        np.array_equal(getattr(first.matrix, part), getattr(second.matrix, part))
        for part in ("indptr", "indices", "data")
    )


def cells(counts):
    found = counts.matrix.tocoo()
    return {
        (counts.words[r], counts.contexts[c]): n
        for r, c, n in zip(found.row, found.col, found.data, strict=True)
    }


def test_worked_example():
    counts = fe.count(["a b a c", "c b"], window=2, min_count=1)
    assert counts.words == counts.contexts == ["a", "b", "c"]
    assert counts.matrix.toarray().tolist() == [[1, 2, 1], [2, 0, 1.5], [1, 1.5, 0]]
    assert isinstance(counts.matrix, sparse.csr_array) and counts.matrix.dtype == np.float64
    assert cells(fe.count(["a b"], side="left", min_count=1)) == {("b", "a"): 1}


@given(
    LINES,
    st.integers(1, 12),
    st.sampled_from(windows.WEIGHTINGS),
    st.sampled_from(windows.SIDES),
    st.integers(1, 2),
    st.booleans(),
)
def test_matches_the_naive_count_exactly(monkeypatch, lines, window, weighting, side, min_count, tiny_blocks):
    for name in ("_MIN_BLOCK", "_FEWEST_IN_A_PART", "_IDS_PER_CALL"):
        monkeypatch.setattr(windows, name, 3)
    monkeypatch.setattr(row_building, "_ADDITIONS_PER_TASK", 9)
    memory = 1 if tiny_blocks else "1GB"
    counts = fe.count(
        lines, window=window, weighting=weighting, side=side, min_count=min_count, memory=memory, threads=3
    )
    assert np.array_equal(
        counts.matrix.toarray(), naive.cooccurrence(lines, counts.words, window, weighting, side)
    )


def test_wide_harmonic_windows_are_within_the_stated_rounding():
    lines = zipf_lines(8, 2, 120)
    counts = fe.count(lines, window=50, weighting="harmonic")
    np.testing.assert_allclose(
        counts.matrix.toarray(), naive.cooccurrence(lines, counts.words, 50, "harmonic"), rtol=2e-7
    )


@pytest.mark.parametrize("subsample", [0, 1e-3])
def test_identical_at_any_threads_and_memory(tmp_path, subsample):
    corpus = fe.Corpus.build(zipf_lines(9000, 3, 60_000), min_count=1)
    expected = fe.count(corpus, subsample=subsample, threads=1)
    assert all(
        (np.diff(row) > 0).all() for row in np.split(expected.matrix.indices, expected.matrix.indptr[1:-1])
    )
    for threads, memory in ((2, "1GB"), (7, "1MB"), (64, "200KB")):
        assert same(
            fe.count(corpus, subsample=subsample, threads=threads, memory=memory, temp_dir=tmp_path), expected
        )
    assert same(fe.count(corpus, subsample=subsample, seed=1), expected) == (subsample == 0)
    assert not list(tmp_path.iterdir())


def test_a_cell_past_32_bits_is_exact():
    size, window = 2_100_001, 65
    expected = 2 * sum((size - d) * (window - d + 1) for d in range(1, window + 1))
    assert expected > 2**33 and expected / window > 2**24
    assert fe.count(["a " * size], window=window).matrix[0, 0] == expected / window


def test_adding_equals_counting_together(tmp_path):
    first, second = (
        zipf_lines(30, 20),
        [[f"{word}x" if word > "w3" else word for word in line] for line in zipf_lines(30, 9, seed=1)],
    )
    parts = [fe.count(lines, window=4, min_count=1) for lines in (first, second)]
    together = fe.count(first + second, window=4, min_count=1)
    sum(parts).save(tmp_path / "sum.fe")
    added = fe.load(tmp_path / "sum.fe")
    assert same(added, together) and np.array_equal(added.word_counts, together.word_counts)


TRIPLES = [
    ("ann", "tea", 2),
    ("bob", "tea", 1),
    ("ann", "green, tea", 0.5),
    ("ann", "tea", 1),
    ("cy", "jam", 0),
]
CELLS = {("ann", "tea"): 3, ("bob", "tea"): 1, ("ann", "green, tea"): 0.5}


@pytest.mark.parametrize(
    "content",
    [
        "ann\ttea\t2\nbob\ttea\t1\nann\tgreen, tea\t.5\nann\ttea\t1e0\n",
        'user,item,count\r\nann,tea,3\r\n\r\nbob, tea, 1\r\nann,"green, tea",0.5',
        "Purchases;;\n;;\nuser;item;n\nann;tea;3\nbob;tea;1\nann;green, tea;0,5\n",
    ],
)
def test_triples_from_a_file(write, content):
    assert cells(fe.Cooccurrence.from_triples(write("triples.csv", content))) == CELLS


def test_triples_from_python_and_scipy():
    counts = fe.Cooccurrence.from_triples(iter(TRIPLES))
    assert cells(counts) == CELLS and counts.words == ["ann", "bob", "cy"] and counts.word_counts is None
    again = fe.Cooccurrence.from_triples(counts.matrix.tocsc(), words=counts.words, contexts=counts.contexts)
    assert cells(again + counts) == {pair: 2 * n for pair, n in CELLS.items()}
    assert cells(fe.Cooccurrence.from_triples([(7, 8, 1)])) == {("7", "8"): 1}
    with pytest.raises(fe.FastembError, match="row 0, column 1"):
        fe.Cooccurrence.from_triples(sparse.csr_array([[1, -1]]))


@pytest.mark.parametrize("count", ["-1", "nan", "NaN", "inf", "", None, "1e999"])
@pytest.mark.parametrize("line", [1, 2])
def test_a_bad_count_names_its_line(write, count, line):
    rows = ["a\tb\t1"] * 3
    rows[line - 1] = "a\tb" if count is None else f"a\tb\t{count}"
    with pytest.raises(fe.FastembError, match=f"line {line}: the count"):
        fe.Cooccurrence.from_triples(write("triples.tsv", "\n".join(rows)))
    triples = [("a", "b", 1)] * (line - 1) + [("a", "b", float(count) if count else None)]
    with pytest.raises(fe.FastembError, match=f"line {line} "):
        fe.Cooccurrence.from_triples(triples)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("w,c,n\na,b,lots\nb,c,2\n", "line 2: the count is 'lots'"),
        ("a,b,#DIV/0!\nb,c,2\n", "line 1: the count"),
        ("a,b,about 5\nb,c,2\n", "line 1: the count"),
        ("a;b;1,5\nb;c;1.200\n", "line 2: .*different marks"),
        ("a;b;1,200\n", "line 1: the count is '1,200'"),
    ],
)
def test_a_doubtful_count_never_passes_for_a_header_or_another_number(write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.Cooccurrence.from_triples(write("triples.csv", content))


def test_counts_that_were_pruned_apart_are_not_added(lines, tmp_path):
    parts = [[*lines[:700], "rare word"], [*lines[700:], "rare word"]]
    fe.count(parts[0]).save(tmp_path / "first.fe")
    for first in (fe.load(tmp_path / "first.fe"), fe.count(parts[0], min_count=1, max_vocab=9)):
        with pytest.raises(fe.FastembError, match="min_count set to 1 and no max_vocab"):
            first + fe.count(parts[1], min_count=1)
    total = sum(fe.count(part, min_count=1) for part in parts)
    whole = fe.count(parts[0] + parts[1], min_count=1)
    assert total.words == whole.words
    np.testing.assert_allclose(total.matrix.toarray(), whole.matrix.toarray())
    assert (fe.count(lines[:700]) + fe.count(lines[700:])).words == fe.count(lines).words  # none was rare


@pytest.mark.parametrize(
    "other", [{"window": 2}, {"weighting": "harmonic"}, {"side": "left"}, {"tokenizer": "whitespace"}]
)
def test_counts_that_were_made_differently_are_not_added(lines, counts, other):
    with pytest.raises(fe.FastembError, match=f"made with a different {next(iter(other))}"):
        counts + fe.count(lines, **other)
