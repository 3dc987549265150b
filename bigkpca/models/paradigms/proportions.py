"""Solving the proportion a : b = word : ?, with the alignment that edits use."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import inlined, inner
from bigkpca.strings.alignment import list_blocks

FROM_END, LAST_MATCH, FROM_START, FIRST_WORD = PLACINGS = range(4)
"""Where a change inside `a` falls in the word. With the last, the word is a phrase whose other words stay."""
INNER, OLD, NEW = range(3)
"""What `solve` counts: the changes inside the word, and the symbols that go and come."""
_STEM = 2  # So long a shared beginning needs no aligning.


class Slate(NamedTuple):
    """What `solve` writes on: the answer's `form`, its `counts` (3,), and an `alignment_buffers`."""

    form: np.ndarray
    counts: np.ndarray
    sums: np.ndarray
    blocks: np.ndarray


@inlined
def shared_start(a: np.ndarray, b: np.ndarray) -> int:
    length = 0
    while length < min(len(a), len(b)) and a[length] == b[length]:
        length += 1
    return length


@inlined
def shared_end(a: np.ndarray, b: np.ndarray) -> int:
    length = 0
    while length < min(len(a), len(b)) and a[len(a) - 1 - length] == b[len(b) - 1 - length]:
        length += 1
    return length


@inlined
def _append(form: np.ndarray, size: int, text: np.ndarray, start: int, stop: int) -> int:
    for at in range(start, stop):
        form[size + at - start] = text[at]
    return size + stop - start


@inlined
def _find(text: np.ndarray, symbol: int, start: int) -> int:
    while start < len(text) and text[start] != symbol:
        start += 1
    return start


@inlined
def _holds(word: np.ndarray, at: int, a: np.ndarray, start: int, stop: int) -> bool:
    same = at >= 0 and at + stop - start <= len(word)
    for step in range(stop - start):
        same = same and word[at + step] == a[start + step]
    return same


@inner
def solve(
    a: np.ndarray,
    b: np.ndarray,
    word: np.ndarray,
    space: int,
    vowels: np.ndarray,
    placing: int,
    slate: Slate,
) -> int:
    """Write the answer on the slate and return its length, or -1 if the changes do not fit.

    With a symbol for `space` and any other placing, the three are phrases of as many words, which change one by one.
    """
    form, counts = slate.form, slate.counts
    counts[INNER] = counts[OLD] = counts[NEW] = 0
    size = i = j = k = 0
    if placing == FIRST_WORD:
        first = _find(word, space, 0)
        size = _change(a, b, word[:first], vowels, LAST_MATCH, slate, 0)
        return size if size < 0 else _append(form, size, word, first, len(word))
    while True:
        p, q, r = len(a), len(b), len(word)
        if space >= 0:
            p, q, r = _find(a, space, i), _find(b, space, j), _find(word, space, k)
        size = _change(a[i:p], b[j:q], word[k:r], vowels, placing, slate, size)
        if size < 0 or r == len(word):
            return size
        form[size] = space
        size, i, j, k = size + 1, p + 1, q + 1, r + 1


@inlined
def _change(
    a: np.ndarray,
    b: np.ndarray,
    word: np.ndarray,
    vowels: np.ndarray,
    placing: int,
    slate: Slate,
    size: int,
) -> int:
    form, counts, stem = slate.form, slate.counts, shared_start(a, b)
    if shared_end(a, word) >= len(a) - stem and (stem > 0 or len(a) == len(word)):
        counts[OLD] += len(a) - stem
        counts[NEW] += len(b) - stem
        return _append(form, _append(form, size, word, 0, len(word) - len(a) + stem), b, stem, len(b))
    if stem >= _STEM and (stem == len(b) or stem + 1 == len(a) == len(b)):
        return -1
    return _aligned(a, b, word, stem if stem >= _STEM else 0, vowels, placing, slate, size)


@inner
def _aligned(
    a: np.ndarray,
    b: np.ndarray,
    word: np.ndarray,
    stem: int,
    vowels: np.ndarray,
    placing: int,
    slate: Slate,
    size: int,
) -> int:
    form, counts = slate.form, slate.counts
    blocks = slate.blocks[: list_blocks(a[stem:], b[stem:], vowels, slate.sums, slate.blocks)]
    i, j, done = stem, stem, 0
    for gap in range(len(blocks) + 1):
        last = gap == len(blocks)
        p, q = (len(a), len(b)) if last else (stem + blocks[gap, 0], stem + blocks[gap, 1])
        at = len(word) - len(a) + i
        if last:
            if i == 0:
                return -1
        elif i == 0:
            at = 0
        else:
            counts[INNER] += 1
            if placing == FROM_START:
                at = i
            elif placing == LAST_MATCH and p > i:
                at = len(word) - (p - i) - (len(a) - stem - blocks[-1, 0] - blocks[-1, 2]) - 1
                while at > done and not _holds(word, at, a, i, p):
                    at -= 1
        if at < done or not _holds(word, at, a, i, p):
            return -1
        size, done = _append(form, _append(form, size, word, done, at), b, j, q), at + p - i
        counts[OLD] += p - i
        counts[NEW] += q - j
        if not last:
            i, j = p + blocks[gap, 2], q + blocks[gap, 2]
    return size
