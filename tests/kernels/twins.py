"""Each kernel by its definition, on ordinary strings and nested tuples."""

import math
from collections import Counter
from itertools import combinations, product

EDGE = None


def edged(word, edges=True):
    return (EDGE, *word, EDGE) if edges else tuple(word)


def dot(a, b):
    return sum(value * b.get(key, 0) for key, value in a.items())


def of(features, *arguments, **named):
    """The kernel that a feature map defines."""
    return lambda x, y: dot(features(x, *arguments, **named), features(y, *arguments, **named))


def grams(word, n=99, shortest=1, edges=True):
    word = edged(word, edges)
    return Counter(word[i:j] for i, j in combinations(range(len(word) + 1), 2) if shortest <= j - i <= n)


def prefixes(word, n):
    return Counter({(*word, EDGE)[:length] for length in range(1, n + 1)})


def subsequences(word, n=99, decay=1, edges=True, shortest=1):
    word, weights = edged(word, edges), Counter()
    for length in range(shortest, min(n, len(word)) + 1):
        for places in combinations(range(len(word)), length):
            weights[tuple(word[i] for i in places)] += decay ** (places[-1] - places[0] + 1)
    return weights


def soft(similarity, features, *arguments, **named):
    def kernel(x, y):
        pairs = product(features(x, *arguments, **named).items(), features(y, *arguments, **named).items())
        return sum(a * b * math.prod(map(similarity, u, v)) for (u, a), (v, b) in pairs if len(u) == len(v))

    return kernel


def normalized(k):
    return lambda x, y: k(x, y) / math.sqrt(k(x, x) * k(y, y)) if k(x, y) else 0


def bracketed(tree):
    """A tree is a leaf's label, or a tuple of a label and its children."""
    return tree if isinstance(tree, str) else f"({tree[0]} {' '.join(map(bracketed, tree[1:]))})"


def label(tree):
    return tree if isinstance(tree, str) else tree[0]


def nodes(tree):
    return [tree] if isinstance(tree, str) else [tree, *(node for child in tree[1:] for node in nodes(child))]


def without_leaves(tree):
    children = [without_leaves(child) for child in tree[1:] if not isinstance(child, str)]
    return (tree[0], *children) if children else tree[0]


def rooted_fragments(tree, height):
    if isinstance(tree, str) or height < 2:
        return []
    choices = [[label(child), *rooted_fragments(child, height - 1)] for child in tree[1:]]
    return [(tree[0], *children) for children in product(*choices)]


def fragments(tree, decay=1, height=99):
    if height == 1:
        return Counter(map(label, nodes(tree)))
    weights = Counter()
    for node in nodes(tree):
        for fragment in rooted_fragments(node, height):
            weights[fragment] += decay ** (sum(isinstance(part, tuple) for part in nodes(fragment)) / 2)
    return weights
