"""`keep` stores columns and changes nothing else."""

import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.lexicon.source import Source
from bigkpca.runs.extend.addition import Addition
from bigkpca.runs.extend.extension import extend

NOUNS = sample("de_nouns", 60).rename({"singular": "word"})
NOUNS = pl.concat([NOUNS.with_columns(origin=pl.lit(origin)) for origin in ("loan", "")])


@pytest.mark.parametrize(("task", "target"), [("classify", "gender"), ("inflect", "plural"), ("ndl", "gender")])
def test_kept_columns_are_exported_and_change_no_answer(task, target):
    plain, kept = (fit(task, NOUNS, {"target": target, "keep": keep}, evaluate={"folds": 2}) for keep in ([], "origin"))
    table = "predictions" if "predictions" in kept.exports else "activations"
    assert set(kept.export(table)["origin"]) == {"loan", ""}
    assert kept.export(table).drop("origin").equals(plain.export(table))
    assert kept.predict(["haus"]).equals(plain.predict(["haus"]))


def test_a_misspelt_column_is_refused():
    with pytest.raises(UserError, match=r'lexicon.keep: there is no column "orign". Did you mean "origin"'):
        fit("embed", NOUNS, {"keep": "orign"})


def test_new_rows_may_lack_them(tmp_path):
    fit("embed", NOUNS[:20], {"keep": ["origin", "gender"]}, tmp_path / "run")
    (tmp_path / "more.txt").write_text("wug\nblick\n")
    run = extend(files_at(tmp_path / "run"), Addition(Source(tmp_path / "more.txt")), Threads(1))
    assert run.export("coordinates")["origin"].to_list() == ["loan"] * 20 + ["", ""]
