"""An index that has trained its encoder keeps no word of a removed text."""

import pickle

import numpy as np
import pytest

import fastemb as fe
from fastemb._models.vectors import ngrams_of

SECRET = "Hildegard card 4111111111111111"


@pytest.mark.parametrize("keep_texts", [True, False])
@pytest.mark.parametrize("keywords", [True, False])
def test_a_removed_text_leaves_no_word(tmp_path, keep_texts, keywords):
    path = tmp_path / "index.fe"
    fe.build_index(["a cat", SECRET, "a card"], keep_texts=keep_texts, keywords=keywords).save(path)
    index = fe.load(path)
    assert (index.has_texts, index.has_keywords) == (keep_texts, keywords)
    index.remove([1])
    pickled = pickle.dumps(index)
    index.save(path)
    for content in (path.read_bytes().lower(), pickled.lower()):
        assert b"hildegard" not in content and b"41111111" not in content
    loaded = fe.load(path)
    assert sorted(loaded.encoder.vectors.words) == ["a", "card", "cat"]
    table = ngrams_of(loaded.encoder.vectors)
    assert set(table.buckets) == set(table.scheme.of(["a", "card", "cat"])[1])
    assert loaded.search(["card", "hildegard"]) == index.search(["card", "hildegard"])


def test_the_other_texts_are_encoded_as_before(lines):
    index = fe.build_index([*lines[:40], SECRET], dim=16)
    before = index.encoder.encode(lines[:40])
    index.remove([40])
    assert np.array_equal(index.encoder.encode(lines[:40]), before)


def test_a_text_that_is_replaced_keeps_its_trained_words(lines):
    index = fe.build_index([*lines[:40], SECRET], dim=16)
    before = index.matrix[40]
    index.remove([40])
    index.add([SECRET], [40])
    assert np.array_equal(index.matrix[40], before) and "hildegard" in index.encoder.vectors


def test_a_given_encoder_stays_whole(lines, tmp_path):
    encoder = fe.train_encoder([*lines[:40], SECRET], dim=16)
    index = fe.build_index([*lines[:40], SECRET], encoder=encoder, keep_texts=True, keywords=True)
    index.save(tmp_path / "index.fe")
    index = fe.load(tmp_path / "index.fe")
    index.remove([40])
    assert index.encoder.vectors.words == encoder.vectors.words


def test_a_phrase_goes_though_its_words_stay(lines, tmp_path):
    texts = [*lines[:200], *["ada lovelace"] * 9, *["new york"] * 9, "ada", "lovelace"]
    index = fe.build_index(texts, dim=8, phrases=fe.Phrases.learn(texts, scoring="npmi", threshold=0.9))
    assert {"ada_lovelace", "new_york"} <= set(index.encoder.vectors.words)
    index.remove(range(200, 209))
    index.save(tmp_path / "index.fe")
    vectors = fe.load(tmp_path / "index.fe").encoder.vectors
    assert "ada_lovelace" not in vectors and "new_york" in vectors
    assert [*vectors.phrases.scores] == ["new_york"]


@pytest.mark.filterwarnings("ignore:the model knows only")
@pytest.mark.parametrize("seed", range(8))
def test_after_any_changes_the_file_has_only_the_tokens_of_its_texts(tmp_path, seed):
    def new_texts(count):
        return [" ".join(generator.choice(tokens, generator.integers(1, 5))) for _ in range(count)]

    generator = np.random.default_rng(seed)
    tokens = [f"token{number}x" for number in range(60)]
    path = tmp_path / "index.fe"
    texts = dict(enumerate(new_texts(14)))
    options = {"keep_texts": seed % 2 == 0, "keywords": seed % 4 < 2, "dim": 8, "epochs": 1}
    index = fe.build_index([*texts.values()], **options)
    trained = set(index.encoder.vectors.words)
    for _ in range(25):
        action = generator.choice(["add", "remove", "remove", "save", "load"])
        if action == "add":
            added = new_texts(2)
            texts |= zip(index.add(added), added, strict=True)
        elif action == "remove":
            gone = generator.permutation([*texts]).tolist()[: generator.integers(1, 6)]
            index.remove(gone)
            texts = {name: text for name, text in texts.items() if name not in gone}
        else:
            index.save(path)
            content = path.read_bytes()
            remaining = {token for text in texts.values() for token in text.split()}
            assert {token for token in tokens if token.encode() in content} <= remaining
            trained &= remaining
            assert set(fe.load(path).encoder.vectors.words) - {" "} == trained
            index = fe.load(path) if action == "load" else index
            assert all(index.search([text], k=1)[0] for text in texts.values())


def test_the_words_of_the_other_texts_stay_in_any_script():
    cased = [letter for letter in map(chr, range(0x80, 0x2000)) if letter != letter.lower()]
    texts = [f"a{letter} {letter}b" for letter in cased] + [
        "ΟΔΟΣ ﬁn",
        "我们今天去公园 ｶﾀｶﾅ",
        "วันนี้ a_b x² ക്\u200d",
    ]
    index = fe.build_index([*texts, "gone"], dim=4, epochs=1, min_count=1)
    before = index.encoder.vectors.words
    index.remove([len(texts)])
    assert {*before} - {*index.encoder.vectors.words} == {"gone"}
