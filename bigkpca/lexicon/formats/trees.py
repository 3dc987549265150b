"""Files of trees in Penn brackets."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.lexicon.bad_rows import BadRows, refusal
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.rows import single_spaced, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE, read_lines

# Besides plain comments: the Penn Treebank's notice, Negra's, and the Chinese Treebank's tags.
COMMENT = r"^(#|;|\*x\*|%%|\s*</?[A-Za-z][^()]*>\s*$)"
_SEARCH_NOTES = re.compile(rb"^/~?\*.*?\*~?/[ \t]*$", re.DOTALL | re.MULTILINE)

Span = tuple[int, int]
Fault = tuple[int, str]


def read_trees(source: Source, wanted: Wanted) -> Iterator[Table]:
    """One row for each outermost pair of brackets, on the line where it opens."""
    lines = read_lines(source).filter(~pl.col("text").str.contains(COMMENT))
    data = lines["text"].str.join("\n").item().encode()
    data = _SEARCH_NOTES.sub(lambda found: b"\n" * found[0].count(b"\n"), data)
    line_ends, numbers = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), lines[LINE].to_numpy()

    def lines_of(found: list[Span] | list[Fault]) -> np.ndarray:
        return numbers[np.searchsorted(line_ends, [position for position, _ in found])]

    def bad_rows(faults: list[Fault]) -> tuple[BadRows, ...]:
        return (BadRows.of(source.path, lines_of(faults), np.arange(len(faults)), lambda row: faults[row][1]),)

    spans, faults = _trees(data, 0, len(data))
    if faults:
        first, (spans, faults) = faults, _trees_by_margin(data)
        # If inner brackets stand at the margin too, cutting there causes many faults of both kinds.
        if not spans or (len({why for _, why in faults}) > 1 and len(faults) > max(4, len(spans) / 20)):
            raise refusal(bad_rows(first))
    trees = pl.Series([data[start:end].decode() for start, end in spans], dtype=pl.String)
    rows = pl.DataFrame({LINE: lines_of(spans), "tree": trees}).with_columns(single_spaced(pl.col("tree")))
    yield replace(to_table(source.path, rows), bad=bad_rows(faults) if faults else ())


def _trees_by_margin(data: bytes) -> tuple[list[Span], list[Fault]]:
    """Start afresh at each ( in the first column, so that a fault spoils only its own tree."""
    cuts = sorted({0, *(found.start() for found in re.finditer(rb"(?m)^\(", data))})
    pieces = [_trees(data, start, stop) for start, stop in zip(cuts, [*cuts[1:], len(data)], strict=True)]
    return [span for spans, _ in pieces for span in spans], [fault for _, faults in pieces for fault in faults]


def _trees(data: bytes, start: int, stop: int) -> tuple[list[Span], list[Fault]]:
    """The trees in this stretch, or else its first fault."""
    codes = np.frombuffer(data, np.uint8)[start:stop]
    brackets = np.flatnonzero((codes == ord("(")) | (codes == ord(")")))
    opens, brackets = codes[brackets] == ord("("), brackets + start
    depth = np.cumsum(np.where(opens, 1, -1))
    if (depth < 0).any():
        return [], [(brackets[(depth < 0).argmax()], "this ) closes nothing. Write a bracket that is a word as -RRB-.")]
    starts, ends = brackets[opens & (depth == 1)].tolist(), (brackets[depth == 0] + 1).tolist()
    if len(starts) > len(ends):
        return [], [(starts[-1], "this tree is never closed. Add a ), or write a bracket that is a word as -LRB-.")]
    for left, right in zip([start, *ends], [*starts, stop], strict=True):
        if stray := data[left:right].lstrip():
            return [], [(right - len(stray), "this text is outside any tree. Remove it, or start its line with #.")]
    return list(zip(starts, ends, strict=True)), []
