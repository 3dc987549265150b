"""The task `inflect`."""

from bigkpca.decoding.candidates import Candidates
from bigkpca.decoding.edits.answers import EditKind
from bigkpca.decoding.edits.wrong_edits import MOST_RIVALS
from bigkpca.decoding.method import Method
from bigkpca.decoding.preimage.method import DEFAULTS, Leg, Preimages
from bigkpca.decoding.preimage.moves import Moves
from bigkpca.intake.lexicon import without_longer
from bigkpca.job.keys import Job, LexiconKeys, refuse_keys
from bigkpca.learning.answers import Scale
from bigkpca.learning.defaults import with_defaults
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
            refuse_keys(job, "model.nucleus", "model.scheme", *["model.loss"] * (job.model.loss == "margin"))
            return job.defaults("model", **DEFAULTS), lexicon
        return with_defaults(job, lexicon, Endings()), lexicon

    def method(self, plan: Plan, trial: Trial) -> Method:
        keys = self.job.lexicon
        if trial.keys.output == "edits":
            endings = plan.fact("endings", lambda lexicon: _distinct_endings(lexicon, keys))
            return Candidates(plan, trial, EditKind(keys.given, _scale(endings, self.rows.size)))
        moves = Moves((), substitutions=trial.keys.substitutions)
        return Preimages(plan, trial, [Leg(keys.input, str(keys.target), (moves,))])

    def rules(self, plan: Plan) -> Rules:
        return Endings()


def _distinct_endings(lexicon: Table, keys: LexiconKeys) -> int:
    return len(set(map(Endings().of, lexicon.frame[keys.input], lexicon.frame[str(keys.target)])))


def _scale(endings: int, size: int) -> Scale:
    """The number of plain changes of ending is a cheap measure of how irregular a lexicon is."""
    irregular, rivals = endings / size, min(20 + endings / 8, MOST_RIVALS)
    memory = 5 * size * rivals + 150 * rivals * endings
    return Scale(30 + 2 * endings, rivals, min(33 + 600 * irregular, 150), 3e-5 + 1.5e-3 * irregular, memory)
