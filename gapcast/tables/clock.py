"""Writing stamps back in the columns and the kind that the table had."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from gapcast.series.arrays import Bools
from gapcast.series.grid import Grid
from gapcast.series.names import unused_name
from gapcast.series.stamps import DAY, HOUR, Stamps, spell_stamps
from gapcast.tables.numeric_time import Count
from gapcast.tables.sheet import zone_of

_DIRECTIVES = {"year": "%Y", "quarter": "%q", "month": "%m", "week": "%V", "day of year": "%j", "day": "%d"}


@dataclass(frozen=True)
class Clock:
    """The time columns' names and the types that answers give them."""

    columns: dict[str, pl.DataType]
    parts: tuple[str, ...] = ()
    """What each column holds, unless it is one with the whole stamp."""
    count: Count | None = None
    ends_at_24: bool = False
    """Whether midnight is hour 24 of the day before."""

    def fitted(self, stamps: Stamps, grids: Collection[Grid]) -> "Clock":
        """With types that hold every step of the grids."""
        (name, kind), *_ = self.columns.items()
        if stamps.has_offsets and zone_of(kind) is None:
            return Clock({name: pl.String()})  # no column type holds an offset for each row
        if kind == pl.Date and (
            any(grid.step % DAY and grid.line != "month" for grid in grids) or np.any(stamps.ticks % DAY)
        ):
            return Clock({name: pl.Datetime("us")})
        if self.parts[-1:] == ("hour",) and any(grid.step % HOUR for grid in grids):
            return replace(self, parts=(*self.parts[:-1], "clock"), ends_at_24=False)
        return self

    def write(self, stamps: Stamps, keeps_time_of_day: Bools) -> list[pl.Series]:
        """`keeps_time_of_day` marks grid stamps whose offset is only a guess, which a named zone puts right."""
        (name, kind), *_ = self.columns.items()
        if self.parts:
            return [self._part(part, stamps).alias(name) for name, part in zip(self.columns, self.parts, strict=True)]
        if self.count:
            return [pl.Series(name, self.count.numbers(stamps.ticks, whole=kind == pl.Int64))]
        if kind == pl.String:
            return [pl.Series(name, spell_stamps(stamps), pl.String)]
        ticks = pl.Series(name, stamps.ticks, pl.Int64)
        if not stamps.dated:
            return [ticks]
        if kind == pl.Duration:
            return [ticks.cast(pl.Duration("us")).cast(kind)]
        moments = ticks.cast(pl.Datetime("us"))
        if zone := zone_of(kind):
            local = moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            exact = pl.Series(name, stamps.instants).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
            moments = local.zip_with(pl.Series(keeps_time_of_day) & local.is_not_null(), exact)
        return [moments.dt.time() if kind == pl.Time else moments.cast(kind)]

    def write_whole(self, name: str, stamps: Stamps, keeps_time_of_day: Bools) -> pl.Series:
        """As one column, even where the table has several."""
        if len(self.columns) > 1:
            return Clock({name: pl.Datetime("us")}).write(stamps, keeps_time_of_day)[0]
        return self.write(stamps, keeps_time_of_day)[0].alias(name)

    def as_iso(self, stamp: str | int) -> str | int:
        """An option's stamp may be written as the table's are: as a year, or as a count of seconds."""
        if not str(stamp).isdecimal() or len(str(stamp)) > 19:
            return stamp
        if self.count and int(stamp) * self.count.unit < 2**57:
            return spell_stamps(Stamps(self.count.ticks(np.array([int(stamp)])), dated=True))[0]
        return f"{stamp}-01-01" if self.parts == ("year",) else stamp

    def _part(self, part: str, stamps: Stamps) -> pl.Series:
        days = (stamps.ticks - self.ends_at_24) // DAY
        dates, within = pl.Series(days).cast(pl.Date), stamps.ticks - days * DAY
        if part in _DIRECTIVES:
            is_iso_year = part == "year" and "week" in self.parts
            return dates.dt.to_string("%G" if is_iso_year else _DIRECTIVES[part]).cast(pl.Int64)
        if part in ("date", "clock"):
            return dates if part == "date" else pl.Series(within * 1000).cast(pl.Time)
        minutes, microseconds = np.divmod(within, HOUR // 60)
        seconds = microseconds / 1e6 if (microseconds % 10**6).any() else microseconds // 10**6
        hour, minute = np.divmod(minutes, 60)
        return pl.Series({"hour": hour, "minute": minute, "second": seconds, "hhmm": 100 * hour + minute}[part])


def row_order(columns: Collection[str]) -> Clock:
    """For a table with no time column, whose answers count steps."""
    return Clock({unused_name("step", columns): pl.Int64()})
