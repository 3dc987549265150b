"""From a job's examples, read or generated, to the lexicon that a `grammar` run keeps."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.decoding.parses.ranking import sentences_of
from bigkpca.errors import KeyProblem, UserError, suggest
from bigkpca.evaluation.splits import with_folds
from bigkpca.intake.columns import FOLD, WEIGHT, identities
from bigkpca.job.keys import Job
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.trees import Tree
from bigkpca.kernels.views import On
from bigkpca.lexicon.table import Table
from bigkpca.tasks.grammar.languages import LANGUAGES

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


def with_members(table: Table, job: Job) -> Table:
    """Add `MEMBER`, and take the weight from all other rows."""
    column, value, members = job.lexicon.target, job.grammar.member, np.ones(len(table), bool)
    if column is None and value is not None:
        raise KeyProblem("grammar.member", "it is a value of the column `target`, so name that in [lexicon]")
    if column is not None and value is not None:
        members = (table.frame[column] == value).to_numpy()
    elif column is not None:
        cells = table.frame[column].str.to_lowercase()
        for row in np.flatnonzero(~cells.is_in([*_YES, *_NO]).to_numpy())[:1].tolist():
            advice = 'Write yes or no, or name the value for members by [grammar] member = "...".'
            raise table.error(row, f'"{table.frame[column][row]}" does not say whether this is a member. {advice}')
        members = cells.is_in(_YES).to_numpy()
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
    """Add `SENTENCE`. Each sentence needs a right parse."""
    numbers, members = sentence_numbers(table.frame, job), table.frame[MEMBER].to_numpy()
    for row in np.flatnonzero(np.bincount(numbers, members)[numbers] == 0)[:1].tolist():
        raise table.error(row, "no parse of this sentence is marked as right. Add one, or remove its rows.")
    return replace(table, frame=table.frame.with_columns(pl.Series(SENTENCE, numbers)))


def with_split(table: Table, job: Job) -> Table:
    """Add `FOLD`. The listed parses of a sentence stay together."""
    assert job.evaluate is not None
    if job.grammar.parses != "listed":
        return with_folds(table, job.evaluate, [job.lexicon.input])
    if job.evaluate.heads:
        raise KeyProblem("evaluate.heads", "it applies to words, not to parses")
    table = with_folds(table, job.evaluate, [SENTENCE])
    divided = table.frame.select(pl.col(FOLD).n_unique().over(SENTENCE) > 1).to_series()
    for row in divided.arg_true()[:1]:
        raise table.error(row, f'the parses of this sentence differ in "{job.evaluate.column}". Keep them together.')
    return table
