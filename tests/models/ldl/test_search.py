"""The search for paths, against listing them all."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.models.ldl.cues import Cues, CueSequences
from bigkpca.models.ldl.search import Limits, find_paths

lexicons = st.lists(st.text("abä", min_size=2, max_size=4), min_size=1, max_size=3)


def grams(word, n):
    return [f"#{word}#"[at : at + n] for at in range(len(word) + 3 - n)]


def paths_twin(words, n, attested, support, limits, positional):
    """Every allowed word, with its score. `support(position, gram)` is a number."""
    known = {gram for word in words for gram in grams(word, n)}
    pairs = {pair for word in words for pair in pairwise(grams(word, n))}
    found, paths = {}, [[gram] for gram in known if gram[0] == "#"]
    while paths:
        path = paths.pop()
        values = [support(at, gram) for at, gram in enumerate(path)]
        weak = [value for value in values if value <= limits.threshold]
        if len(path) > limits.longest or len(weak) > limits.weak or any(value <= limits.tolerance for value in weak):
            continue
        if path[-1][-1] == "#":
            gains = [min(v, 0) if path[at] in path[:at] and not positional else v for at, v in enumerate(values)]
            found[(path[0] + "".join(gram[-1] for gram in path[1:]))[1:-1]] = sum(gains) / len(path) ** 0.5
        else:
            paths += [[*path, g] for g in known if ((path[-1], g) in pairs if attested else path[-1][1:] == g[:-1])]
    return found


@given(lexicons, st.integers(2, 4), st.booleans(), st.booleans(), st.integers(0, 2), st.integers(0, 99))
def test_a_wide_beam_finds_every_path_in_order(words, n, attested, positional, weak, seed):
    cues, limits = Cues(Items.of(words), n), Limits(200, 5, 0.1, -0.2, weak)
    labels = cues.labels(Spelling()).to_list()
    table = np.random.default_rng(seed).uniform(-0.3, 1, (5 if positional else 1, len(cues))).astype(np.float32)
    slots = np.arange(table.size, dtype=np.int32).reshape(table.shape) if positional else None
    paths = find_paths(cues.graph(cues.sequences, attested), table.reshape(1, -1), limits, slots)
    spelt = ["".join(word) for word in cues.words(CueSequences(paths.cues, paths.offsets))]
    twin = paths_twin(words, n, attested, lambda at, g: table[at % len(table), labels.index(g)], limits, positional)
    assert sorted(spelt) == sorted(twin)
    np.testing.assert_allclose(paths.scores, [twin[word] for word in spelt], atol=1e-5)
    assert (np.diff(paths.scores) <= 0).all()


def test_a_graph_full_of_cycles_gives_no_more_paths_than_the_beam():
    cues = Cues(Items.of([a + b for a in "abcdefgh" for b in "abcdefgh"]), 2)
    paths = find_paths(cues.graph(cues.sequences, False), np.ones((2, len(cues))), Limits(7, 200))
    assert np.bincount(paths.owners).tolist() == [7, 7]
