"""Tiles beside their peers, on one core.

Each function returns our CPU seconds and the peer's for the same work, and checks that both get the same values.
Our time excludes compiling, and includes encoding unless the peer is spared it too.
"""

import math
import random
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from lexicons import Node, bracketed, bundled, derive
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from bigkpca.kernels.algebra import DType, Kernel
from bigkpca.kernels.catalogue import ngram, subsequence, tree
from bigkpca.kernels.items import Items


def ngram_tile(size: int = 4096) -> tuple[float, float]:
    """ngram(3) on German nouns. Both sides get their features ready-made, as they are in a pass."""
    a, b = _nouns(size)
    counts = CountVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False, dtype=np.float32)
    matrix = counts.fit_transform([f"#{word}#" for word in a + b])
    left, right = matrix[:size], matrix[size:].T.tocsr()
    kernel = ngram(3)
    rows, columns = kernel.encode(Items.of(a)), kernel.encode(Items.of(b))
    return _compare(_timed(lambda: kernel.tile(rows, columns, np.uint16)), _timed(lambda: (left @ right).toarray()))


def subsequence_tile(size: int = 2048) -> tuple[float, float]:
    """subsequence(3, decay=0.5) on German nouns, against strkernels."""
    from strkernels import SubsequenceStringKernel

    a, b = _nouns(size)
    peer = SubsequenceStringKernel(normalizer=None, maxlen=3, ssk_lambda=0.5)
    left, right = (np.array([f"#{word}#" for word in words]) for words in (a, b))
    return _compare(_ours(subsequence(3, decay=0.5), a, b, np.float32), _timed(lambda: peer(left, right), 1))


def tree_tile(size: int = 2048, peer_rows: int = 16) -> tuple[float, float]:
    """tree(decay=0.5) on generated parses. Plain Python does `peer_rows` rows, and its time is scaled to all."""
    rng = random.Random(0)
    a, b = ([derive("S", rng) for _ in range(size)] for _ in range(2))
    tile, seconds = _ours(tree(decay=0.5), list(map(bracketed, a)), list(map(bracketed, b)), np.float32)
    left, right = (list(map(_productions, trees)) for trees in (a, b))
    rows, peer_seconds = _timed(lambda: [[_plain_tree_kernel(x, y, 0.5) for y in right] for x in left[:peer_rows]], 1)
    scale = sum(map(len, left)) / sum(map(len, left[:peer_rows]))
    return _compare((tile[:peer_rows], seconds), (rows, peer_seconds * scale))


def _nouns(size: int) -> tuple[list[str], list[str]]:
    """Two random sets. They are ASCII, since strkernels compares bytes."""
    nouns = bundled("de_nouns")["singular"].unique(maintain_order=True)
    words = random.Random(0).sample([word for word in nouns if word.isascii()], 2 * size)
    return words[:size], words[size:]


def _ours(kernel: Kernel, a: Sequence[str], b: Sequence[str], dtype: DType) -> tuple[Any, float]:
    kernel.tile(kernel.encode(Items.of(a[:2])), kernel.encode(Items.of(b[:2])), dtype)
    return _timed(lambda: kernel.tile(kernel.encode(Items.of(a)), kernel.encode(Items.of(b)), dtype))


def _timed(work: Callable[[], Any], repeats: int = 3) -> tuple[Any, float]:
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            seconds.append(time.process_time() - start)
    return result, min(seconds)


def _compare(ours: tuple[Any, float], peer: tuple[Any, float]) -> tuple[float, float]:
    np.testing.assert_allclose(ours[0], peer[0], rtol=1e-4)
    return ours[1], peer[1]


def _productions(root: Node) -> list[tuple[str, list[int]]]:
    """Each inner node's production and the places of its inner children, children first."""
    nodes: list[tuple[str, list[int]]] = []

    def add(node: Node) -> int:
        children = [add(child) for child in node[1] if child[1]]
        nodes.append((" ".join(label for label, _ in (node, *node[1])), children))
        return len(nodes) - 1

    add(root)
    return nodes


def _plain_tree_kernel(x: list[tuple[str, list[int]]], y: list[tuple[str, list[int]]], decay: float) -> float:
    """Collins and Duffy's chart (Buch 2011, algorithm 2)."""
    chart: dict[tuple[int, int], float] = {}
    for i, (production, children) in enumerate(x):
        for j, (other, others) in enumerate(y):
            if production == other:
                chart[i, j] = decay * math.prod(1 + chart.get(pair, 0) for pair in zip(children, others, strict=True))
    return sum(chart.values())
