"""Edges are read from any container, and walks on them have the right probabilities."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import fastemb as fe
from tests import naive
from tests.samples import text_of

EDGES = [("ann", "bob", 2.5), ("bob", "cy d", 1), ("cy d", "ann", 4), ("ann", "dee", 1), ("dee", "dee", 3)]
PAIRS = [edge[:2] for edge in EDGES]


def lines_of(edges, **options):
    return text_of(fe.walks(edges, walks=3, length=9, **options))


def rows(form, edges=EDGES):
    return "".join(form.format(*edge, i=i) + "\n" for i, edge in enumerate(edges))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 0.25), (0.1, 3), (4, 0.5), (50, 50), (20, 0.02), (1e9, 1e9), (1e12, 1e-12)]
)
def test_steps_have_the_exact_probabilities(directed, weighted, p, q):
    generator = np.random.default_rng(1)
    weights = (generator.random((9, 9)) < 0.45) * (generator.integers(1, 9, (9, 9)) if weighted else 1.0)
    weights[0] = 1  # a hub
    weights = weights if directed else np.triu(weights) + np.triu(weights, 1).T
    corpus = fe.walks(sparse.csr_array(weights), directed=directed, walks=3000, length=6, p=p, q=q)
    walks = np.array(corpus.words, int)[corpus._ids.reshape(-1, 7)[:, :-1]]
    firsts, later = np.zeros((9, 9)), np.zeros((9, 9, 9))
    np.add.at(firsts, (walks[:, 0], walks[:, 1]), 1)
    np.add.at(later, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    cases = [(found, row / row.sum()) for found, row in zip(firsts, weights, strict=True)]
    cases += [(later[t, v], naive.next_nodes(weights, t, v, p, q)) for t, v in np.argwhere(later.any(axis=2))]
    for found, exact in cases:
        low, high = stats.binom.interval(1 - 1e-7, int(found.sum()), np.minimum(exact, 1))
        assert ((low <= found) & (found <= high)).all(), (found, exact)


def test_the_same_walks_at_any_thread_count_and_on_disk(tmp_path):
    graph = nx.barabasi_albert_graph(900, 3, seed=0)
    first = fe.walks(graph, p=0.5, q=2, threads=1)
    assert Counter(word for line in text_of(first) for word in line) == dict(
        zip(first.words, first.counts, strict=True)
    )
    first.save(tmp_path / "walks.fe")
    others = [fe.walks(graph, p=0.5, q=2, threads=7, memory="100KB"), fe.load(tmp_path / "walks.fe")]
    assert all(other.words == first.words and np.array_equal(other._ids, first._ids) for other in others)
    assert text_of(fe.walks(graph, p=0.5, q=2, seed=1)) != text_of(first)


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        (rows("{0},{1},{2}"), EDGES),
        ("Source;Target;Weight\n\n" + rows("{0};{1};{2}").replace(".", ","), EDGES),
        ("weight\tto\tfrom\n" + rows("{2}\t{1}\t{0}"), EDGES),
        ("source,target,type,id,weight\n" + rows("{0},{1},x,{i},{2}"), EDGES),
        (rows('{{"source": "{0}", "target": "{1}", "weight": {2}}}'), EDGES),
        (rows("{0}\t{1}"), PAIRS),
        ("end,a\na,b\nb,end\n", [("end", "a"), ("a", "b"), ("b", "end")]),
        ("My graph\nfrom,to\n" + rows("{0},{1}"), PAIRS),
        (",source,target\n" + rows("{i},{0},{1}"), PAIRS),
        ("# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n", [(0, 1), (1, 2), (2, 0)]),
        ("% sym unweighted\n% 3 3\n0 1\n1 2\n2 0\n", [(0, 1), (1, 2), (2, 0)]),
    ],
)
def test_files_as_people_save_them(write, content, edges):
    assert lines_of(write("edges", content), directed=True) == lines_of(edges, directed=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("person,friend\n" + rows("{0},{1}"), "neither name occurs again; set header"),
        ("source,target,year\n" + rows("{0},{1},{2}"), "'year' of .* may not be a weight; set columns"),
    ],
)
def test_a_doubtful_header_is_refused(write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.walks(write("edges.csv", content))


def test_an_unusual_header_above_numbers_gets_a_warning(write):
    with pytest.warns(fe.FastembWarning, match="taken as the header"):
        assert len(fe.walks(write("edges.csv", "person,friend\n1,2\n2,3\n")).words) == 3


@pytest.mark.parametrize("directed", [False, True])
def test_every_container_gives_the_same_walks(directed):
    (graph := nx.MultiDiGraph() if directed else nx.MultiGraph()).add_weighted_edges_from(EDGES)
    frame, expected = pd.DataFrame(EDGES, columns=["a", "b", "weight"]), lines_of(EDGES, directed=directed)
    halves = [(a, b, weight / 2) for a, b, weight in EDGES * 2]
    for edges in (graph, frame, frame[["weight", "a", "b"]], EDGES[::-1], halves):
        assert lines_of(edges, directed=directed) == expected
    assert lines_of(frame.assign(x=0), directed=directed, columns=[1, "b", 3]) == expected
    matrix = nx.to_scipy_sparse_array(graph, names := sorted(graph))
    assert [[names[int(i)] for i in line] for line in lines_of(matrix, directed=directed)] == expected


def test_a_walk_ends_at_a_dead_end():
    assert text_of(fe.walks([("a", "b"), ("b", "c")], directed=True, walks=1)) == [
        ["a", "b", "c"],
        ["b", "c"],
    ]


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        (("a", "x", 0), "have no edge"),
        (("a", "x", 1e-12), "no walk"),
        (("x", "x"), "no edge to another"),
    ],
)
def test_no_node_is_lost_in_silence(edge, message):
    with pytest.warns(fe.FastembWarning, match=f"such as 'x', .*{message}"):
        assert "x" not in fe.walks([("a", "b"), edge], directed=True).words


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("a", "b", -1)], "line 1 of the edges: the weight -1 is negative"),
        (nx.Graph([("a", "b", {"weight": -1})]), "from 'a' to 'b' has the weight -1"),
        ([("a", "b", "two")], "the weight is 'two'"),
        (pd.DataFrame([("a", "b", np.nan)]), "the weight is missing"),
        (pd.DataFrame([("a", "b"), (None, "c")]), "line 2 of the edges: the source is missing"),
        ([(1, 2), (2, 2.5)], "line 2 of the edges: the target must be a string or an integer"),
        (pd.DataFrame([range(4)]), "set columns"),
        (sparse.csr_array([[0, np.nan], [1, 0]]), "has the weight nan"),
        (sparse.csr_array(np.ones((2, 3))), "must be square"),
        (nx.Graph([(1, "1")]), "'1'"),
        (np.eye(5), "set columns"),
        ([], "no rows in the edges"),
        ("a,b,1\nb,c,-2\n", "line 2: the weight -2 is negative"),
        ("a,b,1\nb,c,nan\n", "line 2: the weight is 'nan'"),
        ("a,b\nb,c\nc\n", "line 3: the target is missing"),
        ("1 2\n2 3\n3 4 5\n", "line 3: 3 columns where 2 are expected"),
        ("source,weight\na,1\nb,2\n", "one of the two names is missing"),
        ("1 2 0,5\n2 3 1,5\n", "set delimiter"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1.5\n", "mmread"),
    ],
)
def test_bad_edges(write, edges, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.walks(write("edges", edges) if isinstance(edges, str) else edges)


def test_the_defaults_find_planted_communities():
    nodes = fe.train_graph(nx.planted_partition_graph(10, 50, 0.2, 0.01, seed=0), threads=1)
    assert np.mean([int(nodes.most_similar(i, k=1)[0].word) // 50 == i // 50 for i in range(500)]) > 0.95


def test_the_command(run, write):
    path = write("edges.csv", "a,b,year\n" + rows("{0},{1},{i}"))
    run("graph edges.csv -o nodes.fe --columns a b --header --directed --q 2 --dim 8 --threads 1")
    expected = fe.train_graph(PAIRS, directed=True, q=2, dim=8, threads=1)
    assert np.array_equal(fe.load("nodes.fe").matrix, expected.matrix) and expected.options["q"] == 2
    assert "also an input" in run(f"graph edges.csv -o {path.name}", 2).err


RATINGS = "1,3\n2,3\n3,1\n3,2\n"


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("user_id,item_id\n" + RATINGS, ("user_id", "item_id")),
        ("userId,movieId,rating\n" + RATINGS.replace("\n", ",4\n"), ("userId", "movieId")),
        ("Customer;Product\n" + RATINGS.replace(",", ";"), ("Customer", "Product")),
        ("% bip unweighted\n% 4 3 3\n" + RATINGS.replace(",", " "), ("source", "target")),
    ],
)
@pytest.mark.filterwarnings("ignore:.*taken as the header")
def test_two_columns_that_number_different_things(write, text, sides):
    path = write("ratings.csv", text)
    with pytest.raises(fe.FastembError, match="set bipartite"):
        fe.train_graph(path)
    assert sorted(fe.walks(path, bipartite=False).words) == ["1", "2", "3"]
    nodes = fe.train_graph(path, bipartite=True, dim=2).words
    assert sorted(nodes) == sorted(f"{side}:{number}" for side in sides for number in (1, 2, 3))


def test_two_kinds_in_a_frame_and_a_matrix():
    frame = pd.DataFrame({"user": [1, 2, 3, 3], "item": [3, 3, 1, 2]})
    with pytest.raises(fe.FastembError, match="set bipartite"):
        fe.walks(frame)
    assert len(fe.walks(frame, bipartite=True).words) == 6
    assert len(fe.walks(frame.assign(item=frame["item"] + 10)).words) == 6
    assert len(fe.walks(sparse.csr_array(np.ones((2, 3))), bipartite=True).words) == 5


@pytest.mark.parametrize(
    "header",
    ["source,target", "user1,user2", "from_user,to_user", "user_id,friend_id", "FromNodeId,ToNodeId", "u,v"],
)
@pytest.mark.filterwarnings("ignore:.*taken as the header")
def test_two_columns_of_one_kind(write, header):
    assert sorted(fe.walks(write("edges.csv", f"{header}\n{RATINGS}")).words) == ["1", "2", "3"]


def test_a_directed_graph_keeps_its_direction():
    ring = nx.cycle_graph(5, nx.DiGraph)
    assert text_of(fe.walks(ring)) == text_of(fe.walks([*ring.edges], directed=True))
    assert text_of(fe.walks(ring, directed=False)) == text_of(fe.walks([*ring.edges]))


def test_a_node_with_only_a_self_loop_is_left_out():
    edges = [("a", "b"), ("b", "b"), ("z", "z")]
    with pytest.warns(fe.FastembWarning, match="such as 'z', have no edge to another node"):
        assert sorted(fe.walks(edges).words) == sorted(fe.train_graph(edges, dim=2).words) == ["a", "b"]


def test_a_matrix_that_is_symmetric_up_to_rounding():
    exact = np.array([[2.0, 1, 3], [1, 5, 1], [3, 1, 0]])
    rounded = exact.copy()
    rounded[0, 1] = np.nextafter(1, 0)
    assert text_of(fe.walks(sparse.csr_array(rounded))) == text_of(fe.walks(sparse.csr_array(exact)))


@pytest.mark.parametrize("read", [fe.walks, fe.Cooccurrence.from_triples])
def test_numbers_beyond_all_bounds(read):
    with pytest.raises(fe.FastembError, match="limit of a side is 1,000,000"):
        read(sparse.coo_array(([1.0], ([0], [1])), shape=(10**9, 10**9)))
    with pytest.raises(fe.FastembError, match="must be finite"):
        read([("a", "b", 10**400)])
