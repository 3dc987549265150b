"""Testing a model's comprehension and production on some of the lexicon's rows."""

from functools import partial

import numpy as np
import polars as pl

from bigkpca.evaluation.discriminative import Results
from bigkpca.gram import costs
from bigkpca.intake.columns import LEXICON, beside, users_columns
from bigkpca.learning.discriminative.training import Training
from bigkpca.stages.stage import Cost, Part, Stage
from bigkpca.store.arrays import Store
from bigkpca.tasks.ldl import model, nearest
from bigkpca.tasks.ldl.lexicon import Design, Lexicon
from bigkpca.tasks.ldl.model import Model

SCORES = ["comprehension", "production"]
"""The columns that hold the rank of the first right answer among the `top`, or 0."""


def evaluation_stage(design: Design, training: Training) -> Stage:
    size, width, keys = design.size, design.dimensions, design.job.ldl
    features = design.forms.functions
    memory = design.cue_memory + design.vector_memory + 4 * width * (size + 2 * features + 3 * design.cues)
    memory += 16 * min(nearest.CELLS, size**2) + 48 * model.CELLS
    seconds = training.sampled * (size * (2 * width / costs.FLOPS + 4e-9) + 1e-5 * keys.beam) + 2e-8 * size * width
    if design.meanings and design.meanings.by_feature:
        memory += 8 * design.meanings.survey.features * design.cues
    if keys.paths == "learn":
        memory += 8 * design.cues**2 + 400 * design.entries
        seconds += design.cues**2 * (design.cues + 8 * training.sampled) / costs.FLOPS
    return Stage(
        training.stage("evaluate"), training.parts, partial(_evaluate, design, training), Cost(seconds, memory)
    )


def _prepared(design: Design, training: Training, store: Store) -> Model:
    trained = Model(Lexicon(design, store), training)
    trained.prepare()
    _answers(trained, np.arange(1))
    return trained


def _evaluate(design: Design, training: Training, part: Part) -> None:
    trained = part.shared("model", training.group, partial(_prepared, design, training, part.store))
    rows = training.test_rows(trained.lexicon.frame, part.index)
    training.write_answers(part.store, part.index, _answers(trained, rows))


def _answers(trained: Model, rows: np.ndarray) -> pl.DataFrame:
    """All rows' meanings compete in comprehension. In production, any form of the same meaning is right."""
    lexicon, keys, frame = trained.lexicon, trained.lexicon.keys, trained.lexicon.frame[rows]
    heard = lexicon.nearest_meanings.best(trained.comprehend(lexicon.script.items(frame)), keys.similarity, keys.top)
    forms, senses = lexicon.frame[lexicon.script.input], lexicon.senses
    accepted = {
        "form": _grouped(senses, senses[rows], forms.to_numpy()),
        "sense": _grouped(lexicon.shapes, lexicon.shapes[rows], senses) if keys.homophones else senses[rows, None],
    }
    said, chains = trained.produce(frame, keys.top)[0], lexicon.cues.chains.take(rows)
    answers = {
        "row": rows,
        "understood": heard[:, 0],
        "comprehension": list(map(_rank, senses[heard].tolist(), accepted["sense"])),
        "prediction": [found[0] if found else "" for found in said],
        "production": list(map(_rank, said, accepted["form"])),
        "unseen_cues": np.bincount(chains.owners[~trained.seen_cues[chains.cues]], minlength=len(rows)),
        "unseen_meanings": trained.unseen_meanings(frame),
    }
    return pl.DataFrame(answers)


def _grouped(groups: np.ndarray, wanted: np.ndarray, values: np.ndarray) -> list[set]:
    """For each wanted group, the `values` of its rows."""
    found: dict[int, set] = {group: set() for group in wanted.tolist()}
    for row in np.flatnonzero(np.isin(groups, wanted)):
        found[groups[row]].add(values[row])
    return [found[group] for group in wanted]


def _rank(answers: list, right: set | np.ndarray) -> int:
    return next((rank for rank, answer in enumerate(answers, 1) if answer in right), 0)


def result_lines(results: Results, top: int) -> list[str]:
    answers = results.answers
    counts = {
        "With a cue that training lacks": (answers["unseen_cues"] > 0).sum(),
        "With a lexome that training lacks": (answers["unseen_meanings"] > 0).sum(),
        "Without a path, and so with an empty prediction": (answers["prediction"] == "").sum(),
    }
    troubles = [f"  {what}: {count:,}." for what, count in counts.items() if count]
    return [results.heading, *(results.line(score, top) for score in SCORES), *troubles]


def prediction_table(store: Store, results: Results, column: str) -> pl.DataFrame:
    lexicon, answers = store.read_table(LEXICON), results.answers
    understood = lexicon[column].gather(answers["understood"])
    columns = answers.drop("row").with_columns(understood=understood, tested=pl.lit(results.kind))
    return beside(users_columns(lexicon)[answers["row"]], columns)
