"""The best few answers for each row."""

import numpy as np
import polars as pl


def ranked_columns(answers: list[list[str]], values: np.ndarray, name: str, top: int) -> dict[str, pl.Series]:
    """`prediction` and `name`, and then the same with `_2` and so on. `values` (n_rows, at most top) may hold NaN."""
    columns = {}
    for rank in range(top):
        suffix = f"_{rank + 1}" if rank else ""
        numbers = values[:, rank] if rank < values.shape[1] else np.full(len(answers), np.nan)
        columns[f"prediction{suffix}"] = pl.Series([a[rank] if rank < len(a) else "" for a in answers], dtype=pl.String)
        columns[f"{name}{suffix}"] = pl.Series(numbers, dtype=pl.Float64, nan_to_null=True)
    return columns


def ranking_columns(rankings: list[list[tuple[str, float]]], top: int) -> pl.DataFrame:
    probabilities = np.zeros((len(rankings), top))
    for row, ranking in enumerate(rankings):
        probabilities[row, : len(ranking)] = [probability for _, probability in ranking]
    answers = [[answer for answer, _ in ranking] for ranking in rankings]
    return pl.DataFrame(ranked_columns(answers, probabilities, "probability", top))
