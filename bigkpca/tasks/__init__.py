"""The tasks. Each gives its stages as data, and reads what they stored. Only the one that is asked for is imported."""

from importlib import import_module

from bigkpca.tasks.base import Task

_CLASSES = {
    "embed": "embed.Embed",
    "classify": "classify.Classify",
    "inflect": "inflect.Inflect",
    "transduce": "transduce.Transduce",
    "paradigms": "paradigms.ParadigmsTask",
    "markup": "markup.Mark",
    "grammar": "grammar.Grammar",
    "ndl": "ndl.Ndl",
    "ldl": "ldl.Ldl",
}


def task_class(name: str) -> type[Task]:
    module, _, attribute = _CLASSES[name].rpartition(".")
    return getattr(import_module(f"bigkpca.tasks.{module}"), attribute)
