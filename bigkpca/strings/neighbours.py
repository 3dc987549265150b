"""How well the beginnings or the endings of words predict their labels."""

import polars as pl


def agreeing_neighbours(words: pl.Series, labels: pl.Series, edge: str, groups: pl.DataFrame | None = None) -> int:
    """Count the adjacent words that have the same label, once the words are sorted from an `edge`.

    From the "start" the order is alphabetical, and from the "end" it is that of a rhyming dictionary. If `groups` has
    any columns, the words are sorted by those first.
    """
    keys = [*(groups.get_columns() if groups is not None else ()), words.str.reverse() if edge == "end" else words]
    ordered = pl.select(pl.lit(labels).sort_by([pl.lit(key) for key in keys], maintain_order=True)).to_series()
    return int((ordered == ordered.shift()).sum())
