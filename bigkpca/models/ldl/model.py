"""A trained model: comprehension and production."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.base.trials import Training
from bigkpca.models.kpca.readout import Readout
from bigkpca.models.ldl.lexicon import Lexicon
from bigkpca.models.ldl.nearest import correlate_products, correlations, standardised
from bigkpca.models.ldl.paradigm_kernel import MeaningParadigms, Weights
from bigkpca.models.ldl.paths.cues import Chains
from bigkpca.models.ldl.paths.positions import Positions
from bigkpca.models.ldl.paths.search import CuePaths, Graph, Limits, find_paths

COMPREHENSION, PRODUCTION, KERNEL_PRODUCTION, SOUNDS = "comprehension", "production", "kernel-production", "sounds"
PARADIGMS = "paradigms"
"""The mappings' groups within a model's."""
_UNATTESTED = 0.025
"""What a path loses for each step that no training word takes. It decides between paths with the same cues."""
VALUES_AT_ONCE = 1_000_000
"""Bounds the arrays that a batch of words needs."""


@dataclass(frozen=True, eq=False)
class RankedForms:
    """Forms for some words. Word i has those from `offsets[i]` to `offsets[i + 1]`, best first."""

    chains: Chains
    texts: list[str]
    scores: np.ndarray
    offsets: np.ndarray

    def of(self, word: int) -> range:
        return range(self.offsets[word], self.offsets[word + 1])

    def lists(self) -> list[list[str]]:
        return [self.texts[start:stop] for start, stop in pairwise(self.offsets.tolist())]


class Model:
    def __init__(self, lexicon: Lexicon, training: Training) -> None:
        self.lexicon, self.training = lexicon, training
        self._design, self._store, self._keys = lexicon.design, lexicon.store, lexicon.keys

    @cached_property
    def comprehend(self) -> Readout:
        """items -> Ŝ (n_items, n_dimensions)."""
        return Readout(self._store, f"{self.training.group}/{COMPREHENSION}", self._design.forms)

    @cached_property
    def production(self) -> np.ndarray:
        """G, (n_dimensions, n_cues)."""
        return self._store.read(f"{self.training.group}/{PRODUCTION}/weights").astype(np.float32)

    def forms(self, frame: pl.DataFrame, meanings: np.ndarray) -> np.ndarray:
        """Ĉ (n_rows, n_cues), for rows with the meaning columns and their rows of S."""
        if self._design.paradigms:
            paradigms, weights = self._paradigms
            return paradigms.predict(weights, paradigms.cells.places(self.lexicon.lexomes.lists(frame)))
        if (gram := self._design.meanings) is None:
            return meanings @ self.production
        return self._kernel_production(gram.rows.of(frame)).astype(np.float32)

    @property
    def batch_size(self) -> int:
        heard = 0 if self._design.hears_cues else self._design.dimensions
        width = max(self._design.cues, self._design.dimensions, self._keys.beam * max(heard, 4 * self._limits.longest))
        return max(1, VALUES_AT_ONCE // width)

    def produce(
        self, frame: pl.DataFrame, count: int, vectors: np.ndarray | None = None
    ) -> tuple[list[list[str]], np.ndarray]:
        """Up to `count` forms for each row, and their scores (n_rows, count), which are NaN where there is none.

        `vectors` (n_rows, n_dimensions) stand in for the meanings that the rows name. A meaning of which the model
        knows nothing gets no form.
        """
        texts, scores = [], np.full((len(frame), count), np.nan)
        meanings = self._learnt_meanings(frame) if vectors is None else vectors
        for batch in (slice(start, start + self.batch_size) for start in range(0, len(frame), self.batch_size)):
            forms = self.forms(frame[batch], meanings[batch])
            paths = (
                self.learnt_paths(self.positions(forms), count)
                if self._keys.paths == "learn"
                else self._paths(forms, count)
            )
            found = self.ranked(paths, forms, meanings[batch], self._keys.ranking, count)
            owners = np.repeat(np.arange(len(forms)), np.diff(found.offsets))
            scores[batch][owners, np.arange(len(owners)) - found.offsets[owners]] = found.scores
            texts += found.lists()
        for row in np.flatnonzero(self._wholly_unknown(frame, vectors)):
            texts[row], scores[row] = [], np.nan
        return texts, scores

    def _learnt_meanings(self, frame: pl.DataFrame) -> np.ndarray:
        """The rows of S. A fold leaves out invented lexomes that it never saw, as `predict` does with new ones."""
        meanings = self.lexicon.meanings(frame)
        if self.training.fold is not None and not self.lexicon.lexomes.loaded:
            lexomes = meanings.lexomes
            meanings.lexomes = lexomes._replace(values=lexomes.values * (1 - self._unseen_lexomes[lexomes.columns, 0]))
        return meanings.columns()

    def _wholly_unknown(self, frame: pl.DataFrame, vectors: np.ndarray | None) -> np.ndarray:
        if not self._design.needs_known_lexome:
            return np.zeros(0, bool)
        if vectors is not None:
            return np.count_nonzero(vectors, axis=1) == 0
        return self.unseen_meanings(frame) >= self.lexicon.lexomes.lists(frame).list.len().to_numpy()

    def learnt_paths(self, supports: np.ndarray, count: int, strict: bool = True) -> CuePaths:
        """Unless `strict`, the job's threshold does not apply."""
        keys, limits = self._keys, self._limits._replace(beam=max(self._keys.beam, count))
        if strict:
            limits = limits._replace(threshold=keys.threshold, tolerance=keys.tolerance, weak=keys.max_tolerance)
        return find_paths(self.graph, supports, limits, self.positions.slots)

    def ranked(
        self, paths: CuePaths, forms: np.ndarray, meanings: np.ndarray, ranking: str | None, count: int
    ) -> RankedForms:
        """By how a path's cues correlate with ĉ, by how its meaning correlates with s, or by the mean of both."""
        chains, scores = Chains(paths.cues, paths.offsets), []
        cues = self.lexicon.cues.rows(chains)
        if ranking != "meaning":
            scores.append(self._form_correlations(cues, paths.owners, forms))
        if ranking != "form":
            scores.append(self._meaning_correlations(chains, cues, paths.owners, meanings))
        # Paths that only repeat cues tie but for rounding, and then keep the order of the search.
        score = np.mean(scores, axis=0)
        if ranking == "both":
            score -= _UNATTESTED * self._unattested(chains)
        order = np.lexsort((-score.astype(np.float64).round(6), paths.owners))
        order = order[np.arange(len(order)) - np.searchsorted(paths.owners, paths.owners) < count]
        chains = chains.take(order)
        texts = [self.lexicon.script.join(word) for word in self.lexicon.cues.words(chains)]
        return RankedForms(chains, texts, score[order], np.searchsorted(paths.owners[order], np.arange(len(forms) + 1)))

    def _meaning_correlations(
        self, chains: Chains, cues: Sparse, owners: np.ndarray, meanings: np.ndarray
    ) -> np.ndarray:
        """Synthesis by analysis: how each path's comprehended meaning correlates with its owner's."""
        if self._design.hears_cues:
            return correlate_products(cues, self.comprehend.weights, owners, standardised(meanings))
        rows, words = self._design.forms.rows, self.lexicon.cues.words(chains)
        items = Items(pl.DataFrame(height=len(words)), rows.input, rows.spelling, words)
        return correlations(self.comprehend(items), meanings[owners]) if len(words) else np.zeros(0)

    @cached_property
    def trained(self) -> np.ndarray:
        """Marks the training rows, (n_rows,)."""
        return self.training.stored_weights(self._store) > 0

    @cached_property
    def seen_cues(self) -> np.ndarray:
        """(n_cues + 1,). The last is False, for the unknown cue -1."""
        return np.bincount(self._chains.cues, minlength=self._design.cues + 1) > 0

    def unseen_meanings(self, frame: pl.DataFrame) -> np.ndarray:
        """How many of each row's lexomes no training row has, (n_rows,). Vectors from outside need no training."""
        meanings = self.lexicon.meanings(frame)
        if self.lexicon.lexomes.loaded:
            return meanings.unknown
        return meanings.unknown + meanings.lexomes.times(self._unseen_lexomes)[:, 0].astype(np.int64)

    @cached_property
    def _unseen_lexomes(self) -> np.ndarray:
        lexomes = self.lexicon.meanings(self.lexicon.frame).lexomes
        return (lexomes.transpose_times(self.trained[:, None].astype(np.float32)) == 0).astype(np.float32)

    @cached_property
    def positions(self) -> Positions:
        rows, ridge = np.flatnonzero(self.trained), self._design.job.model.ridge or 0
        weights = self.training.stored_weights(self._store)[rows]
        return Positions(self.lexicon.cues.matrix.take(rows), self._chains, weights, ridge, self._limits.longest)

    def prepare(self) -> None:
        """Make what production needs now, so that threads do not each make it."""
        self.produce(self.lexicon.frame[:1], 1)

    def _paths(self, forms: np.ndarray, count: int) -> CuePaths:
        """Through all cues, or only through those of the training words nearest to ĉ."""
        if self._keys.paths == "build":
            nearest = self.lexicon.nearest_forms.best(forms, "correlation", self._keys.neighbours, self.trained)
            chains, allowed = self.lexicon.cues.chains.take(nearest.ravel()), np.zeros(forms.shape, bool)
            allowed[chains.owners // nearest.shape[1], chains.cues] = True
            forms = np.where(allowed, forms, -np.inf)
        return find_paths(self.graph, forms, self._limits._replace(beam=max(self._keys.beam, count)))

    def _form_correlations(self, rows: Sparse, owners: np.ndarray, forms: np.ndarray) -> np.ndarray:
        counts = np.diff(rows.offsets)
        paths = np.repeat(np.arange(len(owners)), counts)
        sums = np.bincount(paths, standardised(forms)[owners[paths], rows.columns], len(owners))
        # A path with every cue is constant, so it correlates with nothing.
        spreads = np.sqrt(counts * (1 - counts / rows.width))
        return np.divide(sums, spreads, out=np.zeros(len(sums)), where=spreads > 0).clip(-1, 1)

    def _unattested(self, chains: Chains) -> np.ndarray:
        """How many of each path's pairs of neighbouring cues no training word has."""
        pairs = chains.pairs(self._design.cues)
        new = self._pairs[np.searchsorted(self._pairs, pairs)] != pairs
        return np.bincount(chains.owners[chains.positions > 0], new, len(chains.lengths))

    @cached_property
    def _pairs(self) -> np.ndarray:
        """Ascending, and then one above all others."""
        return np.append(np.unique(self._chains.pairs(self._design.cues)), self._design.cues**2)

    @cached_property
    def _paradigms(self) -> tuple[MeaningParadigms, Weights]:
        stored = (self._store.read(f"{self.training.group}/{PARADIGMS}/{name}") for name in ("weights", "covariance"))
        return self.lexicon.paradigms(self.training), Weights(*stored)

    @cached_property
    def _kernel_production(self) -> Readout:
        assert self._design.meanings is not None
        return Readout(self._store, f"{self.training.group}/{KERNEL_PRODUCTION}", self._design.meanings)

    @cached_property
    def _chains(self) -> Chains:
        return self.lexicon.cues.chains.take(np.flatnonzero(self.trained))

    @cached_property
    def graph(self) -> Graph:
        chains = self.lexicon.cues.chains if self._keys.shared_cues else self._chains
        return self.lexicon.cues.graph(chains, self._keys.adjacency == "attested")

    @cached_property
    def _limits(self) -> Limits:
        # An unseen form may be a little longer than any seen one.
        return Limits(self._keys.beam, int(self._chains.lengths.max()) + 3)
