"""Constraints on whole markings, learnt by counting and compiled into a weighted finite-state automaton.

Costs are finite, so every word has an answer. They are in the units of site scores, which are near ±1 when confident.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.models.tagger.labels import LabelledWords, outputs_of
from bigkpca.models.tagger.syllables import HARD_RULE_SHARE, SOFT_RULE_SHARE, Syllables

FIRST, INSIDE, LAST = range(3)
"""The positions that a site can have in its word. The only site of an empty word counts as the last."""
_HARD_COST = 4.0
_SOFT_NUCLEUS_COST = 0.2  # This cannot overrule a confident score, so regular exceptions can be learnt.
_SOFT_COUNT_COST = 1.0
_MAX_COUNTED = 3  # Each counted mark doubles the states.


class Constraints(NamedTuple):
    """The automaton starts in state 0. The last axis of each array says whether a nucleus follows the site."""

    transitions: np.ndarray  # The next state, (n_states, n_labels, 2).
    costs: np.ndarray  # The cost of the transition, (n_positions, n_states, n_labels, 2).


def learn_constraints(sample: LabelledWords, syllables: Syllables, attested: np.ndarray) -> Constraints:
    """Build the automaton for three kinds of rule, each of which counts only if the `sample` mostly obeys it.

    A syllable has one nucleus, some marks come once a word, and a label comes only in its `attested` positions.
    """
    outputs = outputs_of(sample.labels)[1]
    counted = _counted_outputs(np.add.reduceat(outputs[sample.label_ids], sample.firsts[:-1], dtype=np.int32))
    divides = np.array([any(mark in syllables.boundaries for mark in label) for label in sample.labels])
    # Bit 0 of a state says that this syllable has its nucleus, and bit k that the word has its kth counted mark.
    position, state, label, before_nucleus = np.indices((3, 2 << len(counted), len(outputs), 2))
    closes = (position == LAST) | (position == INSIDE) & divides[label]
    has_nucleus = state & 1 & ~closes
    costs = _HARD_COST * ~attested[position, label]
    costs += _cost(syllables.empty, _SOFT_NUCLEUS_COST) * (closes & ~state & 1)
    costs += _cost(syllables.crowded, _SOFT_NUCLEUS_COST) * (has_nucleus & before_nucleus)
    transitions = has_nucleus | before_nucleus
    for bit, (output, repeated, missing) in enumerate(counted, 1):
        earlier, here = state >> bit & 1, outputs[label, output]
        costs += repeated * (earlier & here) + missing * ((position == LAST) & ((earlier | here) == 0))
        transitions |= (earlier | here) << bit
    return Constraints(transitions[INSIDE].copy(), costs)


def positions_of(firsts: np.ndarray) -> np.ndarray:
    """Return `FIRST`, `INSIDE` or `LAST` for each site: (n_words + 1,) -> (n_sites,)."""
    positions = np.full(firsts[-1], INSIDE, np.uint8)
    positions[firsts[:-1]] = FIRST
    positions[firsts[1:] - 1] = LAST
    return positions


def attested_labels(marked: LabelledWords) -> np.ndarray:
    """Return whether each label occurs in each position, (n_positions, n_labels)."""
    attested = np.zeros((3, len(marked.labels)), bool)
    attested[positions_of(marked.firsts), marked.label_ids] = True
    # Words too short to have an inside are no evidence that it needs a mark.
    attested[INSIDE, 0] |= not attested[INSIDE].any()
    return attested


def _counted_outputs(counts: np.ndarray) -> list[tuple[int, float, float]]:
    """Find the commonest outputs that come at most once a word, with the costs of repeating and of missing each.

    `counts` is (n_words, n_outputs).
    """
    having, repeating = (counts > 0).sum(axis=0), (counts > 1).sum(axis=0)
    counted = []
    for output in np.argsort(-having, kind="stable").tolist():
        if repeated := _cost(repeating[output] / max(having[output], 1), _SOFT_COUNT_COST):
            counted.append((output, repeated, _cost(1 - having[output] / len(counts), _SOFT_COUNT_COST)))
    return counted[:_MAX_COUNTED]


def _cost(violating: float, soft: float) -> float:
    """Return the cost of violating a rule, given the share of training words that violate it."""
    return _HARD_COST if violating <= HARD_RULE_SHARE else soft if violating <= SOFT_RULE_SHARE else 0.0
