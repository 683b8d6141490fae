"""A data frame gives the same result in pandas, Polars, Arrow and Parquet."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastemb as fe
from fastemb._input.sources import open_source, read_all
from tests.samples import run_python

SALES = pd.DataFrame({"user_id": [*"aabbc"], "item_id": [*"xxyzx"], "count": [1, 2, 4, 8, 16]})
SUMS = {("a", "x"): 3, ("b", "y"): 4, ("b", "z"): 8, ("c", "x"): 16}
TEXTS = ["lost card", "a text that is too long to lie in its view", "", "lost card"]


def cells(source, **options):
    counts = fe.Cooccurrence.from_triples(source, **options)
    found = counts.matrix.tocoo()
    pairs = zip(found.row, found.col, strict=True)
    return {(counts.words[a], counts.contexts[b]): n for (a, b), n in zip(pairs, found.data, strict=True)}


def walks(source, **options):
    corpus = fe.walks(source, **options)
    return corpus.words, corpus.counts.tolist()


def forms_of(frame, folder):
    frame.to_parquet(folder / "frame.parquet")
    return frame, pa.Table.from_pandas(frame), folder / "frame.parquet"


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (SALES.iloc[[0, 1, 4], :2], {("a", "x"): 2, ("c", "x"): 1}),
        (SALES.iloc[[4, 0, 1, 3, 2]], SUMS),
        (SALES.groupby(["user_id", "item_id"]).sum(), SUMS),
        (
            SALES.groupby(["user_id", "item_id"]).size().to_frame("count"),
            dict.fromkeys(SUMS, 1) | {("a", "x"): 2},
        ),
        (SALES.set_index("user_id"), SUMS),
        (SALES.set_axis(pd.Index([*"pqrst"], name="order")), SUMS),
        (SALES.set_axis(["p", "q", "n"], axis=1).set_axis([*"vwxyz"]), SUMS),
    ],
)
def test_the_index_of_a_frame_is_data_only_if_it_holds_the_names(tmp_path, frame, expected):
    for source in forms_of(frame, tmp_path):
        assert cells(source) == expected


def test_other_uses_of_an_index(tmp_path, vectors):
    assert cells(SALES.groupby(["user_id", "item_id"])["count"].sum()) == SUMS
    for source in forms_of(pd.DataFrame({"note": TEXTS}).iloc[[3, 0, 1]], tmp_path):
        assert read_all(open_source(source)) == [TEXTS[3], TEXTS[0], TEXTS[1]]
    pd.DataFrame(vectors.matrix, vectors.words).rename(columns=str).to_parquet(tmp_path / "vectors.parquet")
    assert fe.load(tmp_path / "vectors.parquet").words == vectors.words
    with pytest.raises(fe.FastembError, match="'count', where 'word', 'context'"):
        cells(SALES[["count"]])


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(sorted({*TEXTS}))])
def test_the_strings_of_polars(kind):
    column = pl.Series("text", TEXTS, kind)
    frame = pl.DataFrame([column, pl.Series("n", [1, 2, 3, 4])])
    for source in (column, frame, pl.concat([frame[:1], frame[1:]], rechunk=False), frame.to_arrow()):
        assert read_all(open_source(source)) == TEXTS
    assert fe.build_index(frame[:2], id_field="text").ids == TEXTS[:2]


def test_triples_and_token_lists_of_polars():
    frame = pl.DataFrame(SALES.to_dict("list"))
    assert cells(frame) == cells(frame.with_columns(pl.col("user_id").cast(pl.Categorical))) == SUMS
    assert read_all(open_source(pl.Series([["a", "b"], ["c"]]))) == ["a b", "c"]


UNUSED_COLUMNS = """
import sys
class WithoutPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ImportError(name)
sys.meta_path.insert(0, WithoutPandas())
import fastemb as fe, pyarrow.parquet as pq
for source in (sys.argv[1], pq.ParquetFile(sys.argv[1]).read()):
    assert fe.Corpus.build(source, field="user", min_count=1).words == ["a", "b"]
    assert fe.Cooccurrence.from_triples(source, columns=["user", "item"]).contexts == ["x"]
"""


def test_unused_columns_are_not_converted(tmp_path):
    columns = {"user": ["a", "b"], "item": ["x", "x"]}
    times = {"at": pa.array([1, 2], pa.timestamp("ns")), "until": pa.array([9_000_000, 1], pa.date32())}
    pq.write_table(pa.table(columns | times), tmp_path / "a.parquet")
    run_python(UNUSED_COLUMNS, tmp_path / "a.parquet")
    frame = pl.DataFrame(columns | {"large": pl.Series([1, 2], dtype=pl.Int128)})
    assert fe.Corpus.build(frame, field="user", min_count=1).words == ["a", "b"]
    assert cells(frame, columns=["user", "item"]) == {("a", "x"): 1, ("b", "x"): 1}
    with pytest.raises(fe.FastembError, match=r"'large'.*Int128"):
        fe.build_index(frame, field="user", id_field="large")


def test_more_than_two_gigabytes_in_one_column():
    chunk = pa.array(["word " * 8000] * 500)
    stream = open_source(pa.table({"text": pa.chunked_array([chunk] * 120)}))
    assert sum(map(len, stream.chunks)) == 60_000 * 40_001


def test_a_dask_frame_is_refused():
    import dask.dataframe

    frame = dask.dataframe.from_pandas(SALES, npartitions=2)
    for call in (cells, lambda source: fe.Corpus.build(source, field="user_id")):
        with pytest.raises(fe.FastembError, match=r"frame\.compute\(\)"):
            call(frame)


def test_a_mapping_keeps_its_numbers():
    edges = [("a", "b", 99), ("a", "c", 1)]
    graph = nx.Graph()
    graph.add_weighted_edges_from(edges)
    assert walks(Counter({("a", "b"): 99, ("a", "c"): 1})) == walks(graph.edges) == walks(edges)
    assert cells(SUMS) == SUMS
    with pytest.raises(fe.FastembError, match="where pairs are expected"):
        walks({"ab": np.ones(2)})


def test_an_index_that_may_hold_the_words_is_not_dropped():
    frame = pd.DataFrame({"u": [7, 7, 8], "i": [1, 2, 1], "n": [3, 4, 5]}).set_index("u")
    with pytest.raises(fe.FastembError, match="the index 'u', which may hold the words"):
        fe.Cooccurrence.from_triples(frame)
    assert fe.Cooccurrence.from_triples(frame, columns=["u", "i", "n"]).matrix.sum() == 12
