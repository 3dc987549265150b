"""Turning each row's best few answers into the columns of `predict`."""

import numpy as np
import polars as pl

from bigkpca.schema import PREDICTION, PROBABILITY, Column


def ranked_columns(answers: list[list[str]], values: np.ndarray, measure: Column, top: int) -> dict[str, pl.Series]:
    """Give a prediction and its `measure` for each rank up to `top`. `values` (n_rows, at most top) may hold NaN."""
    columns = []
    for at in range(top):
        columns.append(PREDICTION.of([ranked[at] if at < len(ranked) else "" for ranked in answers], at + 1))
        columns.append(measure.of(values[:, at] if at < values.shape[1] else np.full(len(answers), np.nan), at + 1))
    return {column.name: column for column in columns}


def ranking_columns(rankings: list[list[tuple[str, float]]], top: int) -> pl.DataFrame:
    """Do the same for pairs of an answer and its probability. A missing answer has probability 0."""
    probabilities = np.zeros((len(rankings), top))
    for row, ranking in enumerate(rankings):
        probabilities[row, : len(ranking)] = [probability for _, probability in ranking]
    answers = [[answer for answer, _ in ranking] for ranking in rankings]
    return pl.DataFrame(ranked_columns(answers, probabilities, PROBABILITY, top))
