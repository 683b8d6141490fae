"""An index can keep its texts, and can rank them by their keywords too."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from fastemb._base.words import pack_words
from fastemb._search.terms import WordTerms
from fastemb._tokens.keys import keys_of
from fastemb._tokens.splitting import Tokens
from tests import naive
from tests.samples import SAVED


def test_keys_against_their_twin():
    tokens = ["a", "ab7731", "é", "日本語" * 9]
    assert keys_of(Tokens(*pack_words(tokens))).view(np.uint64).tolist() == [
        naive.token_key(t.encode()) for t in tokens
    ]


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_keywords_find_what_has_no_vector(vectors, lines):
    skipping = fe.SentenceEncoder.fit(vectors, lines, unknown="skip")
    index = skipping.index([*lines[:50], "cat1 order AB7731", "ZX9904", ""], keywords=True)
    by_number, bare, both, nothing = index.search(["ab7731", "zx9904", "cat1 zx9904", "?"])
    assert ([hit.id for hit in by_number], [hit.id for hit in bare], nothing) == ([50], [51], [])
    assert 51 in dict(both)
    assert 51 not in dict(index.search(["cat1"], k=99)[0])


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
    traces = b"secretword", WordTerms(None).units(b"secretword\n").keys.tobytes()
    assert all(trace in pickle.dumps(index) for trace in traces)
    index.remove([0])
    index.save(tmp_path / "index.fe")
    for stored in (pickle.dumps(index), (tmp_path / "index.fe").read_bytes()):
        assert not any(trace in stored for trace in traces)
    with pytest.raises(KeyError):
        index.texts(0)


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
    assert run("duplicates a.fe --groups --by meaning --threshold 0.999").out.splitlines() == [
        "3 similar texts",
        "  T-31  take 1.5 mg",
        "  T-32  take 5.1 mg",
        "  T-33  take 1.5 mg",
    ]
    assert (
        json.loads(run("duplicates a.fe --groups --by meaning --threshold 0.999 --json").out)[0]["texts"]
        == rows[31:]
    )
    assert run("duplicates a.fe --by meaning --threshold 0.999").out.count("take") == 6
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
    assert index.search(["ab7731"], k=1)[0][0].id == "T-1"


def test_a_string_names_a_file_with_any_option(encoder, write):
    path = str(write("a.csv", "id,text\nx,cat1 cat2\ny,sea1 sea2\n"))
    assert encoder.index(path, id_field="id").ids == ["x", "y"]
    assert np.array_equal(encoder.encode(path, field="text"), encoder.encode(["cat1 cat2", "sea1 sea2"]))
    assert len(encoder.encode(str(write("a.txt", "cat1\ncat2\n")), per_file=True)) == 1
