"""What a kernel is, and the ways in which kernels combine (Buch 2011, appendix A.1)."""

import json
import math
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.bags import Bags, salt
from bigkpca.kernels.items import Items
from bigkpca.kernels.postings import Postings

DType = np.typing.DTypeLike


@dataclass(frozen=True)
class Kernel:
    """A similarity between items. `str` gives the expression that makes it.

    A kernel states its mathematics once. An explicit one defines `features`, `names` and `feature_counts`, and its
    tiles follow. Any other defines `encode`, `tile`, `diagonal` and `pair_seconds`.
    """

    name: ClassVar[str]
    _binding: ClassVar[int] = 4  # How tightly the expression binds, for parentheses.

    @property
    def parts(self) -> tuple["Kernel", ...]:
        return tuple(value for value in vars(self).values() if isinstance(value, Kernel))

    @property
    def explicit(self) -> bool:
        """Whether `features` is defined."""
        return all(part.explicit for part in self.parts)

    @property
    def integer(self) -> bool:
        """Whether every value is a whole number, zero or more."""
        return all(part.integer for part in self.parts)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads besides the input."""
        return tuple(dict.fromkeys(column for part in self.parts for column in part.columns))

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        """Those of `columns` that must hold numbers. They reach the kernel in Python's spelling."""
        return tuple(dict.fromkeys(column for part in self.parts for column in part.numeric_columns))

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        """The row and a message for items that it cannot take. Callers stop at the first."""
        for part in self.parts:
            yield from part.problems(items)

    def features(self, items: Items) -> Bags:
        raise NotImplementedError

    def names(self, item: Items) -> list[str]:
        """A name for each entry of `features(item)`, in order, for a single item."""
        raise NotImplementedError

    def feature_counts(self, items: Items) -> np.ndarray:
        """How many entries `features` gives each item, (n_items,), without making them."""
        return np.diff(self.features(items).offsets).astype(float)

    def pair_seconds(self, items: Items) -> float:
        """Roughly what one entry of a tile costs on one core, for items like these."""
        return sum(part.pair_seconds(items) for part in self.parts) + 1e-9

    def encode(self, items: Items) -> Any:
        """What `tile` and `diagonal` need of some items. Threads share it."""
        return Postings(self.features(items))

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        """A new (n_a, n_b) array of kernel values between encoded items. Only integer kernels get an integer type."""
        return a.tile(b, dtype)

    def diagonal(self, a: Any) -> np.ndarray:
        """k(x, x) for encoded items, (n_a,), in float64."""
        return a.by_item.squared_norms()

    def gram(self, a: Items, b: Items | None = None) -> np.ndarray:
        """All kernel values, (n_a, n_b), in float64. For few items only."""
        encoded = self.encode(a)
        return self.tile(encoded, encoded if b is None else self.encode(b), np.float64)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return Sum(self, as_kernel(other))

    def __radd__(self, other: float) -> "Kernel":
        return Sum(as_kernel(other), self)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return Product(self, as_kernel(other))

    def __rmul__(self, other: float) -> "Kernel":
        return Product(as_kernel(other), self)

    def __pow__(self, exponent: int) -> "Kernel":
        return Power(self, exponent)

    def __str__(self) -> str:
        arguments = [
            ("" if field.default is MISSING or number == 0 else f"{field.name}=") + _literal(getattr(self, field.name))
            for number, field in enumerate(fields(self))
            if getattr(self, field.name) != field.default
        ]
        return f"{self.name}({', '.join(arguments)})"

    def _operand(self, binding: int) -> str:
        return str(self) if self._binding >= binding else f"({self})"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)


def as_kernel(value: Kernel | float) -> Kernel:
    return value if isinstance(value, Kernel) else Constant(value)


