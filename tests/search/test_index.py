"""An index finds the nearest texts exactly, also while texts are added and removed."""

import json
import os
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from fastemb._search import parts as index_parts
from tests import naive
from tests.samples import run_python


def native(text):
    return text.replace("/", os.sep)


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
        native(f"notes/{place}") for place in ("a.txt:1", "a.txt:2", "a.txt:3", "c.csv:2", "c.csv:5")
    ]
    whole = encoder.index(folder, per_file=True)
    assert whole.ids == [native("notes/a.txt"), native("notes/b.txt"), native("notes/c.csv")]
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
    assert run("search index.fe 'sea2 sea1' -k 1").out == native("1.000  notes/a.txt:3\n")
    assert run("duplicates index.fe --threshold 0.999").out == native("1.000  notes/a.txt:1  notes/c.csv:5\n")
    assert run("nearest encoder.fe notes 'law1 law2' -k 1").out == native("1.000  notes/c.csv:2  law1 law2\n")
    write("ids.txt", "x\ny\nz\n")
    run("index encoder.fe notes --per-file --ids ids.txt -o index.fe")
    assert json.loads(run("search index.fe law1 sea1 --json").out)["law1"][0]["id"] == "z"
    assert json.loads(run("info index.fe --json").out)["texts"] == 3


def test_blank_texts_take_no_place_among_the_hits():
    encoder = fe.SentenceEncoder.fit(fe.Vectors(["up", "down"], [[1], [-1]]), [], method="mean")
    assert encoder.index(["", "", "down", "down"]).search(["up"], k=1) == [[(2, -1)]]


def test_blank_texts_are_passed_over(encoder, lines):
    (hits,) = encoder.index([""] * 5000 + lines[:5]).search(lines[:1])
    assert sorted(hit.id for hit in hits) == [*range(5000, 5005)]


@pytest.mark.parametrize("kind", ["numbered", "integers", "strings", "places"])
def test_any_changes_give_the_index_built_anew(encoder, lines, tmp_path, monkeypatch, kind):
    keeping = dict.fromkeys(("keep_texts", "keywords"), kind != "integers")
    monkeypatch.setattr(index_parts, "_MOST_VALUES_MOVED", 30 * encoder.dim)
    generator, path, queries = (
        np.random.default_rng(len(kind)),
        tmp_path / "index.fe",
        ["cat1 the", "?", "sea3"],
    )

    def some(items, most):
        return [items[i] for i in generator.integers(len(items), size=generator.integers(most + 1))]

    names = [i * -(2**40) if kind == "integers" else f"é{i}" for i in range(40)]
    texts = lines[:50]
    (file := tmp_path / "texts.txt").write_text("\n".join(texts))
    given = None if kind in ("numbered", "places") else (names * 2)[:50]
    index, following = encoder.index(file if kind == "places" else texts, given, **keeping), 50
    held = [*zip(index.ids, texts, strict=True)]
    for step in generator.choice(
        ["add", "add", "remove", "save", "pickle", "empty"], 120, p=[0.22] * 4 + [0.1, 0.02]
    ):
        if step == "add":
            texts = some([*lines[:90], *[""] * 9], 12)
            ids = [*range(following, following := following + len(texts))]
            ids = ids if kind == "numbered" else [names[i] for i in generator.integers(40, size=len(texts))]
            assert index.add(texts, None if kind == "numbered" else ids) == ids
            held += zip(ids, texts, strict=True)
        elif step == "save":
            index.save(path)
            index = fe.load(path)
        elif step == "pickle":
            index = pickle.loads(pickle.dumps(index))
        elif held:
            gone = index.ids if step == "empty" else some(index.ids, 9)
            kept = [pair for pair in held if pair[0] not in gone]
            assert index.remove(gone) == len(held) - len(kept)
            held = kept
        anew = encoder.index([text for _, text in held], [name for name, _ in held], **keeping)
        assert index.ids == anew.ids and len(index) == len(held) and np.array_equal(index.matrix, anew.matrix)
        assert {pair[:2] for pair in index.duplicates(1)} == {pair[:2] for pair in anew.duplicates(1)}
        among = some(index.ids, generator.choice([2, 60])) if held else []
        chosen = [pair for pair in held if pair[0] in among]
        subset = encoder.index([text for _, text in chosen], [name for name, _ in chosen])
        for expected, options in ((anew, {}), (subset, {"among": among})):
            for ours, theirs in zip(
                index.search(queries, k=5, keyword_weight=0, **options),
                expected.search(queries, k=999, keyword_weight=0),
                strict=True,
            ):
                assert [hit.score for hit in ours] == pytest.approx(
                    [hit.score for hit in theirs[:5]], abs=1e-6
                )
                assert all((hit.id, pytest.approx(hit.score, abs=1e-6)) in theirs for hit in ours)
        if index.has_keywords:
            assert index.groups(1) == anew.groups(1)
            for name in set(among):
                assert index.texts(name) == [text for own, text in held if own == name]
            for options in ({}, {"among": among}):
                found = (own.search(queries, k=999, **options) for own in (index, anew))
                for ours, theirs in zip(*found, strict=True):
                    assert Counter(hit.id for hit in ours) == Counter(hit.id for hit in theirs)
                    assert [hit.score for hit in ours] == pytest.approx(
                        [hit.score for hit in theirs], abs=1e-4
                    )
    assert (index.has_texts, index.has_keywords) == (*keeping.values(),)


