import sys
import unicodedata

import naive
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import text_of

import fastemb as fe
from fastemb._text import tokenizer

AWKWARD = "aZ9_ \t\n\r.-'Σσςİıßẞ\u0301\u0338=é\u212bȺǅ한\u1100\u1161\u11a8\u00a0\u2028\u0958😀𐐀²"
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
    characters = [
        c
        for c in map(chr, range(32, sys.maxunicode + 1))
        if unicodedata.category(c) not in ("Cn", "Co", "Cs")
    ]
    texts = [
        (" " * 300).join(f"a{c}_{c}" for c in characters[i : i + 50] if c.lower() != c)
        for i in range(0, len(characters), 50)
    ]
    texts += [" ".join(f"a{c}b" for c in characters[i : i + 50]) for i in range(0, len(characters), 50)]
    expected = [tokens for text in texts if (tokens := naive.words(text))]
    for _ in range(2):
        assert text_of(fe.Corpus.build(texts, min_count=1)) == expected


def test_characters_that_compose_are_never_taken_alone():
    decompositions = (unicodedata.decomposition(chr(point)).split() for point in range(sys.maxunicode + 1))
    seconds = {
        chr(int(parts[1], 16)) for parts in decompositions if len(parts) == 2 and not parts[0].startswith("<")
    }
    composing = {
        c for c in seconds if unicodedata.category(c)[0] != "M" and not tokenizer._COMPOSING_LETTERS.match(c)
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
