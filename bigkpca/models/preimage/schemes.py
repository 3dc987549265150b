"""The thesis's three ways to insert several kinds of mark by pre-images (§5.3.3). The commonest mark goes first."""

from dataclasses import replace
from functools import partial

import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.table import Table
from bigkpca.models.base.trials import Trial
from bigkpca.models.preimage.method import ColumnMapping
from bigkpca.models.preimage.moves import Moves
from bigkpca.models.tagger.labels import LabelledWords
from bigkpca.models.tagger.syllables import SAMPLE_SIZE, find_syllables
from bigkpca.preprocessing.columns import FOLD, WEIGHT
from bigkpca.preprocessing.lexicon import spelling_of


def with_partial_markings(lexicon: Table, keys: LexiconKeys, marks: list[str]) -> Table:
    """Add the intermediate targets of the iterative scheme: a column with one kind of mark, one with two, and so on."""
    spelling = spelling_of(keys)

    def without(left_out: list[str], targets: pl.Series) -> pl.Series:
        words = spelling.split(targets.to_list()).without(left_out)
        return pl.Series([spelling.join(word) for word in words], dtype=pl.String)

    for count in range(1, len(marks)):
        lexicon = lexicon.with_column(_partly_marked(count), partial(without, marks[count:]), str(keys.target))
    return lexicon


def mappings(plan: Plan, trial: Trial, marks: list[str]) -> list[ColumnMapping]:
    """Plan the job's scheme: one search for all marks, a search for each mark, or a model and a search for each."""
    source, target = plan.job.lexicon.input, str(plan.job.lexicon.target)
    moves = Moves(tuple(marks), deletions=False, substitutions=False)
    if trial.keys.nucleus:

        def find(table: Table) -> tuple[str, list[str]]:
            numbers = pl.concat(table.blocks.select(*{WEIGHT, FOLD}.intersection(table.columns)))
            known = table.blocks.filter(trial.training.weights(numbers) > 0).spread()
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
