"""A table's time columns: finding them, reading their stamps, and writing stamps back in the same kind."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing
from gapcast.series.arrays import Bools
from gapcast.series.grid import Grid
from gapcast.series.names import unused_name
from gapcast.series.stamps import DAY, HOUR, LARGEST_TICK, Stamps, spell_stamps
from gapcast.tables.dates import CLOCK, looks_like_dates, read_dates
from gapcast.tables.sheet import Sheet, as_text

_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"


@dataclass(frozen=True)
class Clock:
    """The time columns' names and the types that answers give them."""

    columns: dict[str, pl.DataType]

    def write(self, stamps: Stamps, keeps_time_of_day: Bools) -> list[pl.Series]:
        """`keeps_time_of_day` marks grid stamps whose offset is only a guess, which a named zone puts right."""
        (name, kind), *time_of_day = self.columns.items()
        if kind == pl.String:
            return [pl.Series(name, spell_stamps(stamps), pl.String)]
        ticks = pl.Series(name, stamps.ticks)
        if not stamps.dated:
            return [ticks]
        moments = ticks.cast(pl.Datetime("us"))
        if zone := getattr(kind, "time_zone", None):
            local = moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            exact = pl.Series(name, stamps.instants).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
            moments = local.zip_with(pl.Series(keeps_time_of_day) & local.is_not_null(), exact)
        written = [moments.cast(kind)]
        for name, kind in time_of_day:
            written.append((moments.dt.time() if kind == pl.Time else moments.dt.hour().cast(kind)).alias(name))
        return written

    def write_whole(self, name: str, stamps: Stamps, keeps_time_of_day: Bools) -> pl.Series:
        """As one column, even where the table has two."""
        kind = next(iter(self.columns.values())) if len(self.columns) == 1 else pl.Datetime("us")
        return Clock({name: kind}).write(stamps, keeps_time_of_day)[0]


def row_order(columns: Collection[str]) -> Clock:
    """For a table with no time column, whose answers count steps."""
    return Clock({unused_name("step", columns): pl.Int64()})


def find_time(frame: pl.DataFrame, taken: Collection[str]) -> list[str]:
    """The one date column, with the one time-of-day column if the dates have none; else nothing."""
    heads = [column.head(200) for column in frame if column.name not in taken]
    dates = [
        each.name
        for each in heads
        if each.dtype in (pl.Date, pl.Datetime) or (each.dtype == pl.String and looks_like_dates(as_text(each)))
    ]
    clocks = [each.name for each in heads if each.dtype == pl.Time or (each.dtype == pl.String and _is_clock(each))]
    dates = [name for name in dates if name not in clocks] or dates  # 18.00.00 and 18.01.25 look alike
    clocks = [name for name in clocks if name not in dates]
    if len(dates) > 1:
        raise InputError(f"columns {listing(dates)} all hold dates; choose one with --time", "ambiguous_time")
    if not dates or as_text(frame[dates[0]].head(200)).str.contains(r"\d:\d").any():
        return dates
    if len(clocks) > 1:
        raise InputError(f"columns {listing(clocks)} all hold times of day; give --time DATE,TIME", "ambiguous_time")
    return dates + clocks


def read_stamps(sheet: Sheet, names: list[str], format: str | None, notes: list[str]) -> Stamps:
    if len(names) > 2:
        raise InputError(f"--time: expected one column, or a date and a time of day, found {listing(names)}")
    column = sheet.frame[names[0]]
    is_typed = len(names) == 1 and (
        column.dtype in (pl.Date, pl.Datetime) or (column.dtype.is_integer() and not format)
    )
    columns = [column] if is_typed else [as_text(sheet.frame[name]) for name in names]
    for each in columns:
        sheet.refuse(each, each.is_null(), "expected a stamp, found {}".format, "bad_timestamp")
    column = columns[0]

    if column.dtype in (pl.Date, pl.Datetime):
        instants = column.dt.epoch("us").to_numpy()
        if getattr(column.dtype, "time_zone", None) is None:
            return Stamps(instants, dated=True)
        ticks = column.dt.replace_time_zone(None).dt.epoch("us").to_numpy()
        return Stamps(ticks, True, ticks - instants)
    if len(columns) == 2:
        day = column.str.replace(r"[T ]00:00(:00(\.0+)?)?$", "")
        return read_dates(sheet, day + " " + columns[1], format, notes)
    head = column.head(200).cast(pl.String)
    if format or not head.str.contains(r"^[-+]?[\d.]+$").all() or looks_like_dates(head) or _is_compact(column):
        return read_dates(sheet, column.cast(pl.String), format, notes)
    steps = (column if is_typed else column.str.replace(r"\.0*$", "")).cast(pl.Int64, strict=False)
    wrong = ~steps.is_between(-LARGEST_TICK, LARGEST_TICK).fill_null(False)
    sheet.refuse(column, wrong, "expected a date or an integer step, found {}".format, "bad_timestamp")
    return Stamps(steps.to_numpy(), dated=False)


def describe_clock(frame: pl.DataFrame, names: list[str], stamps: Stamps, grid: Grid) -> Clock:
    kind = frame.schema[names[0]]
    if not stamps.dated:
        return Clock({names[0]: pl.Int64()})
    if stamps.offsets is not None and getattr(kind, "time_zone", None) is None:
        return Clock({names[0]: pl.String()})  # no column type holds an offset for each row
    if len(names) == 2:
        is_hour = frame[names[1]].cast(pl.Int8, strict=False).count() and frame.schema[names[1]] != pl.Time
        return Clock({names[0]: pl.Date(), names[1]: pl.Int64() if is_hour and not grid.step % HOUR else pl.Time()})
    if kind != pl.Datetime:
        kind = pl.Datetime("us") if grid.step % DAY or np.any(stamps.ticks % DAY) else pl.Date()
    return Clock({names[0]: kind})


def _is_clock(column: pl.Series) -> bool:
    text = as_text(column).drop_nulls()
    clocks = text.str.contains(rf"(?i)^{CLOCK} ?([ap]m)?$") & text.cast(pl.Float64, strict=False).is_null()
    return len(text) > 0 and clocks.all()


def _is_compact(column: pl.Series) -> bool:
    """20240131 is a date: as a step, it would be 70 steps from the next day."""
    return all(part.cast(pl.String).str.contains(_COMPACT_DATE).all() for part in (column.head(1), column))
