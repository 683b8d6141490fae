"""Phrases are runs of words that are joined into one, such as new_york."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Unpack

import numpy as np

from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, OptionError
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.resources import ResourceKeywords, Resources
from fastemb._base.words import word_list
from fastemb._corpus.joining import Joiner, Rules
from fastemb._corpus.phrase_learning import MAX_PASSES, Pass, PhraseOptions
from fastemb._corpus.reading import BuiltText, Reading, TokenKeywords, TokenOptions, read_again, read_source
from fastemb._saved.container import Container, SavedContents, word_tensors
from fastemb._saved.layout import Tensors
from fastemb._saved.saveable import Saveable
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import (
    DEFAULT_TOKENIZER,
    TokenizerAttribute,
    describe_tokenizer,
    saved_tokenizer,
    tokenizer_named,
    tokenizer_of,
)
from fastemb._tokens.word_table import WordTable


class PhraseKeywords(TokenKeywords, ResourceKeywords, total=False):
    min_count: Annotated[int, PhraseOptions.min_count]
    threshold: float | None
    scoring: Annotated[str, PhraseOptions.scoring]
    connectors: Annotated[Iterable[str], PhraseOptions.connectors]
    passes: Annotated[int, PhraseOptions.passes]


class Phrases(Saveable):
    """These rules join pairs of words, such as new_york. Make them with `Phrases.learn`.

    Attributes:
        scores (dict[str, float]): Each phrase with its score, from the best down.
    """

    saved_kind = "phrases"
    tokenizer = TokenizerAttribute(first_version=2)

    def __init__(self, *, _passes: list[Rules], _tokenizer: Tokenizer | None, _options: SavedOptions) -> None:
        self._passes, self.tokenizer, self.options = _passes, _tokenizer, _options

    @staticmethod
    @checks_keywords
    def learn(
        source: Any,
        **keywords: Unpack[PhraseKeywords],
    ) -> "Phrases":
        """Find the pairs of words that stand together far more often than chance, with gensim's scores.

        Args:
            source: A `Corpus`, or anything that `Corpus.build` reads.

        Keyword Args:
            scoring: "count" by default, which is gensim's default score, or "npmi" for the normalised PMI.
            threshold: A pair is joined if its score is above this. The default is 10, or 0.5 with "npmi".
            min_count: Rarer pairs are never joined. The default is 5.
            connectors: Words that may stand only inside a phrase, such as "of". By default there are none.
            passes: The number of passes, from 1 (the default) to 10. Each pass works on the text as the last
                one joined it, so two passes give phrases of up to four words.

        Returns:
            The phrases, which the trainers take as `phrases`.

        Raises:
            ValueError: The text is unusable, or an option is out of range.
            OSError: A file cannot be read, or the temporary folder is full.
        """
        text = TokenOptions().updated(keywords)
        return find_phrases(source, text, PhraseOptions().updated(keywords), Resources.of(keywords))[0]

    @cached
    def scores(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for rules in reversed(self._passes):  # a later pass may list a phrase again
            found.update(zip(rules.spellings()[::-1], rules.scores[::-1].tolist(), strict=True))
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Phrases: {len(self):,} phrases>"

    def __eq__(self, other: object) -> bool:
        """Tell whether both objects join any text alike."""
        return isinstance(other, Phrases) and self._identity() == other._identity()

    def _identity(self) -> object:
        return self.options["connectors"], [(rules.parts, rules.starts.tolist()) for rules in self._passes]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("scores", "_own_joiners")}

    @cached
    def _own_joiners(self) -> tuple[list[str], WordTable, list[Joiner]]:
        words = words_of(self)
        table = WordTable(words)
        return words, table, joiners(self, table)

    def join(self, text: str | Iterable[str]) -> list[str]:
        """Tokenise one text and join its phrases.

        Args:
            text: A string or a list of tokens.

        Returns:
            The tokens, with each phrase as one.

        Raises:
            TypeError: `text` is neither a string nor a list of strings.
        """
        tokenizer = tokenizer_of(self) or DEFAULT_TOKENIZER
        tokens = tokenizer.split_text(text) if isinstance(text, str) else word_list(text, "tokens")
        words, table, passes = self._own_joiners
        ids = table.ids(tokens)
        others = iter([token for token, found in zip(tokens, ids, strict=True) if found < 0])
        for joiner in passes:
            ids = joiner.join(ids)
        return [words[found] if found >= 0 else next(others) for found in ids.tolist()]

    def _saved_contents(self) -> SavedContents:
        return SavedContents(self.saved_kind, *with_phrases({}, {}, self))


def phrases_or_switch(name: str, value: object) -> Phrases | bool:
    if not isinstance(value, Phrases | bool):
        raise OptionError(f"{OPTION[name]} must be True, False or what Phrases.learn gave, not {value!r:.60}")
    return value


def learn_phrases(
    reading: Reading, options: PhraseOptions, tokenizer: Tokenizer, resources: Resources, *, join: bool
) -> Phrases:
    """Learn the phrases of a text that has been read.

    With `join`, the reading is left joined. Without, it is left in no state to be used.
    """
    options = replace(options, connectors=[*map(tokenizer.fold, options.connectors)])
    passes = []
    for number in range(1, options.passes + 1):
        passes.append(Pass(reading, options, resources).rules())
        if join or number < options.passes:
            reading.join_pass(passes[-1], options.connectors)
    return Phrases(
        _passes=passes, _tokenizer=tokenizer, _options=options.saved() | {"threshold": options.bar}
    )


def find_phrases(
    source: Any, text: TokenOptions, options: PhraseOptions, resources: Resources, *, join: bool = False
) -> tuple[Phrases, Reading]:
    """Learn the phrases of any source. With `join`, the reading that comes with them is the joined text."""
    if isinstance(source, BuiltText):
        text.refuse_given("the Corpus is already built")
        reading, tokenizer = read_again(source, resources)
    else:
        reading, _, tokenizer = read_source(source, text, tokenizer_named(text.tokenizer), resources)
    return learn_phrases(reading, options, tokenizer, resources, join=join), reading


def join_phrases(reading: Reading, phrases: Phrases) -> None:
    for rules in phrases._passes:
        reading.join_pass(rules, phrases.options["connectors"])


def words_of(phrases: Phrases) -> list[str]:
    """List every word that joining looks at or makes."""
    listed = [word for rules in phrases._passes for word in rules.parts + rules.spellings()]
    return list(dict.fromkeys([*listed, *phrases.options["connectors"]]))


def parts_of_phrases(phrases: Phrases) -> Iterator[tuple[str, list[str]]]:
    """Yield each phrase with the single words that it is joined from."""
    earlier: dict[str, list[str]] = {}
    for rules in phrases._passes:
        bounds = pairwise(rules.starts.tolist())
        listed = [
            (phrase, [word for part in rules.parts[start:stop] for word in earlier.get(part, [part])])
            for phrase, (start, stop) in zip(rules.spellings(), bounds, strict=True)
        ]
        earlier.update(listed)
        yield from listed


def phrases_among(phrases: Phrases | None, words: Iterable[str]) -> Phrases | None:
    """Keep only the phrases that make these words, since the others would give away what the text held."""
    if phrases is None:
        return None
    wanted = set(words)
    passes: list[Rules] = []
    for rules in reversed(phrases._passes):
        chosen = [place for place, spelling in enumerate(rules.spellings()) if spelling in wanted]
        passes.insert(0, rules.of_phrases(chosen))
        wanted.update(passes[0].parts)  # a long phrase is joined from those of earlier passes
    if not any(rules.parts for rules in passes):
        return None
    return Phrases(_passes=passes, _tokenizer=tokenizer_of(phrases), _options=dict(phrases.options))


def joiners(phrases: Phrases, table: WordTable) -> list[Joiner]:
    return [Joiner(rules, phrases.options["connectors"], table) for rules in phrases._passes]


def with_phrases(
    tensors: Tensors, fields: SavedOptions, phrases: Phrases | None
) -> tuple[Tensors, SavedOptions]:
    """Add the tensors and the fields that save the phrases to those of a file."""
    if phrases is None:
        return tensors, fields
    for number, rules in enumerate(phrases._passes):
        tensors = {**tensors, **word_tensors(f"phrases.{number}.parts", rules.parts)}
        tensors |= {f"phrases.{number}.starts": rules.starts, f"phrases.{number}.scores": rules.scores}
    own = {"phrases": phrases.options, "phrases_tokenizer": describe_tokenizer(tokenizer_of(phrases))}
    return tensors, fields | own


def read_phrases(file: Container, *, required: bool = False) -> Phrases | None:
    options = file.field("phrases", dict) if required else file.optional_field("phrases", dict)
    if options is None:
        return None
    count, connectors, passes = options.get("passes"), options.get("connectors"), []
    tokenizer = saved_tokenizer(file, "phrases_tokenizer")
    has_words = isinstance(connectors, list) and all(isinstance(word, str) for word in connectors)
    if tokenizer is None or not has_words or count not in range(1, MAX_PASSES + 1):
        raise file.damaged("the options of its phrases are incomplete")
    for name in (f"phrases.{number}" for number in range(int(count))):
        parts, scores = file.words(f"{name}.parts"), file.tensor(f"{name}.scores", np.float64, None)
        starts = file.offsets(f"{name}.starts", len(parts), len(scores))
        file.check((np.diff(starts) >= 2).all(), "a phrase has fewer than two words")
        passes.append(Rules(parts, starts, scores))
    return Phrases(_passes=passes, _tokenizer=tokenizer, _options=options)
