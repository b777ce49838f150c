"""What `impute`, `classify` and `forecast` return: arrays for an array, frames for a frame or a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from gapcast.api.arrays import ArrayInput
from gapcast.api.frames import is_pandas, like
from gapcast.bundle.card import Card
from gapcast.errors import InputError, listing, quote
from gapcast.inference.query import LIKE_READINGS, Query, SeriesAnswer, whole_series
from gapcast.series.arrays import Ints
from gapcast.series.names import match_channels
from gapcast.series.spelling import as_list
from gapcast.tables.answers import FORECAST_COLUMNS, IMPUTE_COLUMNS, AnswerTable, quantile_suffix, unfilled, unforeseen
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

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._query.series)} series by {self.model!r}, notes={self.notes}>"

    def to_frame(self) -> Any:
        """The table that the batch commands write: pandas if the input was, and Polars otherwise."""
        if isinstance(self._source, TableInput) and self._table.given:
            answers = AnswerTable(self._table, self._card, self._query)
            same = LikeInput(self._table, answers.imputed_rows(self._answers))
            return like(self._source.original, same.frame(), same.source_rows, self._keys)
        return self._native(self._frame)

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
    def _frame(self) -> pl.DataFrame:
        return pl.concat(AnswerTable(self._table, self._card, self._query).frames(self._pieces))

    @property
    def _answers(self) -> list[SeriesAnswer]:
        return [answer for piece in self._pieces for answer in piece]

    def _native(self, frame: pl.DataFrame) -> Any:
        if isinstance(self._source, ArrayInput):
            return frame
        return like(self._source.original, frame, self._source_rows, self._keys)

    @cached_property
    def _source_rows(self) -> Ints | None:
        """For an imputation of a pandas frame, each row's position in it."""
        is_labelled = isinstance(self._source, TableInput) and is_pandas(self._source.original)
        if self._query.task != "impute" or not is_labelled or self._table.turned:
            return None
        return AnswerTable(self._table, self._card, self._query).source_rows(self._answers)

    def _columns(self, suffix: str, kept: list[str]) -> Any:
        """One field's columns under their channels' names, with the columns in `kept`."""
        frame = self._frame
        channels = {name for name in self.channels if name + suffix in frame.columns}
        names = [name for name in frame.columns if name in channels or name in kept]
        native = self._native(pl.DataFrame([frame[name + suffix * (name in channels)].alias(name) for name in names]))
        is_column = isinstance(self._source, TableInput) and getattr(self._source.original, "ndim", 2) == 1
        return native.iloc[:, -1].rename(self._source.original.name) if is_column else native  # type: ignore[union-attr]

    def _arrays(self, field: str, arrays: list[Any]) -> Any:
        assert isinstance(self._source, ArrayInput)
        are_flags = self._source.is_boolean and field in LIKE_READINGS
        if are_flags and all(np.isin(each, (0, 1)).all() for each in arrays):
            arrays = [each.astype(bool) for each in arrays]
        return self._source.cells(arrays)

    @property
    def _keys(self) -> list[str]:
        return [*filter(None, [self._table.records.roles.id]), *self._table.records.clock.columns]


def _field(name: str, doc: str) -> Any:
    def get(self: "Imputation | Forecast") -> Any:
        return self._cells(name)

    get.__doc__ = doc
    return cached_property(get)


class ByQuantile(dict[float, Any]):
    """Also takes a quantile as JSON spells it."""

    def __missing__(self, quantile: float | str) -> Any:
        if isinstance(quantile, str):
            return self[float(quantile)]
        raise KeyError(quantile)


