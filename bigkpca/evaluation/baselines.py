"""Three simple predictors that every result should beat."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from rapidfuzz.distance import Prefix

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.kernels.items import Items
from bigkpca.lexicon.blocks import Blocks, detached, shuffled_rows
from bigkpca.models.base.rules import Rules
from bigkpca.models.exemplars.model import Exemplars
from bigkpca.preprocessing.columns import ROW

BASELINES = ("majority class", "longest suffix", "exemplar model")
_MAX_VOTERS = 2000  # If more words share an ending, they are sampled evenly.
_EXEMPLAR_ROWS = 40_000
MAX_EXEMPLARS = 500_000
"""The baselines hold about so many training rows at most."""


def baseline_answers(
    training: Blocks, asked: Items, few: int, target: str, given: Sequence[str], rules: Rules
) -> list[list[str]]:
    """Answer the `asked` words by each of `BASELINES`. The exemplar model answers only the first `few`.

    Of more than `MAX_EXEMPLARS` training rows, a sample gives the majority, and the longest suffix is sought among the
    rows that are nearest to some asked word.
    """

    def baselines_of(frame: pl.DataFrame) -> Baselines:
        return Baselines(replace(asked, frame=frame), frame[target].to_list(), _contexts(frame, given), rules)

    training = training.select(asked.input, target, *given)
    contexts = _contexts(asked.frame, given)
    questions = list(zip(asked.texts(), contexts.tolist(), strict=True))
    baselines = baselines_of(training.spread(MAX_EXEMPLARS))
    majority = [baselines.majority(*question) for question in questions]
    if len(training) > MAX_EXEMPLARS:
        del baselines
        rows = _nearest_by_ending(training, asked, given, MAX_EXEMPLARS)
        baselines = baselines_of(training.take(rows))
    suffix = [baselines.longest_suffix(*question) for question in questions]
    return [majority, suffix, _exemplar_answers(training, asked.take(slice(few)), target, given, rules)]


def _exemplar_answers(training: Blocks, asked: Items, target: str, given: Sequence[str], rules: Rules) -> list[str]:
    """Fit the exemplar model, and let it answer.

    In a large lexicon, the rows that end most like some asked word vote for themselves, and a sample for all others.
    """
    strengths = np.ones(len(training), np.float32)
    if len(training) > 2 * _EXEMPLAR_ROWS:
        strengths[:] = 0
        strengths[shuffled_rows(len(training))[:_EXEMPLAR_ROWS]] = len(training) / _EXEMPLAR_ROWS
        strengths[_nearest_by_ending(training, asked, given, _EXEMPLAR_ROWS)] = 1
    items = replace(asked, frame=training.take(rows := np.flatnonzero(strengths)))
    exemplars = Exemplars(items, items.texts(target), strengths[rows], given, rules)
    return [next(votes, ("", 0.0))[0] for votes in exemplars.votes(asked, exemplars.fit())]


class Baselines:
    """Predictors that vote among the rules of training rows.

    A `context` numbers a row's `given` values. Only the rows of a word's own context vote, or all if there are none.
    """

    def __init__(self, training: Items, answers: list[str], contexts: np.ndarray, rules: Rules) -> None:
        self._contexts, self._rules = contexts, rules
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


def _nearest_by_ending(training: Blocks, asked: Items, given: Sequence[str], count: int) -> np.ndarray:
    """List about `count` training rows that stand next to an asked word, when all are sorted by context and ending."""
    key = pl.concat_str(*given, pl.col(asked.input).str.reverse(), separator="\t").alias("key")
    questions, reach = asked.frame.select(key).to_series(), max(count // (2 * len(asked)), 1)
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
