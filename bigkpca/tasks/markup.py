"""The task `markup`."""

import math
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import KeyProblem
from bigkpca.evaluation.strings import Ratios
from bigkpca.job.keys import Job
from bigkpca.job.taken import Condition, keys_of
from bigkpca.lexicon.guess.paradigms import wide_keys
from bigkpca.lexicon.guess.proposals import Guess, Request, supervised_guess
from bigkpca.lexicon.guess.survey import most
from bigkpca.lexicon.table import Table
from bigkpca.models.base.method import Method
from bigkpca.models.base.sections import SectionPolicy
from bigkpca.models.base.trials import Trial
from bigkpca.models.preimage.method import DEFAULTS, Preimages
from bigkpca.models.preimage.schemes import mappings, with_partial_markings
from bigkpca.models.ranker.defaults import with_epochs
from bigkpca.models.tagger.labels import MarkWriter
from bigkpca.models.tagger.marks import find_marks, well_marked, without_marked_inputs
from bigkpca.models.tagger.method import MAX_MARKS, Tagger
from bigkpca.models.tagger.rules import MarkRules
from bigkpca.models.tagger.sectioned import SectionedTagger
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.lexicon import spelling_of
from bigkpca.preprocessing.traits import Traits
from bigkpca.tasks import shared_keys as shared
from bigkpca.tasks.supervised import Supervised

_ROWS_PER_SHARD = 800_000
_SECTIONS = SectionPolicy(min_rows=200_000, count=8)
_USUAL_COLUMNS = {
    "cmudict": ("phones", "stress"),
    "festival": ("phones", "syllables"),
    "hyphenated": ("word", "hyphenated"),
}


class Mark(Supervised):
    takes = (
        *shared.SUPERVISED,
        shared.RIDGE,
        keys_of("model", "tolerance"),
        keys_of("model", "output").only(Condition('as "edits" or "ngrams"', lambda job: job.model.output != "mixed")),
        keys_of("model", "epochs", "shards", "sections", "edge").only(shared.NO_PREIMAGES),
        shared.SHARD_EDGE,
        shared.KERNEL.only(shared.PREIMAGES),
        shared.COMPONENTS.only(shared.PREIMAGES),
        keys_of("model", "route", "solver", "tile", "refine", "landmarks").only(shared.PREIMAGES),
        keys_of("model", "beam", "prune", "nearness", "nucleus", "scheme").only(shared.PREIMAGES),
        shared.PREIMAGE_LOSS,
        shared.TILE,
        shared.LANDMARKS,
    )
    expects_hyphenated_lists = True
    no_proposal = (
        'No column looks like the answers for "{task}". Name one with --target, or give a list of words such as '
        "hy-phen."
    )

    def __init__(self, plan: Plan) -> None:
        self.marks: list[str] = plan.fact("marks", lambda lexicon: _marks(plan.job, lexicon))
        super().__init__(plan)

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        return Traits("forms")

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        """Decline if the marked column is likely just a variant spelling, beside a paradigm or other answers."""
        if not (guess := supervised_guess("marked", request)) or request.insists or request.target:
            return guess
        table, word = request.table, guess.lexicon["input"]
        rare = most(table.rows[word] == table.rows[guess.lexicon["target"]])
        if wide_keys(table, [word], False) or (rare and any(request.pairs("form"))):
            return None
        return guess

    @classmethod
    def usual_request(cls, request: Request) -> Request | None:
        return request.directed(*_USUAL_COLUMNS[request.format]) if request.format in _USUAL_COLUMNS else None

    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        keys, lexicon = job.lexicon, super().screen(job, lexicon)
        return well_marked(lexicon, keys.input, keys.target, spelling_of(keys)) if keys.target else lexicon

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, lexicon = super().complete(job, lexicon)
        if job.model.output != "ngrams":
            job = job.defaults("model", output="edits", loss="margin")
            job = with_epochs(job, math.ceil(len(lexicon) / _ROWS_PER_SHARD))
            return _SECTIONS.with_default(job, len(lexicon)), lexicon
        if job.model.scheme == "iterative":
            lexicon = with_partial_markings(lexicon, job.lexicon, _marks(job, lexicon))
        return job.defaults("model", **DEFAULTS), lexicon

    def method(self, plan: Plan, trial: Trial) -> Method:
        if trial.keys.output == "ngrams":
            return Preimages(plan, trial, mappings(plan, trial, self.marks))
        if len(self.marks) > MAX_MARKS:
            raise KeyProblem(
                "lexicon.target",
                f"it has {len(self.marks):,} symbols that the inputs lack, and the limit is {MAX_MARKS} marks. "
                'For freer changes, use task = "inflect".',
            )
        return (SectionedTagger if _SECTIONS.divides(trial) else Tagger)(plan, trial, self.marks)

    def rules(self, plan: Plan) -> MarkRules:
        joined = plan.fact("joined", self._joined_symbols)
        return MarkRules(frozenset(self.marks), MarkWriter(self.rows.spelling, tuple(joined)))

    @property
    def row_rules(self) -> Callable[[Store], pl.Series]:
        def labels(store: Store) -> pl.Series:
            answers = store.read_table(LEXICON, columns=[str(self.job.lexicon.target)]).to_series()
            return pl.Series([self._rules.label("", answer) for answer in answers])

        return labels

    def _joined_symbols(self, lexicon: Table) -> list[str]:
        return list(MarkWriter.of(self.rows.spelling, lexicon.blocks.series(str(self.job.lexicon.target))).joined)

    def ratios(self, plan: Plan) -> Ratios:
        return Ratios(self.rules(plan).counts, {"precision": ("shared", "found"), "recall": ("shared", "wanted")})

    def admit(self, table: Table) -> pl.DataFrame:
        frame = super().admit(table)
        without_marked_inputs(replace(table, data=frame), self.rows.input, self.rows.spelling, self.marks)
        return frame


def _marks(job: Job, lexicon: Table) -> list[str]:
    keys = job.lexicon
    return find_marks(lexicon, keys.input, str(keys.target), spelling_of(keys))
