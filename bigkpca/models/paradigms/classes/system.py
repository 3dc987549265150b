"""Finding the inflection classes of one group of cells, such as all cells of verbs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex

from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.cells import Cells
from bigkpca.models.paradigms.classes.changes import Changes
from bigkpca.models.paradigms.classes.differences import Differences
from bigkpca.models.paradigms.classes.macroclasses import Tree
from bigkpca.models.paradigms.classes.microclasses import Microclasses
from bigkpca.models.paradigms.forms import Forms

_BASE_COVERAGE = 0.8
"""A base cell needs this share of the lexemes that the commonest cell has."""


@dataclass(frozen=True, eq=False)
class ClassSystem:
    """The classes of the `lexemes`, whose changes start from the cell `base`. Each has `known` cells filled.

    Macroclasses are numbered from the largest down, and microclasses by macroclass and then by size.
    """

    base: int
    lexemes: np.ndarray
    known: np.ndarray
    changes: Changes
    microclasses: Microclasses
    differences: Differences
    tree: Tree

    @classmethod
    def of(cls, analogy: Analogy, cells: Cells, group: int, cited: Sequence[str]) -> "ClassSystem | None":
        """Classify the lexemes that have a cell of the `group`. Return None if none has two forms to compare.

        `cited` names the cells that are preferred as the base.
        """
        forms, groups = analogy.exemplars, np.array(cells.classes)
        members = np.unique(forms.lexemes[groups[forms.cells] == group])
        rows = np.flatnonzero(np.isin(groups, (group, -1))[forms.cells] & np.isin(forms.lexemes, members))
        return cls._of_forms(analogy, cells, rows, cited)

    @classmethod
    def _of_forms(cls, analogy: Analogy, cells: Cells, rows: np.ndarray, cited: Sequence[str]) -> "ClassSystem | None":
        forms, n_cells = analogy.exemplars, len(cells.names)
        members = np.unique(forms.lexemes[rows])
        if len(rows) == len(members):
            return None
        base = _base_cell(forms, rows, cells, cited)
        lexemes, own, bases = _base_forms(analogy, rows, members, base)
        rows = rows[np.isin(forms.lexemes[rows], lexemes)]
        owners = np.searchsorted(lexemes, forms.lexemes[rows])
        known = np.bincount(np.unique(owners * n_cells + forms.cells[rows]) // n_cells)
        if not (derived := rows != own[owners]).any():
            return None
        words = Words(forms.symbols, forms.offsets, analogy.alphabet).take(rows[derived])
        changes = Changes.of(bases, words, owners[derived], forms.cells[rows[derived]])
        classes = Microclasses.of(changes, n_cells)
        if (blank := classes.entries.max(axis=1)[classes.labels] < 0).any():
            # These lexemes have only their base, and no class could inflect it. That is too little to make a class.
            return cls._of_forms(analogy, cells, rows[~blank[owners]], cited)
        differences = Differences.of(changes, classes)
        return cls(base, lexemes, known, changes, classes, differences, Tree.of(differences, classes.sizes))._sorted()

    def _sorted(self) -> "ClassSystem":
        sizes, labels, differences = self.microclasses.sizes, self.tree.macroclasses, self.differences
        labels = np.argsort(np.argsort(-np.bincount(labels, sizes), kind="stable"))[labels]
        order = np.lexsort((-sizes, labels))
        return replace(
            self,
            microclasses=self.microclasses.reordered(order),
            differences=replace(differences, matrix=differences.matrix[order], filled=differences.filled[order]),
            tree=replace(self.tree, leaves=np.argsort(order)[self.tree.leaves], macroclasses=labels[order]),
        )


def _base_cell(forms: Forms, rows: np.ndarray, cells: Cells, cited: Sequence[str]) -> int:
    """Among the common cells, choose one of the `cited`, or else that with the fewest tags and shortest forms."""
    sizes = np.bincount(forms.cells[rows])
    lengths = np.bincount(forms.cells[rows], np.diff(forms.offsets)[rows]) / np.maximum(sizes, 1)

    def rank(cell: int) -> tuple[int, int, float]:
        name = cells.names[cell]
        return [*cited, name].index(name), len(regex.findall(r"\w+", name)), lengths[cell]

    return min(np.flatnonzero(sizes >= _BASE_COVERAGE * sizes.max()).tolist(), key=rank)


def _base_forms(
    analogy: Analogy, rows: np.ndarray, members: np.ndarray, base: int
) -> tuple[np.ndarray, np.ndarray, Words]:
    """Find the members' base forms. Where one is missing, analogy predicts it from the member's forms among `rows`.

    The result is the members that have a base now, each one's number among the exemplars or -1, and its symbols.
    """
    forms = analogy.exemplars
    own = forms.firsts(members, np.full(len(members), base))
    found = Words(forms.symbols, forms.offsets, analogy.alphabet).take(own[own >= 0])
    places = np.flatnonzero(own >= 0)
    if len(missing := np.flatnonzero(own < 0)):
        known = forms.regrouped(rows, forms.lexemes[rows], len(forms.starts) - 1)
        asked = members[missing]
        shortlist = analogy.shortlist(known, np.column_stack([asked, np.full(len(asked), base), asked]))
        answered = np.flatnonzero(shortlist.probabilities.max(axis=1) > 0)
        origins = shortlist.origins[answered, shortlist.probabilities[answered].argmax(axis=1)]
        predicted = analogy.spell(known, analogy.alphabet, origins)
        offsets = offsets_of(np.append(found.lengths, predicted.lengths))
        found = Words(np.append(found.symbols, predicted.symbols), offsets, analogy.alphabet)
        places = np.append(places, missing[answered])
    return members[np.sort(places)], own[np.sort(places)], found.take(np.argsort(places))
