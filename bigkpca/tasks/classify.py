"""The task `classify`."""

from dataclasses import replace
from functools import partial

import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.store.arrays import Export
from bigkpca.errors import KeyProblem
from bigkpca.job.keys import Job, LexiconKeys
from bigkpca.job.taken import keys_of
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.guess.proposals import Guess, Request, supervised_guess
from bigkpca.lexicon.table import Table, pieces_of
from bigkpca.models.base import rules
from bigkpca.models.base.trials import Trial
from bigkpca.models.ranker.class_loadings import class_feature_loadings
from bigkpca.models.ranker.classes import ClassRanker
from bigkpca.models.ranker.default_kernel import MIDDLE
from bigkpca.models.ranker.defaults import with_defaults, with_own_edge
from bigkpca.models.rules.table import RuleTable
from bigkpca.preprocessing.columns import WEIGHT
from bigkpca.preprocessing.traits import Traits
from bigkpca.tasks import shared_keys as shared
from bigkpca.tasks.supervised import Supervised

MAX_CLASSES = 5000


class Classify(Supervised):
    takes = (*shared.SUPERVISED, keys_of("lexicon", "classes"), *shared.or_exemplars(*shared.RANKING))

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        return Traits("labels", kernel_reads_numbers=True)

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        return supervised_guess("class", request)

    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        if (keys := job.lexicon).target and keys.classes:
            empty = lexicon.blocks.per_row(lambda cells: pieces_of(cells, keys.classes).list.len() == 0, keys.target)
            lexicon = lexicon.set_aside(empty, f'"{keys.target}" holds only the separator "{keys.classes}"')
        return super().screen(job, lexicon)

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        job, lexicon = super().complete(job, lexicon)
        lexicon = _with_sorted_sets(lexicon, job.lexicon)
        _check_classes(lexicon, job.lexicon)
        if job.model.learner == "exemplars":
            return job, lexicon
        return with_defaults(job, lexicon, rules.ClassRules(), MIDDLE)

    @property
    def class_columns(self) -> dict[str, str | None]:
        return {str(self.job.lexicon.target): self.job.lexicon.classes}

    @property
    def class_target(self) -> str | None:
        return self.job.lexicon.target

    def settled(self, plan: Plan, trial: Trial) -> Trial:
        return with_own_edge(plan, trial, rules.ClassRules(), MIDDLE)

    def method(self, plan: Plan, trial: Trial) -> ClassRanker:
        keys = self.job.lexicon
        count = plan.fact("classes", lambda lexicon: _count_classes(_answers(lexicon.blocks, keys), keys))
        answers = plan.fact("answers", lambda lexicon: len(_answers(lexicon.blocks, keys)))
        return ClassRanker(plan, trial, count, answers)

    def rules(self, plan: Plan) -> rules.Rules:
        return rules.ClassRules()

    def exports(self) -> dict[str, Export]:
        exports, keys = super().exports(), self.job.lexicon
        exports["rules"] = lambda store: [RuleTable.of(store, keys).of_classes(keys.classes)]
        exports["component-loadings"] = exports["loadings"]
        exports["loadings"] = partial(class_feature_loadings, self.model)
        if self.job.model.learner == "exemplars":
            del exports["loadings"]
        return exports

    def admit(self, table: Table) -> pl.DataFrame:
        return _with_sorted_sets(replace(table, data=super().admit(table)), self.job.lexicon).frame


def _answers(blocks: Blocks, keys: LexiconKeys) -> pl.Series:
    """List the distinct cells of the target."""
    return blocks.remembered(Blocks.counts, str(keys.target))["value"]


def _count_classes(answers: pl.Series, keys: LexiconKeys) -> int:
    return pieces_of(answers, keys.classes).explode().n_unique()


def _with_sorted_sets(table: Table, keys: LexiconKeys) -> Table:
    if keys.classes is None or keys.target not in table.columns:
        return table
    distinct = _answers(table.blocks, keys)
    sets = pieces_of(distinct, keys.classes).to_list()
    spelt = pl.Series([keys.classes.join(sorted(names)) for names in sets], dtype=pl.String)
    return table.with_column(keys.target, lambda cells: cells.replace(distinct, spelt), keys.target)


def _check_classes(table: Table, keys: LexiconKeys) -> None:
    known = table.blocks.per_row(lambda weights: weights > 0, WEIGHT)
    first = table.blocks.cell(row := int(known.argmax()), str(keys.target))
    if not table.blocks.filter(known).any(lambda cells: cells != first, str(keys.target)):
        raise table.error(
            row,
            f'this row and all others have the class "{first}" in "{keys.target}", so there is nothing to learn. '
            "Check lexicon.target and lexicon.where.",
        )
    if (count := _count_classes(_answers(table.blocks, keys), keys)) > MAX_CLASSES:
        raise KeyProblem(
            "lexicon.target",
            f'"{keys.target}" has {count:,} classes, and the limit is {MAX_CLASSES:,}. For word forms use the task '
            '"inflect", and for several classes in a cell set lexicon.classes.',
        )
