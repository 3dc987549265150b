"""A reader's steps as items of the factored softmax, which gives a second opinion on the paths that it finds."""

from dataclasses import dataclass

import numpy as np

from bigkpca.lexicon.words import text_keys
from bigkpca.models.transducer.actions import INSERT, MAX_CHOICES, Menus, Paths
from bigkpca.models.transducer.coding import Coded
from bigkpca.models.transducer.features import FACTS, MAX_TAGS
from bigkpca.models.transducer.gated_mlp import FACTORS, visit_items

_FAR = ("in-5", "in+5", "class-5", "class-4", "class-3", "class+4", "class+5")
_USED = [number for number, fact in enumerate(FACTS) if fact not in _FAR]
_SALTS = text_keys(FACTS)[_USED] | np.uint64(1)


def vector_count(menus: Menus, bits: int) -> int:
    """Facts and tags are hashed to so many bits. The actions' vectors follow theirs."""
    return (1 << bits) + INSERT + 2 * menus.size


def fact_rows(facts: np.ndarray, count: int, menus: Menus) -> np.ndarray:
    """The rows among `count` vectors of a trace's facts: (n_steps, n_facts) -> (n_steps, n_used)."""
    return _rows((facts[:, _USED] + _SALTS) * _SALTS, count, menus)


def _rows(keys: np.ndarray, count: int, menus: Menus) -> np.ndarray:
    bits = (count - INSERT - 2 * menus.size).bit_length() - 1
    return (keys >> np.uint64(64 - bits)).astype(np.uint16, order="C")


@dataclass(frozen=True, eq=False)
class Steps:
    """See `visit_items`."""

    items: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
    tags: np.ndarray
    classes: np.ndarray
    taken: np.ndarray

    @classmethod
    def of(
        cls, facts: np.ndarray, count: int, menus: Menus, coded: Coded, paths: Paths, weights: np.ndarray
    ) -> "Steps":
        """`facts` are from `fact_rows`, and `weights` are for each path."""
        lengths, first = np.diff(paths.offsets), np.int32(count - INSERT - 2 * menus.size)
        bundles, read = np.repeat(3 * coded.tags.bundles[paths.rows], lengths), paths.read(coded.words, -1)
        read = np.where(read < 0, menus.size + 1, np.minimum(read, menus.size))
        tags, choices = coded.tags.offsets, menus.offsets
        spans = np.column_stack([tags[bundles + 1], tags[bundles + 2], choices[read], choices[read + 1]])
        items = facts, spans, first + paths.actions, np.repeat(weights.astype(np.float32), lengths)
        return cls(items, _rows(coded.tags.keys, count, menus), first + menus.actions, np.zeros(len(facts), np.float32))

    def run_epoch(
        self, vectors: np.ndarray, squares: np.ndarray, order: np.ndarray, pace: tuple[float, float, int]
    ) -> None:
        used, sums = np.empty(len(FACTS) + MAX_TAGS, np.int64), np.empty((5, FACTORS), np.float32)
        room = used, sums, np.empty(MAX_CHOICES, np.float32)
        visit_items(vectors, squares, self.items, self.tags, self.classes, order, pace, room, self.taken)

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        self.run_epoch(vectors, np.zeros(0, np.float32), np.arange(len(self.taken)), (0.0, 0.0, 0))
        return self.taken
