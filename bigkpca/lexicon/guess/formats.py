"""Telling a text's format from a sample of its lines."""

import polars as pl

from bigkpca.lexicon.formats.lists import hyphen_of
from bigkpca.lexicon.formats.trees import COMMENT
from bigkpca.lexicon.guess.survey import Survey, most


def format_of_lines(lines: pl.Series, hyphenated: bool) -> str | None:
    if lines.is_empty():
        return None
    if lines[0] == "MNCL":
        return "festival"
    if (entries := lines.filter(~lines.str.contains(COMMENT + "|^/~?\\*"))).is_empty():
        return None
    if most(entries.str.contains(r"^\d+([-.]\d+)?(\t[^\t]*){9}$")) and lines.str.starts_with("# ").any():
        return "conllu"
    if entries[0].lstrip().startswith("(") and most(entries.str.contains(r"^\s*\(|^\s*\)+$")):
        return None if most(entries.str.contains(r"\)\t[^\s(]")) else "trees"
    if most(entries.str.contains(r"^\S+( \d+)? +([A-Z]{1,2} )*[A-Z]{2}[012]( [A-Z]{1,2}[012]?)*\s*$")):
        return "cmudict" if most(entries.str.contains(r"^(\S{4}|\S*[A-Z]{3}|\S*[a-z])")) else None
    # A word has more letters than any phone has.
    word = r"^[^\s,;]*?(?:\p{Han}|\p{Hangul}|(?:[\p{L}--\p{Lm}][^\s,;]*?){3})[^\s,;]*"
    phone = r"[^\s,;]{1,3}[\p{M}\p{Lm}]*"
    if most(entries.str.contains(rf"{word}( +(\d\.\d+ )?|(\t[\d.]+)+\t){phone}( {phone}){{2,}}\s*$")):
        return "aligner"
    if not most(entries.str.contains(r"[\t,;]")) and (mark := hyphen_of(entries)):
        is_list = not most(entries.str.contains(r"[\s\d]"))
        usual = mark in "-‐·‧•\u00ad" and most(entries.str.contains(mark, literal=True))
        return "hyphenated" if is_list and (hyphenated or usual) else None
    return None


def are_sentences(lines: pl.Series) -> bool:
    """Unlike a table's rows, some of them have no comma."""
    if most(lines.str.contains("\t")) or spaced_width(lines[1:]):
        return False
    tabular = any(lines.str.contains(mark, literal=True).sum() > 0.95 * len(lines) for mark in ",;|")
    return not tabular and Survey(lines.to_frame()).holds_sentences(lines.name)


def format_of_columns(table: Survey) -> str | None:
    names = table.frame.columns
    if len(names) == 2 and [table.symbols(name) == "spaces" for name in names] == [False, True]:
        return "wikipron"
    bundles = [most(table.cells(name).str.contains(r"^[A-Z][A-Z.]*;[A-Z0-9]|^pos=")) for name in names]
    return "unimorph" if len(names) == 3 and sorted(bundles[1:]) == [False, True] else None


def spaced_width(lines: pl.Series) -> int | None:
    """Spaces separate columns if all lines have equally many, as in a frequency list."""
    counts = lines.str.count_matches(r"\S+")
    return counts[0] if len(lines) > 3 and counts.n_unique() == 1 and counts[0] > 1 else None
