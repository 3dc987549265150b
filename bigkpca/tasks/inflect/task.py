"""The task `inflect`."""

from bigkpca.job.keys import Job
from bigkpca.lexicon.table import Table
from bigkpca.preimage.edits import Moves
from bigkpca.tasks.plan import Plan
from bigkpca.tasks.supervised.method import Method
from bigkpca.tasks.supervised.preimages import DEFAULTS, Leg, Preimages
from bigkpca.tasks.supervised.rules import Endings, Rules
from bigkpca.tasks.supervised.task import Supervised
from bigkpca.tasks.supervised.trials import Trial
from bigkpca.tasks.task import refuse_keys


class Inflect(Supervised):
    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, lexicon = super().complete(job, lexicon)
        refuse_keys(job, "model.nucleus", "model.scheme")
        return job.defaults("model", output="ngrams", **DEFAULTS), lexicon

    def method(self, plan: Plan, trial: Trial) -> Method:
        keys, moves = self.job.lexicon, Moves((), substitutions=trial.keys.substitutions)
        return Preimages(plan, trial, [Leg(keys.input, str(keys.target), (moves,))])

    def rules(self, plan: Plan) -> Rules:
        return Endings()
