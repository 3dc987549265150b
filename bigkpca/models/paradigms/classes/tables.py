"""Naming a run's inflection classes, and saying what sets each apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy

from bigkpca.engine.store.arrays import Export, Store
from bigkpca.lexicon.table import beside
from bigkpca.models.base.trials import MODEL
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.classes.system import ClassSystem
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.preprocessing.columns import LEXICON, as_written, identities
from bigkpca.preprocessing.paradigms import roles
from bigkpca.strings.top_k import top_k

_CHANGES_SHOWN, _MEMBERS_SHOWN = 3, 12
_OF_LEXEMES = pl.Schema({"microclass": int, "macroclass": int, "like": str, "known_cells": int, "candidates": int})
_OF_MICROCLASSES = pl.Schema({"microclass": int, "macroclass": int, "lexemes": int, "members": str, "changes": str})
_OF_MACROCLASSES = pl.Schema(
    {"macroclass": int, "lexemes": int, "microclasses": int, "like": str, "base": str, "changes": str}
)


@dataclass(frozen=True, eq=False)
class NamedClasses:
    """A system of classes with its lexemes' `names`. Its classes' numbers go on from those of any larger system."""

    system: ClassSystem
    names: pl.Series
    models: ParadigmModels
    first_microclass: int
    first_macroclass: int

    @cached_property
    def model_names(self) -> pl.Series:
        """The lexeme that each microclass is named after."""
        return self.names.gather(self.system.microclasses.models)

    def lexeme_table(self) -> pl.DataFrame:
        """List the `system.lexemes`."""
        system, labels = self.system, self.system.microclasses.labels
        numbers = labels + self.first_microclass, system.tree.macroclasses[labels] + self.first_macroclass
        columns = [*numbers, self.model_names.gather(labels), system.known, system.microclasses.candidates]
        return pl.DataFrame(dict(zip(_OF_LEXEMES, columns, strict=True)), _OF_LEXEMES)

    def macroclass_table(self) -> pl.DataFrame:
        sizes, rows = self.system.microclasses.sizes, []
        for number, members in enumerate(self._macroclasses):
            like, base = ", ".join(self.model_names.gather(members[:3])), self.models.cells.names[self.system.base]
            counts = int(sizes[members].sum()), len(members)
            changes = self._spelt(self._typical(number, members))
            rows.append((self.first_macroclass + number, *counts, like, base, changes))
        return pl.DataFrame(rows, _OF_MACROCLASSES, orient="row")

    def microclass_table(self) -> pl.DataFrame:
        """A macroclass's largest microclass shows its typical changes, and each other one where it departs from it."""
        classes, numbers, rows = self.system.microclasses, self._numbers, []
        lexemes = pl.DataFrame({"name": self.names, "label": classes.labels})
        lexemes = lexemes[np.argsort(~np.isin(np.arange(len(lexemes)), classes.models), kind="stable")]
        listed = lexemes.group_by("label").agg(pl.col("name").head(_MEMBERS_SHOWN).str.join(", ")).sort("label")["name"]
        sizes = classes.sizes.tolist()
        for number, members in enumerate(self._macroclasses):
            usual = numbers[members[0]]
            for label in members.tolist():
                departs = (numbers[label] != usual) & (numbers[label] >= 0) & (usual >= 0)
                entries = self._typical(number, members[:1]) if label == members[0] else classes.entries[label, departs]
                names = listed[label] + ", …" * (sizes[label] > _MEMBERS_SHOWN)
                own = self.first_microclass + label, self.first_macroclass + number
                rows.append((*own, sizes[label], names, self._spelt(entries)))
        return pl.DataFrame(rows, _OF_MICROCLASSES, orient="row")

    @cached_property
    def _macroclasses(self) -> list[np.ndarray]:
        """Each macroclass's microclasses, largest first."""
        labels = self.system.tree.macroclasses
        return [np.flatnonzero(labels == number) for number in range(labels.max() + 1)]

    @cached_property
    def _numbers(self) -> np.ndarray:
        """The number of each microclass's change in each cell, or -1."""
        return np.append(self.system.changes.numbers, -1)[self.system.microclasses.entries]

    def _typical(self, macroclass: int, microclasses: np.ndarray) -> np.ndarray:
        """Order some microclasses' entries by how much commoner they are in their macroclass than in any other."""
        entries = self.system.microclasses.entries[microclasses].ravel()
        entries = entries[entries >= 0]
        shares = self._shares[:, self.system.changes.numbers[entries]].toarray()
        elsewhere = np.delete(shares, macroclass, axis=0).max(axis=0, initial=0)
        return entries[top_k(shares[macroclass] - elsewhere, len(entries))]

    @cached_property
    def _shares(self) -> "scipy.sparse.csc_array":
        """The share of a macroclass's lexemes that have a change, among those with its cell, (n_macro, n_changes)."""
        changes = self.system.changes
        labels = self.system.tree.macroclasses[self.system.microclasses.labels[changes.lexemes]]
        places = labels * len(self.models.cells.names) + changes.cells
        return scipy.sparse.csc_array((1 / np.bincount(places)[places], (labels, changes.numbers)))

    def _spelt(self, entries: np.ndarray) -> str:
        """Spell the first few different changes, each with its cell and an example."""
        changes, join, texts = self.system.changes, self.models.spelling.join, dict[str, str]()
        firsts = np.unique(changes.numbers[entries], return_index=True)[1]
        for entry in entries[np.sort(firsts)]:
            change = " or ".join(f"{join(old)} → {join(new)}" for old, new in changes.patterns(entry))
            forms = ", ".join(join(changes.forms[form]) for form in range(*changes.variants[entry : entry + 2]))
            texts.setdefault(change, f"{self.models.cells.names[changes.cells[entry]]}: {change} ({forms})")
            if len(texts) == _CHANGES_SHOWN:
                break
        return " | ".join(texts.values())


