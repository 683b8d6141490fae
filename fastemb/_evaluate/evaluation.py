"""`evaluate` scores a model on a file or a directory of evaluation sets."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike, as_path
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, warn
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Options, Seeded, SeedKeywords, option
from fastemb._base.options import choice, refuse, switch, whole
from fastemb._base.threads import blas_threads, thread_count
from fastemb._corpus.suspicions import warn_if_unsegmented
from fastemb._encoders.labels import Labels
from fastemb._evaluate.collections import JudgedQueries, LabelledTexts, is_beir, read_beir, read_labelled
from fastemb._evaluate.datasets import Analogies, Pairs, read_dataset
from fastemb._evaluate.retrieval import Searcher, on_judgements, on_labels
from fastemb._evaluate.semeval import read_semeval, scores_beside, without_accessories
from fastemb._evaluate.statistics import UNDEFINED, Bootstrap, Scored, accuracy, correlations
from fastemb._evaluate.words import Candidates, Outcome, pair_cosines, solve_analogies
from fastemb._input.archives import is_description
from fastemb._input.folders import list_files
from fastemb._input.options import Columns, FileKeywords, FileOptions, checked_columns
from fastemb._input.tables.frames import is_frame
from fastemb._models.lengths import unit_rows
from fastemb._models.vectors import Vectors
from fastemb._models.word_model import ANALOGY_OBJECTIVES, WordModel
from fastemb._search.folding import StemOptions
from fastemb._search.index import SentenceIndex
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.encoder_options import PoolingKeywords, PoolingOptions
from fastemb._tokens.tokenizer import DEFAULT_TOKENIZER, tokenizer_of

TASKS = ("similarity", "analogy", "sentences")
_TASKS_OF_SEARCH = {"labels", "retrieval"}


@dataclass(frozen=True)
class Evaluation:
    """`evaluate` returns this record. A score that is undefined, as when no item is covered, is NaN.

    Attributes:
        name (str): The name of the evaluated file.
        task (str): What the file tests.
        scores (dict): The scores on the items that the model covers, as papers report them.
        intervals (dict): The 95% bootstrap interval of each score.
        coverage (float): The share of the items that the model covers.
        total (int): The number of items.
        scores_of_all (dict): The scores on all items, where a pair with an unknown word has the cosine 0 and
            such an analogy is wrong. Only these can be compared between models.
        intervals_of_all (dict): Their intervals.
        sections (dict): For analogies, the results of each section.
        composed (int): The number of distinct words whose vectors came from their n-grams alone.
        baselines (dict): For a search, two more evaluations on the same data. "bm25" is that of stemmed
            keywords alone, and "both" is that of cosines and keywords together, as an index ranks.
    """

    name: str
    task: str
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    coverage: float
    total: int
    sections: dict[str, "Evaluation"] = field(default_factory=dict)
    composed: int = 0
    scores_of_all: dict[str, float] = field(default_factory=dict)
    intervals_of_all: dict[str, tuple[float, float]] = field(default_factory=dict)

    baselines: dict[str, "Evaluation"] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle, and fill in the later fields that an older one lacks."""
        vars(self).update({"scores_of_all": {}, "intervals_of_all": {}, "baselines": {}} | state)

    def over_all_items(self) -> "Evaluation":
        """Put the scores of all items in the place of those of the covered ones.

        Returns:
            A copy whose `scores` and `intervals` are `scores_of_all` and `intervals_of_all`.
        """
        sections = {name: section.over_all_items() for name, section in self.sections.items()}
        return replace(self, scores=self.scores_of_all, intervals=self.intervals_of_all, sections=sections)


def _record(
    name: str, task: str, covered: NDArray[np.bool_], scored: dict[str, Scored], of_all: dict[str, Scored]
) -> Evaluation:
    return Evaluation(
        name=name,
        task=task,
        scores={measure: score for measure, (score, _) in scored.items()},
        intervals={measure: interval for measure, (_, interval) in scored.items()},
        coverage=float(covered.mean()),
        total=len(covered),
        scores_of_all={measure: score for measure, (score, _) in of_all.items()},
        intervals_of_all={measure: interval for measure, (_, interval) in of_all.items()},
    )


