"""The columns that an answer has for each channel."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gapcast.bundle.card import Card
from gapcast.guides.faults import FAULTS
from gapcast.inference.answers import LIKE_READINGS
from gapcast.inference.declared import by_channel
from gapcast.inference.query import Query
from gapcast.series.arrays import Bools, Floats
from gapcast.tables.states import as_states
from gapcast.tables.table import Table

ORDER = {
    "impute": ("values", "mask", "uncertainty", "lower", "upper", "anomaly", "fault", "mean", "quantiles"),
    "forecast": ("values", "lower", "upper", "existence", "mean", "quantiles", "silent"),
}
THRESHOLDS = ("below", "below_any", "above", "above_any")
BY_CHANNEL = ("silent", "below_any", "above_any")
"""The fields that are the same on all of a series' rows."""
_SUFFIXES = {"values": "", "samples": "", "mask": "_observed"}
_ASKED_AS = {"fault": "faults", "below_any": "below", "above_any": "above"}


def suffix_of(field: str | float) -> str:
    """What a field, or a quantile, adds to its channel's name."""
    return _SUFFIXES.get(field, f"_{field}") if isinstance(field, str) else f"_q{field}"


class ChannelColumns:
    def __init__(self, table: Table, card: Card, query: Query) -> None:
        self._table, self._query, self._channels = table, query, table.dataset.channels
        kinds = by_channel(card.kinds, self._channels) | by_channel(query.options.kinds, self._channels)
        self._states = {self._channels[channel] for channel, kind in kinds.items() if kind == "state"}

    def fields(self, first: str) -> list[str]:
        """Those that were asked for, in the columns' order. `first` is `values`, or `samples` in their place."""
        task, options = self._query.task, self._query.options
        wanted = [each for each in (first, *ORDER[task][1:], *THRESHOLDS) if options.wants(_ASKED_AS.get(each, each))]
        return [each for each in wanted if each != "mean" or task == "forecast" or self._states]

    def of(self, fields: Mapping[str, NDArray[Any]], *, are_sums: bool = False) -> dict[str, list[pl.Series]]:
        """Each channel's, from fields of channel × row. Slicing one long column is cheaper than making many."""
        columns: dict[str, list[pl.Series]] = {channel: [] for channel in self._channels}
        for name, field in fields.items():
            parts = (
                zip(self._query.options.quantiles or [], field, strict=True) if name == "quantiles" else [(name, field)]
            )
            for part, cells in parts:
                every, height = column_of("", cells.ravel()), cells.shape[1]
                if name == "fault":
                    every = pl.Series(FAULTS, dtype=pl.String).gather(every)
                for index, channel in enumerate(self._channels):
                    column = every.slice(index * height, height).alias(channel + suffix_of(part))
                    if channel in self._states and name in LIKE_READINGS and not are_sums:
                        column = self._as_state(channel, column)
                    if channel in self._states or name != "mean" or self._query.task == "forecast":
                        columns[channel].append(column)
        return columns

    def _as_state(self, channel: str, column: pl.Series) -> pl.Series:
        records = self._table.records
        if channel in records.states:
            return as_states(column, records.states[channel])
        return column.round().cast(pl.Int64) if channel in self._whole_states else column

    @cached_property
    def _whole_states(self) -> set[str]:
        """The states whose readings are whole numbers."""
        table, whole = self._table, set()
        for name in self._states:
            if table.is_condensed:
                readings = np.concatenate([each.values[:, self._channels.index(name)] for each in table.dataset.series])
            else:
                readings = table.records.frame[name].to_numpy()
            if not ((readings % 1 > 0) | (np.abs(readings) >= 2**53)).any():
                whole.add(name)
        return whole


def column_of(name: str, values: Floats | Bools) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)
