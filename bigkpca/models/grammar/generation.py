"""New members of a planar language, as pre-images of points on its plane.

Three similar members give the point a + b − c, which solves the analogy c : a = b : x. Its coefficients sum to 1, so
it lies on the plane of all members. The search for its pre-image starts from b.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.models.grammar.membership import MembershipModel
from bigkpca.models.preimage.moves import Moves
from bigkpca.models.preimage.scorers import LONGEST_WORD, PairwiseScorer
from bigkpca.models.preimage.search import ranked, search

_POINTS = 16  # Each batch searches for so many points,
_POOL = 2048  # whose members it draws from a sample of this size,
_SIMILAR = 12  # with a and b among so many nearest neighbours of c.
_KEPT = 8
_GRAFTS = 64
_COEFFICIENTS = (-1.0, 1.0, 1.0)


@dataclass(frozen=True)
class AnalogyGenerator:
    """The `members` hold only the columns that the kernel reads. A new member keeps b's other cells."""

    model: MembershipModel
    kernel: Kernel
    members: Items
    trees: bool

    def new_members(self, random: np.random.Generator) -> Iterator[pl.DataFrame]:
        """Yield batches that hold at most one accepted, new pre-image of each point."""
        known, usable = {"", *self.members.texts()}, self.members
        if not self.trees:
            # A pre-image can grow to the length of two members together.
            usable = usable.take(np.flatnonzero(usable.words.lengths <= LONGEST_WORD // 3))
        while len(usable):
            triples = self._triples(usable, random)
            options = self._grafted(triples, random) if self.trees else self._edited(triples)
            points = np.array([point for point, texts in enumerate(options) for _ in texts], np.int64)
            texts, chosen = list(chain(*options)), dict[int, int]()
            candidates = self._rows_for(triples, points, texts)
            distances = self.model.place(candidates).relative
            # Of a point's nearest pre-images, the one nearest to the plane is the most typical.
            for row in np.lexsort((distances, points)).tolist():
                if texts[row] not in known and points[row] not in chosen and distances[row] <= self.model.threshold:
                    chosen[points[row]] = row
                    known.add(texts[row])
            yield candidates.frame[np.array(list(chosen.values()), np.int64)]

    def _rows_for(self, triples: Items, points: np.ndarray, texts: list[str]) -> Items:
        frame = triples.frame[3 * points + 2].with_columns(pl.Series(triples.input, texts, pl.String))
        return replace(triples, frame=frame)

    def _triples(self, members: Items, random: np.random.Generator) -> Items:
        """Draw the members c, a and b for each point, as three consecutive rows."""
        kernel = self.kernel
        pool = members.take(random.choice(len(members), min(len(members), _POOL), replace=False))
        bases = random.integers(len(pool), size=_POINTS)
        distances = kernel.self_similarities(pool) - 2 * kernel.gram(pool.take(bases), pool)
        distances[np.arange(_POINTS), bases] = np.inf
        similar = np.argsort(distances, axis=1, kind="stable")[:, :_SIMILAR]
        others = np.take_along_axis(similar, random.integers(similar.shape[1], size=(_POINTS, 2)), axis=1)
        return pool.take(np.column_stack([bases, others]).ravel())

    def _edited(self, triples: Items) -> list[list[str]]:
        """List, for each point, the strings that the pre-image search found, nearest first."""
        starts, kernel = triples.take(np.arange(2, len(triples), 3)), self.kernel
        scorer = PairwiseScorer(kernel, starts, triples, np.kron(np.eye(_POINTS), _COEFFICIENTS))
        found = search(starts.words, Moves(triples.words.alphabet), scorer, beam=3, keep=_KEPT)
        return [[triples.spelling.join(word) for word, _ in ranked(words)[: 2 * _KEPT]] for words in found]

    def _grafted(self, triples: Items, random: np.random.Generator) -> list[list[str]]:
        """List, for each point, trees like b with a subtree replaced by one of a's with that label, nearest first."""
        texts, options, kernel = triples.texts(), [], self.kernel
        for point in range(_POINTS):
            donor, host = texts[3 * point + 1], texts[3 * point + 2]
            donated = defaultdict(list)
            for label, start, stop in _subtrees(donor):
                donated[label].append(slice(start, stop))
            sites = [site for site in _subtrees(host) if site[0] in donated] or [("", 0, 0)]
            grafts = set()
            for label, start, stop in (sites[at] for at in random.integers(len(sites), size=_GRAFTS)):
                choices = donated.get(label, [slice(0)])
                grafts.add(host[:start] + donor[choices[random.integers(len(choices))]] + host[stop:])
            items = self._rows_for(triples, np.full(len(grafts), point), sorted(grafts))
            products = kernel.gram(items, triples.take(slice(3 * point, 3 * point + 3))) @ _COEFFICIENTS
            nearest = np.argsort(kernel.self_similarities(items) - 2 * products, kind="stable")[: 2 * _KEPT]
            options.append(items.take(nearest).texts())
        return options


def _subtrees(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the label, start and end of each labelled pair of brackets in a well-formed tree."""
    unclosed = []
    for match in re.finditer(r"\(\s*([^\s()]*)|\)", text):
        if match[0] != ")":
            unclosed.append(match)
        elif (opening := unclosed.pop())[1]:
            yield opening[1], opening.start(), match.end()
