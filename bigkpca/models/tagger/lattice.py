"""Exact decoding of whole words: the k best markings, and the partition function that normalises their scores."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, compiled
from bigkpca.models.tagger.constraints import LAST, Constraints, positions_of
from bigkpca.strings.top_k import insert_top_k


class Lattice(NamedTuple):
    """All markings of some words. A marking scores its labels' `gains` (n_sites, n_labels), less its costs.

    `before_nucleus` (n_sites,) holds 0 or 1, and word w has the sites from `firsts[w]` to `firsts[w + 1]`.
    """

    gains: np.ndarray
    before_nucleus: np.ndarray
    firsts: np.ndarray
    constraints: Constraints

    def best(self, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the best markings' labels (top, n_sites) and scores (top, n_words), padded with −inf."""
        labels, scores = np.zeros((top, len(self.gains)), np.int32), np.full((top, len(self.firsts) - 1), -np.inf)
        _search(self._steps(), self.firsts, self._completions(0.0), labels, scores)
        return labels, scores

    def scores(self, labels: np.ndarray) -> np.ndarray:
        """Score the markings that have these labels: (n_sites,) -> (n_words,)."""
        scores = np.zeros(len(self.firsts) - 1)
        _score_paths(self._steps(), self.firsts, labels, scores)
        return scores

    def log_partitions(self, temperature: float) -> np.ndarray:
        """Return Z (n_words,), such that exp((score − Z) / temperature) sums to 1 over a word's markings."""
        return self._completions(temperature)[self.firsts[:-1], 0]

    def _completions(self, temperature: float) -> np.ndarray:
        """Run the backward algorithm, which scores the rest of the word from each site and state.

        At temperature 0 that is the best score, as in Viterbi's algorithm, and otherwise T log Σ exp(score / T).
        """
        completions = np.empty((len(self.gains), len(self.constraints.transitions)))
        _backward(self._steps(), temperature, completions)
        return completions

    def _steps(self) -> tuple[np.ndarray, ...]:
        return self.gains, self.before_nucleus, positions_of(self.firsts), *self.constraints


@allocating
def _backward(steps: tuple, temperature: float, completions: np.ndarray) -> None:
    gains, before_nucleus, positions, transitions, costs = steps
    options = np.empty(gains.shape[1])
    for site in range(len(gains) - 1, -1, -1):
        position, nucleus = positions[site], before_nucleus[site]
        for state in range(len(transitions)):
            best, total = -np.inf, 0.0
            for label in range(len(options)):
                rest = 0.0 if position == LAST else completions[site + 1, transitions[state, label, nucleus]]
                options[label] = gains[site, label] - costs[position, state, label, nucleus] + rest
                best = max(best, options[label])
            if temperature:
                for option in options:
                    total += np.exp((option - best) / temperature)
                best += temperature * np.log(total)
            completions[site, state] = best


@allocating
def _search(steps: tuple, firsts: np.ndarray, completions: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> None:
    """Run a beam search that ranks each prefix by its score plus its best completion, which makes the beam exact."""
    gains, before_nucleus, positions, transitions, costs = steps
    top, n_labels = len(labels), gains.shape[1]
    # A choice is a back-pointer: the prefix's rank at the previous site, times n_labels, plus the new label.
    choices, bounds = np.empty((len(gains), top), np.int32), np.empty(top)
    states, so_far = np.empty((2, top), np.int64), np.empty((2, top))
    for word in range(len(firsts) - 1):
        now, width = 0, 1
        states[now, 0], so_far[now, 0] = 0, 0.0
        for site in range(firsts[word], firsts[word + 1]):
            position, nucleus, kept = positions[site], before_nucleus[site], 0
            chosen = choices[site]
            for rank in range(width):
                state = states[now, rank]
                for label in range(n_labels):
                    rest = 0.0 if position == LAST else completions[site + 1, transitions[state, label, nucleus]]
                    bound = so_far[now, rank] + gains[site, label] - costs[position, state, label, nucleus] + rest
                    kept = insert_top_k(bounds, chosen, kept, bound, rank * n_labels + label)
            for at in range(kept):
                rank, label = choices[site, at] // n_labels, choices[site, at] % n_labels
                state = states[now, rank]
                states[1 - now, at] = transitions[state, label, nucleus]
                so_far[1 - now, at] = so_far[now, rank] + gains[site, label] - costs[position, state, label, nucleus]
            now, width = 1 - now, kept
        for at in range(width):
            scores[at, word], rank = so_far[now, at], at
            for site in range(firsts[word + 1] - 1, firsts[word] - 1, -1):
                rank, labels[at, site] = choices[site, rank] // n_labels, choices[site, rank] % n_labels


@compiled
def _score_paths(steps: tuple, firsts: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> None:
    gains, before_nucleus, positions, transitions, costs = steps
    for word in range(len(scores)):
        state = 0
        for site in range(firsts[word], firsts[word + 1]):
            label, nucleus = labels[site], before_nucleus[site]
            scores[word] += gains[site, label] - costs[positions[site], state, label, nucleus]
            state = transitions[state, label, nucleus]
