"""What an edit is, and how it applies to a word.

An edit has an option in each of three slots: the word's start, its inside and its end. An option is a sequence of
changes, each of which replaces some text at an offset from an anchor. Anchors are found in the unedited word.
The edit from "baum" to "bäume" has no change at the start, a → ä at the first vowel, and ∅ → e at the end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bigkpca.jit import inner
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.edits.coding import CUT_PREFIX, END, LAST_MATCH, Stems, as_symbols

PREFIX, INNER, SUFFIX = SLOTS = range(3)

Change = tuple[int, int, str, str]
"""The anchor, the offset, and the old and new texts as `as_strings` spells them. From `END`, offsets count back."""
Option = tuple[int, tuple[Change, ...]]
"""The slot and the changes."""
NO_CHANGE: tuple[Option, ...] = tuple((slot, ()) for slot in SLOTS)
"""Every list of options starts with these, so the edit that changes nothing is (0, 1, 2)."""


class Options(NamedTuple):
    """Option i has `slots[i]` and the rows `offsets[i]` to `offsets[i + 1]` of `changes` (n_changes, 5).

    A row has the anchor, the offset, and where in `text` the old text starts, the new text starts, and it stops.
    """

    slots: np.ndarray
    offsets: np.ndarray
    changes: np.ndarray
    text: np.ndarray

    @classmethod
    def of(cls, options: Sequence[Option]) -> "Options":
        changes = [change for _, some in options for change in some]
        texts = [text for change in changes for text in change[2:]]
        bounds = offsets_of([len(text) for text in texts])
        places = np.array([change[:2] for change in changes], np.int64).reshape(-1, 2)
        return cls(
            np.array([slot for slot, _ in options]),
            offsets_of([len(some) for _, some in options]),
            np.column_stack([places, bounds[:-1:2], bounds[1::2], bounds[2::2]]),
            as_symbols("".join(texts)),
        )

    def longest_forms(self, stems: Stems) -> np.ndarray:
        """Bound the length of what any edit makes of each word, (n_words,)."""
        new, copies = offsets_of(self.changes[:, 4] - self.changes[:, 3]), offsets_of(self.text <= CUT_PREFIX)
        copied = offsets_of(copies[self.changes[:, 4]] - copies[self.changes[:, 3]])
        most_new, most_copies = (np.diff(sums[self.offsets]).max() for sums in (new, copied))
        return np.diff(stems.offsets) * (1 + 3 * most_copies) + 3 * most_new


@inner
def _locate(options: Options, change: int, stems: Stems, row: int) -> int:
    """Find where in the word the change's old text stands, or -1."""
    anchor, offset, old = options.changes[change, 0], options.changes[change, 1], options.changes[change, 2]
    length, first = options.changes[change, 3] - old, stems.offsets[row]
    latest = stems.anchors[row, END] - length
    at = latest - offset if anchor in (END, LAST_MATCH) else stems.anchors[row, anchor] + offset
    while 0 <= at <= latest:
        same = 0
        while same < length and stems.symbols[first + at + same] == options.text[old + same]:
            same += 1
        if same == length:
            break
        at = at - 1 if anchor == LAST_MATCH else -1
    return at if 0 <= at <= latest else -1


@inner
def applicable(options: Options, pool: np.ndarray, stems: Stems, row: int, found: np.ndarray) -> int:
    """List in `found` the pool's options that fit a word, and return their number."""
    count = 0
    for option in pool:
        fits = True
        for change in range(options.offsets[option], options.offsets[option + 1]):
            fits = fits and _locate(options, change, stems, row) >= 0
        found[count] = option
        count += fits
    return count


@inner
def write_new(options: Options, option: int, change: int, stems: Stems, row: int, form: np.ndarray, size: int) -> int:
    """Append a change's new text to `form[:size]` and return the new size. `option` is the edit's prefix option."""
    for symbol in options.text[options.changes[change, 3] : options.changes[change, 4]]:
        if symbol > CUT_PREFIX:
            form[size] = symbol
            size += 1
            continue
        start, stop = 0, 0
        if symbol < CUT_PREFIX:
            start, stop = stems.pieces[row, symbol, 0], stems.pieces[row, symbol, 1]
        elif option != PREFIX:
            stop = options.changes[options.offsets[option], 3] - options.changes[options.offsets[option], 2]
        size = _copy(stems, row, start, stop, form, size)
    return size


@inner
def spell(options: Options, edit: tuple, stems: Stems, row: int, form: np.ndarray) -> int:
    """Write what the edit makes of a word and return its length, or -1 if a change does not fit or two overlap."""
    size, done = 0, 0
    for option in edit:
        for change in range(options.offsets[option], options.offsets[option + 1]):
            at = _locate(options, change, stems, row)
            if at < done:
                return -1
            size = write_new(options, edit[0], change, stems, row, form, _copy(stems, row, done, at, form, size))
            done = at + options.changes[change, 3] - options.changes[change, 2]
    return _copy(stems, row, done, stems.anchors[row, END], form, size)


@inner
def equal(first: np.ndarray, second: np.ndarray) -> bool:
    same = len(first) == len(second)
    for at in range(len(first) * same):
        same &= first[at] == second[at]
    return same


@inner
def _copy(stems: Stems, row: int, start: int, stop: int, form: np.ndarray, size: int) -> int:
    for step in range(stop - start):
        form[size + step] = stems.symbols[stems.offsets[row] + start + step]
    return size + stop - start
