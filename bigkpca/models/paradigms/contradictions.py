"""Finding the lexicon's forms that their lexemes' other cells speak against most."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.models.base.contradictions import FORM_PROBABILITY, listed_count, suspects_table
from bigkpca.models.paradigms.analogy import FULL_SEARCH
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.models.paradigms.votes import SearchLimits
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.traits import Traits

_QUICK_SEARCH = SearchLimits(sources=2, by_end=5, by_start=0)
_FORMS_PER_PART, _RECHECKED_PER_PART = 32_768, 2000


@dataclass(frozen=True)
class Contradictions:
    """Each form is predicted with its lexeme held out: first by a quick search, and the worst again by a full one."""

    models: ParadigmModels
    job: Job
    traits: Traits

    @property
    def _parts(self) -> int:
        return math.ceil(self.models.sizes.forms / _FORMS_PER_PART)

    def stage(self) -> Stage:
        seconds = self.models.sizes.forms * self.models.seconds_per_source * 0.5
        cost = Cost(seconds, self.models.memory + 6e7, 5e4 * self._parts)
        return Stage("contradicted", self._parts, self._store, cost)

    def _store(self, part: Part) -> None:
        analogy = self.models.analogy(part)
        exemplars = analogy.exemplars
        forms = np.arange(part.index * _FORMS_PER_PART, min((part.index + 1) * _FORMS_PER_PART, len(exemplars.cells)))
        for limits, count in ((_QUICK_SEARCH, _FORMS_PER_PART), (FULL_SEARCH, _RECHECKED_PER_PART)):
            forms = forms[:count]
            lexemes, cells = exemplars.lexemes[forms], exemplars.cells[forms]
            found = analogy.shortlist(exemplars, np.column_stack([lexemes, cells, lexemes]), limits)
            own = (found.probabilities * (found.hashes == exemplars.hashes[forms, None])).sum(axis=1)
            best = found.probabilities.max(axis=1)
            margins = (best - own) * ~exemplars.contain(found.best, lexemes, cells)[:, 0]
            order = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins)]
            forms = forms[order]
        origins = found.origins[order, found.probabilities[order].argmax(axis=1)]
        texts = list(map(self.models.spelling.join, analogy.spell(exemplars, analogy.alphabet, origins)))
        table = {"form": forms, "prediction": pl.Series(texts, dtype=pl.String), "probability": best[order]}
        part.store.write_table(f"contradicted/{part.index}", pl.DataFrame(table | {FORM_PROBABILITY: own[order]}))

    def table(self, store: Store) -> pl.DataFrame:
        table = pl.concat(store.read_table(f"contradicted/{part}") for part in range(self._parts))
        table = table.sort(pl.col(FORM_PROBABILITY) - pl.col("probability"), "form")
        table = table.head(listed_count(self.models.sizes.forms))
        rows = self.models.lexicon_rows(store.read_table(LEXICON), table["form"].to_numpy())
        return suspects_table(store, self.job, self.traits, rows, table.drop("form"))
