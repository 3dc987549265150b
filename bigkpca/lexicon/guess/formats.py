"""Recognising a text's format from its lines."""

import polars as pl

from bigkpca.lexicon.formats import aligner_lines
from bigkpca.lexicon.formats.lists import hyphen_of
from bigkpca.lexicon.formats.trees import COMMENT
from bigkpca.lexicon.guess.survey import MAX_CODES, Survey, are_phones, grows_with, most, phone_sizes, sample_of

_MIN_LINES = 20  # With fewer, it is mere chance which pieces of the lines recur.
_CMU_LINE = r"^\S+( \d+)? +([A-Z]{1,2} )*[A-Z]{2}[012]( [A-Z]{1,2}[012]?)*\s*$"


def format_of_lines(all_lines: pl.Series, hyphenated: bool) -> str | None:
    """Recognise a named format from a file's lines. With `hyphenated`, a plain list is expected to be hyphenated."""
    if (lines := sample_of(all_lines)).is_empty():
        return None
    if lines[0] == "MNCL":
        return "festival"
    if (entries := lines.filter(~lines.str.contains(COMMENT + "|^/~?\\*"))).is_empty():
        return None
    if most(entries.str.contains(r"^\d+([-.]\d+)?(\t[^\t]*){9}$")) and lines.str.starts_with("# ").any():
        return "conllu"
    if entries[0].lstrip().startswith("(") and most(entries.str.contains(r"^\s*\(|^\s*\)+$")):
        return None if most(entries.str.contains(r"\)\t[^\s(]")) else "trees"
    is_cmu = most(entries.str.contains(_CMU_LINE)) and most(entries.str.contains(r"^(\S{4}|\S*[A-Z]{3}|\S*[a-z])"))
    if is_cmu or ((dictionary := _as_dictionary(entries)) is not None and _has_phones(dictionary)):
        return _dictionary_format(all_lines)
    if not most(entries.str.contains(r"[\t,;]")) and (mark := hyphen_of(entries)):
        is_list = not most(entries.str.contains(r"[\s\d]"))
        usual = mark in "-‐·‧•\u00ad" and most(entries.str.contains(mark, literal=True))
        return "hyphenated" if is_list and (hyphenated or usual) else None
    return None


def may_be_dictionary(lines: pl.Series) -> bool:
    """Whether the lines begin with distinct words, and go on with pieces that recur as phones do."""
    return (dictionary := _as_dictionary(lines)) is not None and _pieces_recur(dictionary)


def _as_dictionary(lines: pl.Series) -> pl.DataFrame | None:
    """Split the lines into `word` and `phones`, or return None if they look like a table or like bare phones."""
    entries = aligner_lines.split_entries(lines).drop_nulls()
    words, pieces = entries["word"], entries["phones"].str.split(" ")
    inventory, lengths = pieces.explode().unique(), pieces.list.len()
    if 2 * len(entries) <= len(lines) or not most(lengths > 1) or most(words.str.contains("[,;|]")):
        return None
    tabbed_phones = grows_with(lines.str.count_matches(r"\t\S"), lines.str.extract(r"^([^\t]*)"))
    if (most(lines.str.contains(r"\t[^\t]*\pL[^\t]*\t\S")) and not tabbed_phones) or are_phones(words):
        return None
    if lengths.max() == 2 and len(inventory) <= MAX_CODES and not most(lines.str.contains("\t")):
        return None
    if most(words.str.to_lowercase().is_in(inventory.str.to_lowercase().implode())) and not _are_headwords(words):
        return None
    is_word = (phone_sizes(words) > 2) | words.str.contains(r"\p{Han}|\p{Hangul}")
    return entries if most(is_word) or _are_headwords(words) else None


def _has_phones(entries: pl.DataFrame) -> bool:
    """Whether the pieces are phones, or longer symbols that recur and whose number grows with the word's length."""
    lengths = entries["phones"].str.count_matches(" ")
    return are_phones(entries["phones"]) or (_pieces_recur(entries) and grows_with(lengths, entries["word"]))


def _are_headwords(words: pl.Series) -> bool:
    """Whether there are enough words, and most are distinct, as the headwords of a dictionary are."""
    return len(words) >= _MIN_LINES and words.n_unique() > 0.7 * len(words)


def _pieces_recur(entries: pl.DataFrame) -> bool:
    pieces = entries["phones"].str.split(" ").explode()
    return _are_headwords(entries["word"]) and 3 * pieces.n_unique() < len(pieces)


def _dictionary_format(lines: pl.Series) -> str:
    """The narrowest of the formats of dictionaries that reads these lines as the aligners' one would."""
    comments = lines.str.contains(aligner_lines.COMMENT)
    lines = lines.filter(~comments & ~aligner_lines.are_placeholders(lines))
    if most(lines.str.contains(_CMU_LINE)) and not lines.str.contains(r"\s\d*\.\d").any():
        return "cmudict"
    if most(tabbed := lines.str.contains("\t")):
        lines = lines[tabbed.arg_max() :]  # What stands above the first tab is a title.
    entries = aligner_lines.split_entries(lines)
    plain = (entries["word"] + "\t" + entries["phones"] == lines.str.strip_chars()).all()
    return "wikipron" if plain and not (comments.any() or entries["word"].has_nulls()) else "aligner"


def are_sentences(lines: pl.Series) -> bool:
    """Whether the lines are sentences. Unlike a table's rows, they do not all have a separator."""
    if most(lines.str.contains("\t")) or spaced_width(lines[1:]):
        return False
    tabular = any(lines.str.contains(mark, literal=True).sum() > 0.95 * len(lines) for mark in ",;|")
    return not tabular and Survey(lines.to_frame()).holds_sentences(lines.name)


def format_of_columns(table: Survey) -> str | None:
    """Recognise WikiPron or UniMorph from the columns of a table without a header."""
    names = table.frame.columns
    if len(names) == 2 and [table.symbols(name) == "spaces" for name in names] == [False, True]:
        return "wikipron"
    bundles = [most(table.cells(name).str.contains(r"^[A-Z][A-Z.]*;[A-Z0-9]|^pos=")) for name in names]
    return "unimorph" if len(names) == 3 and sorted(bundles[1:]) == [False, True] else None


def spaced_width(lines: pl.Series) -> int | None:
    """Count the columns if spaces separate them: all lines have equally many pieces, which are not phones."""
    counts = lines.str.count_matches(r"\S+")
    even = len(lines) > 3 and counts.n_unique() == 1 and counts[0] > 1
    return counts[0] if even and not are_phones(lines) else None
