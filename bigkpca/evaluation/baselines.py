"""Three simple predictors that every result should beat."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from rapidfuzz.distance import Prefix

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.kernels.grams import Ngram
from bigkpca.kernels.items import Items
from bigkpca.lexicon.blocks import Blocks, detached
from bigkpca.models.base.rules import Rules
from bigkpca.preprocessing.columns import ROW

BASELINES = ("majority class", "longest suffix", "exemplar model")
_MAX_VOTERS = 2000  # If more words share an ending, they are sampled evenly.
_NEIGHBOURS = 32  # Further exemplars weigh next to nothing.
_EXEMPLAR_KERNEL = Ngram(3)
MAX_EXEMPLARS = 500_000
"""The baselines hold about so many training rows at most."""


def baseline_answers(
    training: Blocks, asked: Items, few: int, target: str, given: Sequence[str], rules: Rules
) -> list[list[str]]:
    """Answer the `asked` words by each of `BASELINES`. The exemplar model answers only the first `few`.

    Of more than `MAX_EXEMPLARS` training rows, a sample gives the majority, and the other two baselines hold only the
    rows that are nearest to some asked word.
    """

    def baselines_of(frame: pl.DataFrame) -> Baselines:
        return Baselines(replace(asked, frame=frame), frame[target].to_list(), _contexts(frame, given), rules)

    training = training.select(asked.input, target, *given)
    contexts, some = _contexts(asked.frame, given), asked.take(slice(few))
    questions = list(zip(asked.texts(), contexts.tolist(), strict=True))
    baselines = baselines_of(training.spread(MAX_EXEMPLARS))
    majority = [baselines.majority(*question) for question in questions]
    if len(training) > MAX_EXEMPLARS:
        del baselines
        rows = np.union1d(_nearest_by_ending(training, asked, given), _nearest_by_ngrams(training, some, given))
        baselines = baselines_of(training.take(rows))
    suffix = [baselines.longest_suffix(*question) for question in questions]
    return [majority, suffix, baselines.exemplar_model(some, contexts[:few])]


class Baselines:
    """Predictors that vote among the rules of training rows.

    A `context` numbers a row's `given` values. Only the rows of a word's own context vote, or all if there are none.
    """

    def __init__(self, training: Items, answers: list[str], contexts: np.ndarray, rules: Rules) -> None:
        self._training, self._contexts, self._rules = training, contexts, rules
        words = training.texts()
        self._rule = cache(lambda row: rules.of(words[row], answers[row]))
        self._backwards = [word[::-1] for word in words]
        self._sorted = cache(self._sort)
        self._votes = cache(self._count)

    def majority(self, word: str, context: int) -> str:
        """Apply the commonest rule that fits the word."""
        return self._first_applicable(self._votes(context, ""), word) or ""

    def longest_suffix(self, word: str, context: int) -> str:
        """Apply the commonest fitting rule among the words that share the longest ending with this one."""
        keys, backwards = self._sorted(context)[0], word[::-1]
        at = bisect_left(keys, backwards)
        shared = max(Prefix.similarity(backwards, key) for key in keys[max(0, at - 1) : at + 1])
        for length in range(shared, -1, -1):
            if answer := self._first_applicable(self._votes(context, backwards[:length]), word):
                return answer
        return ""

    def exemplar_model(self, items: Items, contexts: np.ndarray) -> list[str]:
        """Let exemplars vote with exp(−d²), for the distance d of n-gram counts: Buch (2011), equations 2.3 to 2.6."""
        distances, rows = _nearest(items, contexts, self._training, self._contexts)
        answers = []
        for word, near, exemplars in zip(items.texts(), distances, rows.tolist(), strict=True):
            votes: dict[Hashable, float] = defaultdict(float)
            for similarity, row in zip(np.exp(near.min() - near), exemplars, strict=True):
                votes[self._rule(row)] += similarity
            answers.append(self._first_applicable(sorted(votes, key=lambda rule: -votes[rule]), word) or "")
        return answers

    def _sort(self, context: int) -> tuple[list[str], list[int]]:
        """Sort a context's rows by their reversed words, and return those words and the rows."""
        rows = np.flatnonzero(self._contexts == np.uint64(context)).tolist() or list(range(len(self._contexts)))
        rows.sort(key=self._backwards.__getitem__)
        return [self._backwards[row] for row in rows], rows

    def _count(self, context: int, ending: str) -> list[Hashable]:
        """Rank the rules of a context's words that have this reversed ending, the commonest first."""
        keys, rows = self._sorted(context)
        start, stop = bisect_left(keys, ending), bisect_left(keys, ending + "\U0010ffff")
        voters = rows[start : stop : 1 + (stop - start) // _MAX_VOTERS]
        return [rule for rule, _ in Counter(map(self._rule, voters)).most_common()]

    def _first_applicable(self, rules: Iterable[Hashable], word: str) -> str | None:
        return next(filter(None, (self._rules.apply(rule, word) for rule in rules)), None)


def _contexts(frame: pl.DataFrame, given: Sequence[str]) -> np.ndarray:
    """Give equal numbers to the rows with equal `given` values, (n_rows,)."""
    return Blocks.of(frame).hashes(*given) if given else np.zeros(len(frame), np.uint64)


def _nearest_by_ending(training: Blocks, asked: Items, given: Sequence[str]) -> np.ndarray:
    """List the training rows that stand next to an asked word, when all are sorted by context and then by ending."""
    key = pl.concat_str(*given, pl.col(asked.input).str.reverse(), separator="\t").alias("key")
    questions, reach = asked.frame.select(key).to_series(), max(MAX_EXEMPLARS // (2 * len(asked)), 1)
    kept = pl.DataFrame(schema={"key": pl.String, ROW: pl.Int64})
    for start in range(0, len(training), MAX_EXEMPLARS):
        stop_if_abandoned()
        new = training.read(slice(start, start + MAX_EXEMPLARS)).select(
            key, (start + pl.int_range(pl.len())).alias(ROW)
        )
        both = pl.concat([kept, new], rechunk=True).sort("key", maintain_order=True)
        places = both["key"].search_sorted(questions).to_numpy()[:, None] + np.arange(-reach, reach)
        kept = detached(both[np.unique(places.clip(0, len(both) - 1))])
    return kept[ROW].to_numpy()


def _nearest_by_ngrams(training: Blocks, asked: Items, given: Sequence[str]) -> np.ndarray:
    """List the training rows that the exemplar model consults for some asked word."""
    contexts, found = _contexts(asked.frame, given), []
    for span, frame in zip(training.spans, training, strict=True):
        distances, rows = _nearest(asked, contexts, replace(asked, frame=frame), _contexts(frame, given))
        found.append((distances, rows + span.start))
        found = [_smallest(*map(np.hstack, zip(*found, strict=True)))]
    return found[0][1].ravel()


def _nearest(
    items: Items, contexts: np.ndarray, training: Items, training_contexts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the nearest training rows, (n_items, n_neighbours), by squared distance less the item's own norm."""
    encoded, found = _EXEMPLAR_KERNEL.encode(items), []
    for start in range(0, len(training), 4096):
        stop_if_abandoned()
        panel = slice(start, start + 4096)
        others = _EXEMPLAR_KERNEL.encode(training.take(panel))
        distances = _EXEMPLAR_KERNEL.diagonal(others) - 2 * _EXEMPLAR_KERNEL.tile(encoded, others, np.float32)
        distances += 1e9 * (contexts[:, None] != training_contexts[panel])
        found.append(_smallest(distances, np.broadcast_to(start + np.arange(distances.shape[1]), distances.shape)))
    return _smallest(*map(np.hstack, zip(*found, strict=True)))


def _smallest(distances: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.argpartition(distances, min(_NEIGHBOURS, distances.shape[1]) - 1, axis=1)[:, :_NEIGHBOURS]
    return np.take_along_axis(distances, kept, 1), np.take_along_axis(rows, kept, 1)
