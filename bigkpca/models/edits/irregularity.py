"""Cheap measures of how irregular a lexicon is, from which the cost of its edits is planned."""

from collections.abc import Iterator

import polars as pl
from rapidfuzz.distance import Postfix, Prefix

from bigkpca.engine.plan import Plan
from bigkpca.lexicon.table import Table
from bigkpca.models.base.trials import Training
from bigkpca.models.edits.negatives import MAX_NEGATIVES
from bigkpca.models.ranker.answers import Sizes

_STEM = 3  # So many shared symbols are taken to be a stem.


def sizes_of(plan: Plan, training: Training) -> Sizes:
    """Estimate the sizes from the number of distinct changes, which grows with the rows by Heaps' law."""
    changes, size = _changes_and_rows(plan, training)
    count = training.count
    changes = round(changes * (count / size) ** 0.6)
    irregular, negatives = changes / count, min(20 + changes / 8, MAX_NEGATIVES)
    memory = 5 * count * negatives + 150 * negatives * changes
    weights = min(33 + 600 * irregular, 150)
    seconds = 1.9e-8 * weights + 4e-10 * changes
    return Sizes(30 + 2 * changes, negatives, weights, seconds, 6e-6 + 3e-4 * irregular, memory)


def _changes_and_rows(plan: Plan, training: Training) -> tuple[int, int]:
    """Count the distinct changes and the rows. A shard counts its own, since irregular words often rhyme."""
    if training.shard:
        shards, number = training.shard

        def count(lexicon: Table) -> list[tuple[int, int]]:
            owners, pairs = shards.of(lexicon.frame), _pairs(plan, lexicon.frame)
            shares = (pairs.filter(owners == shard) for shard in range(len(shards)))
            return [(len(set(_changes(share))), max(len(share), 1)) for share in shares]

        if counts := plan.estimate(f"endings of {len(shards)} shards from the {shards.edge}", count, usual=None):
            return counts[number]
    return plan.fact("endings", lambda lexicon: len(set(_changes(_pairs(plan, lexicon.frame))))), plan.rows().size


def _pairs(plan: Plan, frame: pl.DataFrame) -> pl.DataFrame:
    return frame[[plan.lexicon_keys.input, str(plan.lexicon_keys.target)]]


def _changes(pairs: pl.DataFrame) -> Iterator[tuple[str, ...]]:
    return map(_change, *pairs)


def _change(word: str, form: str) -> tuple[str, ...]:
    """Find the old and new text before the stem, and the old and new text after it."""
    if (start := Prefix.similarity(word, form)) < _STEM:
        if (end := Postfix.similarity(word, form)) >= _STEM and not start:
            return word[:-end], form[:-end], "", ""
        if (at := form.find(word[:_STEM])) > 0:
            start = Prefix.similarity(word, form[at:])
            return "", form[:at], word[start:], form[at + start :]
    return "", "", word[start:], form[start:]
