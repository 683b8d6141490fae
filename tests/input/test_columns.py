"""A column means the same in a file as in every other container."""

from collections import namedtuple
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastemb as fe
from tests.samples import text_of

PURCHASES = {("1", "10"): 5, ("1", "11"): 3}
FRAME = pd.DataFrame({"user": [1, 1], "count": [5, 3], "item": [10, 11]})
TRIANGLE = [(1, 2), (2, 3), (3, 1)]


def cells(source, **options):
    counts = fe.Cooccurrence.from_triples(source, **options)
    return {(counts.words[r], counts.contexts[c]): n for (r, c), n in counts.matrix.todok().items()}


def walks(source, **options):
    return text_of(fe.walks(source, **options))


def saved(path, save):
    save(path)
    return path


CONTAINERS = {
    "pandas": lambda frame, _: frame,
    "Arrow": lambda frame, _: pa.Table.from_pandas(frame),
    "Arrow's batch": lambda frame, _: pa.RecordBatch.from_pandas(frame),
    "dicts": lambda frame, _: frame.to_dict("records"),
    "named tuples": lambda frame, _: [
        namedtuple("Row", frame.columns)(*row) for row in frame.values.tolist()
    ],
    "record array": lambda frame, _: frame.to_records(index=False),
    "CSV": lambda frame, path: saved(path, lambda file: frame.to_csv(file, index=False)),
    "CSV with an index": lambda frame, path: saved(path, frame.to_csv),
    "JSON Lines": lambda frame, path: saved(
        path, lambda file: frame.to_json(file, orient="records", lines=True)
    ),
    "Parquet": lambda frame, path: saved(path, frame.to_parquet),
}


@pytest.fixture(params=CONTAINERS)
def contain(request, tmp_path):
    return lambda frame: CONTAINERS[request.param](frame, tmp_path / "table")


def test_columns_go_by_their_names(contain):
    assert cells(contain(FRAME)) == PURCHASES
    edges = pd.DataFrame({"weight": [1, 9], "target": ["b", "c"], "source": ["a", "a"]})
    assert walks(contain(edges), directed=True) == walks([("a", "b", 1), ("a", "c", 9)], directed=True)


def test_columns_overrule_the_names(contain):
    assert cells(contain(FRAME), columns=["item", "user", "count"]) == {("10", "1"): 5, ("11", "1"): 3}


@pytest.mark.parametrize("third", ["timestamp", "created_at", "date", "edge_id", "orderId"])
def test_a_time_or_an_id_is_no_count(contain, third):
    frame = pd.DataFrame({"user_id": [1, 1], "item_id": [10, 11], third: [5, 3]})
    for read in (cells, walks):
        with pytest.raises(fe.FastembError, match=f"'{third}'.*set columns"):
            read(contain(frame))
    assert cells(contain(frame), columns=["user_id", "item_id", third]) == PURCHASES
    assert cells(contain(frame), columns=["user_id", "item_id"]) == dict.fromkeys(PURCHASES, 1)


def test_a_rating_between_the_ids_is_the_count(contain):
    frame = pd.DataFrame({"user_id": [1, 1], "rating": [5, 3], "item_id": [10, 11], "timestamp": [8, 9]})
    assert cells(contain(frame)) == PURCHASES


@pytest.mark.filterwarnings("ignore:.*is taken as the header")
def test_a_column_that_is_left_over_is_refused(contain):
    frame = pd.DataFrame({"who": ["a", "b"], "what": ["c", "d"], "price": [5, 3], "stock": [8, 9]})
    with pytest.raises(fe.FastembError, match="set columns"):
        cells(contain(frame))


def test_without_a_count_each_row_counts_one(contain):
    frame = pd.DataFrame({"user": ["ann", "ann", "bob"], "item": ["tea", "tea", "jam"]})
    assert cells(contain(frame)) == {("ann", "tea"): 2, ("bob", "jam"): 1}


def test_a_header_that_is_picked_by_number_is_no_text(encoder, write):
    path = write("a.csv", "label,review\n1,cat0\n0,law1\n")
    with pytest.raises(fe.FastembError, match="set header"):
        encoder.encode(path, field=2)
    assert len(encoder.encode(path, field=2, header=True)) == 2


@pytest.mark.parametrize(
    ("content", "header", "edges"),
    [
        ("paper,cites\naa,bb\n", True, [("aa", "bb")]),
        ("paper,cites\na,b\n", True, [("a", "b")]),
        ("root,1\n1,2\n", False, [("root", "1"), ("1", "2")]),
        ("C:,Users\nUsers,ann\n", False, [("C:", "Users"), ("Users", "ann")]),
    ],
)
def test_a_first_edge_is_read_as_meant_or_refused(write, content, header, edges):
    path = write("edges.csv", content)
    assert walks(path, header=header) == walks(edges)
    try:
        assert walks(path) == walks(edges)
    except fe.FastembError as error:
        assert "set header" in str(error)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("1,2.0\n2,3.0\n3,1.0\n", {}),
        ("1.000e+00 2.000e+00\n2.000e+00 3.000e+00\n3.000e+00 1.000e+00\n", {}),
        ("1::2\n2::3\n3::1\n", {"delimiter": "::"}),
        ("#node1\tnode2\n1\t2\n2\t3\n3\t1\n", {}),
        ('"","V1","V2"\n"1",1,2\n"2",2,3\n"3",3,1\n', {}),
    ],
)
def test_edges_as_other_tools_write_them(write, content, options):
    assert walks(write("edges", content), **options) == walks(TRIANGLE)


