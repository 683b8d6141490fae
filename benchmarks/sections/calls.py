"""This section times the other calls and commands on a small and a large model, beside gensim's."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.query_speed import as_gensim, random_vectors, row_of, seconds_of
from benchmarks.tables import Section, Table

SIZES = {"5,000 × 50": (5000, 50), "200,000 × 128": (200_000, 128)}
Call = Callable[[], object]
Pairs = dict[str, tuple[Call, Call | None]]  # ours, and the peer's


def _of_words(vectors: fe.Vectors, folder: Path) -> Pairs:
    from gensim.models import KeyedVectors

    keyed = as_gensim(vectors)
    words = vectors.words[100:1100]
    a, b, c = words[:3]
    generator = np.random.default_rng(0)
    rated = (f"{' '.join(generator.choice(words, 2))} {generator.random()}\n" for _ in range(3000))
    (folder / "pairs.txt").write_text("".join(rated))
    ours, theirs, binary, pairs = (str(folder / name) for name in ("a.fe", "a.kv", "a.bin", "pairs.txt"))
    other = fe.Vectors(vectors.words, vectors.matrix[:, ::-1] + 0.3 * vectors.matrix)
    return {
        "`save`": (lambda: vectors.save(ours, overwrite=True), lambda: keyed.save(theirs)),
        "`load` and one lookup": (lambda: fe.load(ours)[a], lambda: KeyedVectors.load(theirs, mmap="r")[a]),
        "`export` to word2vec's binary format": (
            lambda: fe.export(vectors, binary, format="word2vec-binary"),
            lambda: keyed.save_word2vec_format(binary, binary=True),
        ),
        "`load` of that format": (
            lambda: fe.load(binary),
            lambda: KeyedVectors.load_word2vec_format(binary, binary=True),
        ),
        "`vectors[words]` for 1,000 words": (lambda: vectors[words], lambda: keyed[words]),
        "`analogy`": (lambda: vectors.analogy(a, b, c), lambda: keyed.most_similar([b, c], [a], topn=1)),
        "`analogy` by 3CosMul": (
            lambda: vectors.analogy(a, b, c, objective="3cosmul"),
            lambda: keyed.most_similar_cosmul([b, c], [a], topn=1),
        ),
        "`doesnt_match`": (lambda: vectors.doesnt_match(words[:5]), lambda: keyed.doesnt_match(words[:5])),
        "`subset` of 1,000 words": (lambda: vectors.subset(words), lambda: keyed.vectors_for_all(words)),
        "`evaluate` on 3,000 pairs": (
            lambda: fe.evaluate(vectors, pairs),
            lambda: keyed.evaluate_word_pairs(pairs, " "),
        ),
        "The same without intervals": (
            lambda: fe.evaluate(vectors, pairs, resamples=0),
            lambda: keyed.evaluate_word_pairs(pairs, " "),
        ),
        "`project` of 1,000 words": (lambda: vectors.project(words, [a], [b]), None),
        "`weat`": (lambda: fe.weat(vectors, *(words[start : start + 8] for start in range(0, 32, 8))), None),
        "`compact` to int8": (lambda: vectors.compact(dtype="int8"), None),
        "`align`": (lambda: fe.align(vectors, other), None),
        "`combine`": (lambda: fe.combine([vectors, other]), None),
        "`compare`": (lambda: fe.compare(vectors, other), None),
    }


def _of_texts(vectors: fe.Vectors, folder: Path) -> Pairs:
    drawn = np.random.default_rng(0).integers(len(vectors), size=(len(vectors) // 2, 12))
    texts = [" ".join(f"word{row}" for row in own) for own in drawn.tolist()]
    encoder = fe.SentenceEncoder.fit(vectors, texts, frequencies="rank")
    index = encoder.index(texts, keep_texts=True, keywords=True)
    keyed = as_gensim(vectors)
    path = folder / "index.fe"
    return {
        "`SentenceEncoder.fit`": (lambda: fe.SentenceEncoder.fit(vectors, texts, frequencies="rank"), None),
        "`encode` for one text": (
            lambda: encoder.encode(texts[:1]),
            lambda: keyed.get_mean_vector(texts[0].split()),
        ),
        "`nearest`": (lambda: encoder.nearest(texts[0], texts), None),
        "`index` with texts and keywords": (
            lambda: encoder.index(texts, keep_texts=True, keywords=True),
            None,
        ),
        "`add` and `remove` of one text": (lambda: index.remove(index.add(texts[:1])), None),
        "`save` of the index": (lambda: index.save(path), None),
        "`load` of it and one search": (lambda: fe.load(path).search(texts[:1]), None),
    }


def _of_commands(folder: Path) -> Pairs:
    def python(*arguments: str) -> Call:
        return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)

    ours, theirs, index = (str(folder / name) for name in ("a.fe", "a.kv", "index.fe"))
    with_gensim = (
        f"from gensim.models import KeyedVectors as K; K.load({theirs!r}, mmap='r').most_similar('word7')"
    )
    command = partial(python, "-m", "fastemb")
    return {
        "`fastemb similar`": (command("similar", ours, "word7"), python("-c", with_gensim)),
        "`fastemb info`": (command("info", ours), None),
        "`fastemb eval`": (command("eval", ours, str(folder / "pairs.txt")), None),
        "`fastemb search`": (command("search", index, "word7 word9"), None),
    }


def time_calls(clock: Clock, count: int, dim: int, folder: str) -> dict[str, Any]:
    warnings.simplefilter("ignore")  # random vectors are odd in many ways
    vectors = random_vectors(count, dim)
    Path(folder).mkdir()
    pairs = _of_words(vectors, Path(folder)) | _of_texts(vectors, Path(folder)) | _of_commands(Path(folder))
    times = {}
    for task, calls in pairs.items():
        present = {str(side): call for side, call in enumerate(calls) if call}
        once = seconds_of({"0": (lambda _, call=calls[0]: call(), [0])}, turns=1, pause=0)["0"]
        repeats = range(max(1, min(200, int(0.1 / once))))
        timed = {side: (lambda _, call=call: call(), repeats) for side, call in present.items()}
        found = seconds_of(timed, turns=3 if once < 0.3 else 1, pause=0.02)
        times[task] = [found["0"], found.get("1")]
    return {"times": times}


def run(bench: Bench) -> Section:
    results = {}
    for name, (count, dim) in SIZES.items():
        parameters = {"count": count, "dim": dim, "folder": bench.scratch / f"calls-{count}"}
        results[name] = bench.once(Job(time_calls, parameters))["times"]
    rows = [
        [task, *(cell for own in results.values() for cell in row_of(task, *own[task])[1:])]
        for task in next(iter(results.values()))
    ]
    header = ["Call", *(title for name in SIZES for title in (f"fastemb, {name}", "gensim", "Faster by"))]
    method = (
        "The vectors are random, and there are half as many texts as words, with 12 words each. Each call is "
        "warm, and a command is a whole process. Our `save` and `export` wait until the file is on disk, and "
        "our `load` tests checksums, while gensim does neither."
    )
    return Section([Table("The other calls and commands", method, header, rows)], results)
