import pytest
from running import fit
from typer.testing import CliRunner

from bigkpca.cli import app

TREES = ["(S (N dogs) (V bark))", "(S (N cats) (V purr))", "(S (V run))"]


@pytest.mark.parametrize(
    ("command", "lines"),
    [("measures", ["word", "dog"]), ("rank", ["word", TREES[0]]), ("parse", ["sentence", "dogs purr"])],
)
def test_a_command_says_what_its_reader_left_out(command, lines, tmp_path):
    if command == "measures":
        fit("ndl", ["dog", "cat"], out=tmp_path / "run")
    else:
        fit("grammar", TREES, out=tmp_path / "run", grammar={"parses": "cfg"})
    (tmp_path / "items.txt").write_text("\n".join(["# A list of items", *lines]))
    arguments = [command, str(tmp_path / "run"), str(tmp_path / "items.txt")]
    assert "left out 1 row" in CliRunner().invoke(app, arguments, catch_exceptions=False).stderr