@dataclass(frozen=True)
class InflectionClasses:
    """Classes are found on request, from the forms that the model of analogy has stored."""

    models: ParadigmModels

    def exports(self) -> dict[str, Export]:
        return {
            "classes": lambda store: [self._lexeme_table(store)],
            "microclasses": lambda store: [microclass_table(self.systems(store))],
            "macroclasses": lambda store: [macroclass_table(self.systems(store))],
        }

    def systems(self, store: Store) -> list[NamedClasses]:
        """Find the classes of each group of cells, such as verbs and nouns. The group with most lexemes comes first."""
        return self._systems(store, *self._read(store))

    def _read(self, store: Store) -> tuple[pl.Series, list[str]]:
        """Read each lexeme's name, and list the cells by which lexemes are cited, from the surest down."""
        keys, (lexeme, cell, form) = self.models.keys, roles(self.models.keys)
        lexicon = store.read_table(LEXICON)
        written = as_written(lexicon)
        names = written[lexeme].gather(np.unique(identities(lexicon, [lexeme]), return_index=True)[1])
        naming = lexicon[cell].filter(written[form] == written[lexeme]).value_counts(name="#count")
        naming = naming.filter(2 * pl.col("#count") > len(names)).sort("#count", cell, descending=True)
        return names, [*filter(None, [keys.citation]), *naming[cell][:1], *keys.cells]

    def _systems(self, store: Store, names: pl.Series, cited: list[str]) -> list[NamedClasses]:
        analogy, cells = Analogy.read(store, f"{MODEL}/analogy"), self.models.cells
        systems = (ClassSystem.of(analogy, cells, group, cited) for group in range(max(cells.classes) + 1))
        named, microclass, macroclass = [], 1, 1
        for system in sorted(filter(None, systems), key=lambda system: -len(system.lexemes)):
            named.append(NamedClasses(system, names.gather(system.lexemes), self.models, microclass, macroclass))
            microclass += len(system.tree.macroclasses)
            macroclass += int(system.tree.macroclasses.max()) + 1
        return named

    def _lexeme_table(self, store: Store) -> pl.DataFrame:
        """List every lexeme, once for each system that it is in. One that is in none has empty classes."""
        names, cited = self._read(store)
        systems = self._systems(store, names, cited)
        lexemes = np.concatenate([np.zeros(0, int), *(named.system.lexemes for named in systems)])
        lexemes = np.append(lexemes, unclassified := np.setdiff1d(np.arange(len(names)), lexemes))
        empty = pl.DataFrame(schema=_OF_LEXEMES).clear(len(unclassified))
        table = pl.concat([*(named.lexeme_table() for named in systems), empty])
        return beside(names.gather(lexemes).to_frame(), table)[np.argsort(lexemes, kind="stable")]


def microclass_table(systems: list[NamedClasses]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_OF_MICROCLASSES), *(named.microclass_table() for named in systems)])


def macroclass_table(systems: list[NamedClasses]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_OF_MACROCLASSES), *(named.macroclass_table() for named in systems)])
