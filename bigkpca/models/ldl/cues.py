"""The cues of word forms, which are overlapping n-grams."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.job.keys import Job
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.derived import Binary
from bigkpca.kernels.grams import Ngram
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, offsets_of, take_runs
from bigkpca.models.ldl.search import Graph
from bigkpca.models.ndl.labels import presence
from bigkpca.preprocessing.lexicon import spelling_of

FORM = "#form"
"""If the symbols are syllables, this column holds each word with spaces between them."""
_INNER_SPACE = "␣"
_EDGE = -1


def cue_kernel(job: Job) -> Kernel:
    return Binary(Ngram(job.ldl.grams, job.ldl.grams))


@dataclass(frozen=True)
class Segmentation:
    """This divides the input column into symbols, by its spelling or at the text between `syllables`."""

    input: str
    symbols: Spelling
    syllables: str | None

    @classmethod
    def of(cls, job: Job) -> "Segmentation":
        return cls(job.lexicon.input, spelling_of(job.lexicon), job.ldl.syllables)

    @property
    def column(self) -> str:
        return FORM if self.syllables else self.input

    @property
    def spelling(self) -> Spelling:
        return Spelling("spaces") if self.syllables else self.symbols

    def prepared(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.syllables:
            return frame
        pieces = (
            pl.col(self.input).str.split(self.syllables).list.eval(pl.element().str.replace_all(r"\s", _INNER_SPACE))
        )
        return frame.with_columns(pieces.list.join(" ").alias(FORM))

    def items(self, frame: pl.DataFrame) -> Items:
        return Items(frame if self.column in frame else self.prepared(frame), self.column, self.spelling)

    def join(self, symbols: list[str]) -> str:
        return self.syllables.join(symbols).replace(_INNER_SPACE, " ") if self.syllables else self.symbols.join(symbols)


@dataclass(frozen=True, eq=False)
class CueSequences:
    """Word i is the cues `cues[offsets[i]:offsets[i + 1]]`, in order. An unknown cue is -1."""

    cues: np.ndarray
    offsets: np.ndarray

    def __getitem__(self, row: int) -> np.ndarray:
        return self.cues[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: np.ndarray) -> "CueSequences":
        entries, offsets = take_runs(self.offsets, rows)
        return CueSequences(self.cues[entries], offsets)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """This holds the number of the word that each entry of `cues` belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    @property
    def positions(self) -> np.ndarray:
        """This holds each entry's position in its word, from 0."""
        return np.arange(len(self.cues)) - np.repeat(self.offsets[:-1], self.lengths)

    def pairs(self, size: int) -> np.ndarray:
        """Encode each pair of neighbouring cues as first × `size` + second, in order."""
        later = np.flatnonzero(self.positions)
        return self.cues[later - 1].astype(np.int64) * size + self.cues[later]


class Cues:
    """These are a lexicon's n-grams, numbered by first appearance. `grams` (n_cues, n) holds their symbols."""

    def __init__(self, items: Items, n: int) -> None:
        self._kernel, self._vocabulary, words = Ngram(n, n), Vocabulary(), items.words
        self.alphabet, self.sequences = words.alphabet, self.of(items, add=True)
        firsts = np.unique(self.sequences.cues, return_index=True)[1]
        owners, places = self.sequences.owners[firsts], self.sequences.positions[firsts, None] + np.arange(n) - 1
        inside = (places >= 0) & (places < words.lengths[owners, None])
        self.grams = np.where(inside, words.symbols.take(words.offsets[owners, None] + places, mode="clip"), _EDGE)

    def __len__(self) -> int:
        return len(self._vocabulary)

    @property
    def keys(self) -> np.ndarray:
        return self._vocabulary.keys

    def of(self, items: Items, add: bool = False) -> CueSequences:
        bags = self._kernel.features(items)
        return CueSequences(self._vocabulary.columns(bags.keys, add), bags.offsets)

    def rows(self, sequences: CueSequences) -> Sparse:
        return presence(sequences.cues, sequences.offsets, len(self))[0]

    @cached_property
    def matrix(self) -> Sparse:
        """This is C, (n_rows, n_cues), with a 1 for each cue that a word has."""
        return self.rows(self.sequences)

    def labels(self, spelling: Spelling) -> pl.Series:
        symbols = np.array([*self.alphabet, "#"], object)[self.grams]
        return pl.Series("cue", [spelling.join(gram) for gram in symbols.tolist()], pl.String)

    def words(self, paths: CueSequences) -> Words:
        """Spell out paths: take the inner symbols of the first cue, and then the last symbol of each cue."""
        shown = np.zeros((len(paths.cues), self.grams.shape[1]), bool)
        shown[paths.offsets[:-1], 1:], shown[:, -1] = True, True
        shown[paths.offsets[1:] - 1, -1] = False
        offsets = offsets_of(paths.lengths + self.grams.shape[1] - 3)
        return Words(self.grams[paths.cues][shown].astype(np.int32), offsets, self.alphabet)

    def graph(self, sequences: CueSequences, attested: bool) -> Graph:
        """Link the cues of `sequences` wherever they overlap, or if `attested` only where they are neighbours."""
        size, used = len(self), np.unique(sequences.cues).astype(np.int64)
        opens, final = self.grams[:, 0] == _EDGE, self.grams[:, -1] == _EDGE
        if attested:
            before, after = np.divmod(np.unique(sequences.pairs(size)), size)
        else:
            overlaps = np.unique(np.vstack([self.grams[:, :-1], self.grams[:, 1:]]), axis=0, return_inverse=True)[1]
            heads, tails, inner, leading = overlaps[:size], overlaps[size:], used[~opens[used]], used[~final[used]]
            by_head = offsets_of(np.bincount(heads[inner], minlength=2 * size))
            entries, offsets = take_runs(by_head, tails[leading])
            before = np.repeat(leading, np.diff(offsets))
            after = inner[np.argsort(heads[inner], kind="stable")][entries]
        openers = used[opens[used]]
        counts = np.append(np.bincount(before, minlength=size), len(openers))
        return Graph(offsets_of(counts), np.concatenate([after, openers]).astype(np.int32), final)
