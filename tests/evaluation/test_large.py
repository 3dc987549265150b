"""Many rows are evaluated in pieces, with the same results as a few."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from running import fit, sample

from bigkpca.evaluation import baselines, intervals, strings
from bigkpca.evaluation.base import Evaluation
from bigkpca.kernels.items import Items
from bigkpca.lexicon import blocks
from bigkpca.lexicon.blocks import Blocks
from bigkpca.models.base.rules import ClassRules


@pytest.mark.parametrize("evaluate", [{"folds": 3}, {"column": "part"}])
def test_scores_and_exports_do_not_depend_on_the_pieces(evaluate, monkeypatch):
    number = pl.int_range(1200)
    part = pl.when(number.is_between(500, 800)).then(pl.lit("test")).otherwise(pl.lit("train"))
    rows = sample("de_nouns", 1200).with_columns(pl.col("singular").str.to_titlecase(), count=number % 5, part=part)
    lexicon = {"input": "singular", "target": "gender", "weight": "count"}
    monkeypatch.setattr(Evaluation, "block", 70)
    run = fit("classify", rows, lexicon, evaluate=evaluate)

    def tables():
        scores = [run.export("scores", by) for by in (None, "count", "prediction")]
        return [run.export("predictions"), run.export("confusion"), *scores]

    expected, summary = tables(), run.summary().partition("Examples")[0]
    monkeypatch.setattr(strings, "BLOCK_ROWS", 50)
    monkeypatch.setattr(strings, "_ANSWERS_PER_SPAN", 40)
    monkeypatch.setattr(intervals, "_ANSWERS_AT_ONCE", 200)
    assert len(list(run.pieces("predictions"))) > 1
    for found, table in zip(tables(), expected, strict=True):
        assert_frame_equal(found, table)
    assert run.summary().startswith(summary)


def test_baselines_that_hold_only_the_nearest_rows_answer_as_with_all(monkeypatch):
    rows = sample("de_nouns", 4060).with_columns(long=(pl.col("singular").str.len_chars() > 9).cast(pl.String))
    asked = Items(rows[4000:], "singular", Items.of([]).spelling)

    def answers():
        found = baselines.baseline_answers(Blocks.of(rows[:4000]), asked, 30, "gender", ["long"], ClassRules())
        return [pl.Series(each) for each in found]

    expected = answers()
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 500)
    monkeypatch.setattr(baselines, "MAX_EXEMPLARS", 1200)
    monkeypatch.setattr(baselines, "_EXEMPLAR_ROWS", 1200)
    for found, wanted in zip(answers(), expected, strict=True):
        assert (found == wanted).mean() >= 0.95
