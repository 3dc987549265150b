"""Whether a table's first row is a header, and the names to use if it is not."""

import re
from itertools import combinations

import polars as pl
from rapidfuzz.distance import Indel

from bigkpca.lexicon.columns import is_usual_name
from bigkpca.lexicon.guess.survey import ALIKE, NUMBER, Survey, most

_NAMES = {"code": "class", "category": "class", "split": "split", "tree": "tree"}
_LABEL_SIGN = r"[\d_;.]"


def header_evidence(rows: pl.DataFrame) -> float:
    """Above 0 if the first row is unlike the others, and below 0 if it is like them."""
    if rows.is_empty():
        return 0
    first, table = rows.row(0, named=True), Survey(rows[1:])
    evidence = 3.0 * sum(map(is_usual_name, first.values())) / min(rows.width, 3)
    if len(rows) < 4:
        return evidence
    evidence += sum(_unlike(cell, table, name) for name, cell in first.items())
    for a, b in combinations(table.named("text", "category")[:6], 2):
        if table.similarity(a, b) > ALIKE:
            labels = all(_is_label(first[name], table.frame[name]) for name in (a, b))
            evidence += -1 if Indel.normalized_similarity(first[a], first[b]) > ALIKE and not labels else 0.5
    words = rows.to_series().str.to_lowercase()
    if len(rows) > 20 and words[1:].n_unique() > 10 and words[1:].is_sorted():
        evidence += -2 if words[0] <= words[1] else 2
    return evidence


def _unlike(cell: str, table: Survey, name: str) -> float:
    """How far a first cell looks like its column's name."""
    cells, kind = table.frame[name].filter(table.frame[name] != ""), table.kinds[name]
    if not cell:
        return 3 if len(cells) == len(table.frame) else 0
    if kind in ("number", "code"):
        return -3 if pl.Series([cell]).str.contains(NUMBER).item() else 3 * (cell not in cells)
    if kind == "tree":
        return -3 if cell.startswith("(") else 3
    if kind != "text" and len(cells) > 2 * cells.n_unique():
        return -3 if cell in cells else 2 * (len(cells) > 10 * cells.n_unique())
    if table.symbols(name) == "spaces":
        return -3 if " " in cell and not is_usual_name(cell) else 3 * (len(cell) > 3)
    letters = set(cells.str.join("").item())
    return 2 * (len(cells) > 50 and _odd(cell, letters))


def _is_label(cell: str, others: pl.Series) -> bool:
    """Names such as V;PST;1 and prs_2sg resemble each other as forms do, but have signs that their columns lack."""
    return bool(re.search(_LABEL_SIGN, cell)) and not others.str.contains(_LABEL_SIGN).any()


def _odd(cell: str, letters: set[str]) -> bool:
    """One rare letter makes no header, but a capital, a digit or an underscore does, as does another script."""
    unseen = [letter for letter in cell if letter not in letters]
    capital = cell[0].isupper() and not any(letter.isupper() for letter in letters)
    return capital or len(unseen) > len(cell) / 2 or any(letter.isdigit() or letter == "_" for letter in unseen)


def column_names(table: Survey) -> tuple[str, ...]:
    names: list[str] = []
    first = next(iter(table.named("text") or table.named("category")), None)
    for number, (column, kind) in enumerate(table.kinds.items(), 1):
        if kind == "number" and table.frame[column].cast(pl.Float64, strict=False).is_sorted():
            name = "id"
        elif kind == "number":
            name = "frequency" if most(table.cells(column).str.contains(r"^\d+$")) else "number"
        elif kind == "category" and first and column != first and table.similarity(column, first) > ALIKE:
            name = "lemma"
        elif kind == "text" or column == first:
            spoken, long = table.symbols(column) == "spaces", table.holds_sentences(column)
            name = "phones" if spoken else "sentence" if long else "word" if column == first else "form"
        else:
            name = _NAMES.get(kind, "column")
        names.append(f"{name}{number}" if name in names or name == "column" else name)
    return tuple(names)
