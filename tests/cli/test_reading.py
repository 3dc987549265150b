"""Commands remember a run's format, and take columns of other names."""

from running import sample
from typer.testing import CliRunner

from bigkpca.cli import app


def test_a_run_from_a_headerless_file(tmp_path, monkeypatch):
    def printed(command):
        done = CliRunner().invoke(app, command.split())
        return str(done.exception) if done.exception else done.stdout.splitlines()

    monkeypatch.chdir(tmp_path)
    nouns = sample("de_nouns", 60).drop("plural")
    nouns[:50].write_csv("nouns.tsv", separator="\t", include_header=False)
    nouns[50:].write_csv("more.tsv", separator="\t", include_header=False)
    nouns[50:].rename({"singular": "item", "gender": "response"}).write_csv("wugs.csv")
    printed("init nouns.tsv")
    assert "50 rows" in printed("run nouns.toml --out run")[0]
    scores = printed("score run more.tsv")
    assert len(scores) == len(printed("predict run more.tsv")) == 11
    assert "--column NAME=YOURS" in printed("score run wugs.csv")
    mapped = printed("score run wugs.csv --column word=item --column class=response")
    assert [line.split("\t", 2)[2] for line in mapped] == scores
    assert "60 rows" in printed("extend run more.tsv")[0]
