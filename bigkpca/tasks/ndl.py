"""The task `ndl`: weights from cues to outcomes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.arrays import Export, Store
from bigkpca.errors import KeyProblem, UserError
from bigkpca.evaluation.ndl import NdlEvaluation
from bigkpca.evaluation.results import result_exports, result_lines
from bigkpca.evaluation.splits import with_folds
from bigkpca.job.keys import Job
from bigkpca.job.taken import Condition, Keys, keys_of
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.columns import Bundle
from bigkpca.lexicon.columns import name_key
from bigkpca.lexicon.guess.proposals import Guess, Request
from bigkpca.lexicon.table import Table, beside
from bigkpca.models.base.contradictions import lowest_scoring
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.rankings import ranked_columns
from bigkpca.models.base.trials import trials_of
from bigkpca.models.kpca.regression import PASSES
from bigkpca.models.ndl.activations import Activations
from bigkpca.models.ndl.attachments import attach, copy_stage, starting_weights, without_paths
from bigkpca.models.ndl.delta_rule import DeltaRule
from bigkpca.models.ndl.event_mapping import EventMapping
from bigkpca.models.ndl.events import EVENTS, EventCounts, read_stream
from bigkpca.models.ndl.incremental import EventSchedule, history, require_few_events, unused_weights_notes
from bigkpca.models.ndl.labels import Outcomes, StoredMatrix, distinct
from bigkpca.models.ndl.mapping import NETWORK, Mapping, Outputs, check_row_events, model_defaults
from bigkpca.preprocessing.columns import WEIGHT, fold_sizes
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.preprocessing.traits import Traits
from bigkpca.schema import ACTIVATION
from bigkpca.tasks import shared_keys as shared
from bigkpca.tasks.base import Measure, Predict, Task

_CLASS_NAME = re.compile("class|gender|categor|label|outcome", re.IGNORECASE)


def _learning_of(job: Job) -> str:
    """Return the job's `learning`, or else the default for its source."""
    return job.ndl.learning or ("equilibrium" if job.ndl.source == "lexicon" else "rescorla-wagner")


_LEXICON = Condition('with source = "lexicon"', lambda job: job.ndl.source == "lexicon")
_STREAM = Condition('with source = "events" or "corpus"', lambda job: job.ndl.source != "lexicon")
_EQUILIBRIUM = Condition('with learning = "equilibrium"', lambda job: _learning_of(job) == "equilibrium")
_INCREMENTAL = Condition('with learning = "rescorla-wagner"', lambda job: _learning_of(job) == "rescorla-wagner")


