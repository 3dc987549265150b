"""A task is registered in one place, and code outside `tasks` knows it only by what it declares."""

import ast
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bigkpca
from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.tasks import TASKS, task_class

PACKAGE = Path(bigkpca.__file__).parent
MAY_NAME_TASKS = ("tasks/", "runs/migration.py")
SERVE_ALL_TASKS = ("cli/", "engine/", "lexicon/", "prediction/", "preprocessing/", "report/", "runs/")
TASK_CLASSES = {*TASKS.values(), "Supervised"}


def sources():
    names = (path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
    return [(name, (PACKAGE / name).read_text("utf-8")) for name in names if not name.startswith(MAY_NAME_TASKS)]


def names_a_task(node):
    return any(isinstance(leaf, ast.Constant) and leaf.value in TASKS for leaf in ast.walk(node))


def is_called(node, name):
    return getattr(node, "attr", getattr(node, "id", None)) == name


def is_task(node):
    return is_called(node, "task")


def branches_on_a_task(node):
    match node:
        case ast.Compare(left, _, others):
            return any(map(is_task, (left, *others))) and names_a_task(node)
        case ast.Match(subject):
            return is_task(subject)
        case ast.Dict(keys):
            return sum(names_a_task(key) for key in keys if key) > 1
        case ast.Subscript(_, key):
            return is_task(key)
        case ast.Call(ast.Name("isinstance"), [_, kinds]):
            return any(getattr(leaf, "id", None) in TASK_CLASSES for leaf in ast.walk(kinds))
        case ast.Call(ast.Name("getattr"), [_, name, *_]):
            return is_task(name)
    return False


def offending_lines(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if branches_on_a_task(node)]


@pytest.mark.parametrize(
    "source",
    [
        'job.task == "ldl"',
        'task not in ("classify", "inflect")',
        '{"ndl": 1, "ldl": 2}.get(name)',
        "TRAITS[job.task]",
        "isinstance(task, Grammar | Ldl)",
        "getattr(job, job.task)",
        "match job.task:\n case _: pass",
    ],
)
def test_the_check_finds_each_way_of_branching_on_a_task(source):
    assert offending_lines(source) == [1]


def test_no_code_outside_tasks_branches_on_a_task():
    assert ", ".join(f"{name}:{line}" for name, source in sources() for line in offending_lines(source)) == ""


def test_code_that_serves_all_tasks_reads_no_table_of_keys_that_belongs_to_one():
    shared = ((name, ast.parse(source)) for name, source in sources() if name.startswith(SERVE_ALL_TASKS))
    attributes = ((name, node) for name, tree in shared for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    found = (
        f"{name}:{node.lineno}" for name, node in attributes if node.attr in TASKS and is_called(node.value, "job")
    )
    assert ", ".join(found) == ""


@pytest.mark.parametrize("name", TASKS)
def test_a_task_lives_in_the_file_of_its_name(name):
    assert task_class(name).__module__ == f"bigkpca.tasks.{name}"


def test_a_misspelt_task_is_refused_with_its_line(tmp_path):
    (job := tmp_path / "job.toml").write_text('task = "inflekt"\n[lexicon]\ndataset = "de_nouns"\ninput = "singular"\n')
    with pytest.raises(UserError, match=r'job.toml:1: task: unknown task "inflekt". Did you mean "inflect"'):
        CliRunner().invoke(app, ["plan", str(job)], catch_exceptions=False)
