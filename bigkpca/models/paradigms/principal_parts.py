"""The fewest cells that predict the rest of a paradigm, by a greedy search for each class of lexemes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.method import Models
from bigkpca.models.paradigms.predictability import MIN_SHARED, shared_lexemes

_FORMS, _MISTAKES = 3000, 400  # Those that judge a set, and those of its mistakes that choose its next cell.
_CANDIDATES, _FINALISTS, _MAX_CELLS, _MAX_CLASSES = 60, 3, 6, 12
_MIN_GAIN = 0.002


@dataclass(frozen=True)
class PrincipalParts:
    models: Models

    @property
    def _classes(self) -> list[int]:
        """Those with most forms, largest first."""
        classes, sizes = np.array(self.models.cells.classes), np.array(self.models.cells.sizes)
        return np.argsort(-np.bincount(classes[classes >= 0], sizes[classes >= 0]), kind="stable")[
            :_MAX_CLASSES
        ].tolist()

    def stage(self) -> Stage:
        cells, questions = self.models.cells, 0.0
        for number in self._classes:
            sizes = np.array(cells.sizes)[np.array(cells.classes) == number]
            forms = min(sizes.sum(), _FORMS)
            questions += 4 * min(len(sizes), _CANDIDATES) * min(forms / 4, _MISTAKES) + 6 * _FINALISTS * forms
        cost = Cost(questions * self.models.source_seconds, self.models.memory + 5e7)
        return Stage("principal", len(self._classes), self._store, cost)

    def _store(self, part: Part) -> None:
        analogy, classes = self.models.analogy(part), np.array(self.models.cells.classes)
        known, random = analogy.known, np.random.default_rng(0)
        own = classes == self._classes[part.index]
        testable = part.shared("testable", None, lambda: shared_lexemes(analogy) >= MIN_SHARED)
        forms = np.flatnonzero((own & testable.any(axis=1))[known.cells] & (np.diff(known.starts) > 1)[known.lexemes])
        forms = random.permutation(forms)[:_FORMS]
        lexemes, wanted = known.lexemes[forms], known.cells[forms]
        chosen, sets = list[int](), list[tuple[list[int], float, int]]()
        right, tested = np.zeros(len(forms), bool), np.ones(len(forms), bool)

        def with_each(cells: list[int], some: np.ndarray) -> dict[int, np.ndarray]:
            found = part.threads.map(lambda cell: _right(analogy, [*chosen, cell], lexemes[some], wanted[some]), cells)
            return dict(zip(cells, found, strict=True))

        # A form that a set cannot be tested on is no mistake, so gaps in the table do not call for further cells.
        while len(chosen) < _MAX_CELLS and not right[tested].all():
            wrong = np.flatnonzero(tested & ~right)[:_MISTAKES]
            promise = (analogy.index.reliability[wanted[wrong]] + (wanted[wrong, None] == np.arange(len(own)))).sum(
                axis=0
            )
            promise[chosen] = 0
            part.progress(len(chosen) / _MAX_CELLS)
            candidates = np.argsort(-promise, kind="stable")[: min(_CANDIDATES, np.count_nonzero(promise))].tolist()
            mended = with_each(candidates, wrong)
            tried = with_each(sorted(mended, key=lambda cell: -mended[cell].sum())[:_FINALISTS], np.arange(len(forms)))
            best = max(tried, key=lambda cell: tried[cell][tested].sum(), default=-1)
            if best < 0 or tried[best][tested].mean() < right[tested].mean() + _MIN_GAIN:
                break
            chosen, right = [*chosen, best], tried[best]
            # A later cell can make an earlier one needless.
            for cell in chosen[:-1]:
                fewer = [other for other in chosen if other != cell]
                if (found := _right(analogy, fewer, lexemes, wanted)).sum() >= right.sum():
                    chosen, right = fewer, found
            tested = _tested(analogy, testable, chosen, lexemes, wanted)
            sets = [entry for entry in sets if len(entry[0]) < len(chosen)]
            sets.append((chosen, float(right[tested].mean()), int(tested.sum())))
        names = self.models.cells.names
        rows = [(len(cells), " + ".join(names[cell] for cell in cells), *figures) for cells, *figures in sets]
        schema = {"size": pl.Int64, "cells": pl.String, "accuracy": pl.Float64, "forms": pl.Int64}
        table = pl.DataFrame(rows, schema, orient="row")
        part.store.write_table(f"principal/{part.index}", table)

    def table(self, store: Store) -> pl.DataFrame:
        tables = [
            store.read_table(f"principal/{part}").select(pl.lit(part + 1).alias("class"), pl.all())
            for part in range(len(self._classes))
        ]
        return pl.concat(tables, how="diagonal")


def _tested(
    analogy: Analogy, testable: np.ndarray, cells: list[int], lexemes: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Say whether each wanted form's lexeme has one of the `cells` that it is in or can be tested from."""
    given = np.array([analogy.known.firsts(lexemes, np.full(len(lexemes), cell)) >= 0 for cell in cells])
    return (given & testable[cells][:, wanted]).any(axis=0) | np.isin(wanted, cells)


def _right(analogy: Analogy, cells: list[int], lexemes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each wanted form is among its lexeme's `cells`, or follows from them."""
    known, numbers = analogy.known, np.arange(len(lexemes))
    given = np.concatenate([known.firsts(lexemes, np.full(len(lexemes), cell)) for cell in cells])
    asked = known.regrouped(given[given >= 0], np.tile(numbers, len(cells))[given >= 0], len(lexemes))
    found = analogy.shortlist(asked, np.column_stack([numbers, wanted, lexemes]))
    return known.are_in(found.best, lexemes, wanted)[:, 0] | np.isin(wanted, cells)
