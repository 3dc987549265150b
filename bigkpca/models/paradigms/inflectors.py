"""The model of `inflect` that a run of `paradigms` has: each cell from its base, by the cell's tags."""

from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Part, Stage
from bigkpca.errors import KeyProblem
from bigkpca.job.file import parse_job
from bigkpca.job.keys import Job, LexiconKeys, Separators
from bigkpca.lexicon.table import Table
from bigkpca.models.base.method import Method
from bigkpca.models.base.sharded import Sharded
from bigkpca.models.base.trials import Trial, trials_of
from bigkpca.models.paradigms.cells import Cells, listed_forms
from bigkpca.preprocessing.columns import FOLD, LEXICON, WEIGHT, fold_sizes
from bigkpca.tasks.inflect import Inflect

# Where paradigms are full, analogy needs little help, so a sample serves.
_MIN_ROWS, _ROWS_PER_LEXEME = 10_000, 2
_SPELLING = {"symbols", "multigraphs", "marks"}


class Inflectors:
    """`models` has one for each trial's name. They learn from a table of `base`, `cell` and `form`."""

    def __init__(self, plan: Plan, cells: Cells) -> None:
        self._keys, self._cells = plan.job.lexicon, cells
        table = plan.lexicon and Table("", pairs := self._pairs(plan.lexicon.frame), np.zeros(len(pairs), np.int64))
        facts = plan.fact("inflection", lambda _: _first_facts(plan.job, table, cells.notation.separator))
        own = Plan(parse_job(facts["job"]), facts, plan.functions, table, plan.resources)
        task, folds = Inflect(own), len(plan.facts["folds"])
        trials = trials_of(own.job, own.rows().size, [*facts["tested"], *[0] * folds][:folds])
        self.models = {trial.name: Sharded(own, task.settled(own, trial), task.method) for trial in trials}
        self.trials: list[Trial] = trials
        self.coverage = min(own.rows().size / (sum(cells.sizes) - max(cells.sizes)), 1)

    def _pairs(self, lexicon: pl.DataFrame) -> pl.DataFrame:
        forms = listed_forms(lexicon, self._keys, self._cells, (lexicon[WEIGHT] > 0).to_numpy())
        bases = forms.select("lexeme", of="cell", base="form", base_row="row").unique(["lexeme", "of"], keep="first")
        forms = forms.with_columns(of=np.array(self._cells.bases)[forms["cell"].to_numpy()])
        pairs = forms.join(bases, ["lexeme", "of"], maintain_order="left")
        if FOLD in lexicon:
            # A split may part a lexeme, and a tested form must not train as another's base.
            same = lexicon[FOLD].gather(pairs["row"]) == lexicon[FOLD].gather(pairs["base_row"])
            cited = np.array(self._cells.names)[pairs["of"].to_numpy()] == self._keys.citation
            pairs = pairs.filter(same.to_numpy() | cited)
        most = max(_MIN_ROWS, _ROWS_PER_LEXEME * forms["lexeme"].n_unique())
        pairs = pairs[np.random.default_rng(0).permutation(len(pairs))]
        pairs = pairs.sort(pl.int_range(pl.len()).over("cell"), maintain_order=True).head(most).sort("row", "cell")
        names = pl.Series(self._cells.names).gather(pairs["cell"])
        own = lexicon[[name for name in (WEIGHT, FOLD) if name in lexicon]][pairs["row"]]
        return pairs.select("base", "form", cell=names).hstack(own)

    def stage(self) -> Stage:
        return Stage.of_unequal_parts("fit", [method.fit_cost() for method in self._methods], self._fit)

    @property
    def _methods(self) -> list[Method]:
        return [method for model in self.models.values() for method in model.methods]

    def _fit(self, part: Part) -> None:
        method = self._methods[part.index]
        pairs = part.shared("pairs", None, lambda: self._pairs(part.store.read_table(LEXICON)))
        method.fit(part, pairs, method.trial.training.weights(pairs))


def _first_facts(job: Job, pairs: Table | None, separator: str) -> dict[str, Any]:
    assert pairs is not None
    if not len(pairs):
        raise KeyProblem("lexicon.lexeme", "no lexeme has forms in two cells, so there is nothing to learn")
    if len(pairs) in (tested := fold_sizes(pairs)):
        raise KeyProblem("evaluate", "the split leaves no lexeme with two cells to train on")
    tags: Separators = "flat" if job.lexicon.tags == "flat" else {"cell": separator}
    spelling = job.lexicon.model_dump(include=_SPELLING)
    keys = LexiconKeys(input="base", target="form", given=("cell",), tags=tags, **spelling)
    own, _ = Inflect.complete(Job(task="inflect", lexicon=keys, model=job.model), pairs)
    # Without folds, the task `inflect` lays out no evaluation of its own.
    return {"job": own.model_dump(mode="json", exclude_none=True), "folds": [], "tested": tested}
