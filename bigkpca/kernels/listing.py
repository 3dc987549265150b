"""Listing the distinct subsequences of words, each with the summed weight of its occurrences."""

import math

import numpy as np

from bigkpca.jit import allocating, compiled
from bigkpca.kernels.alignment import Matching, with_edges
from bigkpca.kernels.bags import Bags, chain, salt
from bigkpca.kernels.grams import EDGE
from bigkpca.lexicon.words import Words, offsets_of


def subsequence_counts(matching: Matching, words: Words) -> np.ndarray:
    """How many distinct subsequences each word has, (n_words,)."""
    symbols, offsets = _edged(matching, words)
    counts, levels = np.empty(len(words)), np.zeros(matching.longest or int(np.diff(offsets).max(initial=0)))
    _count(symbols, offsets, matching.shortest, levels, np.zeros((len(words.alphabet) + 1, len(levels))), counts)
    return counts


def list_subsequences(matching: Matching, words: Words, counts: np.ndarray, spell: bool) -> tuple[Bags, np.ndarray]:
    """`counts` (n_words,) bounds each word's entries. Without gaps, they are its grams.

    If `spell`, the array (n_entries, longest) has each entry's symbols: the edge is numbered after the alphabet, and
    what is left of a row after that.
    """
    assert matching.longest is not None
    symbols, offsets = _edged(matching, words)
    bounds, edge = offsets_of(counts.astype(np.int64)), len(words.alphabet)
    keys, values = np.empty(bounds[-1], np.uint64), np.empty(bounds[-1])
    spelt = np.full((bounds[-1] * spell, matching.longest), edge + 1, np.int32)
    rules = int(matching.shortest), math.sqrt(matching.match), float(matching.gap), salt("subsequence")
    _list(symbols, offsets, np.append(words.keys, EDGE), rules, keys, values, bounds, spelt)
    return Bags(keys[: bounds[-1]], values[: bounds[-1]], bounds), spelt[: bounds[-1]]


def _edged(matching: Matching, words: Words) -> tuple[np.ndarray, np.ndarray]:
    return with_edges(words, len(words.alphabet) if matching.edges else None)


@compiled
def _count(
    symbols: np.ndarray, offsets: np.ndarray, shortest: int, levels: np.ndarray, ending: np.ndarray, counts: np.ndarray
) -> None:
    """`levels[l]` counts the subsequences of l + 1 symbols so far, and `ending[s, l]` those of them that end in s."""
    for word in range(len(counts)):
        for at in range(offsets[word], offsets[word + 1]):
            for level in range(len(levels) - 1, -1, -1):
                extended = levels[level - 1] if level else 1.0
                levels[level] += extended - ending[symbols[at], level]
                ending[symbols[at], level] = extended
        counts[word] = 0
        for level in range(len(levels)):
            counts[word] += levels[level] * (level + 1 >= shortest)
            levels[level] = 0
            for at in range(offsets[word], offsets[word + 1]):
                ending[symbols[at], level] = 0


@allocating
def _list(
    symbols: np.ndarray,
    offsets: np.ndarray,
    symbol_keys: np.ndarray,
    rules: tuple,
    keys: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    spelt: np.ndarray,
) -> None:
    """A walk down the tree of each word's subsequences, which takes each symbol at the first place that it can.

    At depth d, the path holds d symbols, and `weights[d, p]` is the weight of its occurrences that go on at place p.
    """
    shortest, step, gap, root = rules
    longest, count, max_length = spelt.shape[1], 0, 1
    for word in range(len(offsets) - 1):
        max_length = max(max_length, offsets[word + 1] - offsets[word])
    weights, earlier, later = (
        np.empty((longest, max_length)),
        np.empty(max_length, np.int64),
        np.empty(max_length, np.int64),
    )
    path, path_keys = np.empty(longest + 1, np.int64), np.empty(longest, np.uint64)
    latest = np.empty(len(symbol_keys), np.int64)
    for word in range(len(offsets) - 1):
        own, length = symbols[offsets[word] :], offsets[word + 1] - offsets[word]
        for place in range(length):
            latest[own[place]] = -1
        for place in range(length):
            earlier[place], later[place], weights[0, place] = latest[own[place]], length, step
            if earlier[place] >= 0:
                later[earlier[place]] = place
            latest[own[place]] = place
        depth, place, path[0], path_keys[0] = 0, 0, -1, root
        while depth >= 0:
            if place >= length:
                depth, place = depth - 1, path[depth] + 1
                continue
            if earlier[place] <= path[depth]:
                symbol, weight, at = own[place], 0.0, place
                while at < length:
                    weight, at = weight + weights[depth, at], later[at]
                key, path[depth + 1] = chain(path_keys[depth], symbol_keys[symbol]), place
                if weight > 0 and depth + 1 >= shortest:
                    for level in range(depth + 1 if len(spelt) else 0):
                        spelt[count, level] = own[path[level + 1]]
                    keys[count], values[count] = key, weight
                    count += 1
                if weight > 0 and depth + 1 < longest:
                    running = 0.0
                    for at in range(place, length - 1):
                        running = gap * running + (weights[depth, at] if own[at] == symbol else 0.0)
                        weights[depth + 1, at + 1] = step * running
                    depth += 1
                    path_keys[depth] = key
            place += 1
        ends[word + 1] = count
