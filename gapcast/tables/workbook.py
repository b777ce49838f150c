"""Excel workbooks. A sheet's cells are read as text, since it has titles and units just as a CSV file has."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import IO

import polars as pl

from gapcast.errors import InputError, TooLargeError, UnreadableError, listing, quote
from gapcast.series.names import Names
from gapcast.tables.header import HEAD_ROWS, TAIL_ROWS, find_layout, to_sheet
from gapcast.tables.sheet import BYTES_A_CELL, Sheet, check_size, zone_of

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_CELLS_IN_PROCESS = 200_000_000
_REFERENCE = re.compile(rb"""\br\s*=\s*["']([A-Za-z]*)(\d{1,12})["']""")
_NO_DAY = r"^1899-12-3[01] "  # a time of day is stored as one on the day before Excel's first


def read_workbook(content: bytes, name: str | None, known: Collection[str], most_cells: int | None) -> Sheet:
    import fastexcel

    try:
        _check_extent(content, most_cells or _CELLS_IN_PROCESS)
        book = fastexcel.read_excel(content)
        if (chosen := book.sheet_names[0] if name is None else Names(book.sheet_names).find(name)) is None:
            raise InputError(f"--sheet: expected one of {listing(book.sheet_names)}, found {quote(name)}")
        texts, numbers = (
            pl.DataFrame(book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes=kind))
            for kind in ("string", "float")
        )
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, IndexError) as error:
        raise UnreadableError(f"the table is not an Excel workbook: {str(error)[:200]}") from None
    frame = pl.DataFrame([_exact(*pair) for pair in zip(texts, numbers, strict=True)])
    rows = [[cell or "" for cell in row] for row in frame.head(HEAD_ROWS).rows()]
    layout = find_layout(rows, [row for row in rows if any(row)][-TAIL_ROWS:], known)
    sheet = replace(to_sheet(frame[layout.first :], layout, layout.first + 1), dots="decimal")
    if name is None and len(book.sheet_names) > 1:
        sheet.notes.append(
            f"The first of the sheets {listing(book.sheet_names)} was read. To read another, give --sheet."
        )
    return sheet


def write_workbook(frames: Iterable[pl.DataFrame], sink: IO[bytes]) -> None:
    """Text stays text, however much it looks like a formula or a link."""
    from xlsxwriter import Workbook

    settings = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with Workbook(sink, settings | {"nan_inf_to_errors": True}) as book:
        sheet, row = book.add_worksheet(), 0
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        spellings = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": spelling}) for kind, spelling in spellings.items()}
        for frame in frames:
            if row + frame.height >= _MOST_ROWS or frame.width > _MOST_COLUMNS:
                raise TooLargeError(f"a sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns; ask for CSV")
            if not row:
                sheet.write_row(0, 0, frame.columns)
            frame = pl.DataFrame([_storable(column) for column in frame])
            own = [styles.get(kind.base_type()) for kind in frame.dtypes]
            for cells in frame.iter_rows():
                row += 1
                for column, cell in enumerate(cells):
                    sheet.write(row, column, cell, own[column])


def _storable(column: pl.Series) -> pl.Series:
    """Excel has no time zones, no dates before 1900, and no more than 15 digits."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise InputError(f"the answer has a column that Excel cannot hold, {quote(column.name)}; ask for Parquet")
    is_dated = column.dtype in (pl.Date, pl.Datetime)
    if is_dated and (zone_of(column.dtype) or (column.dt.year() <= 1900).any()):
        return column.dt.to_string("iso")
    return column.cast(pl.String) if column.dtype.is_integer() and (column.abs() >= 10**15).any() else column


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a number comes rounded to nine decimals."""
    is_rounded = (texts.cast(pl.Float64, strict=False) - numbers).abs() > 1e-14 * numbers.abs()
    return numbers.cast(pl.String).zip_with(is_rounded.fill_null(False), texts.str.replace(_NO_DAY, ""))


def _check_extent(content: bytes, most_cells: int) -> None:
    """A sheet is held as a full rectangle, so two far corners would fill the memory."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(sum(each.file_size for each in archive.infolist()), BYTES_A_CELL * most_cells, "bytes")
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("its compression is not Deflate")
        if b"sheetData" in (xml := archive.open(member).read(member.file_size)):
            rows, columns = 0, {b""}
            for match in _REFERENCE.finditer(xml):
                rows = max(rows, int(match[2]))
                columns.add(match[1].upper()[:6])
            last = max(columns, key=lambda letters: (len(letters), letters))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
            check_size(rows * width, most_cells, "cells")
