"""The fitted tagger, which scores the sites of new words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigkpca.jit import compiled
from bigkpca.lexicon.words import Words, tally
from bigkpca.models.tagger.constraints import Constraints, attested_labels, learn_constraints
from bigkpca.models.tagger.features import Sites
from bigkpca.models.tagger.labels import Label, LabelledWords, outputs_of
from bigkpca.models.tagger.lattice import Lattice
from bigkpca.models.tagger.sections import N_VIEWS, Sections, buckets_of
from bigkpca.models.tagger.syllables import SAMPLE_SIZE, common_symbols, find_syllables

_MIN_PAIRS = 30  # A site is closed if its two neighbours occur together this often, and never around a mark.
CLOSED_SCORE = -2.0


@dataclass(frozen=True, eq=False)
class SiteInventory:
    """What the tagger learns by counting, before any weight is trained.

    `closed` says between which two `symbols` no mark goes. Its last two rows and columns are for any other symbol, and
    for the word's edge. Closed sites need no features, which saves up to half of the work. All other sites are open.
    """

    labels: tuple[Label, ...]
    nuclei: frozenset[str]
    constraints: Constraints
    symbols: list[str]
    closed: np.ndarray

    @classmethod
    def of(cls, marked: LabelledWords) -> "SiteInventory":
        sample = marked.sample(SAMPLE_SIZE)
        syllables, symbols = find_syllables(sample), common_symbols(sample.words)
        pairs, size = _pairs(marked.words, symbols), len(symbols) + 2
        closed = tally(pairs, size**2) >= _MIN_PAIRS
        closed &= tally(pairs[marked.label_ids > 0], size**2) == 0
        closed = closed.reshape(size, size)
        closed[-2] = closed[:, -2] = False
        constraints = learn_constraints(sample, syllables, attested_labels(marked))
        return cls(marked.labels, frozenset(syllables.nuclei), constraints, symbols, closed)

    @cached_property
    def outputs(self) -> np.ndarray:
        """Whether each label has each output, (n_labels, n_outputs)."""
        return outputs_of(self.labels)[1]

    def open_sites(self, words: Words) -> np.ndarray:
        """Return whether each site is open, (n_sites,)."""
        return ~self.closed.ravel()[_pairs(words, self.symbols)]

    def lattice(self, sites: Sites, scores: np.ndarray) -> Lattice:
        """Score every label at every site, as the sum of its outputs' `scores` (n_sites, n_outputs)."""
        words = sites.words
        before_nucleus = np.insert(sites.is_nucleus[words.symbols], words.offsets[1:], False).view(np.uint8)
        gains = scores @ self.outputs.T
        # An empty word has nothing to mark, whatever the constraints say of other words.
        gains[sites.firsts[:-1][words.lengths == 0], 1:] = -np.inf
        return Lattice(gains, before_nucleus, sites.firsts, self.constraints)


@dataclass(frozen=True, eq=False)
class SiteModel:
    """The weights, in one hash table or in one for each of the `sections` in each view.

    `table` holds these one after another, (n_tables × 2 ** bits, n_outputs). The weight of a feature for an output is
    its entry there, times its hash table's entry in `units`. Confident scores are ±1, and rounding the weights to one
    byte moves them by about 0.01.
    """

    inventory: SiteInventory
    table: np.ndarray
    units: tuple[float, ...] = (1.0,)
    sections: Sections | None = None

    @property
    def bits(self) -> int:
        return (len(self.table) // len(self.units)).bit_length() - 1

    def slots(self, sites: Sites, rows: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Do as `Sites.slots` does, but give the rows of `table` in each view, (n_found, n_views, n_features)."""
        found, slots = sites.slots(rows, wanted, self.bits)
        if self.sections is None:
            return found, slots[:, None]
        tables = N_VIEWS * self.sections.of(buckets_of(sites, wanted, rows)).astype(np.int64) + np.arange(N_VIEWS)
        return found, slots[:, None] + (tables << self.bits)[:, :, None]

    def units_of(self, slots: np.ndarray) -> np.ndarray:
        """Find the units of sites' `slots`: (..., n_features) -> (...)."""
        return np.array(self.units, np.float32)[slots[..., 0] >> self.bits]

    def scores(self, sites: Sites) -> np.ndarray:
        """Score every output at every site, (n_sites, n_outputs)."""
        found, slots = self.slots(sites, np.arange(len(sites.words)), self.inventory.open_sites(sites.words))
        sums = np.einsum("svfo->svo", self.table.take(slots, axis=0), dtype=np.float32)
        scores = np.full((sites.firsts[-1], self.table.shape[1]), CLOSED_SCORE)
        scores[found] = np.einsum("svo,sv->so", sums, self.units_of(slots))
        return scores

    def lattice(self, sites: Sites) -> Lattice:
        return self.inventory.lattice(sites, self.scores(sites))


def _pairs(words: Words, symbols: list[str]) -> np.ndarray:
    """Return each site's index into the flattened `closed`, (n_sites,)."""
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    known = np.array([numbers.get(symbol, len(symbols)) for symbol in words.alphabet], np.int64)
    pairs = np.empty(len(words.symbols) + len(words), np.int32)
    _fill_pairs(words.symbols, words.offsets, known, len(symbols) + 1, pairs)
    return pairs


@compiled
def _fill_pairs(symbols: np.ndarray, offsets: np.ndarray, known: np.ndarray, edge: int, pairs: np.ndarray) -> None:
    for word in range(len(offsets) - 1):
        before = edge
        for at in range(offsets[word], offsets[word + 1]):
            pairs[at + word], before = before * (edge + 1) + known[symbols[at]], known[symbols[at]]
        pairs[offsets[word + 1] + word] = before * (edge + 1) + edge
