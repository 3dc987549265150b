"""What preprocessing and prediction need to know about a task. Each task declares its own in `traits_of`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Traits:
    """The properties of a task, under one job, that decide how its rows are read."""

    answers: Literal["forms", "labels", "verdicts", "coordinates"] = "forms"
    """Only forms can take a question's capitals. Coordinates are read as a matrix, so they get no further column."""
    needs_word: bool = True
    """Whether a row with an empty input gets no answer."""
    probabilities: bool = True
    """Whether answers have a `probability`, which can be averaged over the values that a row may have meant."""
    reads_words: bool = True
    """Whether the input comes from a lexicon. If not, it holds lists of cues, which are taken as they are."""
    other_word_columns: tuple[str, ...] = ()
    """The columns of words that the task reads besides the input, the target and those that its kernel names."""
    by_lexeme: bool = False
    """Whether each row is one form of a lexeme, which serves both as an input and as an answer."""

    folds_case: bool = True
    """Whether the model may learn from words without their capitals. If not, only questions are recast."""
    case_is_distinctive: bool = False
    """Whether a capital is known to be a symbol of its own, as in a generated formal language."""
    transcribes: bool = False
    """Whether the targets may be in another alphabet than the inputs, so that even one capital may be a symbol."""

    categories: tuple[str, ...] | None = None
    """The columns of categories that the model reads. By default they are those of `given` and of the kernel."""
    meaning_separator: str | None = None
    """The separator at which the model cuts the cells of the `meaning` columns."""
    whole_values: bool = False
    """Whether the model takes a bundle of tags as one value, unless a kernel names a separator for it."""
    kernel_reads_numbers: bool = False
    """Whether a column of amounts can be moved from `given` into the task's kernel."""
