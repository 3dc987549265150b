"""A probabilistic context-free grammar, read off trees."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.kernels.brackets import parse_trees
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.grammar.parses.chart import RuleTable, best_parses

_START = "("
_BARE = ")"
"""A word that has sisters gets an unprinted label that begins with this. No real label holds a bracket."""
_TREES_AT_ONCE = 4096


def count_rules(trees: Sequence[str], weights: np.ndarray) -> pl.DataFrame:
    """Tabulate each rule's `head`, `body` and `count`. The body is a word if the rule is `lexical`, or else labels."""
    counts: dict[tuple[str, str, int], float] = defaultdict(float)
    for first in range(0, len(trees), _TREES_AT_ONCE):
        forest = parse_trees(trees[first : first + _TREES_AT_ONCE])
        labels = [label for tree in forest.labels for label in tree]
        names = [label if arity else _BARE + label for label, arity in zip(labels, forest.arities, strict=True)]
        children, starts = (array.tolist() for array in forest.children)
        for row, weight in enumerate(weights[first : first + _TREES_AT_ONCE].tolist()):
            nodes = range(forest.offsets[row], forest.offsets[row + 1])
            counts[_START, labels[nodes[0]], 0] += weight
            for node in nodes:
                body = [names[child] for child in children[starts[node] : starts[node + 1]]]
                if len(body) == 1 and body[0].startswith(_BARE):
                    counts[names[node], body[0][1:], 1] += weight
                elif body:
                    counts[names[node], " ".join(body), 0] += weight
    schema = {"head": pl.String, "body": pl.String, "lexical": pl.Int8, "count": pl.Float64}
    return pl.DataFrame([(*rule, count) for rule, count in sorted(counts.items())], schema, orient="row")


class Pcfg:
    """A treebank grammar with relative frequencies. Rare and unknown words back off to similar words seen only once."""

    def __init__(self, counts: pl.DataFrame) -> None:
        phrasal = [(h, b.split(" "), n) for h, b, _, n in counts.filter(pl.col("lexical") == 0).iter_rows()]
        names = [_START, *counts["head"], *(label for _, body, _ in phrasal for label in body)]
        self._ids = {label: number for number, label in enumerate(dict.fromkeys(names))}
        self._totals = np.ones(len(self._ids))
        for head, total in counts.group_by("head").agg(pl.col("count").sum()).iter_rows():
            self._totals[self._ids[head]] = total
        self.rules = self._binarized(phrasal)
        self._brackets = [
            text for label in self._ids for text in (("", "") if label[0] in "()" else (f" ({label}", ")"))
        ]
        self._labels_of: dict[str, Counter[int]] = defaultdict(Counter)
        for head, word, _, count in counts.filter(pl.col("lexical") == 1).iter_rows():
            self._labels_of[word][self._ids[head]] = count
        self._labels_of_signature: dict[str, Counter[int]] = defaultdict(Counter)
        for word, labels in self._labels_of.items():
            for signature in _signatures(word) if labels.total() <= 1 else ():
                self._labels_of_signature[signature].update(labels)

    def parse(self, words: Sequence[str], top: int) -> list[tuple[str, float]]:
        """Return up to `top` trees with their negative log probabilities, the most probable first."""
        if not words:
            return []
        pieces = np.array([*self._brackets, *(f" {word}" for word in words)], object)
        lexical = np.array([self._costs(word) for word in words], np.float32)
        return [("".join(pieces[codes])[1:], cost) for codes, cost in best_parses(self.rules, lexical, top)]

    def _binarized(self, phrasal: list[tuple[str, list[str], float]]) -> RuleTable:
        prefixes: dict[tuple[int, int], int] = {}
        rules, labels = [], len(self._ids)
        for head, body, count in phrasal:
            item = self._ids[body[0]]
            for label in body[1:]:
                item = prefixes.setdefault((item, self._ids[label]), labels + len(prefixes))
            rules.append((self._ids[head], item, math.log(self._totals[self._ids[head]] / count)))
        table = np.array(sorted(rules))
        heads, bodies = np.ascontiguousarray(table[:, :2].T, np.uint32)
        starts = offsets_of(np.bincount(heads, minlength=labels)).astype(np.uint32)
        firsts, lasts = np.ascontiguousarray(np.array(list(prefixes), np.uint32).reshape(-1, 2).T)
        unary = np.flatnonzero(bodies < labels).astype(np.uint32)
        return RuleTable(starts, heads, bodies, table[:, 2].clip(0).astype(np.float32), unary, firsts, lasts)

    def _costs(self, word: str) -> np.ndarray:
        """Return −log P(word | label), (n_labels,). Each wider signature smooths the next with one pseudo-count."""
        shares, seen = np.zeros(len(self._ids)), self._labels_of.get(word, Counter())
        for labels in (*(self._labels_of_signature.get(signature) for signature in _signatures(word)), seen):
            if labels:
                shares[list(labels)] += list(labels.values())
                shares /= shares.sum()
        probabilities = shares * (seen.total() or 1) / self._totals
        if _BARE + word in self._ids:
            probabilities[self._ids[_BARE + word]] = 1
        with np.errstate(divide="ignore"):
            return -np.log(probabilities)


def _signatures(word: str) -> list[str]:
    """List ever narrower classes of a word: all words, those of its shape, and those that share its ending too."""
    shape = f"{word[0].isupper():d}{any(map(str.isdigit, word)):d}{word.isalnum():d}"
    return ["", *(shape + word[max(0, len(word) - length) :] for length in range(min(len(word), 3) + 1))]
