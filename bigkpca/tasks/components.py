"""Tables of a run's principal components."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.gram.spec import Gram
from bigkpca.job.keys import ModelKeys
from bigkpca.model.inference import Space
from bigkpca.model.spectrum import Decomposition
from bigkpca.stages.stage import passing_part
from bigkpca.stages.tall import row_blocks
from bigkpca.store.arrays import Store
from bigkpca.tasks.intake import LEXICON, WEIGHT
from bigkpca.tasks.task import Export

SPECTRUM = "spectrum"
"""The group that holds the decomposition of the whole lexicon."""
_COMPONENTS_ON_REQUEST = 50
_OURS = re.compile(r"#[a-z][a-z0-9-]*")


def lexicon_weights(store: Store) -> np.ndarray:
    return store.read_table(LEXICON, columns=[WEIGHT])[WEIGHT].to_numpy()


def users_columns(frame: pl.DataFrame) -> pl.DataFrame:
    return frame[[column for column in frame.columns if not _OURS.fullmatch(column)]]


def beside(frame: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The new columns after the user's. They keep their names, so a column of the user's gives way on a clash."""
    taken, renamed = {*frame.columns, *new.columns}, {}
    for column in set(frame.columns) & set(new.columns):
        renamed[column] = next(name for n in range(1, len(taken) + 1) if (name := "input_" * n + column) not in taken)
    return frame.rename(renamed).hstack(new)


def numbered(values: np.ndarray, prefix: str = "pc") -> pl.DataFrame:
    return pl.DataFrame(values, schema=[f"{prefix}{number + 1}" for number in range(values.shape[1])], orient="row")


def without_tiles(gram: Gram, store: Store) -> Gram:
    """The same matrix on a route that is open now: `clean` may have dropped its tiles."""
    cleaned = gram.survey.route == "stored" and not store.has(gram.name)
    return replace(gram, survey=replace(gram.survey, route="streamed")) if cleaned else gram


def space_on_request(store: Store, gram: Gram) -> Space:
    part, gram, weights = passing_part(store), without_tiles(gram, store), lexicon_weights(store)
    Decomposition(SPECTRUM, gram, _COMPONENTS_ON_REQUEST, ModelKeys()).fit(part, weights)
    return Space(part.store, SPECTRUM, gram, weights)


def component_exports(space_of: Callable[[Store], Space]) -> dict[str, Export]:
    def eigenvalues(store: Store) -> Iterator[pl.DataFrame]:
        values = space_of(store).values
        yield pl.DataFrame({"component": np.arange(1, len(values) + 1), "eigenvalue": values})

    def coordinates(store: Store) -> Iterator[pl.DataFrame]:
        space = space_of(store)
        words = users_columns(store.read_table(space.gram.rows.table))
        for rows, values in row_blocks(space.store, f"{space.name}/coordinates", slice(len(space.values))):
            yield beside(words[rows], numbered(values))

    return {"eigenvalues": eigenvalues, "coordinates": coordinates}


def spectrum_summary(space: Space, asked: int | str | None) -> list[str]:
    values, solver = space.values, space.store.document(f"{space.name}/solver")
    lines = [f"Components: {len(values):,}, with eigenvalues from {values[0]:,.6g} to {values[-1]:,.6g}."]
    if solver["residual"]:
        lines.append(f"The solver took {solver['passes']} passes, to a relative residual of {solver['residual']:.1e}.")
    if isinstance(asked, int) and len(values) < asked:
        lines.append(f"The job asks for {asked:,} components, but the rank is {len(values):,}, so no more exist.")
    return lines
