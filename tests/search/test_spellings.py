"""A search finds a text however its query is spelled, and prefers the exact spelling."""

import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb import _kernels
from fastemb._base.spill import Budget
from fastemb._search.postings_builder import PostingsBuilder
from fastemb._search.terms import NO_TERM, WordTerms
from tests import naive
from tests.samples import SAVED

CASES = [
    ("Łódź", "Lodz", []),
    ("été", "ete", []),
    ("Fuß", "FUSS", []),
    ("كَتَبَ", "كتب", []),
    ("ＡＢ１２３４", "AB1234", []),
    ("Мʼяч", "м'яч", []),
    ("příliš žluťoučký", "prilis zlutoucky", []),
    ("שָׁלוֹם", "שלום", []),
    ("ｶﾀｶﾅ", "カタカナ", []),
    ("wifi", "wi-fi", []),
    ("e-mail", "emails", []),
    ("getUserName", "user name", []),
    ("file_size", "file size", []),
    ("C++ developer", "C++", ["C developer", "C# developer"]),
    ("F# developer", "F#", ["F developer"]),
    ("Host 10.0.2.1", "10.0.2.1", ["Host 10.0.1.2"]),
    ("release v1.2.3", "1.2.3", ["release v1.3.2", "release 3.2.1"]),
    ("take 1.5mg", "1.5 mg", ["take 5.1mg", "take 15 mg"]),
    ("mail ann@bo.example", "ann@bo.example", ["mail bo@ann.example"]),
    ("考研 英语 复习", "考研英语", ["英语 新闻", "研究 考试"]),
    ("Lunch today 🍕", "🍕", ["Lunch today"]),
    ("service 👎", "service 👎", ["service 👍"]),
    ("fine 👋🏽", "👋🏽", ["fine 👋🏻"]),
    ("ΟΔΟΣ", "οδος", []),
    ("running dogs", "run dog", []),
    ("résumé", "résumé", ["resume"]),
    ("pate", "pate", ["pâté"]),
    ("walked", "walked", ["walking", "walks"]),
]


@pytest.fixture(scope="module")
def index(lines):
    """Each text is there twice, so that none wins by being the only one."""
    texts = [text for own, _, rivals in CASES for text in (*rivals, own)]
    return fe.build_index([*lines[:500], *texts, *texts], dim=64, epochs=3)


@pytest.mark.parametrize(("text", "query", "rivals"), CASES)
def test_the_text_comes_first(index, text, query, rivals):
    (hits,) = index.search([query], k=3)
    assert [hit.text for hit in hits[:2]] == [text, text]
    assert len(hits) == 2 or hits[2].score < hits[1].score


@pytest.mark.parametrize("options", [{}, {"tokenizer": "whitespace"}])
@pytest.mark.parametrize("form", [str, str.split])
def test_a_raw_query_finds_text_that_its_owner_segmented(form, options):
    texts = ["今天 天气 很 好", "考研 英语 复习", "股票 市场 上涨"]
    index = fe.build_index([*map(form, texts)], **options)
    for weight in (None, 0):
        found = index.search(["考研英语", "股票上涨"], k=1, keyword_weight=weight)
        assert [hits[0].id for hits in found] == [1, 2]


def matching(index, query):
    """Return the ids of the texts that gain by the query's keywords."""
    return [hit.id for hit in index.search([query], keyword_weight=1000)[0] if hit.score > 10]


