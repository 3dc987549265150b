"""A large lexicon as shards."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import fit, sample

from bigkpca.cluster.workers import Threads
from bigkpca.learning.shards import Shards

PLURAL = {"input": "singular", "target": "plural", "given": ["gender"]}


@given(
    st.lists(st.text("abä", max_size=5), min_size=1, max_size=80), st.integers(1, 9), st.sampled_from(["start", "end"])
)
def test_every_shard_has_words_and_learns_its_own(words, count, edge):
    frame = pl.DataFrame({"word": words})
    shards = Shards("word", (), edge, tuple(Shards("word", (), edge).cuts_for(frame, count)))
    assert set(shards.of(frame)) == set(range(len(shards)))
    assert len(shards) <= count
    weights = np.arange(len(words)) % 2 + 0.0
    for shard in range(len(shards)):
        learnt, own = shards.learnt_by(shard, frame, weights), shards.of(frame) == shard
        assert (learnt[own] == weights[own]).all()
        assert not learnt[weights == 0].any()


def test_a_rare_given_value_reaches_every_shard():
    frame = sample("de_nouns", 9000).with_columns(
        gender=pl.when(pl.int_range(9000) < 5).then(pl.lit("x")).otherwise("gender")
    )
    shards = Shards("singular", ("gender",), "end", tuple(Shards("singular", (), "end").cuts_for(frame, 4)))
    for shard in range(4):
        learnt = shards.learnt_by(shard, frame, np.ones(9000))
        assert learnt[:5].all()
        assert learnt.sum() <= shards.rows_a_shard(9000) < 5000


def test_shards_answer_as_one_model_does_whatever_the_workers():
    rows = sample("de_nouns", 4500)
    known, new = rows[:4000], rows[4000:]
    alone, together = (fit("inflect", known, PLURAL, workers=Threads(n), model={"shards": 3}) for n in (1, 3))
    answers = alone.predict(new)
    assert answers.equals(together.predict(new))
    whole = fit("inflect", known, PLURAL).predict(new)
    assert (answers["prediction"] == new["plural"]).mean() > (whole["prediction"] == new["plural"]).mean() - 0.02
    scored = alone.score(new.with_columns(plural=answers["prediction"]))
    assert scored["probability"].to_list() == pytest.approx(answers["probability"].to_list())
    assert alone.explain("blaum", gender="m").answer == "bläume"
    assert "among 3 shards" in alone.summary()


def test_shards_are_evaluated_explained_and_exported():
    keys = {"model": {"shards": 2}, "evaluate": {"test": 0.2}}
    genders = fit("classify", sample("de_nouns", 2000), {"input": "singular", "target": "gender"}, **keys)
    assert set(genders.export("loadings")["shard"]) == {0, 1}
    assert genders.export("scores")["accuracy"][0] > 0.7
    lexicon = {"input": "phones", "target": "syllables", "symbols": "spaces"}
    syllables = fit("markup", sample("en_syllables", 2000), lexicon, **keys)
    assert syllables.export("scores")["accuracy"][0] > 0.8
    assert len(syllables.explain("b æ s t ɪ k").exemplars)
