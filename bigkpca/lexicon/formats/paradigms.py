"""Inflected forms by lemma: UniMorph, SIGMORPHON and Paralex."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.delimited import read_delimited, read_headerless
from bigkpca.lexicon.formats.rows import selected, skipped, without
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table, concatenate
from bigkpca.lexicon.text import open_text

_FEATURES = r'^"?([A-Z0-9.+/{}_-]+([;(].*|"?)|\w+=.*)$'
_PARALEX = Wanted(["lexeme", "cell"], ["phon_form", "orth_form"])
_NOT_FORMS = ["#DEF#", "#MISSING#"]


def read_unimorph(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Read lemmas, forms and features. Releases differ in the order of the last two, so it is found from the cells."""
    table = read_headerless(source, ["lemma", "2", "3", "4"])
    advice = "a UniMorph line is a lemma, a form and features such as N;PL, with tabs between them."
    table = without(table, pl.col("4") != "", advice)
    if len(table) and (first := [cell.lower() for cell in table.frame.row(0)])[0] == "lemma" and "form" in first[1:]:
        table = table.take(slice(1, None))
    rows = table.frame
    # A form in capitals looks like a single feature, so a list of features counts for more.
    score = {i: sum(int(rows[i].str.contains(sign).sum()) for sign in (_FEATURES, "[;=]")) for i in "23"}
    form, features = sorted(score, key=score.__getitem__)
    if score[features] < rows.height / 2:
        raise UserError(f"{source.path}: no column holds features: {advice}")
    swapped = (pl.col(features) == "") | (pl.col(form).str.contains(";") & ~pl.col(features).str.contains(_FEATURES))
    table = without(table, swapped, f"the features belong in column {features}, as on the other lines.")
    yield selected(table, "lemma", form=form, features=pl.col(features).str.strip_chars('"'))


def read_paralex(source: Source, wanted: Wanted) -> Iterator[Table]:
    """The forms table, given the data set's folder, its package file or the table itself."""
    parts = [block for path in _form_files(source) for block in read_delimited(replace(source, path=path), _PARALEX)]
    if any(part.frame.columns != parts[0].frame.columns for part in parts):
        raise UserError(f"{source.path}: the files of the forms table have different headers. Make them alike.")
    table = concatenate(parts)
    forms = [name for name in _PARALEX.optional if name in table.frame.columns]
    if not forms:
        raise UserError(f"{table.name}: a Paralex forms table needs the column phon_form or orth_form.")
    frame = table.frame.with_columns(pl.col(forms).replace(_NOT_FORMS, [""] * len(_NOT_FORMS)))
    # A job that names one kind of form has no use for a row that has only the other.
    needed = [name for name in forms if name in Wanted(wanted.columns)] or forms
    present = frame.select(pl.any_horizontal(pl.col(needed) != "")).to_series()
    notes = skipped(table.name, int((~present).sum()), "whose form is defective or missing")
    yield replace(table, data=frame, notes=tuple(notes)).take(present)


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
        paths = {entry["name"]: entry.get("path", []) for entry in json.loads(text)["resources"]}
        files = {key: [Path(n) for n in ([names] if isinstance(names, str) else names)] for key, names in paths.items()}
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: this is not JSON ({error.msg}).") from None
    except (KeyError, TypeError):
        files = {}
    inside = {
        name: [path.parent / file for file in parts]
        for name, parts in files.items()
        if parts and not any(file.anchor or ".." in file.parts for file in parts)
    }
    if "forms" in files:
        found = [name for name in inside if name == "forms"]
    else:
        found = [name for name, parts in inside.items() if _holds_forms(replace(source, path=parts[0]))]
    if not found:
        raise UserError(
            f'{path}: a Paralex package needs a resource "forms", or another with the columns lexeme, cell and '
            "phon_form or orth_form, whose path lies inside its folder."
        )
    if len(found) > 1:
        raise UserError(f'{path}: {" and ".join(found)} all hold forms. Give one\'s file, with format = "paralex".')
    return inside[found[0]]


def _holds_forms(source: Source) -> bool:
    try:
        columns = next(read_delimited(source, _PARALEX)).frame.columns
    except UserError:
        return False
    return any(name in columns for name in _PARALEX.optional)
