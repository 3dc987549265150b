"""Finding a lexicon's nuclei, and the marks that divide its syllables."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bigkpca.lexicon.words import Words
from bigkpca.models.tagger.labels import Marked

SAMPLE = 50_000
"""Words enough to find what holds throughout a lexicon."""
TOLERANCE = 0.05
"""A rule that a larger share of words break is no rule."""
SLIPS = 0.0005
"""A rule that no larger share of words break is firm."""
_MAX_SYMBOLS = 255
_MAX_BOUNDARIES = 3


@dataclass(frozen=True)
class Syllables:
    """`empty` is the share of words that have a syllable without a nucleus, and `crowded` one with several."""

    nuclei: tuple[str, ...]
    boundaries: tuple[str, ...]
    empty: float
    crowded: float


def common_symbols(words: Words) -> list[str]:
    return [symbol for symbol, _ in Counter(words.counts()).most_common(_MAX_SYMBOLS)]


def find_syllables(sample: Marked) -> Syllables:
    """The boundaries are one common mark, or else all marks: whichever comes nearest to one nucleus a syllable."""
    common = common_symbols(sample.words)
    renumbered = sample.words.over(common)
    words = Words(np.minimum(renumbered.symbols, len(common)), renumbered.offsets, (*common, ""))
    counts = words.count_table().astype(float)
    vowels, covariance = _alternating(words, counts), counts.T @ counts + 0.1 * np.eye(counts.shape[1])

    def divided_by(boundaries: tuple[str, ...]) -> Syllables:
        starts = np.array([any(mark in boundaries for mark in label) for label in sample.labels])[sample.at]
        starts[sample.firsts[1:] - 1] = False
        starts[sample.firsts[:-1]] = True
        syllables = np.add.reduceat(starts, sample.firsts[:-1], dtype=int)
        # A regression of syllable counts on symbol counts corrects the vowels: it finds syllabic consonants, say.
        fitted = vowels + np.linalg.solve(covariance, (syllables - counts @ vowels) @ counts) > 0.5
        fitted[-1] = False
        # Where only stress is marked, a few symbols may fit by chance, but they cannot be most of the vowels.
        fits = (
            sum(_faults(words, starts, fitted)) <= TOLERANCE and 2 * (counts @ fitted).sum() > (counts @ vowels).sum()
        )
        is_nucleus = fitted if fits else vowels
        nuclei = tuple(common[at] for at in np.flatnonzero(is_nucleus))
        return Syllables(nuclei, boundaries, *_faults(words, starts, is_nucleus))

    marks = tuple(dict.fromkeys(mark for label in sample.labels for mark in label))
    choices = dict.fromkeys([*((mark,) for mark in marks[:_MAX_BOUNDARIES]), marks])
    return max(map(divided_by, choices), key=_regularity)


def _regularity(syllables: Syllables) -> tuple[int, int]:
    faults = syllables.empty, syllables.crowded
    return sum(share <= SLIPS for share in faults), sum(share <= TOLERANCE for share in faults)


def _alternating(words: Words, counts: np.ndarray) -> np.ndarray:
    """The vowels, (n_alphabet,), as one side of a split under which neighbouring symbols mostly differ.

    The split is by the signs of the lowest eigenvector of the normalised table of neighbours. The alphabet's last
    symbol stands for all rare ones, and is on neither side.
    """
    size = len(words.alphabet)
    spaced = np.insert(words.symbols, words.offsets, size - 1)
    pairs = np.bincount(spaced[:-1] * size + spaced[1:], minlength=size**2).reshape(size, size)[:-1, :-1]
    pairs = pairs + pairs.T
    np.fill_diagonal(pairs, 0)
    scale = 1 / np.sqrt(pairs.sum(axis=1) + 1)
    vector = np.append(np.linalg.eigh(pairs * scale * scale[:, None])[1][:, 0], 0)
    # Fewer words lack vowels than consonants, but abbreviations do, so a few such words must not decide.
    return min(vector > 0, vector < 0, key=lambda side: (max(np.mean(counts @ side == 0), 0.01), (counts @ side).sum()))


def _faults(words: Words, starts: np.ndarray, is_nucleus: np.ndarray) -> tuple[float, float]:
    """`empty` and `crowded`, where `starts` (n_sites,) says at which sites a syllable starts."""
    places = np.flatnonzero(starts)
    nuclei = np.add.reduceat(np.insert(is_nucleus[words.symbols], words.offsets[1:], False), places, dtype=int)
    rows = np.repeat(np.arange(len(words)), words.lengths + 1)[places]
    empty, crowded = (float(np.count_nonzero(np.bincount(rows[faulty]))) for faulty in (nuclei == 0, nuclei > 1))
    return empty / len(words), crowded / len(words)
