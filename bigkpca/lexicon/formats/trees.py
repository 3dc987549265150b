"""Files of trees in Penn brackets."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.phonology import single_spaced
from bigkpca.lexicon.formats.rows import to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE, read_lines


def read_trees(source: Source, wanted: Wanted) -> Iterator[Table]:
    """One row for each outermost pair of brackets, on the line where it opens."""
    lines = read_lines(source).filter(~pl.col("text").str.contains(r"^(#|;|\*x\*)"))
    data = lines["text"].str.join("\n").item().encode()
    codes = np.frombuffer(data, np.uint8)
    line_ends, numbers = np.flatnonzero(codes == ord("\n")), lines[LINE].to_numpy()

    def refuse(position: int, message: str) -> UserError:
        return UserError(f"{source.path}:{numbers[np.searchsorted(line_ends, position)]}: {message}")

    brackets = np.flatnonzero((codes == ord("(")) | (codes == ord(")")))
    opens = codes[brackets] == ord("(")
    depth = np.cumsum(np.where(opens, 1, -1))
    if (depth < 0).any():
        raise refuse(brackets[(depth < 0).argmax()], "this ) closes nothing. Write a bracket that is a word as -RRB-.")
    starts, ends = brackets[opens & (depth == 1)], brackets[depth == 0] + 1
    if len(starts) > len(ends):
        raise refuse(starts[-1], "this tree is never closed. Add a ), or write a bracket that is a word as -LRB-.")
    for start, end in zip([0, *ends], [*starts, len(data)], strict=True):
        if stray := data[start:end].lstrip():
            raise refuse(end - len(stray), "this text is outside any tree. Remove it, or start its line with #.")
    trees = pl.Series([data[start:end].decode() for start, end in zip(starts, ends, strict=True)], dtype=pl.String)
    rows = pl.DataFrame({LINE: numbers[np.searchsorted(line_ends, starts)], "tree": trees})
    yield to_table(source.path, rows.with_columns(single_spaced(pl.col("tree"))))
