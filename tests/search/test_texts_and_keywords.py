"""Indexes that keep their texts and their keywords."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastemb as fe
from fastemb._base.words import pack_words
from fastemb._sentences import groups, searching
from fastemb._sentences.postings import keys_of
from fastemb._tokens.tokenizer import Tokens
from tests import naive
from tests.samples import SAVED

SMALL = {"dim": 32, "epochs": 2}


def test_keys_against_their_twin():
    tokens = ["a", "ab7731", "é", "日本語" * 9]
    assert keys_of(Tokens(*pack_words(tokens))).view(np.uint64).tolist() == [
        naive.token_key(t.encode()) for t in tokens
    ]


@pytest.mark.parametrize("weight", [0.5, 3])
def test_the_ranking_is_that_of_the_standard_scores(encoder, lines, monkeypatch, weight):
    monkeypatch.setattr(searching, "_SCORES_IN_A_SAMPLE", 8)
    monkeypatch.setattr(searching, "_QUERIES_WORTH_A_THREAD", 1)
    texts = lines[:300]
    queries = ["cat1 the Cat1 unseen", "sea3 law1", "art2"]
    index = encoder.index(texts, keywords=True)
    for query, hits in zip(
        queries, index.search(queries, k=7, keyword_weight=weight, threads=2), strict=True
    ):
        cosines = index.matrix @ naive.unit(encoder.encode([query]))[0]
        matches = naive.bm25(query, texts)
        expected = cosines + weight * matches * cosines.std() / matches.std()
        assert [hit.id for hit in hits] == np.argsort(-expected)[:7].tolist()
        assert [hit.score for hit in hits] == pytest.approx(np.sort(expected)[::-1][:7], abs=1e-4)
    everything = index.search(queries[:1], k=999)[0]
    assert index.search(queries[:1], among=range(9)) == [[hit for hit in everything if hit.id < 9]]
    plain = encoder.index(texts)
    assert index.search(queries, keyword_weight=0) == plain.search(queries)
    assert index.search(encoder.encode(queries)) == plain.search(queries)
    for own, asked in ((plain, queries), (index, encoder.encode(queries))):
        with pytest.raises(fe.FastembError, match="keyword_weight cannot be used"):
            own.search(asked, keyword_weight=1)


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_keywords_find_what_has_no_vector(vectors, lines):
    skipping = fe.SentenceEncoder.fit(vectors, lines, unknown="skip")
    index = skipping.index([*lines[:50], "cat1 order AB7731", "ZX9904", ""], keywords=True)
    by_number, bare, both, nothing = index.search(["ab7731", "zx9904", "cat1 zx9904", "?"])
    assert ([hit.id for hit in by_number], [hit.id for hit in bare], nothing) == ([50], [51], [])
    assert 51 in dict(both)
    assert 51 not in dict(index.search(["cat1"], k=99)[0])


def test_build_index_from_a_file(write, lines, tmp_path):
    texts = [f"{line} order AB{7000 + row}" for row, line in enumerate(lines[:200])]
    texts[17] = 'Café, "quoted"\nand a second line'
    frame = pd.DataFrame({"id": [f"T-{row}" for row in range(200)], "text": texts})
    frame.to_csv(tmp_path / "a.csv", index=False, lineterminator="\n")
    built = fe.build_index(str(tmp_path / "a.csv"), field="text", id_field="id", **SMALL)
    built.save(tmp_path / "index.fe")
    assert np.array_equal(built.encoder.encode(texts), fe.train_encoder(texts, **SMALL).encode(texts))
    for index in (
        built,
        fe.load(tmp_path / "index.fe"),
        pickle.loads(pickle.dumps(built)),
        fe.build_index(frame, id_field="id", **SMALL),
    ):
        assert index.search(["ab7123"], k=1)[0][0].id == "T-123"
        assert index.texts("T-17") == [texts[17]]
    assert built.add(write("b.jsonl", '{"id": 5, "text": "order ZX1"}\n'), id_field="id") == ["5"]
    assert built.search(["zx1"], k=1)[0][0].id == "5"
    assert fe.build_index(tmp_path / "a.csv", **SMALL).ids[18].endswith("a.csv:21")


def test_ids_that_pandas_has_made_floats():
    frame = pd.DataFrame({"id": [12345678901, None], "text": ["lost card", None]})
    assert fe.build_index(frame, id_field="id").texts("12345678901") == ["lost card"]


@pytest.mark.parametrize("texts", [["lost card"], ["lost card", "", "new pin"], [["lost", "card"], ["pin"]]])
def test_a_few_texts_or_a_generator(texts):
    index = fe.build_index(iter(texts))
    assert index.search(["cards"], k=1)[0][0].id == 0
    assert index.texts(0) == ["lost card"]


def test_texts_are_kept_only_if_asked_and_leave_with_their_ids(encoder, tmp_path):
    texts = ["cat1 cat2 secretword", "law1 law2", "sea1 sea2", "art1"]
    for index in (
        encoder.index(texts),
        fe.build_index(texts, encoder=encoder),
        encoder.index(texts, keywords=True),
    ):
        assert b"secretword" not in pickle.dumps(index)
        with pytest.raises(fe.FastembError, match="keep_texts"):
            index.texts(0)
    index = encoder.index(texts, keep_texts=True, keywords=True)
    traces = b"secretword", naive.token_key(b"secretword").to_bytes(8, "little")
    assert all(trace in pickle.dumps(index) for trace in traces)
    index.remove([0])
    index.save(tmp_path / "index.fe")
    for stored in (pickle.dumps(index), (tmp_path / "index.fe").read_bytes()):
        assert not any(trace in stored for trace in traces)
    with pytest.raises(KeyError):
        index.texts(0)


@pytest.mark.parametrize("threshold", [0.3, 0.93, 0.9999])
def test_groups_against_their_twin(monkeypatch, threshold):
    monkeypatch.setattr(groups, "ROWS_PER_BLOCK", 32)
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(100, 120))[generator.integers(100, size=300)]
    matrix += generator.normal(size=matrix.shape) * generator.choice([0, 0.2, 0.3], (300, 1))
    words = [f"w{i}" for i in range(300)]
    index = fe.SentenceEncoder.fit(fe.Vectors(words, matrix), [], method="mean").index([*words, "", ""])
    expected = naive.groups(naive.unit(matrix), threshold)
    assert len(expected) > 10
    assert index.groups(threshold, threads=3) == [(ids, None) for ids in expected]


def test_groups_do_not_chain():
    angles = np.radians([0, 15, 30, 45])
    vectors = fe.Vectors([*"abcd"], np.column_stack([np.cos(angles), np.sin(angles)]))
    index = fe.SentenceEncoder.fit(vectors, [], method="mean").index([*"abcd"])
    assert [group.ids for group in index.groups(0.95)] == [[0, 1], [2, 3]]


def test_only_equal_texts_are_identical(monkeypatch):
    compared = []
    within = groups._leaders_within
    monkeypatch.setattr(
        groups,
        "_leaders_within",
        lambda block, threshold: compared.append(len(block)) or within(block, threshold),
    )
    index = fe.build_index(["take 1.5 mg", "take 5.1 mg", *["lost my card"] * 3000], **SMALL)
    assert index.groups() == [([*range(2, 3002)], True), ([0, 1], False)]
    assert sum(compared) <= 3


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,text\n1,a b\n,c d\n", {"id_field": "id"}, "text 2 of .* has no id"),
        ("id,text\n1,a b\n", {"id_field": "key"}, "no field 'key'"),
        ("id,text\n1,a b\n", {"id_field": "id", "ids": ["x"]}, "ids cannot be used"),
        ("id,text\n1,a b\n", {"encoder": "encoder.fe"}, "must be a SentenceEncoder"),
        ("id,text\n1,a b\n", {"keep_texts": "no"}, "True or False"),
        ("id,text\n", {}, "holds no words"),
    ],
)
def test_refused(write, content, options, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.build_index(write("a.csv", content), **options)


def test_the_commands(run, write, lines):
    rows = [*lines[:30], "lost \x1b[31mcard AB7731", "take 1.5 mg", "take 5.1 mg", "take 1.5 mg"]
    write("a.csv", "id,text\n" + "".join(f"T-{row},{text}\n" for row, text in enumerate(rows)))
    run("index a.csv -o a.fe --id-field id --dim 32")
    shown = run("search a.fe ab7731 -k 1").out
    assert "T-30  lost" in shown
    assert "\x1b" not in shown
    hit = json.loads(run("search a.fe ab7731 -k 1 --json --keyword-weight 0").out)["ab7731"][0]
    assert (hit["id"], hit["text"], hit["score"] <= 1) == ("T-30", rows[30], True)
    assert run("duplicates a.fe --groups --threshold 0.999").out.splitlines() == [
        "3 similar texts",
        "  T-31  take 1.5 mg",
        "  T-32  take 5.1 mg",
        "  T-33  take 1.5 mg",
    ]
    assert json.loads(run("duplicates a.fe --groups --threshold 0.999 --json").out)[0]["texts"] == rows[31:]
    assert run("duplicates a.fe --threshold 0.999").out.count("take") == 6
    fe.load("a.fe").encoder.save("encoder.fe")
    run("index encoder.fe a.csv -o b.fe")
    assert b"lost \x1b" not in Path("b.fe").read_bytes()
    run("index encoder.fe a.csv -o b.fe --keep-texts")
    assert "take" in run("search b.fe mg -k 1").out
    assert "--dim cannot be used" in run("index encoder.fe a.csv -o b.fe --dim 8", 2).err
    run("index a.csv -o a.csv --overwrite", 2)


def test_a_saved_index_with_texts_and_keywords():
    index = fe.load(SAVED / "search-4.fe")
    assert index.texts("T-2") == ["new pin\nfor é"]
    assert index.search(["ab7731"], k=1) == [[("T-1", pytest.approx(1.5871, abs=1e-4))]]


def test_langchain(encoder, lines):
    from langchain_core.vectorstores import InMemoryVectorStore

    from fastemb.integrations.langchain import FastembEmbeddings

    embeddings = FastembEmbeddings(encoder)
    store = InMemoryVectorStore.from_texts(lines[:50], embeddings)
    found = [document.page_content for document in store.similarity_search("cat1 cat2", k=3)]
    assert found == [lines[hit.id] for hit in encoder.index(lines[:50]).search(["cat1 cat2"], k=3)[0]]
    assert embeddings.embed_documents([]) == []
    assert np.linalg.norm(embeddings.embed_query("cat1")) == pytest.approx(1, abs=1e-5)


def test_bertopic(encoder, lines):
    bertopic = pytest.importorskip("bertopic")
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    from fastemb.integrations.bertopic import FastembBackend

    backend = FastembBackend(encoder)
    model = bertopic.BERTopic(
        embedding_model=backend, umap_model=PCA(5), hdbscan_model=KMeans(4, n_init=5, random_state=0)
    )
    topics, _ = model.fit_transform(lines[:200])
    assert model.embedding_model is backend
    assert model.topic_embeddings_.shape == (4, encoder.dim)
    (nearest,), _ = model.find_topics("cat1", top_n=1)
    assert all("cat" in line for line, topic in zip(lines[:200], topics, strict=True) if topic == nearest)


def test_a_string_names_a_file_where_an_option_says_so(encoder, write):
    path = str(write("a.csv", "id,text\nx,cat1 cat2\ny,sea1 sea2\n"))
    assert encoder.index(path, id_field="id").ids == ["x", "y"]
    assert np.array_equal(encoder.encode(path, field="text"), encoder.encode(["cat1 cat2", "sea1 sea2"]))
    assert len(encoder.encode(str(write("a.txt", "cat1\ncat2\n")), per_file=True)) == 1
    with pytest.raises(TypeError, match="for one text pass"):
        encoder.encode(path)


@pytest.mark.parametrize("flag", ["", "--groups"])
def test_the_command_says_when_it_finds_no_duplicates(encoder, run, flag):
    encoder.index(["cat1 cat2", "sea1 sea2"]).save("index.fe")
    found = run(f"duplicates index.fe {flag}")
    assert found.out == ""
    assert "No two texts have a cosine of 0.95" in found.err
