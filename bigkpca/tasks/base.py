"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import polars as pl

from bigkpca.engine.plan import Plan, read_kernel
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.arrays import Export, Store
from bigkpca.errors import UserError
from bigkpca.evaluation.base import Evaluation
from bigkpca.job.keys import Job
from bigkpca.job.taken import Keys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.in_jobs import vector_nodes
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.guess.proposals import Guess, Request
from bigkpca.lexicon.table import Table
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.imputation import Predict
from bigkpca.models.grammar.excluded import ExcludedWords
from bigkpca.models.grammar.membership import MembershipModel
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.interpretation.neighbours import Products
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.lexicon import Inputs, fit_for, normalised, placeholder_filter, read_lexicon
from bigkpca.preprocessing.normalizer import InputNormalizer
from bigkpca.preprocessing.traits import Traits

if TYPE_CHECKING:
    from bigkpca.models.paradigms.classes.tables import NamedClasses


@dataclass(frozen=True)
class Measure:
    """A function, `of`, that computes new columns from the `required` columns and any `optional` ones."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    of: Callable[[pl.DataFrame], pl.DataFrame]
    counted: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Conditions on the new columns. A note describes the rows that meet one, and says how many there were."""


@dataclass(frozen=True)
class Comparer:
    """A function that compares some rows with all of the lexicon's, and the columns that it reads."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    products: Callable[[pl.DataFrame], Iterator[Products]]


class GrammarTools(Protocol):
    """What a task offers if it can generate strings and rank parses."""

    @property
    def ranked(self) -> tuple[str, ...]:
        """The columns that `rank` needs."""

    @property
    def parsed(self) -> tuple[str, ...]:
        """The columns that `parse` needs."""

    def membership(self, store: Store) -> MembershipModel: ...

    def generate(self, store: Store, count: int, seed: int, excluded: ExcludedWords) -> pl.DataFrame: ...

    def rank(self, store: Store, table: Table) -> pl.DataFrame: ...

    def parse(self, store: Store, table: Table, top: int) -> Iterator[pl.DataFrame]: ...


class Task(ABC):
    """What a job's `task` stands for: how its lexicon is read, which stages are run, and how they answer.

    The class attributes and class methods declare the task. A new run calls `read`, `portable`, `screen` and
    `complete`, and then builds the task from a plan. A stored run only builds it. The methods that take a `store` read
    what the stages wrote.
    """

    takes: ClassVar[tuple[Keys, ...]]
    """The keys that a job may set. A new run refuses all others."""
    kept_by_extend: ClassVar[tuple[str, ...]] = ("model.loss",)
    """The keys that choose the kind of model. Added rows do not change them."""
    expects_hyphenated_lists: ClassVar[bool] = False
    """Whether `init`, when asked for this task, reads a plain list as words such as hy-phen."""
    no_proposal: ClassVar[str] = 'No column looks like the answers for "{task}". Name one with --target.'
    """The error that `init` gives if it is asked for this task, and `propose` finds no job."""

    def __init__(self, plan: Plan) -> None:
        """Plan the task. A subclass must ask the plan for all its facts and Gram matrices here."""
        self.job, self.facts = plan.job, plan.facts
        self.traits = plan.traits = self.traits_of(plan.job)
        self.rows = plan.rows()
        self.evaluation: Evaluation | None = None
        self.kernels = [read_kernel(text, plan.functions) for text in filter(None, [plan.job.model.kernel])]

    @classmethod
    @abstractmethod
    def traits_of(cls, job: Job) -> Traits:
        """Declare how the task's rows and questions are to be read. The job's defaults may still be open."""

    @classmethod
    def propose(cls, request: Request) -> Guess | None:
        """Propose keys for `init` to write, or return None if the table does not suit this task."""
        return None

    @classmethod
    def usual_request(cls, request: Request) -> Request | None:
        """If the table's format is meant for this task, return the request with the format's usual columns."""
        return None

    @classmethod
    def read(cls, job: Job, inputs: Inputs, kernels: Sequence[Kernel]) -> Table:
        """Read and check the lexicon, of which the run keeps a copy. `kernels` are those that the job names."""
        traits, read = cls.traits_of(job), [column for kernel in kernels for column in kernel.columns]
        others = [*read, *split_columns(job), *traits.other_word_columns]
        table = read_lexicon(job.lexicon, inputs, others, placeholder_filter(job, traits, kernels))
        for kernel in kernels:
            table = fit_for(table, kernel, job.lexicon)
        return table

    @classmethod
    def has_attachments(cls, job: Job) -> bool:
        """Whether the run keeps data beside its lexicon, such as vectors."""
        return bool(vector_nodes(job))

    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        """Set aside the rows that the task cannot learn from. Unlike `read`, it sees an extended lexicon whole."""
        return lexicon

    @classmethod
    def portable(cls, job: Job) -> Job:
        """Remove from the job where and how its files were read. A run compares their content instead."""
        return job.without("lexicon", "path", "format", "encoding", "sheet", "header")

    @classmethod
    @abstractmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        """Fill in the defaults, and add any columns of the task's own."""

    @abstractmethod
    def stages(self) -> list[Stage]:
        """List the stages that follow the copying of the lexicon and the storing of any tiles."""

    @classmethod
    def holds_lexicon(cls, job: Job) -> bool:
        """Whether planning and the stages hold all rows at once. If not, each stage's cost counts what it reads."""
        return False

    @property
    def extent(self) -> str:
        """A phrase that says how much the task learns from, such as "1,200 rows"."""
        weightless = self.facts.get("rows of weight 0", 0)
        aside = f" (and {weightless:,} of weight 0, which teach it nothing)" if weightless else ""
        return f"{self.rows.size - weightless:,} rows{aside}"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that prediction needs."""
        keys = self.job.lexicon
        return tuple(dict.fromkeys([keys.input, *keys.given, *(c for k in self.kernels for c in k.columns)]))

    @property
    def gaps(self) -> tuple[str, ...]:
        """The `inputs` in which an empty cell is a question, so that a file may lack the whole column."""
        return ()

    @property
    def scored(self) -> tuple[str, ...]:
        """The columns that `scorer` needs."""
        return tuple(dict.fromkeys([*self.inputs, *filter(None, [self.job.lexicon.target])]))

    @property
    def class_columns(self) -> dict[str, str | None]:
        """The columns whose answers are classes, each with the separator of several in a cell."""
        return {}

    @property
    def class_target(self) -> str | None:
        """The target column, if the task classifies words by it. Reports colour by it, and may name its values."""
        return None

    @property
    def row_rules(self) -> Callable[[Store], pl.Series] | None:
        """A function that names the rule that each row of the lexicon follows, if any. Reports colour by it."""
        return None

    @property
    def extendable(self) -> bool:
        """Whether the run was made from a table of words, to which `extend` can add rows."""
        return True

    @property
    def added_columns(self) -> tuple[str, ...]:
        """The columns by which `extend` recognises the layout of a file of new rows."""
        keys = self.job.lexicon
        return tuple(filter(None, (keys.input, keys.target, *keys.given, *keys.meaning)))

    @property
    def learns_stepwise(self) -> bool:
        """Whether rows are learning events, so that `extend` keeps those that the run already has."""
        return False

    def facts_kept_by_extend(self, store: Store) -> dict[str, Any]:
        """Return the facts with which an extension of this run starts, for settings that the job does not hold."""
        return {}

    def job_for_added_rows(self, asked: Job, vectors: str | None, run: str) -> Job:
        """Adapt the job as it was `asked` to read the rows, and any file of `vectors`, that extend the `run`."""
        if not self.extendable:
            raise UserError(f"{run} was not made from a lexicon table, so it takes no more rows. Start a new run.")
        if vectors:
            raise UserError(f"{run} needs no file of vectors for new rows. Leave out --vectors.")
        return asked.changed("lexicon", dataset=None, sample=None)

    def fit_normalizer(self, lexicon: Blocks) -> InputNormalizer:
        """Fit the normalizer that respells questions as the lexicon would have written them."""
        return InputNormalizer.of(self.job, self.traits, lexicon)

    def admit(self, table: Table) -> pl.DataFrame:
        """Check and normalise new rows as the lexicon was."""
        table = normalised(table, self.job.lexicon)
        for kernel in self.kernels:
            table = fit_for(table, kernel, self.job.lexicon)
        return table.frame

    @abstractmethod
    def predictor(self, store: Store) -> Predict: ...

    def scorer(self, store: Store) -> Callable[[pl.DataFrame], pl.DataFrame]:
        """Load a function that takes rows, and returns new columns that score each row's own answer."""
        raise UserError(f'The task "{self.job.task}" has no answers to score. Use `predict`.')

    def words(self, store: Store) -> Blocks:
        """Read the words among which neighbourhoods are measured, as the input column. They may repeat."""
        return store.table_blocks(LEXICON).select(self.job.lexicon.input)

    def measurer(self, store: Store, paths: bool = True) -> Measure | None:
        """Load the model's own measures, if it has any. Without `paths`, leave out those that search for forms."""
        return None

    def comprehender(self, store: Store, top: int) -> Measure:
        """Load what finds the `top` meanings that each form is understood as."""
        raise UserError(f'Only the task "ldl" has meanings, and this is a run of "{self.job.task}". Use `predict`.')

    def comparer(self, store: Store, by: str) -> Comparer | None:
        """Return the task's own comparison of rows with the lexicon, or None if the run's kernel is to be used."""
        return None

    def as_grammar(self) -> GrammarTools:
        raise UserError(f'Only the task "grammar" generates and parses, and this is a run of "{self.job.task}".')

    def explain(self, store: Store, row: pl.DataFrame) -> Explanation:
        raise UserError(f'The task "{self.job.task}" has nothing to explain. See `export`.')

    def space(self, store: Store) -> Space:
        """Load the lexicon's principal components, or compute them now if the model did not need them."""
        raise UserError(f'The task "{self.job.task}" has no principal components.')

    def inflection_classes(self, store: Store) -> list["NamedClasses"]:
        """Find the classes of each part of speech, if the lexicon has paradigms."""
        return []

    @abstractmethod
    def exports(self) -> dict[str, Export]:
        """Name the tables that `export` offers, each with the function that makes it."""

    @abstractmethod
    def summary(self, store: Store) -> list[str]:
        """Describe the results in a few plain lines for the end of a run, with the main result first."""

    def training_log(self, store: Store) -> list[str]:
        """Give the technical details of the finished fit, for the run's log."""
        return []


def split_columns(job: Job) -> list[str]:
    """List the columns that `[evaluate]` reads in order to split the rows."""
    return list(filter(None, [job.evaluate.column, job.evaluate.group])) if job.evaluate else []
