"""How probable each symbol is after those before it.

It is interpolated Kneser-Ney smoothing (Chen and Goodman 1998). Where a context is too rare, its symbols are not just
dropped: they first blur into classes of symbols that behave alike in the lexicon.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.jit import compiled
from bigkpca.kernels.bags import chain, salt
from bigkpca.lexicon.words import Words, offsets_of

_CLASSES = 8
_CLUSTERED = 200
"""Symbols beyond so many commonest ones share a class."""
_LEVELS = ("sssc", "ssc", "scc", "sc", "s", "c", "")
"""Ever vaguer contexts, nearest symbol first: `s` is the symbol itself, and `c` its class."""
REACH = len(_LEVELS[0])
_WORDS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Phonotactics:
    """Symbol 0 is the edge, symbol i is `alphabet[i - 1]`, and one more stands for all unseen symbols."""

    alphabet: tuple[str, ...]
    classes: np.ndarray
    """Each symbol's class, (n_symbols,)."""
    keys: np.ndarray
    """Ascending, of all contexts and of all grams, which are a context and a symbol."""
    values: np.ndarray
    """For a gram its discounted probability. For a context the share that it leaves to the next level."""
    entropy: float
    """The mean surprisal of a symbol to someone who knows only how common each is."""

    @classmethod
    def fit(cls, words: Words, weights: np.ndarray) -> "Phonotactics":
        """`words` are distinct. Only the ratios of their `weights` (n_words,) matter."""
        used = words.counts()
        words = words.over(sorted(used))
        words = Words(words.symbols, words.offsets, words.alphabet[: len(used)])
        windows, counts, masses = _distinct_windows(words, weights / weights.mean())
        size = len(words.alphabet) + 2
        classes, shares = _classes(windows, counts, size), np.bincount(windows[:, 0], masses) / masses.sum()
        keys, values = [], []
        for level in range(len(_LEVELS)):
            contexts, grams = _keys(windows, classes, level)
            grams, firsts, gram_of = np.unique(grams, return_index=True, return_inverse=True)
            contexts, context_of = np.unique(contexts[firsts], return_inverse=True)
            windows, counts, masses = windows[firsts], np.bincount(gram_of, counts), np.bincount(gram_of, masses)
            discounts = _discounts(counts)
            kept = masses * (1 - discounts / counts) / np.bincount(context_of, masses)[context_of]
            keys += [grams, contexts]
            values += [kept, 1 - np.bincount(context_of, kept)]
            # A vaguer level counts only what this one gave up (Teh 2006), so that it speaks for the rare cases.
            counts, masses = np.maximum(discounts, 1), masses / counts * np.maximum(discounts, 1)
        order, shares = np.argsort(flat := np.concatenate(keys)), shares[shares > 0]
        return cls(words.alphabet, classes, flat[order], np.concatenate(values)[order], -shares @ np.log(shares))

    def surprisals(self, words: Words) -> np.ndarray:
        """Minus the log probability of each word's symbols and then of its end, (n_symbols + n_words,)."""
        return -np.log(self._probabilities(np.minimum(_windows(words.over(self.alphabet)), len(self.classes) - 1)))

    def draw(self, count: int, longest: int, random: np.random.Generator) -> Words:
        """`count` random words, less those that have not ended after `longest` symbols."""
        size, going = len(self.alphabet) + 1, np.arange(count)
        drawn = np.zeros((count, REACH + longest + 1), np.int32)
        for place in range(REACH, drawn.shape[1]):
            before = np.repeat(drawn[going, place - REACH : place][:, ::-1], size, axis=0)
            windows = np.column_stack([np.tile(np.arange(size, dtype=np.int32), len(going)), before])
            sums = self._probabilities(windows).reshape(-1, size).cumsum(axis=1)
            drawn[going, place] = (sums < random.random((len(going), 1)) * sums[:, -1:]).sum(axis=1)
            if not len(going := going[drawn[going, place] > 0]):
                break
        drawn = np.delete(drawn, going, axis=0)
        return Words(drawn[drawn > 0] - 1, offsets_of((drawn > 0).sum(axis=1)), self.alphabet)

    def _probabilities(self, windows: np.ndarray) -> np.ndarray:
        probabilities = np.full(len(windows), 1 / len(self.classes))
        for level in reversed(range(len(_LEVELS))):
            contexts, grams = _keys(windows, self.classes, level)
            probabilities = self._find(grams, 0) + self._find(contexts, 1) * probabilities
        return probabilities

    def write(self, store: Store, name: str) -> None:
        store.write(f"{name}/keys", self.keys)
        store.write(f"{name}/values", self.values)
        facts = {"alphabet": list(self.alphabet), "classes": self.classes.tolist(), "entropy": float(self.entropy)}
        store.write_document(f"{name}/symbols", facts)

    @classmethod
    def read(cls, store: Store, name: str) -> "Phonotactics":
        facts, keys, values = (
            store.document(f"{name}/symbols"),
            store.read(f"{name}/keys"),
            store.read(f"{name}/values"),
        )
        return cls(tuple(facts["alphabet"]), np.array(facts["classes"], np.int32), keys, values, facts["entropy"])

    def _find(self, keys: np.ndarray, missing: float) -> np.ndarray:
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.values[places], missing)


