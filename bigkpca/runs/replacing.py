"""Which files an output may replace: only an earlier output of its own kind, unless the user insists."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from bigkpca.errors import UserError

_OCCASIONAL = {"unknown"}
_LONGEST_HEADER = 1 << 24


def holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def not_replaced(path: Path, kind: str) -> UserError:
    return UserError(f"{path} exists and is not an earlier {kind}. Choose another place, or add --force to replace it.")


def require_replaceable(out: Path, table: pl.DataFrame, echoes: bool) -> None:
    """A table's kind is its header. If it `echoes` an input file's columns first, only those after them count."""
    if not holds_data(out):
        return
    # Users' own columns are text, so a table without numbers could be theirs whatever its header.
    results = [name for name, kind in table.schema.items() if kind != pl.String]
    header = _header(out)
    old, new = _unnumbered(header), _unnumbered(table.columns)
    # A user's own table may well end in a column of probabilities, as speakers' answers do.
    if echoes and results and (header[-1:] != ["probability"] or "prediction" in header):
        starts = {"prediction", *_unnumbered(results[:1])}
        old, new = (next((names[at:] for at, name in enumerate(names) if name in starts), []) for names in (old, new))
    if not results or old != new:
        raise not_replaced(out, "table of this kind")


def _unnumbered(names: Iterable[str]) -> list[str]:
    """`pc1` and `pc2` are one kind of column, and so are `prediction` and `prediction_2`."""
    return list(dict.fromkeys(re.sub(r"_?\d+$", "", name) for name in names if name not in _OCCASIONAL))


def _header(path: Path) -> list[str]:
    """Empty unless the file has the format that would be written under its name."""
    try:
        match path.suffix.lower():
            case ".xlsx":
                sheets = pl.read_excel(path, sheet_id=0, read_options={"n_rows": 0}, raise_if_empty=False)
                return next(iter(sheets.values())).columns if len(sheets) == 1 else []
            case ".parquet":
                with path.open("rb") as file:
                    return list(pl.read_parquet_schema(file))
            case suffix:
                with (gzip.open if suffix == ".gz" else open)(path, "rt", encoding="utf-8") as text:
                    return text.readline(_LONGEST_HEADER).rstrip("\n").split("\t")
    except Exception:  # Each reader has errors of its own for a file that is something else.
        return []
