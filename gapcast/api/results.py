"""What all results share: they give arrays for an array, and frames for a frame or a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from gapcast.api.arrays import ArrayInput
from gapcast.api.frames import is_pandas, like
from gapcast.bundle.card import Card
from gapcast.errors import GapcastError, InputError, listing, quote
from gapcast.inference.answers import LIKE_READINGS, SeriesAnswer
from gapcast.inference.query import Query
from gapcast.series.arrays import Ints
from gapcast.series.names import match_channels
from gapcast.series.spelling import as_list
from gapcast.tables.answers import AnswerTable, Layout
from gapcast.tables.like_input import LikeInput
from gapcast.tables.table import Table, table_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class TableInput:
    table: Table
    original: Any


class Result:
    def __init__(
        self,
        card: Card,
        query: Query,
        source: ArrayInput | TableInput,
        pieces: list[list[SeriesAnswer]],
        notes: list[str],
    ) -> None:
        self.model, self.version = card.name, card.version
        self.channels = query.channels or card.channels
        self.notes = notes
        """In words, whatever was done to the input."""
        self._card, self._query, self._source, self._pieces = card, query, source, pieces
        self._frames: dict[Layout, pl.DataFrame] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._query.series)} series by {self.model!r}, notes={self.notes}>"

    def to_frame(self) -> Any:
        """The table that the batch commands write: pandas if the input was, and Polars otherwise."""
        if isinstance(self._source, TableInput) and self._table.given:
            same = LikeInput(self._table, self._layouts.imputed_rows(self._answers))
            return like(self._source.original, same.frame(), same.source_rows, self._keys)
        layout = self._layouts.layout
        return self._native(self._frame(layout), has_input_rows=layout == "cells")

    @cached_property
    def errors(self) -> dict[str | int, GapcastError]:
        """For each series that was not answered, by id or else position."""
        return {each.name: error for each in self._answers if (error := each.error)}

    def plot(self, series: str | int | None = None, channels: Sequence[str] | None = None) -> "Figure":
        """A Plotly figure of one series, by id or else position. By default the first, and its first six channels."""
        from gapcast.reporting.answers import plot_answer

        ids = [str(index if each.id is None else each.id) for index, each in enumerate(self._query.series)]
        if series is not None and str(series) not in ids:
            raise InputError(f"series: expected one of {listing(ids)}, found {quote(series)}")
        index = 0 if series is None else ids.index(str(series))
        parts = [each for each in self._answers if each.member == index]
        columns = match_channels(self.channels, as_list(channels) or self.channels[:6])
        return plot_answer(parts, {column: self.channels[column] for column in columns}, self._card.classes)

    @cached_property
    def _table(self) -> Table:
        return (
            self._source.table if isinstance(self._source, TableInput) else table_of(self._query.series, self.channels)
        )

    @cached_property
    def _layouts(self) -> AnswerTable:
        return AnswerTable(self._table, self._card, self._query)

    def _frame(self, layout: Layout) -> pl.DataFrame:
        if layout not in self._frames:
            self._frames[layout] = pl.concat(self._layouts.frames(self._pieces, layout))
        return self._frames[layout]

    @property
    def _answers(self) -> list[SeriesAnswer]:
        return [answer for piece in self._pieces for answer in piece]

    def _native(self, frame: pl.DataFrame, *, has_input_rows: bool) -> Any:
        if isinstance(self._source, ArrayInput):
            return frame
        return like(self._source.original, frame, self._source_rows if has_input_rows else None, self._keys)

    @cached_property
    def _source_rows(self) -> Ints | None:
        """For an imputation of a pandas frame, each row's position in it."""
        is_labelled = isinstance(self._source, TableInput) and is_pandas(self._source.original)
        if self._query.task != "impute" or not is_labelled or self._table.turned:
            return None
        return self._layouts.source_rows(self._answers)

    def _columns(self, suffix: str, kept: list[str], layout: Layout = "cells") -> Any:
        """One field's columns under their channels' names, with the columns in `kept`."""
        frame = self._frame(layout)
        channels = {name + suffix: name for name in self.channels}
        names = [name for name in frame.columns if name in channels or (name in kept and name not in self.channels)]
        columns = [frame[name].alias(channels.get(name, name)) for name in names]
        native = self._native(pl.DataFrame(columns), has_input_rows=layout == "cells")
        original = self._source.original if isinstance(self._source, TableInput) else None
        if original is not None and getattr(original, "ndim", 2) == 1 and layout != "samples":
            return native.iloc[:, -1].rename(original.name)  # a pandas Series gets one back
        return native

    def _arrays(self, field: str, arrays: list[Any]) -> Any:
        assert isinstance(self._source, ArrayInput)
        are_flags = self._source.is_boolean and field in LIKE_READINGS
        if are_flags and all(np.isin(each, (0, 1)).all() for each in arrays):
            arrays = [each.astype(bool) for each in arrays]
        return self._source.cells(arrays)

    def _by_series(self, names: Sequence[str], rows: Sequence[Any]) -> Any:
        """A row of figures for each series."""
        if isinstance(self._source, ArrayInput):
            return self._source.gather(rows)
        columns = [pl.Series(*each, nan_to_null=True) for each in zip(names, np.array(rows).T, strict=True)]
        return self._with_ids(columns)

    def _with_ids(self, columns: list[pl.Series]) -> Any:
        ids = self._table.records.identity.ids
        return self._native(pl.DataFrame(columns if ids is None else [ids, *columns]), has_input_rows=False)

    @property
    def _keys(self) -> list[str]:
        return [*filter(None, [self._table.records.roles.id]), *self._table.records.clock.columns]
