"""The task `ldl`: mappings between forms and meanings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.arrays import Export, Store
from bigkpca.errors import UserError
from bigkpca.evaluation.ldl import LdlEvaluation, careful_split
from bigkpca.evaluation.results import result_exports, result_lines
from bigkpca.evaluation.splits import with_folds
from bigkpca.job.keys import Job
from bigkpca.job.taken import Condition, keys_of
from bigkpca.kernels.algebra import Kernel
from bigkpca.lexicon.guess.proposals import Guess, Request
from bigkpca.lexicon.table import Table
from bigkpca.models.base.rankings import ranked_columns
from bigkpca.models.ldl.comprehension import NearestMeanings
from bigkpca.models.ldl.contradictions import contradicted_forms
from bigkpca.models.ldl.exports import exports_of
from bigkpca.models.ldl.matrices import Matrices
from bigkpca.models.ldl.meanings import LINEAR, VECTORS, Lexomes
from bigkpca.models.ldl.measures import Measures
from bigkpca.models.ldl.model import Model
from bigkpca.models.ldl.planning import model_spec, with_defaults
from bigkpca.models.ldl.reading import STARTS, for_ldl
from bigkpca.models.ldl.training import Mappings, vectors_stage
from bigkpca.models.ndl.attachments import copy_stage, node_of, without_paths
from bigkpca.models.ndl.incremental import unused_weights_notes
from bigkpca.preprocessing.columns import WEIGHT
from bigkpca.preprocessing.lexicon import Inputs, fit_for, normalised
from bigkpca.preprocessing.traits import Traits
from bigkpca.schema import CORRELATION
from bigkpca.strings.tags import separator_of
from bigkpca.tasks import shared_keys as shared
from bigkpca.tasks.base import Comparer, Measure, Predict, Task

_PLANNING_BYTES_PER_ROW = 500


def _with(key: str, *values: str) -> Condition:
    """Make the condition that a key of `[ldl]` has one of these values."""
    listed = " or ".join(f'"{value}"' for value in values)
    return Condition(f"with {key} = {listed}", lambda job: getattr(job.ldl, key) in values)


def _is_random(job: Job) -> bool:
    return job.ldl.meanings == "simulated" or (job.ldl.learning == "widrow-hoff" and job.ldl.order != "listed")


class Ldl(Task):
    takes = (
        *shared.LEXICON,
        keys_of("lexicon", "meaning", "tags"),
        *shared.SPLIT,
        keys_of("model", "kernel", "ridge", "route"),
        keys_of("model", "solver", "tolerance").only(_with("learning", "endstate")),
        keys_of("model", "tile").only(
            Condition(
                'on a route with tiles, such as route = "stored"',
                lambda job: job.model.route != "factored" or job.ldl.meaning_kernel not in ("linear", "learnt"),
            )
        ),
        keys_of("ldl", "grams", "syllables", "via", "meanings", "separator", "meaning_kernel", "learning"),
        keys_of("ldl", "via_symbols").only(Condition("with `via`", lambda job: job.ldl.via)),
        keys_of("ldl", "dimensions").only(_with("meanings", "simulated", "ndl")),
        keys_of("ldl", "spread", "noise").only(_with("meanings", "simulated")),
        keys_of("ldl", "path").only(_with("meanings", "vectors", "ndl")),
        keys_of("ldl", "format", "encoding").only(_with("meanings", "vectors")),
        keys_of("ldl", "diagonal").only(_with("meanings", "ndl")),
        keys_of("ldl", "seed").only(Condition("with simulated meanings or shuffled events", _is_random)),
        keys_of("ldl", "rate", "production_rate", "order", "epochs", "history", "start", "production_start").only(
            _with("learning", "widrow-hoff")
        ),
        # The measures of paths heed `threshold` and the tolerances whatever `paths` is.
        keys_of("ldl", "paths", "ranking", "adjacency", "beam", "candidates", "threshold", "max_tolerance"),
        keys_of("ldl", "tolerance").only(
            Condition("with a `max_tolerance` above 0", lambda job: job.ldl.max_tolerance)
        ),
        keys_of("ldl", "neighbours").only(_with("paths", "build")),
        keys_of("ldl", "similarity", "homophones", "top", "sample"),
        keys_of("ldl", "careful", "shared_cues").only(Condition("with an [evaluate] table", lambda job: job.evaluate)),
    )
    evaluation: LdlEvaluation

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._spec, self._lexomes, self._memory_limit = model_spec(plan), Lexomes.of(self.job), plan.memory
        self._events = plan.fact("events", lambda lexicon: float(np.rint(lexicon.frame[WEIGHT]).sum()))
        self.gram, self.evaluation = self._spec.form_gram, LdlEvaluation(plan, self._spec)
        self._all_rows = self.evaluation.trials[-1].training
        self._copies = [copy_stage(plan, node_of(key)) for key in STARTS if getattr(self.job.ldl, key)]
        self._copies.append(copy_stage(plan, VECTORS) if self._lexomes.loaded else vectors_stage(self._spec))

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        # Capitals are kept, as in the programs that LDL is compared with. Vectors are looked up by spelling.
        return Traits(
            "labels",
            probabilities=False,
            folds_case=False,
            other_word_columns=tuple(filter(None, [job.ldl.via])),
            categories=job.lexicon.meaning,
            meaning_separator=job.ldl.separator,
            whole_values=not job.ldl.separator,
        )

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        if not request.insists:
            return None
        word = request.form
        if not (lemma := request.target or request.lemma_of(word)):
            return Guess({"input": word})
        features = [name for name in request.classes if name not in (word, lemma)]
        guess = Guess({"input": word, "meaning": [lemma, *features]}, evaluated=bool(features))
        separators = (separator_of(request.table.cells(name).unique(maintain_order=True)) for name in features)
        if separator := next(filter(None, separators), None):
            guess.tables["ldl"] = {"separator": separator}
        return guess

    @classmethod
    def read(cls, job: Job, inputs: Inputs, kernels: Sequence[Kernel]) -> Table:
        table = super().read(job, inputs, kernels)
        table.blocks.require_whole(_PLANNING_BYTES_PER_ROW)
        return for_ldl(table, job, inputs)

    @classmethod
    def has_attachments(cls, job: Job) -> bool:
        return any(getattr(job.ldl, key) for key in ("path", *STARTS)) or super().has_attachments(job)

    @classmethod
    def portable(cls, job: Job) -> Job:
        return without_paths(super().portable(job), "ldl", "path", *STARTS).without("ldl", "format", "encoding")

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, lexicon = with_defaults(job, lexicon)
        if job.evaluate:
            lexicon = with_folds(lexicon, job.evaluate, Lexomes.of(job).columns)
        return job, careful_split(lexicon, job) if job.evaluate and job.ldl.careful else lexicon

    @classmethod
    def holds_lexicon(cls, job: Job) -> bool:
        return True

    def stages(self) -> list[Stage]:
        stages = list(self._copies)
        for trial in self.evaluation.trials:
            stages += Mappings(self._spec, trial.training).stages(self._events, self._memory_limit)
            stages.append(self.evaluation.stage_of(trial))
        return stages

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._lexomes.columns

    @property
    def learns_stepwise(self) -> bool:
        return self.job.ldl.learning == "widrow-hoff"

    def job_for_added_rows(self, asked: Job, vectors: str | None, run: str) -> Job:
        if not asked.ldl.path:
            return super().job_for_added_rows(asked, vectors, run)
        if not vectors:
            raise UserError(f"{run} has only the vectors of its own lexomes. Give their source again with --vectors.")
        return super().job_for_added_rows(asked, None, run).changed("ldl", path=vectors)

    def admit(self, table: Table) -> pl.DataFrame:
        """Rows to produce from have the meaning columns, and rows to measure have the form."""
        table, meanings = normalised(table, self.job.lexicon), self._spec.meaning_gram
        for gram in filter(None, [self.gram, meanings]):
            column = gram.rows.input if gram is meanings else self.job.lexicon.input
            if {column, *gram.kernel.columns} <= set(table.frame.columns):
                table = fit_for(table, gram.kernel, self.job.lexicon, column)
        return table.frame

    def predictor(self, store: Store) -> Predict:
        model = self.model(store)
        # A first answer builds what the model needs, so that threads do not each build it.
        model.produce(model.lexicon.frame[:1], 1)

        def predict(frame: pl.DataFrame, top: int) -> pl.DataFrame:
            columns = ranked_columns(*model.produce(frame, top), CORRELATION, top)
            return pl.DataFrame({**columns, "unknown_meanings": model.unseen_meanings(frame)})

        return predict

    def measurer(self, store: Store, paths: bool = True) -> Measure:
        if paths and self.gram.kernel.columns:
            raise UserError("A kernel that reads other columns cannot hear a new form. Add --no-paths.")
        counted = {"Items without a meaning, which were measured as pseudowords": ~pl.col("has_meaning")}
        return Measure(*self._form_columns, Measures(self.model(store), paths), counted)

    def comprehender(self, store: Store, top: int) -> Measure:
        return Measure(self._form_columns[0], (), NearestMeanings(self.model(store), top))

    def comparer(self, store: Store, by: str) -> Comparer:
        """Compare some rows with all the lexicon's rows, `by` "form" or "meaning"."""
        measures = Measures(self.model(store), paths=False)
        return Comparer(*self._form_columns, measures.like_in_form if by == "form" else measures.like_in_meaning)

    def exports(self) -> dict[str, Export]:
        exports = exports_of(self._spec, self._all_rows)
        exports["contradicted"] = lambda store: contradicted_forms(self.model(store))
        return exports | result_exports(self.evaluation)

    def summary(self, store: Store) -> list[str]:
        spec, keys, mappings = self._spec, self.job.ldl, Mappings(self._spec, self._all_rows)
        linear = keys.meaning_kernel == LINEAR
        through = "is linear" if linear else "has a kernel on the meaning columns"
        lines = [f"Cues: {spec.cues:,}. Dimensions of meaning: {spec.dimensions:,}. Production {through}."]
        if linear and keys.meanings == "simulated" and spec.lexomes > 2 * spec.dimensions:
            lines.append(f"That is too few dimensions to produce {spec.lexomes:,} lexomes well. Raise `dimensions`.")
        for key, labels in zip(STARTS, (mappings.comprehension.labels, mappings.production.labels), strict=True):
            lines += unused_weights_notes(store, node_of(key), labels(store)) if getattr(keys, key) else []
        return result_lines(self.evaluation, store) + lines

    def model(self, store: Store) -> Model:
        return Model(Matrices(self._spec, store), self._all_rows)

    @property
    def _form_columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The columns that an item's form needs, and the optional ones that give its meaning."""
        required = (self.job.lexicon.input, *self.gram.kernel.columns)
        return required, tuple(column for column in self.inputs if column not in required)
