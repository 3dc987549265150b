"""Aligning a word with its form by dynamic programming, as the blocks of symbols that they share."""

import numpy as np

from bigkpca.jit import compiled

# Stems keep their consonants more often than their vowels, and a lone shared vowel is a coincidence.
_VOWEL_GAIN, _CONSONANT_GAIN, _BLOCK_COST = 3, 6, 3


def best_blocks(word: np.ndarray, form: np.ndarray, vowel_flags: np.ndarray) -> np.ndarray:
    """Find the shared blocks with the greatest sum of their symbols' gains, less a cost for each block.

    Each row of the result (n_blocks, 3) has a block's start in the word, its start in the form, and its length.
    `vowel_flags` (n_symbols,) marks the vowels of the alphabet.
    """
    sums, blocks = alignment_buffers(max(len(word), len(form)))
    return blocks[: list_blocks(word, form, vowel_flags, sums, blocks)]


def alignment_buffers(longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Allocate the `sums` and `blocks` of `list_blocks`, for texts of up to so many symbols."""
    return np.empty((2, longest + 1, longest + 1), np.int64), np.empty((longest, 3), np.int64)


@compiled
def list_blocks(
    word: np.ndarray, form: np.ndarray, vowel_flags: np.ndarray, sums: np.ndarray, blocks: np.ndarray
) -> int:
    """Write `best_blocks` into `blocks`, and return their number."""
    # `best[i, j]` is the greatest sum for word[i:] and form[j:]. `within[i, j]` is the same if a block whose cost is
    # already paid continues there, or 0 if none can.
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
