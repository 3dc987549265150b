"""The task `paradigms`: any cell from any known cells."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.arrays import Export, Store
from bigkpca.errors import KeyProblem, UserError
from bigkpca.evaluation.paradigms import ParadigmEvaluation
from bigkpca.evaluation.results import result_exports, result_lines
from bigkpca.evaluation.splits import with_folds
from bigkpca.job.keys import Job, LexiconKeys
from bigkpca.job.taken import Condition, keys_of
from bigkpca.kernels.algebra import Kernel
from bigkpca.lexicon.guess.named_formats import INFLECTION_FORMATS
from bigkpca.lexicon.guess.paradigms import long_keys, wide_keys
from bigkpca.lexicon.guess.proposals import Guess, Request
from bigkpca.lexicon.table import Table, pieces_of
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.rankings import ranking_columns
from bigkpca.models.base.reachability import reachability
from bigkpca.models.paradigms import completion
from bigkpca.models.paradigms.completion import Completer
from bigkpca.models.paradigms.contradictions import Contradictions
from bigkpca.models.paradigms.explanation import explained
from bigkpca.models.paradigms.method import Models
from bigkpca.models.paradigms.predictability import Predictability
from bigkpca.models.paradigms.principal_parts import PrincipalParts
from bigkpca.preprocessing.case import capitals_of
from bigkpca.preprocessing.columns import FOLD, NEVER, fold_sizes, identities
from bigkpca.preprocessing.lexicon import Inputs, normalised, read_lexicon
from bigkpca.preprocessing.paradigms import (
    CITATION,
    CONTEXT,
    UNFILLED,
    columns_read,
    is_form,
    lengthened,
    require_few_forms,
    roles,
)
from bigkpca.preprocessing.traits import Traits
from bigkpca.schema import PROBABILITY
from bigkpca.tasks import shared_keys as shared
from bigkpca.tasks.base import Predict, Task, split_columns
from bigkpca.tasks.transduce import without_long_pairs

MAX_CELLS = 2500
NO_FORM, OTHER_CLASS, NO_RULE = "no known form", "no known cell of this class", "no learnt change fits"


class ParadigmsTask(Task):
    """Its model reads long rows. Those of one call hold all that is known of their lexemes."""

    takes = (
        *shared.LEXICON,
        keys_of("lexicon", "lexeme", "cell", "cells", "citation", "tags"),
        *shared.SPLIT,
        shared.HEADS,
        keys_of("model", "tolerance", "epochs", "shards", "edge"),
        keys_of("model", "output").only(Condition('as "mixed" or "edits"', lambda job: job.model.output != "ngrams")),
        keys_of("model", "ridge").only(Condition("above 0", lambda job: job.model.ridge != 0)),
    )
    no_proposal = "Paradigms need columns of lexemes, cells and forms, or a column of forms for each cell."
    evaluation: ParadigmEvaluation | None

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        folds = plan.fact("folds", fold_sizes)
        self.models = Models(plan)
        self.evaluation = ParadigmEvaluation(plan, self.models) if folds else None
        self._predictability = Predictability(plan, self.models)
        self._tables: dict[str, Predictability | PrincipalParts | Contradictions] = {
            "predictability": self._predictability,
            "principal-parts": PrincipalParts(self.models),
            "contradicted": Contradictions(self.models, self.job, self.traits),
        }

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        return Traits("forms", by_lexeme=True, categories=(roles(job.lexicon)[1],))

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        if request.target:
            return None
        keys = long_keys(request.table, request.word, request.form, request.lemma_of, request.insists)
        keys = keys or wide_keys(request.table, request.words, request.insists)
        return Guess(keys, evaluated=True) if keys else None

    @classmethod
    def usual_request(cls, request: Request) -> Request | None:
        return request if request.format in INFLECTION_FORMATS else None

    @classmethod
    def read(cls, job: Job, inputs: Inputs, kernels: Sequence[Kernel]) -> Table:
        _check_keys(job)
        keys = job.lexicon.model_copy(update={"sample": None})
        others = [*roles(keys), *filter(None, [keys.citation]), *split_columns(job)]
        if keys.cells:
            columns = [*columns_read(keys), *split_columns(job), *filter(None, [keys.weight]), *keys.where]
            long = lengthened(inputs.settled(inputs.read(keys, list(dict.fromkeys(columns))), keys), keys)
            inputs = replace(inputs, table=long.take(long.frame[keys.input] != ""))
        table = read_lexicon(keys, inputs, others, lambda table: _filled(table, keys))
        table = _filled(table, keys) if keys.variants else table  # One variant of a cell may be a placeholder.
        if job.lexicon.sample is None:
            return table
        lexemes = identities(table.frame, roles(keys)[:1])
        return table.take(np.random.default_rng(0).permutation(lexemes.max() + 1)[lexemes] < job.lexicon.sample)

    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        lexeme, cell, _ = roles(job.lexicon)
        for column in (lexeme, cell):
            lexicon = lexicon.set_aside(lexicon.frame[column] == "", f'"{column}" is empty')
        if (count := lexicon.frame[cell].n_unique()) > MAX_CELLS:
            message = f'"{cell}" has {count:,} values, and the limit is {MAX_CELLS:,} cells'
            raise KeyProblem("lexicon.cell", f"{message}. Check the column, or select some rows with lexicon.where.")
        require_few_forms(lexicon, job.lexicon)
        return _without_long_forms(lexicon, job.lexicon)

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        keys, (lexeme, cell, form) = job.lexicon, roles(job.lexicon)
        if keys.citation:
            cited = replace(lexicon, frame=lexicon.frame.select(pl.col(keys.citation).alias(form)))
            forms = capitals_of(job, cls.traits_of(job), lexicon.frame).recast(normalised(cited, keys).frame[form])
            lexicon = replace(lexicon, frame=lexicon.frame.with_columns(forms.alias(CITATION)))
        if job.evaluate:
            lexicon = with_folds(lexicon, job.evaluate, [lexeme])
            # A lexeme's only cell cannot be tested, and teaches nothing either.
            testable = pl.col(cell).n_unique().over(lexeme) + (keys.citation is not None) > 1
            folds = pl.when(testable).then(FOLD).otherwise(NEVER)
            lexicon = replace(lexicon, frame=lexicon.frame.with_columns(folds))
        return job, lexicon

    def stages(self) -> list[Stage]:
        evaluating = self.evaluation.stages() if self.evaluation else []
        return [*self.models.stages(), *evaluating, *(table.stage() for table in self._tables.values())]

    @property
    def extent(self) -> str:
        return f"{super().extent} of {self.models.sizes.lexemes:,} lexemes in {len(self.models.cells.names):,} cells"

    @property
    def inputs(self) -> tuple[str, ...]:
        return columns_read(self.job.lexicon)

    @property
    def added_columns(self) -> tuple[str, ...]:
        return self.inputs

    @property
    def gaps(self) -> tuple[str, ...]:
        return self.job.lexicon.cells or (self.job.lexicon.input,)

    def admit(self, table: Table) -> pl.DataFrame:
        return super().admit(_without_long_forms(table, self.job.lexicon))

    def _known(
        self, completer: Completer, frame: pl.DataFrame, stand_ins: bool = True
    ) -> tuple[completion.KnownForms, np.ndarray, pl.DataFrame]:
        """The rows' forms for the model, each row's lexeme, and the forms as a table, with their `row`."""
        keys, (lexeme, cell, form) = self.job.lexicon, roles(self.job.lexicon)
        lexemes = identities(frame, [lexeme])
        forms = frame.select(lexeme=lexemes, cell=cell, form=pieces_of(frame[form], keys.variants)).with_row_index(
            "row"
        )
        forms = forms.filter(is_form(frame[form])).explode("form", empty_as_null=False)
        return completer.known(forms, lexemes.max(initial=-1) + 1, stand_ins), lexemes, forms

    def predictor(self, store: Store) -> Predict:
        return partial(self._predict, self.models.load(store))

    def _predict(self, completer: Completer, frame: pl.DataFrame, top: int) -> pl.DataFrame:
        _, cell, form = roles(self.job.lexicon)
        known, lexemes, forms = self._known(completer, frame)
        supplied = {
            (a, b): texts
            for a, b, texts in forms.group_by("lexeme", "cell").agg(pl.col("form").unique().sort()).iter_rows()
        }
        rankings, reasons = [[(text, 1.0)] for text in frame[form].to_list()], [""] * len(frame)
        rows, having = frame[form].is_in(UNFILLED).arg_true().to_numpy(), set(forms["lexeme"].to_list())
        wanted = frame[cell].gather(rows)
        foreign = self._foreign(known, lexemes[rows], wanted)
        answers = completer.answers(known, lexemes[rows], wanted)
        for row, name, answer, barred in zip(rows.tolist(), wanted, answers, foreign, strict=True):
            texts = supplied.get((lexemes[row], name), [])
            rankings[row] = [(text, 1 / len(texts)) for text in texts] or ([] if barred else answer.ranking)
            if not rankings[row]:
                reasons[row] = (
                    NO_FORM if lexemes[row] not in having else NO_RULE if answer.base and not barred else OTHER_CLASS
                )
        return ranking_columns([ranking[:top] for ranking in rankings], top).with_columns(
            reason=pl.Series(reasons, dtype=pl.String)
        )

    def _foreign(self, known: completion.KnownForms, lexemes: np.ndarray, wanted: pl.Series) -> np.ndarray:
        """In a wide table, a blank is no question if its lexeme has forms of other classes only."""
        if not self.job.lexicon.cells:
            return np.zeros(len(lexemes), bool)
        classes = np.array([*self.models.cells.classes, -1])
        own, asked = classes[known.forms.cells], classes[self.models.cells.numbers(wanted)]
        owners, size = known.forms.lexemes[own >= 0].astype(np.int64), len(classes)
        return (asked >= 0) & np.isin(lexemes, owners) & ~np.isin(lexemes * size + asked, owners * size + own[own >= 0])

    def scorer(self, store: Store) -> Callable[[pl.DataFrame], pl.DataFrame]:
        completer = self.models.load(store)

        def score(frame: pl.DataFrame) -> pl.DataFrame:
            """Rows that are only `CONTEXT` are not scored. Variants in a cell get the sum of their probabilities."""
            # Under another cell's name, a form would help to predict itself.
            known, _, forms = self._known(completer, frame, stand_ins=False)
            forms = forms.filter(~frame[CONTEXT].gather(forms["row"]))
            answers = completer.answers(known, forms["lexeme"].to_numpy(), forms["cell"])
            texts = forms["form"].to_list()
            probabilities, reached = (
                ask(answers, forms["cell"], texts) for ask in (completer.probabilities, completer.reaches)
            )
            probabilities[[not (answer.ranking or answer.base) for answer in answers]] = np.nan
            sums = np.bincount(forms["row"], probabilities, len(frame)).astype(float)
            sums[np.bincount(forms["row"], minlength=len(frame)) == 0] = np.nan
            flags = reachability(
                forms["row"].to_numpy(),
                len(frame),
                texts,
                reached,
                lambda some: [answers[at].ranking for at in some],
                completer.spelling,
            )
            scores = flags.insert_column(0, PROBABILITY.of(sums))
            return scores.select(pl.when(pl.col(PROBABILITY.name).is_not_null()).then(pl.all()))

        return score

    def explain(self, store: Store, row: pl.DataFrame) -> Explanation:
        """For the rows of one lexeme, of which the last is wanted."""
        completer, cell = self.models.load(store), roles(self.job.lexicon)[1]
        return explained(self.models, store, completer, self._known(completer, row)[0], row[cell][-1:])

    def exports(self) -> dict[str, Export]:
        own: dict[str, Export] = {name: partial(_whole, table.table) for name, table in self._tables.items()}
        return result_exports(self.evaluation) | own

    def summary(self, store: Store) -> list[str]:
        lines, parts = [self._predictability.summary(store)], self._tables["principal-parts"].table(store)
        for cells, share in parts.unique("class", keep="last", maintain_order=True)["cells", "accuracy"].iter_rows():
            lines.append(f"Principal parts: {cells}, which give {share:.2%} of their class's tested forms.")
        return lines + result_lines(self.evaluation, store)


def _whole(table: Callable[[Store], pl.DataFrame], store: Store) -> list[pl.DataFrame]:
    return [table(store)]


def _check_keys(job: Job) -> None:
    keys = job.lexicon
    for key in (key for key in ("lexeme", "cell") if not (keys.cells or getattr(keys, key))):
        raise KeyProblem(f"lexicon.{key}", f"name the column of each form's {key}, or list a wide table's `cells`")
    if len(set(roles(keys))) < 3 or keys.citation in roles(keys)[1:]:
        raise KeyProblem("lexicon.cell", "the forms, the cells and the lexemes need a column each")
    if len(set(keys.cells)) < len(keys.cells):
        raise KeyProblem("lexicon.cells", "a column is listed twice")


def _filled(table: Table, keys: LexiconKeys) -> Table:
    filled = is_form(table.frame[keys.input]).to_numpy()
    if not filled.any():
        raise UserError(f"{table.name}: no cell holds a form.")
    return table.noting(~filled, "Cells left out as defective or missing", keys.input).take(filled)


def _without_long_forms(table: Table, keys: LexiconKeys) -> Table:
    return without_long_pairs(
        table, *(name for name in (keys.input, keys.citation, *keys.cells) if name in table.frame.columns)
    )
