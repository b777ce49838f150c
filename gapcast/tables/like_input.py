"""Handing a table back as it came, with only its gaps filled."""

from collections import defaultdict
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
from gapcast.tables.sheet import Text
from gapcast.tables.states import as_states
from gapcast.tables.table import Table
from gapcast.tables.text_editing import TextEditor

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
        if self._sheet.text and self._sheet.text.is_kept_as(format):
            sink.write(self._text(self._sheet.text))
        else:
            write_frames([self.frame()], sink, format)

    def _cells(self, fills: Fills) -> pl.Series:
        records, column = self._table.records, self._sheet.frame[fills.column]
        values = pl.Series(fills.values)
        if fills.channel in records.states:
            return as_states(values, records.states[fills.channel]).cast(column.dtype)
        if column.dtype == pl.String:
            texts = respell_numbers(self._examples(fills), self._decimal_mark(column), fills.values)
            return pl.Series(texts, dtype=pl.String)
        if column.dtype.is_integer():
            values = values.round().clip(column.lower_bound()[0], column.upper_bound()[0])
        return values.cast(column.dtype)

    def _decimal_mark(self, column: pl.Series) -> str:
        """A column that shows none takes the table's."""
        marks, turned = self._table.records.decimal_marks, self._table.turned
        name = turned.value if turned else column.name
        if name in marks or self._sheet.frame[column.name].str.contains(".", literal=True).any():
            return marks.get(name, ".")
        return "," if "," in marks.values() else "."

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
            return NumberReader(self._sheet, TableOptions()).leniently(column, self._decimal_mark(column))
        if column.name != records.roles.id and column.str.contains(_PLAIN_NUMBER).all():
            return column.cast(pl.Float64 if column.str.contains("[.eE]").any() else pl.Int64)
        if not self._sheet.text and column.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").all():
            return column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)  # a workbook's dates
        return column

    def _text(self, text: Text) -> bytes:
        changes, editor, height = self._changes, TextEditor(text), self._sheet.frame.height
        filled: dict[int, dict[str, str]] = defaultdict(dict)
        for fills in changes.fills:
            for row, cell in zip(fills.rows.tolist(), self._cells(fills).to_list(), strict=True):
                filled[row][fills.column] = cell

        # The last entry is for a new row that follows -1.
        positions = [*(range(height) if self._sheet.kept is None else self._sheet.kept), -1]
        for index, cells in enumerate(changes.added.iter_rows(named=True)):
            after, like = positions[changes.follows[index]], positions[changes.models[index]]
            editor.add(cells | filled.pop(height + index), after=after, like=like)
        for row, readings in filled.items():
            editor.change(positions[row], readings)
        return editor.content()
