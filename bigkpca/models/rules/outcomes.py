"""The edits or classes that are common in a group of rows, each with the rows that can take it and those that do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from bigkpca.jit import compiled
from bigkpca.lexicon.blocks import shuffled_rows
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import pieces_of
from bigkpca.models.edits.changes import INNER, SUFFIX, Option, Options, equal, spell
from bigkpca.models.edits.coding import END, Stems, as_strings, split_pairs
from bigkpca.models.edits.induction import induce_edits
from bigkpca.models.edits.pools import commonest_edits
from bigkpca.models.rules.notation import schema

_INDUCED_ROWS = 100_000  # A larger lexicon's common edits are all in a sample of this size.
_KEPT_SHARE = 0.9
_MIN_ROWS, _MIN_SHARE = 2, 0.0005  # What fewer of a group's rows have is an exception, and no rule.

Edit = list[Option]
"""An option for each slot."""


class Outcome(NamedTuple):
    """An edit or a class. `fits` marks the group's rows that can take it, and `hits` those that do."""

    name: str
    fits: np.ndarray
    hits: np.ndarray


def _least(rows: np.ndarray) -> float:
    return max(_MIN_ROWS, _MIN_SHARE * len(rows))


def class_outcomes(classes: pl.Series, separator: str | None, rows: np.ndarray) -> Iterator[Outcome]:
    """Yield the classes of some rows, the commonest first. With a `separator`, a row counts for each of its classes."""
    table = pieces_of(classes.gather(rows), separator).to_frame("name").with_row_index("row")
    members = table.explode("name", empty_as_null=False).group_by("name").agg("row", size=pl.len())
    members = members.filter(pl.col("size") >= _least(rows)).sort("size", "name", descending=[True, False])
    for name, own in zip(members["name"], members["row"], strict=True):
        hits = np.zeros(len(rows), bool)
        hits[own.to_numpy()] = True
        yield Outcome(name, np.ones(len(rows), bool), hits)


class EditOutcomes:
    """The edits that turn words into their forms, induced as the model induces them. `groups` is (n_words,)."""

    def __init__(self, words: list[str], forms: list[str], groups: np.ndarray, spelling: Spelling) -> None:
        self._spelling = spelling
        self.words, self._forms = split_pairs(words, forms, spelling)
        sample = np.sort(shuffled_rows(len(words))[:_INDUCED_ROWS])
        pairs = self.words.take(sample), self._forms.take(sample)
        self._options, edits = induce_edits(*pairs, groups[sample], lambda share: None)
        self._offsets, self._edits = commonest_edits(groups[sample], edits, groups.max() + 1, _MIN_ROWS)

    def of(self, group: int, rows: np.ndarray) -> Iterator[Outcome]:
        """Yield a group's edits, the commonest first, but for those whose forms the commoner ones mostly make too."""
        made = np.zeros(len(rows), bool)
        for outcome in sorted(self._candidates(group, rows), key=lambda outcome: -outcome.hits.sum()):
            if (outcome.hits & ~made).sum() >= max(_least(rows), outcome.hits.sum() / 2):
                made |= outcome.hits
                yield outcome

    def _candidates(self, group: int, rows: np.ndarray) -> Iterator[Outcome]:
        """Yield each induced edit that makes enough new forms, in the plainest statement that keeps nearly all."""
        words, forms, made = self.words.take(rows), self._forms.take(rows), np.zeros(len(rows), bool)
        stems = Stems.of(words)

        def applied(edit: Edit, some: np.ndarray) -> np.ndarray:
            options, found = Options.of(edit), np.zeros((2, len(rows)), bool)
            buffer = np.empty(options.longest_forms(stems).max(), np.int32)
            _apply(options, stems, (forms.symbols, forms.offsets), np.flatnonzero(some), buffer, *found)
            return found

        for numbers in self._edits[self._offsets[group] : self._offsets[group + 1]].tolist():
            induced = [self._options[number] for number in numbers]
            if (new := applied(induced, ~made)[1]).sum() < _least(rows):
                continue
            first, statements = np.flatnonzero(new)[:1], _plainest_first(induced)
            statements[:0] = _spelt_out(statements[0], *as_strings(words.take(first)), *as_strings(forms.take(first)))
            edit = next(edit for edit in statements if applied(edit, new)[1].sum() >= _KEPT_SHARE * new.sum())
            fits, hits = applied(edit, np.ones(len(rows), bool))
            made |= hits
            yield Outcome(schema(edit, words.alphabet, self._spelling), fits, hits)


def _spelt_out(edit: Edit, word: str, form: str) -> list[Edit]:
    """If an edit is a lone suffix, restate it with the symbols that any copy in it has in this one form."""
    prefix, inner, (_, suffix) = edit
    if prefix[1] or inner[1] or not suffix:
        return []
    old = suffix[0][2]
    return [[prefix, inner, (SUFFIX, ((END, 0, old, form[len(word) - len(old) :]),))]]


def _plainest_first(edit: Edit) -> list[Edit]:
    """List an edit, after its restatements in which the last inner changes are part of the ending.

    The model likes to reuse common suffixes, so it may state -um → -en as um → e and an added n.
    """
    prefix, (_, inner), (_, suffix) = edit
    if not inner:
        return [edit]
    joined = (inner[-1], *suffix)
    old, new = "".join(change[2] for change in joined), "".join(change[3] for change in joined)
    return [*_plainest_first([prefix, (INNER, inner[:-1]), (SUFFIX, ((END, 0, old, new),))]), edit]


@compiled
def _apply(
    options: Options,
    stems: Stems,
    forms: tuple,
    rows: np.ndarray,
    buffer: np.ndarray,
    fits: np.ndarray,
    hits: np.ndarray,
) -> None:
    """Note for each of the `rows` whether the edit of these three options `fits` its word, and `hits` its form."""
    symbols, offsets = forms
    for row in rows:
        size = spell(options, (0, 1, 2), stems, row, buffer)
        fits[row] = size >= 0
        hits[row] = size >= 0 and equal(buffer[:size], symbols[offsets[row] : offsets[row + 1]])
