"""`output = "mixed"`, the default of `inflect`: the edits, and a transducer wherever they leave it work to do."""

import json
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.method import Method, Predictor, Ranking
from bigkpca.models.base.targets import sample_rows
from bigkpca.models.base.trials import Trial
from bigkpca.models.edits.answers import EditRanker
from bigkpca.models.edits.irregularity import odd_share
from bigkpca.models.transducer.method import Transduction
from bigkpca.models.transducer.training import BRIEF

_ROWS_FOR_THE_REST = 3000
"""A transducer that only shares out what the edits leave learns from so many rows, over all shards."""
_MIN_ROWS = 300
_DOUBLED = 0.05
_ERRORS_PER_ROW, _MAX_ERRORS = 2e-6, 0.2  # See `Inflection._tolerated`.


class Inflection(Method):
    def __init__(self, plan: Plan, trial: Trial) -> None:
        super().__init__(plan, trial)
        self.edits = EditRanker(plan, trial)
        self.transduction = Transduction(plan, trial, inflecting=True)
        self.runs_on_driver, self.spectra = self.edits.runs_on_driver, self.edits.spectra
        self._odd = odd_share(plan, trial)

    def fit_cost(self) -> Cost:
        """Only the edits' errors show which transducer is needed.

        So each one's seconds count by its chance, and memory and disk are the full one's.
        """
        full = self.transduction.fit_cost()
        small = self.transduction.workload.fit_cost(self._rows_for_the_rest, BRIEF, mlp_applies=False)
        # Edits err about as often as a word changes unlike its neighbours, but seldom on more than a sixth.
        expected = self._odd / (0.6 + 6 * self._odd)
        probability = expected**4 / (expected**4 + self._tolerated**4) if self._tolerated else 1
        return self.edits.fit_cost() + replace(
            full, seconds=probability * full.seconds + (1 - probability) * small.seconds
        )

    def predict_cost(self) -> Cost:
        edits, transducer = self.edits.predict_cost(), self.transduction.predict_cost()
        return Cost(edits.seconds + transducer.seconds, edits.memory + transducer.memory)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        scratch = part.checkpoint.store

        def note(rows: np.ndarray, rankings: list[Ranking]) -> None:
            # As one text, since a document's layout and checksum take long for so many small values.
            scratch.write_document("unseen", {"rows": rows.tolist(), "rankings": json.dumps(rankings)})

        for number, step in part.steps(2):
            if number == 0:
                self.edits.fit(step, lexicon, weights, note)
            else:
                unseen = scratch.document("unseen")
                self._fit_transducer(step, lexicon, weights, unseen["rows"], json.loads(unseen["rankings"]))

    def _fit_transducer(
        self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray, rows: list[int], rankings: list[Ranking]
    ) -> None:
        answers = lexicon[self.target].gather(rows)
        wrong = sum(not ranking or ranking[0][0] != answer for ranking, answer in zip(rankings, answers, strict=True))
        needed = wrong >= len(rows) * self._tolerated
        reduplicating = self._doubles_words(lexicon[sample_rows(weights, _MIN_ROWS)])
        if needed and not reduplicating:
            known = np.flatnonzero(weights)
            self.transduction.fit_items(
                part, self.rows.of(lexicon[known]), weights[known], np.isin(known, rows), rankings
            )
        else:
            known = sample_rows(weights, self._rows_for_the_rest)
            self.transduction.fit_items(
                part, self.rows.of(lexicon[known]), weights[known], None, reduplicating=reduplicating
            )

    @property
    def _tolerated(self) -> float:
        """The share of held-out words that the edits may get wrong alone. It grows with a transducer's cost."""
        size = self.trial.training.nominal_size(self.rows.size)
        return min(size * _ERRORS_PER_ROW, _MAX_ERRORS) if size > _ROWS_FOR_THE_REST else 0

    @property
    def _rows_for_the_rest(self) -> int:
        return max(_ROWS_FOR_THE_REST // (self.keys.shards or 1), _MIN_ROWS)

    def _doubles_words(self, sample: pl.DataFrame) -> bool:
        """A transducer reads its word once, so it would veto the edits' full reduplication."""
        pairs = sample.select(self.rows.input, self.target).iter_rows()
        return np.mean([len(word) > 2 and form.count(word) > 1 for word, form in pairs]).item() >= _DOUBLED

    def load(self, store: Store) -> Predictor:
        return self.transduction.load(store, self.edits.load(store))

    def summary(self, store: Store, names: list[str]) -> list[str]:
        fits = [store.document(f"{name}/mixture") for name in names]
        mixtures = [fit["mixture"] for fit in fits if fit["mixture"]]
        reason = "a transducer would add little"
        if any(fit.get("reduplicating") for fit in fits):
            reason = "many forms repeat their whole word, which a transducer cannot do"
        line = f"The edits answer alone, since {reason}. A small transducer scores all other forms."
        if mixtures:
            forward, backward, edits, _ = np.mean([mixture["weights"] for mixture in mixtures], axis=0)
            where = f", in {len(mixtures):,} of the shards" if len(mixtures) < len(names) else ""
            transducer = f"a transducer {forward:.2f} forwards and {backward:.2f} backwards"
            line = f"The edits weigh {edits:.2f}, and {transducer}{where}."
        return [*self.edits.summary(store, names), line]