def _similarity_record(name: str, outcome: Outcome, pairs: Pairs, bootstrap: Bootstrap) -> Evaluation:
    cosines, covered, composed = outcome
    gold = np.array(pairs.gold)
    scored = of_all = correlations(cosines, gold[covered], bootstrap)
    if not covered.all():
        all_cosines = np.zeros(len(gold))
        all_cosines[covered] = cosines
        of_all = correlations(all_cosines, gold, bootstrap)
    return replace(_record(name, "similarity", covered, scored, of_all), composed=composed)


def _analogy_record(
    name: str, correct: NDArray[np.bool_], covered: NDArray[np.bool_], bootstrap: Bootstrap
) -> Evaluation:
    def scored(answers: NDArray[np.bool_]) -> dict[str, Scored]:
        return {
            objective: accuracy(answers[:, i], bootstrap) for i, objective in enumerate(ANALOGY_OBJECTIVES)
        }

    of_all = np.zeros((len(covered), len(ANALOGY_OBJECTIVES)), np.bool_)
    of_all[covered] = correct
    return _record(name, "analogy", covered, scored(correct), scored(of_all))


def _mean_record(name: str, parts: list[Evaluation]) -> Evaluation:
    """Average the records of several sets.

    Each set counts alike, as in the papers. They are independent, so their margins add as squares.
    """
    scored = {}
    for measure in parts[0].scores:
        scores = np.array([part.scores[measure] for part in parts])
        margins = np.array([part.intervals[measure] for part in parts]) - scores[:, None]
        below, above = np.linalg.norm(margins, axis=0) / len(parts)
        mean = float(scores.mean())
        scored[measure] = (mean, (mean - float(below), mean + float(above)))
    total = sum(part.total for part in parts)
    coverage = sum(part.coverage * part.total for part in parts) / total
    return replace(_record(name, "sentences", np.ones(total, bool), scored, scored), coverage=coverage)


class Dataset(NamedTuple):
    path: Path
    name: str
    task: str
    data: Pairs | Analogies | LabelledTexts | JudgedQueries


@dataclass(frozen=True, kw_only=True)
class DatasetOptions(Options):
    task: str | None = option(None, "what the files test (default: recognised by content)", choice, TASKS)
    max_vocab: int | None = option(None, "use only this many of the first words", whole)
    case_sensitive: bool = option(False, "match the files' words exactly", switch)
    resamples: int = option(
        1000, "bootstrap resamples for the intervals; 0 leaves them out", whole, 0, 1_000_000
    )


class EvaluationKeywords(PoolingKeywords, FileKeywords, SeedKeywords, total=False):
    labels: Labels | None
    task: str | None
    columns: Columns
    max_vocab: int | None
    case_sensitive: Annotated[bool, DatasetOptions.case_sensitive]
    resamples: Annotated[int, DatasetOptions.resamples]
    language: Annotated[str | None, StemOptions.language]
    threads: int | None


