"""Wrappers that hide unseen spaces and punctuation from a transducer, which would take them for letters."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from bigkpca.kernels.items import Items
from bigkpca.lexicon.columns import WRITTEN
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.method import Predictor, Ranking
from bigkpca.models.transducer.predictor import MIN_PROBABILITY
from bigkpca.preprocessing.alphabet import INVISIBLE, NON_LETTER


def non_letters(words: pl.Series) -> set[str]:
    return set(filter(NON_LETTER.fullmatch, set(words.str.join("").item())))


@dataclass(frozen=True)
class DroppingNonLetters(Predictor):
    """Removes the non-letters that training has not `seen` from each word. That suits answers that are phones."""

    model: Predictor
    seen: set[str]

    def rank(self, items: Items, top: int) -> list[Ranking]:
        items = self._plain(items)
        rankings = zip(items.texts(), self.model.rank(items, top), strict=True)
        return [ranking if word else [] for word, ranking in rankings]

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return self.model.score(self._plain(items), answers)

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        return self.model.reaches(self._plain(items), answers)

    def explain(self, item: Items) -> Explanation:
        return self.model.explain(self._plain(item))

    def _plain(self, items: Items) -> Items:
        if not (unseen := non_letters(items.frame[items.input]) - self.seen):
            return items
        columns = [items.frame[name] for name in (items.input, WRITTEN + items.input) if name in items.frame]
        plain = (column.str.replace_many(sorted(unseen), [""]).str.normalize("NFC") for column in columns)
        return replace(items, frame=items.frame.with_columns(_tidied(column) for column in plain))


@dataclass(frozen=True)
class CopyingNonLetters(Predictor):
    """Copies the non-letters that training has not `seen` into the answer as they are.

    A visible one divides its word into segments, which the model answers one by one. An invisible one inside a
    segment must not change how its neighbours are read, so it is taken out and then put back into the answer.
    """

    model: Predictor
    seen: set[str]

    def rank(self, items: Items, top: int) -> list[Ranking]:
        if (segmented := _Segmented.of(items, self.seen)) is None:
            return self.model.rank(items, top)
        found = zip(segmented.texts, self.model.rank(segmented.segments, top), strict=True)
        rankings = [ranking if text else [("", 1.0)] for text, ranking in found]
        self._restore_invisible(segmented, rankings)
        return [
            _joined(rankings[start : start + len(separators) + 1], separators, top)
            for start, separators in zip(segmented.starts.tolist(), segmented.separators, strict=True)
        ]

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return np.maximum(self._product(items, answers, self.model.score), MIN_PROBABILITY)

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        return self._product(items, answers, self.model.reaches) > 0

    def explain(self, item: Items) -> Explanation:
        """A segmented word is explained by its longest segment."""
        if (segmented := _Segmented.of(item, self.seen)) is None:
            return self.model.explain(item)
        longest = segmented.segments.take(np.argmax([len(text) for text in segmented.texts], keepdims=True))
        return replace(self.model.explain(longest), answer=self.rank(item, 1)[0][0][0], analogies=pl.DataFrame())

    def _restore_invisible(self, segmented: "_Segmented", rankings: list[Ranking]) -> None:
        """Put each run of invisible characters where the answer best divides into the answers to its two sides."""
        runs = [(at, run) for at, text in enumerate(segmented.texts) for run in segmented.unseen.finditer(text)]
        if not runs:
            return
        sides = [side for _, run in runs for side in (run.string[: run.start()], run.string[run.end() :])]
        rows, plain = np.repeat([at for at, _ in runs], 2), [segmented.unseen.sub("", side) for side in sides]
        found = self.model.rank(_with_words(segmented.segments, rows, plain), 1)
        best = [ranking[0][0] if ranking else "" for ranking in found]
        for (at, run), head, tail in zip(runs, best[::2], best[1::2], strict=True):
            rankings[at] = [(_inserted(run[0], text, head, tail), p) for text, p in rankings[at]]

    def _product(
        self, items: Items, answers: Sequence[str], evaluate: Callable[[Items, Sequence[str]], np.ndarray | None]
    ) -> np.ndarray:
        """Multiply the values that `evaluate` gives the segments. An answer that lacks its word's separators gets 0."""
        if (segmented := _Segmented.of(items, self.seen)) is None:
            return np.asarray(evaluate(items, answers), float)
        cuts = [_cut(answer, separators) for answer, separators in zip(answers, segmented.separators, strict=True)]
        pairs = zip(segmented.texts, (piece for pieces, _ in cuts for piece in pieces), strict=True)
        pieces = [segmented.unseen.sub("", piece) if segmented.unseen.search(text) else piece for text, piece in pairs]
        found = np.asarray(evaluate(segmented.segments, pieces), float)
        values = np.where([bool(text) for text in segmented.texts], found, [not piece for piece in pieces])
        return np.multiply.reduceat(values, segmented.starts) * [complete for _, complete in cuts]


