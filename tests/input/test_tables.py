"""Each reader of tables follows the rule of docs/reading-tables.md."""

import csv
import io
import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastemb as fe
from fastemb._evaluate.datasets import read_dataset
from fastemb._input.options import FileOptions, TableOptions
from fastemb._input.sources import open_source
from fastemb._input.tables.counted import read_word_counts


def texts(path, **options):
    return (
        b"".join(open_source(path, FileOptions().updated(options)).chunks)
        .decode()
        .replace("\v", " ")
        .split("\n")[:-1]
    )


def cells(path, **options):
    counts = fe.Cooccurrence.from_triples(path, **options)
    return {(counts.words[r], counts.contexts[c]): n for (r, c), n in counts.matrix.todok().items()}


def dataset(path, columns=None, **options):
    return read_dataset(path, None, columns, TableOptions(**options))


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("p.csv", 'text\nthe cat\n""\nthe king\n', {}, ["the cat", "", "the king"]),
        ("p.csv", "id,text\n1,a\n,\n\n2,b\n", {}, ["a", "", "b"]),
        ("c.csv", "1,good; cheap\n2,bad; dear\n", {"field": 2}, ["good; cheap", "bad; dear"]),
        ("c.csv", "1;good, cheap\n2;bad, dear\n", {"field": 2}, ["good, cheap", "bad, dear"]),
        ("c.csv", "1;a,b\n2;c,d\n", {"field": 2, "delimiter": ";"}, ["a,b", "c,d"]),
        ("c.csv", "Well, I came\nNo\n", {"field": 1}, ["Well, I came", "No"]),
        ("c.csv", "good;1\nbad;2\n", {"field": 1}, ["good", "bad"]),
        (
            "o.tsv",
            "Well, I came\nYes, we left\n",
            {"header": False, "delimiter": "tab"},
            ["Well, I came", "Yes, we left"],
        ),
        ("r.tsv", "1\ta\n2\tb\tx\ty\n3\tc\tx\n", {"field": 2}, ["a", "b", "c"]),
        ("one.csv", "text\ngood; cheap\nbad;dear\n", {}, ["good; cheap", "bad;dear"]),
        ("one.csv", "My title\n\ntext\nhello\n", {}, ["hello"]),
        ("one.csv", "story\nhello\n", {"header": True}, ["hello"]),
        ("t.csv", "Title\nSource:,web\nReviews, of May\nid,text\n1,a\n2,b\n3,c\n", {}, ["a", "b", "c"]),
        ("t.csv", "#,type,text\n1,text,a\n2,image,b\n", {}, ["a", "b"]),
        ("t.csv", "# id,text\n1,text\n2,b\n", {}, ["text", "b"]),
        ("t.csv", "#,review\n1,good\n", {"field": 2, "header": True}, ["good"]),
        ("t.csv", "Exported,2024-01-01\nid,text,label\n1,hi,0\n", {}, ["hi"]),
        ("one.csv", "a\tb\nc\nd\ne\n", {"field": 1}, ["a\tb", "c", "d", "e"]),
        ("one.csv", "text\na\tb\n", {}, ["a\tb"]),
        ("q.tsv", 'id\ttext\n1\t"Hi\n' + "2\ta\n" * 3000, {}, ['"Hi'] + ["a"] * 3000),
        ("t.csv", ",text\n0,text\n1,b\n", {}, ["text", "b"]),
        ("t.txt", "id:story\n1:a\n", {"field": 2, "header": True, "delimiter": ":"}, ["a"]),
        ("q.csv", 'id,text\n1,"Stop," she said\n', {}, ["Stop, she said"]),
        ("q.tsv", 'id\ttext\n1\t5" nails\n2\t"One.\n3\tTwo."\n', {}, ['5" nails', '"One.', 'Two."']),
        ("q.tsv", 'id\ttext\n2\t"One.\n3\tTwo."\n', {"delimiter": "\t"}, ["One. 3\tTwo."]),
        ("long.csv", f'id,text\n1,"{"a, " * 100_000}"\n', {}, ["a, " * 100_000]),
        ("a.txt", "{}\nsome text\n", {}, ["{}", "some text"]),
        ("a.txt", '["Hello," he said]\n', {}, ['["Hello," he said]']),
        ("a.jsonl", '{"text": "nice \\ud83d"}\n', {"errors": "replace"}, ["nice ?"]),
    ],
    ids=lambda _: "",
)
def test_texts(write, name, content, options, expected):
    assert texts(write(name, content), **options) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("h.csv", "type,message\ntext,hello there\nimage,a photo\n", {}, "set field.*'type', 'message'"),
        ("h.csv", "type,,message\ntext,x,hello\n", {}, "set field"),
        ("h.csv", "message\ntext\nhello\n", {}, "set field"),
        ("o.tsv", "Well, I came\nYes, we left\n", {"field": 1}, "set delimiter"),
        ("o.tsv", "1,000 cats\n2,000 dogs\n", {"field": 1}, "set delimiter"),
        ("c.csv", "1;a,b\n2;c,d\n", {"field": 2}, "set delimiter"),
        ("one.csv", 'text\n"open\n' + "a\n" * 99, {}, "never closes"),
        ("c.csv", "Text\nid;text\n1;a\n", {}, "set delimiter"),
        ("q.tsv", 'id\ttext\n2\t"One.\n3\tTwo."\n', {}, "set delimiter"),
        ("c.csv", "id,text\n1,a\n", {"field": "text", "header": False}, "no header"),
        ("a.txt", json.dumps({"id": 1, "text": "café"}, indent=2), {}, "one JSON object on each line"),
        ("a.txt", json.dumps(["one", "two"]), {}, "record 1: expected a record with named fields"),
        ("a.jsonl", '{"text": "a"}\n{"text": "nice \\ud83d"}\n', {}, "line 2.*set errors"),
        ("a.jsonl", '{"text": "a"}\n', {"delimiter": ","}, "delimiter cannot be used"),
        ("a.csv", "text\na\n", {"delimiter": "and"}, "must be a mark"),
        ("a.csv", "text\na\n", {"header": 0}, "True or False"),
    ],
    ids=lambda _: "",
)
def test_doubt_is_refused(write, name, content, options, message):
    with pytest.raises(fe.FastembError, match=message):
        texts(write(name, content), **options)


