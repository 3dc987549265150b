"""Marked words as plain words with a label at each site."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.tagger.features import BASE, first_sites

Label = tuple[str, ...]
"""The marks at one site, in order."""


@dataclass(frozen=True, eq=False)
class Marked:
    """`at` (n_sites,) indexes `labels`, of which the first is no mark."""

    words: Words
    labels: tuple[Label, ...]
    at: np.ndarray

    @classmethod
    def of(cls, targets: Words, marks: Container[str]) -> "Marked":
        """Commoner labels come first, so that ties go to them."""
        is_mark = np.array([symbol in marks for symbol in targets.alphabet], bool)[targets.symbols]
        places = np.flatnonzero(is_mark)
        offsets = targets.offsets - np.searchsorted(places, targets.offsets)
        words = Words(targets.symbols[~is_mark], offsets, targets.alphabet)
        sites = places - np.arange(len(places)) + np.searchsorted(targets.offsets, places, side="right") - 1
        starts = np.flatnonzero(np.diff(sites, prepend=-1))
        sizes, found = np.diff(starts, append=len(sites)), targets.symbols[places]
        depths = (np.arange(len(sites)) - np.repeat(starts, sizes)).astype(np.uint64)
        keys = np.add.reduceat(targets.keys[found] * BASE**depths, starts)
        _, examples, kinds, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        labels = [tuple(targets.alphabet[s] for s in found[starts[e] :][: sizes[e]]) for e in examples[order]]
        at = np.zeros(len(words.symbols) + len(words), np.int32)
        at[sites[starts]] = 1 + np.argsort(order)[kinds]
        return cls(words, ((), *labels), at)

    @cached_property
    def firsts(self) -> np.ndarray:
        return first_sites(self.words)

    def take(self, rows: np.ndarray) -> "Marked":
        return Marked(self.words.take(rows), self.labels, self.at[take_runs(self.firsts, rows)[0]])

    def sample(self, most: int) -> "Marked":
        return self.take(np.random.default_rng(0).permutation(len(self.words))[:most])

    def targets(self) -> Words:
        """The words with their marks put in."""
        # Each site holds its label and then its symbol, or at the word's end the empty label.
        symbols = np.insert(self.words.symbols + len(self.labels), self.words.offsets[1:], 0)
        pieces = Words(np.stack([self.at, symbols], axis=1).ravel(), 2 * self.firsts, ())
        return pieces.rewritten([*self.labels, *([symbol] for symbol in self.words.alphabet)])


def outputs_of(labels: Sequence[Label]) -> tuple[list[str], np.ndarray]:
    """The mark of each output, and which outputs each label has, (n_labels, n_outputs).

    A mark that can come twice at one site has two outputs.
    """
    held = [[(mark, nth) for mark, count in Counter(label).items() for nth in range(count)] for label in labels]
    outputs = list(dict.fromkeys(output for label in held for output in label))
    return [mark for mark, _ in outputs], np.array([[output in label for output in outputs] for label in held], bool)