def _windows(words: Words) -> np.ndarray:
    """Each symbol and each word's end, then what precedes it, nearest first: (n_symbols + n_words, 1 + REACH)."""
    flat = np.insert(words.symbols + 1, words.offsets[1:], 0).astype(np.int32)
    places = np.arange(len(flat)) - np.repeat(offsets_of(words.lengths + 1)[:-1], words.lengths + 1)
    return np.column_stack([np.roll(flat, back) * (places >= back) for back in range(REACH + 1)])


def _distinct_windows(words: Words, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With how often each occurs, and its summed weight."""
    columns, pieces = [f"back {back}" for back in range(REACH + 1)], []
    for start in range(0, len(words), _WORDS_AT_ONCE):
        some = words.take(rows := slice(start, start + _WORDS_AT_ONCE))
        piece = pl.DataFrame(_windows(some), columns, orient="row")
        piece = piece.with_columns(count=1.0, mass=np.repeat(weights[rows], some.lengths + 1))
        pieces.append(piece.group_by(columns, maintain_order=True).sum())
    table = pl.concat(pieces).group_by(columns, maintain_order=True).sum()
    return table[columns].to_numpy(order="c"), table["count"].to_numpy(), table["mass"].to_numpy()


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What each count gives up: Chen and Goodman's three estimates, kept sane for tiny lexicons."""
    bands = np.rint(counts).astype(np.int64)
    often, times = np.bincount(np.minimum(bands, 5), minlength=6)[1:5] + 1.0, np.arange(1, 4)
    amounts = times - (times + 1) * often[0] / (often[0] + 2 * often[1]) * often[1:] / often[:-1]
    return np.clip(amounts, 0.3, 0.95 * times)[np.minimum(bands, 3) - 1].clip(max=0.95 * counts)


def _classes(windows: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """Ward's clustering of the symbols by the roots of their neighbours' shares. The edge stays alone."""
    totals = np.bincount(windows[:, 0], counts, size)
    common = 1 + np.argsort(-totals[1:], kind="stable")[: min(_CLUSTERED, np.count_nonzero(totals[1:]))]
    numbers = np.full(size, len(common) + 1)
    numbers[0], numbers[common] = len(common), np.arange(len(common))
    pairs = np.zeros((len(common) + 2,) * 2)
    np.add.at(pairs, (numbers[windows[:, 0]], numbers[windows[:, 1]]), counts)
    sizes, owners = totals[common], np.arange(len(common) + 2)
    points = np.sqrt(np.hstack([pairs, pairs.T])[: len(common)] / sizes[:, None])
    while len(left := np.unique(owners[:-2])) > _CLASSES:
        products = points[left] @ points[left].T
        squares = products.diagonal()
        costs = (squares[:, None] + squares - 2 * products) / (1 / sizes[left, None] + 1 / sizes[left])
        np.fill_diagonal(costs, np.inf)
        a, b = left[list(divmod(int(costs.argmin()), len(left)))]
        points[a] = np.average(points[[a, b]], axis=0, weights=sizes[[a, b]])
        sizes[a] += sizes[b]
        owners[owners == b] = a
    return owners[numbers]


def _keys(windows: np.ndarray, classes: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
    """Of each window's context at a level, and of its gram."""
    views = np.vstack([np.arange(len(classes)), classes])[["sc".index(view) for view in _LEVELS[level]]]
    contexts, grams = np.empty((2, len(windows)), np.uint64)
    _chain_windows(np.ascontiguousarray(windows), views.astype(np.uint64), salt(f"context {level}"), contexts, grams)
    return contexts, grams


@compiled
def _chain_windows(
    windows: np.ndarray, views: np.ndarray, root: np.uint64, contexts: np.ndarray, grams: np.ndarray
) -> None:
    for row in range(len(windows)):
        key = root
        for back in range(len(views)):
            key = chain(key, views[back, windows[row, back + 1]])
        contexts[row], grams[row] = key, chain(key, np.uint64(windows[row, 0]))
