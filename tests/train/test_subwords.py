"""Models that train with fastText's n-grams give any string a vector."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb._cli.main import main
from fastemb._corpus.lexicon import Lexicon
from fastemb._models.vectors import ngrams_of
from fastemb._tokens.ngrams import NgramScheme
from fastemb._train.subword_layout import SubwordLayout
from tests import naive
from tests.samples import topical_lines

WORDS = st.lists(st.text("abд𝒶<> ", max_size=9) | st.just("</s>"), unique=True, min_size=1, max_size=12)
SCHEMES = st.tuples(st.integers(1, 4), st.integers(4, 7), st.sampled_from([1, 7, 2_000_000]))


def test_the_hash_is_fasttexts():
    assert (naive.fnv("<ab"), naive.fnv("<да")) == (1218209508, 3438705111)


@given(WORDS, SCHEMES)
def test_ngrams_match_python(words, scheme):
    offsets, buckets = NgramScheme(*scheme).of(words)
    assert [part.tolist() for part in np.split(buckets, offsets[1:-1])] == [
        naive.ngram_buckets(word, *scheme) for word in words
    ]


@given(WORDS, SCHEMES)
def test_merged_rows_train_as_separate_ones_would(words, scheme):
    """Give each word a change as fastText does, and through the bags: every vector must agree."""
    layout, changes = SubwordLayout(Lexicon(words, words), NgramScheme(*scheme)), np.eye(len(words))
    members = [[word, *naive.ngram_buckets(word, *scheme)] for word in words]
    separate, merged = {}, np.zeros((layout.row_counts[0], len(words)), np.float32)
    for i, change in enumerate(changes):
        np.add.at(merged, layout.bags.members[slice(*layout.bags.offsets[i : i + 2])], change)
        for member in members[i]:
            separate[member] = separate.get(member, 0) + change
    model = layout.model(merged, None, None)
    expected = [np.mean([separate[member] for member in row], axis=0) for row in members]
    np.testing.assert_allclose(model.matrix, expected, rtol=1e-5)
    unknown = [separate.get(bucket, 0 * changes[0]) for bucket in naive.ngram_buckets("abдaXab", *scheme)]
    np.testing.assert_allclose(model["abдaXab", words[0]][0], np.mean(unknown, axis=0), rtol=1e-5)


def test_any_string_gets_a_vector(subword_vectors):
    model = subword_vectors
    assert model.subwords == (3, 6) and "cat99" not in model and len(model.matrix) == len(model) == 63
    assert model.options["subwords"] == [3, 6] and model.options["buckets"] == 50_000
    assert all(word.startswith("cat") for word, _ in model.most_similar("cat99", k=10))
    assert model.similarity("мореход", "море1") > 0.9 > 0.6 > model.similarity("мореход", "law1")
    for objective in ("3cosadd", "3cosmul"):
        assert model.analogy("cat98", "cat99", "law99", objective=objective)[0].word.startswith("law")
    with pytest.raises(KeyError, match="not in the vocabulary"):
        model.index("cat99")


@pytest.mark.parametrize("word", ["zzq", ""])
def test_a_word_with_no_known_ngram(subword_vectors, word):
    for query in (subword_vectors.__getitem__, subword_vectors.most_similar):
        with pytest.raises(KeyError, match="none of its n-grams is known"):
            query(word)
    batch = subword_vectors[["cat1", word, "cat99"]]
    assert np.array_equal(batch, [subword_vectors["cat1"], np.zeros(24), subword_vectors["cat99"]])


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_cbow])
def test_long_tokens_and_repeats_train_soundly(train):
    generator = np.random.default_rng(0)
    similar = [[f"user-000000{i}" for i in line] for line in generator.integers(500, size=(300, 100))]
    lines = similar + [["a" * 4096, "b", "ab" * 2000]] * 100 + [["0"] * 1000] * 50
    model = train(lines, subwords=True, window=10, threads=1)
    assert np.linalg.norm(np.vstack([model.matrix, model.context_matrix]), axis=1).max() < 20
    with pytest.raises(fe.FastembError, match="may have 4,096 bytes"):
        model["a" * 4097]


@pytest.mark.parametrize(
    "options",
    [{"subwords": 3}, {"subwords": (0, 3)}, {"subwords": (5, 4)}, {"subwords": (3, 33)}, {"subwords": "36"},
     {"buckets": 10}, {"buckets": 0, "subwords": True}, {"buckets": 10**9, "subwords": True}],
    ids=str,
)  # fmt: skip
def test_bad_options_are_named(corpus, options):
    with pytest.raises(fe.FastembError, match=f"^{next(iter(options))} "):
        fe.train_sgns(corpus, **options)


def test_saving_pickling_and_deriving_keep_the_ngrams(subword_vectors, lines, tmp_path):
    subword_vectors.save(tmp_path / "model.fe")
    fe.SentenceEncoder.fit(subword_vectors, lines).save(tmp_path / "encoder.fe")
    copies = [
        fe.load(tmp_path / "model.fe"),
        fe.load(tmp_path / "model.fe", limit=5),
        fe.load(tmp_path / "encoder.fe").vectors,
        pickle.loads(pickle.dumps(subword_vectors)),
        subword_vectors.with_context(),
    ]
    assert all(np.array_equal(copy["cat99"], subword_vectors["cat99"]) for copy in copies)
    assert len(ngrams_of(copies[0]).rows) < len(ngrams_of(copies[0]).buckets) < 1000


def test_training_on_starts_from_every_row_of_init(subword_vectors, vectors):
    more = [line.replace("cat1 ", "kitten ") for line in topical_lines(seed=1) if "law" not in line]
    still = fe.train_sgns(more, init=subword_vectors, learning_rate=1e-9, epochs=1)
    probes = [*subword_vectors.words, "cat99", "law99", "мореход"]
    np.testing.assert_allclose(still[probes], subword_vectors[probes], atol=1e-5)
    grown = fe.train_sgns(more, init=subword_vectors)
    assert grown.subwords == (3, 6) and grown.most_similar("kittens", k=3)[1].word.startswith("cat")
    gained = fe.train_sgns(more, init=vectors, subwords=True, learning_rate=1e-9, epochs=1)
    np.testing.assert_allclose(gained[vectors.words], vectors.matrix, atol=1e-5)
    with pytest.raises(fe.FastembError, match="init has subwords of 3 to 6 and 50,000 buckets"):
        fe.train_sgns(more, init=subword_vectors, subwords=(4, 5))
    with pytest.warns(fe.FastembWarning, match="drops the subwords"):
        assert fe.train_sgns(more, init=subword_vectors, subwords=False).subwords is None


def test_a_checkpoint_tells_subwords_from_none(corpus, tmp_path):
    fe.train_sgns(corpus, checkpoint=tmp_path / "run.ckpt", epochs=1)
    with pytest.raises(fe.FastembError, match=r"subwords was None and is now \[3, 6\]"):
        fe.train_sgns(corpus, checkpoint=tmp_path / "run.ckpt", epochs=1, resume=True, subwords=True)


def test_evaluation_covers_every_pair(subword_vectors, write):
    rows = [("cat1", "Cat99", 9), ("cat99", "law98", 1), ("zzq", "cat1", 0.5), ("law1", "law2", 8)]
    path = write("pairs.tsv", "".join(f"{a}\t{b}\t{score}\n" for a, b, score in rows))
    result = fe.evaluate(subword_vectors, path)
    cosines = [naive.unit(subword_vectors[[a.lower(), b.lower()]]).prod(axis=0).sum() for a, b, _ in rows]
    assert (result.coverage, result.composed) == (1, 3)
    assert result.scores["pearson"] == pytest.approx(np.corrcoef(cosines, [row[2] for row in rows])[0, 1])
    assert fe.evaluate(subword_vectors, path, max_vocab=100).coverage == 0.25
    answer = subword_vectors.analogy("cat98", "cat99", "law99")[0].word
    result = fe.evaluate(
        subword_vectors, write("a.txt", f": s\ncat98 cat99 law99 {answer}\ncat1 cat2 law1 law97\n")
    )
    assert (result.scores["3cosadd"], result.coverage, result.composed) == (1, 0.5, 3)


def test_commands(text_file, tmp_path, write, capsys):
    model = str(tmp_path / "model.fe")
    assert main(["train", "--subwords", str(text_file), "-o", model, "-q", "--buckets", "1e4"]) == 0
    assert main(["similar", model, "Cat99", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["Cat99"][0]["word"].startswith("cat")
    assert main(["eval", model, str(write("p.tsv", "cat1\tcat99\t9\ncat1\tlaw1\t1\n"))]) == 0
    assert "100.0% (1 composed)" in capsys.readouterr().out
    assert main(["train", str(text_file), "-o", model, "-q", "--subword-lengths", "4", "5"]) == 0
    assert fe.load(model).subwords == (4, 5)
    assert main(["train", str(text_file), "-o", model, "--subwords", "--method", "svd"]) == 2


def test_only_the_buckets_in_use_take_room(lines):
    options = {"dim": 8, "subwords": True, "epochs": 1, "threads": 1}
    fe.SentenceEncoder.fit(fe.train_sgns(lines, **options), lines, unknown="subwords").encode(["cat99"])
    tracemalloc.start()
    model = fe.train_sgns(lines, buckets=100_000_000, **options)
    found = fe.SentenceEncoder.fit(model, lines, unknown="subwords").encode(["cat99", "law99"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found[0] != found[1]).any() and peak < 100e6  # a byte for each bucket


def test_a_vocabulary_of_long_strings_is_refused():
    with pytest.raises(fe.FastembError, match="4,000 characters on average"):
        fe.train_sgns([[f"{i:04}" * 1000 for i in range(1000)]], subwords=True, min_count=1)
