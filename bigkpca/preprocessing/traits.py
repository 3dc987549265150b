"""What the intake needs to know about a task."""

from dataclasses import dataclass
from typing import Literal

from bigkpca.job.keys import Job


@dataclass(frozen=True)
class Traits:
    answers: Literal["forms", "labels", "verdicts", "coordinates"] = "forms"
    """Only forms can take a question's capitals. Coordinates are read as a matrix, so they get no further column."""
    needs_word: bool = True
    """Whether a row with an empty input gets no answer."""
    probabilities: bool = True
    """Whether answers have a `probability`, which can be averaged over the values that a row may have meant."""
    folds: bool = True
    """Whether the model may learn from words without their capitals. If not, only questions are recast."""


# NDL and LDL keep capitals, as the programs that they are compared with do. Vectors are looked up by spelling.
# `embed` decomposes the kernel of the words that it was given.
_TRAITS = {
    "classify": Traits("labels"),
    "embed": Traits("coordinates", needs_word=False, probabilities=False, folds=False),
    "grammar": Traits("verdicts", needs_word=False, probabilities=False, folds=False),
    "ndl": Traits("labels", probabilities=False, folds=False),
    "ldl": Traits("labels", probabilities=False, folds=False),
}


def traits_of(job: Job) -> Traits:
    return _TRAITS.get(job.task, Traits())
