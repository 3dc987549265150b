"""The parser of feature bundles, such as `V;PST;NOM(1;SG)`, `Case=Gen|Number=Plur` and `prs.1sg`.

How bundles are written is settled once for a whole column, since a single value cannot show whether `a.b` is a bundle.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

SEPARATORS = (";", "|", ",", ".")
"""Those of the usual notations. Any other separator cuts a value wherever it stands."""

_BEFORE_FEATURE = r"(?=\s*[\w\[\]]+=)"
_BRACKETED = re.compile(r"([^()]*)\((.*)\)")
_FLAT_TAG = re.compile(r"(?:[^;|,()]|\([^()]*\))+")

_UNIMORPH_PARTS = re.compile(r"(N|V|ADJ|ADV|PRO|PROPN|DET|ART|NUM|ADP|AUX)(?:\.[A-Z]+)?")
_NAMED_PART = re.compile(r"\bpos=(\w+)")
_OTHER_NAMES = {"NOUN": "N", "VERB": "V", "PRON": "PRO", "noun": "N", "verb": "V"}
_MINOR_UD_PARTS = ("CCONJ", "SCONJ", "PART", "INTJ", "SYM", "PUNCT", "X")

_MAX_SURVEYED = 3000
_MIN_SHARE_WITH_SEMICOLON, _MIN_SHARE_WITH_OTHER = 0.05, 0.3
_FEW_TAGS = 20
_MAX_BRACKETS = 20


@dataclass(frozen=True)
class Notation:
    """How the bundles of one column are written. Without a `separator`, each value is a single tag.

    A `flat` notation is that of runs of format versions 1 and 2, in which brackets protect no separator.
    """

    separator: str = ";"
    flat: bool = False

    @property
    def nests(self) -> bool:
        return self.separator in SEPARATORS and not self.flat

    def tags(self, bundle: str) -> list[str]:
        """Split `V;NOM(1;SG)` into `V` and `NOM(1;SG)`. A tag such as `Case=Gen` may also follow `;`, `|` or `,`."""
        if not self.nests:
            return _stripped(bundle.split(self.separator) if self.separator else [bundle])
        return _split_outside_brackets(bundle, f"{re.escape(self.separator)}|[;|,]{_BEFORE_FEATURE}")

    def splits(self, values: Iterable[str]) -> bool:
        """Whether any of a column's values has several tags."""
        marks = f"{re.escape(self.separator)}|[(=]" if self.nests else re.escape(self.separator)
        marked = filter(re.compile(marks).search, values) if self.separator else ()
        return any(self.flat or self.simple_tags(value) != [value] for value in marked)

    def simple_tags(self, bundle: str) -> list[str]:
        """Split `V;NOM(1;SG)` into `V`, `NOM(1)` and `NOM(SG)`."""
        tags = self.tags(bundle)
        return [simple for tag in tags for simple in _simple_tags(tag)] if self.nests else tags

    def features(self, bundle: str) -> list[str]:
        """List all that a bundle can share with another: `NOM(1;SG)` counts whole, as `NOM`, and by its simple tags."""
        tags = self.tags(bundle)
        if self.nests:
            heads = [head for head, inner in map(_head_and_inner, tags) if head and inner]
            tags = [*map(_ordered, tags), *self.simple_tags(bundle), *heads]
        return list(dict.fromkeys(tags))

    def key(self, bundle: str) -> tuple[str, ...]:
        """Two bundles have the same key if they differ only in the order of their tags, inside brackets or outside."""
        return tuple(sorted(self.ordered_tags(bundle)))

    def ordered_tags(self, bundle: str) -> list[str]:
        """Split a bundle as `tags` does, and give each tag one spelling whatever the order inside its brackets."""
        return list(map(_ordered, self.tags(bundle))) if self.nests else self.tags(bundle)

    def part_of_speech(self, bundle: str) -> str:
        """Find the part of speech, by its name in UniMorph if it has one there. It is "" if no tag names one."""
        tags = self.tags(bundle) if self.separator else []
        for tag in tags:
            if found := _UNIMORPH_PARTS.fullmatch(tag) or _NAMED_PART.search(tag):
                return found[1]
            if tag in _OTHER_NAMES and not self.flat:
                return _OTHER_NAMES[tag]
        # Outside Universal Dependencies, PART is more often a participle or a partitive.
        bare = [tag for tag in tags if "=" not in tag]
        return bare[0] if len(bare) == 1 and bare[0] in _MINOR_UD_PARTS and not self.flat else ""


