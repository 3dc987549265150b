"""Fitting and loading a run's models of paradigms: one on all rows, and one for each fold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.trials import MODEL
from bigkpca.models.edits.coding import split
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.cells import Cells, listed_forms
from bigkpca.models.paradigms.completion import Completer, KnownForms
from bigkpca.models.paradigms.exemplars import TESTS
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.inflectors import Inflectors
from bigkpca.preprocessing.columns import LEXICON, WEIGHT, identities, users_columns
from bigkpca.preprocessing.paradigms import roles


@dataclass(frozen=True)
class Sizes:
    lexemes: int
    forms: int
    characters: int


class Models:
    """It is pickled, so it holds no data."""

    def __init__(self, plan: Plan) -> None:
        self.keys, self.spelling = plan.job.lexicon, plan.rows().spelling
        surveyed = plan.fact("cells", lambda lexicon: Cells.survey(lexicon.frame, self.keys))
        self.cells = Cells(**surveyed, notation=plan.rows().notations[roles(self.keys)[1]])
        self.sizes = Sizes(*plan.fact("paradigms", lambda lexicon: self._sizes(lexicon.frame)))
        self.inflectors = Inflectors(plan, self.cells)

    def _sizes(self, lexicon: pl.DataFrame) -> list[int]:
        lexeme, _, form = roles(self.keys)
        forms = sum(self.cells.sizes)
        length = lexicon[form].str.len_chars().sum() / len(lexicon)
        return [lexicon[lexeme].n_unique(), max(forms, len(lexicon)), round(length * max(forms, len(lexicon)))]

    @property
    def memory(self) -> float:
        """Of a model of analogy, while it is loaded and at work."""
        return 6e7 + 110 * self.sizes.forms + 8 * self.sizes.characters + 10 * len(self.cells.names) ** 2

    @property
    def source_seconds(self) -> float:
        """To consult one known form. In a sparse table, it takes longer to find lexemes that have both cells."""
        sparseness = np.mean(self.cells.partners) * self.sizes.lexemes / self.sizes.forms
        return 1e-5 + 1.2e-6 * float(min(sparseness, 80))

    def written(self, lexicon: pl.DataFrame, forms: np.ndarray) -> pl.DataFrame:
        """The user's rows for some forms of the model on all rows. A citation form takes over a row of its lexeme."""
        keys, (_, cell, form) = self.keys, roles(self.keys)
        listed = listed_forms(lexicon, keys, self.cells, (lexicon[WEIGHT] > 0).to_numpy())[forms]
        rows, cells = users_columns(lexicon)[listed["row"]], pl.Series(cell, self.cells.names).gather(listed["cell"])
        return rows.with_columns(cells, rows[form].zip_with(cells == rows[cell], rows[keys.citation or form]))

    def listing_cost(self) -> Cost:
        """Of spelling out all the lexicon's forms."""
        return Cost(3e-6 * self.sizes.forms, 250 * self.sizes.forms + 20 * self.sizes.characters)

    def stages(self) -> list[Stage]:
        count, listing, sizes = len(self.inflectors.trials), self.listing_cost(), self.sizes
        met = float(np.dot(self.cells.sizes, self.cells.partners))
        tests = min(met, max(TESTS, 12 * sum(self.cells.partners)), 300 * sum(self.cells.partners))
        seconds = 3 + listing.seconds + 6e-7 * tests + 5e-9 * min(met, sizes.forms**2 / sizes.lexemes)
        cost = Cost(
            count * seconds, 1.5e8 + self.memory + listing.memory, count * (2 * sizes.characters + 12 * sizes.forms)
        )
        fit = self.inflectors.stage()
        fit = Stage(fit.name, fit.parts, fit.work, fit.cost + Cost(listing.seconds / 3, listing.memory))
        return [fit, Stage("analogies", count, self._fit, cost)]

    def listed(
        self, lexicon: pl.DataFrame, used: np.ndarray | None = None, alphabet: tuple[str, ...] = ()
    ) -> KnownForms:
        """The forms of the rows `used`, with the same numbers for lexemes whichever those are."""
        forms = listed_forms(lexicon, self.keys, self.cells, used)
        words = split(forms["form"].to_list(), self.spelling)
        words = words.over(alphabet or sorted(words.alphabet))
        numbers = forms["cell"].to_numpy(), forms["lexeme"].to_numpy()
        return KnownForms(Forms.of(words, *numbers, self.sizes.lexemes), words.alphabet)

    def lexemes(self, lexicon: pl.DataFrame) -> np.ndarray:
        """The number of each row's lexeme."""
        return identities(lexicon, roles(self.keys)[:1])

    def _fit(self, part: Part) -> None:
        trial, lexicon = (
            self.inflectors.trials[part.index],
            part.shared("table", LEXICON, lambda: part.store.read_table(LEXICON)),
        )
        forms, alphabet = self.listed(lexicon, trial.training.weights(lexicon) > 0)
        Analogy.fit(alphabet, forms, self.cells.related, part.progress).write(part.store, f"{trial.name}/analogy")

    def analogy(self, part: Part) -> Analogy:
        """That of all rows."""
        return part.shared("analogy", None, lambda: Analogy.read(part.store, f"{MODEL}/analogy"))

    def load(self, store: Store, name: str = MODEL) -> Completer:
        inflector = self.inflectors.models[name].load(store)
        return Completer(
            Analogy.read(store, f"{name}/analogy"), inflector, self.inflectors.coverage, self.cells, self.spelling
        )
