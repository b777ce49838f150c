"""CSV as spreadsheets and loggers save it, and as they can safely open it."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import IO

import charset_normalizer
import polars as pl

from gapcast.errors import InputError, UnreadableError, counted, quote
from gapcast.tables.sheet import UNNAMED, Sheet, check_size

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 2_000_000
_DATUM = re.compile(r"[-+]?[\d.,]*\d|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*")
_NUMBER = r"^[-+]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?$"


def read_csv(content: bytes, most_cells: int | None = None) -> Sheet:
    """Every cell as text: what it means is decided by its column's role."""
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False
    ).best()
    text = str(decoded or "").replace("\r\n", "\n").replace("\r", "\n")
    head = io.StringIO(text[:_SAMPLE_CHARACTERS])
    lines = list(islice(head, _SAMPLE_LINES))
    if not decoded or "\0" in "".join(lines):
        raise UnreadableError("the table is not text in UTF-8, UTF-16 or Windows-1252")
    separator = _separator(lines)
    try:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in lines]
        top = _header_line(rows)
        head.seek(sum(map(len, lines[:top])))
        reader = csv.reader(head, delimiter=separator)
        header = [name.strip() for name in next(reader)]
        first_row = top + reader.line_num + 1
        # One column more than any sampled row has, so that a longer row shows instead of being cut.
        width = 1 + max(len(header), *map(len, rows[top:]))
        body = text[head.tell() :].rstrip("\n")
        if most_cells:  # a blank line is as wide as any other, once read
            check_size(body.count("\n") * (width - 1), most_cells, "cells")
        frame = _cells(body, separator, width)
    except csv.Error as error:
        raise UnreadableError(f"the table is not CSV: {error}") from None

    sheet = Sheet(frame, first_row, is_text=True)
    problem = f"expected {counted(len(header), 'cell')} as in the header, found also {{}}"
    for column in frame[:, len(header) :]:
        sheet.refuse(column.alias("past the last"), column.str.strip_chars() != "", problem.format, "ragged_row")
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"row {top + 1}: two columns are named {quote(repeated[0])}", "duplicate_column")
    columns = [
        column.alias(name or UNNAMED.format(position + 1))
        for position, (name, column) in enumerate(zip(header, frame, strict=False))
        if name or (column.str.strip_chars() != "").any()
    ]
    titles = sum(any(row) for row in rows[:top])
    notes = [f"skipped above the header: {counted(titles, 'row')}"] if titles else []
    sheet = Sheet(pl.DataFrame(columns), first_row, True, notes)
    # A blank line is no row, whereas a line of empty cells may be a step at which nothing was read.
    if len(header) > 1 and "\n\n" in "\n" + body and body.count("\n") + 1 == frame.height:
        return sheet.filter(pl.Series(body.split("\n")) != "")
    return sheet


def write_csv(frame: pl.DataFrame, sink: IO[bytes], *, header: bool) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, in the header too."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    if header:
        names = pl.DataFrame([frame.columns]).select(_defused(pl.first())).transpose()
        names.write_csv(sink, include_header=False)
    stamps = {column.name: _iso_format(column) for column in frame if column.dtype == pl.Datetime}
    frame = frame.with_columns(_defused(text), *(pl.col(name).dt.to_string(form) for name, form in stamps.items()))
    try:
        frame.write_csv(sink, include_header=False, time_format="%H:%M:%S%.f")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the answer has a column that CSV cannot hold; ask for Parquet ({error})") from None


def _defused(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(r"^\s*[=+\-@]|^[\t\r]") & ~text.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + text).otherwise(text).name.keep()


def _iso_format(column: pl.Series) -> str:
    return "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if getattr(column.dtype, "time_zone", None) else "")


def _separator(lines: list[str]) -> str:
    # A separator that the header does not have is a decimal comma in a table of one column.
    filled = [line[:2000] for line in lines if line.strip()]
    found = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in filled) > len(filled)]
    if (
        found == [","]
        and "," not in filled[0]
        and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in filled[1:])
    ):
        return ";"
    if len(found) < 2:
        return found[0] if found else ","
    from clevercsv import Detector  # slow to import, and most files leave no choice to make

    dialect = Detector().detect("".join(line.rstrip("\n") + "\n" for line in filled[:40]), delimiters=found)
    return str(dialect.delimiter) if dialect and dialect.delimiter else found[-1]


def _header_line(rows: list[list[str]]) -> int:
    """The fullest row of words above the data. Titles are sparser, or set apart by a blank row."""
    cells = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not (most := max(map(len, cells), default=0)):
        raise InputError("the table is empty", "empty_table")
    is_wordy = [not any(map(_DATUM.fullmatch, row)) for row in cells]
    data = next((line for line, row in enumerate(cells) if len(row) == most and not is_wordy[line]), len(rows))
    fullest = max((len(cells[line]) for line in range(data) if is_wordy[line]), default=0)
    # Sensors are often named by integers, so a full row of those is a header if no row of words will do.
    if 2 * fullest <= most and all(cell.isdigit() or not _DATUM.fullmatch(cell) for cell in cells[data]):
        is_index = rows[0][:1] == [""] and len(cells[0]) == most - 1
        return 0 if is_index else data
    if not fullest:
        raise InputError(f"row {data + 1}: expected a header with the columns' names, found data", "no_header")
    first, *others = (line for line in range(data) if is_wordy[line] and len(cells[line]) == fullest)
    return next((line for line in others if not cells[line - 1] and line + 1 == data), first)


def _cells(body: str, separator: str, width: int) -> pl.DataFrame:
    schema = {str(position): pl.String for position in range(width)}
    try:
        return pl.read_csv(
            body.encode(),
            has_header=False,
            separator=separator,
            schema=schema,
            missing_columns="insert",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError as error:
        raise UnreadableError(
            f"the table is not CSV; look for a stray quote: {str(error).splitlines()[0][:200]}"
        ) from None
