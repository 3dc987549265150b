"""Recognising a table of paradigms, long or wide."""

import re
from collections.abc import Callable
from typing import Any

from bigkpca.lexicon.columns import name_key
from bigkpca.lexicon.guess.survey import ALIKE, Survey, most

_MIN_FORMS = 4  # For each lexeme, on average. With fewer, the lemma says nearly all there is.
_MIN_COLUMNS = 3
_VARIANT = re.compile(r"variant|alternat|(^|[ _.])alt($|[ _.])", re.IGNORECASE)


def _named(table: Survey, *names: str) -> str | None:
    columns = {name_key(column): column for column in table.kinds}
    return next((columns[key] for key in map(name_key, names) if key in columns), None)


def long_keys(
    table: Survey, asked: str | None, likeliest: str, lemma_of: Callable[[str], str | None], insists: bool
) -> dict[str, Any] | None:
    """Propose the keys for a table with one row for each form, or return None if it does not look like one.

    `asked` is the column of forms that the user has named, and `likeliest` the one to take otherwise.
    """
    form, frame = asked or _named(table, "form", "orth_form", "phon_form") or likeliest, table.frame
    if not (lexeme := _named(table, "lexeme", "lemma") or lemma_of(form)) or lexeme == form:
        return None
    others = [name for name in table.named("category", "code") if name not in (form, lexeme)]
    cell = _named(table, "cell", "features") or max(others, key=lambda n: frame.n_unique([lexeme, n]), default=None)
    # Where several columns make up a cell, no one of them tells a lexeme's forms apart.
    if cell is None or (filled := frame.n_unique([lexeme, cell])) < 0.7 * frame.n_unique([lexeme, form]):
        return None
    # A lexeme's name cannot be inflected into phones, so Paralex's `phon_form` is a paradigm however few its cells.
    insists |= form == "phon_form"
    if filled < (1.1 if insists else _MIN_FORMS) * frame[lexeme].n_unique() and not (insists and len(others) == 1):
        return None
    spelt_alike = table.symbols(lexeme) == table.symbols(form) and not most(table.cells(lexeme).str.contains(r"[\d_]"))
    cited = {"citation": lexeme} if spelt_alike and table.similarity(lexeme, form) > 0.7 * ALIKE else {}
    return {"input": form, "lexeme": lexeme, "cell": cell} | cited


def wide_keys(table: Survey, words: list[str], insists: bool) -> dict[str, Any] | None:
    """Propose the keys for a table with one column for each cell: those that hold forms of one of the `words`."""
    columns = [name for name in table.named("text") if not _VARIANT.search(name)]
    for word in words[:3]:
        cells = [name for name in columns if name == word or table.relation(word, name) == "form"]
        if len(cells) >= (2 if insists else _MIN_COLUMNS):
            # A column that repeats the word is no sign of a paradigm, but may be a cell, such as the nominative.
            cells = [name for name in columns if name in cells or table.similarity(word, name) == 1]
            lexeme = _named(table, "lexeme", "lemma", "id")
            return ({"lexeme": lexeme} if lexeme else {}) | {"cells": cells}
    return None
