"""Choosing landmarks, and the directions in their span, from the kernel matrix of a sample of rows."""

import numpy as np
import scipy

from bigkpca.engine.cluster.workers import stop_if_abandoned

_MAX_RELATIVE_WEIGHT = 100  # A landmark that outweighed the median by more would round away the others' directions.
_ROUNDS = 20
_DAMPING = 0.05
_CANDIDATES_PER_PIVOT = 4


def main_axes(matrix: np.ndarray, masses: np.ndarray, rank: int) -> np.ndarray:
    """Find the rows' principal axes, as combinations (n_rows, rank) of them that are orthonormal in feature space.

    `matrix` is the rows' kernel matrix, and each row stands for `masses` of the lexicon's weight. The axes are not
    centred, and are approximate if they are few.
    """
    if not len(matrix):
        return np.zeros((0, 0), matrix.dtype)
    return _axes(matrix, np.minimum(masses / np.median(masses), _MAX_RELATIVE_WEIGHT), rank, iterations=2)


def choose_from_pool(
    matrix: np.ndarray, masses: np.ndarray, count: int, rank: int, components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Choose `count` rows of a pool whose span best holds the pool's first `components` principal axes.

    Return their ascending numbers, and the projection of the pool's first `rank` axes on that span, in the form that
    `main_axes` gives.
    """
    coordinates = matrix @ _axes(matrix, masses / masses.mean(), rank, iterations=3)
    pivots = _pursue(matrix, coordinates[:, : components + components // 2 + 1], count)
    # Under a kernel of low rank the pivots run out. Further rows make their span well conditioned.
    others = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(matrix)), pivots))
    rows = np.sort(np.concatenate([pivots, others[: count - len(pivots)]]))
    whitening = main_axes(matrix[np.ix_(rows, rows)], masses[rows], len(rows))
    return rows, whitening @ np.linalg.qr(whitening.T @ coordinates[rows])[0]


def _axes(matrix: np.ndarray, masses: np.ndarray, rank: int, iterations: int) -> np.ndarray:
    """Decompose the weighted matrix: whole, or by randomised subspace iteration (Halko, Martinsson and Tropp 2011)."""
    roots = np.sqrt(masses).astype(matrix.dtype)[:, None]
    if 4 * rank > len(matrix):
        values, vectors = scipy.linalg.eigh((roots * matrix * roots.T).T, overwrite_a=True, driver="evd")
    else:
        basis = np.random.default_rng(0).standard_normal((len(matrix), rank), matrix.dtype)
        for _ in range(iterations):
            stop_if_abandoned()
            basis = scipy.linalg.qr(roots * (matrix @ (roots * basis)), mode="economic")[0]
        values, vectors = scipy.linalg.eigh((roots * basis).T @ (matrix @ (roots * basis)), driver="evd")
        vectors = basis @ vectors
    kept = np.flatnonzero(values > 100 * np.finfo(matrix.dtype).eps * values[-1])[::-1][:rank]
    return np.ascontiguousarray(roots * vectors[:, kept] / np.sqrt(values[kept]))


def _pursue(matrix: np.ndarray, coordinates: np.ndarray, count: int) -> np.ndarray:
    """Choose rows by orthogonal least squares: a pivoted Cholesky factorisation, with pivots that explain some axes.

    `coordinates` (n_rows, n_axes) lie along those axes. Each round shortlists the rows that would explain most of what
    is left, picks among them one at a time, and then updates all rows at once.
    """
    factor, chosen, step = np.empty((len(matrix), count), matrix.dtype), list[int](), -(-count // _ROUNDS)
    residuals, lengths = coordinates.copy(), matrix.diagonal().copy()
    floors = lengths * np.finfo(matrix.dtype).eps ** 0.6
    while wanted := min(step, count - len(chosen)):
        stop_if_abandoned()
        known = factor[:, : len(chosen)]
        shortlist = np.argsort(-_gains(residuals, lengths, floors), kind="stable")[: _CANDIDATES_PER_PIVOT * step]
        block = matrix[np.ix_(shortlist, shortlist)] - known[shortlist] @ known[shortlist].T
        picks, triangle = _pick(block, residuals[shortlist], floors[shortlist], wanted)
        if not picks:
            break
        pivots, inverse = shortlist[picks], np.linalg.inv(triangle)
        columns = (matrix[pivots].T - known @ known[pivots].T) @ inverse.T
        residuals -= columns @ (inverse @ residuals[pivots])
        lengths -= np.einsum("ij,ij->i", columns, columns)
        floors[pivots] = np.inf
        factor[:, len(chosen) : len(chosen) + len(pivots)] = columns
        chosen += pivots.tolist()
    return np.array(chosen, int)


def _pick(block: np.ndarray, residuals: np.ndarray, floors: np.ndarray, count: int) -> tuple[list[int], np.ndarray]:
    """Pick up to `count` rows greedily. Return them, and the Cholesky factor of their part of `block`."""
    factor, picks, lengths = np.zeros((len(block), count), block.dtype), list[int](), block.diagonal().copy()
    while len(picks) < count and (gains := _gains(residuals, lengths, floors)).max() >= 0:
        pick = int(gains.argmax())
        root = np.sqrt(lengths[pick])
        column = (block[pick] - factor @ factor[pick]) / root
        residuals -= np.outer(column, residuals[pick] / root)
        lengths -= column**2
        factor[:, len(picks)], floors[pick] = column, np.inf
        picks.append(pick)
    return picks, np.tril(factor[picks, : len(picks)])


def _gains(residuals: np.ndarray, lengths: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Compute how much of the axes each row would explain, or −1 if the span holds the row up to rounding.

    `lengths` are the rows' squared distances from the span of those already chosen. The gain is damped for rows that
    are unusually close to it, since they could explain much only with coefficients too large to round well.
    """
    squares = np.einsum("ij,ij->i", residuals, residuals)
    return np.divide(
        squares, lengths + _DAMPING * np.median(np.abs(lengths)), out=np.full_like(squares, -1), where=lengths > floors
    )
