"""The cells of a lexicon's paradigms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from bigkpca.job.keys import LexiconKeys
from bigkpca.models.edits.answers import closest_groups
from bigkpca.preprocessing.columns import identities
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.preprocessing.paradigms import citations, roles
from bigkpca.strings.tags import Notation


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell i is `names[i]`. It has `sizes[i]` lexemes and shares some with `partners[i]` other cells.

    Its base `bases[i]` is the cell that most of its lexemes have too, or -1. A class is a set of cells that shared
    lexemes connect, such as all cells of verbs. Cells of the class -1, such as the lemma, may be in any paradigm.
    """

    names: Sequence[str]
    sizes: Sequence[int]
    partners: Sequence[int]
    bases: Sequence[int]
    classes: Sequence[int]
    notation: Notation

    @staticmethod
    def survey(lexicon: pl.DataFrame, keys: LexiconKeys) -> dict[str, Any]:
        """Work out all fields but the notation. Only which cells are filled counts, so no tested form has a say."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        lexeme, cell, _ = roles(keys)
        notation = notations_of(keys)[cell]
        filled = pl.concat([lexicon, citations(lexicon, keys)]).select(lexeme, cell).unique()
        names, places = sorted(filled[cell].unique()), (identities(filled, [lexeme]), identities(filled, [cell]))
        table = csr_array((np.ones(len(filled), np.int32), places))
        shared = (table.T @ table).toarray() * _related(names, notation)
        sizes = shared.diagonal().copy()
        np.fill_diagonal(shared, 0)
        # Of equally common bases, the citation form is best, and then the cell with the fewest tags.
        order = np.lexsort(([len(notation.tags(name)) for name in names], np.array(names) != keys.citation, -sizes))
        bases = np.where(shared.any(axis=1), order[shared[:, order].argmax(axis=1)], -1)
        tagged = np.array([bool(notation.part_of_speech(name)) for name in names])
        own = np.flatnonzero(tagged if tagged.mean() > 0.5 else np.array(names) != keys.citation)
        classes = np.full(len(names), -1)
        classes[own] = connected_components(csr_array(shared[np.ix_(own, own)]))[1]
        numbers = {"sizes": sizes, "partners": (shared > 0).sum(axis=1), "bases": bases, "classes": classes}
        return {"names": names} | {field: values.tolist() for field, values in numbers.items()}

    @cached_property
    def related(self) -> np.ndarray:
        """Whether the tags allow two cells in one paradigm, (n_cells, n_cells). A noun and a verb may share a name."""
        return _related(self.names, self.notation)

    def numbers(self, names: pl.Series) -> np.ndarray:
        """Return the number of each named cell, or -1 if the lexicon lacks it."""
        return names.replace_strict(self.names, range(len(self.names)), default=-1, return_dtype=pl.Int64).to_numpy()

    def closest(self, names: Sequence[str], among: np.ndarray) -> np.ndarray:
        """For each name, find the cell of `among` that shares most tags with it, or -1 if none shares any."""
        return np.append(among, -1)[closest_groups(list(names), [self.names[cell] for cell in among], [self.notation])]


def _related(names: Sequence[str], notation: Notation) -> np.ndarray:
    tags = np.array([notation.part_of_speech(name) for name in names])
    return (tags[:, None] == tags) | (tags[:, None] == "") | (tags == "")


def listed_forms(lexicon: pl.DataFrame, keys: LexiconKeys, cells: Cells, used: np.ndarray) -> pl.DataFrame:
    """List the distinct forms of the rows `used` (n_rows,), with their citation forms, in the order of `Forms`.

    The columns are `form`, and the numbers of the `lexeme`, the `cell` and the first `row`.
    """
    lexeme, cell, form = roles(keys)
    rows = lexicon.with_columns(pl.Series("#lexeme", identities(lexicon, [lexeme]))).with_row_index("#row")
    rows = rows.filter(used)
    rows = pl.concat([rows, citations(rows, keys)])
    return sorted_forms(rows.select(lexeme="#lexeme", cell=cells.numbers(rows[cell]), form=form, row="#row"))


def with_bases(forms: pl.DataFrame, cells: Cells) -> pl.DataFrame:
    """Give the `listed_forms` their lexemes' first form in the base cell, as `base`, `base_cell` and `base_row`.

    A form is left out if its lexeme lacks that cell.
    """
    bases = forms.select("lexeme", base_cell="cell", base="form", base_row="row")
    bases = bases.unique(["lexeme", "base_cell"], keep="first")
    forms = forms.with_columns(base_cell=np.array(cells.bases)[forms["cell"].to_numpy()])
    return forms.join(bases, ["lexeme", "base_cell"], maintain_order="left")


def sorted_forms(forms: pl.DataFrame) -> pl.DataFrame:
    columns = ["lexeme", "cell", "form"]
    return forms.unique(columns, keep="first", maintain_order=True).sort(columns)
