"""The paired difference between two runs that were tested on the same words."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.evaluation.base import HELD_OUT
from bigkpca.evaluation.intervals import GROUP, differences, shares
from bigkpca.evaluation.results import BY_TOKEN, BY_TYPE, Results
from bigkpca.evaluation.splits import linked
from bigkpca.lexicon.table import beside
from bigkpca.preprocessing.columns import FOLD, NEVER, TOKENS, users_columns


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two runs, `a` and `b`."""

    scores: pl.DataFrame
    """For each score, by type and by token: the accuracies `a` and `b`, their `difference`, its interval and `p`."""
    words: pl.DataFrame
    """The held-out rows where the runs differ, with each one's prediction and whether it is right."""


def compare(a: Results, b: Results) -> Comparison:
    """Pair the two runs' answers for each held-out row, and test the difference of their accuracies."""
    rows = _same_rows(a, b)
    # Rows are independent only if they are so for both runs.
    numbers = [np.unique(run.groups[rows[side]], return_inverse=True)[1] for run, side in ((a, "row_a"), (b, "row_b"))]
    pairs = rows.with_columns(pl.Series(GROUP, linked(numbers[0], numbers[1:])))
    pairs = _answers(a, "a").join(pairs, "row_a", maintain_order="left")
    pairs = pairs.join(_answers(b, "b"), ["row_b", "score"], maintain_order="left")
    if pairs.is_empty():
        raise UserError(
            "The runs have no score in common on any tested word. Compare runs that answer the same question."
        )
    counts = {"type": BY_TYPE} | ({"token": BY_TOKEN} if TOKENS in pairs else {})
    scores = pl.concat(_scores(pairs, by, weight) for by, weight in counts.items())
    predictions = pl.col("prediction_a") != pl.col("prediction_b")
    differing = pairs.filter((pl.col("a") != pl.col("b")) | (predictions & (pl.col("score") == pairs["score"][-1])))
    shown = differing.select("score", "prediction_a", "prediction_b", right_a="a", right_b="b")
    return Comparison(scores, beside(users_columns(a.lexicon.whole)[differing["row_a"]], shown))


def _answers(run: Results, side: str) -> pl.DataFrame:
    answers = run.with_capitals(pl.concat(run.own_pieces(), how="diagonal_relaxed").filter(tested=HELD_OUT))
    prediction = pl.col("prediction") if "prediction" in answers else pl.lit(None, pl.String)
    columns = {f"row_{side}": pl.col("row").cast(pl.Int64), side: pl.col("right"), f"prediction_{side}": prediction}
    return answers.select("score", *([TOKENS] if TOKENS in answers else []), **columns)


def _scores(pairs: pl.DataFrame, by: str, weight: pl.Expr) -> pl.DataFrame:
    counts = pairs.group_by("score", maintain_order=True).agg(by=pl.lit(by), words=pl.len())
    accuracies = {side: shares(pairs.with_columns(right=side), ["score"], weight)["accuracy"] for side in "ab"}
    return counts.with_columns(**accuracies).hstack(differences(pairs, ["score"], weight))


def _same_rows(a: Results, b: Results) -> pl.DataFrame:
    """Number each held-out row in both lexicons, as `row_a` and `row_b`. Their orders may differ."""
    keys = [run.evaluation.job.lexicon for run in (a, b)]
    stored = set(a.lexicon.columns) & set(b.lexicon.columns)
    shared = sorted(stored & {column for each in keys for column in (*each.given, *each.meaning)})
    targets = all(each.target for each in keys)

    def held_out(run: Results, side: str) -> pl.DataFrame:
        own = run.evaluation.job.lexicon
        columns = [own.input, *[str(own.target)] * targets, *shared]
        cells = {str(number): pl.col(column).str.to_lowercase() for number, column in enumerate(columns)}
        rows = (
            users_columns(run.lexicon.whole).select(**cells).with_columns(pl.int_range(pl.len()).alias(f"row_{side}"))
        )
        return rows.filter(run.lexicon.whole[FOLD] != NEVER).with_columns(
            repeat=pl.int_range(pl.len()).over(list(cells))
        )

    first, second = held_out(a, "a"), held_out(b, "b")
    both = first.join(second, first.drop("row_a").columns, maintain_order="left")
    if len(both) < max(len(first), len(second)):
        raise UserError(
            f"The runs were not tested on the same words: they hold out {len(first):,} and {len(second):,} rows, of "
            f"which {len(both):,} are the same. Run both on the same rows and target, with the same [evaluate] table."
        )
    return both.select("row_a", "row_b")
