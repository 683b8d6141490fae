"""A `SentenceEncoder` weights, pools and whitens word vectors as plain NumPy does."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import linalg
from sklearn.metrics.pairwise import cosine_similarity

import fastemb as fe
from tests import naive

fit = fe.SentenceEncoder.fit


def expected_weights(method, vectors, texts):
    p, tokens = vectors.counts / vectors.counts.sum(), [naive.words(text) for text in texts]
    if method == "usif":
        alpha = np.mean(p > 1 - (1 - 1 / len(p)) ** np.mean([len(line) for line in tokens]))
        a = (1 - alpha) / (alpha * len(p) / 2)
        return a / (a / 2 + p) / np.linalg.norm(vectors.matrix, axis=1)
    documents = np.array([sum(word in line for line in tokens) for word in vectors.words])
    return {
        "sif": 1e-3 / (1e-3 + p),
        "mean": np.ones(len(p)),
        "tfidf": np.log((1 + len(texts)) / (1 + documents)) + 1,
        "subsample": np.minimum(1, np.sqrt(1e-3 / p) + 1e-3 / p),
    }[method]


@pytest.mark.parametrize("method", ["sif", "usif", "mean", "tfidf", "subsample"])
@pytest.mark.parametrize(("dim", "components"), [(24, 0), (64, 1), (150, 3)])
def test_matches_numpy(vectors, lines, method, dim, components):
    matrix = np.random.default_rng(0).normal(size=(len(vectors), dim)) + 1
    vectors, texts = (
        fe.Vectors(vectors.words, matrix, vectors.counts),
        [" ".join(line.split()[:5]) for line in lines[:300]],
    )
    rows = naive.pooled(vectors, expected_weights(method, vectors, texts), texts)
    _, s, vt = np.linalg.svd(rows, full_matrices=False)
    strengths = s[:components] ** 2 / (s[:components] ** 2).sum() if method == "usif" else 1
    expected = rows - rows @ vt[:components].T * strengths @ vt[:components]
    encoder = fit(vectors, iter(["", "unknown", *texts]), method=method, components=components)
    np.testing.assert_allclose(encoder.encode(texts), expected, atol=1e-3 * np.abs(expected).max())


def test_empty_and_unknown_sentences_keep_their_place(vectors, lines):
    encoder = fit(vectors, lines, normalize=True, unknown="skip")
    with pytest.warns(fe.FastembWarning, match="only 1 of the 4 tokens"):
        rows = encoder.encode(["", "cat1\nunknown", "unknown words", "?"])
    assert rows.dtype == np.float32 and np.linalg.norm(rows, axis=1) == pytest.approx([0, 1, 0, 0])
    assert encoder.encode([]).shape == encoder.encode(iter([])).shape == (0, 24)


def test_the_same_vector_however_it_arrives(encoder, lines, write, tmp_path):
    texts = ["", *lines * 7, "cat1 sea2 " * 6000, ""]
    batch = encoder.encode(texts, threads=3)
    assert np.array_equal(encoder.encode([texts[5000]])[0], batch[5000])
    np.testing.assert_allclose(batch[-2], encoder.encode(["cat1 sea2"])[0], atol=1e-5)
    assert np.array_equal(encoder.encode(iter(texts)), batch)
    assert np.array_equal(encoder.encode([text.split() for text in texts]), batch)
    encoder.save(tmp_path / "encoder.fe")
    for twin in (fe.load(tmp_path / "encoder.fe"), pickle.loads(pickle.dumps(encoder))):
        assert twin.encode_to_file(
            write("lines.txt", "\r\n".join(texts) + "\r\n"), tmp_path / "out.npy"
        ) == len(texts)
        assert np.array_equal(np.load(tmp_path / "out.npy"), batch)


def test_a_failed_encoding_leaves_no_file(encoder, lines, tmp_path):
    with pytest.raises(fe.FastembError, match="not a string"):
        encoder.encode_to_file([*lines * 9, 7], tmp_path / "out.npy")

    def failing():
        yield from lines
        raise ConnectionError

    with pytest.raises(ConnectionError):
        encoder.encode_to_file(failing(), tmp_path / "out.npy")
    assert not list(tmp_path.iterdir())


def test_too_few_sentences(vectors):
    with pytest.raises(fe.FastembError, match="1 sentence"):
        fit(vectors, ["cat1", ""], components=1)
    with pytest.warns(fe.FastembWarning, match="only 2 sentences"):
        fit(vectors, ["cat1", "sea1"], components=1)
    with pytest.raises(fe.FastembError, match="no sentence"):
        fit(vectors, ["unknown"])


def test_frequencies(write):
    bare = fe.Vectors(["the", "Cat", "rare"], np.eye(3))
    with pytest.raises(fe.FastembError, match="set frequencies"):
        fit(bare, [], components=0)
    for given in (
        {"the": 60, "The": 20, "cat": 10, "other": 10},
        pd.Series([60, 20, 10, 10], ["the", "the", "cat", "other"]),
        write("counts.txt", "the 80\r\ncat 10\r\nother 10\r\n"),
    ):
        assert fit(bare, [], a=0.1, components=0, frequencies=given).weights == pytest.approx([1 / 9, 0.5, 1])
    assert (np.diff(fit(bare, [], components=0, frequencies="rank").weights) > 0).all()
    with pytest.raises(fe.FastembError, match="cover none"):
        fit(bare, [], frequencies={"x": 1})


def test_cased_vectors_match_ordinary_text():
    cased = fe.Vectors(["The", "the", "Berlin", "Apple", "apple", "US", "us"], np.eye(7))

    def matched(text, **options):
        row = fit(cased, [], method="mean", unknown="skip", **options).encode([text])[0]
        return {cased.words[i] for i in np.flatnonzero(row)}

    assert matched("The Apple of BERLIN, berlin.") == {"the", "Apple", "Berlin"}
    assert matched("US apple") == {"US", "apple"} and matched("Apple") == {"Apple"}
    assert matched("the Apple US Berlin", case="fold") == {"the", "apple", "us", "Berlin"}
    assert matched("The berlin, US", tokenizer="whitespace") == {"The", "US"}


def test_misuse_gets_a_hint(vectors, encoder, counts):
    with pytest.raises(fe.FastembError, match=r"pass \[text\]"):
        encoder.encode("one sentence")
    for options in (
        {"method": "mean", "a": 1e-3},
        {"method": "usif", "a": 1e-3},
        {"method": "tfidf", "frequencies": "rank"},
    ):
        with pytest.raises(fe.FastembError, match="cannot be used"):
            fit(vectors, ["cat1"], **options)
    with pytest.raises(fe.FastembError, match="dense"):
        fit(fe.train_sppmi(counts), ["cat1"])


def test_nearest(encoder, lines):
    texts = ["", *lines * 4]
    scores = naive.unit(encoder.encode(texts)) @ naive.unit(encoder.encode(["sea1 sea9"]))[0]
    found = encoder.nearest("Sea1, sea9!", iter(texts), k=9)
    assert [match.score for match in found] == pytest.approx(np.sort(scores)[::-1][:9], abs=1e-5)
    assert all(texts[row] == text and "sea" in text for row, text, _ in found)
    with pytest.raises(fe.FastembError, match="no word of the query"):
        encoder.nearest("?", texts)


def test_sif_recovers_the_discourse_vector_better_than_the_mean():
    """Sentences are drawn from the model of Arora, Liang and Ma."""
    generator, size, dim, alpha, beta = np.random.default_rng(0), 3000, 30, 0.5, 0.4
    matrix, p = generator.normal(size=(size, dim)), 1 / np.arange(1, size + 1)
    p /= p.sum()
    common, discourses = np.eye(dim)[0], naive.unit(generator.normal(size=(300, dim)) * (np.arange(dim) > 0))
    emissions = np.exp(3 * (beta * common + (1 - beta) * discourses) @ matrix.T)
    z = emissions.sum(axis=1, keepdims=True)
    words = [f"w{i}" for i in range(size)]
    texts = [" ".join(generator.choice(words, 40, p=row)) for row in alpha * p + (1 - alpha) * emissions / z]

    def recovery(**options):
        rows = fit(fe.Vectors(words, matrix), texts, **options).encode(texts)
        return (naive.unit(rows) * discourses).sum(axis=1).mean()

    sif = {"a": (1 - alpha) / (alpha * z.mean()), "frequencies": dict(zip(words, p, strict=True))}
    assert recovery(**sif) > recovery(**sif, components=0) > recovery(method="mean") + 0.03
    assert recovery(**sif) > recovery(method="mean") + 0.1


def test_mostly_unknown_tokens_warn():
    vectors = fe.train_sgns([["lost", "card", "fee"]] * 9, subsample=0)
    with pytest.warns(fe.FastembWarning, match="only 0 of the 2 tokens"):
        fit(vectors, [], components=0).encode(["Forgotten PIN?"])


def test_several_queries_are_refused(encoder, lines):
    with pytest.raises(fe.FastembError, match="one string"):
        encoder.nearest(["cat1 cat2", "sea1"], lines)


@pytest.mark.parametrize("method", ["sif", "mean"])
def test_whitening_matches_numpy(vectors, lines, method):
    p, matrix = vectors.counts / vectors.counts.sum(), vectors.matrix.astype(float)
    root = linalg.sqrtm(np.cov(matrix.T, aweights=p, ddof=0))
    by_hand = fe.Vectors(
        vectors.words, naive.unit((matrix - p @ matrix) @ np.linalg.inv(root)), vectors.counts
    )
    expected = fit(by_hand, lines, method=method).encode(lines)
    np.testing.assert_allclose(
        fit(vectors, lines, method=method, whiten=True).encode(lines), expected, atol=1e-3
    )


def test_whitening_a_model_of_low_rank():
    matrix = [[1, 0, 0], [3, 0, 0], [0, 0, 0], [2, 1, 0], [5, 4, 0], [1, 7, 0]]
    vectors = fe.Vectors(list("abcdef"), matrix, [1] * 6)
    with pytest.raises(fe.FastembError, match="3 words in 3 dimensions"):
        fit(vectors.subset(list("abcd")), [], whiten=True, method="mean")
    rows = fit(vectors, [], whiten=True, method="mean").encode(list("abcd"))
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 1, 0, 1]) and not rows[:, 2].any()
    with pytest.raises(fe.FastembError, match="vectors differ"):
        fit(fe.Vectors(["a", "b"], np.ones((2, 2)), [1, 2]), [], whiten=True, components=0)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("whiten", [False, True])
def test_unknown_tokens_from_their_ngrams(subword_vectors, lines, tmp_path, dtype, whiten):
    known = [line for line in lines if "cat" in line or "law" in line]
    fit(subword_vectors, known, unknown="subwords", whiten=whiten).compact(dtype=dtype).save(
        tmp_path / "a.fe"
    )
    encoder = pickle.loads(pickle.dumps(fe.load(tmp_path / "a.fe")))
    model, (direction,) = encoder.vectors, encoder.components
    length = np.median(np.linalg.norm(model.matrix[len(model) * 9 // 10 :], axis=1))
    composed = length * naive.unit(model[["catt1", "морее2"]])
    mean = (encoder.weights[model.index("law1")] * model["law1"] + composed.sum(axis=0)) / 3
    texts = ["Catt1 law1, МОРЕЕ2 " + "x" * 5000, ""]
    for rows in (encoder.encode(texts), encoder.encode(iter(texts))):
        np.testing.assert_allclose(rows[0], mean - mean @ direction * direction, atol=0.01 * length)
        assert not rows[1].any()
    signs = length * naive.unit(np.array([naive.random_signs(token, 24) for token in ("ъ", "cat123")]))
    numbered = length * naive.unit(signs[1:] + length * naive.unit(model[["cat123"]]))
    for text, row in (("ъ", signs[0]), ("cat123", numbered[0])):
        expected = row - row @ direction * direction
        np.testing.assert_allclose(encoder.encode([text])[0], expected, atol=0.01 * length)
    assert encoder.nearest("catt1", ["law1 law2", "cat1 cat2"])[0].row == 1


def test_unknown_tokens_with_a_random_direction(vectors, lines):
    encoder = fit(vectors, lines, unknown="hash", normalize=True)
    first, again, other = encoder.encode(["cat1 XJ4021 sea1", "cat1 xj4021 sea1", "cat1 QZ9987 sea1"])
    assert np.array_equal(first, again) and first @ other < 0.5
    wide = fit(fe.Vectors(["a"], np.ones((1, 150))), [], method="mean", unknown="hash")
    assert 2 * wide.encode(["a é7"])[0] - 1 == pytest.approx(naive.random_signs("é7", 150))


def test_unknown_tokens_beside_phrases():
    phrases = fe.Phrases.learn(["new york", "los angeles"] * 9, threshold=0.01)
    vectors = fe.Vectors(["new_york", "city"], np.eye(2, 70))
    plain = fit(vectors, [], method="mean", unknown="hash")
    vectors.phrases = phrases
    joining = fit(vectors, [], method="mean", unknown="hash")
    found = joining.encode(["zz New York city los angeles, new yy city new york city"])
    assert np.array_equal(found, plain.encode(["zz new_york city los_angeles new yy city new_york city"]))
    assert joining.coverage(["New York, new zz city"]).tolist() == [0.5]


def test_coverage(encoder, write):
    texts = ["Cat1 unknown sea2, the", "", "?", "none"]
    for source in (texts, write("texts.txt", "\n".join(texts))):
        assert encoder.coverage(source).tolist() == [0.75, 0, 0, 0]


def test_what_unknown_cannot_do(vectors, lines):
    with pytest.raises(fe.FastembError, match="no subwords"):
        fit(vectors, lines, unknown="subwords")


def cosine(encoder, first, second):
    return cosine_similarity(encoder.encode([first, second]))[0, 1]


@pytest.mark.filterwarnings("ignore:the model knows only")
@pytest.mark.filterwarnings("ignore:usif finds no word")
def test_components_need_enough_sentences(vectors, lines):
    paraphrases = ["the cat1 cat2 of cat3", "cat1 and cat2 cat4"]
    for texts in (paraphrases, paraphrases * 50):
        encoder = fe.SentenceEncoder.fit(vectors, texts)
        assert len(encoder.components) == encoder.options["components"] == 0
        assert cosine(encoder, *paraphrases) > 0.9
    assert len(fe.SentenceEncoder.fit(vectors, lines[:10]).components) == 1
    assert len(fe.SentenceEncoder.fit(vectors, lines[:35], method="usif").components) == 3
