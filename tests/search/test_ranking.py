"""A search adds keywords to cosines, and puts first the only text that has a code or the one word."""

import base64
import hashlib
from collections import Counter

import numpy as np
import pytest

import fastemb as fe
from fastemb import _kernels
from fastemb._search import bm25, ranking
from fastemb._search.index import contents_of
from fastemb._search.terms import WordTerms
from tests import naive
from tests.samples import topical_lines

LETTERS = str.maketrans("0123456789", "bcdfghjklm")  # so that a word has no parts


def first(index, query, **options):
    return index.search([query], k=1, **options)[0][0].id


@pytest.fixture(scope="module")
def texts(lines):
    return [line.translate(LETTERS) for line in lines[:300]]


@pytest.fixture(scope="module")
def index(texts):
    return fe.build_index(texts, dim=32, epochs=3, language=None)


@pytest.mark.parametrize("weight", [0.5, 3])
def test_the_scores_against_their_twin(index, texts, weight):
    queries = ["catc the Catc unseen", "seaf lawc", "artd"]
    for query, hits in zip(queries, index.search(queries, k=7, keyword_weight=weight), strict=True):
        vector = naive.unit(index.encoder.encode([query]))[0]
        expected = naive.fused(vector, index.matrix, naive.bm25(query, texts), weight)
        assert [hit.id for hit in hits] == np.argsort(-expected)[:7].tolist()
        assert [hit.score for hit in hits] == pytest.approx(np.sort(expected)[::-1][:7], abs=1e-4)


@pytest.mark.parametrize("count", [9, 280])
def test_among_changes_no_score(index, count):
    (everything,) = index.search(["catc the unseen"], k=999)
    (found,) = index.search(["catc the unseen"], among=range(count))
    expected = [hit for hit in everything if hit.id < count][:10]
    assert found == expected


def test_without_keywords_the_score_is_the_cosine(index, texts):
    queries = ["catc the", "seaf lawc"]
    plain = index.encoder.index(texts)
    vectors = index.encoder.encode(queries)
    assert index.search(queries, keyword_weight=0) == index.search(vectors) == plain.search(queries)
    for own, asked in ((plain, queries), (index, vectors)):
        with pytest.raises(fe.FastembError, match="keyword_weight cannot be used"):
            own.search(asked, keyword_weight=1)


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_bm25_counts_a_word_however_often_it_occurs(encoder, tmp_path):
    texts = ["zebra " * 2000 + "horse " * 30_000, "zebra horse", "mule", "zebra " * 255]
    index = encoder.index(texts[1:], keywords=True, language=None)
    index.add(texts[:1])
    index.save(tmp_path / "index.fe")
    expected = naive.bm25("zebra", [*texts[1:], texts[0]])
    for own in (index, fe.load(tmp_path / "index.fe")):
        (rows,), (scores,) = ranking.by_bm25(contents_of(own), WordTerms(None).of_queries(b"zebra\n"), 3)
        assert scores / 1.2 == pytest.approx(expected[rows], rel=1e-5)  # the exact spelling adds a fifth


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_frequent_words_count_in_the_scores_though_not_in_the_choice(encoder):
    texts = [line.translate(LETTERS) for line in topical_lines(3000)]
    index = encoder.index(texts, keywords=True, language=None)
    index.remove([5, 6])
    matches = bm25.Matches(contents_of(index), WordTerms(None).of_queries(b"the catc of seaf\nthe of\n"))
    expected = np.array(
        [naive.bm25(query, np.delete(texts, [5, 6])) for query in ("the catc of seaf", "the of")]
    )
    expected = 1.2 * np.insert(expected, [5, 5], 0, axis=1)
    for (rows, scores), agreeing in ((matches.candidates()[0].best(50), 10), (matches.best(50, None), 50)):
        np.testing.assert_allclose(scores, np.take_along_axis(expected, rows, 1), rtol=1e-5)
        assert np.array_equal(matches.scores_of(rows), scores)
        np.testing.assert_allclose(scores[:, :agreeing], -np.sort(-expected)[:, :agreeing], rtol=1e-5)


def test_no_score_depends_on_k_or_on_the_parts(encoder, tmp_path):
    texts = topical_lines(4000)
    index = encoder.index(texts[:3000], keywords=True)
    index.add(texts[3000:])
    queries = [" ".join(text.split()[:6]) for text in texts[:60]]
    whole = encoder.index(texts, keywords=True)
    assert len(contents_of(index).parts) == 2
    assert index.search(queries) == whole.search(queries)
    for few, every in zip(index.search(queries), index.search(queries, k=4000), strict=True):
        assert {*few} <= {*every} and few[:3] == every[:3]


