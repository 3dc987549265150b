"""An LDL run's matrices, with their labels."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Export, Store
from bigkpca.models.base.trials import Training
from bigkpca.models.ldl.matrices import Matrices, ModelSpec
from bigkpca.models.ldl.meanings import read_dimensions
from bigkpca.models.ldl.model import Model
from bigkpca.models.ldl.training import LinearProduction, Mappings, ParadigmProduction
from bigkpca.models.ndl.incremental import history
from bigkpca.models.ndl.labels import StoredMatrix, labelled, row_slices
from bigkpca.models.ndl.mapping import Mapping
from bigkpca.preprocessing.columns import users_columns

Values = Callable[[Model, pl.DataFrame], np.ndarray]
Learnt = Mapping | LinearProduction | ParadigmProduction


def exports_of(spec: ModelSpec, training: Training) -> dict[str, Export]:
    mappings, keys, exports = Mappings(spec, training), spec.job.ldl, dict[str, Export]()
    weights: dict[str, tuple[Learnt | None, str]] = {
        "F": (mappings.comprehension, "cue"),
        "G": (mappings.production, "dimension"),
        "F_via": (mappings.triphones, "cue"),
        "G_kernel": (mappings.kernel_production or mappings.paradigms, "feature"),
    }
    for name, (mapping, label) in weights.items():
        if mapping:
            exports[name] = partial(_weights, mapping, label, False)
            if keys.history:
                exports[f"{name}_history"] = partial(_weights, mapping, label, True)
    if mappings.paradigms:
        exports["cells"] = partial(_cells, mappings.paradigms)
    by_word = partial(_by_word, spec, training)
    return exports | {
        "S": partial(by_word, _meanings, read_dimensions),
        "Shat": partial(by_word, Model.comprehend, read_dimensions),
        "C": partial(by_word, _cues, spec.cue_labels),
        "Chat": partial(
            by_word, lambda model, frame: model.predict_cues(frame, _meanings(model, frame)), spec.cue_labels
        ),
        "adjacency": lambda store: [_adjacency(Model(Matrices(spec, store), training))],
    }


def _weights(mapping: Learnt, label: str, snapshots: bool, store: Store) -> Iterator[pl.DataFrame]:
    rows, columns = mapping.labels(store)
    matrix = StoredMatrix(store, rows.alias(label), columns)
    return history(matrix, mapping.name) if snapshots else matrix.pieces(f"{mapping.name}/weights")


def _cells(paradigms: ParadigmProduction, store: Store) -> Iterator[pl.DataFrame]:
    cells = paradigms.labels(store)[0]
    return StoredMatrix(store, cells.alias("cell"), cells).pieces(f"{paradigms.name}/covariance")


def _by_word(
    spec: ModelSpec, training: Training, values: Values, labels: Callable[[Store], pl.Series], store: Store
) -> Iterator[pl.DataFrame]:
    model, columns = Model(Matrices(spec, store), training), labels(store)
    for rows in row_slices(spec.size, len(columns)):
        frame = model.lexicon.frame[rows]
        yield labelled(users_columns(frame), values(model, frame), columns)


def _meanings(model: Model, frame: pl.DataFrame) -> np.ndarray:
    return model.lexicon.meanings(frame).columns()


def _cues(model: Model, frame: pl.DataFrame) -> np.ndarray:
    return model.cues.rows(model.cues.of(model.lexicon.segmentation.items(frame))).dense().astype(np.int8)


def _adjacency(model: Model) -> pl.DataFrame:
    labels, offsets = model.lexicon.cues.labels(model.lexicon.segmentation.spelling), model.graph.offsets[:-1]
    before = np.repeat(np.arange(len(labels)), np.diff(offsets))
    return pl.DataFrame({"cue": labels.gather(before), "next": labels.gather(model.graph.following[: len(before)])})
