"""Spreadsheets: xlsx, xls and ods."""

import re
from collections.abc import Iterator
from dataclasses import replace
from zipfile import BadZipFile, ZipFile, is_zipfile

import fastexcel
import polars as pl

from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.columns import Wanted, name_key
from bigkpca.lexicon.formats.header import HEAD_LINES, Header, implied_line, likeliest_row, widest_row, word_list_note
from bigkpca.lexicon.formats.rows import to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE, check_size

MAX_CELLS = 10**8


def read_workbook(source: Source, wanted: Wanted) -> Iterator[Table]:
    """The chosen sheet, or else the first with the wanted columns, or the largest. Lines are row numbers."""
    try:
        if is_zipfile(source.path):
            _check_extent(source)
        book = fastexcel.read_excel(source.path)
        sheet, cells, header = _find_sheet(book, source, wanted)
        values = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, BadZipFile, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{source.path}: not a readable workbook ({cause}). Save it again as xlsx.") from None
    place = f"{source.path}[{sheet}]"
    first = next(i for i, name in enumerate(header.names) if name.strip())
    names = wanted.rename(header.names[first : header.width], f"{place}:{header.line}")
    columns = {name: _exact(cells.to_series(i), values.to_series(i)) for i, name in enumerate(names, first)}
    rows = pl.DataFrame(columns).with_row_index(LINE, 1)[header.line :]
    guessed = source.sheet is None and len(book.sheet_names) > 1
    notes = [f'{source.path}: read the sheet "{sheet}". Set `sheet` for another.'] if guessed else []
    table = replace(to_table(place, rows, notes), typed=True)
    if not (header.line or source.header):
        table = replace(table, notes=(*notes, word_list_note(place, table.frame[0, 0], names[0])))
    yield table


def _check_extent(source: Source) -> None:
    """Refuse a huge sheet. It is loaded as a full rectangle, so one stray cell could exhaust the memory."""
    with ZipFile(source.path) as archive:
        check_size(source, sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', member.read(4096))
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(corner[1]))) if corner else 0
            if corner and columns * int(corner[2]) > MAX_CELLS:
                raise UserError(
                    f"{source.path}: a sheet reaches to the cell {(corner[1] + corner[2]).decode()}, which makes over "
                    f"{MAX_CELLS:,} cells. Delete the rows and columns outside the table."
                )


def _find_sheet(book: fastexcel.ExcelReader, source: Source, wanted: Wanted) -> tuple[str, pl.DataFrame, Header]:
    found = []
    for sheet in _candidates(book.sheet_names, source):
        cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
        head = [Header(i + 1, [cell or "" for cell in row]) for i, row in enumerate(cells.head(HEAD_LINES).rows())]
        header = _implied(head, source.header) if source.header else likeliest_row(head, wanted)
        if header.width:
            found.append((sheet, cells, header))
            if wanted.columns and not wanted.missing(header.names):
                break
    if not found:
        raise UserError(f"{source.path}: the sheet is empty. It needs a header and at least one row.")
    sheet, cells, header = min(found, key=lambda entry: (len(wanted.missing(entry[2].names)), -entry[1].height))
    filled = [column.is_not_null().any() for column in cells]
    if len(wanted.columns) == sum(filled) == 1 and wanted.missing(header.names):
        header = Header(0, [wanted.columns[0] if used else "" for used in filled])
    return sheet, cells, header


def _implied(head: list[Header], names: tuple[str, ...]) -> Header:
    """Make a header for a sheet without one: above its first full row, from its first column that is in use."""
    if not (row := widest_row(head)).width:
        return row
    first = min(i for row in head for i, cell in enumerate(row.names) if cell.strip())
    return Header(implied_line(head, row), [*[""] * first, *names][: len(row.names)])


def _candidates(sheets: list[str], source: Source) -> list[str]:
    if source.sheet is None:
        return sheets
    if isinstance(source.sheet, int) and 1 <= source.sheet <= len(sheets):
        return [sheets[source.sheet - 1]]
    if named := [sheet for sheet in sheets if name_key(sheet) == name_key(str(source.sheet))]:
        return named
    raise UserError(f'{source.path}: there is no sheet "{source.sheet}". {suggest(str(source.sheet), sheets)}')


def _exact(text: pl.Series, values: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel drops: it rounds numbers to nine decimals, which turns 1e-12 into 0."""
    lost = (text.cast(pl.Float64, strict=False) - values).abs() > values.abs() * 1e-15
    return values.cast(pl.String).zip_with(lost.fill_null(False), text)
