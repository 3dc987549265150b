"""Measuring how well each cell predicts each other one, with each lexeme held out in turn."""

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part, Stage, on_request_part
from bigkpca.engine.store.arrays import Store
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import take_runs
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.optim.intervals import bounded_mean_interval, wilson_interval
from bigkpca.preprocessing.paradigms import citations, roles

MAX_TESTS = 10_000_000
"""A table that needs more tests than this is computed on a sample of lexemes."""
STORED_TESTS = 50_000
"""A run makes about this many tests. If the table needs more, these only serve the summary."""
_MIN_LEXEMES = 20
_TESTS_PER_BATCH = 16_384
MIN_SHARED = 2
"""A pair of cells can be tested if this many lexemes have both: one to hold out, and one to learn from."""


class Predictability:
    """A small table is stored by the run. A large one is computed on request, so that the run does not wait for it."""

    def __init__(self, plan: Plan, models: ParadigmModels) -> None:
        self.models = models
        stored = plan.fact("pairs", self._layout)
        self._parts, self._stored = stored["parts"], stored["whole"]

    def _layout(self, lexicon: Table) -> dict[str, int]:
        keys, (lexeme, cell, _) = self.models.keys, roles(self.models.keys)
        forms = pl.concat([lexicon.frame, citations(lexicon.frame, keys)])
        sizes = forms.group_by(lexeme).agg(pl.col(cell).n_unique())[cell].to_numpy().astype(np.int64)
        return {"parts": 1, "whole": bool(sizes @ (sizes - 1) <= STORED_TESTS)}

    def stage(self) -> Stage:
        tests = min(STORED_TESTS, self.models.sizes.forms**2 / self.models.sizes.lexemes)
        cost = Cost(tests * self.models.seconds_per_source, self.models.memory + 5e7, 40 * tests)
        return Stage("pairs", self._parts, self._store, cost)

    def _store(self, part: Part) -> None:
        tests = PairTests(self.models.analogy(part))
        table = self._computed(tests, part, self._parts) if self._stored else tests.table(*tests.at_random())
        part.store.write_table(f"pairs/{part.index}", table)

    def _computed(self, tests: "PairTests", part: Part, parts: int = 1) -> pl.DataFrame:
        cells, tables = range(part.index, len(self.models.cells.names), parts), []
        for table in part.threads.map(lambda cell: tests.table(*tests.from_cell(cell)), cells):
            tables.append(table)
            part.progress(len(tables) / len(cells))
        listed = self._pairs(cells).join(pl.concat(tables), ["known", "wanted"], "full", coalesce=True)
        return listed.sort("known", "wanted").with_columns(pl.col("lexemes").fill_null(0))

    def _pairs(self, known: range) -> pl.DataFrame:
        """List the pairs that could be in one paradigm, whether or not any lexeme has both cells."""
        cells, classes = self.models.cells, np.array(self.models.cells.classes)
        possible = cells.related & ((classes[:, None] == classes) | (classes[:, None] < 0) | (classes < 0))
        np.fill_diagonal(possible, False)
        rows, wanted = np.nonzero(possible[known])
        return pl.DataFrame({"known": np.array(known)[rows], "wanted": wanted}).cast(pl.Int32)

    def _read(self, store: Store) -> pl.DataFrame:
        parts = [store.read_table(f"pairs/{part}") for part in range(self._parts)]
        return pl.concat(parts, how="diagonal_relaxed").fill_nan(None).sort("known", "wanted")

    def table(self, store: Store) -> pl.DataFrame:
        """Give the export, in which a pair that cannot be tested has 0 `lexemes` and no figures."""
        if self._stored:
            table = self._read(store)
        else:
            part = on_request_part(store)
            table = self._computed(PairTests(self.models.analogy(part)), part)
        names = pl.Series(self.models.cells.names)
        low, high = wilson_interval(table["accuracy"].to_numpy(), table["lexemes"].to_numpy().clip(1))
        return table.select(
            names.gather(table["known"]).alias("known"),
            names.gather(table["wanted"]).alias("wanted"),
            "accuracy",
            "entropy",
            "lexemes",
            pl.Series("accuracy_low", low, nan_to_null=True),
            pl.Series("accuracy_high", high, nan_to_null=True),
            pl.col("^entropy_(low|high)$"),
        )

    def summary(self, store: Store) -> str:
        """Give the means over the pairs that were tested."""
        pairs = self._read(store)
        tested = pairs.drop_nulls("accuracy")
        if tested.is_empty():
            return "No pair of cells can be tested for predictability, since no two lexemes have the same pair."
        accuracy, entropy = (tested[name].to_numpy().mean() for name in ("accuracy", "entropy"))
        if not self._stored:
            figures = f"about {accuracy:.1%} accuracy and {entropy:.2f} bits"
            return f"One cell predicts another with {figures}, in {tested['lexemes'].sum():,} random tests."
        line = f"One cell predicts another with {accuracy:.2%} accuracy and {entropy:.2f} bits"
        untested = f" Too few lexemes have both cells to test the other {len(pairs) - len(tested):,}."
        return f"{line}, over {len(tested):,} pairs.{untested if len(tested) < len(pairs) else ''}"


