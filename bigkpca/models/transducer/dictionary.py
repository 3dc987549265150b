"""The model of `transduce`: the lexicon for the words that it lists, and a transducer for all others."""

from collections.abc import Callable

from bigkpca.engine.plan import Plan
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.method import Method, Predictor
from bigkpca.models.base.sharded import Sharded
from bigkpca.models.base.trials import Trial
from bigkpca.models.transducer.listed import ListedFirst
from bigkpca.models.transducer.nonletters import CopyingNonLetters, DroppingNonLetters, non_letters
from bigkpca.preprocessing.case import has_phones


class Dictionary(Sharded):
    """It knows only the rows that its trial trains on, so a fold never looks up a held-out answer."""

    def __init__(self, plan: Plan, trial: Trial, method: Callable[[Plan, Trial], Method]) -> None:
        super().__init__(plan, trial, method)
        self._rows, self._given = plan.rows(), plan.job.lexicon.given
        self._phones = plan.fact("targets are phones", lambda lexicon: has_phones(plan.job, lexicon.frame))

    def load(self, store: Store) -> Predictor:
        lexicon = self._rows.read(store).frame
        rows = lexicon.filter(self.trial.training.weights(lexicon) > 0)
        model = ListedFirst(super().load(store), rows, self._given, self.target)
        return (DroppingNonLetters if self._phones else CopyingNonLetters)(model, non_letters(rows[self._rows.input]))
