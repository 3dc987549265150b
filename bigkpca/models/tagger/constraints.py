"""What a lexicon shows about whole markings, as a small automaton whose steps have costs.

Costs are finite, so every word has an answer. They are in the units of site scores, which are near ±1 when sure.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.models.tagger.labels import Marked, outputs_of
from bigkpca.models.tagger.syllables import SLIPS, TOLERANCE, Syllables

FIRST, INSIDE, LAST = range(3)
"""A site's position in its word. The one site of an empty word is the last."""
_FIRM = 4.0
_SOFT_NUCLEUS = 0.2  # Too little to overrule a sure score, so that regular exceptions can be learnt.
_SOFT_COUNT = 1.0
_MAX_COUNTED = 3  # Each counted mark doubles the states.


class Constraints(NamedTuple):
    """The last axis of each array says whether a nucleus follows the site. A word starts in state 0."""

    moves: np.ndarray
    """The next state, (n_states, n_labels, 2)."""
    costs: np.ndarray
    """(n_positions, n_states, n_labels, 2)."""


def learn_constraints(sample: Marked, syllables: Syllables, attested: np.ndarray) -> Constraints:
    """One nucleus a syllable, marks that come once a word, and labels only in their `attested` positions."""
    outputs = outputs_of(sample.labels)[1]
    counted = _counted_outputs(np.add.reduceat(outputs[sample.at], sample.firsts[:-1], dtype=np.int32))
    divides = np.array([any(mark in syllables.boundaries for mark in label) for label in sample.labels])
    # Bit 0 of a state says that this syllable has its nucleus, and bit k that the word has its kth counted mark.
    position, state, label, before_nucleus = np.indices((3, 2 << len(counted), len(outputs), 2))
    closes = (position == LAST) | (position == INSIDE) & divides[label]
    has_nucleus = state & 1 & ~closes
    costs = _FIRM * ~attested[position, label]
    costs += _cost(syllables.empty, _SOFT_NUCLEUS) * (closes & ~state & 1)
    costs += _cost(syllables.crowded, _SOFT_NUCLEUS) * (has_nucleus & before_nucleus)
    moves = has_nucleus | before_nucleus
    for bit, (output, repeated, missing) in enumerate(counted, 1):
        earlier, here = state >> bit & 1, outputs[label, output]
        costs += repeated * (earlier & here) + missing * ((position == LAST) & ((earlier | here) == 0))
        moves |= (earlier | here) << bit
    return Constraints(moves[INSIDE].copy(), costs)


def positions_of(firsts: np.ndarray) -> np.ndarray:
    """(n_words + 1,) -> (n_sites,)."""
    positions = np.full(firsts[-1], INSIDE, np.uint8)
    positions[firsts[:-1]] = FIRST
    positions[firsts[1:] - 1] = LAST
    return positions


def attested_labels(marked: Marked) -> np.ndarray:
    """Whether each label occurs in each position, (n_positions, n_labels)."""
    attested = np.zeros((3, len(marked.labels)), bool)
    attested[positions_of(marked.firsts), marked.at] = True
    # Words too short to have an inside are no evidence that it needs a mark.
    attested[INSIDE, 0] |= not attested[INSIDE].any()
    return attested


def _counted_outputs(counts: np.ndarray) -> list[tuple[int, float, float]]:
    """The commonest outputs that a word has at most once, with the costs of repeating and of missing each.

    `counts` is (n_words, n_outputs).
    """
    having, repeating = (counts > 0).sum(axis=0), (counts > 1).sum(axis=0)
    counted = []
    for output in np.argsort(-having, kind="stable").tolist():
        if repeated := _cost(repeating[output] / max(having[output], 1), _SOFT_COUNT):
            counted.append((output, repeated, _cost(1 - having[output] / len(counts), _SOFT_COUNT)))
    return counted[:_MAX_COUNTED]


def _cost(broken: float, soft: float) -> float:
    """The cost of breaking a rule that this share of words break."""
    return _FIRM if broken <= SLIPS else soft if broken <= TOLERANCE else 0.0
