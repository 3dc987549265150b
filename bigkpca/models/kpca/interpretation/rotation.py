"""A run's components, rotated to be easier to read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.solvers import rotations
from bigkpca.engine.stages.tall import column_groups, row_blocks
from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.table import Table, beside
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.interpretation.loadings import Features, LabelFeatures, class_loadings
from bigkpca.models.kpca.interpretation.neighbours import leading
from bigkpca.models.kpca.interpretation.overview import driving_features
from bigkpca.models.kpca.interpretation.presence import without_pieces
from bigkpca.preprocessing.columns import numbered, users_columns

_DEFAULT_VARIMAX_COMPONENTS, _MAX_VARIMAX_COMPONENTS = 10, 100
_SUMMARISED_FACTORS = 10
_NOISE = 1e-5
_FACTOR = "factor"


@dataclass(frozen=True)
class Rotation:
    """`matrix` (n_components, n_factors) has orthonormal columns. Any word's coordinates times it are its factors."""

    space: Space
    matrix: np.ndarray
    class_loadings: pl.DataFrame | None = None
    typed: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.clone
    """Gives the lexicon's numbers their types."""

    def __repr__(self) -> str:
        return "<Rotation of {} components to {} factors>".format(*self.matrix.shape)

    @property
    def loadings(self) -> pl.DataFrame:
        """A row for each feature or class, and a column for each factor."""
        return pl.concat(self.loading_pieces())

    @property
    def features(self) -> pl.DataFrame:
        """A row for each feature, and a column for each factor."""
        return pl.concat(self.feature_pieces())

    @property
    def coordinates(self) -> pl.DataFrame:
        """The lexicon's columns, and then a column for each factor."""
        return self.typed(pl.concat(self.coordinate_pieces()))

    def summary(self) -> list[str]:
        """Describe each of the first factors by the features at its two ends."""
        features = LabelFeatures(self.space)
        loadings = features.along(self.matrix[:, :_SUMMARISED_FACTORS])
        ends = [", ".join(without_pieces(end)[:8]) or "none" for end in driving_features(features, loadings, 16)]
        pairs = enumerate(zip(ends[::2], ends[1::2], strict=True), 1)
        return [f"{_FACTOR}{number} rises with: {high}. It falls with: {low}." for number, (high, low) in pairs]

    def loading_pieces(self) -> Iterable[pl.DataFrame]:
        return self.feature_pieces() if self.class_loadings is None else [self.class_loadings]

    def feature_pieces(self) -> Iterator[pl.DataFrame]:
        features = Features(self.space)
        return features.table(features.along(self.matrix), _FACTOR)

    def coordinate_pieces(self) -> Iterator[pl.DataFrame]:
        store, name = self.space.store, self.space.name
        words = users_columns(store.read_table(self.space.gram.rows.table))
        for rows, values in row_blocks(store, f"{name}/coordinates", slice(len(self.matrix))):
            yield beside(words[rows], numbered((values @ self.matrix).astype(values.dtype), _FACTOR))


def rotate(space: Space, towards: str | None = None, components: int | None = None, numeric: bool = False) -> Rotation:
    """Rotate the first `components` towards a column's classes, or its numbers if `numeric`, or else by VARIMAX."""
    if towards is not None:
        return _towards(space if components is None else leading(space, components), towards, numeric)
    if numeric:
        raise UserError("`numeric` describes the column to rotate towards, so name one.")
    space = leading(space, min(_DEFAULT_VARIMAX_COMPONENTS, len(space.values)) if components is None else components)
    if len(space.values) > _MAX_VARIMAX_COMPONENTS:
        raise UserError(f"VARIMAX takes up to {_MAX_VARIMAX_COMPONENTS} components, not {len(space.values):,}.")
    matrix = rotations.varimax(Features(space).loadings(slice(0, len(space.values))))
    return Rotation(space, matrix[:, np.argsort(-space.values @ matrix**2, kind="stable")])


def _towards(space: Space, column: str, numeric: bool) -> Rotation:
    lexicon = users_columns(space.store.read_table(space.gram.rows.table))
    if column not in lexicon.columns:
        advice = "A job keeps further columns if `keep` lists them."
        raise UserError(f'The run has no column "{column}". {suggest(column, lexicon.columns)} {advice}')
    if numeric:
        numbers = Table(f'the column "{column}"', lexicon, np.arange(1, len(lexicon) + 1)).numbers(column)
        if np.ptp(numbers) == 0:
            raise UserError(f'"{column}" is the same in every row, so there is nothing to rotate towards.')
        names = pl.Series([column])
        loadings = np.hstack([numbers[None] @ space.alpha(group) for group in column_groups(len(space.values))])
    else:
        names, loadings = class_loadings(space, lexicon[column])
    if not loadings.any():
        raise UserError(f'No component varies with "{column}", so there is nothing to rotate towards.')
    matrix = rotations.towards(loadings, _NOISE)
    table = numbered(loadings @ matrix, _FACTOR).insert_column(0, names.alias("class"))
    return Rotation(space, matrix, table)
