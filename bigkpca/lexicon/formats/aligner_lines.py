"""Dividing the lines of an aligner's dictionary into words and phones.

Between a word and its phones may stand HTK's output symbol and up to four probabilities, as Kaldi and the Montreal
Forced Aligner write them. A digit may also be a phone, as in SAMPA, or end a word, so the whole file decides how many
numbers a line has.
"""

import polars as pl

from bigkpca.lexicon.formats.rows import single_spaced

COMMENT = r"^;;;|^## |^# [^\t]*\pL{4}[^\t]*$"
_DECIMAL = r"-?(?:\d*[.,]\d+(?:[eE][-+]?\d+)?|[01]\.|\d+[eE][-+]\d+)"
_NUMBER = rf"(?:{_DECIMAL}|-?\d+)"
_FIELD = rf"(?:{_NUMBER}(?:\s+|$))"
_OUTPUT_SYMBOL = r"\[[^\]\s]*\]"
# In DISC, # is a phone, so a comment must hold a word. Kaldi ends homophones in #1, #2 and so on.
_REMARK = r"\s+#(?:\d+| .*\pL{3}.*)$"
_NO_WORD = r"^\s*(?:<[^<>\s]+>|\[[^\[\]\s]+\]|\{[^{}\s]+\}|\+\+\S+\+\+|!(?i:sil))(?:\(\d+\))?(?:\s|$)"
_NOISE = r"(?i:spn|nsn|sil|sp|<\S+>)"
_NO_SPEECH = rf"^\s*\S+(?:\s+(?:{_NUMBER}|{_OUTPUT_SYMBOL}))*(?:\s+{_NOISE})+\s*$"
PLACEHOLDER = f"{_NO_WORD}|{_NO_SPEECH}"
"""A line that stands for silence, noise or unknown words, such as `<unk> spn`, `[laughter] lau` or `!SIL sil`."""


def are_placeholders(lines: pl.Series) -> pl.Series:
    """Mark the lines that look like a `PLACEHOLDER`, unless the other lines show that entries are written so.

    Every word may stand in brackets, and `sil` may be a syllable, as it is in Korean.
    """
    if not (found := lines.str.contains(PLACEHOLDER)).any():
        return found
    no_word = lines.str.contains(_NO_WORD)
    spoken = lines.filter(~found).str.strip_chars().str.extract_all(rf"\s{_NOISE}\s").explode().str.strip_chars()
    is_spoken = lines.str.extract(r"(\S+)\s*$").is_in(spoken.drop_nulls().unique().implode()).fill_null(False)
    return (no_word & (not no_word.all())) | (lines.str.contains(_NO_SPEECH) & ~is_spoken)


def split_entries(lines: pl.Series) -> pl.DataFrame:
    """The columns `word` and `phones`, with a row for each line. `word` is null where a line cannot be read."""
    lines = lines.str.strip_chars().str.replace(_REMARK, "")
    words, rest = _split_off_words(lines)
    rest = _without_numbers(rest.str.strip_chars().str.replace(rf"^{_OUTPUT_SYMBOL}\s+", ""))
    entries = pl.DataFrame({"word": words, "phones": rest})
    word, phones = pl.col("word"), pl.col("phones")
    numeric = phones.str.contains(f"^{_FIELD}*$")
    # A word such as "eux" may have a digit for its only phone, if other words have that phone too.
    digits = entries.filter(~numeric)["phones"].str.extract_all(r"\b\d+\b").explode().drop_nulls().unique()
    spoken = phones.str.extract_all(r"\S+").list.eval(pl.element().is_in(digits.implode())).list.all()
    unreadable = (phones == "") | (numeric & (~spoken | word.str.contains(f"^{_NUMBER}$")))
    # A decimal number among the phones, or a tab after them, belongs to a further column.
    unreadable |= phones.str.contains(rf"(?:^|\s){_DECIMAL}(?:\s|$)|\S +\S+ *\t")
    if 2 * lines.str.contains("\t").sum() < len(lines):
        unreadable |= word.str.contains(" ")
    return entries.select(pl.when(~unreadable).then(word.str.replace(r"(.)\(\d+\)$", "$1")), single_spaced(phones))


def _split_off_words(lines: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Split each line after its word, which ends before the numbers and the first tab, or else at the first space."""
    count = _usual_count(lines.str.extract(rf"^[^\t]+?((?: +{_NUMBER})*) *\t"))
    numbers = f"(?: +{_NUMBER}){{{count}}}" if count else rf"(?: +{_NUMBER})* +(?:0\.\d+|1\.0+)(?: +{_NUMBER})*"
    tabbed = lines.str.extract(rf"^([^\t]+?)(?: +{_OUTPUT_SYMBOL})?(?:{numbers})? *\t")
    words = tabbed.fill_null(lines.str.extract(r"^(\S*)"))
    return words, lines.str.strip_prefix(words)


def _without_numbers(rest: pl.Series) -> pl.Series:
    """Drop as many numbers as most lines begin with, and any others that cannot be phones."""
    count = _usual_count(rest.str.extract(f"^({_FIELD}*)"))
    phones = rest.str.replace(f"^{_FIELD}{{{count}}}", "")
    phones = phones.str.replace(rf"^{_FIELD}*(?:{_DECIMAL}(?:\s+|$)|\d+ *\t\s*)", "")
    # Where only some lines have probabilities, a bare 1 is one too, unless the file has such a phone.
    if (phones != rest).any() and not phones.str.contains(r"[^\d\s]\S*\s+1(?:\s|$)").any():
        unnumbered = ~rest.str.contains(f"^{_FIELD}{{{count}}}") if count else rest.is_not_null()
        return phones.str.replace(r"^(?:1\s+)+", "").zip_with(unnumbered, phones)
    return phones


def _usual_count(numbers: pl.Series) -> int:
    """The largest count of numbers that more than half of the lines reach."""
    counts = numbers.fill_null("").str.count_matches(r"\S+")
    return int(counts.quantile(0.5, "lower") or 0)
