"""New members of a planar language, as pre-images of points on its plane.

Three members c, a and b, where a and b resemble c, give the point a + b − c: what is to b as a is to c. Its
coefficients sum to 1, so it lies on the plane of all members. The search for it starts from b.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import beside
from bigkpca.models.grammar.judge import Judge
from bigkpca.models.preimage.moves import Moves
from bigkpca.models.preimage.scorers import LONGEST_WORD, PairwiseScorer
from bigkpca.models.preimage.search import ranked, search

_POINTS = 16
_POOL = 2048
_SIMILAR = 12
_KEPT = 8
_GRAFTS = 64
_PATIENCE = 6
"""Rounds without a new member, after which the search gives up."""
_COEFFICIENTS = (-1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Generator:
    """`members` hold only the columns that the kernel reads. A new member keeps b's other cells."""

    judge: Judge
    kernel: Kernel
    members: Items
    trees: bool

    def generate(self, count: int, seed: int) -> pl.DataFrame:
        """Up to `count` items that the judge accepts and that are not among the members, with their distances."""
        random, known, rounds = np.random.default_rng(seed), set(self.members.texts()), 0
        found = [self._judged(self.members.take(slice(0)))]
        usable = self.members
        if not self.trees:
            # A pre-image can grow to the length of two members together.
            usable = usable.take(np.flatnonzero(usable.words.lengths <= LONGEST_WORD // 3))
        while len(usable) and sum(map(len, found)) < count and rounds < _PATIENCE:
            triples = self._triples(usable, random)
            options = (self._grafted if self.trees else self._edited)(triples, random)
            points = np.array([point for point, texts in enumerate(options) for _ in texts], np.int64)
            judged = self._judged(self._respelt(triples, points, [text for texts in options for text in texts]))
            texts, chosen = judged[:, 0].to_list(), dict[int, int]()
            # Of a point's nearest pre-images, the one nearest to the plane is the most typical.
            for row in np.lexsort((judged["relative_distance"].to_numpy(), points)).tolist():
                new = texts[row] and texts[row] not in known and points[row] not in chosen
                if new and judged["prediction"][row] == "yes":
                    chosen[points[row]] = row
                    known.add(texts[row])
            found.append(judged[np.array(list(chosen.values()), np.int64)])
            rounds = 0 if chosen else rounds + 1
        return pl.concat(found).head(count).drop("prediction")

    def _judged(self, items: Items) -> pl.DataFrame:
        return beside(items.frame, self.judge.verdicts(items))

    def _respelt(self, triples: Items, points: np.ndarray, texts: list[str]) -> Items:
        frame = triples.frame[3 * points + 2].with_columns(pl.Series(triples.input, texts, pl.String))
        return replace(triples, frame=frame)

    def _triples(self, members: Items, random: np.random.Generator) -> Items:
        """c, a and b for each point in turn."""
        kernel = self.kernel
        pool = members.take(random.choice(len(members), min(len(members), _POOL), replace=False))
        bases = random.integers(len(pool), size=_POINTS)
        distances = kernel.self_similarities(pool) - 2 * kernel.gram(pool.take(bases), pool)
        distances[np.arange(_POINTS), bases] = np.inf
        similar = np.argsort(distances, axis=1, kind="stable")[:, :_SIMILAR]
        others = np.take_along_axis(similar, random.integers(similar.shape[1], size=(_POINTS, 2)), axis=1)
        return pool.take(np.column_stack([bases, others]).ravel())

    def _edited(self, triples: Items, random: np.random.Generator) -> list[list[str]]:
        """For each point, the strings that the search met, nearest first."""
        starts, kernel = triples.take(np.arange(2, len(triples), 3)), self.kernel
        scorer = PairwiseScorer(kernel, starts, triples, np.kron(np.eye(_POINTS), _COEFFICIENTS))
        found = search(starts.words, Moves(triples.words.alphabet), scorer, beam=3, keep=_KEPT)
        return [[triples.spelling.join(word) for word, _ in ranked(words)[: 2 * _KEPT]] for words in found]

    def _grafted(self, triples: Items, random: np.random.Generator) -> list[list[str]]:
        """For each point, b with one subtree replaced by one of a's that has the same label, nearest first."""
        texts, options, kernel = triples.texts(), [], self.kernel
        for point in range(_POINTS):
            donor, host = texts[3 * point + 1], texts[3 * point + 2]
            scions = defaultdict(list)
            for label, start, stop in _subtrees(donor):
                scions[label].append(slice(start, stop))
            sites = [site for site in _subtrees(host) if site[0] in scions] or [("", 0, 0)]
            grafts = set()
            for label, start, stop in (sites[at] for at in random.integers(len(sites), size=_GRAFTS)):
                choices = scions.get(label, [slice(0)])
                grafts.add(host[:start] + donor[choices[random.integers(len(choices))]] + host[stop:])
            items = self._respelt(triples, np.full(len(grafts), point), sorted(grafts))
            products = kernel.gram(items, triples.take(slice(3 * point, 3 * point + 3))) @ _COEFFICIENTS
            nearest = np.argsort(kernel.self_similarities(items) - 2 * products, kind="stable")[: 2 * _KEPT]
            options.append(items.take(nearest).texts())
        return options


def _subtrees(text: str) -> Iterator[tuple[str, int, int]]:
    """The label, start and end of each labelled pair of brackets in a well-formed tree."""
    unclosed = []
    for match in re.finditer(r"\(\s*([^\s()]*)|\)", text):
        if match[0] != ")":
            unclosed.append(match)
        elif (opening := unclosed.pop())[1]:
            yield opening[1], opening.start(), match.end()
