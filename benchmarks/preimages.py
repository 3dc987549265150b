"""The pre-image search beside the same algorithm in plain Python, on one core."""

import time
from collections import Counter

import numpy as np
from lexicons import bundled

from bigkpca.kernels.catalogue import ngram
from bigkpca.kernels.items import Items
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.models.preimage.moves import Moves
from bigkpca.models.preimage.ngram_scorer import NgramScorer
from bigkpca.models.preimage.search import ranked, search


def against_plain_python(count: int = 200) -> tuple[float, float]:
    """Each noun's point mixes its plural with others. Both sides get its features ready-made, and try every edit."""
    nouns, kernel, vocabulary = bundled("de_nouns").sample(count, seed=0), ngram(4), Vocabulary()
    starts, plurals = Items.of(nouns["singular"]), Items.of(nouns["plural"])
    zeta = np.eye(count) + np.random.default_rng(0).normal(0, 0.01, (count, count))
    points = np.ascontiguousarray(vocabulary.rows(kernel.features(plurals), add=True).transpose_times(zeta).T)
    moves, scorer = Moves(plurals.words.alphabet), NgramScorer(kernel, vocabulary, points)
    search(starts.words, moves, scorer)
    start = time.process_time()
    ours = ["".join(ranked(found)[0][0]) for found in search(starts.words, moves, scorer)]
    our_seconds = time.process_time() - start

    grams = list(dict.fromkeys(gram for plural in nouns["plural"] for gram in _grams(plural)))
    targets = [dict(zip(grams, point.tolist(), strict=True)) for point in points]
    start = time.process_time()
    theirs = [
        _plain_search(word, target, moves.insertable) for word, target in zip(nouns["singular"], targets, strict=True)
    ]
    assert ours == theirs
    return our_seconds, time.process_time() - start


def _grams(word: str) -> list[str]:
    edged = f"#{word}#"
    return [edged[at : at + n] for at in range(len(edged)) for n in range(1, min(4, len(edged) - at) + 1)]


def _plain_search(word: str, target: dict[str, float], alphabet: tuple[str, ...]) -> str:
    def distance(candidate: str) -> float:
        return sum(count * (count - 2 * target.get(gram, 0)) for gram, count in Counter(_grams(candidate)).items())

    while True:
        edited = (
            word[:at] + new + word[at + cut :]
            for at in range(len(word) + 1)
            for cut in (0, 1)
            for new in ("", *alphabet)
        )
        best = min(dict.fromkeys(edited), key=distance)
        if distance(best) > distance(word) - 1e-6:
            return word
        word = best
