"""A fold tests the kind of model that the run stores."""

import polars as pl
import pytest
from running import fit, sample

PAST = {"input": "lemma", "target": "past"}
FOLD = "trials/point-0/fold-0"


def test_a_fold_goes_without_a_transducer_if_the_stored_model_does():
    rows = sample("en_verbs", 3200).unique("lemma", maintain_order=True).with_columns(past=pl.col("lemma") + "ka")
    store = fit("inflect", rows, PAST, evaluate={"test": 0.2}).store
    assert [store.document(f"{name}/mixture")["mixture"] for name in ("model", FOLD)] == [None, None]


@pytest.mark.parametrize("limit", ["_MAX_ROWS_FOR_MLP", "_MAX_ROWS_FOR_REFIT"])
def test_a_limit_between_a_fold_and_the_lexicon_applies_to_both(limit, monkeypatch):
    rows = sample("en_syllables", 200).with_columns(kind=pl.lit("word"))
    spoken = {"target": "phones", "target_symbols": "spaces", "given": ["kind"]}

    def answers_of_the_fold(most):
        monkeypatch.setattr(f"bigkpca.models.transducer.training.{limit}", most)
        return fit("transduce", rows, spoken, evaluate={"test": 0.3}).export("predictions")

    below, between, above = map(answers_of_the_fold, (100, 170, 300))
    assert between.equals(below)
    assert not between.equals(above)
