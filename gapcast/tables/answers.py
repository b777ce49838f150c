"""A model's side of a table: reading one for a task, and laying the answers out as another."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.errors import InputError, quote
from gapcast.guides.faults import FAULTS
from gapcast.inference.declared import by_channel
from gapcast.inference.distribution import restore_readings
from gapcast.inference.query import LIKE_READINGS, Filled, Future, Options, Query, SeriesAnswer
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gridding import EACH, LATEST
from gapcast.series.kinds import Kind
from gapcast.series.names import Names
from gapcast.series.stamps import Stamps, join_stamps
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Trained
from gapcast.tables.sheet import Sheet
from gapcast.tables.states import as_states
from gapcast.tables.table import Table, read_table

# What each field of an answer adds to its channel's name.
IMPUTE_COLUMNS = {
    "values": "",
    "mask": "_observed",
    "uncertainty": "_uncertainty",
    "lower": "_lower",
    "upper": "_upper",
    "anomaly": "_anomaly",
    "fault": "_fault",
    "mean": "_mean",
}
FORECAST_COLUMNS = {"values": "", "lower": "_lower", "upper": "_upper", "existence": "_existence", "mean": "_mean"}


def quantile_suffix(quantile: float) -> str:
    return f"_q{quantile}"


def read_for(
    card: Card,
    task: Task,
    sheet: Sheet,
    options: TableOptions,
    *,
    labels: Sheet | None = None,
    future: Sheet | None = None,
    now: str | int | None = None,
    most_cells: int | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> Table:
    trained = Trained(
        card.channels, card.grid, card.classes, TableOptions(**card.table), {**card.kinds, **(kinds or {})}
    )
    if options.like_input and task != "impute":
        raise InputError("--like-input: only an imputation has the rows of its input")
    end, stray_option = (EACH, "--freq") if task != "forecast" else (LATEST, "--now") if now is None else (now, None)
    return read_table(
        sheet,
        options,
        trained,
        labels=labels,
        now=end,
        most_cells=most_cells,
        own_steps=True,
        stray_option=stray_option,
        to_forecast=task == "forecast",
        future=future,
    )


def query_of(table: Table, task: Task, options: Options) -> Query:
    return Query(task, table.dataset.series, table.dataset.channels, for_columns(table, options), table.notes)


def for_columns(table: Table, options: Options) -> Options:
    """A column of true and false is a state by its type, and a column's name may hold a comma."""
    update: dict[str, Any] = {}
    if table.records.states:
        update["kinds"] = dict.fromkeys(table.records.states, "state") | options.kinds
    if options.non_negative:
        update["non_negative"] = Names(table.dataset.channels).rejoin(options.non_negative)
    return options.model_copy(update=update) if update else options


class ImputedRows(NamedTuple):
    """Every input row, and a new row for each absent step, by series and time."""

    rows: Ints
    """In the table's records, or -1."""
    members: Ints
    stamps: Stamps | None
    keeps_time_of_day: Bools
    cells: Ints
    """Each row's step among those of all the stretches."""
    filled: list[Filled]

    def field(self, name: str) -> NDArray[Any]:
        """Channel × row, so that each column is contiguous."""
        return np.ascontiguousarray(np.concatenate([getattr(each, name) for each in self.filled])[self.cells].T)