def test_a_search_sees_a_change_whole_or_not_at_all(encoder, lines):
    index = encoder.index(lines[:50], ["old"] * 50)

    def change(name):
        for _ in range(150):
            index.add(lines[:20], [name] * 20)
            assert index.remove([name]) == 20

    with ThreadPoolExecutor(2) as pool:
        changes, seen = [pool.submit(change, name) for name in "ab"], set()
        while not all(task.done() for task in changes):
            first, second = (Counter(hit.id for hit in hits) for hits in index.search(lines[:2], k=99))
            assert first == second
            seen |= set(first.items())
    assert ("old", 50) in seen <= {("old", 50), ("a", 20), ("b", 20)}
    assert [task.result() for task in changes] == [None, None] and index.ids == ["old"] * 50


def test_adding_moves_no_large_part_and_leaves_few(encoder, lines, monkeypatch):
    monkeypatch.setattr(index_parts, "_MOST_VALUES_MOVED", 200 * encoder.dim)
    first = (index := encoder.index(lines[:300])).matrix
    for line in lines[:500]:
        index.add([line])
    assert index._contents.parts[0].rows.values is first and len(index._contents.parts) < 12


def test_vectors_as_queries(encoder, lines):
    index, vectors = encoder.index(lines[:40]), encoder.encode([*lines[:2], ""])
    for queries in (vectors, vectors.astype(float), vectors.tolist(), [*vectors]):
        assert index.search(queries) == index.search([*lines[:2], ""])
    assert index.search(vectors[:0]) == []
    with pytest.raises(fe.FastembError, match="may be vectors or ids"):
        index.search(vectors.astype(np.int8))
    for queries, message in ((vectors[0], "shape"), (vectors[:, 1:], "shape"), (vectors * np.nan, "NaN")):
        with pytest.raises(fe.FastembError, match=message):
            index.search(queries)


def test_files_join_an_index(encoder, folder):
    index = encoder.index(folder / "a.txt")
    assert index.add(folder / "c.csv") == [native("notes/c.csv:2"), native("notes/c.csv:5")]
    assert index.search(["cat1 cat2"], among=[native("notes/c.csv:5"), "gone"]) == [
        [(native("notes/c.csv:5"), pytest.approx(1))]
    ]
    assert encoder.index(["cat1"]).add(folder, per_file=True) == [1, 2, 3]


def test_a_refused_change_changes_nothing(encoder, lines):
    index = encoder.index(lines[:3], [5, 6, 7])
    for change, error, message in (
        (lambda: index.add(lines[:1]), TypeError, "need ids"),
        (lambda: index.add(lines[:2], [1]), ValueError, "1 ids for 2"),
        (lambda: index.add(lines[:1], ["8"]), TypeError, "are integers"),
        (lambda: index.remove([5, 9]), KeyError, "^no text has the id 9"),
        (lambda: index.remove(["5"]), TypeError, "are integers"),
        (lambda: index.remove(5), TypeError, "must be a list"),
        (lambda: index.search(lines[:1], among="5"), TypeError, "among must be a list"),
        (lambda: index.search(lines[:1], among=["5"]), TypeError, "are integers"),
        (lambda: index.search(lines[:1], among=np.ones(3, bool)), TypeError, "not a mask"),
        (lambda: index.remove(iter([True])), TypeError, "not a mask"),
        (lambda: index.remove(np.array([[5]])), TypeError, "must be a list"),
        (lambda: index.remove([True, False]), TypeError, "not a mask"),
    ):
        with pytest.raises(error, match=message):
            change()
    assert index.ids == [5, 6, 7] and index.remove([]) == 0 and index.search(lines[:1], among=[]) == [[]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_changes_an_index(encoder, tmp_path):
    """The other thread is held within the first cached property that it computes."""
    encoder.index(["cat1", "sea1"]).save(tmp_path / "index.fe")
    code = """
import os, signal, sys, threading, fastemb as fe
index = fe.load(sys.argv[1])
fe.load(sys.argv[1]).add(["law1"])
is_within, may_go_on = threading.Event(), threading.Event()
def hold(frame, event, argument):
    if frame.f_back.f_code.co_name == "__get__" and not is_within.is_set():
        is_within.set()
        may_go_on.wait()
threading.settrace(hold)
threading.Thread(target=index.add, args=(["law1"],)).start()
assert is_within.wait(60)
if not os.fork():
    signal.alarm(60)
    index.add(["art1"])
    os._exit(index.search(["art1"], k=1)[0][0].id)
may_go_on.set()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code, tmp_path / "index.fe").stdout == "2\n"


def test_an_id_that_could_not_be_saved_is_refused(encoder, tmp_path):
    index = encoder.index(["cat1"], ["first"])
    with pytest.raises(fe.FastembError, match="lone surrogate"):
        index.add(["cat2"], ["\ud83d"])
    index.save(tmp_path / "index.fe")
    assert fe.load(tmp_path / "index.fe").ids == ["first"]
