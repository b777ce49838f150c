"""The one reader: from a sheet to series on the grid, remembering the way back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from gapcast.errors import InputError
from gapcast.series.arrays import Floats, Ints
from gapcast.series.dataset import Dataset
from gapcast.series.gridding import EACH, LATEST, CellLimit, Placement, Readings, in_row_order, put_on_grid
from gapcast.series.names import Names, unused_name
from gapcast.series.series import Series
from gapcast.series.stamps import join_stamps
from gapcast.series.statistics import observed_mean
from gapcast.tables.across import turn
from gapcast.tables.clock import Clock, row_order
from gapcast.tables.identity import Identity, order_by
from gapcast.tables.known import Ahead, note_unnamed_inputs, split_off_future, with_known
from gapcast.tables.labels import with_labels
from gapcast.tables.options import OF_ONE_FILE, TableOptions
from gapcast.tables.records import RecordReader, Records
from gapcast.tables.roles import Roles, Trained
from gapcast.tables.sheet import Sheet, Turned

_CELLS_ALWAYS_ALLOWED = 50_000_000
_CELLS_FOR_EACH_GIVEN = 20


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    records: Records
    order: Ints | None
    """The rows of `records` by series and time, unless they are so already."""
    starts: Sequence[int]
    """Where each series begins in that order."""
    placements: list[Placement]
    notes: list[str]
    given: Sheet | None = None
    """The table as it came, if it is to be handed back."""
    turned: Turned | None = None
    is_condensed: bool = False
    """Whether the records' stamps and readings have been dropped, since the series hold the very same."""

    def rows(self, member: int, start: int, stop: int) -> Ints:
        """Those of one series' rows in `records`, by time."""
        first = self.starts[member]
        return (
            np.arange(first + start, first + stop) if self.order is None else self.order[first + start : first + stop]
        )

    def remembered(self, options: TableOptions) -> TableOptions:
        """The options for a model to keep: those given, and the columns that were found."""
        found = {"time": self.records.roles.time or None} | dict.fromkeys(["label", "channels", "freq", *OF_ONE_FILE])
        return options.model_copy(update=found)


def read_table(
    given: Sheet,
    options: TableOptions,
    trained: Trained,
    *,
    labels: Sheet | None = None,
    now: str | int = EACH,
    most_cells: int | None = None,
    own_steps: bool = False,
    stray_option: str | None = "--freq",
    to_forecast: bool = False,
    future: Sheet | None = None,
) -> Table:
    """Without `most_cells`, a grid is refused only where it is large and out of all proportion to the table.

    Training needs one step for all series, and answering allows `own_steps`. `stray_option` is the option that
    would accept a stray stamp; None accepts it. `future` has more rows of known inputs.
    """
    if given.frame.is_empty():
        raise InputError("the table has no rows", "empty_table")
    limit = most_cells or max(_CELLS_ALWAYS_ALLOWED, _CELLS_FOR_EACH_GIVEN * given.frame.height * given.frame.width)
    sheet, options = turn(given, options.with_whole_names(given.frame.columns), trained)
    if stray_option == "--freq" and options.freq:
        stray_option = None
    reader = RecordReader(sheet, options, trained, labels, limit)
    records = reader.read(sets_now=now == LATEST, stray_option=stray_option)
    notes, now, ahead = reader.notes, records.clock.as_iso(now), []
    if future is not None:
        ahead.append(_read_future(future, records, options, limit, notes))
    if records.known and to_forecast:
        records, own = split_off_future(records, now, notes)
        ahead, now = [own, *ahead], now if records.stamps else EACH
    identity, stamps = records.identity, records.stamps
    given.release(given.frame.columns)

    order, lengths = order_by(identity.codes, stamps.instants if stamps else None), identity.lengths()
    starts = [0, *accumulate(lengths)]
    in_order = stamps if stamps is None or order is None else stamps[order]

    def column(channel: int) -> Floats:
        values = records.frame.get_column(records.channels[channel]).to_numpy()
        return values if order is None else values[order]

    readings = Readings(
        ids=[None] if identity.ids is None else identity.ids.to_list(),
        stamps=[in_order and in_order[start:stop] for start, stop in pairwise(starts)],
        lengths=lengths,
        column=column,
        channels=len(records.channels),
        static=len(records.static),
    )
    combine = options.combine or trained.options.combine or "mean"
    series, grid, placements, grid_notes = put_on_grid(
        readings,
        options.freq,
        trained.grid,
        now,
        CellLimit(limit, len(trained.channels or records.channels)),
        combine=combine,
        own_steps=own_steps,
        apart=own_steps and to_forecast and not records.known,
    )
    if stamps:
        grids = {each.timeline.grid for each in series if each.timeline}
        records = replace(records, clock=records.clock.fitted(stamps, grids))
    if static := len(records.static):
        for each in series:
            each.values[:, -static:] = observed_mean(each.values[:, -static:])
    if records.known:
        series = list(with_known(series, placements, records, order, ahead))
    elif to_forecast and not trained.channels and not records.roles.variable:
        note_unnamed_inputs(records, series, notes)
    dataset = Dataset(series, records.channels, grid)
    if records.labels is not None:
        classes = records.labels if order is None else records.labels.gather(order)
        dataset = with_labels(dataset, classes, placements, trained.classes, notes)
    kept = given if options.like_input else None
    table = Table(dataset, records, order, starts, placements, notes + grid_notes, kept, sheet.turned)
    return _condensed(table) if given.stored_types and combine == "mean" else table


def _read_future(sheet: Sheet, records: Records, options: TableOptions, limit: int, notes: list[str]) -> Ahead:
    """It may lack the id, and then holds for every series; or the time, and is then taken in order."""
    roles, names = records.roles, Names(sheet.frame.columns)
    if not roles.known:
        raise InputError("--future holds known inputs, so it needs --known")
    time = roles.time if all(map(names.find, roles.time)) else None
    own = TableOptions(
        id=roles.id and names.find(roles.id), time=time, known=list(roles.known), decimal=options.decimal
    )
    spelled = Trained(options=TableOptions(time_format=options.time_format))  # which it need not be
    try:
        reader = RecordReader(sheet, own, spelled, None, limit)
        identity, stamps, columns = reader.read_future()
    except InputError as error:
        raise InputError(f"--future: {error.detail}", error.code) from None
    notes += [f"In the --future table, {note[0].lower()}{note[1:]}" for note in reader.notes]
    return Ahead.of(
        identity, stamps, dict(zip(roles.known, columns.values(), strict=True)), np.arange(len(identity.codes))
    )


def _condensed(table: Table) -> Table:
    """Halves a large table's memory, where each row has a step to itself and lies exactly on it."""
    records, stamps = table.records, table.records.stamps
    is_exact = all(not each.moved and (each.steps[1:] > each.steps[:-1]).all() for each in table.placements)
    if not is_exact or records.static or (stamps and stamps.offsets is not None) or table.turned:
        return table
    frame = records.frame.with_columns(pl.lit(None).alias(name) for name in (*records.roles.time, *records.channels))
    return replace(
        table, records=replace(records, frame=frame, stamps=stamps and stamps[np.zeros(1, int)]), is_condensed=True
    )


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
    records = Records(pl.DataFrame(columns), roles, channels, [], Identity(ids, codes), stamps, clock)
    starts = [0, *accumulate(lengths)]
    return Table(Dataset(series, channels), records, None, starts, list(map(in_row_order, lengths)), [])
