"""`output = "mixed"`, the default of `inflect`: the edits, and a transducer wherever they leave it work to do."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.decoding.edits.answers import ByEdits
from bigkpca.decoding.method import Method, Predictor, Ranking
from bigkpca.decoding.transducer.method import Transduction
from bigkpca.learning.trials import Trial
from bigkpca.model.hidden import sample_rows
from bigkpca.plan import Plan
from bigkpca.stages.stage import Cost, Part
from bigkpca.store.arrays import Store

_ROWS_FOR_THE_REST = 3000
"""A transducer that only shares out what the edits leave learns from so many rows, over all shards."""
_FEWEST_ROWS = 300
_DOUBLED = 0.05
_ERRORS_A_ROW, _MOST_ERRORS = 2e-6, 0.2
"""The share of held-out words that the edits may get wrong alone. It grows with what a transducer would cost."""


class Inflection(Method):
    def __init__(self, plan: Plan, trial: Trial) -> None:
        super().__init__(plan, trial)
        self.edits = ByEdits(plan, trial)
        # `epochs` and `tolerance` are those of the edits. A softmax under dropout never settles.
        brief = replace(trial, keys=trial.keys.model_copy(update={"epochs": None}))
        self.transduction = Transduction(plan, brief, inflecting=True)
        self.steers, self.spectra = self.edits.steers, self.edits.spectra

    def fit_cost(self) -> Cost:
        return self.edits.fit_cost() + self.transduction.fit_cost()

    def predict_cost(self) -> Cost:
        edits, transducer = self.edits.predict_cost(), self.transduction.predict_cost()
        return Cost(edits.seconds + transducer.seconds, edits.memory + transducer.memory)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        scratch = part.checkpoint.store

        def note(rows: np.ndarray, rankings: list[Ranking]) -> None:
            scratch.write_document("unseen", {"rows": rows.tolist(), "rankings": rankings})

        for number, step in part.steps(2):
            if number == 0:
                self.edits.fit(step, lexicon, weights, note)
            else:
                self._fit_transducer(step, lexicon, weights, **scratch.document("unseen"))

    def _fit_transducer(
        self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray, rows: list[int], rankings: list[Ranking]
    ) -> None:
        answers, size = lexicon[self.target].gather(rows), self.trial.training.available
        wrong = sum(not ranking or ranking[0][0] != answer for ranking, answer in zip(rankings, answers, strict=True))
        needed = size <= _ROWS_FOR_THE_REST or wrong >= len(rows) * min(size * _ERRORS_A_ROW, _MOST_ERRORS)
        if needed and not self._doubles_words(lexicon[sample_rows(weights, _FEWEST_ROWS)]):
            known = np.flatnonzero(weights)
            self.transduction.fit_items(
                part, self.rows.of(lexicon[known]), weights[known], np.isin(known, rows), rankings
            )
        else:
            known = sample_rows(weights, max(_ROWS_FOR_THE_REST // (self.keys.shards or 1), _FEWEST_ROWS))
            self.transduction.fit_items(part, self.rows.of(lexicon[known]), weights[known], None)

    def _doubles_words(self, sample: pl.DataFrame) -> bool:
        """A transducer reads its word once, so it would veto the edits' full reduplication."""
        pairs = sample.select(self.rows.input, self.target).iter_rows()
        return np.mean([len(word) > 2 and form.count(word) > 1 for word, form in pairs]).item() >= _DOUBLED

    def load(self, store: Store) -> Predictor:
        return self.transduction.load(store, self.edits.load(store))

    def summary(self, store: Store, names: list[str]) -> list[str]:
        mixtures = [mixture for name in names if (mixture := store.document(f"{name}/mixture")["mixture"])]
        line = "The edits answer alone, since a transducer would add little. A small transducer scores all other forms."
        if mixtures:
            forward, backward, edits, _ = np.mean([mixture["weights"] for mixture in mixtures], axis=0)
            where = f", in {len(mixtures):,} of the shards" if len(mixtures) < len(names) else ""
            transducer = f"a transducer {forward:.2f} forwards and {backward:.2f} backwards"
            line = f"The edits weigh {edits:.2f}, and {transducer}{where}."
        return [*self.edits.summary(store, names), line]