@dataclass(frozen=True)
class Notations:
    """The notation of each column. `separators` pairs columns with theirs, and all other columns have `;`."""

    separators: tuple[tuple[str, str], ...] = ()
    flat: bool = False

    def __getitem__(self, column: str) -> Notation:
        return Notation(dict(self.separators).get(column, ";"), self.flat)

    def cut_at(self, separator: str | None) -> Notation:
        """The notation of a column whose separator the job names."""
        return Notation(separator or "", self.flat)


def separator_of(values: Iterable[str]) -> str:
    """Find what parts the tags among a column's distinct values. It is "" for words, numbers and single tags."""
    surveyed = list(islice(filter(None, values), _MAX_SURVEYED))
    marked = sum(bool(re.search(r";|[A-Z]\([A-Z\d]+,", value)) for value in surveyed)
    if marked and marked >= _MIN_SHARE_WITH_SEMICOLON * len(surveyed):
        return ";"
    for separator in "|,":
        if any(re.search(f"=.*{re.escape(separator)}{_BEFORE_FEATURE}", value) for value in surveyed):
            return separator
    present = (mark for mark in "|,.+" if any(mark in value for value in surveyed))
    return next((mark for mark in present if _combine_tags(list(map(Notation(mark).tags, surveyed)))), "")


def flat_tags(bundle: str) -> tuple[list[str], list[str]]:
    """Split a bundle as the transducers of format versions 1 and 2 did, into tags and the parts of bracketed ones."""
    tags = _stripped(_FLAT_TAG.findall(bundle))
    cut = (tag.partition("(") for tag in tags if "(" in tag)
    return tags, [f"{head}({part.strip()})" for head, _, inner in cut for part in inner.rstrip(")").split(",")]


def _combine_tags(values: Sequence[list[str]]) -> bool:
    """Whether many values have several pieces, which are not all numbers, and which recur in other values."""
    several = [tags for tags in values if len(tags) > 1 and not _is_number("".join(tags))]
    counts = Counter(tag for tags in values for tag in set(tags))
    sharing = sum(any(counts[tag] > 1 for tag in tags) for tags in several)
    return 0 < sharing >= _MIN_SHARE_WITH_OTHER * len(values) and len(counts) <= max(len(values), _FEW_TAGS)


def _is_number(text: str) -> bool:
    return not re.search(r"[^\W\d]", re.sub(r"(?<=\d)[eE](?=[-+]?\d)", "", text))


def _split_outside_brackets(text: str, pattern: str) -> list[str]:
    """Brackets that are not balanced protect nothing."""
    if "(" not in text or text.count("(") != text.count(")"):
        return _stripped(re.split(pattern, text))
    pieces, start, depth = [], 0, 0
    for mark in re.finditer(f"[()]|{pattern}", text):
        if mark[0] in "()":
            depth += 1 if mark[0] == "(" else -1
        elif depth <= 0:
            pieces.append(text[start : mark.start()])
            start = mark.end()
    return _stripped([*pieces, text[start:]])


def _head_and_inner(tag: str) -> tuple[str, list[str]]:
    """Split `NOM(1;SG)` or `NOM(1,SG)` into `NOM` and the tags in its brackets. A plain tag has none."""
    found = _BRACKETED.fullmatch(tag) if tag.count("(") <= _MAX_BRACKETS else None
    return (found[1].strip(), _split_outside_brackets(found[2], "[;,]")) if found else (tag, [])


def _simple_tags(tag: str) -> Iterator[str]:
    head, inner = _head_and_inner(tag)
    yield from (f"{head}({simple})" for each in inner for simple in _simple_tags(each)) if inner else [tag]


def _ordered(tag: str) -> str:
    head, inner = _head_and_inner(tag)
    return f"{head}({','.join(sorted(map(_ordered, inner)))})" if inner else tag


def _stripped(pieces: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, pieces)))