class AnswerTable:
    def __init__(self, table: Table, card: Card, query: Query) -> None:
        if query.options.imputation and query.task != "impute":
            raise InputError("imputation: a table holds one task's answer; accept JSON, or ask /impute apart")
        for option in ("anomalies", "quantiles") if table.given else ():
            if getattr(query.options, option):
                raise InputError(f"{option}: --like-input adds no columns, so there is nowhere to put them")
        self._table, self._card, self._query = table, card, query
        self._channels, self._ids = table.dataset.channels, table.records.identity.ids
        kinds = by_channel(card.kinds, self._channels) | by_channel(query.options.kinds, self._channels)
        self._states = {self._channels[channel] for channel, kind in kinds.items() if kind == "state"}

    def frames(self, pieces: Iterable[Sequence[SeriesAnswer]]) -> Iterator[pl.DataFrame]:
        """One frame for each piece that a predictor streams."""
        lay_out = {"impute": self._imputed, "classify": self._classified, "forecast": self._forecast}
        for piece in pieces:
            columns = lay_out[self._query.task](piece)
            for name, count in Counter(column.name for column in columns).most_common(1):
                if count > 1:
                    raise InputError(
                        f"the answer needs the column name {quote(name)}; rename the table's",
                        "duplicate_column",
                    )
            yield pl.DataFrame(columns)

    def source_rows(self, stretches: Sequence[SeriesAnswer]) -> Ints:
        """For each row of an imputation, the position of the table's row that it came from, or -1."""
        rows = np.concatenate([self._rows_and_steps(each)[0] for each in stretches])
        sources = self._table.records.sources
        return rows if sources is None else np.where(rows < 0, -1, sources[rows].astype(np.int64))

    def imputed_rows(self, stretches: Sequence[SeriesAnswer]) -> ImputedRows:
        rows, steps = zip(*map(self._rows_and_steps, stretches), strict=True)
        starts = accumulate([0, *(len(each.series) for each in stretches)])
        cells = np.concatenate([each + start for each, start in zip(steps, starts, strict=False)])
        row = np.concatenate(rows)
        is_new = row < 0
        stamps, keeps_time = self._table.records.stamps, is_new
        if stamps and self._table.is_condensed:
            stamps, keeps_time = self._stamps(stretches, steps)
        elif stamps and is_new.any():
            on_grid, keeps_time = self._stamps(stretches, steps)
            stamps = join_stamps([stamps[row], on_grid])[np.arange(len(row)) + len(row) * is_new]
        elif stamps:
            stamps = stamps[row]
        filled = [each.filled or unfilled(each.series.values, self._query.options) for each in stretches]
        return ImputedRows(row, _members(stretches, steps), stamps, keeps_time & is_new, cells, filled)

    def _imputed(self, stretches: Sequence[SeriesAnswer]) -> list[pl.Series]:
        """Every input row keeps its own stamp and readings."""
        records, imputed = self._table.records, self.imputed_rows(stretches)
        given = _take(records.frame, imputed.rows)
        keys = [] if self._ids is None else [self._ids[imputed.members]]
        if imputed.stamps:
            keys += records.clock.write(imputed.stamps, imputed.keeps_time_of_day)
        replaced = {column.name: [column] for column in keys}

        # Rows that share a step were combined for the model, and each gets its own reading back.
        if self._table.is_condensed:
            readings = np.concatenate([each.series.values for each in stretches]).T
        else:
            readings = np.stack([given.get_column(channel).to_numpy() for channel in self._channels])
        observed = ~np.isnan(readings)
        fields: dict[str, NDArray[Any]] = {"mask": observed, "uncertainty": imputed.field("uncertainty")}
        for name in ("values", "lower", "upper"):
            fields[name] = restore_readings(imputed.field(name), readings)
        if self._query.options.anomalies:
            fields["anomaly"] = np.where(observed, imputed.field("anomaly"), np.nan)
            fields["fault"] = imputed.field("fault") * observed
        if self._states:
            fields["mean"] = imputed.field("mean")
        if self._query.options.quantiles:
            fields["quantiles"] = restore_readings(imputed.field("quantiles"), readings)
        replaced |= self._columns(fields, IMPUTE_COLUMNS)
        return [column for each in given.get_columns() for column in replaced.get(each.name, [each])]

    def _rows_and_steps(self, stretch: SeriesAnswer) -> tuple[Ints, Ints]:
        """For each row of the answer, the input's row or -1, and its step within the stretch."""
        length, placed = len(stretch.series), self._table.placements[stretch.member].steps
        start, stop = placed.searchsorted(np.array([stretch.start, stretch.start + length], placed.dtype)).tolist()
        counts = np.bincount(placed[start:stop] - stretch.start, minlength=length)
        steps = np.repeat(np.arange(length), np.maximum(counts, 1))
        rows = np.full(len(steps), -1)
        rows[counts[steps] > 0] = self._table.rows(stretch.member, start, stop)
        return rows, steps

    def _classified(self, stretches: Sequence[SeriesAnswer]) -> list[pl.Series]:
        classes = self._card.classes
        found = [each.classified for each in stretches]
        starts = [each.starts if each else np.zeros(1, int) for each in found]
        columns = self._id_column(stretches, starts)
        if any(len(series) > self._card.window for series in self._query.series):
            ends = [
                each.ends if each else np.array([len(of.series) - 1]) for each, of in zip(found, stretches, strict=True)
            ]
            for name, steps in (("start", starts), ("end", ends)):
                columns.append(self._table.records.clock.write_whole(name, *self._stamps(stretches, steps)))
        unknown = np.full((1, len(classes)), np.nan)
        probabilities = np.concatenate([each.probabilities if each else unknown for each in found])
        best = np.where(np.isnan(probabilities[:, 0]), len(classes), probabilities.argmax(axis=1))
        columns.append(pl.Series("label", [*classes, None], pl.String)[best])
        return columns + [_column(f"p_{name}", each) for name, each in zip(classes, probabilities.T, strict=True)]

    def _forecast(self, stretches: Sequence[SeriesAnswer]) -> list[pl.Series]:
        horizon, options = self._query.steps_ahead(self._card), self._query.options
        steps = [len(each.series) + np.arange(horizon) for each in stretches]
        unknown = unforeseen(horizon, len(self._channels), options)
        fields = {
            name: np.concatenate([getattr(each.future or unknown, name) for each in stretches]).T
            for name in (*FORECAST_COLUMNS, *["quantiles"] * bool(options.quantiles))
        }
        return [
            *self._id_column(stretches, steps),
            *self._table.records.clock.write(*self._stamps(stretches, steps)),
            *chain.from_iterable(self._columns(fields, FORECAST_COLUMNS).values()),
        ]

    def _columns(self, fields: dict[str, NDArray[Any]], suffixes: dict[str, str]) -> dict[str, list[pl.Series]]:
        """Each channel's, from fields of channel × row. Slicing one long column is cheaper than making many."""
        columns: dict[str, list[pl.Series]] = {channel: [] for channel in self._channels}
        found = [(name, suffix, fields[name]) for name, suffix in suffixes.items() if name in fields]
        for index, quantile in enumerate(self._query.options.quantiles or []):
            found.append(("quantiles", quantile_suffix(quantile), fields["quantiles"][index]))
        for name, suffix, cells in found:
            every, height = _column("", cells.ravel()), cells.shape[1]
            if name == "fault":
                every = pl.Series(FAULTS, dtype=pl.String).gather(every)
            for index, channel in enumerate(self._channels):
                column = every.slice(index * height, height).alias(channel + suffix)
                if channel in self._states and name in LIKE_READINGS:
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

    def _id_column(self, stretches: Sequence[SeriesAnswer], steps: Sequence[Ints]) -> list[pl.Series]:
        return [] if self._ids is None else [self._ids[_members(stretches, steps)]]

    def _stamps(self, stretches: Sequence[SeriesAnswer], steps: Sequence[Ints]) -> tuple[Stamps, Bools]:
        """Those steps' stamps, and whether each keeps its time of day when the clocks change."""
        stamps, keeps_time = [], []
        for stretch, each in zip(stretches, steps, strict=True):
            timeline = stretch.series.timeline if self._table.records.stamps else None
            stamps.append(timeline.stamps(each) if timeline else Stamps(stretch.start + each, dated=False))
            keeps_time.append(bool(timeline and timeline.zone and not timeline.zone.steady))
        return join_stamps(stamps), np.repeat(keeps_time, [len(each) for each in steps])


def unfilled(values: Floats, options: Options) -> Filled:
    faults, quantiles = np.zeros(values.shape, np.int8), values[..., None].repeat(len(options.quantiles or []), axis=2)
    return Filled(values, ~np.isnan(values), values, values, values, values, faults, values, quantiles)


def unforeseen(horizon: int, channels: int, options: Options) -> Future:
    nothing = np.full((horizon, channels), np.nan)
    return Future(nothing, nothing, nothing, nothing, nothing, unfilled(nothing, options).quantiles)


def _take(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """With an empty row for -1."""
    if rows[0] >= 0 and (rows[1:] - rows[:-1] == 1).all():
        return frame.slice(int(rows[0]), len(rows))
    return frame.gather(pl.Series(rows).set(pl.Series(rows < 0), None))


def _members(stretches: Sequence[SeriesAnswer], steps: Sequence[Ints]) -> Ints:
    return np.repeat([each.member for each in stretches], [len(each) for each in steps])


def _column(name: str, values: Floats | Bools) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)
