"""The thesis's three ways to insert several kinds of mark by pre-images (§5.3.3). The commonest mark goes first."""

from dataclasses import replace

import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import Table
from bigkpca.models.base.trials import Trial
from bigkpca.models.preimage.method import ColumnMapping
from bigkpca.models.preimage.moves import Moves
from bigkpca.models.tagger.labels import LabelledWords
from bigkpca.models.tagger.syllables import SAMPLE_SIZE, find_syllables


def with_partial_markings(lexicon: Table, targets: Items, marks: list[str]) -> Table:
    """Add the intermediate targets of the iterative scheme: a column with one kind of mark, one with two, and so on."""
    columns = [
        pl.Series(_partly_marked(count), [targets.spelling.join(word) for word in targets.words.without(marks[count:])])
        for count in range(1, len(marks))
    ]
    return replace(lexicon, data=lexicon.frame.with_columns(columns))


def mappings(plan: Plan, trial: Trial, marks: list[str]) -> list[ColumnMapping]:
    """Plan the job's scheme: one search for all marks, a search for each mark, or a model and a search for each."""
    source, target = plan.job.lexicon.input, str(plan.job.lexicon.target)
    moves = Moves(tuple(marks), deletions=False, substitutions=False)
    if trial.keys.nucleus:

        def find(table: Table) -> tuple[str, list[str]]:
            known = table.frame.filter(trial.training.weights(table.frame) > 0)
            syllables = find_syllables(LabelledWords.of(plan.rows(target).of(known).words, marks).sample(SAMPLE_SIZE))
            return next(iter(syllables.boundaries), marks[0]), list(syllables.nuclei)

        boundary, nuclei = plan.fact(f"nuclei of {trial.training.name}", find)
        moves = replace(moves, boundary=boundary, nuclei=frozenset(nuclei))
    one_by_one = tuple(replace(moves, insertable=(mark,)) for mark in marks)
    if trial.keys.scheme == "iterative":
        columns = [source, *map(_partly_marked, range(1, len(marks))), target]
        return [ColumnMapping(columns[at], columns[at + 1], (step,)) for at, step in enumerate(one_by_one)]
    return [ColumnMapping(source, target, one_by_one if trial.keys.scheme == "consecutive" else (moves,))]


def _partly_marked(count: int) -> str:
    return f"#marked-{count}"
