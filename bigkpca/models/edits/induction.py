"""Giving each training pair the edit whose options the other pairs support best."""

from array import array
from collections import defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np

from bigkpca.jit import allocating, compiled
from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.models.edits.analyses import Pair
from bigkpca.models.edits.changes import INNER, NO_CHANGE, Option, Options, equal, spell
from bigkpca.models.edits.coding import Stems, as_strings, vowel_flags
from bigkpca.models.edits.pools import commonest_edits

_SAMPLE, _LARGE_LEXICON = 4000, 10_000
_MIN_USES = 4  # An edit that a sample uses so often is tried on the other pairs before they are analysed.
_ROUNDS = 3
_DISCOUNT = 0.9  # This is taken off each count, so that a pair's own use of an option hardly supports it.
_INNER_WEIGHT = 0.4  # Inner changes are rarer than affixes by nature, and should not lose for it.


def induce_edits(
    words: Words, forms: Words, groups: np.ndarray, progress: Callable[[float], None]
) -> tuple[list[Option], np.ndarray]:
    """Return the options in use, and each pair's edit as three of their numbers, (n_pairs, 3).

    `groups` numbers the pairs' `given` values. Analysing is slow, so it goes by samples. Each sample is drawn from the
    pairs that no common edit of the earlier samples explains.
    """
    analyses, stems = _Analyses(words, forms, groups), Stems.of(words)
    rest = np.random.default_rng(0).permutation(len(words))
    size = _SAMPLE if len(words) < _LARGE_LEXICON else _SAMPLE // 4
    explained, spelt = rest[:0], (forms.symbols, forms.offsets)
    while True:
        sample, rest = rest[:size], np.concatenate([rest[size:], explained])
        analyses.analyse(sample, lambda share: progress(0.5))
        if not len(rest):
            break
        options = Options.of(list(analyses.numbers))
        offsets, common = commonest_edits(groups[analyses.rows], analyses.choose(), groups.max() + 1, _MIN_USES)
        found, form = np.full(len(rest), -1), np.empty(options.longest_forms(stems).max(), np.int32)
        _first_that_fits(options, (offsets, common), stems, spelt, groups, rest, form, found)
        explained, fitting, rest = rest[found >= 0], common[found[found >= 0]], rest[found < 0]
        if len(rest) <= size:
            analyses.analyse(rest, lambda share: progress((1 + share) / 2))
            analyses.assign(explained, fitting)
            break
        size = max(size, len(rest) // 4)
    edits = np.empty((len(words), 3), np.int64)
    edits[analyses.rows] = analyses.choose()
    used, options_met = np.union1d(range(len(NO_CHANGE)), edits), list(analyses.numbers)
    return [options_met[number] for number in used], np.searchsorted(used, edits)


class _Analyses:
    """The analyses of `rows`, flat: each row has some, each of them three slots, and each slot some options."""

    def __init__(self, words: Words, forms: Words, groups: np.ndarray) -> None:
        self._words, self._forms, self._groups = words, forms, groups
        self.numbers: dict[Option, int] = defaultdict(count(len(NO_CHANGE)).__next__)
        self.numbers.update((option, number) for number, option in enumerate(NO_CHANGE))
        self.rows = np.zeros(0, np.int64)
        self._analyses_per_row, self._options_per_slot, self._options = array("i"), array("i"), array("i")

    def analyse(self, rows: np.ndarray, progress: Callable[[float], None]) -> None:
        flags, words, numbers = vowel_flags(self._forms.alphabet), self._words.take(rows), self.numbers
        stems, forms = Stems.of(words), as_strings(self._forms.take(rows))
        for at, word in enumerate(as_strings(words)):
            if at % 256 == 0:
                progress(at / len(rows))
            pieces = [word[start:stop] for start, stop in stems.pieces[at].tolist()]
            analyses = list(Pair(word, forms[at], stems.anchors[at].tolist(), pieces).analyses(flags))
            self._analyses_per_row.append(len(analyses))
            for analysis in analyses:
                self._options_per_slot.extend(map(len, analysis))
                self._options.extend([numbers[slot, way] for slot, ways in enumerate(analysis) for way in ways])
        self.rows = np.concatenate([self.rows, rows])

    def assign(self, rows: np.ndarray, edits: np.ndarray) -> None:
        """Add rows that have one edit each, (n_rows, 3)."""
        self._analyses_per_row.extend([1] * len(rows))
        self._options_per_slot.extend([1] * edits.size)
        self._options.extend(edits.ravel().tolist())
        self.rows = np.concatenate([self.rows, rows])

    def choose(self) -> np.ndarray:
        """Choose an edit for each of `rows` by hard expectation maximisation, (n_rows, 3).

        At first a row counts towards all its options. In each round it then takes the analysis whose options are the
        most frequent, and counts towards those alone.
        """
        options = np.array(self._options, np.int64)
        slot_offsets, row_offsets = offsets_of(self._options_per_slot), offsets_of(self._analyses_per_row)
        rows = np.repeat(np.arange(len(self.rows)), np.diff(slot_offsets[3 * row_offsets]))
        inside = np.repeat(np.arange(len(self._options_per_slot)) % 3 == INNER, self._options_per_slot)
        groups = self._groups[self.rows]
        in_group = np.unique(groups[rows] * len(self.numbers) + options, return_inverse=True)[1]
        group_sizes = np.bincount(groups)[groups[rows]]
        chosen = np.unique(rows * len(self.numbers) + options, return_index=True)[1]

        def share(keys: np.ndarray, total: np.ndarray | int) -> np.ndarray:
            return np.maximum(np.bincount(keys[chosen], minlength=keys.max() + 1) - _DISCOUNT, 0)[keys] / total + 1e-9

        for _ in range(_ROUNDS):
            # An affix belongs to its `given` values, but a change in the stem recurs across them.
            overall, within = share(options, len(self.rows)), share(in_group, group_sizes)
            support = np.where(inside, _INNER_WEIGHT * np.log(overall), np.log((overall + within) / 2))
            chosen = best_supported(support, slot_offsets, row_offsets)
        return options[chosen].reshape(-1, 3)


@allocating
def best_supported(support: np.ndarray, slot_offsets: np.ndarray, row_offsets: np.ndarray) -> np.ndarray:
    """Find the places in `support` of the three options of each row's best analysis. The first wins a tie."""
    chosen = np.zeros(3 * (len(row_offsets) - 1), np.int64)
    picks = np.zeros(3, np.int64)
    for row in range(len(row_offsets) - 1):
        best = -np.inf
        for analysis in range(row_offsets[row], row_offsets[row + 1]):
            total = 0.0
            for slot in range(3):
                picks[slot] = slot_offsets[3 * analysis + slot]
                for place in range(picks[slot], slot_offsets[3 * analysis + slot + 1]):
                    if support[place] > support[picks[slot]]:
                        picks[slot] = place
                total += support[picks[slot]]
            if total > best + 1e-9:
                best = total
                for slot in range(3):
                    chosen[3 * row + slot] = picks[slot]
    return chosen


@compiled
def _first_that_fits(
    options: Options,
    common: tuple,
    stems: Stems,
    forms: tuple,
    groups: np.ndarray,
    rows: np.ndarray,
    form: np.ndarray,
    found: np.ndarray,
) -> None:
    """Set `found` to the first common edit of each row's group that makes the row's form, where there is one."""
    (edit_offsets, edits), (symbols, offsets) = common, forms
    for at, row in enumerate(rows):
        for number in range(edit_offsets[groups[row]], edit_offsets[groups[row] + 1]):
            size = spell(options, (edits[number, 0], edits[number, 1], edits[number, 2]), stems, row, form)
            if size >= 0 and equal(form[:size], symbols[offsets[row] : offsets[row + 1]]):
                found[at] = number
                break
