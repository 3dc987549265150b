"""Fitting and loading a run's models of paradigms: one on all rows, and one for each fold."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.trials import MODEL
from bigkpca.models.edits.coding import split
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.cells import Cells, listed_forms
from bigkpca.models.paradigms.completion import KnownForms, ParadigmPredictor
from bigkpca.models.paradigms.exemplars import RELIABILITY_TESTS
from bigkpca.models.paradigms.features import prior_weights
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.inflectors import Inflectors
from bigkpca.preprocessing.columns import LEXICON, WEIGHT, users_columns
from bigkpca.preprocessing.paradigms import roles


@dataclass(frozen=True)
class Sizes:
    lexemes: int
    forms: int
    characters: int


class ParadigmModels:
    """Plans, fits and loads a run's models. It is pickled and sent to workers, so it holds no data."""

    def __init__(self, plan: Plan) -> None:
        self.keys, self.spelling = plan.job.lexicon, plan.rows().spelling
        surveyed = plan.fact("cells", lambda lexicon: Cells.survey(lexicon.frame, self.keys))
        self.cells = Cells(**surveyed, notation=plan.rows().notations[roles(self.keys)[1]])
        self.sizes = Sizes(*plan.fact("paradigms", lambda lexicon: self._sizes(lexicon.frame)))
        self.inflectors = Inflectors(plan, self.cells)

    def _sizes(self, lexicon: pl.DataFrame) -> list[int]:
        lexeme, _, form = roles(self.keys)
        forms = max(sum(self.cells.sizes), len(lexicon))
        length = lexicon[form].str.len_chars().sum() / len(lexicon)
        return [lexicon[lexeme].n_unique(), forms, round(length * forms)]

    @property
    def memory(self) -> float:
        """The bytes that a model of analogy takes while it is loaded and at work."""
        return 6e7 + 110 * self.sizes.forms + 8 * self.sizes.characters + 10 * len(self.cells.names) ** 2

    @property
    def seconds_per_source(self) -> float:
        """The time for the votes from one known form. In a sparse table, exemplars take longer to find."""
        sparseness = np.mean(self.cells.partners) * self.sizes.lexemes / self.sizes.forms
        return 1e-5 + 1.2e-6 * float(min(sparseness, 80))

    @property
    def encoding_cost(self) -> Cost:
        """The cost of `encode` for the whole lexicon."""
        return Cost(3e-6 * self.sizes.forms, 250 * self.sizes.forms + 20 * self.sizes.characters)

    def stages(self) -> list[Stage]:
        count, encoding, sizes = len(self.inflectors.trials), self.encoding_cost, self.sizes
        tests = min(float(np.dot(self.cells.sizes, self.cells.partners)), RELIABILITY_TESTS)
        seconds, disk = 3 + encoding.seconds + 6e-7 * tests, 2 * sizes.characters + 12 * sizes.forms
        cost = Cost(count * seconds, 1.5e8 + self.memory + encoding.memory, count * disk)
        fit = self.inflectors.stage()
        fit = replace(fit, cost=fit.cost + Cost(encoding.seconds / 3, encoding.memory))
        return [fit, Stage("analogies", count, self._fit_analogy, cost)]

    def encode(self, lexicon: pl.DataFrame, used: np.ndarray, alphabet: tuple[str, ...] = ()) -> KnownForms:
        """Encode the forms of the rows `used` (n_rows,). Lexemes keep the numbers that they have in the lexicon."""
        forms = listed_forms(lexicon, self.keys, self.cells, used)
        words = split(forms["form"].to_list(), self.spelling)
        words = words.over(alphabet or sorted(words.alphabet))
        numbers = forms["cell"].to_numpy(), forms["lexeme"].to_numpy()
        return KnownForms(Forms.of(words, *numbers, self.sizes.lexemes), words.alphabet)

    def lexicon_rows(self, lexicon: pl.DataFrame, forms: np.ndarray) -> pl.DataFrame:
        """Return the user's rows for some forms of the model on all rows. A citation form borrows its lexeme's row."""
        keys, (_, cell, form) = self.keys, roles(self.keys)
        listed = listed_forms(lexicon, keys, self.cells, (lexicon[WEIGHT] > 0).to_numpy())[forms]
        rows, cells = users_columns(lexicon)[listed["row"]], pl.Series(cell, self.cells.names).gather(listed["cell"])
        return rows.with_columns(cells, rows[form].zip_with(cells == rows[cell], rows[keys.citation or form]))

    def _fit_analogy(self, part: Part) -> None:
        trial = self.inflectors.trials[part.index]
        lexicon = part.shared("table", LEXICON, lambda: part.store.read_table(LEXICON))
        forms, alphabet = self.encode(lexicon, trial.training.weights(lexicon) > 0)
        analogy = Analogy.fit(alphabet, forms, self.cells.related, prior_weights(), part.progress)
        analogy.write(part.store, f"{trial.name}/analogy")

    def analogy(self, part: Part) -> Analogy:
        """Load the model of analogy that was fitted on all rows."""
        return part.shared("analogy", None, lambda: Analogy.read(part.store, f"{MODEL}/analogy"))

    def load(self, store: Store, name: str = MODEL) -> ParadigmPredictor:
        analogy, inflector = Analogy.read(store, f"{name}/analogy"), self.inflectors.models[name].load(store)
        return ParadigmPredictor(analogy, inflector, self.inflectors.coverage, self.cells, self.spelling)
