"""Answers laid out as a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gapcast.bundle.card import Card
from gapcast.errors import InputError, quote
from gapcast.inference.answers import (
    LIKE_READINGS,
    Classified,
    Estimated,
    Filled,
    SeriesAnswer,
    whole_series,
)
from gapcast.inference.distribution import restore_readings
from gapcast.inference.query import Query
from gapcast.series.arrays import Bools, Ints
from gapcast.series.names import unused_name
from gapcast.series.periods import ALL
from gapcast.series.stamps import Stamps, join_stamps
from gapcast.tables.answer_columns import BY_CHANNEL, ChannelColumns, column_of
from gapcast.tables.table import Table

Layout = Literal["cells", "samples", "totals"]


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
        return np.ascontiguousarray(_end_to_end(self.filled, name)[self.cells].T)


class _Cells(NamedTuple):
    others: list[pl.Series]
    """An imputation's has a column for each channel too, to mark its place."""
    fields: dict[str, NDArray[Any]]
    """Channel × row, after any axis of quantiles or draws."""
    members: Ints


class AnswerTable:
    def __init__(self, table: Table, card: Card, query: Query) -> None:
        if query.options.imputation and query.task != "impute":
            raise InputError("imputation: a table holds one task's answer; accept JSON, or ask /impute apart")
        for option in ("anomalies", "quantiles", "samples", "totals", "below", "above") if table.given else ():
            if query.options.has(option):
                raise InputError(f"{option}: --like-input adds no columns, so there is nowhere to put them")
        self._table, self._card, self._query, self._options = table, card, query, query.options
        self._channels, self._ids = table.dataset.channels, table.records.identity.ids
        self._columns, self._horizons = ChannelColumns(table, card, query), query.horizons(card)

    @property
    def layout(self) -> Layout:
        """That of the one table which answers the query."""
        if not self._options.totals:
            return "samples" if self._options.samples else "cells"
        for option in ("samples", "quantiles", "below", "above", "anomalies"):
            if self._options.has(option):
                raise InputError(f"{option}: a table of totals has no row for a step; ask for the two apart")
        return "totals"

    def frames(self, pieces: Iterable[Sequence[SeriesAnswer]], layout: Layout) -> Iterator[pl.DataFrame]:
        """About one frame for each piece that a predictor streams."""
        for piece in self._with_whole_series(pieces) if self._options.thresholds else pieces:
            if self._query.task == "classify":
                columns = self._classified(piece)
            elif layout == "totals":
                columns = self._totals([each for each in piece if self._is_last(each)])
            else:
                columns = self._cells(piece, layout)
            for name, count in Counter(column.name for column in columns).most_common(1):
                if count > 1:
                    detail = f"the answer needs the column name {quote(name)}; rename the table's"
                    raise InputError(detail, "duplicate_column")
            if columns:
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
        filled = [each.filled or Filled.blank(each.series.values, self._options) for each in stretches]
        return ImputedRows(row, _members(stretches, steps), stamps, keeps_time & is_new, cells, filled)

    def _is_last(self, stretch: SeriesAnswer) -> bool:
        return stretch.start + len(stretch.series) == len(self._query.series[stretch.member])

    def _with_whole_series(self, pieces: Iterable[Sequence[SeriesAnswer]]) -> Iterator[list[SeriesAnswer]]:
        """For what stands on every row, but is known only with a series' last stretch."""
        held: list[SeriesAnswer] = []
        for piece in pieces:
            held += piece
            if self._is_last(held[-1]):
                yield whole_series(self._query, held)
                held = []

    def _cells(self, stretches: Sequence[SeriesAnswer], layout: Layout) -> list[pl.Series]:
        """With samples, each series' rows are repeated for each draw."""
        names = self._columns.fields("samples" if layout == "samples" else "values")
        lay_out = self._imputed if self._query.task == "impute" else self._forecast
        others, fields, members = lay_out(stretches, names)
        if layout == "samples":
            count = len(fields["samples"])
            draws, rows = np.divmod(np.argsort(np.tile(members, count), kind="stable"), len(members))
            others = [pl.Series("sample", draws), *(each.gather(rows) for each in others)]
            fields = {
                name: each[draws, :, rows].T if name == "samples" else each[..., rows] for name, each in fields.items()
            }
        own = self._columns.of(fields)
        if self._query.task == "forecast":
            return [*others, *chain.from_iterable(own.values())]
        start = int(layout == "samples")
        return [*others[:start], *(column for each in others[start:] for column in own.get(each.name, [each]))]

    def _imputed(self, stretches: Sequence[SeriesAnswer], names: list[str]) -> _Cells:
        """Every input row keeps its own stamp and readings."""
        records, imputed = self._table.records, self.imputed_rows(stretches)
        given = _take(records.frame, imputed.rows)
        keys = [] if self._ids is None else [self._ids[imputed.members]]
        if imputed.stamps:
            keys += records.clock.write(imputed.stamps, imputed.keeps_time_of_day)
        replaced = {column.name: column for column in keys}

        # Rows that share a step were combined for the model, and each gets its own reading back.
        if self._table.is_condensed:
            readings = np.concatenate([each.series.values for each in stretches]).T
        else:
            readings = np.stack([given.get_column(channel).to_numpy() for channel in self._channels])
        observed = ~np.isnan(readings)
        fields = {name: observed if name == "mask" else imputed.field(name) for name in names}
        for name in fields.keys() & LIKE_READINGS:
            restore_readings(fields[name], readings)
        if "anomaly" in fields:
            fields["anomaly"][~observed] = np.nan
        if "fault" in fields:
            fields["fault"] *= observed
        return _Cells([replaced.get(each.name, each) for each in given.get_columns()], fields, imputed.members)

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
        classes, wants = self._card.classes, self._options.wants
        unknown = np.full((1, len(classes)), np.nan)
        found = [
            each.classified or Classified(np.zeros(1, int), np.array([len(each.series) - 1]), unknown)
            for each in stretches
        ]
        columns = self._id_column(stretches, [each.starts for each in found])
        if any(len(series) > self._card.window for series in self._query.series):
            columns += self._spans(stretches, "", [each.starts for each in found], [each.ends for each in found])
        probabilities = np.concatenate([each.probabilities for each in found])
        if wants("label") or wants("windows"):
            best = np.where(np.isnan(probabilities[:, 0]), len(classes), probabilities.argmax(axis=1))
            columns.append(pl.Series("label", [*classes, None], pl.String)[best])
        if wants("probabilities") or wants("windows") or wants("peak"):
            columns += [column_of(f"p_{name}", each) for name, each in zip(classes, probabilities.T, strict=True)]
        if wants("stale"):
            stale = pl.Series(
                "stale", np.concatenate([own.stale(each.series) for own, each in zip(found, stretches, strict=True)])
            )
            columns.append(stale.set(stale < 0, None))
        return columns + self._explained(stretches, found) if self._options.explain else columns

    def _explained(self, stretches: Sequence[SeriesAnswer], found: Sequence[Classified]) -> list[pl.Series]:
        """On the row of each series' last window with readings: each channel's effect, and the weightiest stretch."""
        effects = np.full((len(found), len(self._channels) + 1), np.nan)
        spans = np.zeros((2, len(found), 1), int)
        for row, explanation in enumerate(each.explanation for each in found):
            if explanation:
                top = explanation.stretches.argmax()
                effects[row] = *explanation.channels, explanation.stretches[top]
                spans[:, row, 0] = explanation.starts[top], explanation.ends[top]
        columns = [column_of(f"{name}_effect", each) for name, each in zip(self._channels, effects.T, strict=False)]
        columns += [*self._spans(stretches, "stretch_", *spans), column_of("stretch_effect", effects[:, -1])]
        rows = [
            np.where((np.arange(len(each.starts)) == each.overall) & bool(each.explanation), row, -1)
            for row, each in enumerate(found)
        ]
        return _take(pl.DataFrame(columns), np.concatenate(rows)).get_columns()

    def _spans(self, stretches: Sequence[SeriesAnswer], prefix: str, *steps: Sequence[Ints]) -> list[pl.Series]:
        return [
            self._table.records.clock.write_whole(prefix + name, *self._stamps(stretches, own))
            for name, own in zip(("start", "end"), steps, strict=True)
        ]

    def _forecast(self, stretches: Sequence[SeriesAnswer], names: list[str]) -> _Cells:
        horizons = [self._horizons[each.member] for each in stretches]
        steps = [len(each.series) + np.arange(horizon) for each, horizon in zip(stretches, horizons, strict=True)]
        futures = [each.estimated(self._options, horizon) for each, horizon in zip(stretches, horizons, strict=True)]
        keys = [*self._id_column(stretches, steps), *self._table.records.clock.write(*self._stamps(stretches, steps))]
        return _Cells(keys, {name: _end_to_end(futures, name).T for name in names}, _members(stretches, steps))

    def _totals(self, stretches: Sequence[SeriesAnswer]) -> list[pl.Series]:
        """A series that was not answered has no row."""
        answered = [
            (each, totals) for each in stretches if (own := each.future or each.filled) and (totals := own.totals)
        ]
        if not answered:
            return []
        stretches, found = zip(*answered, strict=True)
        starts = join_stamps([each.starts for each in found])
        is_by_the_clock = np.full(len(starts), self._options.totals != ALL)
        fields = {
            name: np.concatenate([getattr(each, name) for each in found]).T for name in ("values", "lower", "upper")
        }
        return [
            *self._id_column(stretches, [each.steps for each in found]),
            *self._table.records.clock.write(starts, is_by_the_clock),
            pl.Series(unused_name("steps", self._channels), np.concatenate([each.steps for each in found])),
            *chain.from_iterable(self._columns.of(fields, are_sums=True).values()),
        ]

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


def _end_to_end(parts: Sequence[Estimated], name: str) -> NDArray[Any]:
    """Step × channel. What is known by channel is repeated on every step."""
    if name in BY_CHANNEL:
        return np.array([getattr(each, name) for each in parts]).repeat([len(each.values) for each in parts], axis=0)
    return np.concatenate([getattr(each, name) for each in parts])


def _take(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """With an empty row for -1."""
    if rows[0] >= 0 and (rows[1:] - rows[:-1] == 1).all():
        return frame.slice(int(rows[0]), len(rows))
    return frame.gather(pl.Series(rows).set(pl.Series(rows < 0), None))


def _members(stretches: Sequence[SeriesAnswer], steps: Sequence[Ints]) -> Ints:
    return np.repeat([each.member for each in stretches], [len(each) for each in steps])
