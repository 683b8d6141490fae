"""`evaluate` scores an encoder on texts with labels and on folders in BEIR's layout."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import fastemb as fe
from tests import naive


@pytest.fixture(scope="module")
def frame(lines):
    """A third of the labels are wrong, so that the scores tell rankings apart."""
    topics = [next((word[:3] for word in line.split() if word[-1].isdigit()), "none") for line in lines[:240]]
    labels = ["other" if row % 3 == 0 else topic for row, topic in enumerate(topics)]
    return pd.DataFrame({"text": lines[:240], "category": labels})


def neighbour_scores(similarities, labels):
    np.fill_diagonal(similarities, -np.inf)
    shared = labels[np.argsort(-similarities, kind="stable")[:, :10]] == labels[:, None]
    return {"top1": shared[:, 0].mean(), "top10": shared.mean()}


def test_labels(encoder, frame, tmp_path):
    texts, labels = frame.text.tolist(), frame.category.to_numpy()
    pd.concat([frame, pd.DataFrame({"text": ["no label"]})]).to_csv(tmp_path / "a.csv", index=False)
    rows = naive.unit(encoder.encode(texts))
    result = fe.evaluate(encoder, tmp_path / "a.csv", field="text", labels="category")
    assert result.scores == pytest.approx(neighbour_scores(rows @ rows.T, labels), abs=0.005)
    matches = np.array([naive.bm25(text, texts) for text in texts])
    assert result.baselines["bm25"].scores == pytest.approx(neighbour_scores(matches, labels), abs=0.005)
    for record in (result, *result.baselines.values()):
        low, high = record.intervals["top1"]
        assert low < record.scores["top1"] < high < low + 0.2
    assert (result.total, result.coverage) == (240, 1)
    for source, given in ((frame, "category"), (texts, labels)):
        assert fe.evaluate(encoder, source, labels=given).scores == result.scores


def test_an_encoder_is_not_scored_on_the_labels_that_it_learned(frame, tmp_path):
    train, test = frame[:120], frame[120:]
    trained = fe.train_encoder(train, labels="category", dim=16, epochs=2)
    trained.compact(dtype="int8").save(tmp_path / "encoder.fe")
    adapted = fe.train_encoder(frame, init=trained, epochs=1)
    for encoder in (trained, fe.load(tmp_path / "encoder.fe"), adapted, trained.index(["a"])):
        with pytest.raises(fe.FastembError, match=r"trained on the labels .* held out"):
            fe.evaluate(encoder, train[::-2], labels="category")
    assert fe.evaluate(trained, test, labels="category").coverage == 1
    with pytest.warns(fe.FastembWarning, match="50% of the queries"):
        assert fe.evaluate(trained, frame, labels="category").coverage == 0.5
    assert fe.evaluate(fe.train_encoder(frame, dim=16, epochs=2), frame, labels="category").coverage == 1


def test_what_may_have_learned_the_labels_says_so(frame, vectors, run):
    trained = fe.train_encoder(frame, labels="category", dim=16, epochs=1)
    pruned = fe.train_encoder(frame, labels="category", init=vectors, min_count=9, epochs=1)
    for model in (trained.vectors, fe.train_encoder(frame, init=trained.vectors, epochs=1), pruned):
        with pytest.warns(fe.FastembWarning, match="flatter"):
            fe.evaluate(model, frame, labels="category")
    paired = fe.train_encoder(
        [f"answer {row}" for row in range(240)], partners=frame.text.tolist(), dim=8, epochs=1
    )
    with pytest.raises(fe.FastembError, match="held out"):
        fe.evaluate(paired, frame, labels="category")
    frame.to_csv("a.csv", index=False)
    fe.train_encoder(frame[:120], labels="category", dim=8, epochs=1).save("half.fe")
    assert "cannot be compared" in run("eval half.fe a.csv --labels category --compare model.fe", 1).err


GAINS = np.random.default_rng(0).choice([0, 0, 0, 1, 2], size=(5, 40))
QUERIES = ["cat1 cat2", "law3", "sea1 the", "art4 art5", "cat7"]


@pytest.fixture
def beir(tmp_path, write, lines):
    (tmp_path / "set" / "qrels").mkdir(parents=True)
    documents = [{"_id": f"d{row}", "title": lines[40 + row][:9], "text": lines[row]} for row in range(40)]
    queries = [{"_id": str(row), "text": text} for row, text in enumerate([*QUERIES, "never judged"])]
    for name, records in (("corpus", documents), ("queries", queries)):
        write(f"set/{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    judged = "".join(
        f"{query}\td{row}\t{GAINS[query, row] or -1}\n" for query, row in np.ndindex(GAINS.shape)
    )
    write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\n" + judged)
    return tmp_path / "set", [f"{document['title']} {document['text']}" for document in documents]


def test_a_beir_folder(encoder, beir):
    folder, texts = beir
    result = fe.evaluate(encoder, folder)
    cosines = naive.unit(encoder.encode(QUERIES)) @ naive.unit(encoder.encode(texts)).T
    assert result.scores == {"ndcg10": pytest.approx(ndcg_score(GAINS, cosines, k=10))}
    assert (result.total, [*result.baselines]) == (5, ["bm25", "both"])
    hits = encoder.index(texts, keywords=True).search(QUERIES, k=40)
    both = [[dict(own)[row] for row in range(40)] for own in hits]
    assert result.baselines["both"].scores["ndcg10"] == pytest.approx(ndcg_score(GAINS, both, k=10))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qrels/test.tsv", None, "lacks qrels/test.tsv"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n0\td1\thigh\n", "line 2: the score is 'high'"),
        ("qrels/test.tsv", "0\t0\td1\t1\n1\t0\td2\t1\n", "expected the columns"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq0\td1\t1\n", "no judgement"),
        ("corpus.jsonl", '{"_id": "a", "text": "x"}\n' * 2, "the id 'a' twice"),
    ],
)
def test_a_broken_beir_folder(encoder, beir, name, content, message):
    path = beir[0] / name
    if content is None:
        path.unlink()
    else:
        path.write_text(content)
    with pytest.raises(fe.FastembError, match=message):
        fe.evaluate(encoder, beir[0])


def test_the_command(run, frame, beir):
    frame.to_csv("a.csv", index=False)
    run("index a.csv -o a.fe --dim 16 --epochs 2")
    shown = run("eval a.fe a.csv --labels category --compare model.fe").out
    assert all(part in shown for part in ("top1", "top10", "BM25 alone", "with BM25", "model.fe"))
    (record,) = json.loads(run("eval a.fe set --json").out)
    assert record["baselines"]["bm25"]["scores"].keys() == record["scores"].keys() == {"ndcg10"}
    assert "--labels" in run("eval a.fe a.csv", 1).err


def test_late_titles_count_and_missing_queries_lower_the_coverage(encoder, tmp_path):
    documents = [{"_id": number, "text": f"sea{number % 9} the"} for number in range(30_000)]
    documents.append({"_id": "late", "title": "law1 law2", "text": "the"})
    (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, documents)))
    (tmp_path / "queries.jsonl").write_text(json.dumps({"_id": "q0", "text": "law1 law2"}))
    (tmp_path / "qrels").mkdir()
    judgements = "".join(f"q{number}\tlate\t1\n" for number in range(4))
    (tmp_path / "qrels/test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{judgements}")
    result = fe.evaluate(encoder, tmp_path)
    assert (result.scores["ndcg10"], result.coverage, result.total) == (1, 0.25, 4)