class Evaluator:
    def __init__(self, keywords: EvaluationKeywords) -> None:
        """Parse the keywords of `evaluate`."""
        self.options = DatasetOptions().updated(keywords)
        self.pooling = PoolingOptions().updated(keywords)
        self.reading = FileOptions().updated(keywords)
        self.stemming = StemOptions().updated(keywords)
        meaning = "the two texts and the score, or of the four words of an analogy"
        self.columns = checked_columns(keywords.get("columns"), meaning, 3, 4)
        self.labels = keywords.get("labels")
        if self.labels is None:
            self.reading.refuse_given(f"it goes with {OPTION.labels}", ["field"])
        self.bootstrap = Bootstrap(self.options.resamples, Seeded().updated(keywords).seed)
        self.threads = keywords.get("threads")
        thread_count(self.threads)

    def _read_table(self, source: Any, path: Path) -> Dataset:
        data = read_dataset(source, self.options.task, self.columns, self.reading)
        if isinstance(data, Analogies):
            evident = "analogy"
        else:
            evident = "sentences" if data.are_sentences else "similarity"
        return Dataset(path, path.name, self.options.task or evident, data)

    def _read_file(self, file: Path, top: str) -> Dataset:
        """Read one evaluation set.

        SemEval's sets are named with their folders below `top`, as the years use the same names.
        """
        scores = scores_beside(file)
        if scores:
            reason = f"{file.name} has SemEval's layout"
            refuse({"columns": self.columns}, reason)
            self.reading.refuse_given(reason, ["delimiter", "header"])
            folder = Path(os.path.abspath(file.parent))
            name = f"{folder.relative_to(top).as_posix() if folder != Path(top) else folder.name}/{file.name}"
            return Dataset(file, name, "sentences", read_semeval(file, scores, self.reading.decoding))
        return self._read_table(file, file)

    def read_labelled(self, source: Any) -> list[Dataset]:
        path = Path(source if isinstance(source, str | os.PathLike) else "texts")
        assert self.labels is not None
        data = read_labelled(source, self.labels, self.reading)
        return self._with_fitting_options([Dataset(path, path.name, "labels", data)])

    def read(self, paths: list[Path]) -> list[Dataset]:
        if self.labels is not None:
            return [dataset for path in paths for dataset in self.read_labelled(path)]
        found = [
            Dataset(path, path.resolve().name, "retrieval", read_beir(path, self.reading))
            for path in filter(is_beir, paths)
        ]
        others = [path for path in paths if not is_beir(path)]
        return self._with_fitting_options(found + (self._read_files(others) if others else []))

    def _read_files(self, paths: list[Path]) -> list[Dataset]:
        files = [f for p in paths for f in list_files([p]) if f == p or not is_description(f)]
        files = without_accessories(files)
        if not files:
            raise DataError(f"{paths[0]} holds no evaluation sets")
        top = os.path.commonpath([os.path.abspath(p if p.is_dir() else p.parent) for p in paths])
        return [self._read_file(file, top) for file in files]

    def read_frame(self, frame: Any) -> list[Dataset]:
        return self._with_fitting_options([self._read_table(frame, Path("frame"))])

    def _with_fitting_options(self, found: list[Dataset]) -> list[Dataset]:
        """Return the sets, after refusing any option that suits none of them."""
        tasks = {dataset.task for dataset in found}
        if tasks <= _TASKS_OF_SEARCH:
            refuse({"task": self.options.task, "columns": self.columns}, "it applies to pairs and analogies")
        if tasks <= {"sentences", *_TASKS_OF_SEARCH}:
            for_words = {
                "max_vocab": self.options.max_vocab,
                "case_sensitive": self.options.case_sensitive or None,
            }
            refuse(for_words, "it applies to word similarity and analogies")
        if tasks.isdisjoint(_TASKS_OF_SEARCH):
            self.stemming.refuse_given("it applies to search")
        if tasks.isdisjoint({"sentences", *_TASKS_OF_SEARCH}):
            self.pooling.refuse_given("it applies to sentence similarity and to search")
        return found

    def score_all(self, model: Any, datasets: list[Dataset]) -> list[tuple[Path, Evaluation]]:
        stemming = self.stemming
        if isinstance(model, SentenceIndex):
            stemming = stemming.inheriting({"language": model.language} if model.has_keywords else {})
            model = model.encoder
        if not isinstance(model, WordModel | SentenceEncoder):
            raise ArgumentTypeError(f"expected word vectors or a SentenceEncoder, not {model!r:.60}")
        if isinstance(model, SentenceEncoder):
            self.pooling.refuse_given("the encoder is already fitted")
        words = model.vectors if isinstance(model, SentenceEncoder) else model
        candidates, results = None, []
        for path, name, task, data in datasets:
            if isinstance(data, LabelledTexts | JudgedQueries):
                results.append((path, self._search(model, name, task, data, stemming.language)))
                continue
            if isinstance(data, Pairs) and not (tokenizer_of(model) or DEFAULT_TOKENIZER).segments:
                warn_if_unsegmented(str(path), data.first + data.second, words.__contains__)
            if isinstance(data, Pairs) and task == "sentences":
                if isinstance(words, Vectors) or len(datasets) == 1:
                    results.append((path, self._sentences(model, name, data)))
                else:
                    warn(f"skipped {path}: sentence vectors need a dense model")
                continue
            candidates = candidates or Candidates(words, self.options.max_vocab, self.options.case_sensitive)
            if isinstance(data, Analogies):
                results.append((path, self._analogies(words, candidates, name, data)))
            else:
                outcome = pair_cosines(words, candidates, data)
                results.append((path, _similarity_record(name, outcome, data, self.bootstrap)))
        years: dict[Path, list[Evaluation]] = {}
        for path, record in results:
            if scores_beside(path) and len(results) > 1:
                years.setdefault(path.parent, []).append(record)
        for folder, parts in years.items():
            results.append((folder, _mean_record(f"{parts[0].name.rpartition('/')[0]}/mean", parts)))
        return results

    def _analogies(self, model: WordModel, candidates: Candidates, name: str, data: Analogies) -> Evaluation:
        if not data.questions:
            raise DataError(f"{name} holds no analogies")
        with blas_threads(self.threads):
            correct, covered, composed = solve_analogies(model, candidates, data, thread_count(self.threads))
        labels, sections = np.array(data.sections), {}
        for section in filter(None, dict.fromkeys(data.sections)):
            inside = labels == section
            sections[section] = _analogy_record(
                section, correct[inside[covered]], covered[inside], self.bootstrap
            )
        return replace(
            _analogy_record(name, correct, covered, self.bootstrap), sections=sections, composed=composed
        )

    def _encoder_for(self, model: Any, texts: list[str]) -> SentenceEncoder:
        if isinstance(model, SentenceEncoder):
            return model
        given = {name: getattr(self.pooling, name) for name in self.pooling.given}
        return SentenceEncoder.fit(model, iter(texts), threads=self.threads, **given)

    def _search(
        self, model: Any, name: str, task: str, data: LabelledTexts | JudgedQueries, language: str | None
    ) -> Evaluation:
        searcher = Searcher(self._encoder_for(model, data.texts), language, self.threads)
        if isinstance(data, LabelledTexts):
            scores, is_new = on_labels(searcher, data, name, self.bootstrap)
            covered = is_new
        else:
            scores, is_new = on_judgements(searcher, data, name, self.bootstrap)
            covered = np.append(is_new, np.zeros(data.missing, np.bool_))
        records = {
            way: _record(
                name, task, covered, scored, scored if is_new.all() else dict.fromkeys(scored, UNDEFINED)
            )
            for way, scored in scores.items()
        }
        return replace(records.pop("cosine"), baselines=records)

    def _sentences(self, model: Any, name: str, data: Pairs) -> Evaluation:
        """Score every pair of sentences. One whose sentence has no known word lowers the coverage."""
        texts = data.first + data.second
        model = self._encoder_for(model, texts)
        first, second = np.split(unit_rows(model.encode(texts, threads=self.threads)), 2)
        scored = correlations(
            np.einsum("ij,ij->i", first, second, dtype=np.float64), np.array(data.gold), self.bootstrap
        )
        has_meaning = np.concatenate([first.any(axis=1), second.any(axis=1)])
        if model.options.get("unknown") == "hash":
            has_meaning &= model.coverage(texts, threads=self.threads) > 0
        covered = has_meaning[: len(first)] & has_meaning[len(first) :]
        scored = dict(reversed(scored.items()))
        return _record(name, "sentences", covered, scored, scored)


