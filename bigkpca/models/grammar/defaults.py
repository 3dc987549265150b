"""Choosing the model, the kernel and the components where a `grammar` job leaves them open."""

from dataclasses import replace

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import EvaluateKeys, Job
from bigkpca.kernels.items import Items
from bigkpca.lexicon.guess.proposals import TREE_KERNEL
from bigkpca.lexicon.table import Table
from bigkpca.models.grammar.examples import look_like_trees, member_count, with_members
from bigkpca.models.kpca.centred import DENSE_SIZE
from bigkpca.preprocessing.columns import learnt_rows
from bigkpca.preprocessing.lexicon import spelling_of

_COMPONENTS = 300
_FEW_SYMBOLS = 8


def with_defaults(job: Job, lexicon: Table) -> tuple[Job, Table]:
    """Mark the members and complete the job. The plane is for trees, example languages and jobs that set its keys."""
    if job.grammar.language:
        job = with_generated_columns(job)
    if job.grammar.parses == "listed" and job.lexicon.target is None:
        raise KeyProblem("lexicon.target", "listed parses need a column that marks the right ones")
    lexicon, trees = with_members(lexicon, job), _has_trees(job, lexicon)
    if job.grammar.model is None:
        swept = job.sweep and (job.sweep.kernel or job.sweep.components)
        plane = trees or job.grammar.language or swept or "model" in job.as_given
        job = job.changed("grammar", model="plane" if plane else "ngrams")
        lexicon = lexicon if plane else _noting_few_symbols(job, lexicon)
    if job.grammar.model == "plane":
        job = job.defaults("model", components="all" if member_count(lexicon) <= DENSE_SIZE else _COMPONENTS)
    elif trees:
        raise KeyProblem("grammar.model", '"ngrams" reads strings. Trees need "plane"')
    return job.defaults("model", kernel=default_kernel(job, lexicon)), lexicon


def _has_trees(job: Job, lexicon: Table) -> bool:
    return bool(job.grammar.parses) or look_like_trees(lexicon.frame[job.lexicon.input])


def _noting_few_symbols(job: Job, lexicon: Table) -> Table:
    """Add a note if the alphabet is tiny, since that may be a formal language or just a tier of vowels."""
    members = Items(learnt_rows(lexicon.frame), job.lexicon.input, spelling_of(job.lexicon)).sample(DENSE_SIZE)
    if (count := len(members.words.counts())) > _FEW_SYMBOLS:
        return lexicon
    note = (
        f"The strings have only {count} symbols, and are judged by degrees, as a natural lexicon is. "
        'To learn a formal language exactly, set model = "plane" under [grammar].'
    )
    return replace(lexicon, notes=(*lexicon.notes, note))


def default_kernel(job: Job, lexicon: Table) -> str:
    if _has_trees(job, lexicon):
        return TREE_KERNEL
    return "subsequence(2, edges=False)" if job.grammar.language else "ngram(3, shortest=2)"


def with_generated_columns(job: Job) -> Job:
    job = job.defaults("lexicon", target="member")
    if job.evaluate is None and job.grammar.test:
        return job.model_copy(update={"evaluate": EvaluateKeys(column="split")})
    return job
