import json
import pickle
from pathlib import Path

import naive
import numpy as np
import pytest

import fastemb as fe
from fastemb._models import ranking
from fastemb._sentences import duplicates


@pytest.mark.parametrize(
    "ids", [None, [f"é{i}" for i in range(301)], np.arange(301) * -(2**40)], ids=lambda _: ""
)
def test_search_matches_numpy(encoder, lines, tmp_path, ids):
    texts, queries = ["", *lines[:300]], ["cat1 cat2", "?", "sea3 law1"]
    built, names = encoder.index(iter(texts), ids, memory="1KB"), list(range(301) if ids is None else ids)
    built.save(tmp_path / "index.fe")
    cosines = naive.unit(encoder.encode(queries[::2])) @ naive.unit(encoder.encode(texts[1:])).T
    for index in (built, fe.load(tmp_path / "index.fe"), pickle.loads(pickle.dumps(built))):
        first, nothing, last = index.search(queries, k=999)
        assert index.ids == names and nothing == []
        for hits, expected in zip((first, last), cosines, strict=True):
            assert dict(hits) == pytest.approx(dict(zip(names[1:], expected, strict=True)), abs=1e-5)
            assert [hit.score for hit in hits] == pytest.approx(np.sort(expected)[::-1], abs=1e-5)


@pytest.mark.parametrize("threshold", [0.3, 0.93, 1])
def test_duplicates_match_numpy(monkeypatch, threshold):
    monkeypatch.setattr(duplicates, "_ROWS_PER_BLOCK", 64)
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(100, 120))[generator.integers(100, size=300)]
    matrix += generator.normal(size=matrix.shape) * generator.choice([0, 0.2, 0.3], (300, 1))
    words = [f"w{i}" for i in range(300)]
    index = fe.SentenceEncoder.fit(fe.Vectors(words, matrix), [], method="mean").index([*words, "", ""])
    cosines, found = (
        np.triu(naive.unit(matrix) @ naive.unit(matrix).T, 1),
        index.duplicates(threshold, threads=3),
    )
    expected = {(a, b): cosines[a, b] for a, b in np.argwhere(cosines >= threshold - 1e-9).tolist()}
    assert len(found) > 20 and {pair[:2]: pair.score for pair in found} == pytest.approx(expected, abs=1e-5)
    assert found == sorted(found, key=lambda pair: -pair.score)
    with pytest.raises(fe.FastembError, match="more than 20 pairs"):
        index.duplicates(threshold, max_pairs=20)


@pytest.fixture
def folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes").mkdir()
    write("notes/a.txt", "cat1 cat2\n\nsea1 sea2")
    write("notes/b.txt", "")
    write("notes/c.csv", 'id,text\n1,"law1\nlaw2"\n\n2,cat2 cat1\n')
    return Path("notes")


def test_ids_name_the_file_and_the_line(encoder, folder):
    encoder.index(folder).save("index.fe")
    assert fe.load("index.fe").ids == [
        f"notes/{place}" for place in ("a.txt:1", "a.txt:2", "a.txt:3", "c.csv:2", "c.csv:5")
    ]
    whole = encoder.index(folder, per_file=True)
    assert whole.ids == ["notes/a.txt", "notes/b.txt", "notes/c.csv"]
    expected = encoder.encode(["cat1 cat2 sea1 sea2", "", "law1 law2 cat2 cat1"])
    assert np.array_equal(encoder.encode(folder, per_file=True), expected)
    np.testing.assert_allclose(whole.matrix[::2], naive.unit(expected[::2]), atol=1e-6)


def test_misuse(encoder, lines):
    for texts, ids, message in (
        ([], None, "no texts"),
        (lines, [1], "1 ids for"),
        (["cat1"], [0.5], "all strings"),
    ):
        with pytest.raises(fe.FastembError, match=message):
            encoder.index(texts, ids)
    with pytest.raises(fe.FastembError, match=r"pass \[text\]"):
        encoder.index(lines).search("one query")
    with pytest.raises(fe.FastembError, match="per_file cannot be used"):
        encoder.index(lines, per_file=True)


def test_the_commands(run, folder, write):
    run("sif model.fe text.txt -o encoder.fe --whiten --unknown hash")
    run("index encoder.fe notes -o index.fe")
    assert run("search index.fe 'sea2 sea1' -k 1").out == "1.000  notes/a.txt:3\n"
    assert run("duplicates index.fe --threshold 0.999").out == "1.000  notes/a.txt:1  notes/c.csv:5\n"
    assert run("nearest encoder.fe notes 'law1 law2' -k 1").out == "1.000  notes/c.csv:2  law1 law2\n"
    write("ids.txt", "x\ny\nz\n")
    run("index encoder.fe notes --per-file --ids ids.txt -o index.fe")
    assert json.loads(run("search index.fe law1 sea1 --json").out)["law1"][0]["id"] == "z"
    assert json.loads(run("info index.fe --json").out)["texts"] == 3


def test_blank_texts_take_no_place_among_the_hits():
    encoder = fe.SentenceEncoder.fit(fe.Vectors(["up", "down"], [[1], [-1]]), [], method="mean")
    assert encoder.index(["", "", "down", "down"]).search(["up"], k=1) == [[(2, -1)]]


def test_blank_texts_cost_no_room_in_a_search(encoder, lines, monkeypatch):
    asked, top_k = [], ranking.top_k
    monkeypatch.setattr(ranking, "top_k", lambda blocks, n, k: asked.append(k) or top_k(blocks, n, k))
    (hits,) = encoder.index([""] * 5000 + lines[:5]).search(lines[:1])
    assert asked == [5] and sorted(hit.id for hit in hits) == [*range(5000, 5005)]