def require_count(what: str, value: object, most: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= most:
        raise UserError(f"{what} must be a whole number from 1 to {most}, not {value}")


@dataclass(frozen=True)
class Constant(Kernel):
    value: float

    def __post_init__(self) -> None:
        if not isinstance(self.value, int | float) or not 0 <= self.value < 1e100:
            raise UserError(f"a number in a kernel must be finite and not negative, not {_literal(self.value)}")

    @property
    def integer(self) -> bool:
        return self.value == int(self.value) and self.value < 256

    def features(self, items: Items) -> Bags:
        count = len(items)
        return Bags(np.full(count, salt("constant")), np.full(count, math.sqrt(self.value)), np.arange(count + 1))

    def names(self, item: Items) -> list[str]:
        return [""]

    def encode(self, items: Items) -> int:
        return len(items)

    def tile(self, a: int, b: int, dtype: DType) -> np.ndarray:
        return np.full((a, b), self.value, dtype)

    def diagonal(self, a: int) -> np.ndarray:
        return np.full(a, float(self.value))

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class _Pair(Kernel):
    left: Kernel
    right: Kernel
    _combine: ClassVar[np.ufunc]

    def feature_counts(self, items: Items) -> np.ndarray:
        return self._combine(self.left.feature_counts(items), self.right.feature_counts(items))

    def encode(self, items: Items) -> tuple[Any, Any]:
        return self.left.encode(items), self.right.encode(items)

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        tile = self.left.tile(a[0], b[0], dtype)
        return self._combine(tile, self.right.tile(a[1], b[1], dtype), out=tile)

    def diagonal(self, a: Any) -> np.ndarray:
        return self._combine(self.left.diagonal(a[0]), self.right.diagonal(a[1]))

    def __str__(self) -> str:
        return f"{self.left._operand(self._binding)} {self.name} {self.right._operand(self._binding + 1)}"


@dataclass(frozen=True)
class Sum(_Pair):
    name, _binding, _combine = "+", 1, np.add

    def features(self, items: Items) -> Bags:
        return self.left.features(items).beside(self.right.features(items))

    def names(self, item: Items) -> list[str]:
        return self.left.names(item) + self.right.names(item)


@dataclass(frozen=True)
class Product(_Pair):
    name, _binding, _combine = "*", 2, np.multiply

    def features(self, items: Items) -> Bags:
        if isinstance(self.left, Constant):
            return self.right.features(items).scaled(math.sqrt(self.left.value))
        return self.left.features(items).crossed(self.right.features(items))

    def names(self, item: Items) -> list[str]:
        return [" & ".join(filter(None, (a, b))) for a in self.left.names(item) for b in self.right.names(item)]


@dataclass(frozen=True)
class Power(Kernel):
    base: Kernel
    exponent: int
    _binding = 3

    def __post_init__(self) -> None:
        # Other powers of a kernel need not be positive semi-definite.
        require_count("an exponent", self.exponent, 32)

    @property
    def _expanded(self) -> Kernel:
        return reduce(Product, [self.base] * self.exponent)

    def features(self, items: Items) -> Bags:
        return self._expanded.features(items)

    def names(self, item: Items) -> list[str]:
        return self._expanded.names(item)

    def feature_counts(self, items: Items) -> np.ndarray:
        return self.base.feature_counts(items) ** self.exponent

    def encode(self, items: Items) -> Any:
        return self.base.encode(items)

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        return self.base.tile(a, b, dtype) ** self.exponent

    def diagonal(self, a: Any) -> np.ndarray:
        return self.base.diagonal(a) ** self.exponent

    def __str__(self) -> str:
        return f"{self.base._operand(4)} ** {self.exponent}"


@dataclass(frozen=True)
class Normalized(Kernel):
    """k(x, y) / √(k(x, x) k(y, y)). An item with no features stays at the origin."""

    kernel: Kernel
    name = "normalized"

    @property
    def integer(self) -> bool:
        return False

    def features(self, items: Items) -> Bags:
        bags = self.kernel.features(items)
        return bags.scaled(_inverse_roots(Postings(bags).by_item.squared_norms()))

    def names(self, item: Items) -> list[str]:
        return self.kernel.names(item)

    def feature_counts(self, items: Items) -> np.ndarray:
        return self.kernel.feature_counts(items)

    def encode(self, items: Items) -> tuple[Any, np.ndarray]:
        encoded = self.kernel.encode(items)
        return encoded, _inverse_roots(self.kernel.diagonal(encoded))

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        scales = np.concatenate([a[1], b[1]])
        fits = np.all((scales == 0) | ((scales > 1e-15) & (scales < 1e15)))
        tile = self.kernel.tile(a[0], b[0], dtype if fits else np.float64)
        tile *= a[1].astype(tile.dtype)[:, None]
        tile *= b[1].astype(tile.dtype)
        return tile.astype(dtype, copy=False)

    def diagonal(self, a: Any) -> np.ndarray:
        return (a[1] > 0).astype(float)


def _inverse_roots(diagonal: np.ndarray) -> np.ndarray:
    if not np.isfinite(diagonal).all():
        raise UserError("The kernel's values overflow for the longest items. Lower its decay or limit its length.")
    return np.divide(1, np.sqrt(np.abs(diagonal)), out=np.zeros_like(diagonal), where=diagonal > 0)
