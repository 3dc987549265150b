"""A beam search that chains overlapping n-grams into words."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating
from bigkpca.lexicon.words import offsets_of
from bigkpca.strings.top_k import insert_top_k


class Graph(NamedTuple):
    """Cue c may be followed by `following[offsets[c]:offsets[c + 1]]`.

    One more run, after the last cue's, has the cues that open a word. `final` (n_cues,) marks those that end one.
    """

    offsets: np.ndarray
    following: np.ndarray
    final: np.ndarray


class Limits(NamedTuple):
    """A path's cues have support above `threshold`, except that `weak` of them need only pass `tolerance`."""

    beam: int
    longest: int
    threshold: float = -np.inf
    tolerance: float = -np.inf
    weak: int = 0


class CuePaths(NamedTuple):
    """Path p is `cues[offsets[p]:offsets[p + 1]]`, for the word `owners[p]`. A word's paths come best first.

    A path's score is the sum of its supports over the root of its length, which ranks as the cosine does.
    """

    cues: np.ndarray
    offsets: np.ndarray
    owners: np.ndarray
    scores: np.ndarray


def find_paths(graph: Graph, supports: np.ndarray, limits: Limits, slots: np.ndarray | None = None) -> CuePaths:
    """Find up to `beam` paths for each row of `supports` (n_words, n_cues), where a repeated cue gains nothing.

    With `slots` (longest, n_cues), support depends on the position: a slot is a column of `supports`, or -1 for none.
    """
    cues = np.full((len(supports), limits.beam, limits.longest), -1, np.int32)
    scores = np.full(cues.shape[:2], -np.inf)
    slots = np.zeros((0, 0), np.int32) if slots is None else slots
    _search(graph, np.ascontiguousarray(supports, np.float32), slots, limits, cues, scores)
    found = scores > -np.inf
    kept = cues[found]
    return CuePaths(kept[kept >= 0], offsets_of((kept >= 0).sum(axis=1)), found.nonzero()[0], scores[found])


@allocating
def _search(
    graph: Graph, supports: np.ndarray, slots: np.ndarray, limits: Limits, paths: np.ndarray, scores: np.ndarray
) -> None:
    """Fill in `paths` and `scores`, making all partial paths one cue longer at a time.

    A node is a partial path, numbered length × beam + rank. A step extends it, and is coded as node × n_cues + cue.
    """
    beam, size, positional = limits.beam, len(graph.final), len(slots) > 0
    nodes = beam * (limits.longest + 1)
    cue_of, parent_of, weak_of = np.full(nodes, size), np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    sums, steps, last_steps = np.zeros(nodes), np.zeros(beam, np.int64), np.zeros(beam, np.int64)
    for word in range(len(supports)):
        support, finished, alive = supports[word], scores[word], 1
        # No path gains more than all positive supports, so the search ends once no longer path can rank.
        upper_bound = np.inf if positional else 0.0
        for value in support:
            upper_bound += max(value, 0)
        for position in range(limits.longest):
            longer, scale = sums[(position + 1) * beam : (position + 2) * beam], 1 / np.sqrt(position + 1)
            if not alive or upper_bound * scale < finished[-1]:
                break
            longer[:] = -np.inf
            for node in range(position * beam, position * beam + alive):
                floor = limits.tolerance if weak_of[node] < limits.weak else limits.threshold
                for cue in graph.following[graph.offsets[cue_of[node]] : graph.offsets[cue_of[node] + 1]]:
                    slot = slots[position, cue] if positional else cue
                    if slot < 0 or not support[slot] > min(floor, limits.threshold):
                        continue
                    final, total = graph.final[cue], sums[node] + support[slot]
                    if total * scale <= finished[-1] if final else total <= longer[-1]:
                        continue
                    # A cue that the path already has adds no support.
                    earlier = 0 if positional else node
                    while earlier and cue_of[earlier] != cue:
                        earlier = parent_of[earlier]
                    if earlier:
                        total = min(total, sums[node])
                    if final and total * scale > finished[-1]:
                        insert_top_k(finished, last_steps, beam, total * scale, node * size + cue)
                    elif not final and total > longer[-1]:
                        insert_top_k(longer, steps, beam, total, node * size + cue)
            alive = 0
            while alive < beam and longer[alive] > -np.inf:
                node, parent, cue = (position + 1) * beam + alive, steps[alive] // size, steps[alive] % size
                slot = slots[position, cue] if positional else cue
                cue_of[node], parent_of[node] = cue, parent
                weak_of[node] = weak_of[parent] + (support[slot] <= limits.threshold)
                alive += 1
        # Trace each finished path back from its last cue.
        for rank in range(beam):
            if finished[rank] > -np.inf:
                node = last_steps[rank] // size
                paths[word, rank, node // beam] = last_steps[rank] % size
                while node:
                    paths[word, rank, node // beam - 1] = cue_of[node]
                    node = parent_of[node]
