"""Keeping the columns of a large table on disk while a run is planned."""

import io
import math
import tempfile
import weakref
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.memory import COPIES_WHEN_WHOLE, SMALL_BYTES, require_memory

Piece = Callable[[], pl.Series]
"""Gives one block of one column."""


def held(cells: pl.Series) -> Piece:
    """Make a piece of cells that stay in memory."""
    return partial(pl.Series.clone, cells)


class Spool:
    """An unnamed temporary file of Arrow arrays. The system deletes it when the process ends, even by a kill.

    The first `SMALL_BYTES` stay in memory, so a small lexicon makes no file. `name` is that of the table, and `memory`
    is the limit of the process that works on it.
    """

    def __init__(self, name: str = "", memory: float = math.inf) -> None:
        self.name, self._memory, self._size = name, memory, 0.0
        self.summaries: dict[Hashable, Any] = {}
        """What `Blocks.remembered` has found out about the table's columns."""

    def keep(self, cells: pl.Series) -> Piece:
        self._size += cells.estimated_size()
        if self._size <= SMALL_BYTES:
            return held(cells)
        try:
            return self._file.append(cells)
        except OSError as error:
            raise UserError(
                f"{self.name} is too large to hold in memory, and could not be copied to the temporary folder "
                f"({error.strerror}). Free some space there, or set TMPDIR to another folder."
            ) from None

    def require(self, what: str, size: float) -> None:
        """Refuse to do `what` with the table, if that takes `size` bytes, which is much and does not fit."""
        if size > COPIES_WHEN_WHOLE * SMALL_BYTES:
            require_memory(self.name, what, size, self._memory)

    @cached_property
    def _file(self) -> "_ArrayFile":
        return _ArrayFile()


class _ArrayFile:
    """A spool's file, which is closed as soon as neither the spool nor any of its pieces is in use."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, cells: pl.Series) -> Piece:
        cells.to_frame().write_ipc_stream(data := io.BytesIO())
        start = self._file.seek(0, io.SEEK_END)
        self._file.write(data.getbuffer())
        self._file.flush()
        return partial(self._read, start, data.getbuffer().nbytes)

    def _read(self, start: int, size: int) -> pl.Series:
        # Polars' own reader checks all the text again, which takes ten times as long.
        from pyarrow import ipc

        self._file.seek(start)
        return pl.DataFrame(ipc.open_stream(self._file.read(size)).read_all()).to_series()
