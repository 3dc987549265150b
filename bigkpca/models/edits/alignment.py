"""Which stretches of a word survive in its form."""

from collections.abc import Iterator

import numpy as np

from bigkpca.jit import compiled
from bigkpca.models.edits.coding import as_symbols

Block = tuple[int, int, int]
"""Where a shared stretch starts in the word, where it starts in the form, and its length."""

# Stems keep their consonants more often than their vowels, and a lone shared vowel is chance.
_VOWEL_GAIN, _CONSONANT_GAIN, _BLOCK_COST = 3, 6, 3
_FURTHEST_SLIDE = 8


def alignments(word: str, form: str, vowel_flags: np.ndarray) -> list[list[Block]]:
    """The best blocks, less up to two at either end, and each of these with one gap slid to the left or right."""
    if form.startswith(word):
        return [[(0, 0, len(word))]]
    blocks = [(i, j, length) for i, j, length in best_blocks(as_symbols(word), as_symbols(form), vowel_flags).tolist()]
    if not blocks:
        return [[(0, 0, 0)]]
    count, longest = len(blocks), max(range(len(blocks)), key=lambda number: blocks[number][2])
    starts = sorted({0, min(1, longest), longest})
    stops = sorted({max(stop, longest + 1) for stop in (0, count - 2, count - 1, count)})
    runs = [blocks[start:stop] for start in starts for stop in stops]
    return runs + [slid for run in runs for slid in _slides(word, form, run)]


def _slides(word: str, form: str, run: list[Block]) -> Iterator[list[Block]]:
    for gap in range(len(run) - 1):
        (i, j, left), (p, q, right) = run[gap : gap + 2]
        for shifts in (range(-1, -min(left, _FURTHEST_SLIDE), -1), range(1, min(right, _FURTHEST_SLIDE))):
            for shift in shifts:
                gained = (p + shift, q + shift) if shift < 0 else (i + left + shift - 1, j + left + shift - 1)
                if word[gained[0]] != form[gained[1]]:
                    break
                yield [*run[:gap], (i, j, left + shift), (p + shift, q + shift, right - shift), *run[gap + 2 :]]


def best_blocks(word: np.ndarray, form: np.ndarray, vowel_flags: np.ndarray) -> np.ndarray:
    """The blocks (n_blocks, 3), in order, with the greatest sum of their symbols' gains less their costs."""
    sums, blocks = alignment_room(max(len(word), len(form)))
    return blocks[: list_blocks(word, form, vowel_flags, sums, blocks)]


def alignment_room(longest: int) -> tuple[np.ndarray, np.ndarray]:
    """The `sums` and `blocks` of `list_blocks`, for texts of up to so many symbols."""
    return np.empty((2, longest + 1, longest + 1), np.int64), np.empty((longest, 3), np.int64)


@compiled
def list_blocks(
    word: np.ndarray, form: np.ndarray, vowel_flags: np.ndarray, sums: np.ndarray, blocks: np.ndarray
) -> int:
    """Write `best_blocks` into `blocks`, and return their number."""
    # `within` is as `best`, given that a block that is already paid for goes on here. It is 0 where none can.
    best, within = sums[0], sums[1]
    for j in range(len(form) + 1):
        best[len(word), j] = within[len(word), j] = 0
    for i in range(len(word) - 1, -1, -1):
        gain = _VOWEL_GAIN if vowel_flags[word[i]] else _CONSONANT_GAIN
        best[i, len(form)] = within[i, len(form)] = 0
        for j in range(len(form) - 1, -1, -1):
            within[i, j] = gain + max(within[i + 1, j + 1], best[i + 1, j + 1]) if word[i] == form[j] else 0
            best[i, j] = max(within[i, j] - _BLOCK_COST, best[i + 1, j], best[i, j + 1])
    count, i, j = 0, 0, 0
    while best[i, j] > 0:
        if best[i, j] == within[i, j] - _BLOCK_COST:
            length = 1
            while within[i + length, j + length] >= max(best[i + length, j + length], 1):
                length += 1
            blocks[count, 0], blocks[count, 1], blocks[count, 2] = i, j, length
            count, i, j = count + 1, i + length, j + length
        elif best[i, j] == best[i, j + 1]:
            j += 1
        else:
            i += 1
    return count
