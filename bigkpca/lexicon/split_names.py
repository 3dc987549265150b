"""Recognising the labels of training, development and test rows in a column."""

import polars as pl

_NAMES = ("train(ing)?|trn", "dev(el(opment)?)?|val(id(ation)?)?", "test(ing)?|tst|eval(uation)?|h[eo]ld.?out")


def split_parts(cells: pl.Series) -> list[pl.Series]:
    """Return three masks, of the cells that say train, dev and test. A label may have a suffix, as in `test_ood`."""
    return [cells.str.contains(rf"(?i)^({name})(\b|_|\d|set)") for name in _NAMES]
