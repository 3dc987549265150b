"""Converting between marked words and plain words with a label at each site."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.jit import allocating
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, take_runs, tally
from bigkpca.models.tagger.features import BASE, site_offsets

Label = tuple[str, ...]
"""A label is the run of marks at one site, in order."""


@dataclass(frozen=True, eq=False)
class LabelledWords:
    """Plain words with a label at each site. `label_ids` (n_sites,) indexes `labels`, whose first is empty."""

    words: Words
    labels: tuple[Label, ...]
    label_ids: np.ndarray

    @classmethod
    def of(cls, targets: Words, marks: Container[str]) -> "LabelledWords":
        """Take the `marks` out of the `targets`. Commoner labels come first, so that ties go to them."""
        return cls.of_blocks([targets], marks)

    @classmethod
    def of_blocks(cls, blocks: Iterable[Words], marks: Container[str]) -> "LabelledWords":
        """Do as `of` for targets that come in one or more blocks, so that only the results are held whole."""
        runs, labels, plain, run_ids = Vocabulary(), list[Label](), [], []
        for targets in blocks:
            is_mark = np.array([symbol in marks for symbol in targets.alphabet], bool)
            symbols, offsets, places, keys = _take_out_marks(targets.symbols, targets.offsets, is_mark, targets.keys)
            kinds, examples = runs.columns(keys, add=True), np.empty(len(runs), int)
            examples[kinds] = np.arange(len(kinds))
            found = (targets.symbols[start:stop] for _, start, stop in places[examples[len(labels) :]])
            labels += [tuple(targets.alphabet[symbol] for symbol in run) for run in found]
            plain.append(Words(symbols, offsets, targets.alphabet))
            run_ids.append(np.zeros(len(symbols) + len(targets), np.min_scalar_type(len(runs))))
            run_ids[-1][places[:, 0]] = 1 + kinds
        ids = np.concatenate(run_ids)
        order = np.lexsort((runs.keys, -tally(ids, 1 + len(runs))[1:]))
        label_ids = np.append(0, 1 + np.argsort(order)).astype(np.int32)[ids]
        return cls(Words.joined(plain), ((), *(labels[run] for run in order)), label_ids)

    @cached_property
    def firsts(self) -> np.ndarray:
        return site_offsets(self.words)

    def take(self, rows: np.ndarray) -> "LabelledWords":
        return LabelledWords(self.words.take(rows), self.labels, self.label_ids[take_runs(self.firsts, rows)[0]])

    def sample(self, size: int) -> "LabelledWords":
        return self.take(np.random.default_rng(0).permutation(len(self.words))[:size])

    def targets(self) -> Words:
        """Put the marks back into the words."""
        # Each site holds its label and then its symbol, or at the word's end the empty label.
        symbols = np.insert(self.words.symbols + len(self.labels), self.words.offsets[1:], 0)
        pieces = Words(np.stack([self.label_ids, symbols], axis=1).ravel(), 2 * self.firsts, ())
        return pieces.rewritten([*self.labels, *([symbol] for symbol in self.words.alphabet)])


@allocating
def _take_out_marks(
    symbols: np.ndarray, offsets: np.ndarray, is_mark: np.ndarray, symbol_keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the plain words' symbols and offsets, and for each run of marks its place and its hash.

    The places are (n_runs, 3): the run's site, and its start and stop in `symbols`.
    """
    plain, plain_offsets = np.empty(len(symbols), np.int32), np.zeros(len(offsets), np.int64)
    runs, keys = np.empty((len(symbols), 3), np.int64), np.empty(len(symbols), np.uint64)
    kept, count = 0, 0
    for word in range(len(offsets) - 1):
        power = np.uint64(0)
        for at in range(offsets[word], offsets[word + 1]):
            if not is_mark[symbols[at]]:
                plain[kept], power = symbols[at], np.uint64(0)
                kept += 1
                continue
            if not power:
                runs[count, 0], runs[count, 1], keys[count], power = kept + word, at, 0, np.uint64(1)
                count += 1
            keys[count - 1] += symbol_keys[symbols[at]] * power
            runs[count - 1, 2], power = at + 1, power * BASE
        plain_offsets[word + 1] = kept
    return plain[:kept], plain_offsets, runs[:count], keys[:count]


def outputs_of(labels: Sequence[Label]) -> tuple[list[str], np.ndarray]:
    """Break labels into binary outputs. Return each output's mark, and each label's outputs, (n_labels, n_outputs).

    A mark that can come twice at one site has two outputs.
    """
    held = [[(mark, nth) for mark, count in Counter(label).items() for nth in range(count)] for label in labels]
    outputs = list(dict.fromkeys(output for label in held for output in label))
    return [mark for mark, _ in outputs], np.array([[output in label for output in outputs] for label in held], bool)


@dataclass(frozen=True)
class MarkWriter:
    """Writes symbols and marks as text, in the way that the lexicon's targets do.

    Splitting `áː` or `AH0` puts the declared mark after its base. `joined` lists such symbols, to undo that.
    """

    spelling: Spelling
    joined: tuple[str, ...] = ()

    @classmethod
    def of(cls, spelling: Spelling, targets: Iterable[pl.Series]) -> "MarkWriter":
        """Learn from the blocks of a column of targets."""
        blocks = map(replace(spelling, marks=()).split, targets) if spelling.marks else ()
        written = sorted({symbol for block in blocks for symbol in block.alphabet})
        return cls(spelling, tuple(symbol for symbol in written if len(spelling.split_one(symbol)) > 1))

    def write(self, symbols: list[str]) -> str:
        if not self.joined:
            return self.spelling.join(symbols)
        groups: list[tuple[str, ...]] = []
        for symbol in symbols:
            if groups and symbol in self._joining and groups[-1][0] not in self.spelling.marks:
                groups[-1] += (symbol,)
            else:
                groups.append((symbol,))
        return self.spelling.join(self._written.get(group) or "".join(group) for group in groups)

    @cached_property
    def _written(self) -> dict[tuple[str, ...], str]:
        return {tuple(self.spelling.split_one(symbol)): symbol for symbol in self.joined}

    @cached_property
    def _joining(self) -> set[str]:
        return {mark for pieces in self._written for mark in pieces[1:]}
