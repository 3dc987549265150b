"""Which words have which features, to say what a group of words shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from bigkpca.models.kpca.interpretation.loadings import GAINS, LOSES, Features

_MAX_FEATURES = 20_000
_MIN_LEAD = 0.2
_NEARLY = 0.75


@dataclass(frozen=True)
class Presence:
    """`matrix` (n_features, n_rows) is 1 where a word has a feature. The most telling features come first."""

    matrix: "scipy.sparse.csr_array"
    names: list[str]

    @classmethod
    def of(cls, features: Features, points: np.ndarray) -> "Presence":
        """Of the features that two words or more have, those that correlate most with `points` (n_rows, k)."""
        listed = features.by_feature
        values = (listed.values != 0).astype(np.float32)
        matrix = scipy.sparse.csr_array(
            (values, listed.columns, listed.offsets), (listed.height, len(points)), copy=True
        )
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data[:] = 1
        counts, spread = np.diff(matrix.indptr), points.std(axis=0)
        sums = matrix @ ((points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)).astype(np.float32)
        telling = np.flatnonzero((counts > 1) & (counts < len(points)))
        fit = np.square(sums[telling]).sum(axis=1) / (counts[telling] * (1 - counts[telling] / len(points)))
        kept = telling[np.argsort(-fit, kind="stable")[:_MAX_FEATURES]]
        return cls(matrix[kept], features.names(kept).to_list() if len(kept) else [])

    def within(self, entries: int) -> "Presence":
        """As many features as have so many occurrences between them."""
        count = max(0, int(np.searchsorted(self.matrix.indptr, entries, side="right")) - 1)
        return Presence(self.matrix[:count], self.names[:count])

    def shared(self, members: np.ndarray, most: int) -> list[str]:
        """The features that set the words of a mask (n_rows,) apart."""
        inside, size = self.matrix @ members.astype(np.float32), np.count_nonzero(members)
        lead = inside / size - (np.diff(self.matrix.indptr) - inside) / max(len(members) - size, 1)
        best = np.argsort(-lead, kind="stable")[:100]
        return without_pieces([(self.names[at], lead[at]) for at in best if lead[at] > _MIN_LEAD])[:most]


def without_pieces(features: Sequence[tuple[str, float]]) -> list[str]:
    """Of names with their strengths, strongest first, those that are not part of an earlier one.

    `ung#` stands for `ng` if it is nearly as strong, since it says more.
    """
    chosen: list[str] = []
    for name, strength in features:
        wholes = (other for other, its in features if _is_piece(name, other) and its / strength > _NEARLY)
        if not any(_is_piece(name, other) for other in chosen):
            chosen.append(max(wholes, key=len))
    return chosen


def _is_piece(name: str, other: str) -> bool:
    """`loses ng` is a piece of `loses ung#`, but not of `gains ung#`."""
    (change, feature), (other_change, other_feature) = _change_and_feature(name), _change_and_feature(other)
    return change == other_change and feature in other_feature


def _change_and_feature(name: str) -> tuple[str, str]:
    change = next((change for change in (GAINS, LOSES) if name.startswith(change)), "")
    return change, name.removeprefix(change)
