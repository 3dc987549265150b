"""Rows that a job cannot use, and how the user hears of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bigkpca.errors import UserError

LISTED = 20

Reason = str | Callable[[int], str]
"""What is wrong with a row, and the fix: one text for all, or a function of the row's index."""


@dataclass(frozen=True)
class BadRows:
    """The `lines` (n_bad,) of one file that failed one check. Only the first few have their `reasons`."""

    name: str
    lines: np.ndarray
    reasons: tuple[str, ...]

    @classmethod
    def of(cls, name: object, lines: np.ndarray, rows: np.ndarray, reason: Reason) -> "BadRows":
        """`rows` (n_bad,) are indices into `lines`."""
        reasons = (reason if isinstance(reason, str) else reason(row) for row in rows[:LISTED].tolist())
        return cls(str(name), lines[rows], tuple(reasons))


def refusal(found: Sequence[BadRows], advice: str = "") -> UserError:
    """Make one error that lists the first bad rows in the file's order, with some from every check that failed."""
    count, share = sum(len(bad.lines) for bad in found), max(LISTED // len(found), 1)
    each = LISTED if count <= LISTED else share
    rows = [(bad.name, *row) for bad in found for row in zip(bad.lines.tolist(), bad.reasons[:each], strict=False)]
    listed = [f"{name}:{line}: {reason}" for name, line, reason in sorted(rows)[:LISTED]]
    if count > 1:
        listed.append(
            f"These are {len(listed)} of {count:,} bad rows." if count > len(listed) else f"{count} bad rows."
        )
    return UserError("\n".join(filter(None, [*listed, advice])))


def left_out_note(found: Sequence[BadRows]) -> str:
    lines = np.sort(np.concatenate([bad.lines for bad in found]))
    shown = ", ".join(map(str, lines[:LISTED])) + ", …" * (len(lines) > LISTED)
    return f"Bad rows left out: {len(lines):,}, on {'line' if len(lines) == 1 else 'lines'} {shown}."
