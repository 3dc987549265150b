"""From a job's examples, read or generated, to the lexicon that a `grammar` run keeps."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem, UserError, suggest
from bigkpca.evaluation.splits import with_folds
from bigkpca.job.keys import Job
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.trees import Tree
from bigkpca.kernels.views import On
from bigkpca.lexicon.table import Table
from bigkpca.models.grammar.languages import LANGUAGES
from bigkpca.models.grammar.parses.ranking import sentences_of
from bigkpca.preprocessing.columns import WEIGHT, identities

MEMBER = "#member"
SENTENCE = "#sentence"
"""A number that a sentence's candidate parses share."""

_YES = ("yes", "true", "1", "+", "grammatical")
_NO = ("no", "false", "0", "-", "ungrammatical")
_LABEL_AND_MORE = r"^\([\s(]*[^\s()]+[\s(].*\)$"
_FUNCTION_TAGS = r"(\(\s*[^\s()=-]+)[=-][^\s()]+"


def generated(job: Job) -> Table:
    keys, name = job.grammar, str(job.grammar.language)
    if name not in LANGUAGES:
        raise KeyProblem("grammar.language", f'unknown language "{name}". {suggest(name, LANGUAGES)}')
    if job.lexicon.path or job.lexicon.dataset:
        raise KeyProblem("grammar.language", "a generated language takes no `path` or `dataset`")
    if job.lexicon.input not in ("string", "tree"):
        raise KeyProblem("lexicon.input", 'a generated language has the columns "string" and "tree"')
    frame = LANGUAGES[name].examples(keys.train, keys.test, keys.seed)
    return Table(f'the language "{name}"', frame, np.arange(1, frame.height + 1))


def look_like_trees(texts: pl.Series) -> bool:
    """Most are enough, so that a malformed one is reported as such."""
    return 2 * texts.str.contains(_LABEL_AND_MORE).sum() > len(texts)


def reads_trees(kernel: Kernel) -> bool:
    return isinstance(kernel, Tree) or (not isinstance(kernel, On) and any(map(reads_trees, kernel.parts)))


def plain_labels(table: Table, job: Job) -> Table:
    """Trees with NP for NP-SBJ or NP=2, if the job asks for that. A label that begins with a hyphen stays."""
    if job.grammar.function_tags:
        return table
    return replace(
        table, frame=table.frame.with_columns(pl.col(job.lexicon.input).str.replace_all(_FUNCTION_TAGS, "$1"))
    )


def with_clear_answers(table: Table, job: Job) -> Table:
    """Set aside the rows that say neither yes nor no."""
    if job.lexicon.target is None or job.grammar.member is not None:
        return table
    cells = table.frame[job.lexicon.target]
    advice = 'Write yes or no, or name the value for members by [grammar] member = "...".'
    unclear = ~cells.str.to_lowercase().is_in([*_YES, *_NO])
    return table.set_aside(unclear, lambda row: f'"{cells[row]}" does not say whether this is a member. {advice}')


def with_members(table: Table, job: Job) -> Table:
    """Add `MEMBER`, and take the weight from all other rows."""
    column, value, members = job.lexicon.target, job.grammar.member, np.ones(len(table), bool)
    if column is None and value is not None:
        raise KeyProblem("grammar.member", "it is a value of the column `target`, so name that in [lexicon]")
    if column is not None and value is not None:
        members = (table.frame[column] == value).to_numpy()
    elif column is not None:
        members = table.frame[column].str.to_lowercase().is_in(_YES).to_numpy()
    weights = table.frame[WEIGHT] * members
    if not weights.sum():
        raise UserError(f'{table.name}: "{column}" marks no row as a member, so there is nothing to learn from.')
    return replace(table, frame=table.frame.with_columns(weights, pl.Series(MEMBER, members, pl.Int8)))


def sentence_numbers(frame: pl.DataFrame, job: Job) -> np.ndarray:
    """Trees belong together if they agree in the job's `sentence` column, or else in their words. (n_rows,)."""
    if job.grammar.sentence:
        return identities(frame, [job.grammar.sentence])
    words = pl.Series("words", sentences_of(frame[job.lexicon.input].to_list()), pl.String)
    return identities(words.to_frame(), ["words"])


def with_sentences(table: Table, job: Job) -> Table:
    """Add `SENTENCE`."""
    return replace(table, frame=table.frame.with_columns(pl.Series(SENTENCE, sentence_numbers(table.frame, job))))


def with_whole_sentences(table: Table, job: Job) -> Table:
    """Set aside the sentences that have no right parse, or that the job's split would divide."""
    frame = with_sentences(with_members(table, job), job).frame
    wrong = pl.col(MEMBER).max().over(SENTENCE) == 0
    reason = "no parse of this sentence is marked as right. Add one, or remove its rows."
    table, frame = table.set_aside(frame.select(wrong).to_series(), reason), frame.filter(~wrong)
    if not (column := job.evaluate and job.evaluate.column):
        return table
    parts = frame[column].str.to_lowercase()
    parts = parts == "test" if (parts == "test").any() else parts
    divided = frame.with_columns(parts).select(pl.col(column).n_unique().over(SENTENCE) > 1).to_series()
    return table.set_aside(divided, f'the parses of this sentence differ in "{column}". Keep them together.')


def with_split(table: Table, job: Job) -> Table:
    """Add `FOLD`. The listed parses of a sentence stay together."""
    assert job.evaluate is not None
    if job.grammar.parses != "listed":
        return with_folds(table, job.evaluate, [job.lexicon.input])
    if job.evaluate.heads:
        raise KeyProblem("evaluate.heads", "it applies to words, not to parses")
    return with_folds(table, job.evaluate, [SENTENCE])