def test_a_first_row_that_may_be_a_header_is_refused(write):
    path = write("a.csv", "id,text\n1,a\n")
    with pytest.raises(fe.FastembError, match="set header"):
        texts(path, field=2)
    assert texts(path, field=2, header=False) == ["text", "a"]


CELL = st.lists(st.sampled_from([*"ab1,;|\t \n\"'#:é", "text", ", ", "\r\n"]), max_size=5).map("".join)


def written(rows, header, delimiter, how):
    if how == "pandas":
        return pd.DataFrame(rows, columns=header).to_csv(sep=delimiter, index=False)
    csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=how).writerows([header, *rows])
    return out.getvalue()


WAYS = (
    st.sampled_from(",;\t|"),
    st.sampled_from(["pandas", csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["a.csv", "a.tsv"]),
)


def test_texts_come_back_as_written_or_are_refused(write):
    refused = []

    @settings(max_examples=1200)
    @given(
        st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=5),
        st.integers(1, 3),
        st.integers(0, 2),
        *WAYS,
    )
    def check(rows, width, column, delimiter, how, name):
        header = ["text" if i == column % width else f"other{i}" for i in range(width)]
        path = write(name, written([row[:width] for row in rows], header, delimiter, how))
        expected = [row[column % width].replace("\r\n", " ").replace("\n", " ").strip() for row in rows]
        assert [text.strip() for text in texts(path, delimiter=delimiter)] == expected
        refused.append(True)
        with suppress(fe.FastembError):
            assert [text.strip() for text in texts(path)] == expected
            refused[-1] = False

    check()
    assert sum(refused) < 0.05 * len(refused)


