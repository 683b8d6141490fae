"""These are the naive twins of the kernels that compare wording, and some texts to try them on."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np

from fastemb._base.resources import Resources
from fastemb._duplicates.wording import by_wording
from fastemb._input.sources import open_source, plain_lines
from fastemb._kernels.duplicates import particulars
from fastemb._tokens.characters import folded

FOOTER = (
    " This message and any attachments are confidential and intended solely for the addressee. If you have "
    "received it in error, please notify the sender immediately and delete it from your system. Any use, "
    "copying or disclosure of its contents is prohibited. Thank you for contacting our customer support "
    "team."
)


def prose(count, words=20, seed=0, letters="abcdefghijklmnopqrstuvwxyz"):
    """Return texts of random words, of which some are far more frequent than others."""
    generator = np.random.default_rng(seed)
    vocabulary = ["".join(generator.choice([*letters], generator.integers(3, 9))) for _ in range(3000)]
    ranks = (3000 ** generator.random((count, words))).astype(int) - 1
    return [" ".join(vocabulary[rank] for rank in row) for row in ranks.tolist()]


def edited(texts, words=1, seed=0):
    """Return the texts with some of their words replaced by those of the others."""
    generator = np.random.default_rng(seed)
    spare = " ".join(texts).split()
    copies = []
    for text in texts:
        own = text.split()
        for place in generator.choice(len(own), words, replace=False):
            own[place] = spare[generator.integers(len(spare))]
        copies.append(" ".join(own))
    return copies


def resources(threads=2):
    return Resources.of({"threads": threads})


def measure_of(texts, threshold=0.8, threads=2):
    return by_wording(plain_lines(open_source(texts)), threshold, resources(threads))


def _is_in_a_word(character):
    return unicodedata.category(character)[0] in "LMN"


def form(text):
    plain = re.sub("[\u2010-\u2013\u2212]", "-", folded(text, 4))
    kept = " "
    for character, following in zip(plain, f"{plain} "[1:], strict=True):
        if character == "-":
            stays = following.isdecimal() or (kept[-1] == " ") == _is_in_a_word(following)
        elif character in ".,:!":
            stays = following == "=" if character == "!" else following.isdecimal()
        elif character.isascii():
            stays = character.isprintable() and character not in " ;?'\"`_"
        else:
            stays = _is_in_a_word(character) or unicodedata.category(character) in ("Sm", "Sc", "So")
        kept += character if stays else " "
    spaced = " ".join(kept.split())
    return re.sub(" ?([\u3041-\u30ff\u4e00-\u9fff]) ?", r"\1", spaced) or re.sub(
        "[\0- ]", "", folded(text, 4)
    )


def _runs(text):
    """Return the runs of a form that has no wide characters, and the places at which its words end."""
    padded = f"\0\0\0 {text}    "
    runs = [padded[start : start + 5] for start in range(len(text) + 4)]
    return runs, [0, *(place + 1 for place, character in enumerate(text) if character == " "), len(runs)]


def _passages(text):
    runs, ends = _runs(text)
    return [tuple(sorted(runs[start:stop])) for start, stop in zip(ends, ends[8:], strict=False)]


class Scorer:
    """This follows the steps of docs/duplicates.md, with exact counts."""

    def __init__(self, texts):
        self.forms = [*map(form, texts)]
        distinct = set(self.forms) - {""}
        self.texts = len(distinct)
        self.having = Counter(run for text in distinct for run in set(_runs(text)[0]))
        self.passages = Counter(passage for text in distinct for passage in _passages(text))

    def rarity(self, having):
        return math.log((self.texts + 30) / max(2, having))

    def runs(self, row):
        return set(self.runs_in_order(row))

    def has_a_phrase(self, row, others):
        marks = "".join("." if run in others else "x" for run in self.runs_in_order(row))
        return any(len(stretch) >= 18 for stretch in re.findall(r"x(?:\.{0,5}x)*", marks))

    def runs_in_order(self, row):
        """Return a text's runs, each with the number of times that its weight is halved."""
        runs, ends = _runs(self.forms[row])
        counts = [self.passages[passage] for passage in _passages(self.forms[row])]
        halvings = [0] * len(runs)
        for first, count in enumerate(map(min, counts, counts[1:])):
            for place in range(ends[first], ends[first + 9]):
                halvings[place] = max(halvings[place], min(7, (count // 16).bit_length()))
        return [*zip(runs, halvings, strict=True)]

    def weight(self, runs):
        return sum(self.rarity(self.having[run]) ** 2 / 2**halvings for run, halvings in runs)

    def as_differences(self, runs):
        return sum(max(self.rarity(self.having[run]), 0.55 * self.rarity(2)) ** 2 for run, _ in runs)

    def score(self, first, second):
        own, other = self.runs(first), self.runs(second)
        shared = self.weight(own & other)
        lengths = [shared + self.as_differences(runs) for runs in (own - other, other - own)]
        score = shared / math.sqrt(math.prod(lengths))
        forms = self.forms[first], self.forms[second]
        negations = {sum(word in particulars.NEGATIONS for word in text.split()) for text in forms}

        def has_another(pattern):
            codes = [sorted(filter(re.compile(pattern).search, text.split())) for text in forms]
            return len(codes[0]) == len(codes[1]) and codes[0] != codes[1]

        further = max(
            600 * has_another(r"[a-z].*\d|\d.*[a-z]|(\d.*){6}"),
            200 * (self.has_a_phrase(first, other) and self.has_a_phrase(second, own)),
            20 * (len(negations) > 1 or has_another(r"[-+\d]")),
        )
        size = len("".join(forms).encode())
        return score * size / (size + further)


def leaders(pairs, rows, first_row=0):
    """Give each row the earliest leader with which it is among the pairs."""
    earlier = {}
    for first, second in sorted(map(tuple, pairs)):
        earlier.setdefault(second, []).append(first)
    found = [*range(rows)]
    for row in range(first_row, rows):
        found[row] = next((other for other in earlier.get(row, ()) if found[other] == other), row)
    return found
