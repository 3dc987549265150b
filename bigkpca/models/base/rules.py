"""Answers as simple rules that carry over from one word to another. Baselines and confusion tables use them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

from rapidfuzz.distance import Prefix


class Rules(Protocol):
    """A way to abstract a word's answer into a rule, and to apply that rule to other words."""

    def of(self, word: str, answer: str) -> Hashable: ...

    def apply(self, rule: Any, word: str) -> str | None:
        """Return the rule's answer for a word, or None if the rule does not fit the word."""

    def label(self, rule: Any) -> str: ...


@dataclass(frozen=True)
class ClassRules:
    """Rules for classification: a rule is the class itself, and fits every word."""

    def of(self, word: str, answer: str) -> str:
        return answer

    def apply(self, rule: str, word: str) -> str:
        return rule

    def label(self, rule: str) -> str:
        return rule


@dataclass(frozen=True)
class Endings:
    """Rules that replace one ending by another. An ending is all that follows the longest shared beginning."""

    def of(self, word: str, answer: str) -> tuple[str, str]:
        shared = Prefix.similarity(word, answer)
        return word[shared:], answer[shared:]

    def apply(self, rule: tuple[str, str], word: str) -> str | None:
        return word.removesuffix(rule[0]) + rule[1] if word.endswith(rule[0]) else None

    def label(self, rule: tuple[str, str]) -> str:
        return f"{rule[0].strip() or '∅'} → {rule[1].strip() or '∅'}"
