"""The failures that a user can act on."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from inspect import currentframe
from traceback import walk_stack


class UserError(ValueError):
    """A failure whose message names the cause and the fix. The command prints it without a traceback."""


class InputWarning(UserWarning):
    """Some rows hold what training never saw, got no answer, or were not used."""


class KeyProblem(UserError):
    """A job's key, such as `model.kernel`, is at fault. Whoever knows the job's file adds the line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)
        self.key, self.message = key, message

    def __str__(self) -> str:
        return f"{self.key}: {self.message}"


class DamageError(UserError):
    """A stored file is missing or fails its checksum."""

    def __init__(self, run: str, key: str) -> None:
        super().__init__(run, key)
        self.run, self.key = run, key

    def __str__(self) -> str:
        return f"{self.run}: {self.key} is missing or damaged. Run `bigkpca verify {self.run} --repair`."


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown ...": the nearest known name, or else all of them."""
    names = list(known)
    if close := get_close_matches(word, names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(names)}."


def warn(note: str) -> None:
    """Give an `InputWarning` at the user's own line, however deep in the package it arose."""
    frames = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    level = max(level for level, module in enumerate(frames, 2) if module.startswith("bigkpca."))
    warnings.warn(note, InputWarning, stacklevel=level)