def test_the_language_picks_the_stemmer_and_is_kept(tmp_path):
    texts = ["Die Häuser", "running", "Der Baum"]
    german = fe.build_index(texts, language="German")
    german.save(tmp_path / "index.fe")
    for index in (german, fe.load(tmp_path / "index.fe"), pickle.loads(pickle.dumps(german))):
        index.add(["Kindern"])
        assert index.language == "german"
        assert [matching(index, query) for query in ("Haus", "Kinder", "run")] == [[0], [3], []]
    assert matching(fe.build_index(texts), "run") == [1]
    assert matching(fe.build_index(texts, language=None), "run") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "klingon"}, "those with one are .*german"),
        ({"language": "german", "keywords": False}, "goes with"),
    ],
)
def test_a_language_that_cannot_apply_is_refused(options, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.build_index(["a b"], **options)


def test_the_language_on_the_command_line(run, write):
    write("a.txt", "Die Häuser\nDer Baum\n")
    for name, language in (("german", "german"), ("none", None)):
        run(f"index a.txt -o a.fe --language {name}")
        assert json.loads(run("info a.fe --json").out)["language"] == language


def test_evaluate_stems_in_the_language(encoder):
    texts = ["Häuser", "Haus", "Kindern", "Kinder", "walks", "walking"]
    labels = [0, 0, 1, 1, 2, 2]

    def share(model, **options):
        return fe.evaluate(model, texts, labels=labels, **options).baselines["bm25"].scores["top1"]

    with pytest.warns(fe.FastembWarning, match="knows only"):
        found = [share(encoder), share(encoder, language=None), share(encoder, language="german")]
        found.append(share(encoder.index(texts, keywords=True, language="german")))
    assert found == pytest.approx([1 / 3, 0, 2 / 3, 2 / 3])


def test_an_old_index_keeps_its_terms():
    index = fe.load(SAVED / "search-4.fe")
    index.add(["running Łódź"], ["new"])
    assert index.language is None
    assert [matching(index, query) for query in ("running", "run", "lodz")] == [["new"], [], []]


def test_an_index_of_format_5():
    index = fe.load(SAVED / "search-5.fe")
    queries = ("Haus", "lodz", "10.0.2.1", "考研", "🍕", "user", "Kindern")
    assert [matching(index, query)[0] for query in queries] == [0, 1, 2, 3, 4, 5, 6]


def units_of(text):
    units = WordTerms(None).units(f"{text}\n".encode())
    kinds = {getattr(_kernels.units, name): name for name in ("WORD", "PART", "COMPOUND", "SIGN")}
    return [(units.data[start:stop].tobytes().decode(), kinds[kind]) for _, start, stop, kind in units.rows]


@given(st.lists(st.from_regex(r"[a-zé]{1,4}([A-Z][a-z]{2,3}){0,2}", fullmatch=True), max_size=4), st.data())
def test_units_against_their_twin(words, data):
    text = "".join(word + data.draw(st.sampled_from([" ", "-", "_", "! "])) for word in words)
    expected = []
    for compound in re.findall(r"[^\W_]+(?:[-_][^\W_]+)*", text):
        own = re.split("[-_]", compound)
        for word in own:
            parts = re.findall("[A-Z]?[a-zé]+", word)
            expected += [(word, "WORD"), *((part, "PART") for part in parts if len(parts) > 1)]
        expected += [(compound, "COMPOUND")] * (len(own) > 1)
    assert units_of(text) == expected


@given(st.from_regex(r"[a-zя]{1,9}|[0-9]{1,9}|考|🍕", fullmatch=True))
def test_keys_against_their_twin(word):
    """Saved indexes hold the keys, so they must be the same with any compiler."""
    rules = WordTerms(None)
    ((exact, folded, _),) = rules.terms_of(rules.units(f"{word.upper()}\n".encode()), np.arange(1)).tolist()
    assert exact == naive.term_key(word, True)
    assert folded == (NO_TERM if word in "考🍕" else naive.term_key(word, False))


def test_text_without_spaces_has_its_characters_and_their_pairs():
    assert [unit for unit, _ in units_of("考研a英，语")] == ["考", "考研", "研", "a", "英", "语"]


@given(
    st.lists(st.lists(st.sampled_from(["Cats", "cat", "é", "e", "a-b", "🍕", "x1"]), max_size=9), max_size=9)
)
def test_postings_against_counting_in_python(token_lists):
    rules = WordTerms("english")
    lines = [f"{' '.join(tokens)}\n".encode() for tokens in [*token_lists, ["cat"] * 300]]
    expected = {}
    with PostingsBuilder(rules, Budget(1 << 20)) as builder:
        for row, line in enumerate(lines):
            units = rules.units(line)
            builder.add(units)
            for key in rules.terms_of(units, np.arange(len(units.keys))).ravel().tolist():
                expected[key, row] = expected.get((key, row), 0) + 1
        postings = builder.finish()
    keys = np.repeat(postings.terms, np.diff(postings.offsets)).tolist()
    found = [*zip(zip(keys, postings.rows.tolist(), strict=True), postings.counts.tolist(), strict=True)]
    assert found == sorted(entry for entry in expected.items() if entry[0][0] != NO_TERM)
