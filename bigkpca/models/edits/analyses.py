"""The many edits that turn one word into its form."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from bigkpca.models.edits.changes import Change
from bigkpca.models.edits.coding import (
    CUT_PREFIX,
    END,
    FIRST_VOWEL,
    LAST_MATCH,
    LAST_VOWEL,
    ONSET,
    START,
    VOWEL,
    as_symbols,
)
from bigkpca.strings.alignment import best_blocks

Block = tuple[int, int, int]
"""Where a shared stretch starts in the word, where it starts in the form, and its length."""
Choices = list[tuple[Change, ...]]
"""The different ways to state what happens in one slot."""
Gap = tuple[int, str, str]
"""A place in the word, with the old and the new text there."""

# So much of an ending's old and new text may instead be a change in the stem's last symbols.
_STEM_OLD, _STEM_NEW = 2, 3


@dataclass(frozen=True)
class Pair:
    """A word and its form, as `as_strings` spells them. `anchors` and `pieces` are the word's, as in `Stems`."""

    word: str
    form: str
    anchors: list[int]
    pieces: list[str]

    def analyses(self, vowel_flags: np.ndarray) -> Iterator[tuple[Choices, Choices, Choices]]:
        """Yield ways to cut the pair into three slots. Any choice in each slot gives an edit that makes the form."""
        word, form = self.word, self.form
        for blocks in alignments(word, form, vowel_flags):
            gaps = [(i + n, word[i + n : p], form[j + n : q]) for (i, j, n), (p, q, _) in pairwise(blocks)]
            cut, (i, j, length) = word[: blocks[0][0]], blocks[-1]
            old, new = word[i + length :], form[j + length :]
            prefix, suffix = self._at_edge(START, cut, form[: blocks[0][1]]), self._at_edge(END, old, new)
            if cut and cut in new:
                suffix.append(((END, 0, old, chr(CUT_PREFIX).join(new.rsplit(cut, 1))),))
            yield prefix, self._inside(gaps), suffix
            for a, b in product(range(min(len(old), _STEM_OLD) + 1), range(min(len(new), _STEM_NEW) + 1)):
                if (a or b) and (old[a:] or new[b:]):
                    stem_end = i + length, old[:a], new[:b]
                    yield prefix, self._inside([*gaps, stem_end]), self._at_edge(END, old[a:], new[b:])

    def _at_edge(self, anchor: int, old: str, new: str) -> Choices:
        return [((anchor, 0, old, text),) for text in self._spellings(new)] if old or new else [()]

    def _inside(self, gaps: list[Gap]) -> Choices:
        """State the changes inside the stem, once from each anchor that can place them."""
        if not gaps:
            return [()]
        placings = [[(END, len(self.word) - at - len(old)) for at, old, _ in gaps]]
        anchors = (anchor for anchor in (START, FIRST_VOWEL, LAST_VOWEL) if self.anchors[anchor] >= 0)
        placings += [[(anchor, at - self.anchors[anchor]) for at, _, _ in gaps] for anchor in anchors]
        if all(old and self.word.rfind(old) == at for at, old, _ in gaps):
            placings.insert(0, [(LAST_MATCH, 0)] * len(gaps))
        if len(gaps) == 1:
            _, old, new = gaps[0]
            return [((*places[0], old, text),) for text in self._spellings(new) for places in placings]
        return [tuple((*place, *gap[1:]) for place, gap in zip(places, gaps, strict=True)) for places in placings]

    def _spellings(self, new: str) -> list[str]:
        """List the text itself, and variants in which a placeholder copies a piece of the word (reduplication)."""
        copies = [
            new.replace(piece, chr(number), 1) for number, piece in enumerate(self.pieces) if piece and piece in new
        ]
        onset, vowel = self.pieces[ONSET], self.pieces[VOWEL]
        if onset and onset in new and vowel in new:
            # An infix can separate a copied onset from its vowel.
            copies.append(chr(VOWEL).join(new.replace(onset, chr(ONSET), 1).rsplit(vowel, 1)))
        return [new, *copies]


def alignments(word: str, form: str, vowel_flags: np.ndarray) -> list[list[Block]]:
    """List the best alignment, and those that lack a few of its blocks at either end."""
    if form.startswith(word):
        return [[(0, 0, len(word))]]
    blocks = [(i, j, length) for i, j, length in best_blocks(as_symbols(word), as_symbols(form), vowel_flags).tolist()]
    if not blocks:
        return [[(0, 0, 0)]]
    count, longest = len(blocks), max(range(len(blocks)), key=lambda number: blocks[number][2])
    starts = sorted({0, min(1, longest), longest})
    stops = sorted({max(stop, longest + 1) for stop in (0, count - 2, count - 1, count)})
    return [blocks[start:stop] for start in starts for stop in stops]