class Ndl(Task):
    takes = (
        *shared.SOURCE,
        keys_of("ndl", "source", "learning"),
        shared.ROWS.only(_LEXICON),
        shared.SYMBOLS.only(_LEXICON),
        keys_of("lexicon", "target", "meaning").only(_LEXICON),
        Keys(("evaluate",), _LEXICON),
        *shared.SPLIT,
        shared.HEADS,
        shared.LEARNING_CURVE,
        shared.KERNEL.only(_LEXICON),
        keys_of("model", "route", "solver", "tolerance", "tile").only(_LEXICON),
        keys_of("ndl", "separator", "sample", "order", "seed").only(_LEXICON),
        keys_of("ndl", "min_count").only(_STREAM),
        shared.RIDGE.only(_EQUILIBRIUM),
        keys_of("model", "solver", "tolerance").only(_EQUILIBRIUM),
        shared.TILE,
        keys_of("ndl", "alpha", "betas", "maximum", "order", "seed", "epochs", "history", "start").only(_INCREMENTAL),
        keys_of("ndl", "seed").only(Condition('with order = "shuffled"', lambda job: job.ndl.order != "listed")),
    )
    evaluation: NdlEvaluation | None

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._keys, self._outcomes = self.job.ndl, Outcomes.of(self.job)
        self._memory_limit = plan.memory
        self._copies = [copy_stage(plan, "start")] if self._keys.start else []
        self._network: Mapping | EventMapping
        if self._keys.source == "lexicon":
            width = plan.fact("outcomes", lambda lexicon: len(distinct(self._outcomes.lists(lexicon.frame))))
            self._events = plan.fact("events", lambda lexicon: float(np.rint(lexicon.frame[WEIGHT]).sum()))
            self.gram = plan.gram(self.job.model, PASSES * width / 32)
            outputs = Outputs(width, self._outcomes.values, self._outcomes.labels)
            trials, mappings = trials_of(self.job, self.rows.size, plan.fact("folds", fold_sizes)), []
            for trial in trials:
                what = f"weights-point-{trial.point}" if trial.point else "weights"
                mappings.append(Mapping(what, trial.training, plan.gram(trial.keys, PASSES * width / 32), outputs))
            self.evaluation, self._network = NdlEvaluation(plan, trials, mappings), mappings[-1]
        else:
            totals = EventCounts(**plan.fact("census", lambda lexicon: asdict(lexicon.attachments[EVENTS].totals)))
            cues = plan.fact("cues", lambda lexicon: len(lexicon.attachments[EVENTS].cues))
            width = plan.fact("outcomes", lambda lexicon: len(lexicon.attachments[EVENTS].outcomes))
            self.gram, self._events = plan.gram(self.job.model, 1), totals.events
            self._network = EventMapping(self.gram, cues, width, totals, self.job.model.ridge or 0)
            self._copies.append(copy_stage(plan, EVENTS))

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        # Capitals are kept, as in the programs that NDL is compared with.
        return Traits("labels", probabilities=False, folds_case=False, reads_words=job.ndl.source == "lexicon")

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        names = {name_key(name): name for name in request.table.kinds}
        if {"cues", "outcomes"} <= names.keys() and not (request.word or request.target):
            return Guess({"input": names["cues"]}, {"ndl": {"source": "events"}}, streamed=True)
        if not request.insists:
            return None
        if not request.target and request.table.holds_sentences(request.words[0]):
            return Guess({"input": request.words[0]}, {"ndl": {"source": "corpus"}}, streamed=True)
        word = request.form
        # Numbers are more often measures than outcomes, so they count only under a name such as "class".
        labels = request.table.named("category")
        classes = [name for name in request.classes if name != word and (name in labels or _CLASS_NAME.search(name))]
        if target := request.target or request.lemma_of(word) or next(iter(classes), None):
            return Guess({"input": word, "target": target}, evaluated=request.table.kinds[target] != "text")
        return Guess({"input": word})

    @classmethod
    def read(cls, job: Job, inputs: Inputs, kernels: Sequence[Kernel]) -> Table:
        if job.ndl.source == "events" and job.lexicon.input.lower() != "cues":
            raise KeyProblem(
                "lexicon.input", 'an event file has the columns cues and outcomes, so write input = "cues"'
            )
        start = starting_weights(inputs, "ndl", "start", job.ndl.start)
        if job.ndl.source == "lexicon":
            table = super().read(job, inputs, kernels)
            without = (Outcomes.of(job).lists(table.frame).list.len() == 0).to_numpy()
            if without.all():
                raise UserError(f"{table.name}: no row has an outcome.")
            table = table.noting(without, "Rows without an outcome")
        else:
            table = read_stream(job, inputs, start)
        return attach(table, "start", start) if start else table

    @classmethod
    def has_attachments(cls, job: Job) -> bool:
        return job.ndl.source != "lexicon" or bool(job.ndl.start) or super().has_attachments(job)

    @classmethod
    def portable(cls, job: Job) -> Job:
        return without_paths(super().portable(job), "ndl", "start")

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, keys = job.changed("ndl", learning=_learning_of(job)), job.ndl
        incremental, stream = job.ndl.learning == "rescorla-wagner", lexicon.attachments.get(EVENTS)
        if incremental:
            if stream:
                require_few_events(stream.totals.events, keys.epochs, "ndl.learning")
            else:
                lexicon = check_row_events(lexicon, keys.epochs, "ndl.learning")
            job = job.defaults("ndl", order="listed" if stream else "shuffled")
        if job.evaluate:
            lexicon = with_folds(lexicon, job.evaluate, [job.lexicon.input])
        cues = Bundle(job.lexicon.input, " " if keys.source == "corpus" else "_") if stream else "binary(ngram(2))"
        return model_defaults(job, str(cues), 0.0, incremental), lexicon

    @classmethod
    def holds_lexicon(cls, job: Job) -> bool:
        return True

    def stages(self) -> list[Stage]:
        keys, schedule, stages = self._keys, None, list(self._copies)
        if keys.learning == "rescorla-wagner":
            rule = DeltaRule(keys.alpha * keys.betas[0], keys.alpha * keys.betas[1], keys.maximum)
            schedule = EventSchedule(rule, keys, self._events, "ndl.alpha", "start" if keys.start else None)
        if isinstance(self._network, EventMapping):
            return [*stages, self._network.stage(schedule)]
        assert self.evaluation is not None
        for trial in self.evaluation.trials:
            stages.append(self.evaluation.mappings[trial.name].stage(trial.keys, schedule, self._memory_limit))
            stages.append(self.evaluation.stage_of(trial))
        return stages

    def predictor(self, store: Store) -> Predict:
        activations = self.activations(store)

        def predict(frame: pl.DataFrame, top: int) -> pl.DataFrame:
            items = self.rows.of(frame)
            numbers, values = activations.best(items, top)
            columns = ranked_columns(activations.outcomes.to_numpy()[numbers].tolist(), values, ACTIVATION, top)
            return pl.DataFrame({**columns, "unknown_cues": activations.unknown_cues(items)})

        return predict

    @property
    def extent(self) -> str:
        return super().extent if self.evaluation else f"{self._events:,.0f} events"

    @property
    def scored(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.inputs, *self._outcomes.columns]))

    @property
    def class_columns(self) -> dict[str, str | None]:
        return {column: self.job.ndl.separator for column in self._outcomes.columns if column not in self.inputs}

    @property
    def extendable(self) -> bool:
        return self.job.ndl.source == "lexicon"

    @property
    def learns_stepwise(self) -> bool:
        return self.job.ndl.learning == "rescorla-wagner"

    def scorer(self, store: Store) -> Callable[[pl.DataFrame], pl.DataFrame]:
        measure = self.measurer(store).of
        return lambda frame: measure(frame)[["activation"]]

    def measurer(self, store: Store, paths: bool = True) -> Measure:
        return Measure(self.inputs, self._outcomes.columns, partial(self.activations(store).measures, self._outcomes))

    def explain(self, store: Store, row: pl.DataFrame) -> Explanation:
        return self.activations(store).explain(self.rows.of(row))

    def exports(self) -> dict[str, Export]:
        exports: dict[str, Export] = {"weights": lambda store: self._matrix(store).pieces(f"{NETWORK}/weights")}
        if self._keys.history:
            exports["history"] = lambda store: history(self._matrix(store), NETWORK)
        if self.evaluation:
            exports["activations"] = lambda store: self.activations(store).export()
            exports["contradicted"] = self._contradicted
        return exports | result_exports(self.evaluation)

    def _contradicted(self, store: Store) -> list[pl.DataFrame]:
        score, predict = self.scorer(store), self.predictor(store)
        suspects, found = lowest_scoring(
            store, lambda rows: score(rows).to_series().alias("own_activation"), lambda rows: predict(rows, 1)[:, :2]
        )
        return [beside(suspects, found)]

    def summary(self, store: Store) -> list[str]:
        height, width = store.layout(f"{NETWORK}/weights").shape
        events = store.document(f"{NETWORK}/fit").get("events")
        how = "at equilibrium" if events is None else f"after {events:,} events"
        lines = [f"Weights from {height:,} {'cues' if self.gram.by_feature else 'words'} to {width:,} outcomes, {how}."]
        if self._keys.start:
            lines += unused_weights_notes(store, "start", self._network.labels(store))
        return result_lines(self.evaluation, store) + lines

    def activations(self, store: Store) -> Activations:
        outcomes = self._outcomes.labels(store) if self.evaluation else self._network.labels(store)[1]
        return Activations(store, NETWORK, self.gram, outcomes)

    def _matrix(self, store: Store) -> StoredMatrix:
        cues, outcomes = self._network.labels(store)
        return StoredMatrix(store, cues.alias("cue"), outcomes)
