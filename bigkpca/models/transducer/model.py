"""A fitted transducer: a reader from each end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.models.transducer.actions import Paths
from bigkpca.models.transducer.coding import Coded, facing, pieces
from bigkpca.models.transducer.gated_mlp import FACTORS
from bigkpca.models.transducer.reader import Reader

ENDS = ("forward", "backward")
_ROUNDED = ("table", "vectors")
_LONGEST = 2000  # In pieces. Aligning and searching take time in proportion to the square.
_TOO_LONG = -1e4


@dataclass(frozen=True)
class Signature:
    """What a transducer reads besides the word, and the column and the spelling of its answers."""

    given: tuple[str, ...]
    target: str
    spelling: Spelling


@dataclass(frozen=True, eq=False)
class FittedTransducer:
    signature: Signature
    alphabet: tuple[str, ...]
    readers: tuple[Reader, ...]
    bigrams: Sequence[int]
    """The `Paths.bigrams` of the training rows, read forwards, if the transducer copies."""

    def code(self, items: Items) -> Coded:
        return Coded.of(items, self.signature.given).over(self.alphabet)

    def propose(self, coded: Coded) -> list[list[str]]:
        """The answers that either reader finds likely for each word."""
        proposed: list[list[str]] = [[] for _ in range(len(coded.words))]
        for end, reader in enumerate(self.readers):
            own = coded.facing(bool(end))
            paths = reader.search(own, np.flatnonzero(coded.words.lengths <= _LONGEST))
            for row, answer in zip(paths.rows.tolist(), facing(paths.outputs(own.words), bool(end)), strict=True):
                proposed[row].append(self.signature.spelling.join(answer))
        return proposed

    def paths(self, coded: Coded, rows: np.ndarray, answers: Sequence[str], end: int) -> tuple[Coded, Paths]:
        """The words as one reader sees them, and its path to answer i from the word `rows[i]`."""
        forms = pieces(answers, self.signature.spelling).over(coded.words.alphabet)
        own = coded.over(forms.alphabet).facing(bool(end))
        return own, self.readers[end].costs.align(own.words, rows, facing(forms, bool(end)))

    def log_chances(self, coded: Coded, rows: np.ndarray, answers: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Of answer i for the word `rows[i]`, by each reader, and whether that has the actions: (n_answers, 2)."""
        forms = pieces(answers, self.signature.spelling).over(coded.words.alphabet)
        short = np.flatnonzero(coded.words.lengths[rows] * forms.lengths <= _LONGEST**2)
        coded, forms = coded.over(forms.alphabet), forms.take(short)
        probabilities, reached = np.full((len(rows), 2), _TOO_LONG), np.zeros((len(rows), 2), bool)
        for end, reader in enumerate(self.readers):
            found = reader.log_chances(coded.facing(bool(end)), rows[short], facing(forms, bool(end)))
            probabilities[short, end], reached[short, end] = found
        return probabilities, reached

    def reaches(self, coded: Coded, answers: Sequence[str]) -> np.ndarray:
        """Whether learnt actions lead from each word to its answer, (n_words,).

        A copying transducer may insert any common symbol anywhere, so single actions would spell almost every string.
        There, each two successive actions must also have followed each other in training.
        """
        reached = np.logical_or(*self.log_chances(coded, np.arange(len(answers)), answers)[1].T)
        if self.readers[0].costs.copying and (rows := np.flatnonzero(reached)).size:
            paths = self.paths(coded, rows, [answers[row] for row in rows.tolist()], 0)[1]
            reached[rows] = np.logical_and.reduceat(np.isin(paths.bigrams(), self.bigrams), paths.offsets[:-1])
        return reached

    def write(self, store: Store, name: str) -> None:
        """With one byte a weight, and in few files."""
        units = {}
        for array in _ROUNDED:
            both = np.stack([getattr(reader, array).ravel() for reader in self.readers])
            units[array] = float(max(both.max(initial=1e-30), -both.min(initial=0))) / 127
            both /= units[array]
            if both.size:
                store.write(f"{name}/{array}", np.rint(both, out=both).astype(np.int8), 1)
            else:
                del units[array]
        store.write(f"{name}/costs", np.stack([reader.costs.writing for reader in self.readers]).reshape(2, -1), 1)
        facts = {end: reader.facts() for end, reader in zip(ENDS, self.readers, strict=True)}
        store.write_document(name, {"alphabet": self.alphabet, "units": units, "bigrams": self.bigrams, **facts})

    @classmethod
    def read(cls, store: Store, name: str, signature: Signature) -> "FittedTransducer":
        facts = store.document(name)
        costs, units = store.read(f"{name}/costs"), facts["units"]
        tables, vectors = (
            store.read(f"{name}/{array}") * np.float32(units[array]) if array in units else np.zeros((2, 0), np.float32)
            for array in _ROUNDED
        )
        readers = (
            Reader.of(facts[end], tables[at], vectors[at].reshape(-1, FACTORS), costs[at].reshape(-1, 2))
            for at, end in enumerate(ENDS)
        )
        return cls(signature, tuple(facts["alphabet"]), tuple(readers), facts.get("bigrams", []))
