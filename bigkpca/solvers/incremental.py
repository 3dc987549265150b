"""The incremental solver: a decomposition that is brought up to date after each batch of items.

An update is a short block Lanczos search on the operator of all items so far, which starts from the last eigenvectors.
That operator is centred on those items, so the mean moves with them, and its residual is a true one.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from bigkpca.solvers.eigen import Eigenpairs, Wanted
from bigkpca.solvers.krylov import Pace, krylov_eigenpairs
from bigkpca.stages.operator import Operator
from bigkpca.stages.stage import Part
from bigkpca.stages.tall import column_groups

ROUGH = 0.1
"""The relative residual of an update that is not refined."""
_EXPLORERS = 12  # Random columns of a start, which find the directions that only the new items have.
_SPARE = 2  # An old eigenvector converges at once even if another has overtaken it, so a few more must converge too.
_WIDEST = 256
_FIRST_BATCH = 256


def update_width(count: int) -> int:
    """A block that is wide enough to carry every component from one batch to the next, within reason."""
    return min(count + _EXPLORERS, _WIDEST)


def batch_ends(size: int, count: int) -> list[int]:
    """How many items are in after each batch. Batches double, so the last update is most of the work."""
    first = max(_FIRST_BATCH, 2 * count)
    return [math.ceil(size / 2**halvings) for halvings in range(max(size // first, 1).bit_length())][::-1]


def condensed(vectors: Iterable[np.ndarray], known: int, width: int) -> np.ndarray | None:
    """What a block of `width` keeps of `known` eigenvectors, which come as groups of columns (size, n_those).

    Returns (size, under width): the vectors themselves or, if they are too many, random mixtures.
    """
    room = width - _EXPLORERS
    mixing = np.eye(known) if known <= room else np.random.default_rng(0).standard_normal((known, room))
    total, done = None, 0
    for group in vectors:
        lengths = np.maximum(np.linalg.norm(group, axis=0), np.finfo(group.dtype).tiny)
        share = (group / lengths) @ mixing[done : done + group.shape[1]].astype(group.dtype)
        total, done = share if total is None else total + share, done + group.shape[1]
    return total


def updated_eigenpairs(
    operator: Operator, wanted: Wanted, pace: Pace, part: Part, old: np.ndarray | None
) -> Eigenpairs:
    """`old` comes from `condensed`. It may have fewer rows than the operator, whose further rows are the new items."""
    width, kept = pace.width, 0 if old is None else old.shape[1]
    explorers = np.random.default_rng(1).standard_normal((operator.size, width - kept), wanted.dtype)
    if not pace.costly:
        # Inside the operator's range, features of rows that have no weight stay at zero.
        explorers = operator.matmat(explorers)
    start = np.zeros((operator.size, width), wanted.dtype)
    start[:, kept:] = explorers
    if old is not None:
        start[: len(old), :kept] = old
    start /= np.maximum(np.linalg.norm(start, axis=0), np.finfo(start.dtype).tiny)
    more = replace(wanted, count=min(wanted.count + _SPARE, operator.size))
    # A wide block needs so few passes that it pays to test after each.
    pairs = krylov_eigenpairs(operator, more, Pace(width, pace.costly or 4 * width >= wanted.count), part, start)
    return replace(pairs, values=pairs.values[: wanted.count])


def incremental_eigenpairs(
    batches: Sequence[Callable[[], Operator]], wanted: Wanted, pace: Pace, part: Part, noise: float = 0
) -> Eigenpairs:
    """Each of `batches` opens the operator of all items so far. Only the last update goes to `wanted.tolerance`.

    Earlier updates ignore eigenvalues up to `noise`, since the first items may be all alike and leave only rounding.
    """
    state = part.checkpoint.load() or {"done": 0, "old": None, "passes": 0}
    old, passes, last = state["old"], state["passes"], len(batches) - 1
    rough = replace(wanted, tolerance=max(ROUGH, wanted.tolerance), floor=max(noise, wanted.floor))

    def step(number: int) -> Part:
        return part.step(f"batch-{number}", 2.0 ** (number - last - 1), 2.0 ** (number - last))

    for number in range(state["done"], last):
        pairs = updated_eigenpairs(batches[number](), rough, pace, step(number), old)
        known = len(pairs.values)
        old, passes = condensed(map(pairs.vectors, column_groups(known)), known, pace.width), passes + pairs.passes
        del pairs
        if part.checkpoint.due or part.checkpoint.saved:
            part.checkpoint.save(done=number + 1, old=old, passes=passes)
        part.checkpoint.store.delete(f"batch-{number}")
    pairs = updated_eigenpairs(batches[last](), wanted, pace, step(last), old)
    return replace(pairs, passes=passes + pairs.passes)