def test_merging_terms_against_a_dict():
    rules = WordTerms("english")
    queries = ["cats cat Cats", "", "a-b 🍕 🍕 x1234"] * 9
    merged = rules.of_queries("".join(f"{query}\n" for query in queries).encode())
    for number, query in enumerate(queries):
        units = rules.units(f"{query}\n".encode())
        terms = rules.terms_of(units, np.arange(len(units.keys)))
        expected = Counter()
        for key, weight in zip(terms.ravel(), rules._weights_of(units, terms).ravel(), strict=True):
            expected[key] += weight
        own = merged.of(number, number + 1)
        assert dict(zip(own.keys, own.weights, strict=True)) == pytest.approx(dict(+expected))


def test_striking_repeats_against_a_set():
    known, rows = np.random.default_rng(0).integers(-1, 30, size=(2, 4, 15))
    struck = rows.copy()
    _kernels.best.strike_repeats(known, struck, np.zeros(4, np.uint8))
    for own_known, own, found in zip(known, rows, struck, strict=True):
        assert found.tolist() == [
            -1 if row in {*own_known, *own[:place]} else row for place, row in enumerate(own)
        ]


def test_a_batch_on_threads_finds_what_single_queries_do(index, texts):
    queries = [" ".join(text.split()[:3]) for text in texts[:90]] + ["", "???"]
    assert index.search(queries, threads=2) == [index.search([query])[0] for query in queries]


@pytest.mark.parametrize("code", ["INV{}", "{}", "10.0.{}.1", "KX-TG{}", "ＡＢ{}"])
def test_the_only_text_with_a_code_comes_first(lines, code):
    numbers = range(123_456, 123_476)
    texts = [f"{line} {code.format(number)}" for line, number in zip(lines, numbers, strict=False)]
    index = fe.build_index(
        [*texts, *["what is the status of my status"] * 3, *lines[20:300]], dim=32, epochs=3
    )
    found = index.search([f"status of {code.format(number).lower()}" for number in numbers], k=1)
    assert [hits[0].id for hits in found] == [*range(20)]
    assert first(index, f"status of {code.format(numbers[0])}", among=range(1, 300)) != 0
    index.add([texts[0]])
    index.remove([0])
    assert first(index, f"status of {code.format(numbers[0])}") == 303


@pytest.mark.parametrize("query", ["zebrafinch", "Zebrafinches?", "zebra-finch"])
def test_the_only_text_with_the_one_word_comes_first(query):
    megabyte = " ".join(topical_lines(2000)) * 10
    assert first(fe.build_index([f"{megabyte} zebrafinch", "short one"], dim=32), query) == 0


@pytest.mark.parametrize(
    ("word", "rival"), [("图书馆", "图书 书籍"), ("โรงพยาบาล", "พยาบาล"), ("コンピュータ", "コン")]
)
def test_the_only_text_with_a_word_without_spaces_comes_first(word, rival):
    assert first(fe.build_index([rival, f"{' '.join(topical_lines(2000))} {word}"], dim=32), word) == 1


def test_a_long_code_wins_over_a_year(lines):
    index = fe.build_index([*lines[:200], "hello there INV123456", "the status of my card 2019"], dim=32)
    assert [hit.id for hit in index.search(["status of INV123456 2019"], k=2)[0]] == [200, 201]


def test_a_rare_word_among_others_has_no_such_right(index, texts):
    longer = index.encoder.index([*texts, " ".join(texts) + " zebrafinch"], keywords=True)
    assert first(longer, "zebrafinch") == 300
    assert first(longer, "catc catd catf catg zebrafinch") != 300


def test_words_of_asking_do_not_choose_the_topic():
    index = fe.build_index(["lost card", "late parcel", "what would I do, my dear", "a card", "a parcel"])
    assert first(index, "what do I do about my late parcel") == 1


def test_hashes_and_words_that_occur_once_get_no_rows(lines, tmp_path):
    hashes = [hashlib.sha256(b"%d" % row).hexdigest() for row in range(1200)]
    texts = [f"{line} {hashes[row // 2]} w{row}" for row, line in enumerate(lines[:1200])]
    index = fe.build_index(texts, dim=32, epochs=2)
    assert sorted(index.encoder.vectors.words) == sorted({*" ".join(lines[:1200]).split()})
    assert index.encoder.vectors.dtype == "int8"
    assert {hit.id for hit in index.search([hashes[7]], k=2)[0]} == {14, 15}
    assert first(index, "w77") == 77
    assert "w77" in fe.build_index(texts, dim=32, epochs=2, min_count=1).encoder.vectors


def test_attachments_in_base64_make_no_large_index(lines, tmp_path):
    generator = np.random.default_rng(0)
    mails = [f"{line}\n{base64.encodebytes(generator.bytes(22_000)).decode()}" for line in lines[:20]]
    fe.build_index(mails).save(tmp_path / "index.fe")
    assert (tmp_path / "index.fe").stat().st_size < 10_000_000
