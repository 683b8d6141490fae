"""This section scores duplicates on texts that people have labelled or matched, beside rensa and semhash."""

import lzma
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench
from benchmarks.sections.duplicates import RENSA, Repeats, export_for_semhash, rensas_groups, semhashs_groups
from benchmarks.tables import Section, Table
from benchmarks.text_sets import banking

FOOTER = (
    " This message and any attachments are confidential and intended solely for the addressee. If you have "
    "received it in error, please notify the sender immediately and delete it from your system. Any use, "
    "copying or disclosure of its contents is prohibited. Thank you for contacting our customer support team."
)
TICKETS = 500
THRESHOLDS = [number / 20 for number in range(4, 20)]
Find = Callable[..., Repeats]


def _ours(texts: list[str], **options: Any) -> Repeats:
    return [record[:2] for record in fe.deduplicate(texts, **options).dropped]


def _rensas(texts: list[str], threshold: float = RENSA["threshold"]) -> Repeats:
    """Take more bands for a lower threshold, which would otherwise find no more."""
    bands = RENSA["num_bands"] if threshold >= RENSA["threshold"] else 64
    return rensas_groups(texts, threshold=threshold, num_perm=RENSA["num_perm"], num_bands=bands)


def _tools(bench: Bench, texts: list[str]) -> dict[str, Find]:
    """Return the tools that are installed. semhash gets an encoder that we train on these texts."""
    tools: dict[str, Find] = {"fastemb": _ours}
    if find_spec("rensa"):
        tools["rensa"] = _rensas
    if find_spec("semhash"):
        from model2vec import StaticModel

        folder = bench.scratch / f"encoder-of-{len(texts)}"
        export_for_semhash(fe.train_encoder(texts, threads=bench.threads), folder)
        tools["semhash"] = partial(semhashs_groups, model=StaticModel.from_pretrained(folder))
    return tools


def _tickets(bench: Bench, texts: list[str], labels: list[str]) -> Table:
    chosen = np.random.default_rng(0).choice(len(texts), TICKETS, replace=False).tolist()
    sample = [texts[row] for row in chosen]
    others = [texts[row] for row in np.setdiff1d(range(len(texts)), chosen)]

    def of_the_sample(find: Find, rest: list[str]) -> str:
        found = (find([text + footer for text in sample] + rest) for footer in ("", FOOTER))
        return " / ".join(str(sum(row < TICKETS for row, _ in repeats)) for repeats in found)

    rows = []
    for tool, find in _tools(bench, texts).items():
        repeats = find(texts)
        wrong = sum(labels[row] != labels[leader] for row, leader in repeats)
        rows.append(
            [tool, f"{len(repeats):,}", f"{wrong:,}", of_the_sample(find, []), of_the_sample(find, others)]
        )
    method = (
        f"The texts are the {len(texts):,} of Banking77's training set, and each tool has its options from "
        "[the table of speed](#duplicates-beside-rensa-and-semhash). A dropped text whose label is not "
        "that of the one that stays is likely a loss. The last two columns count the dropped ones among "
        f"{TICKETS} of the texts, without and with a footer of 50 words. We chose our defaults with this "
        "set in view."
    )
    header = [
        "Tool",
        "Dropped",
        "With another label",
        f"Footer on all of {TICKETS}",
        f"On {TICKETS} among the rest",
    ]
    return Table("Duplicates among tickets", method, header, rows)


def _rows_of(path: Path) -> list[list[str]]:
    return [line.split("%") for line in lzma.decompress(path.read_bytes()).decode().splitlines()[1:]]


def _papers(bench: Bench, folder: Path) -> Table:
    first, second, matches = (_rows_of(folder / f"{name}.csv.xz") for name in ("dblp", "acm", "gt"))
    texts = [" ".join(cells[1:-2]) for cells in first + second]
    true_pairs = {(len(first) + int(later), int(earlier)) for earlier, later in matches}

    def scores(repeats: Repeats) -> tuple[float, float, float]:
        """Return the F1, the precision and the recall of the pairs that join the two tables."""
        found = {(row, leader) for row, leader in repeats if leader < len(first) <= row}
        hits = len(found & true_pairs)
        return 2 * hits / (len(found) + len(true_pairs)), hits / max(1, len(found)), hits / len(true_pairs)

    rows = []
    for tool, find in _tools(bench, texts).items():
        best, threshold = max(
            (scores(find(texts, threshold=threshold)), threshold) for threshold in THRESHOLDS
        )
        usual = scores(find(texts))
        rows.append(
            [
                tool,
                *(f"{score:.3f}" for score in usual[1:]),
                f"{threshold:g}",
                *(f"{score:.3f}" for score in best[1:]),
            ]
        )
    method = (
        f"The texts are the titles and authors of {len(first):,} papers in DBLP, followed by "
        f"{len(second):,} in ACM's library. Köpcke, Thor and Rahm list {len(matches):,} matches. A pair is "
        "a dropped text of the second table with the text of the first that it repeats. The best threshold "
        "is that with the highest F1 on this set, in steps of 0.05."
    )
    header = ["Tool", "Precision", "Recall", "Best threshold", "Precision there", "Recall there"]
    return Table("Duplicates in DBLP-ACM", method, header, rows)


def run(bench: Bench) -> Section:
    tickets = banking(bench)
    papers = bench.dataset("dblp-acm")
    tables = [_tickets(bench, tickets.texts, tickets.labels)] if tickets else []
    return Section(tables + ([_papers(bench, papers)] if papers else []), {})
