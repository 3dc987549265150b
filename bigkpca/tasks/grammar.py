"""The task `grammar`: a language, learnt from positive examples (Buch 2011, chapter 7)."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan, read_kernel
from bigkpca.engine.stages.stage import Part, Stage
from bigkpca.engine.store.arrays import Export, Store
from bigkpca.errors import KeyProblem, UserError
from bigkpca.evaluation.membership import GrammarEvaluation, Membership, Model
from bigkpca.evaluation.parsing import Parsing, sentences_by_fold
from bigkpca.evaluation.results import result_exports, result_lines
from bigkpca.job.keys import EvaluateKeys, Job
from bigkpca.job.taken import Condition, keys_of
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.guess.proposals import TREE_KERNEL, Guess, Request
from bigkpca.lexicon.guess.survey import most
from bigkpca.lexicon.table import Table, beside
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.trials import Trial, trials_of
from bigkpca.models.grammar import examples
from bigkpca.models.grammar.ngrams import NgramModel
from bigkpca.models.grammar.parses import ranking
from bigkpca.models.grammar.planar import PlanarModel
from bigkpca.models.kpca.centred import DENSE_SIZE
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.interpretation.components import SPECTRUM, component_exports, space_on_request
from bigkpca.models.kpca.spectrum import Decomposition, expected_passes
from bigkpca.preprocessing.columns import WEIGHT, fold_sizes, learnt_rows
from bigkpca.preprocessing.lexicon import Inputs, fit_for, spelling_of
from bigkpca.preprocessing.traits import Traits
from bigkpca.tasks import shared_keys as shared
from bigkpca.tasks.base import Predict, Task

_COMPONENTS = 300
_FEW_SYMBOLS = 8
_SENTENCES_AT_ONCE = 64
_VERDICTS = {"yes", "no", "true", "false", "grammatical", "ungrammatical"}

_PLANE = Condition('with model = "plane" in [grammar]', lambda job: job.grammar.model != "ngrams")


class Grammar(Task):
    takes = (
        *shared.LEXICON,
        shared.FILE.only(Condition("for a file, and not for a `language`", lambda job: not job.grammar.language)),
        keys_of("lexicon", "target"),
        keys_of("lexicon", "given").only(Condition("with a kernel that reads those columns", lambda job: job.kernels)),
        *shared.SPLIT,
        shared.HEADS,
        shared.LEARNING_CURVE,
        shared.KERNEL.only(_PLANE),
        shared.COMPONENTS.only(_PLANE),
        keys_of("model", "route", "solver", "tolerance", "tile", "refine", "landmarks").only(_PLANE),
        shared.TILE,
        shared.LANDMARKS,
        keys_of("grammar", "model", "language", "member", "threshold", "parses"),
        keys_of("grammar", "function_tags", "sentence").only(_PLANE),
        keys_of("grammar", "recall").only(
            Condition("without a `threshold`", lambda job: job.grammar.threshold is None)
        ),
        keys_of("grammar", "train", "test", "seed").only(
            Condition("with a `language`", lambda job: job.grammar.language)
        ),
        keys_of("grammar", "candidates", "longest", "pcfg_weight").only(
            Condition('with parses = "cfg"', lambda job: job.grammar.parses == "cfg")
        ),
    )
    kept_by_extend = ("grammar.model",)
    evaluation: GrammarEvaluation | None

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        keys = self.job.grammar
        self._members = plan.fact("members", _member_count)
        sizes = plan.fact("folds", partial(sentences_by_fold, keys=keys) if keys.parses else fold_sizes)
        if sizes and not any(sizes):
            raise KeyProblem("evaluate", "the split holds out no right parse")
        *trials, final = trials_of(self.job, self.rows.size, sizes)
        self._model: Model
        folds: Sequence[Model]
        if keys.model == "ngrams":
            symbols = plan.fact("symbols", lambda table: _symbol_count(self.rows.of(learnt_rows(table.frame))))
            *folds, self._model = (NgramModel(self.rows, symbols, keys, trial) for trial in (*trials, final))
            # The kernel serves interpretation alone, and stores nothing.
            self.gram = plan.gram(self.job.model, expected_passes(50))
        else:
            self._model = self._planar(plan, final, 1 + len(sizes))
            folds = [self._planar(plan, trial, len(sizes)) for trial in trials]
            self.gram = self._model.decomposition.gram
        self._models = (*folds, self._model)
        if sizes:
            self.evaluation = (Parsing if keys.parses else Membership)(plan, folds)

    def _planar(self, plan: Plan, trial: Trial, fits: int) -> PlanarModel:
        model, fold = trial.keys, trial.training.fold
        count = model.components if isinstance(model.components, int) else self._members
        kernel = read_kernel(str(model.kernel), plan.functions)
        if model.route == "auto" and self.rows.size <= 2 * DENSE_SIZE and not (kernel.explicit or kernel.integer):
            # Stored tiles would be rounded, which blurs the small distances of near misses.
            model = model.model_copy(update={"route": "streamed"})
        name = SPECTRUM if fold is None else trial.name if trial.point else f"folds/{fold}"
        gram = plan.gram(model, expected_passes(count) * fits)
        return PlanarModel(Decomposition(name, gram, count, model), self.job.grammar, trial)

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        generated = bool(job.grammar.language)
        return Traits(
            "verdicts", needs_word=False, probabilities=False, folds_case=False, case_is_distinctive=generated
        )

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        table = request.table
        trees = [name for name in request.words if table.kinds[name] == "tree"]
        if not (request.insists or (trees and not request.target)):
            return None
        phones = [name for name, kind in table.known_symbols.items() if kind == "spaces" and name in request.words]
        word = (trees or phones or request.words)[0]
        guess = Guess({"input": word}, {"model": {"kernel": TREE_KERNEL}} if trees else {})
        # Whether its pieces are phones or words, a grammar is about their order.
        if not trees and most(table.cells(word).str.contains(" ")):
            guess.lexicon["symbols"] = "spaces"
        judged = (name for name in request.classes if set(table.cells(name).str.to_lowercase()) <= _VERDICTS)
        member = (name for name in judged if re.search("grammatical|member|accept|correct|right", name, re.IGNORECASE))
        if target := request.target or next(member, None):
            guess.lexicon["target"], guess.evaluated = target, True
        return guess

    @classmethod
    def read(cls, job: Job, inputs: Inputs, kernels: Sequence[Kernel]) -> Table:
        if job.grammar.language:
            job, inputs = _with_generated_columns(job), replace(inputs, table=examples.generated(job))
        if job.grammar.sentence:
            job = job.changed("lexicon", given=(*job.lexicon.given, job.grammar.sentence))
        return examples.plain_labels(super().read(job, inputs, kernels), job)

    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        if job.grammar.language:
            return lexicon
        lexicon = examples.with_clear_answers(lexicon, job)
        if job.grammar.parses or job.model.kernel is None:
            lexicon = fit_for(lexicon, read_kernel(_default_kernel(job, lexicon), {}), job.lexicon)
        return examples.with_whole_sentences(lexicon, job) if job.grammar.parses == "listed" else lexicon

    @classmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        if job.grammar.parses == "listed" and job.lexicon.target is None and not job.grammar.language:
            raise KeyProblem("lexicon.target", "listed parses need a column that marks the right ones")
        if job.grammar.language:
            job = _with_generated_columns(job)
        lexicon = examples.with_members(lexicon, job)
        if job.grammar.model is None:
            job = job.changed("grammar", model=_default_model(job, lexicon))
            lexicon = _noting_few_symbols(job, lexicon) if job.grammar.model == "ngrams" else lexicon
        if job.grammar.model == "ngrams":
            _require_strings_alone(job, lexicon)
        else:
            few = _member_count(lexicon) <= DENSE_SIZE
            job = job.defaults("model", components="all" if few else _COMPONENTS)
        job = job.defaults("model", kernel=_default_kernel(job, lexicon))
        if job.grammar.parses == "listed":
            lexicon = examples.with_sentences(lexicon, job)
        if job.evaluate:
            lexicon = examples.with_split(lexicon, job)
        return job, lexicon

    def stages(self) -> list[Stage]:
        costs = [model.fit_cost(self._members) for model in self._models]
        planes = [model for model in self._models if isinstance(model, PlanarModel)]
        runs_on_driver = any(model.decomposition.gram.tiled for model in planes)
        fitting = Stage.of_unequal_parts(
            SPECTRUM if planes else "ngrams", costs, partial(_fit, self._models), runs_on_driver
        )
        return [fitting, *([self.evaluation.stage("evaluate", self.evaluation.cost())] if self.evaluation else [])]

    @property
    def scored(self) -> tuple[str, ...]:
        return self.inputs

    @property
    def class_columns(self) -> dict[str, str | None]:
        """Without `member`, each cell must say yes or no, in any of several ways."""
        return {} if self.job.grammar.member is None else {str(self.job.lexicon.target): None}

    @property
    def extendable(self) -> bool:
        return not self.job.grammar.language

    def admit(self, table: Table) -> pl.DataFrame:
        return super().admit(examples.plain_labels(table, self.job))

    def space(self, store: Store) -> Space:
        return self._model.space(store) if isinstance(self._model, PlanarModel) else space_on_request(store, self.gram)

    def predictor(self, store: Store) -> Predict:
        judge = self._model.judge(store)
        return lambda frame, top: judge.verdicts(self.rows.of(frame))

    def scorer(self, store: Store) -> Callable[[pl.DataFrame], pl.DataFrame]:
        judge = self._model.judge(store)
        return lambda frame: judge.grades(self.rows.of(frame))

    def explain(self, store: Store, row: pl.DataFrame) -> Explanation:
        return self._model.judge(store).explain(self.rows.of(row), self.rows.read(store))

    def as_grammar(self) -> "Grammar":
        return self

    def generate(self, store: Store, count: int, seed: int) -> pl.DataFrame:
        """Up to `count` members that the lexicon lacks."""
        if count < 1 or seed < 0:
            raise UserError("`count` must be at least 1, and `seed` at least 0.")
        lexicon = self.rows.read(store).frame
        members = self.rows.of(lexicon.filter(pl.col(WEIGHT) > 0)[list(self.inputs)].unique(maintain_order=True))
        return self._model.judge(store).generate(members, count, seed)

    @property
    def ranked(self) -> tuple[str, ...]:
        """The columns that `rank` needs."""
        return tuple(dict.fromkeys([*self.inputs, *filter(None, [self.job.grammar.sentence])]))

    def rank(self, store: Store, table: Table) -> pl.DataFrame:
        """The table's columns, then each tree's `distance` and its `rank` among the parses of its sentence."""
        if not examples.reads_trees(self.gram.kernel):
            raise UserError(f"Ranking parses needs a tree kernel, and this run has {self.gram.kernel}.")
        frame = self.admit(table)
        distances = self._model.judge(store).place(self.rows.of(frame)).distance
        sentences = examples.sentence_numbers(frame, self.job)
        candidates = pl.DataFrame({"sentence": sentences, "tree": frame[self.rows.input], "distance": distances})
        return beside(table.frame, candidates.select("distance", ranking.ranks(candidates)))

    @property
    def parsed(self) -> tuple[str, ...]:
        """The columns that `parse` needs."""
        return ("sentence", *self.inputs[1:])

    def parse(self, store: Store, table: Table, top: int) -> Iterator[pl.DataFrame]:
        """The table's columns with each sentence's `top` parses, or with one empty parse if it has none."""
        keys = self.job.grammar
        if keys.parses != "cfg" or not isinstance(self._model, PlanarModel):
            raise UserError('This run has no grammar to parse with. Run its job with [grammar] parses = "cfg".')
        if top < 1:
            raise UserError(f"`top` must be at least 1, not {top}.")
        pcfg, plane = self._model.pcfg(store), self._model.judge(store).plane
        words = table.frame["sentence"].str.replace_many(["(", ")"], ["-LRB-", "-RRB-"])
        words = words.str.to_lowercase() if self.job.lexicon.lowercase else words
        for start in range(0, max(len(table), 1), _SENTENCES_AT_ONCE):
            rows = slice(start, start + _SENTENCES_AT_ONCE)
            frame, found = (
                table.frame[rows],
                ranking.proposed(pcfg, words[rows].to_list(), keys.candidates, keys.longest),
            )
            found = ranking.with_distances(found, plane, self.rows.of(frame))
            found = found.with_columns(ranking.ranks(found, keys.pcfg_weight)).filter(pl.col("rank") <= top)
            found = pl.DataFrame({"sentence": np.arange(len(frame))}).join(found, "sentence", "left")
            found = found.sort("sentence", "rank")
            shown = found.select(
                "rank", "distance", log_probability=-pl.col("cost"), parse=pl.col("tree").fill_null("")
            )
            yield beside(frame[found["sentence"]], shown)

    def exports(self) -> dict[str, Export]:
        return component_exports(self.space) | result_exports(self.evaluation)

    def summary(self, store: Store) -> list[str]:
        return [self._model.judge(store).summary(self._members), *result_lines(self.evaluation, store)]


def _fit(models: tuple[Model, ...], part: Part) -> None:
    models[part.index].fit(part)


def _member_count(lexicon: Table) -> int:
    return int((lexicon.frame[WEIGHT] > 0).sum())


def _symbol_count(members: Items) -> int:
    """With the words' ends, from a sample."""
    return round(len(members) * float(members.sample(DENSE_SIZE).words.lengths.mean() + 1))


