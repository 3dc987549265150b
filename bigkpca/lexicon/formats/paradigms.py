"""Inflected forms by lemma: UniMorph, SIGMORPHON and Paralex."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.delimited import read_delimited, read_headerless
from bigkpca.lexicon.formats.rows import refuse_rows, skipped, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table, concatenate
from bigkpca.lexicon.text import LINE, open_text

_FEATURES = r'^"?([A-Z0-9.+/{}_-]+([;(].*|"?)|\w+=.*)$'
_NOT_FORMS = ["#DEF#", "#MISSING#"]


def read_unimorph(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Releases differ in whether the form or the features come second, so the cells decide."""
    rows, notes = read_headerless(source, ["lemma", "2", "3", "4"])
    advice = "a UniMorph line is a lemma, a form and features such as N;PL, with tabs between them."
    refuse_rows(source.path, rows, pl.col("4") != "", advice)
    if rows.height and rows["lemma"][0].lower() == "lemma" and "form" in (rows["2"][0].lower(), rows["3"][0].lower()):
        rows = rows[1:]
    # A form in capitals looks like a single feature, so a list of features counts for more.
    score = {i: sum(int(rows[i].str.contains(sign).sum()) for sign in (_FEATURES, "[;=]")) for i in "23"}
    form, features = sorted(score, key=score.__getitem__)
    if score[features] < rows.height / 2:
        raise UserError(f"{source.path}: no column holds features: {advice}")
    swapped = (pl.col(features) == "") | (pl.col(form).str.contains(";") & ~pl.col(features).str.contains(_FEATURES))
    refuse_rows(source.path, rows, swapped, f"the features belong in column {features}, as on the other lines.")
    yield to_table(
        source.path, rows.select(LINE, "lemma", form=form, features=pl.col(features).str.strip_chars('"')), notes
    )


def read_paralex(source: Source, wanted: Wanted) -> Iterator[Table]:
    """The forms table, given the data set's folder, its package file or the table itself."""
    columns = Wanted(["lexeme", "cell"], ["phon_form", "orth_form"])
    parts = [block for path in _form_files(source) for block in read_delimited(replace(source, path=path), columns)]
    if any(part.frame.columns != parts[0].frame.columns for part in parts):
        raise UserError(f"{source.path}: the files of the forms table have different headers. Make them alike.")
    table = concatenate(parts)
    forms = [name for name in columns.optional if name in table.frame.columns]
    if not forms:
        raise UserError(f"{table.name}: a Paralex forms table needs the column phon_form or orth_form.")
    frame = table.frame.with_columns(pl.col(forms).replace(_NOT_FORMS, [""] * len(_NOT_FORMS)))
    # A job that names one kind of form has no use for a row that has only the other.
    needed = [name for name in forms if name in wanted] or forms
    present = frame.select(pl.any_horizontal(pl.col(needed) != "")).to_series()
    notes = skipped(table.name, int((~present).sum()), "whose form is defective or missing")
    yield replace(table, frame=frame, notes=tuple(notes)).take(present)


def _form_files(source: Source) -> list[Path]:
    path = source.path
    if path.is_dir():
        packages = sorted(path.glob("*package.json"))
        if len(packages) != 1:
            raise UserError(f"{path}: expected one *.package.json, found {len(packages)}. Give that file's path.")
        path = packages[0]
    elif source.suffix != ".json":
        return [path]
    with open_text(replace(source, path=path)) as stream:
        text = stream.read()
    try:
        names = {entry["name"]: entry for entry in json.loads(text)["resources"]}["forms"]["path"]
        files = [Path(name) for name in ([names] if isinstance(names, str) else names)]
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: this is not JSON ({error.msg}).") from None
    except (KeyError, TypeError):
        files = []
    if not files or any(file.anchor or ".." in file.parts for file in files):
        raise UserError(f'{path}: a Paralex package needs a resource "forms" whose path lies inside its folder.')
    return [path.parent / file for file in files]