class Estimated(Result):
    @cached_property
    def quantiles(self) -> ByQuantile | None:
        """Those that were asked for, each shaped as `values`."""
        if not (asked := self._query.options.quantiles):
            return None
        if isinstance(self._source, TableInput):
            return ByQuantile({each: self._columns(quantile_suffix(each), self._keys) for each in asked})
        every = self._of_each_series("quantiles")
        return ByQuantile(
            {each: self._arrays("quantiles", [own[..., at] for own in every]) for at, each in enumerate(asked)}
        )

    def _of_each_series(self, field: str) -> list[Any]:
        options = self._query.options
        if self._query.task == "forecast":
            nothing = unforeseen(self._query.steps_ahead(self._card), len(self.channels), options)
            return [getattr(each.future or nothing, field) for each in self._answers]
        whole = whole_series(self._query, self._answers)
        return [getattr(each.filled or unfilled(each.series.values, options), field) for each in whole]


class Imputation(Estimated):
    values = _field("values", "Filled, with observed cells exactly as given. A frame keeps its other columns.")
    mask = _field("mask", "True where observed.")
    uncertainty = _field("uncertainty", "About one standard deviation of the error; 0 where observed.")
    lower = _field("lower", "The calibrated interval's lower bound.")
    upper = _field("upper", "The calibrated interval's upper bound.")
    anomaly = _field("anomaly", "From 0 to 1 at observed cells; None unless `anomalies=True` was asked for.")
    mean = _field("mean", "For each state, the probability of its higher value; None if no channel is one.")

    @cached_property
    def faults(self) -> list[dict[str, Any]] | None:
        """Each fault's series `id`, `channel`, first and last step, and `kind`; None unless `anomalies=True`."""
        if not self._query.options.anomalies:
            return None
        return [
            {"id": each.member if each.series.id is None else each.series.id, **fault}
            for each in whole_series(self._query, self._answers)
            if each.filled
            for fault in each.filled.faults(each.series, self.channels)
        ]

    def _cells(self, field: str) -> Any:
        if field == "anomaly" and not self._query.options.anomalies:
            return None
        if field == "mean" and all(each.filled.mean is None for each in self._answers if each.filled):
            return None
        if isinstance(self._source, TableInput):
            kept = self._table.records.frame.columns if field == "values" else self._keys
            return self._columns(IMPUTE_COLUMNS[field], kept)
        return self._arrays(field, self._of_each_series(field))


class Forecast(Estimated):
    values = _field("values", "The median of a reading that does arrive.")
    lower = _field("lower", "The calibrated interval's lower bound.")
    upper = _field("upper", "The calibrated interval's upper bound.")
    existence = _field("existence", "The probability that a reading will arrive.")
    mean = _field("mean", "Its mean, which adds up over steps; for a state, the probability of its higher value.")

    def _cells(self, field: str) -> Any:
        if isinstance(self._source, TableInput):
            return self._columns(FORECAST_COLUMNS[field], self._keys)
        return self._arrays(field, self._of_each_series(field))


class Classification(Result):
    """The figures are each series' last window's; `to_frame()` has a row for every window."""

    @property
    def classes(self) -> list[str]:
        return self._card.classes

    @cached_property
    def probabilities(self) -> Any:
        """A column for each of `classes`."""
        if isinstance(self._source, ArrayInput):
            return self._source.gather(list(self._last_windows))
        return self._by_series(
            [pl.Series(*each, nan_to_null=True) for each in zip(self.classes, self._last_windows.T, strict=True)]
        )

    @cached_property
    def label(self) -> Any:
        """The most probable class."""
        labels = [None if np.isnan(each[0]) else self.classes[each.argmax()] for each in self._last_windows]
        if isinstance(self._source, ArrayInput):
            return self._source.gather(labels)
        return self._by_series([pl.Series("label", labels, pl.String)])

    @cached_property
    def _last_windows(self) -> Any:
        unknown = np.full(len(self.classes), np.nan)
        return np.array([each.classified.probabilities[-1] if each.classified else unknown for each in self._answers])

    def _by_series(self, columns: list[pl.Series]) -> Any:
        ids = self._table.records.identity.ids
        return self._native(pl.DataFrame(columns if ids is None else [ids, *columns]))
