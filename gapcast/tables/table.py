"""The one reader: from a sheet to series on the grid, remembering the way back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.series.arrays import Ints
from gapcast.series.dataset import Dataset
from gapcast.series.gridding import EACH, CellLimit, Placement, Readings, in_row_order, put_on_grid
from gapcast.series.names import unused_name
from gapcast.series.series import Series
from gapcast.series.stamps import join_stamps
from gapcast.series.statistics import observed_mean
from gapcast.tables.clock import Clock, describe_clock, row_order
from gapcast.tables.identity import Identity
from gapcast.tables.labels import with_labels
from gapcast.tables.options import TableOptions
from gapcast.tables.records import Records, read_records
from gapcast.tables.roles import Roles, Trained
from gapcast.tables.sheet import Sheet

_CELLS_ALWAYS_ALLOWED = 50_000_000
_CELLS_FOR_EACH_GIVEN = 20


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    records: Records
    clock: Clock
    rows: Sequence[Ints]
    """Each series' rows in `records`, by time."""
    placements: list[Placement]
    notes: list[str]

    def remembered(self, options: TableOptions) -> TableOptions:
        """The options for a model to keep: those given, and the columns that were found."""
        found = {"time": self.records.roles.time or None, "label": None, "channels": None, "freq": None}
        return options.model_copy(update=found)


def read_table(
    sheet: Sheet,
    options: TableOptions,
    trained: Trained,
    *,
    labels: Sheet | None = None,
    now: str | int = EACH,
    most_cells: int | None = None,
) -> Table:
    """Without `most_cells`, a grid is refused only where it is large and out of all proportion to the table."""
    limit = most_cells or max(_CELLS_ALWAYS_ALLOWED, _CELLS_FOR_EACH_GIVEN * sheet.frame.height * sheet.frame.width)
    notes = list(sheet.notes)
    records = read_records(sheet, options, trained, labels, limit, notes)
    identity, stamps = records.identity, records.stamps
    order = identity.order(stamps)
    rows = np.split(order, np.bincount(identity.codes).cumsum()[:-1])
    readings = Readings(
        ids=[None] if identity.ids is None else identity.ids.to_list(),
        stamps=[stamps and stamps[each] for each in rows],
        lengths=list(map(len, rows)),
        column=lambda channel: records.frame[records.channels[channel]].to_numpy()[order],
        channels=len(records.channels),
        static=len(records.static),
    )
    most = CellLimit(limit, len(trained.channels or records.channels))
    series, grid, placements, grid_notes = put_on_grid(readings, options.freq, trained.grid, now, most)
    clock = row_order(records.frame.columns)
    if stamps and grid:
        clock = describe_clock(records.frame, records.roles.time, stamps, grid)
    if static := len(records.static):
        for each in series:
            each.values[:, -static:] = observed_mean(each.values[:, -static:])
    dataset = Dataset(series, records.channels, grid)
    if records.labels is not None:
        dataset = with_labels(dataset, records.labels.gather(order), placements, trained.classes, notes)
    return Table(dataset, records, clock, rows, placements, notes + grid_notes)


def table_of(series: list[Series], channels: list[str]) -> Table:
    """The table that series would have come from: an id if there are several, their stamps, their channels."""
    lengths = [len(each) for each in series]
    codes = np.repeat(np.arange(len(series)), lengths)
    id, time = (unused_name(name, channels) for name in ("id", "time"))
    ids = None
    if len(series) > 1 or series[0].id is not None:
        ids = pl.Series(id, [index if each.id is None else each.id for index, each in enumerate(series)], strict=False)
    columns = [] if ids is None else [ids.gather(codes)]

    each_series = [each.timeline.stamps(np.arange(len(each))) for each in series if each.timeline]
    stamps, clock = None, row_order(channels)
    if len(each_series) == len(series) and len({each.kind for each in each_series}) == 1:
        stamps = join_stamps(each_series)
        clock = Clock({time: pl.Datetime("us") if stamps.offsets is None else pl.String()})
        columns += clock.write(stamps, np.zeros(len(stamps), bool))
    columns += pl.DataFrame(np.concatenate([each.values for each in series]), channels, orient="row").get_columns()
    roles = Roles([time] if stamps else [], None if ids is None else id, None, None, None)
    records = Records(pl.DataFrame(columns), roles, channels, [], Identity(ids, codes), stamps, None)
    rows = np.split(np.arange(len(codes)), np.cumsum(lengths)[:-1])
    return Table(Dataset(series, channels), records, clock, rows, list(map(in_row_order, lengths)), [])
