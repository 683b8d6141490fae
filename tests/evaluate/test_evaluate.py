"""`evaluate` reads sets of word pairs, analogies and sentences, and scores models on them."""

import json
import math
from itertools import combinations

import numpy as np
import pytest
from gensim.test.utils import datapath
from scipy import stats

import fastemb as fe
from fastemb._evaluate import words
from fastemb.integrations.gensim import to_gensim
from tests import naive
from tests.samples import SAVED

PAIRS = [
    ("cat0", "cat1", 9.5),
    ("cat0", "sea1", 1.25),
    ("Law3", "law4", 8.0),
    ("art1", "sea2", 2.0),
    ("dog", "cat0", 5.0),
    ("the", "of", 2.0),
]


def rows(template):
    return "".join(
        template.format(a=a, b=b, s=s, i=i, comma=str(s).replace(".", ","))
        for i, (a, b, s) in enumerate(PAIRS)
    )


@pytest.mark.parametrize(
    "content",
    [
        rows("{a} {b} {s}\n"),
        "# A title, with words\n# Word 1\tWord 2\tHuman (mean)\n" + rows("{a}\t{b}\t{s}\r\n"),
        "Word 1,Word 2,Human (mean)\n" + rows('"{a}","{b}",{s}\n'),
        "\ufeffTitle;;\n\nw1;w2;score\n" + rows("{a};{b};{comma}\n"),
        ",rating,first,second,sd\n" + rows("{i},{s},{a},{b},0.{i}\n"),
        rows("{i}\tnoun\t{s}\t{a}\t{b}\n"),
    ],
)
def test_word_pairs_in_many_layouts(vectors, write, content):
    known = [(vectors.similarity(a.lower(), b), s) for a, b, s in PAIRS if a != "dog"]
    found = fe.evaluate(vectors, write("pairs.csv", content))
    assert (found.task, found.total, found.coverage) == ("similarity", 6, 5 / 6)
    assert found.scores["spearman"] == pytest.approx(stats.spearmanr(*zip(*known, strict=True))[0])
    assert found.scores["pearson"] == pytest.approx(stats.pearsonr(*zip(*known, strict=True))[0], abs=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rows("{a},{b},{s}\n") + "a,b,high\n", "line 7: the score is 'high'"),
        (rows("{a},{b},{s}\n") + "a,b\n" * 7, "line 7: the score is missing"),
        (rows("{a},{b},{s},{s}\n"), "set columns"),
        ("a b c d\ne f g h\ni j k\n" + "a b c d\n" * 9, "line 3: expected an analogy"),
        ("x,y,score\na,b,high\n" + rows("{a},{b},{s}\n"), "line 2: the score is 'high'"),
        (rows("{a},{b},{s}\n") + "Total,,27.75\n", "line 7: a word is missing"),
        ("just\nwords\n", "not an evaluation set"),
    ],
)
def test_unreadable_sets(vectors, write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.evaluate(vectors, write("set.csv", content))


def test_chosen_columns_and_no_coverage(vectors, write):
    path = write("set.csv", "x,y,up,down\n" + rows("{a},{b},{s},-{s}\n"))
    up, down = (
        fe.evaluate(vectors, path, columns=("x", 2, name)).scores["spearman"] for name in ("up", "down")
    )
    assert up == pytest.approx(-down) and up > 0
    nothing = fe.evaluate(vectors, write("other.txt", "p q 1\nr s 2\n"))
    assert nothing.coverage == 0 and math.isnan(nothing.scores["spearman"])


@pytest.fixture(scope="module")
def cased_model():
    """Vectors in which many of Google's analogies hold, with some words in two cases."""
    generator, table = np.random.default_rng(0), {}
    with open(datapath("questions-words.txt")) as file:
        for line in file:
            if line.startswith(":"):
                relation = generator.normal(size=16)
            else:
                a, b = line.split()[:2]
                table.setdefault(
                    b,
                    table.setdefault(a, generator.normal(size=16))
                    + relation
                    + generator.normal(size=16) * 0.6,
                )
    with open(datapath("wordsim353.tsv")) as file:
        table = {word: generator.normal(size=16) for line in file for word in line.split("\t")[:2]} | table
    table |= {word.upper(): row + 0.1 for word, row in list(table.items())[::5]}
    return fe.Vectors(table, list(table.values()))


@pytest.mark.parametrize(("cap", "case_sensitive"), [(None, False), (900, False), (None, True)])
def test_word_scores_equal_gensims(cased_model, cap, case_sensitive):
    keyed, ours = to_gensim(cased_model), {"max_vocab": cap, "case_sensitive": case_sensitive}
    theirs = {"restrict_vocab": cap or 300_000, "case_insensitive": not case_sensitive}
    pearson, spearman, unknown = keyed.evaluate_word_pairs(datapath("wordsim353.tsv"), **theirs)
    found = fe.evaluate(cased_model, datapath("wordsim353.tsv"), **ours)
    assert found.scores == pytest.approx({"spearman": spearman[0], "pearson": pearson[0]}, abs=1e-4)
    assert found.coverage == pytest.approx(1 - unknown / 100)
    score, sections = keyed.evaluate_word_analogies(datapath("questions-words.txt"), **theirs)
    found = fe.evaluate(cased_model, datapath("questions-words.txt"), **ours)
    assert 0.1 < score == pytest.approx(found.scores["3cosadd"], abs=2e-4)
    for section in sections[:-1]:
        own = found.sections[section["section"]]
        assert round(own.coverage * own.total) == len(section["correct"]) + len(section["incorrect"])


@pytest.mark.parametrize("objective", ["3cosadd", "3cosmul"])
def test_the_analogy_kernel_agrees_with_single_queries(vectors, counts, write, monkeypatch, objective):
    monkeypatch.setattr(words, "_DISTINCT_WORDS_AT_ONCE", 20)
    for model in (vectors, fe.train_sppmi(counts)):
        questions = [
            np.random.default_rng(i).choice(model.words, 3, replace=False).tolist() for i in range(60)
        ]
        answered = [
            [*q, model.analogy(*q, k=2, objective=objective)[i % 3 == 0].word]
            for i, q in enumerate(questions)
        ]
        found = fe.evaluate(model, write("set.csv", "a,b,c,d\n" + "\n".join(map(",".join, answered))))
        assert (found.total, found.scores[objective]) == (60, pytest.approx(2 / 3))
        assert found.intervals[objective] == pytest.approx((0.55, 0.78), abs=0.03)


def test_sentences_and_directories(vectors, lines, write, tmp_path):
    first, second = lines[:200], [*lines[200:399], '"no known word']
    gold = np.random.default_rng(0).random(200).round(3)
    sts = [
        f"main\tset\t2012test\t{i:04}\t{s}\t{a}\t{b}" + "\tx\ty" * (i % 9 == 0)
        for i, (s, a, b) in enumerate(zip(gold, first, second, strict=True))
    ]
    write("a-sts.csv", "\n".join(sts))
    write("b-pairs.txt", rows("{a} {b} {s}\n"))
    write("LICENSE.txt", "terms")
    units = naive.unit(fe.SentenceEncoder.fit(vectors, first + second, a=0.01).encode(first + second))
    cosines = (units[:200] * units[200:]).sum(axis=1)
    sentences, pairs = fe.evaluate(vectors, tmp_path, a=0.01)
    assert (sentences.task, sentences.coverage, pairs.task) == ("sentences", 199 / 200, "similarity")
    for name, measure in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        assert sentences.scores[name] == pytest.approx(measure(cosines, gold)[0], abs=1e-4)
        reference = stats.bootstrap(
            (cosines, gold),
            lambda x, y, f=measure: f(x, y)[0],
            paired=True,
            n_resamples=500,
            method="percentile",
            random_state=0,
        )
        assert sentences.intervals[name] == pytest.approx(tuple(reference.confidence_interval), abs=0.03)
    with pytest.raises(fe.FastembError, match="method cannot be used"):
        fe.evaluate(vectors, tmp_path / "b-pairs.txt", method="mean")


def test_without_the_bootstrap(vectors, write):
    for path in (write("pairs.txt", rows("{a} {b} {s}\n")), write("set.txt", "cat0 cat1 sea0 sea1\n")):
        found = fe.evaluate(vectors, path, resamples=0)
        assert (
            found.scores == fe.evaluate(vectors, path).scores and np.isnan([*found.intervals.values()]).all()
        )


def test_the_encoders_options_reach_it(subword_vectors, lines, write):
    texts = [line for line in lines if "sea" not in line][:60]
    path = write(
        "sts.tsv",
        "".join(f"{a}x\t{b}\t{i % 5}\n" for i, (a, b) in enumerate(zip(texts[:30], texts[30:], strict=True))),
    )
    options = {"whiten": True, "unknown": "hash"}
    encoder = fe.SentenceEncoder.fit(subword_vectors, [f"{a}x" for a in texts[:30]] + texts[30:], **options)
    found = fe.evaluate(subword_vectors, path, **options).scores
    assert (
        found == fe.evaluate(encoder, path).scores != fe.evaluate(subword_vectors, path, whiten=True).scores
    )


def test_decimal_commas_json_lines_and_a_pair_without_a_score(vectors, write):
    rows = [("cat0", "cat1", 4.25), ("cat0", "sea1", 2.625), ("law1", "law2", 5), ("art1", "sea2", 0.5)]
    plain = "".join(f"{a};{b};{score}\n" for a, b, score in rows)
    expected = fe.evaluate(vectors, write("plain.csv", plain)).scores
    assert fe.evaluate(vectors, write("commas.csv", plain.replace(".", ","))).scores == expected
    records = "".join(f'{{"y": {score}, "a": "{a}", "b": "{b}"}}\n' for a, b, score in rows)
    assert fe.evaluate(vectors, write("a.jsonl", records), columns=["a", "b", "y"]).scores == expected
    with pytest.warns(fe.FastembWarning, match="line 5: left out 1 pair"):
        assert fe.evaluate(vectors, write("gap.csv", plain + "cat1;cat2;\n")).scores == expected


def test_a_first_row_that_is_parted_otherwise_is_no_title(vectors, write):
    with pytest.raises(fe.FastembError, match="line 1"):
        fe.evaluate(vectors, write("a.txt", "cat0\xa0cat1\xa0law0\xa0law1\n" + "cat0 cat2 law0 law2\n" * 4))


def test_an_old_model_warns_of_sentences_without_spaces(write):
    path = write("a.csv", "我喜欢猫,我爱猫,4.5\n他在看书,今天下雨,0.5\n她很高兴,她很开心,4\n")
    with pytest.warns(fe.FastembWarning, match="segment it first"):
        fe.evaluate(fe.load(SAVED / "subwords-2.fe"), path)


def test_a_model_gains_nothing_by_lacking_the_hard_words(run, vectors, write):
    """The small model knows just the three pairs that it ranks rightly."""
    vectors.subset(["cat0", "cat1", "sea1", "the"]).save("small.fe")
    pairs = [(f"{topic}{i}", f"{topic}{i + 1}", 9) for topic in ("law", "art") for i in range(9)]
    pairs += [(f"law{i}", f"art{i}", 1) for i in range(9)]
    pairs += [(a, b, 5 + 4 * vectors.similarity(a, b)) for a, b in combinations(["cat0", "cat1", "sea1"], 2)]
    path = write("hard.txt", "".join(f"{a} {b} {score:.3f}\n" for a, b, score in pairs))
    alone = fe.evaluate(fe.load("small.fe"), path)
    cosines = [vectors.similarity(a, b) if a.startswith("cat") else 0 for a, b, _ in pairs]
    of_all = stats.spearmanr(cosines, [score for *_, score in pairs]).statistic
    assert (alone.scores["spearman"], alone.scores_of_all["spearman"]) == pytest.approx((1, of_all))
    row = run("eval small.fe hard.txt").out.splitlines()[1]
    assert "1.000" in row and f"{of_all:.3f}" in row
    full, small = json.loads(run("eval model.fe hard.txt --compare small.fe --json").out)
    assert full["scores"]["spearman"] > small["scores"]["spearman"] == pytest.approx(of_all)
    assert "1.000 [" not in run("eval model.fe hard.txt --compare small.fe").out


def test_an_analogy_with_an_unknown_word_counts_against_the_model(write):
    model = fe.Vectors([*"pqrs"], [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1]])
    found = fe.evaluate(model, write("analogies.txt", "p q r s\np q r z\n"))
    assert (found.scores["3cosadd"], found.scores_of_all["3cosadd"]) == (1, 0.5)
