"""A kernel from a user's own Python function."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import DType, Kernel, PairFunction, literal
from bigkpca.kernels.checks import finite, require_semidefinite
from bigkpca.kernels.items import Items

_CHECKED, _TIMED = 64, 8
_FIX = "It must be an inner product of some features of its two strings, which a distance, for one, is not."


@dataclass(frozen=True)
class Pairwise(Kernel):
    """`function(a, b)` of two input strings. Its text holds only `label`, by default the function's qualified name."""

    function: PairFunction | None
    label: str = ""
    name = "pairwise"
    explicit = integer = False
    names_capitals = True  # The function may treat any letter in its own way.

    def __post_init__(self) -> None:
        if not callable(self.function) and not (self.function is None and self.label):
            raise UserError(f"Pairwise takes a function of two strings, not {self.function!r}")
        if not self.label:
            named = self.function if hasattr(self.function, "__qualname__") else type(self.function)
            object.__setattr__(self, "label", f"{named.__module__}.{named.__qualname__}")  # type: ignore[union-attr]

    @classmethod
    def named(cls, name: str) -> "Pairwise":
        """What the text `pairwise("name")` stands for. The name is never imported."""
        if not isinstance(name, str) or not name:
            raise UserError("pairwise takes a function's name in quotes")
        return cls(None, name)

    @property
    def functions(self) -> dict[str, PairFunction]:
        return {} if self.function is None else {self.label: self.function}

    def with_functions(self, functions: Mapping[str, PairFunction]) -> Kernel:
        return Pairwise(functions.get(self.label, self.function), self.label)

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        """Tries the function on a sample. A fault is the function's and no row's, so it is raised."""
        gram = self.gram(items.sample(_CHECKED))
        if not np.allclose(gram, gram.T, atol=1e-6 * np.abs(gram).max(initial=0)):
            raise UserError(f"{self} is not symmetric: swapping its two strings changes its value. {_FIX}")
        require_semidefinite(str(self), gram, _FIX)
        return iter(())

    def pair_seconds(self, items: Items) -> float:
        texts, start = self.encode(items.sample(_TIMED)), time.thread_time()
        tile = self.tile(texts, texts, np.float64)
        return max((time.thread_time() - start) / max(tile.size, 1), 1e-7)

    def encode(self, items: Items) -> list[str]:
        return items.texts()

    def tile(self, a: list[str], b: list[str], dtype: DType) -> np.ndarray:
        tile = np.empty((len(a), len(b)), dtype)
        for row, text in enumerate(a):
            with np.errstate(over="ignore"):
                tile[row] = self._values([text] * len(b), b)
        return finite(tile)

    def diagonal(self, a: list[str]) -> np.ndarray:
        diagonal = self._values(a, a)
        if (diagonal < 0).any():
            text = literal(a[diagonal.argmin()])
            raise UserError(f"{self} is not positive semi-definite: it is negative for {text} with itself. {_FIX}")
        return diagonal

    def _values(self, a: list[str], b: list[str]) -> np.ndarray:
        values = np.fromiter(map(self._supplied(), a, b), float, len(a))
        if not np.isfinite(values).all():
            at = np.isfinite(values).argmin()
            raise UserError(f"{self} gave no finite number for {literal(a[at])} and {literal(b[at])}.")
        return values

    def _supplied(self) -> Callable[[str, str], float]:
        if self.function is None:
            raise UserError(
                f"{self} stands for a Python function, which neither a job file nor a run can hold. "
                f"Work from Python and pass it: functions={{{literal(self.label)}: your_function}}."
            )
        return self.function

    def __str__(self) -> str:
        return f"{self.name}({literal(self.label)})"
