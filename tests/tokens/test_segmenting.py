"""Scripts without spaces are split into words wherever text comes in."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastemb as fe
from fastemb._tokens import segmenting
from fastemb._tokens.ngrams import NgramScheme
from fastemb._tokens.word_tokenizer import WORDS
from tests import naive
from tests.samples import SAVED, chinese_lines, run_python, text_of


@pytest.fixture(scope="module")
def chinese():
    return fe.train_sgns(chinese_lines(), dim=16, subsample=0, threads=1)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("我们今天去公园散步。", "我们 今天 去 公园 散步"),
        ("今日は公園へ", "今日 は 公園 へ"),
        ("วันนี้อากาศดี", "วัน นี้ อากาศ ดี"),
        ("用iPhone15拍照，Très bien 한국어", "用 iphone15 拍照 très bien 한국어"),
    ],
)
def test_words_in_any_mix(text, tokens):
    assert text_of(fe.Corpus.build([text], min_count=1)) == [tokens.split()]


@settings(max_examples=300)
@given(st.text(st.sampled_from("我们今天公园はカタナー々วันนี้𠀀aÉ1_ ，\u0301\u200d"), max_size=20))
def test_the_kernels_against_their_twin(text):
    assert WORDS.split_text(text) == naive.words(text)


def test_a_long_line_without_any_break_goes_to_icu_in_bounded_runs(monkeypatch, write):
    longest = []
    words_of = segmenting._words_of

    def watched(text):
        longest.append(max(map(len, text.split("\n"))))
        return words_of(text)

    monkeypatch.setattr(segmenting, "_words_of", watched)
    corpus = fe.Corpus.build(write("a.txt", "我们今天公园散步" * 200_000), min_count=1)
    assert max(longest) < 6000
    assert corpus.counts[corpus.words.index("公园")] > 199_000
    assert corpus.counts @ [*map(len, corpus.words)] == 8 * 200_000


def test_other_scripts_do_not_import_icu():
    code = """
import sys, fastemb as fe
fe.build_index(["Très bien", "Москва — 한국어 हिन्दी 🍕"]).search(["bien"])
assert "icu4py" not in sys.modules
fe.Corpus.build(["公园"], min_count=1)
assert "icu4py" in sys.modules
"""
    run_python(code)


def test_an_old_model_keeps_its_tokenizer():
    old = fe.load(SAVED / "vectors-1.fe")
    more = fe.train_sgns(["a b c d 公园散步 a b c d a b c d"] * 9, init=old)
    assert "公园散步" in more and "公园" not in more


def test_a_word_that_was_split_is_the_mean_of_its_pieces(chinese, write):
    np.testing.assert_allclose(chinese["手机屏幕"], chinese[["手机", "屏幕"]].mean(axis=0), rtol=1e-6)
    assert {word for word, _ in chinese.most_similar("手机屏幕", k=3)} == {"电池", "电脑", "键盘"}
    with pytest.raises(KeyError):
        chinese["手机公园"]
    pairs = write("pairs.txt", "手机屏幕 电脑 9\n手机 苹果 1\n香蕉 苹果 8\n")
    assert fe.evaluate(chinese, pairs).coverage == 1


@given(st.lists(st.text(st.sampled_from("手机𠀀㐀かaé"), min_size=1, max_size=6), max_size=4))
def test_han_ngrams_against_their_twin(words):
    offsets, buckets = NgramScheme(han_ngrams=True).of(words)
    for word, own in zip(words, np.split(buckets, offsets[1:]), strict=False):
        short = [word[i : i + n] for n in (1, 2) for i in range(len(word) - n + 1)]
        of_han = [naive.fnv(ngram) % 2_000_000 for ngram in short if {*ngram} <= {*"手机𠀀㐀"}]
        assert sorted(own) == sorted(naive.ngram_buckets(word) + of_han)


@pytest.mark.parametrize("way", ["trained", "fitted", "encoder"])
def test_an_unknown_word_is_near_those_that_share_a_character(chinese, tmp_path, way):
    if way == "trained":
        model = fe.train_sgns(chinese_lines(), dim=16, subsample=0, subwords=True, buckets=9999, threads=1)
    else:
        model = (
            chinese.with_subwords() if way == "fitted" else fe.train_encoder(chinese_lines(), dim=16).vectors
        )
    model.save(tmp_path / "model.fe")
    for own in (model, fe.load(tmp_path / "model.fe")):
        assert own.similarity("电话", "电脑") > own.similarity("电话", "香蕉") + 0.2


def test_han_ngrams_of_format_5():
    model = fe.load(SAVED / "han-ngrams-5.fe")
    assert model.most_similar("电话", k=1)[0].word in ("电脑", "电池")


def test_given_lengths_and_other_scripts_get_no_han_ngrams(chinese, vectors):
    assert "han_ngrams" in chinese.with_subwords().options
    assert "han_ngrams" not in chinese.with_subwords(subwords=(1, 3)).options
    assert "han_ngrams" not in vectors.with_subwords().options


@pytest.mark.filterwarnings("ignore:the model2vec format drops")
def test_an_export_says_what_it_cannot_do(chinese, tmp_path):
    with pytest.warns(fe.FastembWarning, match="cannot find the words of Chinese"):
        fe.export(fe.SentenceEncoder.fit(chinese, chinese_lines()), tmp_path / "folder", format="model2vec")
    with pytest.warns(fe.FastembWarning, match="lacks the n-grams of one and two Han"):
        fe.export(chinese.with_subwords(buckets=999), tmp_path / "model.bin", format="fasttext-bin")


def test_the_commands(run, write):
    write("zh.txt", "\n".join(chinese_lines()))
    run("train zh.txt -o zh.fe --dim 16")
    assert "电脑" in run("similar zh.fe 手机").out
    write("spaced.txt", "手机屏幕 电池，电脑\n" * 9)
    run("word2vec -train spaced.txt -output zh.vec -size 4 -sample 0")
    assert {*fe.load("zh.vec").words} - {"</s>"} == {"手机屏幕", "电池，电脑"}
