"""These sections measure which duplicates are found and how fast, beside rensa and semhash."""

import gc
import json
import re
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.collections import FEWEST_WORDS_OF_A_SENTENCE, sentences
from benchmarks.tables import MEMORY, TIMING, Section, Table, cell, seconds, speedup, timing_rows

COPIES = 8000
MILLION = 1_000_000
LENGTHS = {"5 to 9 words": (5, 10), "10 to 14": (10, 15), "15 or more": (15, 10**9)}
SCALES = (100_000, MILLION, 10 * MILLION)
# rensa has no defaults for these. The second set is that of its README, and the first finds more copies.
RENSA = {"threshold": 0.7, "num_perm": 128, "num_bands": 16}
STRICT_RENSA = {"threshold": 0.8, "num_perm": 128, "num_bands": 8}
LOOSE_THRESHOLD = 0.7  # at which we find at least as many copies as rensa
RENSAS_SEED = 42
SHARE_COMPARED_IN_FULL = 20  # one block of rows in so many
BLOCK_ROWS = 1024
Repeats = list[tuple[int, int]]  # each dropped row, and the row that it repeats


def _edited(words: list[str], kind: int, other: str, generator: np.random.Generator) -> str:
    place = int(generator.integers(len(words)))
    word = words[place]
    letter = int(generator.integers(len(word)))
    mistyped = word[:letter] + chr(ord("a") + generator.integers(26)) + word[letter + 1 :]
    in_its_place = ([other], [], [other, word], [mistyped])[kind]
    return " ".join([*words[:place], *in_its_place, *words[place + 1 :]])


def with_copies(texts: list[str]) -> tuple[list[str], np.ndarray]:
    """Return the texts followed by edited copies of some, and the rows of those."""
    generator = np.random.default_rng(0)
    rows = generator.choice(len(texts), min(COPIES, len(texts)), replace=False)
    copies = []
    for number, row in enumerate(rows):
        others = texts[generator.integers(len(texts))].split()
        other = others[generator.integers(len(others))]
        copies.append(_edited(texts[row].split(), number % 4, other, generator))
    return texts + copies, rows


def _found(repeats: Repeats, originals: np.ndarray, size: int) -> np.ndarray:
    """Tell for each copy whether it is in the group of its original."""
    leaders = np.arange(size)
    for row, leader in repeats:
        leaders[row] = leader
    return leaders[size - len(originals) :] == leaders[originals]


def _share_unlike(pairs: Repeats, texts: list[str]) -> float:
    """Return the share of the pairs that have under 40% of all their words in common."""
    words = ([set(re.findall(r"\w+", texts[row].lower())) for row in pair] for pair in pairs)
    return float(np.mean([len(first & second) < 0.4 * len(first | second) for first, second in words]))


def copies(bench: Bench) -> Section:
    every = [*islice(sentences(bench), MILLION)]
    encoder = fe.train_encoder(every[:1000], dim=8, epochs=1)  # by wording, an index does not use it
    results = {}
    for size in (60_000, MILLION):
        texts, originals = with_copies(every[:size])
        pairs = [pair[:2] for pair in encoder.index(texts, keep_texts=True).duplicates(threads=bench.threads)]
        first_copy = len(texts) - len(originals)
        listed = set(pairs)
        is_found = np.array(
            [(row, copy) in listed for copy, row in enumerate(originals.tolist(), first_copy)]
        )
        words = np.array([len(texts[row].split()) for row in originals])
        by_length = {
            name: is_found[(low <= words) & (words < high)].mean() for name, (low, high) in LENGTHS.items()
        }
        scores = {"all": is_found.mean(), **by_length, "unlike": _share_unlike(pairs, texts)}
        results[f"{first_copy:,}"] = scores | {"pairs": len(pairs)}
    method = (
        f"The collection has Wikipedia's sentences of {FEWEST_WORDS_OF_A_SENTENCE} words or more, and "
        f"copies of {COPIES:,} of them. In each copy one word is replaced, deleted, added or mistyped, a "
        "quarter of each. A new word is drawn from the collection. The shares are those of the copies that "
        "`duplicates` lists with their originals, under the defaults. A pair is unlike if under 40% of its "
        "words are in both texts."
    )
    header = ["Sentences", "Copies found", *LENGTHS, "Pairs", "Unlike pairs"]
    rows = [
        [size, *(f"{own[key]:.1%}" for key in ("all", *LENGTHS)), f"{own['pairs']:,}", f"{own['unlike']:.2%}"]
        for size, own in results.items()
    ]
    return Section([Table("Edited copies", method, header, rows)], results)


def word_lists(texts: list[str]) -> list[list[str]]:
    return [text.lower().split() for text in texts]


