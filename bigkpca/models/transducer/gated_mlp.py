"""A softmax over a few learnt factors, which finds the conjunctions that no list of features names.

Each fact and each tag has a vector. An item's factors are the sum of its facts' vectors, cut off at 0, times one plus
the sum of its tags' vectors. A class's score is their product with its own vector. AdaGrad keeps one rate a vector.
"""

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.bags import chain

FACTORS = 64
_SPREAD = 0.07
_NEGLIGIBLE = 0.002
_FIRST_SQUARE, _FIRST_CLASS_SQUARE = 0.03, 1.0


def first_vectors(count: int, seed: int) -> np.ndarray:
    """(count, FACTORS). They must differ, or all factors would learn the same."""
    return np.float32(_SPREAD) * np.random.default_rng(seed).standard_normal((count, FACTORS), np.float32)


@compiled
def visit_items(
    vectors: np.ndarray,
    squares: np.ndarray,
    items: tuple,
    tags: np.ndarray,
    classes: np.ndarray,
    order: np.ndarray,
    pace: tuple,
    room: tuple,
    taken: np.ndarray,
) -> None:
    """Set `taken` (n_items,) to the chance of each item's right class, and learn from it unless the rate is 0.

    An item has `facts` (n_items, n_facts), spans of `tags` and of `classes` (n_items, 4), a `right` class and a weight.
    Facts, tags and classes are rows of `vectors`. A fact is dropped at random, except for the first.
    """
    (facts, spans, right, weights), (rate, dropout, seed), (used, sums, scores) = items, pace, room
    for item in order:
        count, noise = 0, chain(np.uint64(seed), np.uint64(item))
        for at in range(facts.shape[1]):
            noise = chain(noise, np.uint64(at))
            used[count] = facts[item, at]
            count += at == 0 or noise >> np.uint64(56) >= dropout * 256
        n_facts, scale = count, np.float32(1 / (1 - dropout))
        for at in range(spans[item, 0], spans[item, 1]):
            used[count] = tags[at]
            count += 1
        # The rows of `sums`: the facts' sum, the gate, the factors, and then the gradients of the first two.
        for k in range(sums.shape[1]):
            sums[0, k], sums[1, k], sums[3, k] = 0, 1, 0
        for at in range(count):
            side, row, share = (
                np.uint64(at >= n_facts),
                np.uint64(used[at]),
                scale if 0 < at < n_facts else np.float32(1),
            )
            for k in range(sums.shape[1]):
                sums[side, k] += share * vectors[row, k]
        for k in range(sums.shape[1]):
            sums[2, k] = sums[0, k] * sums[1, k] if sums[0, k] > 0 else np.float32(0)

        first, size, most, total = spans[item, 2], spans[item, 3] - spans[item, 2], np.float32(-np.inf), np.float32(0)
        for at in range(size):
            row, score = np.uint64(classes[first + at]), np.float32(0)
            for k in range(sums.shape[1]):
                score += vectors[row, k] * sums[2, k]
            scores[at], most = score, score if score > most else most
        taken[item] = 0
        for at in range(size):
            scores[at] = np.float32(1e-7) if scores[at] - most < -16 else np.exp(scores[at] - most)
            total += scores[at]
            taken[item] = scores[at] if classes[first + at] == right[item] else taken[item]
        taken[item] /= total
        if rate == 0 or not 0 < taken[item] < 1 - _NEGLIGIBLE:
            continue

        length = np.float32(0)
        for k in range(sums.shape[1]):
            length += sums[2, k] * sums[2, k]
        for at in range(size):
            slope = scores[at] / total - np.float32(classes[first + at] == right[item])
            if slope > _NEGLIGIBLE or slope < -_NEGLIGIBLE:
                row, slope = np.uint64(classes[first + at]), slope * weights[item]
                squares[row] += slope * slope * length / FACTORS
                step = np.float32(rate * slope / np.sqrt(squares[row] + _FIRST_CLASS_SQUARE))
                for k in range(sums.shape[1]):
                    sums[3, k] += slope * vectors[row, k]
                    vectors[row, k] -= step * sums[2, k]
        of_facts = of_tags = np.float32(0)
        for k in range(sums.shape[1]):
            slope = sums[3, k] if sums[0, k] > 0 else np.float32(0)
            sums[3, k], sums[4, k] = slope * sums[1, k], slope * sums[0, k]
            of_facts, of_tags = of_facts + sums[3, k] * sums[3, k], of_tags + sums[4, k] * sums[4, k]
        for at in range(count):
            side, row = np.uint64(3 + (at >= n_facts)), np.uint64(used[at])
            squares[row] += (of_facts if at < n_facts else of_tags) / FACTORS
            step = np.float32(rate / np.sqrt(squares[row] + _FIRST_SQUARE))
            for k in range(sums.shape[1]):
                vectors[row, k] -= step * sums[side, k]
