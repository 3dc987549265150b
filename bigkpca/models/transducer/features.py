"""The features of a step: conjunctions of facts about the input, the output so far and the `given` tags."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bigkpca.lexicon.words import offsets_of, text_keys
from bigkpca.strings.tags import Notation, flat_tags

REACH = 5
FACTS = (
    "",
    *(f"in{offset:+}" for offset in range(-REACH, REACH + 1)),
    *(f"class{offset:+}" for offset in range(-REACH, REACH + 1)),
    *("out-1", "out-2", "out-3", "out-4", "act-1", "act-2", "act-3", "out-vowel-1", "out-vowel-2"),
    *("out-class-1", "out-class-2", "out-class-3", "out-mark", "out-marks", "inserted", "change", "shape", "changes"),
    *("vowel-2", "vowel-1", "vowel+1", "vowel+2", "vowels-before", "vowels-after", "before", "after"),
    *("first", "second", "last-3", "last-2", "last", "word"),
)
"""`in+0` is the symbol at hand, and a class is vowel, consonant or edge. `inserted` is the text written since the last
move, `change` all actions since the last copy, `shape` those with all vowels alike, and `changes` all but copies.
`out-mark` is the last of `marks_of` written, and `out-marks` their set. `before` and `after` count symbols."""

_MAX_FACTS = 8
MAX_TAGS, _MAX_PAIRED = 40, 10

# Each line is a feature. One star crosses it with each tag and the whole bundle, and two with each pair of tags too.
_WHEN_COPYING = """
act-1 **
change **
change after **
inserted **
in+0 act-1 *
in+0 in+1 act-1 *
in+0 in+1 in+2 *
in+0 in+1 in+2 in+3 *
in-1 in+0 change *
in-1 in+0 in+1 *
in-2 in-1 in+0 *
in-3 in-2 in-1 in+0 change
in-4 in-3 in-2 in-1 in+0 change
after act-1 *
before act-1 *
out-1 act-1 *
out-1 out-2 *
out-1 out-2 out-3 *
out-1 out-2 out-3 out-4
out-vowel-1 inserted *
out-vowel-1 out-1
out-vowel-1 out-vowel-2 out-1
class-1 class+0 class+1 change *
in+0 vowels-after act-1 *
vowels-before class+0 act-1 *
last after change *
last last-2 after change *
last last-2 last-3 after change
first before change *
changes after *
word after change
shape **
shape out-class-1 after *
vowel+1
vowel+1 vowel+2
vowel+1 out-1
vowel+1 shape
vowel+2 out-1
vowel-1 shape
out-vowel-1
out-vowel-2
out-mark out-1
out-class-1 out-class-2 out-class-3 class+0 act-1 *
out-class-1 out-class-2 class+0 class+1
out-class-1 class+0 shape *
"""
_WHEN_REWRITING = """
in+0 inserted *
in+0 in+1 inserted *
in-1 in+0 inserted *
in+0 in+1 in+2 inserted
in-1 in+0 in+1 inserted
in-2 in-1 in+0 inserted
in+0 in+1 in+2 in+3 inserted
in-1 in+0 in+1 in+2 inserted
in-2 in-1 in+0 in+1 inserted
in-3 in-2 in-1 in+0 inserted
in-2 in-1 in+0 in+1 in+2 inserted
in+0 in+1 in+2 in+3 in+4 inserted
in-1 in+0 in+1 in+2 in+3 inserted
in-3 in-2 in-1 in+0 in+1 inserted
in+0 act-1 *
in+0 act-1 act-2
in+0 in+1 act-1
in+0 in+1 in+2 act-1
in+0 out-1 out-2 out-3
in+0 in+2 inserted
in+0 class-1 class+1 class+2 class+3 inserted
in+0 in+1 class+2 class+3 vowels-after inserted
in+0 out-vowel-1 out-vowel-2 vowels-after
in+0 vowel+1 vowel+2 inserted
in+0 vowels-before vowels-after inserted
in+0 last last-2 vowels-after inserted
in+0 out-vowel-1 class+1 class+2 inserted
out-1 out-2
out-1 in+1
vowel-1 vowel-2 class+0 out-1
out-marks vowels-after class+0
out-mark vowels-after vowels-before class+0
out-class-1 out-class-2 out-class-3 class+0 class+1
last last-2 last-3 after class+0 out-marks
first second before class+0
out-marks in+1 in+2 class+0
out-marks out-1 class+0
"""


class Templates(NamedTuple):
    """`facts` (n_templates, most) numbers each one's facts, and ends in zeros. `crossings` counts its stars.

    `own` says whether it weighs the entries of the menu at hand, and not their lanes. See `Menus`.
    """

    facts: np.ndarray
    crossings: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, copying: bool) -> "Templates":
        lines = (_WHEN_COPYING if copying else _WHEN_REWRITING).strip().splitlines()
        facts = np.zeros((len(lines), _MAX_FACTS), np.int32)
        for row, line in zip(facts, lines, strict=True):
            names = line.strip("*").split()
            row[: len(names)] = list(map(FACTS.index, names))
        own = ["in+0" in line and not (copying and "*" in line) for line in lines]
        return cls(facts, np.array([line.count("*") for line in lines], np.int32), np.array(own, np.int32))


def tags_of(cells: Sequence[str], notations: Sequence[Notation]) -> tuple[list[str], list[str]]:
    """The tags of one row's `given` cells, with each cell and the whole, and then the pairs. Columns are numbered.

    `NOM(3,PL)` is a tag, and so are its parts `NOM(3)`, `NOM(PL)` and `NOM`.
    """
    tags, parts = [], []
    for column, (cell, notation) in enumerate(zip(cells, notations, strict=True)):
        own, inner = flat_tags(cell) if notation.flat else (notation.ordered_tags(cell), notation.features(cell))
        tags += [f"{column}={tag}" for tag in own]
        parts += [f"{column}={tag}" for tag in inner]
    whole = [f"{column}={cell}" for column, cell in enumerate(cells)]
    single = dict.fromkeys([*[" & ".join(whole)] * bool(cells), *whole, *tags, *parts])
    pairs = map(" & ".join, combinations(sorted(list(dict.fromkeys(tags))[:_MAX_PAIRED]), 2))
    return list(single)[:MAX_TAGS], [pair for pair in pairs if pair not in single]


class Tags(NamedTuple):
    """Row i has the bundle b = `bundles[i]`. Its `keys` start at `offsets[3 b]`: that of no tag, tags and pairs."""

    bundles: np.ndarray
    keys: np.ndarray
    offsets: np.ndarray

    @property
    def whole(self) -> np.ndarray:
        """The key of each row's whole bundle, (n_rows,)."""
        return self.keys[self.offsets[3 * self.bundles + 1] - (np.diff(self.offsets)[3 * self.bundles + 1] == 0)]

    @classmethod
    def of(cls, rows: Sequence[tuple[str, ...]], notations: Sequence[Notation]) -> "Tags":
        numbers: dict[tuple[str, ...], int] = {}
        bundles = np.array([numbers.setdefault(cells, len(numbers)) for cells in rows], np.int64)
        groups = [group for cells in numbers for group in ([""], *tags_of(cells, notations))]
        names: dict[str, int] = {}
        flat = np.array([names.setdefault(name, len(names)) for group in groups for name in group], np.int64)
        return cls(bundles, text_keys(names)[flat], offsets_of(list(map(len, groups))))