def test_triples_come_back_as_written_or_are_refused(write):
    refused = []

    @settings(max_examples=600)
    @given(
        st.dictionaries(st.tuples(CELL, CELL), st.integers(1, 99) | st.just(0.25), min_size=1, max_size=5),
        *WAYS,
    )
    def check(counts, delimiter, how, name):
        rows = [(f"{word}w{i}", f"c{context}c", n) for i, ((word, context), n) in enumerate(counts.items())]
        path = write(name, written(rows, ["word", "context", "count"], delimiter, how))
        expected = {(w.replace("\r", "").strip(" "), c.replace("\r", "")): n for w, c, n in rows}
        assert cells(path, delimiter=delimiter) == expected
        refused.append(True)
        with suppress(fe.FastembError):
            assert cells(path) == expected
            refused[-1] = False

    check()
    assert sum(refused) < 0.01 * len(refused)


@pytest.mark.parametrize(
    ("content", "message", "expected"),
    [
        ("a b ten\nc d 3\n", "'a', 'b', 'ten' is taken as the header", [3]),
        ("a,b,1\nb,c,1\nc,d,1\nd,e,1\ne,f,1\nf,g,5\n", "line 6.*total", [1, 1, 1, 1, 1, 5]),
    ],
)
def test_doubtful_triples_warn(write, content, message, expected):
    with pytest.warns(fe.FastembWarning, match=message):
        assert sorted(cells(write("triples.csv", content)).values()) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user;item;n\nann;tea;1.200\nbob;tea;3\n", "line 2.*may mean 1.2 or 1200"),
        ("a,b,2\nc,d,3\nTotal,all,5\n", "line 3.*total"),
        ("".join(f"u{i},tea,2\n" for i in range(30)) + "Summe,alle,60\n", "line 31.*total"),
    ],
)
def test_triples_that_would_be_misread_are_refused(write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        cells(write("triples.csv", content))


def test_triples_settled_by_hand(write):
    assert cells(write("a.txt", "a b ten\nc d 3\n"), header=True) == {("c", "d"): 3}
    assert cells(write("a.csv", "0,1,2\nc,d,1.125\ne,d,0.5\n")) == {("c", "d"): 1.125, ("e", "d"): 0.5}
    wide = write("ratings.csv", "time,item,User,stars\n9,tea,ann,4\n8,jam,bob,2\n")
    with pytest.raises(fe.FastembError, match="set columns"):
        cells(wide)
    for source in (wide, pd.read_csv(wide)):
        assert cells(source, columns=["user", 2, "stars"]) == {("ann", "tea"): 4, ("bob", "jam"): 2}


def test_many_triples_with_a_few_odd_rows(write):
    rows = [f"u{i % 97}\ti{i % 89}\t{i % 7 + 1}" for i in range(9000)]
    clean = cells(write("a.tsv", "\n".join(rows)))
    rows[5000:5002] = [f" {rows[5000]}\t\n\t\t", '"u54"\ti17 \t4']
    assert cells(write("a.tsv", "\n".join(rows))) == clean and sum(clean.values()) == 35_995
    rows[8000] += "x"
    with pytest.raises(fe.FastembError, match="line 8002: the count is '7x'"):
        cells(write("a.tsv", "\n".join(rows)))


def test_word_counts(write):
    assert read_word_counts(write("a.txt", '# 9\n, 8\n" 7\nnote: 6\ntotal 2\n')) == {
        "#": 9,
        ",": 8,
        '"': 7,
        "note:": 6,
        "total": 2,
    }
    assert read_word_counts(write("a.csv", "the;2,5\nof;1,5\n")) == {"the": 2.5, "of": 1.5}
    assert read_word_counts(write("a.txt", "# top 10000 words\nthe 5\nof 3\n")) == {"the": 5, "of": 3}
    with pytest.raises(fe.FastembError, match=r"line 3.*total"):
        read_word_counts(write("a.txt", "the 9\nof 4\nTOTAL 13\n"))


def sts(scores, last=""):
    return (
        "".join(f"main\tset\t2012test\t{i:04}\t{s}\ta b {i}\tc d {i}\n" for i, s in enumerate(scores)) + last
    )


def test_evaluation_sets(write):
    assert dataset(write("sts.csv", sts([3, 1, 2]))).gold == [3, 1, 2]
    for content in (sts(["2,500", "3,750", "1,000"]), "1\ta b\tc d\t2,500\n2\te f\tg h\t3,750\n"):
        with pytest.raises(fe.FastembError, match="the score is '2,500'"):
            dataset(write("sts.csv", content))
    with pytest.raises(fe.FastembError, match="set columns"):
        dataset(write("sts.csv", "1\ta b\tc d\t2/5\n2\te f\tg h\t3/5\n3\ti j\tk l\t1/5\n"))
    with pytest.raises(fe.FastembError, match="total"):
        dataset(write("sts.csv", sts([3.5, 1, 2] * 4, "Total\t\t\t\t26\n")))
    header = "word1 word2 POS SimLex999 conc(w1) conc(w2) concQ Assoc(USF) SimAssoc333 SD(SimLex)\n"
    simlex = header + "old new A 1.5 2.7 2.8 2 7.2 1 0.4\nbig huge A 9.2 1.7 2.4 1 7.1 1 0.6\n"
    pairs = dataset(write("SimLex-999.txt", simlex.replace(" ", "\t")))
    assert (pairs.first, pairs.second, pairs.gold) == (["old", "big"], ["new", "huge"], [1.5, 9.2])
    assert dataset(write("a.csv", ",word1,word2,similarity\n0,a,b,1.5\n1,c,d,2\n203,,,\n")).gold == [1.5, 2]


@pytest.mark.parametrize("top", ["Words,,Rating\nword1,word2,score", ",0,1,2", "Word 1,Word 2,Mean,1,2"])
def test_other_headers_over_pairs(write, top):
    index, raters = "7," * top.startswith(","), ",4,5" * top.endswith("Mean,1,2")
    assert dataset(write("a.csv", f"{top}\n{index}a,b,1.5{raters}\n{index}c,d,2{raters}\n")).gold == [1.5, 2]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("cat\tdog\tN\t1\t7.5\tx\ty\nsea\tlaw\tN\t2\t3.5\tx\ty\n", ["cat", "sea"]),
        ("cat\tdog\t7.5\n#\nsea\tlaw\t3.5\n", ["cat", "sea"]),
        ('"Hi there\tyou all\t4\nA cat\tA dog\t2\n', ['"Hi there', "A cat"]),
        ('A cat\tA dog\t2\nHi there\t"you all\t4\n', ["A cat", "Hi there"]),
    ],
)
def test_pairs_among_tags_comments_and_stray_quotes(write, content, first):
    assert dataset(write("a.tsv", content)).first == first


def test_a_score_that_is_no_number_gets_no_stand_in(write):
    with pytest.raises(fe.FastembError, match="the score is '80%'"):
        dataset(write("a.csv", "word1,word2,score,freq\ncat,dog,80%,120\nsea,law,10%,7\n"))


def test_analogies_beside_other_columns(write):
    found = dataset(write("a.csv", ",type,word1,word2,word3,target\n0,0,man,king,woman,queen\n"))
    assert (found.sections, found.questions) == (["0"], [["man", "king", "woman", "queen"]])
    assert dataset(write("a.csv", "target,c,b,a\nqueen,woman,king,man\n")).questions == found.questions
    path = write("a.csv", "0,man,king,woman,queen\n1,boy,prince,girl,princess\n")
    with pytest.raises(fe.FastembError, match="set columns"):
        dataset(path)
    assert dataset(path, [2, 3, 4, 5]).questions[1] == ["boy", "prince", "girl", "princess"]
