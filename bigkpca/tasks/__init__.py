"""The tasks, and the one place where they are registered.

A task is a subclass of `base.Task` in a file of its own. It declares the keys that it takes, its traits, the job that
`init` proposes for it and what `extend` keeps, and it lays out its models' stages. Only a task in use is imported.
"""

from importlib import import_module

from bigkpca.errors import KeyProblem, suggest
from bigkpca.tasks.base import Task

TASKS = {
    "ndl": "Ndl",
    "grammar": "Grammar",
    "markup": "Mark",
    "paradigms": "ParadigmsTask",
    "inflect": "Inflect",
    "classify": "Classify",
    "transduce": "Transduce",
    "ldl": "Ldl",
    "embed": "Embed",
}
"""Each task's name, which is also that of its file, and its class. `init` tries them in this order."""


def task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise KeyProblem("task", f'unknown task "{name}". {suggest(name, TASKS)}')
    return getattr(import_module(f"bigkpca.tasks.{name}"), TASKS[name])
