"""Writing a table as an Excel workbook in which text stays text."""

import io
from collections.abc import Iterable
from pathlib import Path
from traceback import clear_frames
from typing import Any, BinaryIO

import polars as pl

from bigkpca.errors import UserError

MAX_ROWS = 1_048_575
"""The rows that a sheet can hold below its header."""
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_ADVICE = "End --out in .tsv or .parquet."


def require_rows_fit(rows: int, out: Path) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{out}: the table has more than {MAX_ROWS:,} rows, which is all that Excel takes. {_ADVICE}")


def write_workbook(pieces: Iterable[pl.DataFrame], file: BinaryIO, folder: Path, out: Path) -> None:
    """Write one sheet. `folder` holds the temporary files, and `out` names the workbook in messages."""
    from xlsxwriter.exceptions import FileCreateError

    # XlsxWriter leaves its archive open after a failed write, so the archive goes to memory, where none can fail.
    archive = io.BytesIO()
    try:
        _write_archive(pieces, archive, folder, out)
    except FileCreateError as error:
        # This closes the abandoned archive now. At a later collection its buffer could be gone, with a traceback.
        clear_frames(error.args[0].__traceback__)
        raise error.args[0] from None
    file.write(archive.getbuffer())


def _write_archive(pieces: Iterable[pl.DataFrame], file: BinaryIO, folder: Path, out: Path) -> None:
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "tmpdir": str(folder), "nan_inf_to_errors": True, "use_zip64": True}
    with Workbook(file, options) as book:
        sheet, text, row = book.add_worksheet(), book.add_format({"num_format": "@"}), 0
        sheet.freeze_panes(1, 0)
        for number, piece in enumerate(pieces):
            require_rows_fit(row - 1 + piece.height if number else piece.height, out)
            if piece.width > _MAX_COLUMNS:
                raise UserError(f"{out}: the table has over {_MAX_COLUMNS:,} columns, too many for Excel. {_ADVICE}")
            for cells in piece.rows() if number else [piece.columns, *piece.rows()]:
                for column, cell in enumerate(cells):
                    if not isinstance(cell, str):
                        sheet.write(row, column, cell)
                    elif len(cell) > _MAX_CELL_LENGTH:
                        raise UserError(f"{out}: row {row + 1} has a cell that is too long for Excel. {_ADVICE}")
                    elif cell:
                        _write_text(sheet, row, column, cell, text)
                row += 1


def _write_text(sheet: Any, row: int, column: int, cell: str, style: Any) -> None:
    if cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup, unless it comes in fragments.
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], style)
    else:
        sheet.write_string(row, column, cell, style)
