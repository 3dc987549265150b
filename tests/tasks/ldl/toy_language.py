"""An invented paradigm table, and LDL by its textbook formulas."""

import numpy as np
import polars as pl

STEMS = ["mal", "tiren", "bos", "kudal", "fenir", "sop", "gavin", "lurek"]
TENSES, PERSONS = {"present": "a", "past": "ev", "future": "ib"}, {"1": "mo", "2": "st", "3": "nu", "4": "lek"}
VERBS = pl.DataFrame(
    [
        (stem + t + p, stem, tense, person)
        for stem in STEMS
        for tense, t in TENSES.items()
        for person, p in PERSONS.items()
    ],
    schema=["word", "lexeme", "tense", "person"],
    orient="row",
).with_columns(frequency=pl.int_range(pl.len()) % 5 + 1)
COLUMNS = {"meaning": ["lexeme", "tense", "person"]}
LINEAR = {"meaning_kernel": "linear", "dimensions": 70}


def trigrams(word):
    return [f"#{word}#"[at : at + 3] for at in range(len(word))]


def matrix(run, name):
    table = run.export(name).drop(run.task.rows.read(run.store).frame.columns, strict=False)
    return table.select(pl.selectors.numeric()).to_numpy().astype(float)


def ridge_solution(inputs, outputs, ridge=0.02):
    return np.linalg.solve(inputs.T @ inputs + ridge * np.eye(inputs.shape[1]), inputs.T @ outputs)


def write_vectors(path, words, values):
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, values, strict=True)))
    return str(path)
