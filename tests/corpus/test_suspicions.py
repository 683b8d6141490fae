"""A text that would not give the words that its owner expects is refused, or read with a warning."""

import pytest

import fastemb as fe
from tests.samples import SAVED, topical_lines


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("__label__good a fine film", "__label__ tags"),
        ("a fine film\t__label__good", "__label__ tags"),
    ],
)
def test_a_text_that_would_give_no_words_is_refused(line, cause):
    with pytest.raises(fe.FastembError, match=f"{cause}.*set tokenizer to 'whitespace'"):
        fe.train_sgns([line] * 50)
    with pytest.warns(fe.FastembWarning, match=cause):
        assert fe.Corpus.build([line] * 50, tokenizer="whitespace").token_count == 50 * len(line.split())


def test_a_text_that_only_mentions_such_things_is_read(lines):
    text = [
        "我们今天去北京大学图书馆看书" * 20,
        "use the prefix __label__x for classes",
        *topical_lines(6000),
    ]
    assert "cat1" in fe.Corpus.build(text).words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\n00:00:01,000 --> 00:00:01,900\nHello there.\n\n", "subtitles"),
        ("WEBVTT\n\n00:01.000 --> 00:04.000\nHello there.\n\n", "subtitles"),
    ],
)
def test_marks_that_would_become_words_get_a_warning(write, content, message):
    with pytest.warns(fe.FastembWarning, match=message):
        fe.Corpus.build(write("text", content * 9))


@pytest.mark.parametrize(
    "line",
    [
        "我们今天去北京大学图书馆看书，然后回家吃晚饭。",
        "ภาษาไทยเขียนติดกันโดยไม่เว้นวรรคระหว่างคำ และ ประโยคก็ยาวมากเช่นเดียวกันด้วย",
    ],
)
def test_only_a_tokenizer_that_cannot_segment_objects_to_text_without_spaces(line):
    assert fe.Corpus.build([line] * 50).token_count > 50 * 8
    with pytest.warns(fe.FastembWarning, match="segment it first"):
        assert fe.Corpus.build([line] * 50, tokenizer="whitespace").token_count == 50 * len(line.split())
    with pytest.raises(fe.FastembError, match="train a new model"):
        fe.train_sgns([line] * 50, init=fe.load(SAVED / "vectors-1.fe"))
