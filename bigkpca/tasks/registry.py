"""Finding a task by its name. Only the one that is asked for is imported."""

from importlib import import_module

from bigkpca.tasks.task import Task

_CLASSES = {
    "embed": "embed.Embed",
    "classify": "classify.task.Classify",
    "inflect": "inflect.task.Inflect",
    "markup": "markup.task.Markup",
    "grammar": "grammar.task.Grammar",
    "ndl": "ndl.task.Ndl",
    "ldl": "ldl.task.Ldl",
}


def task_class(name: str) -> type[Task]:
    module, _, attribute = _CLASSES[name].rpartition(".")
    return getattr(import_module(f"bigkpca.tasks.{module}"), attribute)
