"""Taking the capitals off words, and putting a question's back on its answer."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from operator import add

import numpy as np
import polars as pl

from bigkpca.strings.phonology import is_vowel

SHAPES = ("lower", "title", "upper", "mixed")
_SHARP = re.compile("ß|ss")
_PART = re.compile(r"[^\s-]+")


def shape_of(word: str) -> str | None:
    """Classify a word's capitalisation as one of `SHAPES`, or as None if it has no letters that have case."""
    if word.islower():
        return "lower"
    if word[1:].islower():
        return "title"
    capitals = [letter.istitle() for letter in word.replace("ß", "") if letter.istitle() or letter.islower()]
    if not capitals:
        return None
    return "upper" if len(capitals) > 1 and all(capitals) else "title" if capitals[0] else "mixed"


def surroundings(before: str, after: str) -> tuple[str, str]:
    """Return the narrow and the wide context of a ß or ss: two or four letters before it, and one after."""
    return f"{before[-2:]}_{after[:1]}", f"{before[-4:]:>4}_{after[:1]}"


@dataclass(frozen=True)
class Capitals:
    """How a lexicon uses capitals. The defaults treat them as distinctive, so that no word is changed."""

    shapes: Sequence[str] = SHAPES
    """The shapes that the model often saw, commonest first. A word of another shape is given the first."""
    names: Sequence[str] = ()
    """The words of other shapes that it saw, which stay as they are."""
    follow: bool = False
    """Whether answers take their question's capitals."""
    turns: Mapping[str, str] = field(default_factory=dict)
    """Maps a question's shape to its answer's, if the targets all have one shape, as in laufen, Läufer."""
    turkic: bool = False
    """Whether I goes with ı, and İ with i."""
    every_part: bool = False
    """Whether a word that an answer adds gets a capital too, as in Buku-Buku."""
    by_word: bool = False
    """Whether a capital stays with its own word when that is no longer the first, as in Rad fahren, fährt Rad."""
    acronyms: Sequence[str] = ()
    """Words in capitals whose endings stay small, as in CDs."""
    sharp: Mapping[str, str] = field(default_factory=dict)
    """Whether SS stands for ß or ss in some `surroundings`. A wide context beats a narrow one. The default is ss."""
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For some words, their targets as the lexicon writes them, where `like` would give other capitals."""

    def lower(self, word: str) -> str:
        word = word.replace("İ", "i").replace("I", "ı") if self.turkic else word
        return unicodedata.normalize("NFC", word.lower())

    def lowered(self, words: pl.Series) -> pl.Series:
        """Do as `lower` for many words."""
        small = (words.str.replace_many(["İ", "I"], ["i", "ı"]) if self.turkic else words).str.to_lowercase()
        # Normalising is slow, and can change only a word with a combining mark.
        marked = small.str.contains(r"\pM").arg_true()
        return small.scatter(marked, small[marked].str.normalize("NFC")) if len(marked) else small

    def recast(self, words: pl.Series) -> pl.Series:
        """Give each word a capitalisation that the model knows."""
        if len(self.shapes) == len(SHAPES):
            return words
        cast = [word if self._is_familiar(word) else self._usual(word) for word in words.to_list()]
        return pl.Series(words.name, cast, pl.String)

    def targets(self, targets: pl.Series, words: pl.Series) -> pl.Series:
        """Recast the targets of some recast words. Each SS becomes ß or ss, as it did in the word."""
        cast = self.recast(targets).to_list()
        for row in targets.str.contains("SS", literal=True).arg_true() if self.sharp else ():
            first, *rest = _SHARP.split(cast[row])
            if len(spellings := _SHARP.findall(words[row])) == len(rest):
                cast[row] = first + "".join(map(add, spellings, rest))
        return pl.Series(targets.name, cast, pl.String)

    def answers(self, answers: pl.Series, questions: pl.Series) -> pl.Series:
        """Give the model's answers the capitals of their questions, where those were recast."""
        if not self.follow:
            return answers
        pairs = zip(answers.to_list(), questions.to_list(), strict=True)
        return pl.Series(answers.name, [self._cased(text, word) for text, word in pairs], pl.String)

    def _cased(self, answer: str, question: str) -> str:
        for target in self.listed.get(question, ()):
            if self.lower(target) == answer:
                return target
        return self.like(answer, question) if answer and (self.turns or not self._is_familiar(question)) else answer

    def like(self, answer: str, question: str) -> str:
        """Spell an answer, in whatever case it comes, with the question's capitals."""
        answer, shape = self.lower(answer), shape_of(question)
        if shape and shape in self.turns:
            return self._shaped(answer, self.turns[shape])
        if shape in (None, "lower"):
            return answer
        if shape == "upper" and not self._is_acronym(question):
            sharp = next((letter for letter in "ßẞ" if letter in question), "SS")
            return sharp.join(map(self._upper, answer.split("ß")))
        if self.by_word and " " in answer:
            return self._word_by_word(answer.split(" "), question)
        if self.every_part and all(shape_of(part) in (None, "title") for part in _PART.findall(question)):
            answer = _PART.sub(lambda part: self._title(part[0]), answer)
        if question[0].istitle() and shape_of(question[1:]) in (None, "lower"):
            return self._title(answer)
        return self._aligned(answer, question)

    def _is_familiar(self, word: str) -> bool:
        return (shape := shape_of(word)) is None or shape in self.shapes or word in self._names

    def _usual(self, word: str) -> str:
        small = self.lower(word)
        if self.sharp and shape_of(word) == "upper":
            small = re.sub("ss", self._sharp_s, small)
        return self._shaped(small, self.shapes[0])

    def _shaped(self, small: str, shape: str) -> str:
        return self._title(small) if shape == "title" else self._upper(small) if shape == "upper" else small

    def _upper(self, text: str) -> str:
        return unicodedata.normalize("NFC", (text.replace("i", "İ") if self.turkic else text).upper())

    def _capital(self, letter: str) -> str:
        return "İ" if self.turkic and letter == "i" else "ẞ" if letter == "ß" else letter.title()

    def _title(self, word: str) -> str:
        for at, letter in enumerate(word):
            if letter.islower() or letter.istitle():
                return word[:at] + self._capital(letter) + word[at + 1 :]
        return word

    def _word_by_word(self, words: list[str], question: str) -> str:
        """Give the capitals of each word of the question to the most similar word of the answer."""
        for asked in (word for word in question.split(" ") if shape_of(word) not in (None, "lower")):
            at = int(np.argmax([SequenceMatcher(None, self.lower(asked), word).ratio() for word in words]))
            words[at] = self.like(words[at], asked)
        return " ".join(words)

    def _aligned(self, answer: str, question: str) -> str:
        """Copy capitals along an alignment. One that begins a word moves to the front of any added prefix."""
        letters, asked, answered = list(answer), list(map(self._base, question)), list(map(self._base, answer))
        leads = question[0].istitle() and not question[1:2].istitle()
        for _, start, stop, first, last in SequenceMatcher(None, asked, answered, autojunk=False).get_opcodes():
            for at, place in zip(range(start, stop), range(first, last), strict=False):
                if question[at].istitle() and not (leads and at == 0):
                    if not question[at - 1 : at].isalpha() and not question[at + 1 : at + 2].istitle():
                        while answer[place - 1 : place].isalpha():
                            place -= 1
                    letters[place] = self._capital(answer[place])
        return self._title("".join(letters)) if leads else "".join(letters)

    def _base(self, letter: str) -> str:
        return unicodedata.normalize("NFD", self.lower(letter))[0]

    def _is_acronym(self, word: str) -> bool:
        return bool(self.acronyms) and (word in self._acronyms or not any(map(is_vowel, self.lower(word))))

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _acronyms(self) -> frozenset[str]:
        return frozenset(self.acronyms)

    def _sharp_s(self, found: re.Match[str]) -> str:
        near, far = surroundings(found.string[: found.start()], found.string[found.end() :])
        return self.sharp.get(far) or self.sharp.get(near, "ss")
