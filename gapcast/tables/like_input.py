"""Handing a table back as it came, with only its gaps filled."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl

from gapcast.series.arrays import Ints
from gapcast.tables.answers import ImputedRows
from gapcast.tables.changes import Fills, find_changes
from gapcast.tables.formats import write_frames
from gapcast.tables.media import Format
from gapcast.tables.numbers import NumberReader
from gapcast.tables.options import TableOptions
from gapcast.tables.respelling import respell_numbers
from gapcast.tables.sheet import ALIGNED, UNNAMED, Text
from gapcast.tables.states import as_states
from gapcast.tables.table import Table

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?$"


class LikeInput:
    def __init__(self, table: Table, imputed: ImputedRows) -> None:
        assert table.given
        self._table, self._sheet = table, table.given
        self._changes = find_changes(table, self._sheet, imputed)
        height = self._sheet.frame.height
        self._order = np.argsort(np.append(np.arange(height), self._changes.follows), kind="stable")

    @property
    def source_rows(self) -> Ints:
        """For each row of the frame, its position in the input, or -1."""
        return np.where(self._order < self._sheet.frame.height, self._order, -1)

    def frame(self) -> pl.DataFrame:
        """In the input's types. A file's text has none, so its channels and its other plain numbers are numbers."""
        frame = pl.concat([self._sheet.frame, self._changes.added])
        for fills in self._changes.fills:
            frame = frame.with_columns(frame[fills.column].clone().scatter(fills.rows, self._cells(fills)))
        if self._sheet.is_text:
            frame = pl.DataFrame([self._typed(column) for column in frame])
        return frame[self._order]

    def write(self, sink: IO[bytes], format: Format) -> None:
        if self._sheet.text and format.is_text:
            sink.write(self._text(self._sheet.text))
        else:
            write_frames([self.frame()], sink, format)

    def _cells(self, fills: Fills) -> pl.Series:
        records, column = self._table.records, self._sheet.frame[fills.column]
        values = pl.Series(fills.values)
        if fills.channel in records.states:
            return as_states(values, records.states[fills.channel]).cast(column.dtype)
        if column.dtype == pl.String:
            decimal = records.decimal_marks.get(self._table.turned.value if self._table.turned else column.name, ".")
            return pl.Series(respell_numbers(self._examples(fills), decimal, fills.values), dtype=pl.String)
        if column.dtype.is_integer():
            values = values.round().clip(column.lower_bound()[0], column.upper_bound()[0])
        return values.cast(column.dtype)

    def _examples(self, fills: Fills) -> pl.Series:
        """The cells that show how the channel's readings are written."""
        frame, variable = self._sheet.frame, self._table.records.roles.variable
        if turned := self._table.turned:
            return pl.concat([frame[name].cast(pl.String) for name in turned.names])
        is_example = pl.Series(~np.isin(np.arange(frame.height), fills.rows))
        if variable:
            is_example &= frame[variable].cast(pl.String).str.strip_chars() == fills.channel
        return frame[fills.column].filter(is_example)

    def _typed(self, column: pl.Series) -> pl.Series:
        records, turned = self._table.records, self._table.turned
        read = turned.names if turned else [records.roles.value, *records.channels]
        if column.name in read and column.name not in records.states:
            decimal = records.decimal_marks.get(turned.value if turned else column.name, ".")
            return NumberReader(self._sheet, TableOptions()).leniently(column, decimal)
        if column.name != records.roles.id and column.str.contains(_PLAIN_NUMBER).all():
            return column.cast(pl.Float64 if column.str.contains("[.eE]").any() else pl.Int64)
        if not self._sheet.text and column.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").all():
            return column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)  # a workbook's dates
        return column

    def _text(self, text: Text) -> bytes:
        """Every line without a gap is kept to the byte."""
        sheet, changes = self._sheet, self._changes
        content = text.content.decode(text.encoding)
        lines = _LINE.findall(content)
        head, rows = lines[: text.first_line], _rows(lines[text.first_line :])
        positions = np.arange(sheet.frame.height) if sheet.kept is None else sheet.kept.to_numpy()
        places = {name or UNNAMED.format(place + 1): place for place, name in enumerate(text.names)}

        edits: dict[int, dict[int, str]] = defaultdict(dict)
        for number, added in enumerate(changes.added.iter_rows(named=True), sheet.frame.height):
            edits[number] = {places[name]: cell or "NA" * (text.separator == ALIGNED) for name, cell in added.items()}
        for fills in changes.fills:
            for row, cell in zip(fills.rows.tolist(), self._cells(fills).to_list(), strict=True):
                edits[row][places[fills.column]] = cell

        ending = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
        after: dict[int, list[str]] = defaultdict(list)
        for number, (model, follows) in enumerate(
            zip(changes.models, changes.follows, strict=True), sheet.frame.height
        ):
            line = _edited(rows[positions[model]].rstrip("\r\n"), edits.pop(number), text)
            after[positions[follows] if follows >= 0 else -1].append(line + ending)
        for row, cells in edits.items():
            line = rows[positions[row]].rstrip("\r\n")
            rows[positions[row]] = _edited(line, cells, text) + rows[positions[row]][len(line) :]
        for position, new_lines in after.items():
            lines = head if position < 0 else rows
            last = lines[position] if lines else ""
            lines[position : position + 1 or None] = [last + ending * (last[-1:] not in "\r\n") + "".join(new_lines)]
        return _encoded("".join(head + rows), text)


def _rows(lines: Sequence[str]) -> list[str]:
    """A quoted cell may hold line breaks."""
    rows, is_open = list[str](), False
    for line in lines:
        if is_open:
            rows[-1] += line
        else:
            rows.append(line)
        is_open ^= line.count('"') % 2 == 1
    return rows


def _edited(line: str, cells: dict[int, str], text: Text) -> str:
    """A cell keeps its quotes, and the blanks around it."""
    separator = text.separator
    if separator == ALIGNED:
        fields = re.findall(r" *\S+", line)
    else:
        fields = re.findall(rf'(?:^|(?<={re.escape(separator)}))(?:"[^"]*"|[^{re.escape(separator)}])*', line)
    fields += [""] * (max(cells) + 1 - len(fields))
    for place, cell in cells.items():
        old, cell = fields[place], cell.strip()
        indent = old[: len(old) - len(old.lstrip(" "))] or " " * (separator == ALIGNED and place > 0)
        is_quoted = old.strip().startswith('"') and old.strip('" ').lower() != "nan"
        if is_quoted or re.search(rf'["\r\n{re.escape(separator)}]', cell):
            cell = '"' + cell.replace('"', '""') + '"'
        fields[place] = indent + cell if cell else ""
    return ("" if separator == ALIGNED else separator).join(fields)


def _encoded(content: str, text: Text) -> bytes:
    """Python writes UTF-16 in the machine's byte order, whatever it read."""
    if text.encoding == "utf-16" and text.content.startswith(b"\xfe\xff"):
        return ("\ufeff" + content).encode("utf-16-be")
    return content.encode(text.encoding)
