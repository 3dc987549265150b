"""A fitted model of sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigkpca.engine.store.arrays import Store
from bigkpca.lexicon.words import Words
from bigkpca.models.tagger.constraints import Constraints, attested_labels, learn_constraints
from bigkpca.models.tagger.features import Sites
from bigkpca.models.tagger.labels import Label, Marked, outputs_of
from bigkpca.models.tagger.lattice import Lattice
from bigkpca.models.tagger.syllables import SAMPLE, common_symbols, find_syllables

_SIGHTINGS = 30  # Of a pair of neighbours that never have a mark between them, before their site is closed.
_CLOSED_SCORE = -2.0


@dataclass(frozen=True, eq=False)
class Phonology:
    """What counting alone shows about a lexicon's marks.

    `closed` says between which two `symbols` no mark goes. Its last two rows and columns are for any other symbol, and
    for the word's edge. Closed sites need no features, which saves about half of the work.
    """

    labels: tuple[Label, ...]
    nuclei: frozenset[str]
    constraints: Constraints
    symbols: list[str]
    closed: np.ndarray

    @classmethod
    def of(cls, marked: Marked) -> "Phonology":
        sample = marked.sample(SAMPLE)
        syllables, symbols = find_syllables(sample), common_symbols(sample.words)
        pairs, size = _pairs(marked.words, symbols), len(symbols) + 2
        closed = np.bincount(pairs, minlength=size**2) >= _SIGHTINGS
        closed[pairs[marked.at > 0]] = False
        closed = closed.reshape(size, size)
        closed[-2] = closed[:, -2] = False
        constraints = learn_constraints(sample, syllables, attested_labels(marked))
        return cls(marked.labels, frozenset(syllables.nuclei), constraints, symbols, closed)

    @cached_property
    def outputs(self) -> np.ndarray:
        """(n_labels, n_outputs)."""
        return outputs_of(self.labels)[1]

    def open_sites(self, words: Words) -> np.ndarray:
        """(n_sites,)."""
        return ~self.closed.ravel()[_pairs(words, self.symbols)]


@dataclass(frozen=True, eq=False)
class SiteModel:
    """The weight of a feature for an output is `unit` times its entry in `table`, (2 ** bits, n_outputs)."""

    phonology: Phonology
    table: np.ndarray
    unit: float = 1.0

    @property
    def bits(self) -> int:
        return len(self.table).bit_length() - 1

    def lattice(self, sites: Sites) -> Lattice:
        words, phonology = sites.words, self.phonology
        found, slots = sites.slots(np.arange(len(words)), phonology.open_sites(words), self.bits)
        scores = np.full((sites.firsts[-1], self.table.shape[1]), _CLOSED_SCORE)
        scores[found] = self.unit * np.einsum("sfo->so", self.table.take(slots, axis=0), dtype=np.float32)
        before_nucleus = np.insert(sites.is_nucleus[words.symbols], words.offsets[1:], False).view(np.uint8)
        gains = scores @ phonology.outputs.T
        # An empty word has nothing to mark, whatever the constraints say of other words.
        gains[sites.firsts[:-1][words.lengths == 0], 1:] = -np.inf
        return Lattice(gains, before_nucleus, sites.firsts, phonology.constraints)

    def rounded(self) -> "SiteModel":
        """With one byte a weight. That moves a score by about 0.01, where sure scores are ±1."""
        unit = float(max(self.table.max(), -self.table.min(), 1e-30)) / 127
        table = np.empty(self.table.shape, np.int8)
        for start in range(0, len(table), 1 << 16):
            table[start : start + (1 << 16)] = np.rint(self.table[start : start + (1 << 16)] / unit)
        return SiteModel(self.phonology, table, self.unit * unit)

    def write(self, store: Store, name: str) -> None:
        phonology = self.phonology
        facts = {"labels": phonology.labels, "nuclei": sorted(phonology.nuclei), "symbols": phonology.symbols}
        store.write_document(name, facts | {"unit": self.unit})
        for array, values in {
            "table": self.table,
            "closed": phonology.closed,
            **phonology.constraints._asdict(),
        }.items():
            store.write(f"{name}/{array}", values)

    @classmethod
    def read(cls, store: Store, name: str) -> "SiteModel":
        facts = store.document(name)
        table, closed, *constraints = (store.read(f"{name}/{a}") for a in ("table", "closed", *Constraints._fields))
        labels, nuclei = tuple(map(tuple, facts["labels"])), frozenset(facts["nuclei"])
        return cls(Phonology(labels, nuclei, Constraints(*constraints), facts["symbols"], closed), table, facts["unit"])


def _pairs(words: Words, symbols: list[str]) -> np.ndarray:
    """The cell of `closed` for each site, (n_sites,)."""
    other, edge = len(symbols), len(symbols) + 1
    known = np.minimum(words.over(symbols).symbols, other)
    return np.insert(known, words.offsets[:-1], edge) * (edge + 1) + np.insert(known, words.offsets[1:], edge)
