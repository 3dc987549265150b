"""The task `inflect`."""

from bigkpca.decoding.edits.answers import ByEdits
from bigkpca.decoding.method import Method
from bigkpca.decoding.preimage.method import DEFAULTS, Leg, Preimages
from bigkpca.decoding.preimage.moves import Moves
from bigkpca.intake.lexicon import without_longer
from bigkpca.job.keys import EPOCH_KEYS, Job, refuse_keys
from bigkpca.learning.defaults import with_defaults, with_own_edge
from bigkpca.learning.rules import Endings, Rules
from bigkpca.learning.trials import Trial
from bigkpca.lexicon.table import Table
from bigkpca.plan import Plan
from bigkpca.tasks.supervised import Supervised

LONGEST_PAIR = 500
"""In characters, for each of a word and its form. Aligning them takes time in proportion to both."""


class Inflect(Supervised):
    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        if job.model.output == "ngrams":
            return super().screen(job, lexicon)
        for column in filter(None, (job.lexicon.input, job.lexicon.target)):
            reason = f'"{column}" has more than {LONGEST_PAIR} characters, the limit for edits'
            lexicon = without_longer(lexicon, column, LONGEST_PAIR, reason)
        return lexicon

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, lexicon = super().complete(job, lexicon)
        job = job.defaults("model", output="edits")
        if job.model.output == "ngrams":
            refuse_keys(
                job, "model.nucleus", "model.scheme", *EPOCH_KEYS, *["model.loss"] * (job.model.loss == "margin")
            )
            return job.defaults("model", **DEFAULTS), lexicon
        return with_defaults(job, lexicon, Endings())

    def settled(self, plan: Plan, trial: Trial) -> Trial:
        return with_own_edge(plan, trial, Endings())

    def method(self, plan: Plan, trial: Trial) -> Method:
        keys = self.job.lexicon
        if trial.keys.output == "edits":
            return ByEdits(plan, trial)
        moves = Moves((), substitutions=trial.keys.substitutions)
        return Preimages(plan, trial, [Leg(keys.input, str(keys.target), (moves,))])

    def rules(self, plan: Plan) -> Rules:
        return Endings()
