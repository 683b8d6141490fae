"""These helpers give the tests their sample texts and files, and the checks that they share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

SAVED = Path(__file__).parent / "saved"
TOPICS = ("cat", "sea", "law", "art")


def topical_lines(count=1500, seed=0):
    """Each line mixes a few common words with words of one topic, such as cat0 to cat14."""
    generator = np.random.default_rng(seed)
    lines = []
    for _ in range(count):
        topic = TOPICS[generator.integers(len(TOPICS))]
        words = ["the", "of", "and", *(f"{topic}{i}" for i in range(15))]
        weights = np.array([6, 4, 3, *np.linspace(2, 1, 15)])
        lines.append(" ".join(generator.choice(words, generator.integers(4, 20), p=weights / weights.sum())))
    return lines


def zipf_lines(words, count, length=20, seed=0):
    weights = 1 / np.arange(1, words + 1)
    drawn = np.random.default_rng(seed).choice(words, (count, length), p=weights / weights.sum())
    return [[f"w{i}" for i in line] for line in drawn.tolist()]


def knows_the_topics(model):
    nearest = {topic: model.most_similar(f"{topic}0", k=5, discount=0) for topic in TOPICS}
    return all(word.startswith(topic) for topic in TOPICS for word, _ in nearest[topic])


def text_of(corpus):
    """The corpus as token lists."""
    ends = np.flatnonzero(corpus._ids == -1) + 1
    return [[corpus.words[i] for i in line[:-1]] for line in np.split(corpus._ids, ends[:-1])]


def run_python(code, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def same_model(a, b):
    matrices = np.array_equal(a.matrix, b.matrix) and np.array_equal(a.context_matrix, b.context_matrix)
    return matrices and (a.words, a.losses, a.options) == (b.words, b.losses, b.options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_rows(encoder, source, texts, **options):
    np.testing.assert_allclose(encoder.encode(source, **options), encoder.encode(texts), atol=1e-6)


def write_workbook(path, rows, first_row=0):
    """Write an .xlsx file whose first sheet has these rows, and return its path."""
    import xlsxwriter

    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows, first_row):
            sheet.write_row(number, 0, row)
        workbook.add_worksheet().write_row(0, 0, ["text", "of another sheet"])
    return path


def chinese_lines(count=600):
    """Each line has words of one of two topics, without spaces."""
    topics = [["手机", "屏幕", "电池", "电脑", "键盘"], ["苹果", "香蕉", "水果", "新鲜", "味道"]]
    generator = np.random.default_rng(0)
    return ["的".join(generator.choice(topics[line % 2], 8)) + "。" for line in range(count)]
