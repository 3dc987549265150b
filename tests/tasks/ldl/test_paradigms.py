"""Production by the kernel that is learnt from paradigms."""

import numpy as np
import polars as pl
import pytest
from running import fit
from tasks.ldl.toy_language import COLUMNS, VERBS, matrix

from bigkpca.engine.stages.stage import on_request_part
from bigkpca.errors import UserError
from bigkpca.models.ldl import cells, paradigm_kernel

FIXED = (
    '(bundle("tags") + 1) ** 3 + 5 * column("lexeme") * (bundle("tags") + 1) + 10 * column("lexeme") * column("tags")'
)
ENDINGS = {
    "now;1": ("o", "um", "ef"),
    "now;2": ("as", "id", "ox"),
    "now;3": ("at", "ep", "uz"),
    "then;1": ("at", "ep", "uz"),
    "then;2": ("o", "um", "ef"),
    "then;3": ("as", "id", "ox"),
}


def classes():
    """Three classes, in which cells that share no tag share their form."""
    stems = [a + b + c for a in "bdgk" for b in "aeiou" for c in "lmn"]
    rows = [(stem + own[n // 3 % 3], stem, tags) for n, stem in enumerate(stems) for tags, own in ENDINGS.items()]
    frame = pl.DataFrame(rows, ["word", "lexeme", "tags"], orient="row")
    held_out = pl.int_range(pl.len()) % 7 == 0
    return frame.filter(~held_out), frame.filter(held_out)


def produced(train, test, meaning, **keys):
    run = fit("ldl", train, {"meaning": meaning}, ldl={"separator": ";", "sample": 5} | keys)
    return [(run.predict(rows.select(meaning))["prediction"] == rows["word"]).mean() for rows in (train, test)]


def test_it_is_kernel_ridge_regression_with_weights_gaps_and_variants():
    rows = pl.concat([VERBS.gather_every(2), VERBS[1::6], VERBS[:3].with_columns(word=pl.col("word") + "s")])
    run = fit("ldl", rows, COLUMNS | {"weight": "frequency"}, model={"ridge": 2.0})
    learnt = run.export("cells")
    names = [frozenset(name.split(" & ")) for name in learnt["cell"]]
    own = [names.index(frozenset([f"tense={t}", f"person={p}"])) for t, p in rows.select("tense", "person").rows()]
    shared = np.array([[(len(a & b) + 1) ** 3 + (a == b) for b in names] for a in names])
    local = learnt.drop("cell").to_numpy() + 0.5 * np.eye(len(names))
    lexemes, weights = rows["lexeme"].to_numpy(), rows["frequency"].to_numpy()
    gram = (shared[own][:, own]) + (lexemes[:, None] == lexemes) * local[own][:, own]
    expected = gram @ np.linalg.solve(gram + np.diag(2 * weights.mean() / weights), matrix(run, "C"))
    np.testing.assert_allclose(matrix(run, "Chat"), expected, atol=1e-5)
    assert run.export("G_kernel")["feature"].equals(learnt["cell"])


def test_it_learns_which_cells_go_together():
    train, test = classes()
    seen, held_out = produced(train, test, ["lexeme", "tags"])
    assert seen == 1 and held_out > 0.9
    assert produced(train, test, ["lexeme", "tags"], meaning_kernel=FIXED)[1] < 0.7


@pytest.mark.parametrize("meaning", [["tags", "lexeme"], ["all"], ["lexeme", "tags", "blank"]])
def test_it_finds_the_lexeme_in_any_layout(meaning):
    rows = (part.with_columns(all=pl.col("tags") + ";" + pl.col("lexeme"), blank=pl.lit("")) for part in classes())
    assert produced(*rows, meaning) > [1, 0.9]


def test_rare_cells_and_huge_paradigms_keep_their_forms(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 5)
    monkeypatch.setattr(paradigm_kernel, "MAX_CELLS", 5)
    assert produced(VERBS, VERBS, COLUMNS["meaning"])[0] == 1


def test_a_cell_that_training_lacks_is_put_together_from_its_tags():
    new = (pl.col("tense") == "past") & (pl.col("person") == "2")
    run = fit("ldl", VERBS.filter(~new), COLUMNS)
    model, asked = run.task.model(run.store), VERBS.filter(new)[:1]
    supports = dict(zip(run.export("F")["cue"], model.predict_cues(asked, None)[0], strict=True))
    assert min(supports[cue] for cue in ("#ma", "lev", "st#")) > 0.5 > max(supports[cue] for cue in ("mo#", "lib"))


def test_an_interrupted_fit_carries_on_to_the_same_weights(monkeypatch):
    monkeypatch.setenv("BIGKPCA_CHECKPOINT_SECONDS", "0")
    run = fit("ldl", VERBS, COLUMNS)
    model, part = run.task.model(run.store), on_request_part(run.store)
    paradigms = model.lexicon.paradigms(model.training)
    with monkeypatch.context() as patched:
        patched.setattr(paradigm_kernel, "EM_STEPS", 1)
        paradigms.fit(part)
    assert part.checkpoint.load()["done"] == 1
    np.testing.assert_allclose(paradigms.fit(part).covariance, matrix(run, "cells"))


def test_lexemes_with_one_form_each_leave_the_covariance_at_its_prior():
    rows = VERBS.unique("lexeme", keep="first", maintain_order=True)
    np.testing.assert_allclose(matrix(fit("ldl", rows, COLUMNS), "cells"), [[5 * 3 + 10]])


def test_it_needs_the_end_state():
    with pytest.raises(UserError, match=r"ldl\.meaning_kernel.*endstate"):
        fit("ldl", VERBS, COLUMNS, ldl={"learning": "widrow-hoff", "meaning_kernel": "learnt"})
