"""These sections measure the search and the word vectors on other text than plain English."""

import csv
import io
import re
import time
from functools import partial
from pathlib import Path
from typing import Any

import fastemb as fe
from benchmarks import judged_sets, text_sets
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.judged_sets import Judged, bm25_of, rankings_of, unpacked
from benchmarks.tables import TIMING, Section, Table, timing_rows

COMMON_WORDS = ("酒店", "手机", "苹果", "便宜", "孩子", "失望")


def _characters_and_pairs(texts: list[str]) -> list[list[str]]:
    letters = (re.sub(r"\W", "", text.lower()) for text in texts)
    return [[*own, *map(str.__add__, own, own[1:])] for own in letters]


def _unspaced_and_codes(bench: Bench) -> tuple[Table, dict[str, Any]] | None:
    tasks = {
        "JSQuAD": (judged_sets.jsquad(bench), Judged.ndcg, _characters_and_pairs),
        "THUCNews": (judged_sets.thucnews(bench), Judged.share_first, _characters_and_pairs),
        "Abt-Buy": (judged_sets.abt_buy(bench), Judged.share_first, None),
    }
    scores = {}
    for name, (data, score, split) in tasks.items():
        if data is None:
            return None
        index = fe.build_index(data.texts, threads=bench.threads)
        scores[name] = {
            "`build_index`": score(data, rankings_of(index, data.queries)),
            "The same with `keyword_weight=0`": score(
                data, rankings_of(index, data.queries, keyword_weight=0)
            ),
            "bm25s": score(data, bm25_of(data.texts, split)(data.queries)),
        }
    method = (
        "Each index is built from raw text with the defaults. JSQuAD's Japanese questions are scored by "
        "nDCG@10. For THUCNews the score is how often a Chinese headline's first hit has its class, and "
        "for Abt-Buy how often a product's name in one shop finds its name in the other first. bm25s "
        "cannot split the first two, so we give it their characters and pairs. For Abt-Buy it has English "
        "stop words and stems."
    )
    rows = [[way, *(f"{own[way]:.3f}" for own in scores.values())] for way in scores["JSQuAD"]]
    return Table(
        "The search in Japanese, Chinese and product names", method, ["Search", *scores], rows
    ), scores


def _stemming(bench: Bench) -> tuple[Table, dict[str, Any]] | None:
    russian, german = bench.dataset("prose.txt.xz"), bench.dataset("zitate")
    if not russian or not german:
        return None
    quotations = (
        " ".join(own.partition("\t-- ")[0].split()) for own in german.read_text("utf-8").split("\n%\n")
    )
    paragraphs = {"russian": unpacked(russian).splitlines(), "german": [*quotations]}
    scores = {}
    sizes = []
    for language, own in paragraphs.items():
        data = judged_sets.with_a_sentence_taken_out(own)
        encoder = fe.build_index(data.texts, threads=bench.threads).encoder
        ways = {"`language=None`": None, "The default, English": "english", "Its own language": language}
        found = {
            way: data.ndcg(
                rankings_of(encoder.index(data.texts, keywords=True, language=stems), data.queries)
            )
            for way, stems in ways.items()
        }
        search_with_bm25 = bm25_of(data.texts, partial(text_sets.stems, language=language))
        scores[language.title()] = found | {
            "bm25s, with that language's stems": data.ndcg(search_with_bm25(data.queries))
        }
        sizes.append(f"{len(data.queries):,} queries among {len(data.texts):,} texts")
    method = (
        "The middle sentence is taken out of each paragraph, and must find the rest of it. The scores are "
        f"nDCG@10. The Russian prose has {sizes[0]}, and the German quotations have {sizes[1]}."
    )
    rows = [[way, *(f"{own[way]:.3f}" for own in scores.values())] for way in scores["Russian"]]
    return Table("The language of the keywords", method, ["Keywords", *scores], rows), scores


