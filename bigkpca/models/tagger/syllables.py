"""Inferring a lexicon's syllable structure from its marked words, with no knowledge of the language."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bigkpca.lexicon.words import Words
from bigkpca.models.tagger.labels import LabelledWords

SAMPLE_SIZE = 50_000
"""The nuclei and constraints are learnt from at most so many words."""
SOFT_RULE_SHARE = 0.05
"""A rule is dropped if a larger share of words violate it."""
HARD_RULE_SHARE = 0.0005
"""A rule gets the full cost if at most this share of words violate it."""
_MAX_SYMBOLS = 255
_MAX_BOUNDARIES = 3


@dataclass(frozen=True)
class Syllables:
    """The nuclei and boundary marks, and the shares of words with a syllable of no nucleus (`empty`) or of several."""

    nuclei: tuple[str, ...]
    boundaries: tuple[str, ...]
    empty: float
    crowded: float


def common_symbols(words: Words) -> list[str]:
    return [symbol for symbol, _ in Counter(words.counts()).most_common(_MAX_SYMBOLS)]


def find_syllables(sample: LabelledWords) -> Syllables:
    """Try each common mark as the boundary, and then all marks. Keep what comes nearest to one nucleus a syllable."""
    common = common_symbols(sample.words)
    renumbered = sample.words.over(common)
    words = Words(np.minimum(renumbered.symbols, len(common)), renumbered.offsets, (*common, ""))
    counts = words.count_table().astype(float)
    vowels, covariance = _find_vowels(words, counts), counts.T @ counts + 0.1 * np.eye(counts.shape[1])

    def divided_by(boundaries: tuple[str, ...]) -> Syllables:
        starts = np.array([any(mark in boundaries for mark in label) for label in sample.labels])[sample.label_ids]
        starts[sample.firsts[1:] - 1] = False
        starts[sample.firsts[:-1]] = True
        syllables = np.add.reduceat(starts, sample.firsts[:-1], dtype=int)
        # A regression of syllable counts on symbol counts corrects the vowels: it finds syllabic consonants, say.
        fitted = vowels + np.linalg.solve(covariance, (syllables - counts @ vowels) @ counts) > 0.5
        fitted[-1] = False
        # Where only stress is marked, a few rare symbols may fit by chance. True nuclei are about as common as vowels.
        common_enough = 2 * (counts @ fitted).sum() > (counts @ vowels).sum()
        is_nucleus = fitted if common_enough and sum(_violations(words, starts, fitted)) <= SOFT_RULE_SHARE else vowels
        nuclei = tuple(common[at] for at in np.flatnonzero(is_nucleus))
        return Syllables(nuclei, boundaries, *_violations(words, starts, is_nucleus))

    marks = tuple(dict.fromkeys(mark for label in sample.labels for mark in label))
    choices = dict.fromkeys([*((mark,) for mark in marks[:_MAX_BOUNDARIES]), marks])
    return max(map(divided_by, choices), key=_regularity)


def _regularity(syllables: Syllables) -> tuple[int, int]:
    violations = syllables.empty, syllables.crowded
    return sum(share <= HARD_RULE_SHARE for share in violations), sum(share <= SOFT_RULE_SHARE for share in violations)


def _find_vowels(words: Words, counts: np.ndarray) -> np.ndarray:
    """Find the vowels, (n_alphabet,), by spectral bipartition: vowels and consonants tend to alternate.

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
    # The vowels are the side that fewer words lack. Below 1%, which abbreviations explain, the rarer side wins.
    return min(vector > 0, vector < 0, key=lambda side: (max(np.mean(counts @ side == 0), 0.01), (counts @ side).sum()))


def _violations(words: Words, starts: np.ndarray, is_nucleus: np.ndarray) -> tuple[float, float]:
    """Return `empty` and `crowded` of `Syllables`, given the sites at which a syllable `starts`, (n_sites,)."""
    places = np.flatnonzero(starts)
    nuclei = np.add.reduceat(np.insert(is_nucleus[words.symbols], words.offsets[1:], False), places, dtype=int)
    rows = np.repeat(np.arange(len(words)), words.lengths + 1)[places]
    empty, crowded = (float(np.count_nonzero(np.bincount(rows[violated]))) for violated in (nuclei == 0, nuclei > 1))
    return empty / len(words), crowded / len(words)
