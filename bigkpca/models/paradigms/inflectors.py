"""The inflection model of a run, which makes each cell's form from the form in its base cell.

It is the model of the task `inflect`, trained on a table of `base`, `cell` and `form` that is made from the lexicon.
"""

from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import KeyProblem
from bigkpca.job.keys import LexiconKeys, ModelKeys, Separators
from bigkpca.kernels.items import Items
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.table import Table
from bigkpca.models.base.method import Method
from bigkpca.models.base.rules import Endings
from bigkpca.models.base.sharded import Sharded
from bigkpca.models.base.trials import Training, Trial
from bigkpca.models.edits.answers import EditRanker
from bigkpca.models.paradigms.cells import Cells, listed_forms, with_bases
from bigkpca.models.ranker.default_kernel import default_kernel, informative_edge
from bigkpca.models.ranker.defaults import shard_count, with_epochs, with_own_edge
from bigkpca.models.transducer.inflection import Inflection
from bigkpca.preprocessing.columns import FOLD, LEXICON, WEIGHT, fold_sizes
from bigkpca.preprocessing.lexicon import spelling_of

# A large lexicon of full paradigms is served well by analogy, so the inflection model learns from a sample of it.
_MIN_ROWS, _ROWS_PER_LEXEME = 10_000, 2
_KEPT = "kept inflection settings"


class Inflectors:
    """`models` has an inflection model for each of the `trials`, by name. The one on all rows comes last."""

    def __init__(self, plan: Plan, cells: Cells) -> None:
        self._job, self._cells = plan.job, cells
        keys = plan.job.lexicon
        tags: Separators = "flat" if keys.tags == "flat" else {"cell": cells.notation.separator}
        spelling = keys.model_dump(include={"symbols", "multigraphs", "marks"})
        self._pair_keys = LexiconKeys(input="base", target="form", given=("cell",), tags=tags, **spelling)

        table = plan.lexicon and Table("", pairs := self._pairs(plan.lexicon.frame), np.zeros(len(pairs), np.int64))
        self._facts = plan.fact("inflection", lambda _: self._survey(table, plan.facts.get(_KEPT, {})))
        own = plan.derived(table, self._pair_keys, self._facts)
        settings, size, tested = ModelKeys(**self._facts["settings"]), own.rows().size, self._facts["tested"]
        folds = [
            Training(size - (tested[fold] if fold < len(tested) else 0), fold)
            for fold in range(len(plan.facts["folds"]))
        ]
        self.trials = [Trial(settings, training) for training in (*folds, Training(size))]
        method = Inflection if settings.output == "mixed" else EditRanker
        self.models = {trial.name: Sharded(own, with_own_edge(own, trial, Endings()), method) for trial in self.trials}
        self.coverage = min(size / (sum(cells.sizes) - max(cells.sizes)), 1)
        """The share of the lexicon's inflected forms that the sample holds."""

    def _pairs(self, lexicon: pl.DataFrame) -> pl.DataFrame:
        """Pair each form with its lexeme's base form, and sample the pairs evenly over the cells."""
        keys, cells = self._job.lexicon, self._cells
        forms = listed_forms(lexicon, keys, cells, (lexicon[WEIGHT] > 0).to_numpy())
        pairs = with_bases(forms, cells)
        if FOLD in lexicon:
            # A split may cut through a lexeme, and a tested form must not train as another form's base.
            same = lexicon[FOLD].gather(pairs["row"]) == lexicon[FOLD].gather(pairs["base_row"])
            cited = np.array(cells.names)[pairs["base_cell"].to_numpy()] == keys.citation
            pairs = pairs.filter(same.to_numpy() | cited)
        limit = max(_MIN_ROWS, _ROWS_PER_LEXEME * forms["lexeme"].n_unique())
        pairs = pairs[np.random.default_rng(0).permutation(len(pairs))]
        pairs = pairs.sort(pl.int_range(pl.len()).over("cell"), maintain_order=True).head(limit).sort("row", "cell")
        weights_and_folds = lexicon[[name for name in (WEIGHT, FOLD) if name in lexicon]][pairs["row"]]
        return pairs.select("base", "form", cell=pl.Series(cells.names).gather(pairs["cell"])).hstack(weights_and_folds)

    def _survey(self, pairs: Table | None, kept: dict[str, Any]) -> dict[str, Any]:
        assert pairs is not None
        if not len(pairs):
            raise KeyProblem("lexicon.lexeme", "no lexeme has forms in two cells, so there is nothing to learn")
        if len(pairs) in (tested := fold_sizes(pairs)):
            raise KeyProblem("evaluate", "the split leaves no lexeme with two cells to train on")
        return {"settings": self._settings(pairs.frame) | kept, "tested": tested}

    def _settings(self, pairs: pl.DataFrame) -> dict[str, Any]:
        """Give the job's `[model]`, with the defaults that suit these pairs filled in."""
        job, keys = self._job.defaults("model", output="mixed", edge="auto"), self._pair_keys
        edge = informative_edge(keys, Blocks.of(pairs), Endings()) if job.model.edge == "auto" else str(job.model.edge)
        kernel = default_kernel(keys, Blocks.of(pairs), edge)
        features = kernel.feature_counts(Items(pairs, keys.input, spelling_of(keys)).sample(200)).mean()
        job = job.changed("model", kernel=str(kernel), loss="margin", route="factored")
        return with_epochs(job, shard_count(keys, Blocks.of(pairs), Endings(), features)).model.model_dump(mode="json")

    def facts_kept_by_extend(self, store: Store) -> dict[str, Any]:
        """Keep each stored setting for which the run's own rows would get another default today."""
        stored = ModelKeys(**self._facts["settings"]).model_dump(mode="json")
        today = self._settings(self._pairs(store.read_table(LEXICON)))
        kept = {key: value for key, value in stored.items() if today[key] != value}
        if "kernel" in kept and stored["edge"] == "auto":
            # Choosing the edge again would also bring today's kernel.
            kept["edge"] = self._facts["edge"]["edge"]
        return {_KEPT: kept}

    def stage(self) -> Stage:
        return Stage.of_unequal_parts("fit", [method.fit_cost() for method in self._methods], self._fit)

    @property
    def _methods(self) -> list[Method]:
        return [method for model in self.models.values() for method in model.methods]

    def _fit(self, part: Part) -> None:
        method = self._methods[part.index]
        pairs = part.shared("pairs", None, lambda: self._pairs(part.store.read_table(LEXICON)))
        rows = method.trial.training.rows(Blocks.of(pairs))
        method.fit(part, rows, rows[WEIGHT].to_numpy())
