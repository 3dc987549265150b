"""The task `markup`."""

from bigkpca.job.keys import Job
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import Table
from bigkpca.tasks.intake import spelling_of
from bigkpca.tasks.markup.marks import Placements, find_marks
from bigkpca.tasks.markup.schemes import legs, with_partial_markings
from bigkpca.tasks.plan import Plan
from bigkpca.tasks.supervised.evaluation import Extras
from bigkpca.tasks.supervised.method import Method
from bigkpca.tasks.supervised.preimages import DEFAULTS, Preimages
from bigkpca.tasks.supervised.task import Supervised
from bigkpca.tasks.supervised.trials import Trial
from bigkpca.tasks.task import refuse_keys


class Markup(Supervised):
    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, lexicon = super().complete(job, lexicon)
        refuse_keys(job, "model.substitutions")
        if job.model.scheme == "iterative":
            targets = Items(lexicon.frame, str(job.lexicon.target), spelling_of(job.lexicon))
            lexicon = with_partial_markings(lexicon, targets, _marks(job, lexicon))
        return job.defaults("model", output="ngrams", **DEFAULTS), lexicon

    def method(self, plan: Plan, trial: Trial) -> Method:
        return Preimages(plan, trial, legs(plan, trial, self.marks(plan)))

    def marks(self, plan: Plan) -> list[str]:
        return plan.fact("marks", lambda lexicon: _marks(self.job, lexicon))

    def rules(self, plan: Plan) -> Placements:
        return Placements(frozenset(self.marks(plan)), self.rows.spelling)

    def extras(self, plan: Plan) -> Extras:
        return self.rules(plan).precision_and_recall


def _marks(job: Job, lexicon: Table) -> list[str]:
    keys = job.lexicon
    return find_marks(lexicon, Items(lexicon.frame, keys.input, spelling_of(keys)), str(keys.target))
