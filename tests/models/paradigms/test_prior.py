import runpy
import tomllib
from pathlib import Path

from tasks.paradigms.conjugations import verbs

from bigkpca.models.paradigms.features import FormFeatures, VoteFeatures

SCRIPT = Path(__file__).parents[3] / "scripts/fit_paradigm_prior.py"


def test_the_script_names_every_weight_and_learns_that_reliable_sources_count_more(tmp_path):
    verbs(40).write_csv(tmp_path / "verbs.tsv", separator="\t")
    script = runpy.run_path(str(SCRIPT))
    prior = tomllib.loads(script["as_toml"](script["fit_prior"]([tmp_path / "verbs.tsv"], rounds=1)))
    assert (tuple(prior["votes"]), tuple(prior["forms"])) == (VoteFeatures._fields, FormFeatures._fields)
    with_one_source, with_several = prior["votes"]["reliability"]
    assert with_one_source == 0  # The votes of a single source all have the same reliability.
    assert with_several > 0.3
