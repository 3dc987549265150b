"""The features of a step. Each is a conjunction of attributes of the input and the output, and perhaps of a tag.

| Attribute | Value |
|---|---|
| `in+0`, `in+1`, `class-1` | The current symbol, the next, and the previous one's class: vowel, consonant or edge. |
| `out-1`, `out-vowel-1`, `act-1` | The last symbol written, the last vowel written, and the last action. |
| `out-mark`, `out-marks` | The last mark of tone, stress or length written, and the set of all so far. |
| `inserted`, `shape` | The text inserted at this position; that written since the last copy, all vowels alike. |
| `change`, `changes` | The actions since the last copy, and all actions so far that were not copies. |
| `vowel+1`, `vowels-after`, `after` | The input's next vowel, and how many vowels and symbols it has left. |
| `first`, `last-2`, `word` | The input's first symbol, its last but one, and all of it. |
"""

from typing import NamedTuple

import numpy as np

WINDOW = 5
ATTRIBUTES = (
    "",
    *(f"in{offset:+}" for offset in range(-WINDOW, WINDOW + 1)),
    *(f"class{offset:+}" for offset in range(-WINDOW, WINDOW + 1)),
    *("out-1", "out-2", "out-3", "out-4", "act-1", "act-2", "act-3", "out-vowel-1", "out-vowel-2"),
    *("out-class-1", "out-class-2", "out-class-3", "out-mark", "out-marks", "inserted", "change", "shape", "changes"),
    *("vowel-2", "vowel-1", "vowel+1", "vowel+2", "vowels-before", "vowels-after", "before", "after"),
    *("first", "second", "last-3", "last-2", "last", "word"),
)
_MAX_PER_TEMPLATE = 8

# Each line is a template of one feature. A star adds its conjunction with each tag, and a second star with each pair.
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
    """The lines above as arrays. `attributes` (n_templates, 8) indexes `ATTRIBUTES`, and is padded with zeros.

    `crossings` counts each line's stars. `local` is 1 for the local features of `ActionSets`, and 0 for the shared.
    """

    attributes: np.ndarray
    crossings: np.ndarray
    local: np.ndarray

    @classmethod
    def of(cls, copying: bool) -> "Templates":
        lines = (_WHEN_COPYING if copying else _WHEN_REWRITING).strip().splitlines()
        attributes = np.zeros((len(lines), _MAX_PER_TEMPLATE), np.int32)
        for row, line in zip(attributes, lines, strict=True):
            names = line.strip("*").split()
            row[: len(names)] = list(map(ATTRIBUTES.index, names))
        local = ["in+0" in line and not (copying and "*" in line) for line in lines]
        return cls(attributes, np.array([line.count("*") for line in lines], np.int32), np.array(local, np.int32))
