"""Shared code treats a column of results by what the schema declares, whatever it is called."""

import polars as pl
from running import fit

from bigkpca import schema
from bigkpca.schema import CHANGE, PREDICTION, PROBABILITY, Column, declared, without_internal


def test_columns_are_found_at_each_rank_and_look_alikes_are_not():
    names = ["prediction", "probability", "prediction_2", "probability_2", "prediction_7", "prediction3", "#change"]
    results = pl.DataFrame({name: [] for name in names})
    assert PREDICTION.names_in(results) == ["prediction", "prediction_2"]
    assert set(declared(results)) == set(names) - {"prediction_7", "prediction3"}
    assert declared(results)["probability_2"] is PROBABILITY
    assert set(names) - set(without_internal(results).columns) == {CHANGE.name}


def test_a_declared_column_of_forms_gets_capitals_and_any_other_passes_through(monkeypatch):
    words = ["Buku", "Rumah", "Anak", "Orang", "Kata", "Meja", "Guru", "Kursi"]
    run = fit("inflect", {"word": words, "plural": [f"{word}ta" for word in words]}, {"target": "plural"})
    stem = Column("stem", pl.String, takes_capitals=True)
    monkeypatch.setattr(schema, "COLUMNS", (*schema.COLUMNS, stem))
    results = pl.DataFrame([PREDICTION.of(["batuta"]), stem.of(["batu"]), pl.Series("prediction_note", ["rare"])])
    cased = run.inference.with_capitals(results, pl.DataFrame({"word": ["Batu"]}))
    assert cased.row(0) == ("Batuta", "Batu", "rare")