@dataclass(frozen=True)
class _Segmented:
    """Word i is its `texts` from `starts[i]` on, with `separators[i]` between them. Some texts are empty.

    `segments` has the texts as items, without the invisible characters that `unseen` still finds in them.
    """

    texts: list[str]
    starts: np.ndarray
    separators: list[list[str]]
    segments: Items
    unseen: re.Pattern[str]

    @classmethod
    def of(cls, items: Items, seen: set[str]) -> "_Segmented | None":
        """Cut the words at their unseen non-letters, or return None if no word has one."""
        if not (unseen := non_letters(items.frame[items.input]) - seen):
            return None
        anything, visible = _one_of(unseen), [character for character in unseen if not INVISIBLE.match(character)]
        inside = [f"{anything}*{_one_of(visible)}{anything}*"] if visible else []
        separator = re.compile("(" + "|".join([f"^{anything}+", f"{anything}+$", *inside]) + ")")
        words, runs = [separator.split(word) for word in items.texts()], re.compile(f"{anything}+")
        texts, counts = [text for word in words for text in word[::2]], [len(word[::2]) for word in words]
        segments = _with_words(items, np.repeat(np.arange(len(items)), counts), [runs.sub("", t) for t in texts])
        return cls(texts, np.cumsum(counts) - counts, [word[1::2] for word in words], segments, runs)


def _one_of(characters: Iterable[str]) -> str:
    return f"[{re.escape(''.join(sorted(characters)))}]"


def _tidied(words: pl.Series) -> pl.Series:
    """Remove the spare spaces that are left where a symbol was taken out."""
    return words.str.replace_all(" +", " ").str.strip_chars(" ")


def _with_words(items: Items, rows: np.ndarray, words: list[str]) -> Items:
    column = _tidied(pl.Series(items.input, words, pl.String).str.normalize("NFC"))
    return replace(items, frame=items.frame[rows].with_columns(column))


def _joined(rankings: Sequence[Ranking], separators: Sequence[str], top: int) -> Ranking:
    """Rank the ways to take one answer for each segment, by the product of their probabilities."""
    best, *others = rankings
    for separator, ranking in zip(separators, others, strict=True):
        longer = [(head + separator + tail, p * q) for head, p in best for tail, q in ranking]
        best = sorted(longer, key=lambda entry: -entry[1])[:top]
    return best


def _inserted(characters: str, answer: str, head: str, tail: str) -> str:
    def distance(at: int) -> int:
        return Levenshtein.distance(head, answer[:at]) + Levenshtein.distance(tail, answer[at:])

    best = min(range(len(answer) + 1), key=distance)
    return answer[:best] + characters + answer[best:]


def _cut(answer: str, separators: Sequence[str]) -> tuple[list[str], bool]:
    """Cut an answer at its word's separators, and say whether it has them all."""
    pieces, complete = [], True
    for separator in separators:
        piece, found, answer = answer.partition(separator)
        pieces.append(piece)
        complete &= bool(found)
    return [*pieces, answer], complete
