"""Whether a table's first row is a header, and the names to use if it is not."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import combinations

import polars as pl
from rapidfuzz.distance import Indel

from bigkpca.lexicon.columns import is_usual_name, name_key
from bigkpca.lexicon.formats.aligner_lines import PLACEHOLDER
from bigkpca.lexicon.guess.survey import ALIKE, MISSING, NUMBER, Survey, are_phones, most, phone_sizes

_NAMES = {"code": "class", "category": "class", "split": "split", "tree": "tree"}
_LABEL_SIGN = r"[\d_;.]"
# These are also words, so it takes two of them to make a header.
_TERMS = re.compile(
    r"nom|gen|dat|acc|akk|abl|voc|loc|ins(tr)?|erg|abs|inf|pre?s|pret|pst|pe?r?f|impf?|fut|ind|subj|sbjv|p?ptcp|pp|part|"
    r"masc|fem|neut|def|indef|sing|plur|dual|dim|(nominat|genit|dat|a[ck][ck]usat|ablat|vo[ck]at|lo[ck]at|partit|"
    r"infinit|imperat|posit|[ck]ompara?t|superlat|diminut|adje[ck]t|substant)i(ve?|f|vo)|masculine|feminine|neuter|"
    r"(im)?perfe[ck]t|pr(e|ä|ae)terit(e|um)?|pr(ä|ae)sens|partizip|artikel|article|simple|derived|affix|suffix|prefix|"
    r"latin|cyrillic|greek|arabic|hangul|kana|kanji|hanzi|pinyin|romaji|script|native|roman(i[sz](ed|ation))?|"
    r"translit(eration)?|english|german|french|spanish|dutch|russian|graphemes?|phonetic|(x-?)?sampa|arpabet|"
    r"src|tgt|trg|[123]?(sg|pl|du)[123]?|[123][sp]"
)
SURE = 1.0
"""From this much evidence on, the first row is a header. Below 0 it is an entry, and in between the user must say."""


def header_evidence(rows: pl.DataFrame) -> float:
    """Score the evidence that the first row is a header, on the scale of `SURE`.

    Usual names count for it, and so do cells of another kind than their columns. Cells that resemble each other as
    forms do, and a first cell in sorted order, count against it.
    """
    if rows.is_empty():
        return SURE
    first, table = rows.row(0, named=True), Survey(rows[1:])
    if pl.Series(["\t".join(first.values())]).str.contains(PLACEHOLDER).item():
        return -1
    evidence = 3.0 * _count_names(list(first.values())) / min(rows.width, 3)
    if len(rows) < 4:
        return evidence
    evidence += sum(_unlike(cell, table, name) for name, cell in first.items())
    odd = [table.symbols(name) != "spaces" and _is_odd(first[name], table.cells(name)) for name in table.named("text")]
    if not _are_suffixed([first[name] for name in table.named("text")]):
        evidence += 1.5 if all(odd) and len(odd) >= (1 if len(rows) > 50 else 2) else SURE / 2 * any(odd)
    # A header is written in one script, whereas an entry and its transliteration have two.
    scripts = [found for name in table.named("text") if (found := _scripts(first[name]))]
    if any(one.isdisjoint(other) for one, other in combinations(scripts, 2)):
        evidence = evidence if any(map(_is_term, first.values())) else min(evidence, SURE / 2)
    for a, b in combinations(table.named("text", "category")[:6], 2):
        if table.similarity(a, b) > ALIKE and Indel.normalized_similarity(first[a], first[b]) > ALIKE:
            evidence -= not all(_is_label(first[name], table.frame[name]) for name in (a, b))
    words = rows.to_series().str.to_lowercase()
    if len(rows) > 20 and words[1:].n_unique() > 10 and words[1:].is_sorted():
        return evidence - 2 if words[0] <= words[1] else max(evidence, min(evidence + 2, SURE / 2))
    return evidence


def _count_names(cells: list[str]) -> int:
    """How many different names of columns the cells have. `word` and `words` are one."""

    def distinct(names: Iterable[str]) -> int:
        return len({name_key(name).removesuffix("s") for name in names})

    terms = distinct(filter(_is_term, cells))
    return terms if terms > 1 else distinct(filter(is_usual_name, cells))


def _is_term(cell: str) -> bool:
    return all(_TERMS.fullmatch(part) or is_usual_name(part) for part in re.split(r"[ _.;]", name_key(cell)))


def _are_suffixed(cells: list[str]) -> bool:
    """Whether the later cells add small letters to the first, as in CD and CDs, and so owe their capitals to it."""
    return len(cells) > 1 and all(re.fullmatch(re.escape(cells[0]) + "[a-z]{1,3}", cell) for cell in cells[1:])


def _unlike(cell: str, table: Survey, name: str) -> float:
    """Score how far a first cell is of another kind than the rest of its column. Negative means the same kind."""
    cells, kind = table.frame[name].filter(table.frame[name] != ""), table.kinds[name]
    if not cell:
        # A column of row names often has no name itself.
        return 3 * (name == table.frame.columns[0] and len(cells) == len(table.frame))
    if kind in ("number", "code"):
        return -3 if re.search(NUMBER, cell) else 3 * (cell not in MISSING)
    if kind == "tree":
        return -3 if cell.startswith("(") else 3
    if kind != "text" and len(cells) > 2 * cells.n_unique():
        if cell in cells:
            return -3
        # A new value may be a rare class, above all if it is short, or if other values occur only once.
        closed = kind != "constant" and 10 * cells.is_unique().sum() < len(cells)
        return 2 if closed and len(cell) > 2 else SURE / 2
    if table.symbols(name) == "spaces":
        if are_phones(pl.Series([cell])) or cell in cells.str.split(" ").explode():
            return -3
        size = phone_sizes(pl.Series([cell])).item()
        return 3 if size > 3 else SURE / 2 * (size == 3)
    # A name may be in another script than its column.
    is_word = len(cell) > 2 or unicodedata.east_asian_width(cell[0]) == "W"
    return 2 * bool(_scripts(cell) - _scripts(cells.str.join("").item()) and is_word)


def _scripts(text: str) -> set[str]:
    """The scripts of the letters, by the first words of their names in Unicode."""
    return {unicodedata.name(letter, "?").split()[0] for letter in set(text) if letter.isalpha()} - {"MODIFIER"}


def _is_label(cell: str, others: pl.Series) -> bool:
    """Whether a cell is a label such as V;PST;1 or prs_2sg, with signs that the rest of its column lacks."""
    return bool(re.search(_LABEL_SIGN, cell)) and not others.str.contains(_LABEL_SIGN).any()


def _is_odd(cell: str, others: pl.Series) -> bool:
    """Whether a cell is the only one of its column with a capital, a digit or an underscore."""
    signs = (r"\p{Lu}", r"\d", "_")
    return any(pl.Series([cell]).str.contains(sign).item() and not others.str.contains(sign).any() for sign in signs)


def column_names(table: Survey) -> tuple[str, ...]:
    """Invent names for the columns of a table without a header, from what they hold."""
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
