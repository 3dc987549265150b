"""The method of `transduce`: a transducer alone."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.models.base.method import Method, Predictor, Ranking
from bigkpca.models.base.trials import Trial
from bigkpca.models.transducer.model import Signature
from bigkpca.models.transducer.predictor import MixturePredictor, Shortlists
from bigkpca.models.transducer.storage import read_transducer, write_transducer
from bigkpca.models.transducer.training import BRIEF, TrainingOptions, TransducerOptimizer, Workload
from bigkpca.optim.epochs import set_aside, train
from bigkpca.optim.mixture import Mixture
from bigkpca.preprocessing.lexicon import target_spelling_of

LONGEST_PAIR = 500
"""In characters, for each of a word and its answer. Aligning them takes time in proportion to both."""

_FIRMNESS = 100.0


def _prior(edit_rows: int, tagged: bool) -> tuple[Mixture, float]:
    """The usual mixture, and how firmly it is held.

    Edits count for little until they have learnt from some thousands of rows. Without tags to compose they then lead,
    by more than the words set aside show, since those fit_mixture them early in their training.
    """
    if not edit_rows:
        return Mixture((0.45, 0.45, 0.0, 0.0)), _FIRMNESS
    grown = min(edit_rows / 10_000, 1) ** 0.5
    if tagged:
        return Mixture((0.32, 0.22, 0.35 * grown, 0.02)), _FIRMNESS
    return Mixture((0.32 - 0.16 * grown, 0.22 - 0.11 * grown, 0.55 * grown, 0.02)), _FIRMNESS * (1 + 20 * grown**2)


class Transduction(Method):
    """`inflecting` says that answers are forms of their words, however much they differ."""

    def __init__(self, plan: Plan, trial: Trial, inflecting: bool = False) -> None:
        super().__init__(plan, trial)
        keys = plan.lexicon_keys
        self.signature, self.inflecting = Signature(keys.given, self.target, target_spelling_of(keys)), inflecting
        measured = plan.fact("steps", lambda table: asdict(Workload.of(self.rows.of(table.frame), self.signature)))
        self.workload = Workload(**measured)
        shards = len(trial.training.shard[0]) if trial.training.shard else 1
        self.options = TrainingOptions.for_size(trial.training.nominal_size(self.rows.size) // shards)

    def fit_cost(self) -> Cost:
        mlp_applies = bool(self.signature.given) or not self.inflecting
        return self.workload.fit_cost(self.trial.training.count, self.options, mlp_applies)

    def predict_cost(self) -> Cost:
        return self.workload.predict_cost(self.trial.training.count)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        items = self.rows.of(lexicon.filter(weights > 0))
        self.fit_items(part, items, weights[weights > 0], set_aside(items.frame[items.input]))

    def fit_items(
        self,
        part: Part,
        items: Items,
        weights: np.ndarray,
        aside: np.ndarray | None,
        edits: Sequence[Ranking] | None = None,
        **notes: bool,
    ) -> None:
        """The rows `aside` fit the mixture, with what the `edits` made of each unseen. Without them, train briefly.

        The `notes` are stored with the mixture, for the summary.
        """
        options = BRIEF if aside is None else self.options
        optimizer = TransducerOptimizer(part, items, weights, self.signature, self.inflecting, options)

        def fit_mixture() -> dict[str, Any] | None:
            if aside is None:
                return None
            mixture, firmness = _prior(0 if edits is None else len(items), bool(self.signature.given))
            held_out = items.take(np.flatnonzero(aside))
            found = Shortlists.of(optimizer.model, held_out, edits, optimizer.bundles[~aside])
            return asdict(
                mixture.fitted(found.log_probabilities, found.rows, found.right(held_out.texts(self.target)), firmness)
            )

        waiting = np.zeros(len(items), bool) if aside is None else aside
        outcome = train(part, optimizer, optimizer.schedule, waiting, fit_mixture)
        write_transducer(part.store, f"{self.trial.name}/transducer", optimizer.model)
        outcome["bundles"] = np.unique(optimizer.bundles).tolist() if edits is not None else []
        document = {"mixture": outcome.pop("judged"), "rows": len(items), "copying": optimizer.copying, **outcome}
        part.store.write_document(f"{self.trial.name}/mixture", document | notes)

    def load(self, store: Store, edits: Predictor | None = None) -> MixturePredictor:
        document = store.document(f"{self.trial.name}/mixture")
        mixture, bundles = document["mixture"], np.array(document["bundles"], np.uint64)
        model = cache(partial(read_transducer, store, f"{self.trial.name}/transducer", self.signature))
        return MixturePredictor(
            model, mixture and Mixture(**mixture), edits, bundles, partial(self._training_rows, store)
        )

    def _training_rows(self, store: Store) -> Items:
        lexicon = self.rows.read(store)
        return lexicon.take(np.flatnonzero(self.trial.training.weights(lexicon.frame)))

    def summary(self, store: Store, names: list[str]) -> list[str]:
        fit = store.document(f"{names[0]}/mixture")
        manner = "copies stems and changes the rest" if fit["copying"] else "rewrites each symbol"
        return [f"The transducer {manner}. It trained for {fit['epochs']:,} epochs from each end."]