@checks_keywords
def evaluate(
    model: WordModel | SentenceEncoder | SentenceIndex,
    path: PathLike | Any,
    **keywords: Unpack[EvaluationKeywords],
) -> Any:
    """Score a model on rated pairs, on analogies, or as a search.

    Word vectors are scored on sentences through an encoder that is fitted on the evaluated file.

    Args:
        model: Word vectors, a sentence encoder or an index.
        path: A file or a data frame, a folder of such files, or a folder in BEIR's layout.

    Keyword Args:
        task: "similarity", "analogy" or "sentences". By default it is recognised from the content.
        columns: The columns of the two texts and the score, or of an analogy's four words, by name or by
            number from 1. By default they are recognised.
        labels: A label for each text, as a list or as the name of a column. The score is then how often a
            text's nearest neighbours share its label.
        max_vocab: Use only this many of the model's first words, as questions and as answers.
        case_sensitive: Match the file's words exactly. By default a word stands for the model's earliest
            variant of it in any case.
        resamples: The number of bootstrap resamples for the intervals. The default is 1,000, and 0 leaves the
            intervals out, which saves most of the time on a large file.
        language: The language by which a search's keywords are stemmed, or None. The default is an index's
            own, and else "english".

    Returns:
        An `Evaluation`. A folder of files gives a list, with one for each file and any means of SemEval's
        years.

    Raises:
        ValueError: The layout is not recognised, an option does not apply to the task, or the encoder has
            learned the labels of nearly all these texts.
        OSError: The file cannot be read.
    """
    evaluator = Evaluator(keywords)
    if evaluator.labels is not None:
        return evaluator.score_all(model, evaluator.read_labelled(path))[0][1]
    if is_frame(path):
        return evaluator.score_all(model, evaluator.read_frame(path))[0][1]
    path = as_path(path)
    results = [record for _, record in evaluator.score_all(model, evaluator.read([path]))]
    return results if path.is_dir() and not is_beir(path) else results[0]
