"""An invented disc in the layout of CELEX2. No word or transcription in it comes from CELEX."""

import random
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

FULL_SIZE = {"german": 52_000, "english": 52_000, "dutch": 124_000}
"""About the number of lemmas on the real disc."""

ONSETS = {"b": "b", "d": "d", "f": "f", "k": "k", "l": "l", "m": "m", "pf": "+", "z": "=", "kn": "kn", "tr": "tr"}
VOWELS = {"a": "&", "ah": "a", "i": "I", "o": "O", "u": "U", '"o': "|", '"u': "Y"}
CODAS = {"": "", "l": "l", "n": "n", "m": "m", "$": "s", "ft": "ft"}
# For each gender code: the singular's ending and the plural's, as letters and as phones.
ENDINGS = {"1": (("", ""), ("te", "t@")), "2": (("ne", "n@"), ("nen", "n@n")), "3": (("lein", "lWn"), ("lein", "lWn"))}
CODES = {
    "german": (["nS,dS,aS", "nP,gP,aP", "gS", "dP"], ["i,13PIE", "13SIA", "1SIE", "2SIE", "3SIE", "2PIE", "pA", "pE"]),
    "english": (["S", "P"], ["i", "a1S", "a2S", "aP", "pa", "e3S"]),
    "dutch": (["e", "m", "de"], ["i", "ve", "te1", "tm"]),
}


@dataclass(frozen=True)
class Word:
    """A spelling with CELEX's diacritics, and its syllables in DISC."""

    letters: str
    syllables: tuple[str, ...]

    def __add__(self, ending):
        letters, phones = ending
        return Word(self.letters + letters, self.syllables + ((phones,) if phones else ()))

    @property
    def plain(self):
        return self.letters.replace('"o', "oe").replace('"u', "ue").replace("$", "ss")

    @property
    def disc(self):
        return "'" + "-".join(self.syllables)


def write_disc(root: Path, lemmas: int = 200, languages=("german", "english", "dutch"), seed: int = 0) -> Path:
    """Write `lemmas` lemmas for each language, with their forms. Endings predict gender, plural and past."""
    for language in languages:
        files = _invent(language, lemmas, random.Random(seed))
        write_files(root, language, {language[0] + kind: rows for kind, rows in files.items()})
    return root


def write_files(root: Path, language: str, files: dict[str, list[str]]) -> None:
    for name, rows in files.items():
        path = root / language / name / f"{name}.cd"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{row}\n" for row in rows), encoding="ascii")


def _invent(language, size, rng):
    files = {}
    form_ids = count(1)

    def add(kind, *fields):
        files.setdefault(kind, []).append("\\".join(map(str, fields)))

    for lemma_id in range(1, size + 1):
        is_noun, gender, is_compound = rng.random() < 0.6, rng.choice("123"), rng.random() < 0.2
        parts = [_stem(rng) for _ in range(1 + is_compound)]
        stem = Word("".join(part.letters for part in parts), sum((part.syllables for part in parts), ()))
        if is_noun and language == "german":
            stem = replace(stem, letters=stem.letters.capitalize())
        base, other = ENDINGS[gender] if is_noun else (("ken", "k@n"), ("te", "t@"))
        lemma, frequency = stem + base, int(rng.paretovariate(0.7)) - 1
        head = (lemma_id, lemma.plain, frequency)
        add("pl", *head, *_sounds(language, lemma, "l"))
        codes = (1, gender) if is_noun else (4, "")
        if language == "german":
            add("sl", *head, *codes, "", "N", "N", *[""] * 16)
            add("ol", lemma_id, lemma.letters, frequency, lemma.letters, "N", lemma.letters, lemma.letters, "N")
            morphemes, classes = "+".join(part.plain for part in parts), "N" * len(parts)
            add(
                "ml", *head, "MC"[is_compound], 1, "Y", "Y", "Y", morphemes, classes, "N", "N", "N", f"({morphemes})[N]"
            )
        elif language == "dutch":
            add("sl", *head, *codes, ("2" if gender == "3" else "1") * is_noun, *[""] * 7)
        else:
            add("sl", *head, codes[0])
        for place, features in enumerate(CODES[language][not is_noun]):
            form, form_id = stem + (other if place else base), next(form_ids)
            head = (form_id, form.plain, frequency // (place + 1), lemma_id)
            add("pw", *head, *_sounds(language, form, "w"))
            add("mw", *head, features, *[""] * (language == "english"))
            if language == "german":
                add("ow", form_id, form.letters, head[2], lemma_id, form.letters, "N")
    return files


def _stem(rng):
    syllables = [[rng.choice(list(part.items())) for part in (ONSETS, VOWELS, CODAS)] for _ in range(rng.randint(1, 2))]
    letters = "".join(letter for syllable in syllables for letter, _ in syllable)
    return Word(letters, tuple("".join(phone for _, phone in syllable) for syllable in syllables))


def _sounds(language, word, level):
    clx, cv = "".join(f"[{syllable}]" for syllable in word.syllables), "[CVC]" * len(word.syllables)
    if language == "english":
        return [1, "P", word.disc, cv, clx]
    if language == "dutch":
        return [word.disc, cv, clx] + ([word.disc, cv, clx, word.plain, word.plain] if level == "l" else [])
    return [word.disc, clx, cv] if level == "w" else [word.disc, clx, word.disc, clx, cv, cv, word.plain, word.plain]
