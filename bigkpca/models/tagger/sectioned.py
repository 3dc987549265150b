"""The tagger of a large lexicon, whose sections are trained in parts of their own and so on several workers."""

from dataclasses import asdict, dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.lexicon.words import take_runs
from bigkpca.models.base.sections import SectionedMethod
from bigkpca.models.tagger.features import Sites, features_per_site
from bigkpca.models.tagger.labels import LabelledWords, MarkWriter
from bigkpca.models.tagger.method import Tagger, read_inventory, write_inventory
from bigkpca.models.tagger.model import CLOSED_SCORE, SiteModel
from bigkpca.models.tagger.sections import N_VIEWS, Sections, buckets_of
from bigkpca.models.tagger.training import SectionOptimizer, TrainingSet, calibrate
from bigkpca.optim.quantization import quantized

_SECONDS_PER_ROW = 1e-6  # For reading the rows again when the sections are joined.


@dataclass(frozen=True, eq=False)
class _Division:
    """What all parts of one model work from. `owners` (n_open, n_views) has the sections of the `open_sites`."""

    training: TrainingSet
    writer: MarkWriter
    aside: np.ndarray
    sections: Sections
    open_sites: np.ndarray
    owners: np.ndarray


class SectionedTagger(Tagger, SectionedMethod):
    """`fit_section` trains the weights. After it, `fit` only calibrates them."""

    def section_cost(self) -> Cost:
        whole = super().fit_cost()
        # About half of all sites are open, and a section may have twice its share of those.
        slots = 4 * features_per_site(len(self.given)) * self.site_count / self.count
        memory = whole.memory - 6 * self.table_size * (1 - 1 / self.count) + slots
        return Cost(whole.seconds / self.count, memory, N_VIEWS * whole.disk / self.count)

    def fit_cost(self) -> Cost:
        return Cost(_SECONDS_PER_ROW * self.trial.training.count, 1e8 + 20 * self.site_count)

    def predict_cost(self) -> Cost:
        whole = super().predict_cost()
        return replace(whole, memory=whole.memory + (N_VIEWS - 1) * self.table_size)

    def fit_section(self, part: Part, number: int) -> None:
        """Train the sections of one number, a view at a time."""
        division = part.shared("division", self.trial.name, lambda: self._divided(part.store))
        for view, step in part.steps(N_VIEWS):
            sites, group = division.open_sites[division.owners[:, view] == number], self._group(number, view)
            optimizer = SectionOptimizer(division.training, self.keys, sites, self.count)
            fit = optimizer.fit(step, division.aside)
            (table, unit), duals = quantized(optimizer.solution.table), optimizer.solution.duals
            del optimizer
            held_out = np.array(fit.pop("judged"), np.float32).reshape(-1, table.shape[1])
            part.store.write_document(group, fit | {"unit": unit})
            part.store.write(f"{group}/table", table)
            part.store.write(f"{group}/held-out", held_out)
            if self.trial.training.fold is None:
                part.store.write(f"{group}/duals", duals.astype(np.float16))
        if number == 0:
            self._write_division(part.store, division)

    def _divided(self, store: Store) -> _Division:
        training, writer, aside = self.training_set(self.trial.training.stored_blocks(store))
        buckets = buckets_of(training.sites, training.open_sites)
        sections = Sections.balanced(buckets, self.count)
        return _Division(training, writer, aside, sections, np.flatnonzero(training.open_sites), sections.of(buckets))

    def _write_division(self, store: Store, division: _Division) -> None:
        name, rows = self.trial.name, np.flatnonzero(division.aside)
        write_inventory(store, name, division.training.inventory, joined=division.writer.joined)
        store.write(f"{name}/sites/owners", division.sections.owners)
        store.write(f"{name}/sites/held-out-rows", rows)
        store.write(f"{name}/sites/held-out-labels", division.training.marked.take(rows).label_ids)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        """Calibrate on the scores that the sections gave to the held-out words, and sum up how they converged."""
        store, name = part.store, self.trial.name
        inventory, rows = read_inventory(store, name), store.read(f"{name}/sites/held-out-rows")
        items = self.rows.of(lexicon[rows])
        marked = LabelledWords(items.words, inventory.labels, store.read(f"{name}/sites/held-out-labels"))
        held_out = TrainingSet(marked, self.given_keys(items), weights[rows], inventory)
        scores = self._gathered(store, "held-out", held_out.sites, held_out.open_sites).mean(axis=1)
        scores[~held_out.open_sites] = CLOSED_SCORE
        calibration = calibrate(held_out, lambda some: scores[take_runs(marked.firsts, some)[0]])
        fits = [store.document(group) for group in self._groups]
        outcome = {key: max(fit[key] for fit in fits) for key in ("ridge", "epochs", "residual")}
        outcome |= {"converged": all(fit["converged"] for fit in fits), "calibration": asdict(calibration)}
        store.write_document(f"{name}/fit", outcome | {"joined": store.document(f"{name}/sites")["joined"]})

    def read_model(self, store: Store) -> SiteModel:
        table = np.concatenate([store.read(f"{group}/table") for group in self._groups])
        units = tuple(store.document(group)["unit"] / N_VIEWS for group in self._groups)
        return SiteModel(read_inventory(store, self.trial.name), table, units, self._sections(store))

    def read_duals(self, store: Store, model: SiteModel, training: Sites) -> np.ndarray:
        return self._gathered(store, "duals", training, model.inventory.open_sites(training.words))

    def _gathered(self, store: Store, node: str, sites: Sites, is_open: np.ndarray) -> np.ndarray:
        """Join the sections' arrays `node`, with a row for each open site: (n_sites, n_views, n_outputs)."""
        owners, places = self._sections(store).of(buckets_of(sites, is_open)), np.flatnonzero(is_open)
        n_outputs = store.layout(f"{self._group(0, 0)}/table").shape[1]
        values = np.zeros((len(is_open), N_VIEWS, n_outputs), np.float32)
        for number, view in product(range(self.count), range(N_VIEWS)):
            values[places[owners[:, view] == number], view] = store.read(f"{self._group(number, view)}/{node}")
        return values

    def _sections(self, store: Store) -> Sections:
        return Sections(store.read(f"{self.trial.name}/sites/owners"), self.count)

    def _group(self, number: int, view: int) -> str:
        return f"{self.trial.name}/section-{number}-{view}"

    @property
    def _groups(self) -> list[str]:
        """The sections' groups, in the order of their hash tables in the model."""
        return [self._group(number, view) for number in range(self.count) for view in range(N_VIEWS)]