def search(bench: Bench) -> Section:
    found = [*filter(None, (_unspaced_and_codes(bench), _stemming(bench)))]
    return Section([table for table, _ in found], {table.title: scores for table, scores in found})


def with_fastemb(clock: Clock, text: str, threads: int, epochs: int | None) -> dict[str, Any]:
    from icu4py.breakers import WordBreaker

    fe.train_sgns(["我们今天去公园散步"] * 9, subsample=0)
    with clock():
        model = fe.train_sgns(text, threads=threads, epochs=epochs)
    started = time.perf_counter()
    fe.Corpus.build(text, threads=threads)
    reading = time.perf_counter() - started
    content = Path(text).read_text("utf-8")
    started = time.perf_counter()
    list(WordBreaker(content, "und"))
    megabytes = Path(text).stat().st_size / 1e6
    return {
        "icu_rate": megabytes / (time.perf_counter() - started),
        "rate": megabytes / reading,
        "epochs": model.options["epochs"],
        "neighbours": {word: [own for own, _ in model.most_similar(word, k=6)] for word in COMMON_WORDS},
    }


def with_jieba_and_gensim(clock: Clock, text: str, threads: int, epochs: int) -> dict[str, Any]:
    import jieba
    from gensim.models import Word2Vec

    jieba.initialize()
    jieba.enable_parallel(threads)
    segmented = Path(text).with_suffix(".segmented")
    with clock():
        started = time.perf_counter()
        segmented.write_text(" ".join(jieba.cut(Path(text).read_text("utf-8"))), "utf-8")
        reading = time.perf_counter() - started
        model = Word2Vec(corpus_file=str(segmented), sg=1, epochs=epochs, workers=threads)
    return {
        "rate": Path(text).stat().st_size / 1e6 / reading,
        "neighbours": {
            word: [own for own, _ in model.wv.most_similar(word, topn=6)] for word in COMMON_WORDS
        },
    }


def chinese(bench: Bench) -> Section:
    path = bench.dataset("zh-shopping.csv.xz")
    if path is None:
        return Section([], {})
    text = bench.scratch / "reviews.txt"
    reviews = csv.DictReader(io.StringIO(unpacked(path), newline=""))
    text.write_text("".join(f"{' '.join(row['review'].split())}\n" for row in reviews), "utf-8")
    shared = {"text": text, "threads": bench.threads}
    own_epochs = bench.once(Job(with_fastemb, shared | {"epochs": None}))["epochs"]
    rows = []
    results = {}
    for task, epochs in (
        (f"{own_epochs} epochs, our default", own_epochs),
        ("5 epochs, gensim's default", 5),
    ):
        peer = Job(with_jieba_and_gensim, shared | {"epochs": epochs}, needs="jieba")
        results[task] = bench.around(
            "fastemb", Job(with_fastemb, shared | {"epochs": epochs}), {"jieba and gensim": peer}
        )
        rows += timing_rows(task, results[task], {"rate": ".1f"})
    first = next(iter(results.values()))
    method = (
        f"The time runs from {text.stat().st_size / 1e6:.0f} MB of raw reviews to skip-gram vectors, with "
        "each tool's other defaults. jieba runs in as many processes as we have threads, and gensim reads "
        "its output as `corpus_file`. The last column is the speed of reading and segmenting. ICU alone "
        f"segments {first['fastemb']['icu_rate']:.1f} MB/s. It holds Python's lock meanwhile, so only the "
        "rest of the reading runs beside it."
    )
    tools = {tool: run["neighbours"] for tool, run in first.items() if run}
    neighbours = [[word, *(" ".join(own[word]) for own in tools.values())] for word in COMMON_WORDS]
    tables = [
        Table("Word vectors from raw Chinese", method, [*TIMING, "MB/s"], rows),
        Table(
            "The neighbours of Chinese words",
            "The words mean hotel, phone, apple, cheap, child and disappointed. The models are those of "
            "the first rows above.",
            ["Word", *tools],
            neighbours,
        ),
    ]
    return Section(tables, results)
