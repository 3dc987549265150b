"""What the cells of a column call the rows that train, that serve development and that are tested."""

import polars as pl

_NAMES = ("train(ing)?|trn", "dev(el(opment)?)?|val(id(ation)?)?", "test(ing)?|tst|eval(uation)?|h[eo]ld.?out")


def split_parts(cells: pl.Series) -> list[pl.Series]:
    """Whether each cell says train, dev and test, in any usual way. A name may go on, as in `test_ood`."""
    return [cells.str.contains(rf"(?i)^({name})(\b|_|\d|set)") for name in _NAMES]
