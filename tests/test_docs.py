"""The docs against the product."""

import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from running import COMMAND
from typer.main import get_command

from bigkpca.cli import app
from bigkpca.job.file import parse_job
from bigkpca.job.grammar import GrammarKeys
from bigkpca.job.keys import EvaluateKeys, LexiconKeys, ModelKeys, SweepKeys
from bigkpca.job.ldl import LdlKeys
from bigkpca.job.ndl import NdlKeys

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "storage/FORMAT.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), re.DOTALL)


@pytest.mark.skipif(os.name != "posix", reason="the tutorial uses a POSIX shell")
def test_the_tutorial_runs(tmp_path):
    script = "\n".join(["set -e", f'bigkpca() {{ {shlex.join(COMMAND)} "$@"; }}', *examples("docs/tutorial.md", "sh")])
    smaller = script.replace("sample=5000", "sample=400").replace("folds=10", "folds=2")
    done = subprocess.run(["bash", "-c", smaller], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "kachung\tf\tkachungen" in done.stdout
    assert "Learning curve" in (tmp_path / "paper.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(examples(page, "python"))
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_jobs_parse_and_links_lead_somewhere(page):
    for keys in map(tomllib.loads, examples(page, "toml")):
        if "task" in keys:
            assert parse_job(keys).task == keys["task"]
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("page", "tables"),
    [
        ("jobs", [LexiconKeys, ModelKeys, EvaluateKeys, SweepKeys]),
        ("grammar", [GrammarKeys]),
        ("ndl", [NdlKeys]),
        ("ldl", [LdlKeys]),
    ],
)
def test_every_key_is_in_the_reference(page, tables):
    assert [key for table in tables for key in table.model_fields if f"`{key}`" not in text(f"docs/{page}.md")] == []


def test_every_command_is_in_the_reference():
    shown = [name for name, command in get_command(app).commands.items() if not command.hidden]
    assert [name for name in shown if not re.search(rf"`{name}\b", text("docs/commands.md"))] == []