def shared_lexemes(analogy: Analogy) -> np.ndarray:
    """Count the lexemes that have both of two different cells of one paradigm, (n_cells, n_cells)."""
    from scipy.sparse import csr_array

    forms, related = analogy.exemplars, analogy.index.reliability > 0
    shape = len(forms.starts) - 1, len(related)
    filled = csr_array((np.ones(len(forms.cells), np.int32), (forms.lexemes, forms.cells)), shape).sign()
    return (filled.T @ filled).toarray() * related


class PairTests:
    """A test predicts one slot from another of the same lexeme, which is held out of the exemplars.

    A slot is a filled cell of a lexeme, with all its variants. Threads may share this object.
    """

    def __init__(self, analogy: Analogy) -> None:
        exemplars = analogy.exemplars
        self.analogy, self.shared = analogy, shared_lexemes(analogy)
        firsts = np.flatnonzero(np.diff(exemplars.lexemes, prepend=-1) | np.diff(exemplars.cells, prepend=-1))
        self.cells, self.lexemes = exemplars.cells[firsts], exemplars.lexemes[firsts]
        self.form_starts = np.append(firsts, len(exemplars.cells))
        """The forms of slot i begin at `form_starts[i]`."""
        self.slot_starts = np.searchsorted(firsts, exemplars.starts)
        """The slots of lexeme j begin at `slot_starts[j]`."""
        self.ranks = np.random.default_rng(0).permutation(len(exemplars.starts) - 1)
        """One random order of the lexemes serves all pairs, so that a sample does not set any cell apart."""
        counts = self.shared[self.shared >= MIN_SHARED]
        self.limit = len(self.ranks) if counts.sum() <= MAX_TESTS else max(MAX_TESTS // len(counts), _MIN_LEXEMES)
        """The greatest number of lexemes that a pair is tested on."""

    def from_cell(self, cell: int) -> tuple[np.ndarray, np.ndarray]:
        """Choose the known and wanted slots for all pairs with this known cell, each on its first lexemes."""
        sources = np.flatnonzero(self.cells == cell)
        sources = sources[np.argsort(self.ranks[self.lexemes[sources]])]
        targets, offsets = take_runs(self.slot_starts, self.lexemes[sources])
        sources = np.repeat(sources, np.diff(offsets))
        first = pl.DataFrame({"cell": self.cells[targets]}).select(pl.int_range(pl.len()).over("cell") < self.limit)
        kept = first.to_series().to_numpy()
        return sources[kept], targets[kept]

    def at_random(self) -> tuple[np.ndarray, np.ndarray]:
        """Choose distinct pairs of known and wanted slots from the whole lexicon, which estimates the table's mean."""
        random, sizes = np.random.default_rng(0), np.diff(self.slot_starts)
        lexemes = random.choice(len(sizes), STORED_TESTS, p=sizes**2 / (sizes @ sizes))
        slots = self.slot_starts[lexemes] + random.integers(sizes[lexemes], size=(2, len(lexemes)))
        sources, targets = np.unique(slots, axis=1)
        return sources, targets

    def table(self, sources: np.ndarray, targets: np.ndarray) -> pl.DataFrame:
        """Make these tests, and give a row of figures for each pair of cells that they could test."""
        testable = self.shared[self.cells[sources], self.cells[targets]] >= MIN_SHARED
        sources, targets = sources[testable], targets[testable]
        right, probabilities = np.zeros(len(sources)), np.zeros(len(sources))
        for start in range(0, len(sources), _TESTS_PER_BATCH):
            batch = slice(start, start + _TESTS_PER_BATCH)
            right[batch], probabilities[batch] = self._answers(sources[batch], targets[batch])
        keys = np.ravel_multi_index((self.cells[sources], self.cells[targets]), self.shared.shape)
        keys, pairs, counts = np.unique(keys, return_inverse=True, return_counts=True)
        known, wanted = np.unravel_index(keys, self.shared.shape)
        # A change that no other lexeme shows is as surprising as one lexeme among all that have both cells.
        most_bits = np.log2(self.shared[known, wanted] + 1)
        bits = -np.log2(probabilities.clip(2 ** -most_bits[pairs], 1))
        # Polars would add in an order that depends on its threads.
        accuracy, entropy, squares = (np.bincount(pairs, value, len(keys)) / counts for value in (right, bits, bits**2))
        low, high = bounded_mean_interval(entropy, squares, counts, most_bits)
        cells = {"known": known.astype(np.int32), "wanted": wanted.astype(np.int32)}
        figures = {"accuracy": accuracy, "entropy": entropy, "lexemes": counts.astype(np.uint32)}
        return pl.DataFrame(cells | figures | {"entropy_low": low, "entropy_high": high})

    def _answers(self, sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Say whether each test's likeliest form is right, and what probability the right forms get."""
        exemplars, lexemes, wanted = self.analogy.exemplars, self.lexemes[targets], self.cells[targets]
        distinct, owners = np.unique(sources, return_inverse=True)
        forms, offsets = take_runs(self.form_starts, distinct)
        known = exemplars.regrouped(forms, np.repeat(np.arange(len(distinct)), np.diff(offsets)), len(distinct))
        found = self.analogy.shortlist(known, np.column_stack([owners, wanted, lexemes]))
        probabilities = (found.probabilities * exemplars.contain(found.hashes, lexemes, wanted)).sum(axis=1)
        return exemplars.contain(found.best, lexemes, wanted)[:, 0], probabilities
