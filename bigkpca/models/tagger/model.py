"""The fitted tagger, which scores the sites of new words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigkpca.lexicon.words import Words
from bigkpca.models.tagger.constraints import Constraints, attested_labels, learn_constraints
from bigkpca.models.tagger.features import Sites
from bigkpca.models.tagger.labels import Label, LabelledWords, outputs_of
from bigkpca.models.tagger.lattice import Lattice
from bigkpca.models.tagger.syllables import SAMPLE_SIZE, common_symbols, find_syllables

_MIN_PAIRS = 30  # A site is closed if its two neighbours occur together this often, and never around a mark.
_CLOSED_SCORE = -2.0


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
        closed = np.bincount(pairs, minlength=size**2) >= _MIN_PAIRS
        closed[pairs[marked.label_ids > 0]] = False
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


@dataclass(frozen=True, eq=False)
class SiteModel:
    """The weight of a feature for an output is `unit` times its entry in `table`, (2 ** bits, n_outputs)."""

    inventory: SiteInventory
    table: np.ndarray
    unit: float = 1.0

    @property
    def bits(self) -> int:
        return len(self.table).bit_length() - 1

    def lattice(self, sites: Sites) -> Lattice:
        """Score every label at every site, as the sum of its outputs' scores."""
        words, inventory = sites.words, self.inventory
        found, slots = sites.slots(np.arange(len(words)), inventory.open_sites(words), self.bits)
        scores = np.full((sites.firsts[-1], self.table.shape[1]), _CLOSED_SCORE)
        scores[found] = self.unit * np.einsum("sfo->so", self.table.take(slots, axis=0), dtype=np.float32)
        before_nucleus = np.insert(sites.is_nucleus[words.symbols], words.offsets[1:], False).view(np.uint8)
        gains = scores @ inventory.outputs.T
        # An empty word has nothing to mark, whatever the constraints say of other words.
        gains[sites.firsts[:-1][words.lengths == 0], 1:] = -np.inf
        return Lattice(gains, before_nucleus, sites.firsts, inventory.constraints)

    def rounded(self) -> "SiteModel":
        """Quantise the weights to one byte each. That moves a score by about 0.01, where confident scores are ±1."""
        unit = float(max(self.table.max(), -self.table.min(), 1e-30)) / 127
        table = np.empty(self.table.shape, np.int8)
        for start in range(0, len(table), 1 << 16):
            table[start : start + (1 << 16)] = np.rint(self.table[start : start + (1 << 16)] / unit)
        return SiteModel(self.inventory, table, self.unit * unit)


def _pairs(words: Words, symbols: list[str]) -> np.ndarray:
    """Return each site's index into the flattened `closed`, (n_sites,)."""
    other, edge = len(symbols), len(symbols) + 1
    known = np.minimum(words.over(symbols).symbols, other)
    return np.insert(known, words.offsets[:-1], edge) * (edge + 1) + np.insert(known, words.offsets[1:], edge)
