"""Prediction for paradigms, where a row's answer depends on its lexeme's other rows anywhere in the file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.table import Table, beside, concatenate
from bigkpca.models.base.explanation import Explanation
from bigkpca.prediction.pipeline import PredictionPipeline, Scored, Unreachable
from bigkpca.prediction.rows import as_table, match_keys
from bigkpca.preprocessing.columns import LEXICON, as_written
from bigkpca.preprocessing.normalizer import NormalizedRows
from bigkpca.preprocessing.paradigms import (
    CITATION,
    CONTEXT,
    UNFILLED,
    citations,
    is_form,
    lengthened,
    require_few_forms,
    roles,
)
from bigkpca.preprocessing.screening import Screening
from bigkpca.schema import PREDICTION, PROBABILITY, UNKNOWN, without_internal
from bigkpca.tasks.base import Predict


class _Screening(Screening):
    """Screens the forms of long or wide rows, and ignores the marks of empty cells."""

    def add(self, table: Table) -> None:
        long = lengthened(table, self._keys)
        super().add(replace(long, data=long.frame.with_columns(_only_forms(long.frame[self._keys.input]))))


@dataclass(frozen=True)
class ParadigmPipeline(PredictionPipeline):
    """A long table has a row for each form, and a wide one has a row for each lexeme."""

    def screening(self) -> Screening:
        keys = self.task.job.lexicon
        return _Screening(self.normalizer, keys, roles(keys), False)

    def with_context(self, tables: Iterable[Table]) -> Iterator[Table]:
        """Attach the known forms of each batch's lexemes. For that, a long table is first read to its end."""
        keys, columns = self.task.job.lexicon, list(self.task.inputs)
        if keys.cells:
            yield from tables
            return
        lexeme, tables = roles(keys)[0], list(tables)
        whole = concatenate([replace(table, data=table.frame[columns]) for table in tables])
        require_few_forms(whole, keys)
        for row in (whole.frame[lexeme] == "").arg_true()[:1]:
            raise whole.error(row, f'"{lexeme}" is empty, so the row belongs to no paradigm.')
        forms = self._supplied(whole).sort(lexeme, maintain_order=True)
        names = forms[lexeme]
        for table in tables:
            own = table.frame[lexeme].unique().sort()
            bounds = zip(names.search_sorted(own, "left"), names.search_sorted(own, "right"), strict=True)
            rows = np.concatenate([np.zeros(0, np.int64), *(np.arange(*pair) for pair in bounds)])
            yield replace(table, attachments={CONTEXT: forms[rows]})

    def _supplied(self, table: Table) -> pl.DataFrame:
        """List the known forms in a long table with their lines, citation forms first."""
        keys, (lexeme, cell, form) = self.task.job.lexicon, roles(self.task.job.lexicon)
        frame = table.frame.with_columns(pl.Series("#line", table.lines))
        cited = citations(frame, keys)
        if keys.citation == lexeme and not keys.cells:
            # A lexeme's name does not count as its citation form if some row asks for that form or gives it.
            asking = [
                name for name in frame[cell].unique() if self.normalizer.values[cell].match(name).value == keys.citation
            ]
            cited = cited.join(frame.filter(pl.col(cell).is_in(asking)), lexeme, how="anti", maintain_order="left")
        return pl.concat([cited.sort(form), frame.filter(is_form(frame[form])).sort(cell, form)])[
            lexeme, cell, form, "#line"
        ]

    def _read(self, table: Table) -> tuple[pl.DataFrame, pl.DataFrame, NormalizedRows]:
        """Return the batch as long rows, its lexemes' known forms, and both together as the model is to read them."""
        keys = self.task.job.lexicon
        if keys.cells:
            long = lengthened(table, keys)
            own = pl.Series(roles(keys)[0], np.arange(len(long)) // len(keys.cells)).cast(pl.String)
            cited = [long.frame[keys.citation].alias("#citation")] if keys.citation else []
            long = replace(long, data=long.frame.with_columns(own, *cited))
            forms = self._supplied(long)
        else:
            long, forms = table, table.attachments[CONTEXT] if table.attachments else self._supplied(table)
        rows = long.frame[list(roles(keys))]
        # A mark such as NA or a dash must not be read as a word.
        marked = rows.with_columns(rows[keys.input].replace(UNFILLED, [""] * len(UNFILLED)))
        marked = marked.with_columns(_only_forms(marked[keys.input]))
        frame = pl.concat([marked, forms.drop("#line")])
        frame = frame.with_columns(pl.int_range(pl.len()).ge(len(rows)).alias(CONTEXT))
        return rows, forms, self.read(Table(table.name, frame, np.concatenate([long.lines, forms["#line"]])))

    def predicted(self, table: Table, predict: Predict, top: int) -> pl.DataFrame:
        rows, forms, reading = self._read(table)
        lexeme, _, form = roles(self.task.job.lexicon)
        asked = rows[form].is_in(UNFILLED)
        new = predict(reading.frame, top).head(len(rows))
        models = rows.select(lexeme).join(forms.unique(lexeme, keep="first"), lexeme, "left", maintain_order="left")
        new = self.with_capitals(new, models.fill_null(""))
        given: dict[str, object] = {name: "" if kind == pl.String else 0.0 for name, kind in new.schema.items()}
        given |= {PREDICTION.name: rows[form], PROBABILITY.name: 1.0}
        new = new.select(
            pl.when(asked).then(name).otherwise(pl.lit(value)).alias(name) for name, value in given.items()
        )
        return self._beside(table, new, reading)

    def scored(self, table: Table, score: Callable[[pl.DataFrame], pl.DataFrame]) -> Scored:
        rows, _, reading = self._read(table)
        new, lines = score(reading.frame).head(len(rows)), np.repeat(table.lines, len(self.task.job.lexicon.cells) or 1)
        return self._beside(table, without_internal(new), reading), Unreachable.of(new, lines)

    def _beside(self, table: Table, new: pl.DataFrame, reading: NormalizedRows) -> pl.DataFrame:
        """Put the results beside the user's rows. A row to be filled lists the unknown symbols of its whole lexeme."""
        keys, lexeme = self.task.job.lexicon, roles(self.task.job.lexicon)[0]
        found = reading.frame.select(lexeme=lexeme, context=CONTEXT, form=keys.input, unknown=reading.unknown())
        shared = (
            found.filter("context", pl.col("unknown") != "")
            .group_by("lexeme")
            .agg(shared=pl.col("unknown").sort().str.join(" "))
        )
        found = found.head(len(new)).join(shared, "lexeme", "left", maintain_order="left")
        unknown = pl.concat_str(pl.when(form="").then("shared"), "unknown", separator=" ", ignore_nulls=True)
        if keys.cells:
            count = len(keys.cells)
            pieces = [new[at::count].select(pl.all().name.prefix(f"{cell}_")) for at, cell in enumerate(keys.cells)]
            new = pl.DataFrame([column for piece in pieces for column in piece])
            found = found.group_by("lexeme", maintain_order=True).agg(
                pl.first("shared"), pl.col("unknown").str.join(" "), form=pl.lit("")
            )
        texts = found.select(unknown.str.extract_all(r"\S+").list.unique(maintain_order=True).list.join(" "))
        return beside(table.frame, new.with_columns(UNKNOWN.of(texts.to_series())))

    def explained(self, name: str, given: Mapping[str, str], predictor: Callable[[], Predict]) -> Explanation:
        """Explain one form. `given` names its cell under the column of cells, and known forms under their cells."""
        keys, (lexeme, cell, _) = self.task.job.lexicon, roles(self.task.job.lexicon)
        known = match_keys(given, [cell])
        if not (wanted := known.pop(cell, "")):
            raise UserError(f"Name the cell to explain as {cell}=CELL, and any known forms as CELL=FORM.")
        rows = as_table([(name, *pair) for pair in known.items()], roles(keys)).frame
        if not known:
            stored = as_written(self.store.read_table(LEXICON)).drop(CITATION, strict=False)
            stored = stored.filter(pl.col(lexeme) == name)
            if keys.citation != lexeme:
                stored = pl.concat([citations(stored, keys), stored])
            rows = stored[list(roles(keys))]
        if keys.citation == lexeme and wanted != lexeme:
            rows = pl.concat([as_table([(name, lexeme, name)], roles(keys)).frame, rows])
        if rows.is_empty():
            raise UserError(f'The lexicon has no lexeme "{name}". Give some of its forms as CELL=FORM.')
        rows = pl.concat([rows, as_table([(name, wanted, "")], roles(keys)).frame])
        found = self.task.explain(self.store, self.read(Table("forms", rows, np.arange(1, len(rows) + 1))).frame)
        with_case_folded = [found.answer, *found.exemplars["supports"]]
        forms = self.forms_with_capitals(with_case_folded, rows[[0] * len(with_case_folded)])
        return replace(found, answer=forms[0], exemplars=found.exemplars.with_columns(supports=forms[1:]))


def _only_forms(cells: pl.Series) -> pl.Series:
    return cells.zip_with(is_form(cells), pl.Series([""]))
