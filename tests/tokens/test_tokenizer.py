"""The tokenizers split and normalise any Unicode text as their plain Python twins do."""

import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastemb as fe
from fastemb._tokens import characters
from fastemb._tokens.word_tokenizer import WORDS, WordTokenizer
from tests import naive
from tests.samples import text_of

AWKWARD = "aZ9_ \t\n\r.-'Σσςİıßẞ\u0301\u0338=é\u212bȺǅ한\u1100\u1161\u11a8\u00a0\u2028\u0958😀𐐀²"
AWKWARD += "\xad\u200b\u200c\u200d\ufe0f\u0307iI\ufb01\ufefb\u0d28\u0d4d"
TEXTS = st.lists(
    st.text(st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs"]), max_size=30), max_size=5
)


@settings(max_examples=400)
@given(TEXTS, st.sampled_from(["words", "whitespace"]))
@pytest.mark.filterwarnings("ignore:.*without spaces")
def test_kernels_agree_with_plain_python(texts, name):
    texts = [*texts, "end"]
    expected = [tokens for text in texts if (tokens := getattr(naive, name)(text))]
    corpus = fe.Corpus.build(iter(texts), tokenizer=name, min_count=1)
    assert text_of(corpus) == expected
    assert list(zip(corpus.words, corpus.counts.tolist(), strict=True)) == naive.vocabulary(expected)


def test_every_assigned_character_twice_over():
    """The first pass fills the character table and the second uses it."""
    assigned = [
        c
        for c in map(chr, range(32, sys.maxunicode + 1))
        if unicodedata.category(c) not in ("Cn", "Co", "Cs")
    ]
    texts = [
        (" " * 300).join(f"a{c}_{c}" for c in assigned[i : i + 50] if c.lower() != c)
        for i in range(0, len(assigned), 50)
    ]
    texts += [" ".join(f"a{c}b" for c in assigned[i : i + 50]) for i in range(0, len(assigned), 50)]
    expected = [tokens for text in texts if (tokens := naive.words(text))]
    for _ in range(2):
        assert text_of(fe.Corpus.build(texts, min_count=1)) == expected


@pytest.mark.parametrize("line", ["Привет, МИР_2 й", "ज़रा हिंदी बोलो ़", "tie\u0302\u0301ng VIỆT", "ΟΔΟΣ İyi"])
def test_a_long_text_in_a_script_that_is_new_to_the_table(monkeypatch, line):
    monkeypatch.setattr(characters, "_table", np.zeros_like(characters._table))
    texts = [line] * 8000 + [f"{line} ǅ late 한"]
    assert text_of(fe.Corpus.build(texts, min_count=1)) == [naive.words(text) for text in texts]


def test_characters_that_compose_are_never_taken_alone():
    decompositions = (unicodedata.decomposition(chr(point)).split() for point in range(sys.maxunicode + 1))
    seconds = {
        chr(int(parts[1], 16)) for parts in decompositions if len(parts) == 2 and not parts[0].startswith("<")
    }
    composing = {
        c for c in seconds if unicodedata.category(c)[0] != "M" and not characters._COMPOSING_LETTERS.match(c)
    }
    assert not composing


def test_worked_example():
    corpus = fe.Corpus.build(["__New_York__ isn't CAFE\u0301, a__b ΟΔΟΣ 3.14"], min_count=1)
    assert text_of(corpus) == [["new_york", "isn", "t", "café", "a__b", "οδος", "3", "14"]]


def test_token_lists_are_taken_as_they_are():
    lists = [["New York", "a\nb", "É", "\0"], ("x", "New York")]
    corpus = fe.Corpus.build(lists, min_count=1)
    assert text_of(corpus) == [list(tokens) for tokens in lists]
    assert corpus.tokenizer == "whitespace"


def test_long_words_that_share_their_first_bytes_stay_apart():
    tokens = [f"{'x' * length}{i}" for length in (6, 7, 8, 15, 16, 40) for i in range(3000)]
    corpus = fe.Corpus.build([tokens, tokens], min_count=1)
    assert sorted(corpus.words) == sorted(tokens)
    assert set(corpus.counts) == {2}


COMBINING = "aeiIoΟ= \u0301\u0302\u0307\u0323\u031b\u0338\u0345\u034f\xadêệ" + "नक\u093c\u094d\u0902\u0958"
COMBINING += "\u09c7\u09be\u09cb\u0bc6\u0bd7\u1100\u1161\u11a8가\u064e\u0651\u0627\u0653\u0f71\u0f73か\u3099"
COMBINING += "\u200d\ufb01\ufb2a\r"


@settings(max_examples=1500)
@given(st.text(st.sampled_from(COMBINING), max_size=14))
def test_composing_in_the_kernel_agrees_with_unicodedata(text):
    for _ in range(2):  # the first pass may only teach it the characters
        assert WORDS.split_text(text) == naive.words(text)
        assert WordTokenizer(3).split_text(text) == naive.third_words(text)
        assert WordTokenizer(2).split_text(text) == naive.second_words(text)
        assert WordTokenizer(1).split_text(text) == naive.first_words(text)


def test_every_decomposed_character():
    decomposed = {unicodedata.normalize("NFD", chr(point)) for point in range(0x80, 0xD800)}
    text = (" " * 300).join(sorted(parts for parts in decomposed if len(parts) > 1))
    assert WORDS.split_text(text) == naive.words(text)


@pytest.mark.parametrize("text", ["हिन्दी में लड़का ज़रूर", "tiếng Việt đẹp", "한국어 문장", "ที่นี่ น้ำ", "re\xadad"])
def test_common_scripts_need_no_python(monkeypatch, text):
    decomposed = unicodedata.normalize("NFD", text)
    assert WORDS.split_text(decomposed) == naive.words(text)
    monkeypatch.setattr(characters, "_cleaned", None)
    assert WORDS.split_text(decomposed) == naive.words(text)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("reser\xadvation a\u2060b \u202bc\u200ed\u202c", ["reservation", "ab", "cd"]),
        ("\u0645\u06cc\u200c\u0631\u0648\u0645", ["\u0645\u06cc\u200c\u0631\u0648\u0645"]),
        ("\u200ca\u200d b\u200bc", ["a", "b", "c"]),
        ("\ufb01rst first solu\xad\ntion \ufefb", ["first", "first", "solution", "\u0644\u0627"]),
        ("\u0d28\u0d4d\u200d \u0d28\u0d4d", ["\u0d28\u0d4d\u200d", "\u0d28\u0d4d"]),
        ("İyi iyi", ["iyi", "iyi"]),
        ("❤\ufe0f #\ufe0f\u20e3 👩\u200d🔬", []),
    ],
)
def test_invisible_characters(text, tokens):
    assert WORDS.split_text(text) == tokens


def test_long_runs_of_marks_reach_unicodedata_in_order(monkeypatch):
    """It sorts them by insertion, which would take quadratic time."""
    text, normalize = "a" + "\u0301\u0323\u0f73" * 300, unicodedata.normalize
    expected = normalize("NFC", text)

    def checked(form, given):
        assert len(given) < 32 or given == normalize("NFD", given)
        return normalize(form, given)

    monkeypatch.setattr(unicodedata, "normalize", checked)
    assert characters.composed(text) == expected
