"""Matching the columns that a job names to those that a file has."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from bigkpca.errors import UserError, suggest

WRITTEN = "#written "
"""Before a column's name: its cells as the user wrote them, where the model sees them without capitals."""
_USUAL_NAMES = re.compile(
    r"(word|(word)?form|lemma|lexeme|lexome|stem|root|base|spelling|orth(o|ography)?|phon(e|eme|ology)?|ipa|disc|tree|"
    r"pron(unciation)?|transcription|sentence|token|item|string|input|output|target|source|answer|singular|sg|pl|"
    r"plural|past|present|infinitive|participle|noun|verb|gender|class|label|category|feature|tag|cell|pos|gloss|"
    r"meaning|translation|freq(uency)?|count|id|syllable|hyphenat(ed|ion)|stress|segment(ation)?|cue|outcome|"
    r"wort|einzahl|mehrzahl|genus|woord|meervoud|mot|forme|lemme|singulier|pluriel|palabra|parola|forma|lema)s?"
)


def is_reserved(column: str) -> bool:
    """Whether a name looks like those of the columns that tasks add to the lexicon, such as `#weight`."""
    return bool(re.fullmatch(r"#[a-z][a-z0-9-]*", column)) or column.startswith(WRITTEN)


def can_be_stored(column: str) -> bool:
    """Whether a lexicon may have a column of this name. Polars would take some names for patterns."""
    return not (is_reserved(column) or re.fullmatch(r"\*|\^.*\$", column))


def require_storable(columns: Iterable[str]) -> None:
    for name in (name for name in columns if not can_be_stored(name)):
        raise UserError(f'The column name "{name}" is reserved. Rename that column.')


class MissingColumn(UserError):
    """A file lacks a wanted column."""


def name_key(name: str) -> str:
    """Reduce a name for comparison, ignoring case, outer spaces and the encoding of accents."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def is_usual_name(cell: str) -> bool:
    """Whether a cell is a common name for a lexicon's column, such as `Word`, `lemma2` or `plural_form`."""
    return all(_USUAL_NAMES.fullmatch(part) for part in re.split(r"[ _.]", name_key(cell).rstrip("0123456789 _")))


@dataclass(frozen=True)
class Wanted:
    """The columns that a table must have, and those that it may have."""

    columns: Sequence[str]
    optional: Sequence[str] = ()
    only: bool = False
    """Whether the caller reads the cells of no other column but the first, so that a reader may leave them unclean."""

    def __contains__(self, name: str) -> bool:
        return name_key(name) in map(name_key, [*self.columns, *self.optional])

    def missing(self, header: Iterable[str]) -> list[str]:
        present = set(map(name_key, header))
        return [name for name in self.columns if name_key(name) not in present]

    def left_out(self, header: Sequence[str], gaps: Sequence[str]) -> list[str]:
        """List the `gaps` that a header lacks, unless one may only be misnamed or the header has no wanted column."""
        absent, others = Wanted(gaps).missing(header), [name_key(name) for name in header if name not in self]
        misnamed = any(get_close_matches(name_key(name), others, cutoff=0.8) for name in absent)
        misnamed |= len(gaps) == 1 and any(re.fullmatch(r"word|(word|orth_|phon_)?forms?", name) for name in others)
        return [] if misnamed or len(others) == len(header) else absent

    def left_out_notes(self, header: Sequence[str], absent: Sequence[str], place: str) -> list[str]:
        """Tell of the columns that were left out, if the header has others that may have been meant for them."""
        if not absent or all(name in self for name in header):
            return []
        names = ", ".join(f'"{name}"' for name in absent[:3]) + f" and {len(absent) - 3:,} more" * (len(absent) > 3)
        return [f"{place}: these columns are missing, and count as empty: {names}."]

    def rename(self, header: Sequence[str], place: str) -> list[str]:
        """Give each column of a header a distinct name, and spell the wanted ones as they were asked for."""
        found = [unicodedata.normalize("NFC", name).strip() for name in header]
        if missing := self.missing(found):
            advice = suggest(missing[0], [name[:40] for name in found if name])
            raise MissingColumn(f'{place}: there is no column "{missing[0]}". {advice}')
        chosen: dict[int, str] = {}
        for name in dict.fromkeys([*self.columns, *self.optional]):
            matches = [i for i, cell in enumerate(found) if cell == name]
            matches = matches or [i for i, cell in enumerate(found) if name_key(cell) == name_key(name)]
            if len(matches) > 1:
                raise UserError(f'{place}: {len(matches)} columns are called "{name}". Rename all but one.')
            if matches and chosen.setdefault(matches[0], name) != name:
                raise UserError(f'{place}: "{chosen[matches[0]]}" and "{name}" name one column. Spell them alike.')
        taken = set(chosen.values())
        for i, name in enumerate(found):
            if i not in chosen:
                name = name or f"column {i + 1}"
                while name in taken:
                    name = f"{name} ({i + 1})"
                taken.add(chosen.setdefault(i, name))
        return [chosen[i] for i in range(len(found))]