def test_counts_whose_accents_are_decomposed(write):
    loaded = fe.load(
        write("vectors.txt", "café 1 2\ntea 3 4\n"), vocab=write("counts.txt", "cafe\u0301 7\ntea 5\n")
    )
    assert loaded.counts.tolist() == [7, 5]


def test_movielens_ratings(write):
    assert cells(write("ratings.dat", "1::10::5\n1::11::3\n"), delimiter="::") == PURCHASES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 1 {}\n1 2 {}\n", "networkx.read_edgelist"),
        ("a b {'weight': 2, 'x': 1}\n", "networkx.read_edgelist"),
        ("1 2\t5\n2 3\t1\n", None),
        ("%MatrixMarket matrix coordinate real general\n3 3 3\n2 1 1\n", "scipy.io.mmread"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 3\n2 1 1\n", "scipy.io.mmread"),
    ],
)
def test_files_that_are_no_plain_table(write, content, message):
    path = write("edges", content)
    if message is None:
        assert cells(path) == {("1", "2"): 5, ("2", "3"): 1}
        return
    for read in (cells, walks):
        with pytest.raises(fe.FastembError, match=message):
            read(path)


def test_the_keys_of_a_multigraph_are_no_weights():
    graph = nx.MultiGraph([(1, 2), (1, 2), (2, 3)])
    with pytest.raises(fe.FastembError, match="pass the graph itself"):
        walks(graph.edges)
    assert walks(graph) == walks([(1, 2, 2), (2, 3, 1)])


def test_other_types_of_numbers():
    expected = walks([(0, 1, 0.5), (1, 2, 1.5)])
    assert walks(np.array([(0, 1, 0.5), (1, 2, 1.5)])) == expected
    assert walks([(0, 1, Decimal("0.5")), (1, 2, Decimal("1.5"))]) == expected


def test_texts_in_arrow_and_in_frames(encoder):
    texts = ["the cat0", None, "law1\nsea2"]
    expected = encoder.encode(texts)
    sources = [
        pa.array(texts),
        pa.array(texts).dictionary_encode(),
        pa.array(["skipped", *texts], pa.large_string())[1:],
        pa.chunked_array([texts[:1], texts[1:]]),
        pa.table({"id": [1, 2, 3], "text": texts}),
        pd.DataFrame({"id": [1, 2, 3], "Text": texts}),
        pd.Series(texts, dtype="string[pyarrow]"),
    ]
    for source in sources:
        np.testing.assert_allclose(encoder.encode(source), expected, atol=1e-6)
    frame = pd.DataFrame({"story": texts, "title": texts[::-1]})
    np.testing.assert_allclose(encoder.encode(frame, field="story"), expected, atol=1e-6)
    with pytest.raises(fe.FastembError, match="set field"):
        encoder.encode(frame)


def test_a_square_array_of_counts_is_no_text():
    with pytest.raises(fe.FastembError, match="from_triples"):
        fe.train_glove(np.array([[0, 2, 7], [2, 0, 0], [7, 0, 0]]))


def test_evaluation_sets_and_vectors_in_any_container(vectors, tmp_path, write):
    pairs = pd.DataFrame(
        {"score": [9, 1, 8], "word1": ["cat0", "cat0", "law1"], "word2": ["cat1", "sea1", "law2"]}
    )
    expected = fe.evaluate(vectors, write("pairs.txt", "cat0 cat1 9\ncat0 sea1 1\nlaw1 law2 8\n")).scores
    for name in ("pandas", "Arrow", "CSV", "JSON Lines", "Parquet"):
        assert fe.evaluate(vectors, CONTAINERS[name](pairs, tmp_path / "pairs")).scores == expected
    rows = pd.DataFrame({"word": ["a", "b"], "vector": [[1.0, 2.0], [3.0, 4.5]]})
    for name in ("JSON Lines", "Parquet"):
        loaded = fe.load(CONTAINERS[name](rows, tmp_path / "vectors"))
        assert loaded.words == ["a", "b"]
        assert loaded.matrix.tolist() == [[1, 2], [3, 4.5]]


def test_a_model2vec_folder_is_sent_to_model2vec(vectors, lines, tmp_path):
    encoder = fe.SentenceEncoder.fit(vectors, lines, unknown="skip")
    fe.export(encoder, tmp_path / "folder", format="model2vec")
    with pytest.raises(fe.FastembError, match="StaticModel"):
        fe.load(tmp_path / "folder")


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n# later\n2 3\n",
        "1 2\n  # later\n// and so on\n2 3\n",
        "1 2\n% 5 more\n2 3\n",
        ":START_ID,:END_ID\n1,2\n2,3\n",
        ":END_ID(Page),:START_ID(Page)\n2,1\n3,2\n",
        "~from,~to\n1,2\n2,3\n",
        "source,target\n1,2\nsource,target\n2,3\n",
    ],
)
def test_comments_and_headers_are_no_edges(write, content):
    assert walks(write("edges.txt", content)) == walks([(1, 2), (2, 3)])


def test_what_may_be_a_comment_among_numbers_is_refused(write):
    with pytest.raises(fe.FastembError, match="'#more' and may be a comment"):
        walks(write("edges.txt", "1 2\n#more edges\n2 3\n"))
    assert walks(write("tags.txt", "ann #cats\n#cats bob\n")) == walks([("ann", "#cats"), ("#cats", "bob")])


@pytest.mark.parametrize("last", ["Total,all", "Gesamt,alle", "Итого,x", "合计,x", "Kokku,kõik"])
def test_a_total_in_any_language_is_refused(write, last):
    with pytest.raises(fe.FastembError, match="looks like a total"):
        fe.Cooccurrence.from_triples(write("a.csv", f"user,item,count\na,x,1\na,y,2\nb,x,4\n{last},7\n"))