def rensas_groups(texts: list[str], **options: Any) -> Repeats:
    """Find the candidates with rensa's calls for batches, and check each by its estimate, as rensa does."""
    from rensa import RMinHash, RMinHashLSH

    hashes = RMinHash.from_token_sets(word_lists(texts), options["num_perm"], RENSAS_SEED)
    buckets = RMinHashLSH(**options)
    buckets.insert_many(hashes)
    leaders: dict[int, int] = {}
    for row, candidates in enumerate(buckets.query_all(hashes)):
        for other in sorted(candidates) if len(candidates) > 1 else ():
            if (
                other < row
                and other not in leaders
                and hashes[row].jaccard(hashes[other]) >= options["threshold"]
            ):
                leaders[row] = other
                break
    return [*leaders.items()]


def export_for_semhash(encoder: fe.SentenceEncoder, folder: Path) -> None:
    with warnings.catch_warnings(
        action="ignore", category=fe.FastembWarning
    ):  # that unknown words are dropped
        fe.export(encoder, folder, format="model2vec")


def semhashs_groups(texts: list[str], model: Any, **options: Any) -> Repeats:
    from semhash import SemHash

    records = [{"text": text, "row": row} for row, text in enumerate(texts)]
    found = SemHash.from_records(records, columns=["text"], model=model).self_deduplicate(**options)
    return [(item.record["row"], item.duplicates[0][0]["row"]) for item in found.filtered if item.duplicates]


def _timed(clock: Clock, path: str, find: Callable[[list[str]], Repeats]) -> dict[str, float]:
    texts, originals = json.loads(Path(path).read_text("utf-8"))
    find(texts[:6000])
    gc.disable()  # which would spend most of the peers' time on their millions of lists
    with clock():
        repeats = find(texts)
    found = float(_found(repeats, np.array(originals), len(texts)).mean())
    return {"found": found, "dropped": len(repeats), "unlike": _share_unlike(repeats, texts)}


def with_fastemb(clock: Clock, path: str, **options: Any) -> dict[str, float]:
    return _timed(clock, path, lambda texts: [own[:2] for own in fe.deduplicate(texts, **options).dropped])


def with_rensa(clock: Clock, path: str, **options: Any) -> dict[str, float]:
    return _timed(clock, path, lambda texts: rensas_groups(texts, **options))


def with_rensas_flags(clock: Clock, path: str) -> dict[str, float]:
    from rensa import RMinHash, RMinHashLSH

    texts, originals = json.loads(Path(path).read_text("utf-8"))
    gc.disable()
    with clock():
        matrix = RMinHash.digest_matrix_from_token_sets(word_lists(texts), RENSA["num_perm"], RENSAS_SEED)
        flags = RMinHashLSH(**RENSA).query_duplicate_flags_matrix_one_shot(matrix)
    return {"found": float(np.mean(flags[-len(originals) :]))}


def with_semhash(clock: Clock, path: str, model: str) -> dict[str, float]:
    from model2vec import StaticModel

    encoder = StaticModel.from_pretrained(model)
    return _timed(clock, path, lambda texts: semhashs_groups(texts, encoder))


