"""Keeping unseen spaces, punctuation and other non-letters from a transducer, which would take them for letters."""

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
from bigkpca.models.transducer.predictor import MIN_CHANCE
from bigkpca.preprocessing.alphabet import INVISIBLE, NON_LETTER


def non_letters(words: pl.Series) -> set[str]:
    return set(filter(NON_LETTER.fullmatch, set(words.str.join("").item())))


@dataclass(frozen=True)
class DroppingNonLetters(Predictor):
    """The model gets each word without those of its non-letters that are not among the `seen` ones."""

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
    """Non-letters that are not among the `seen` ones go into the answer as they are.

    A visible one divides its word into stretches, which the model answers one by one. An invisible one inside a
    stretch must not change how its neighbours are read, so it is taken out and then put into the answer.
    """

    model: Predictor
    seen: set[str]

    def rank(self, items: Items, top: int) -> list[Ranking]:
        if (divided := _Divided.of(items, self.seen)) is None:
            return self.model.rank(items, top)
        found = zip(divided.texts, self.model.rank(divided.stretches, top), strict=True)
        rankings = [ranking if text else [("", 1.0)] for text, ranking in found]
        self._restore_invisible(divided, rankings)
        return [
            _joined(rankings[start : start + len(separators) + 1], separators, top)
            for start, separators in zip(divided.starts.tolist(), divided.separators, strict=True)
        ]

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return np.maximum(self._product(items, answers, self.model.score), MIN_CHANCE)

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        return self._product(items, answers, self.model.reaches) > 0

    def explain(self, item: Items) -> Explanation:
        """A divided word is explained by its longest stretch."""
        if (divided := _Divided.of(item, self.seen)) is None:
            return self.model.explain(item)
        longest = divided.stretches.take(np.argmax([len(text) for text in divided.texts], keepdims=True))
        return replace(self.model.explain(longest), answer=self.rank(item, 1)[0][0][0], analogies=pl.DataFrame())

    def _restore_invisible(self, divided: "_Divided", rankings: list[Ranking]) -> None:
        """Each goes where it best divides the answer into the answers to the texts before it and after it."""
        runs = [(at, run) for at, text in enumerate(divided.texts) for run in divided.unseen.finditer(text)]
        if not runs:
            return
        sides = [side for _, run in runs for side in (run.string[: run.start()], run.string[run.end() :])]
        rows, plain = np.repeat([at for at, _ in runs], 2), [divided.unseen.sub("", side) for side in sides]
        found = self.model.rank(_with_words(divided.stretches, rows, plain), 1)
        best = [ranking[0][0] if ranking else "" for ranking in found]
        for (at, run), head, tail in zip(runs, best[::2], best[1::2], strict=True):
            rankings[at] = [(_inserted(run[0], text, head, tail), p) for text, p in rankings[at]]

    def _product(
        self, items: Items, answers: Sequence[str], judge: Callable[[Items, Sequence[str]], np.ndarray | None]
    ) -> np.ndarray:
        """Multiply what `judge` says of the stretches. An answer that lacks its word's separators gets 0."""
        if (divided := _Divided.of(items, self.seen)) is None:
            return np.asarray(judge(items, answers), float)
        cuts = [_cut(answer, separators) for answer, separators in zip(answers, divided.separators, strict=True)]
        pairs = zip(divided.texts, (piece for pieces, _ in cuts for piece in pieces), strict=True)
        pieces = [divided.unseen.sub("", piece) if divided.unseen.search(text) else piece for text, piece in pairs]
        judged = np.asarray(judge(divided.stretches, pieces), float)
        values = np.where([bool(text) for text in divided.texts], judged, [not piece for piece in pieces])
        return np.multiply.reduceat(values, divided.starts) * [complete for _, complete in cuts]


@dataclass(frozen=True)
class _Divided:
    """Word i is its `texts` from `starts[i]` on, with `separators[i]` between them. Some texts are empty.

    `stretches` has the texts as items, without the invisible characters that `unseen` still finds in them.
    """

    texts: list[str]
    starts: np.ndarray
    separators: list[list[str]]
    stretches: Items
    unseen: re.Pattern[str]

    @classmethod
    def of(cls, items: Items, seen: set[str]) -> "_Divided | None":
        """None if no word has an unseen non-letter."""
        if not (unseen := non_letters(items.frame[items.input]) - seen):
            return None
        anything, visible = _one_of(unseen), [character for character in unseen if not INVISIBLE.match(character)]
        inside = [f"{anything}*{_one_of(visible)}{anything}*"] if visible else []
        separator = re.compile("(" + "|".join([f"^{anything}+", f"{anything}+$", *inside]) + ")")
        words, runs = [separator.split(word) for word in items.texts()], re.compile(f"{anything}+")
        texts, counts = [text for word in words for text in word[::2]], [len(word[::2]) for word in words]
        stretches = _with_words(items, np.repeat(np.arange(len(items)), counts), [runs.sub("", t) for t in texts])
        return cls(texts, np.cumsum(counts) - counts, [word[1::2] for word in words], stretches, runs)


def _one_of(characters: Iterable[str]) -> str:
    return f"[{re.escape(''.join(sorted(characters)))}]"


def _tidied(words: pl.Series) -> pl.Series:
    """Without the spare spaces that are left where a symbol was taken out."""
    return words.str.replace_all(" +", " ").str.strip_chars(" ")


def _with_words(items: Items, rows: np.ndarray, words: list[str]) -> Items:
    column = _tidied(pl.Series(items.input, words, pl.String).str.normalize("NFC"))
    return replace(items, frame=items.frame[rows].with_columns(column))


def _joined(rankings: Sequence[Ranking], separators: Sequence[str], top: int) -> Ranking:
    """The likeliest ways to take one answer for each stretch."""
    best, *others = rankings
    for separator, ranking in zip(separators, others, strict=True):
        longer = [(head + separator + tail, p * q) for head, p in best for tail, q in ranking]
        best = sorted(longer, key=lambda entry: -entry[1])[:top]
    return best


def _inserted(characters: str, answer: str, head: str, tail: str) -> str:
    def misfit(at: int) -> int:
        return Levenshtein.distance(head, answer[:at]) + Levenshtein.distance(tail, answer[at:])

    best = min(range(len(answer) + 1), key=misfit)
    return answer[:best] + characters + answer[best:]


def _cut(answer: str, separators: Sequence[str]) -> tuple[list[str], bool]:
    """The pieces of an answer between its word's separators, and whether it has all of these."""
    pieces, complete = [], True
    for separator in separators:
        piece, found, answer = answer.partition(separator)
        pieces.append(piece)
        complete &= bool(found)
    return [*pieces, answer], complete
