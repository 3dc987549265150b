"""Turning a table as it was read into the lexicon that a run keeps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem, UserError, suggest
from bigkpca.job.keys import Job, LexiconKeys, RowFilter
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.derived import Difference
from bigkpca.kernels.items import Items
from bigkpca.kernels.views import On
from bigkpca.lexicon.columns import require_storable
from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import gather_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import Table, pieces_of
from bigkpca.lexicon.words import MAX_SYMBOLS
from bigkpca.preprocessing.columns import TOKENS, WEIGHT
from bigkpca.preprocessing.placeholders import DASHES, NEVER_WORDS, without_placeholders
from bigkpca.preprocessing.traits import Traits
from bigkpca.strings.tags import Notations

_HEAVIEST = 1e30


@dataclass(frozen=True)
class Inputs:
    """Where a job's data comes from: `locate(key, path)` finds the files that it names.

    A ready `table` or another `file` stands in for the lexicon's file, and `attachments` for others.
    Rows that are `added` to a run need not have the columns that it only keeps.
    """

    locate: Callable[[str, str], Path] = lambda key, path: Path(path)
    table: Table | None = None
    file: Source | None = None
    added: bool = False
    attachments: Mapping[str, Any] = field(default_factory=dict)

    def source(self, keys: LexiconKeys) -> Source:
        if self.file:
            return self.file
        if keys.dataset:
            try:
                return dataset_source(keys.dataset)
            except UserError as error:
                raise KeyProblem("lexicon.dataset", str(error)) from None
        if keys.path is None:
            raise KeyProblem("lexicon.path", "give the lexicon's file here or with --set lexicon.path=FILE")
        return Source(self.locate("lexicon.path", keys.path), keys.format, keys.encoding, keys.sheet, keys.header)

    def read(self, keys: LexiconKeys, columns: Sequence[str]) -> Table:
        """Read the `columns` and those to `keep`. The table gathers its bad rows until it is `settled`."""
        if self.table is None:
            table = gather_table(self.source(keys), columns, keys.keep)
            table = leave_out_empty(table, keys.input) if keys.input in columns else table
        elif missing := [column for column in columns if column not in self.table.frame.columns]:
            raise UserError(f'{self.table.name} has no column "{missing[0]}".')
        else:
            table = replace(self.table, bad=())
        if not (absent := [name for name in keys.keep if name not in table.frame.columns]):
            return table
        if not self.added:
            raise KeyProblem(
                "lexicon.keep", f'there is no column "{absent[0]}". {suggest(absent[0], table.frame.columns)}'
            )
        note = f"The new rows have no column {', '.join(absent)}, so those cells are empty."
        frame = table.frame.with_columns(pl.lit("").alias(name) for name in dict.fromkeys(absent))
        return replace(table, data=frame, notes=(*table.notes, note))

    def settled(self, table: Table, keys: LexiconKeys) -> Table:
        """Refuse the bad rows that were gathered, or leave them out if the user has said so."""
        how = "give --skip-bad-rows" if self.added else "set skip_bad_rows = true under [lexicon]"
        advice = f"To leave out and count such rows, {how}." if self.table is None else ""
        return table.settled(keys.skip_bad_rows or bool(self.file and self.file.skip_bad_rows), advice)


def without_longer(table: Table, column: str, most: int, reason: str) -> Table:
    """Set aside the rows that have more than `most` characters in the column."""
    return table.set_aside(table.frame[column].str.len_chars() > most, reason)


def spelling_of(keys: LexiconKeys) -> Spelling:
    return Spelling(keys.symbols, keys.multigraphs, keys.marks)


def notations_of(keys: LexiconKeys) -> Notations:
    return Notations(flat=True) if keys.tags == "flat" else Notations(tuple(keys.tags.items()))


def target_spelling_of(keys: LexiconKeys) -> Spelling:
    return replace(spelling_of(keys), symbols=keys.target_symbols or keys.symbols)


def placeholder_filter(job: Job, traits: Traits, kernels: Iterable[Kernel]) -> Callable[[Table], Table]:
    """Make a function that leaves out the rows with a placeholder in a column that the job reads as words."""
    target = job.lexicon.target if traits.answers == "forms" else None
    read = [part.column for kernel in kernels for part in kernel.walk() if isinstance(part, On | Difference)]
    words = list(filter(None, [job.lexicon.input, target, *traits.other_word_columns, *read]))
    return partial(without_placeholders, words=words, target=job.lexicon.target)


def read_lexicon(keys: LexiconKeys, inputs: Inputs, others: Iterable[str], filled: Callable[[Table], Table]) -> Table:
    """Read the rows that the job selects, with the columns that it names, the columns `others`, and `WEIGHT`.

    `filled` leaves out the placeholders, which it sees as they were written.
    """
    used = [c for c in (keys.input, keys.target, *keys.given, *keys.meaning, *others) if c]
    kept = list(dict.fromkeys([*used, *keys.keep]))
    require_storable(kept)
    table = inputs.read(keys, list(dict.fromkeys([*used, *filter(None, [keys.weight]), *keys.where])))
    if len(table) == 0:
        table.settled()
        raise UserError(f"{table.name}: the lexicon has no words.")
    for column, condition in keys.where.items():
        table = _select(table, column, condition)
    if keys.target:
        table = leave_out_empty(table, keys.target)
    table = filled(table)
    if keys.sample:
        table = table.take(np.sort(np.random.default_rng(0).permutation(len(table))[: keys.sample]))
    table, weights = _weighed(table, keys)
    table = normalised(replace(table, data=table.frame[kept].hstack(weights)), keys)
    if keys.variants:
        table = _one_row_per_variant(table, keys.target or keys.input, keys.variants)
    return table


def normalised(table: Table, keys: LexiconKeys) -> Table:
    """Normalise the spaces and any `lowercase` of words, alike in training and in prediction."""
    for column in (c for c in (keys.input, keys.target) if c in table.frame.columns):
        words = table.frame[column]
        if (spelling_of if column == keys.input else target_spelling_of)(keys).symbols == "spaces":
            words = words.str.replace_all(r"\s{2,}|[^\S ]", " ")
        if keys.lowercase:
            words = words.str.to_lowercase().str.normalize("NFC")
        table = replace(table, data=table.frame.with_columns(words))
        reason = f"this word has more than {MAX_SYMBOLS:,} characters, which is the limit"
        table = without_longer(table, column, MAX_SYMBOLS, reason)
    return table


def fit_for(table: Table, kernel: Kernel, keys: LexiconKeys, column: str | None = None) -> Table:
    """Set aside the rows that a kernel cannot take, and respell the numbers that it reads as Python does."""
    for name in kernel.numeric_columns:
        table, numbers = table.with_numbers(name)
        table = replace(table, data=table.frame.with_columns(pl.Series(name, numbers).cast(pl.String)))
    problems: dict[int, str] = {}
    for row, message in kernel.problems(Items(table.frame, column or keys.input, spelling_of(keys))):
        problems.setdefault(row, message)
    return table.set_aside(np.isin(np.arange(len(table)), list(problems)), problems.__getitem__)


def leave_out_empty(table: Table, column: str) -> Table:
    empty = (table.frame[column] == "").to_numpy()
    if not empty.any():
        return table
    if empty.all():
        raise UserError(f'{table.name}: the column "{column}" is empty in every row.')
    return table.noting(empty, f'Rows left out because "{column}" is empty').take(~empty)


def _select(table: Table, column: str, condition: RowFilter) -> Table:
    cells = table.frame[column]
    kept = ~cells.is_in(condition.without)
    if condition.among is not None:
        kept &= cells.is_in(condition.among)
    if condition.matches is not None:
        try:
            kept &= cells.str.contains(condition.matches)
        except pl.exceptions.ComputeError:
            raise KeyProblem("lexicon.where", f'"{condition.matches}" is not a regular expression') from None
    table = table.take(kept)
    if condition.min is not None or condition.max is not None:
        table, numbers = table.take(table.frame[column] != "").with_numbers(column)
        table = table.take(numbers == np.clip(numbers, condition.min, condition.max))
    if len(table) == 0:
        examples = ", ".join(f'"{cell}"' for cell in cells.unique(maintain_order=True)[:5])
        raise KeyProblem("lexicon.where", f'no row is left by the condition on "{column}", which holds {examples}')
    return table


def _weighed(table: Table, keys: LexiconKeys) -> tuple[Table, pl.DataFrame]:
    """Set aside the rows with a bad weight, and return the others with their `WEIGHT` and `TOKENS`."""
    if keys.weight is None:
        return table, pl.DataFrame({WEIGHT: np.ones(len(table))})
    table, numbers = table.with_numbers(keys.weight)
    bad = (numbers < 0) | (numbers > _HEAVIEST)
    table = table.set_aside(bad, lambda row: f"the weight {numbers[row]:g} is not between 0 and {_HEAVIEST:g}")
    weights = numbers[~bad]
    if not weights.any():
        raise UserError(f'{table.name}: every weight in "{keys.weight}" is 0.')
    return table, pl.DataFrame({WEIGHT: np.log1p(weights) if keys.log_weight else weights, TOKENS: weights})


def _one_row_per_variant(table: Table, column: str, separator: str) -> Table:
    """Give each variant of a cell a row of its own, with an equal share of the weight."""
    variants = pieces_of(table.frame[column], separator)
    forms = variants.list.filter(~(pl.element().is_in(NEVER_WORDS) | pl.element().str.contains(DASHES)))
    variants = forms.zip_with(forms.list.len() > 0, variants)
    counts = variants.list.len().to_numpy()
    table = table.set_aside(counts == 0, f'"{column}" holds only the separator "{separator}"')
    variants, counts = variants.filter(counts > 0), counts[counts > 0]
    table = table.take(np.repeat(np.arange(len(table)), counts))
    shares = [table.frame[name] / np.repeat(counts, counts) for name in (WEIGHT, TOKENS) if name in table.frame]
    return replace(table, data=table.frame.with_columns(variants.explode(), *shares))