def by_meaning(clock: Clock, path: str, threads: int) -> dict[str, float]:
    index = fe.load(path)
    index.encoder.index(["a", "a"]).groups(by="meaning")
    index.matrix.sum()  # reads the file
    with clock():
        index.groups(by="meaning", threads=threads)
    pairs = index.duplicates(by="meaning", max_pairs=10**8, threads=threads)
    return {"pairs": sum(pair.second // BLOCK_ROWS % SHARE_COMPARED_IN_FULL == 0 for pair in pairs)}


def in_full(clock: Clock, path: str, threads: int) -> dict[str, float]:
    """Compare some blocks with all earlier rows. Shortened rows bound the cosines, and rule most out."""
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    rows = fe.load(path).matrix
    kept = rows.shape[1] // 4
    shortened = np.column_stack([rows[:, :kept], np.linalg.norm(rows[:, kept:], axis=1)])

    def count(start: int) -> int:
        own = slice(start, start + BLOCK_ROWS)
        found = np.count_nonzero(np.triu(rows[own] @ rows[own].T >= 0.95, 1))
        for earlier in range(0, start, BLOCK_ROWS):
            others = slice(earlier, earlier + BLOCK_ROWS)
            is_possible = (shortened[own] @ shortened[others].T).max(axis=1) >= 0.9499
            found += np.count_nonzero(rows[own][is_possible] @ rows[others].T >= 0.95)
        return int(found)

    starts = range(0, len(rows), BLOCK_ROWS)
    sample = starts[::SHARE_COMPARED_IN_FULL]
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool, clock():
        pairs = sum(pool.map(count, reversed(sample)))
    return {"pairs": pairs, "share": sum(sample) / sum(starts)}


def _by_meaning_beside_all_pairs(bench: Bench, index: Path) -> tuple[Table, dict[str, Any]]:
    parameters = {"path": index, "threads": bench.threads}
    results = bench.compare({"fastemb": Job(by_meaning, parameters), "NumPy": Job(in_full, parameters)})
    ours, theirs = results.values()
    whole = {"seconds": theirs["seconds"] / theirs["share"]}
    method = (
        'We time `groups(by="meaning")` on an index of the same texts. NumPy compares all pairs, '
        "a block at a time, and first rules most of them out by a quarter of the dimensions. It takes every "
        f"{SHARE_COMPARED_IN_FULL}th block of rows, and its time is scaled to all of them. The pairs are "
        "those that each finds for these blocks."
    )
    rows = [
        ["fastemb", seconds(ours), "", f"{ours['pairs']:,}"],
        ["All pairs in NumPy", f"{whole['seconds']:.0f}", speedup(ours, whole), f"{theirs['pairs']:,}"],
    ]
    return Table("Duplicates by meaning", method, [*TIMING[1:], "Pairs"], rows), results


def speed(bench: Bench) -> Section:
    texts, originals = with_copies([*islice(sentences(bench), MILLION)])
    path, saved, exported = (
        bench.scratch / name for name in ("copies.json", "copies.fe", "copies-model2vec")
    )
    path.write_text(json.dumps([texts, originals.tolist()]), "utf-8")
    index = fe.build_index(texts, keywords=False, threads=bench.threads)
    index.save(saved)
    export_for_semhash(index.encoder, exported)
    size = len(texts)
    del texts, index

    ours = {"path": path, "threads": bench.threads}
    jobs = {
        "fastemb": Job(with_fastemb, ours),
        f"fastemb at the threshold {LOOSE_THRESHOLD}": Job(
            with_fastemb, ours | {"threshold": LOOSE_THRESHOLD}
        ),
        "rensa": Job(with_rensa, {"path": path} | RENSA, "rensa"),
        "rensa as in its README": Job(with_rensa, {"path": path} | STRICT_RENSA, "rensa"),
        "rensa, flags alone": Job(with_rensas_flags, {"path": path}, "rensa"),
    }
    results = bench.compare(jobs)
    results |= bench.compare({"semhash": Job(with_semhash, {"path": path, "model": exported}, "semhash")}, 1)
    method = (
        f"The time runs from a list of {size:,} sentences, [with edited copies](#edited-copies), to the "
        "groups. A copy is found if it is in its original's group, and a dropped text is unlike if it "
        "shares under 40% of its words with the one that stays. We compare runs of characters and confirm "
        f"each pair exactly. rensa hashes sets of lower-case words, with {RENSA['num_perm']} hashes in "
        f"{RENSA['num_bands']} bands, and checks a pair by its estimate against {RENSA['threshold']}. Its "
        "README has 8 bands and 0.8. Its fastest call only flags the texts that share a bucket, and "
        "neither checks nor groups them. semhash has its defaults, and the encoder of our index of these "
        "texts, whose training is not timed. Python's garbage collector is off, which helps the peers."
    )
    extras = {"found": ".1%", "dropped": ",", "unlike": ".1%"} | MEMORY
    header = [*TIMING[1:], "Copies found", "Dropped", "Of those unlike", "Peak MB"]
    rows = [row[1:] for row in timing_rows("", results, extras)]
    meaning_table, meaning = _by_meaning_beside_all_pairs(bench, saved)
    tables = [Table("Duplicates beside rensa and semhash", method, header, rows), meaning_table]
    return Section(tables, {"wording": results, "meaning": meaning})


def clean_file(clock: Clock, path: str, threads: int) -> dict[str, float]:
    fe.deduplicate([f"é {number}" for number in range(6000)])
    output = Path(path).with_name("cleaned.txt")
    with clock():
        found = fe.deduplicate(path, output=output, memory="2GB", threads=threads)
    output.unlink()
    return {"dropped": len(found.dropped)}


def scale(bench: Bench) -> Section:
    every = [*sentences(bench)]
    generator = np.random.default_rng(0)

    def spliced(_: int) -> str:
        first, second = (every[row] for row in generator.integers(len(every), size=2).tolist())
        return first[: len(first) // 2] + second[len(second) // 2 :]

    kinds: dict[str, Callable[[int], str]] = {
        "Spliced sentences": spliced,
        "One sentence": lambda _: every[0],
        "One template": lambda row: (
            f"Your order {row} has been shipped and will arrive within three working days"
        ),
    }
    path = bench.scratch / "growing.txt"
    results = {}
    rows = []
    for kind, text_of in kinds.items():
        before = None
        for size in SCALES:
            with open(path, "w", encoding="utf-8") as file:
                file.writelines(f"{text_of(row)}\n" for row in range(size))
            (run,) = bench.compare({kind: Job(clean_file, {"path": path, "threads": bench.threads})}).values()
            results[f"{kind}, {size}"] = run
            figures = [
                seconds(run),
                speedup(before, run),
                cell(run, "dropped", ","),
                cell(run, "peak_mb", ",.0f"),
            ]
            rows.append(["" if before else kind, f"{size:,}", *figures])
            before = run
    path.unlink()
    method = (
        '`deduplicate` reads a plain file and writes the cleaned one, with `memory="2GB"`. '
        "Our Wikipedia has too few sentences, so a spliced one is the first half of one and the second "
        "half of another. The template is a sentence with a running number."
    )
    header = ["Kind", "Texts", "Seconds", "Times the row above", "Dropped", "Peak MB"]
    return Section([Table("Duplicates as the collection grows", method, header, rows)], results)
