"""Kernel PCA and discriminative learning for whole lexicons."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bigkpca.errors import InputWarning, UserError
    from bigkpca.estimators.discriminative import LDL, NDL
    from bigkpca.estimators.jobs import run_job
    from bigkpca.estimators.kernel_pca import KernelPCA
    from bigkpca.estimators.paradigms import Paradigms
    from bigkpca.estimators.supervised import Classifier, Inflector, Markup, Transducer
    from bigkpca.runs.run import Run, open_run, run_status

__all__ = [
    "LDL",
    "NDL",
    "Classifier",
    "Inflector",
    "InputWarning",
    "KernelPCA",
    "Markup",
    "Paradigms",
    "Run",
    "Transducer",
    "UserError",
    "open_run",
    "run_job",
    "run_status",
]

# Each name is imported when it is first used, since the command starts through this file too.
_HOMES = {
    "KernelPCA": "estimators.kernel_pca",
    **dict.fromkeys(["Classifier", "Inflector", "Markup", "Transducer"], "estimators.supervised"),
    **dict.fromkeys(["NDL", "LDL"], "estimators.discriminative"),
    "Paradigms": "estimators.paradigms",
    "run_job": "estimators.jobs",
    **dict.fromkeys(["Run", "open_run", "run_status"], "runs.run"),
    **dict.fromkeys(["UserError", "InputWarning"], "errors"),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("bigkpca")
    if name not in _HOMES:
        raise AttributeError(f"module 'bigkpca' has no attribute {name!r}")
    return getattr(import_module(f"bigkpca.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "__version__"})
