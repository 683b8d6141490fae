"""By wording, copies are duplicates, and texts that say something else are not."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb._duplicates.forms import read_forms
from fastemb._input.sources import open_source, plain_lines
from tests.duplicates import twins
from tests.duplicates.twins import FOOTER, edited, measure_of, prose


def repeats(texts, **options):
    return [(record.row, record.repeats) for record in fe.deduplicate(texts, **options).dropped]


@given(st.lists(st.text("aZé5 -–!=.,:;?'_+$\t\nЖ字の。👍€«", max_size=12), max_size=12))
def test_forms_against_their_twin(texts):
    data, offsets, firsts = read_forms(plain_lines(open_source(texts)), twins.resources())
    expected = [*map(twins.form, texts)]
    assert [data[start:stop].tobytes().decode() for start, stop in pairwise(offsets)] == expected
    assert firsts.tolist() == [expected.index(form) if form else -1 for form in expected]


def test_scores_against_their_twin():
    originals = prose(150, words=12)
    originals[:40] = [
        f"{text} {'k' * (number % 2)}{number * 37}" for number, text in enumerate(originals[:40])
    ]
    originals[30:90] = [text + FOOTER for text in originals[30:90]]
    copies = edited(originals)
    copies[::7] = [f"{text} not" for text in copies[::7]]
    copies[1:40:3] = [text.replace("7", "8") for text in originals[1:40:3]]
    texts = originals + copies
    pairs = [(row, row + 150) for row in range(150)] + [(row, row + 1) for row in range(150)]
    scorer = twins.Scorer(texts)
    measure = measure_of(texts, threshold=1e-9)
    expected = [scorer.score(*pair) for pair in pairs]
    assert np.ptp(expected) > 0.9
    assert measure.scores_of(np.array(pairs, np.int32)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("words", [3, 20])
def test_codes_agree_as_often_as_the_texts_share_their_weight(words):
    originals = prose(400, words)
    texts = originals + edited(originals, words=1 + words // 10)
    scorer = twins.Scorer(texts)
    rows = [row for row in range(400) if texts.count(texts[row]) == texts.count(texts[row + 400]) == 1]
    runs = [(scorer.runs(row), scorer.runs(row + 400)) for row in rows]
    expected = np.array([scorer.weight(own & other) / scorer.weight(own | other) for own, other in runs])
    codes = measure_of(texts).codes.view(np.uint8)
    agreeing = (codes[:400] == codes[400:])[rows].mean(axis=1)
    assert agreeing.mean() == pytest.approx(expected.mean(), abs=0.02)
    # The bytes must be independent, or bands would miss more than is planned.
    assert np.var(agreeing - expected) < 1.25 * np.mean(expected * (1 - expected)) / 64


@pytest.mark.parametrize(
    "letters", ["abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшэюя", "กขคงจฉชซญดตถทนบปผพฟมยรลวสห"]
)
@pytest.mark.parametrize("words", [25, 600])
def test_edited_copies_are_found(letters, words):
    originals = prose(100, words, letters=letters)
    texts = originals + edited(originals, words=words // 25)
    assert repeats(texts) == [(row + 100, row) for row in range(100)]


def test_chinese_needs_no_spaces():
    texts = ["富力地产与世博同行营造低碳绿色新生活获得好评", "南非大选初步计票结果显示非国大获胜"]
    assert repeats([*texts, "富力地产 和 世博 同行，营造低碳绿色新生活 获得好评。", "南非大选"]) == [(2, 0)]


@pytest.mark.parametrize("others", [0, 2000])
@pytest.mark.parametrize(
    "pair",
    [
        ("take 1.5 mg", "take 5.1 mg"),
        ("Take 5 mg of warfarin daily", "Take 50 mg of warfarin daily"),
        ("Take 5 mg of warfarin daily with water", "Take 50 mg of warfarin daily with water"),
        ("每天早上饭后服用5毫克，连续服用两周以后复查", "每天早上饭后服用50毫克，连续服用两周以后复查"),
        ("Error code E1234 on the payment page", "Error code E1235 on the payment page"),
        ("The test result for the patient is positive", "The test result for the patient is not positive"),
        ("I can log in to my account from home", "I can't log in to my account from home"),
        ("Ich habe die neue Karte gestern bekommen", "Ich habe die neue Karte gestern nicht bekommen"),
        ("这家酒店的房间和早餐我们全家都很满意", "这家酒店的房间和早餐我们全家都很不满意"),
        (f"Coffee maker DC50W.{FOOTER}", f"Coffee maker DC50B.{FOOTER}"),
        (f"Charcoal grill 848001.{FOOTER}", f"Charcoal grill 841001.{FOOTER}"),
        ("Blood type A+", "Blood type A-"),
        ("it is 5 degrees", "it is -5 degrees"),
        ("What is 5*3?", "What is 5/3?"),
        ("rate is 5‰", "rate is 5"),
        ("costs $5", "costs €5"),
        ("great 👍", "great 👎"),
        ("???", "!!!"),
    ],
)
def test_texts_that_say_something_else_stay_apart(pair, others):
    assert repeats([*pair, *prose(others)]) == []


@pytest.mark.parametrize(
    "pair",
    [
        ("👍👍", "👍👍"),
        ("???", " ???"),
        ("a", "A."),
        ("Café, 1990–95!", "cafe\u0301  1990-95"),
        ("x\ny", "x y"),
    ],
)
def test_equal_forms_are_duplicates(pair):
    assert fe.deduplicate([*pair, "other"], threshold=1).dropped == [(1, 0, "texts", 1.0)]


def test_missing_texts_are_no_duplicates():
    assert fe.deduplicate(["", None, " ", "", float("nan")]).kept == [0, 1, 2, 3, 4]
    assert fe.deduplicate([]).kept == []


@pytest.mark.parametrize(("tickets", "others"), [(20, 0), (500, 0), (100, 10_000)])
def test_a_footer_adds_no_group(tickets, others):
    bodies = prose(tickets + others, words=10)
    texts = [body + FOOTER for body in bodies[:tickets]] + bodies[tickets:]
    assert repeats([*texts, texts[3].upper()]) == [(len(texts), 3)]


@pytest.mark.parametrize("others", [0, 10_000])
@pytest.mark.parametrize("tickets", [2, 6])
def test_a_footer_that_few_texts_have_joins_no_messages(tickets, others):
    messages = [
        "Cannot log in to my account",
        "Where is my parcel",
        "Printer on floor two is jammed",
        "Please close the account",
        "The invoice is wrong",
        "I was charged twice",
    ]
    assert repeats([message + FOOTER for message in messages[:tickets]] + prose(others)) == []


def test_a_document_with_another_sentence_is_a_duplicate():
    first, second, *others = prose(20)
    assert repeats([" ".join([*others[:9], own, *others[9:]]) for own in (first, second)]) == [(1, 0)]


@pytest.mark.parametrize("footer", ["", FOOTER])
def test_notices_of_one_order_stay_apart(footer):
    numbers = np.random.default_rng(0).integers(10**7, 10**8, 1000)
    texts = [
        f"Your order {number} was {state}.{footer}"
        for number in numbers
        for state in ("shipped", "cancelled")
    ]
    assert repeats(texts) == []


def test_numbers_with_the_same_digits_make_no_boilerplate():
    numbers = [number for number in range(10**6) if sum(map(int, str(number))) == 27][::50]
    texts = [f"Your order {number} was shipped.{FOOTER}" for number in numbers]
    pair = np.array([[0, len(texts)]], np.int32)
    assert measure_of([*texts, f"{texts[0]} Bye"]).scores_of(pair)[0] > 0.4


def test_many_equal_copies_do_not_make_a_text_common():
    (text,) = prose(1, words=25)
    assert fe.deduplicate([text] * 5000 + edited([text])).kept == [0]