def _default_model(job: Job, lexicon: Table) -> str:
    """The plane for trees, for example languages, and for a job that sets keys which only the plane has."""
    keys, swept = job.grammar, job.sweep and (job.sweep.kernel or job.sweep.components)
    asked = swept or "model" in job.as_given or keys.language or keys.parses
    return "plane" if asked or examples.look_like_trees(lexicon.frame[job.lexicon.input]) else "ngrams"


def _noting_few_symbols(job: Job, lexicon: Table) -> Table:
    """Strings alone cannot tell a formal language from a tier of vowels, so the user has to say which it is."""
    members = Items(learnt_rows(lexicon.frame), job.lexicon.input, spelling_of(job.lexicon)).sample(DENSE_SIZE)
    if (count := len(members.words.counts())) > _FEW_SYMBOLS:
        return lexicon
    note = (
        f"The strings have only {count} symbols, and are judged by degrees, as a natural lexicon is. "
        'To learn a formal language exactly, set model = "plane" under [grammar].'
    )
    return replace(lexicon, notes=(*lexicon.notes, note))


def _require_strings_alone(job: Job, lexicon: Table) -> None:
    if job.grammar.parses or examples.look_like_trees(lexicon.frame[job.lexicon.input]):
        raise KeyProblem("grammar.model", '"ngrams" reads strings. Trees need "plane"')


def _default_kernel(job: Job, lexicon: Table) -> str:
    if job.grammar.parses or examples.look_like_trees(lexicon.frame[job.lexicon.input]):
        return TREE_KERNEL
    return "subsequence(2, edges=False)" if job.grammar.language else "ngram(3, shortest=2)"


def _with_generated_columns(job: Job) -> Job:
    job = job.defaults("lexicon", target="member")
    if job.evaluate is None and job.grammar.test:
        return job.model_copy(update={"evaluate": EvaluateKeys(column="split")})
    return job
