"""Which seasons a history is looked at for, and where each step lies in them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Ints
from gapcast.series.seasons import calendar_periods
from gapcast.series.stamps import DAY
from gapcast.series.timeline import Timeline

LONGEST_HISTORY = 4096
MOST_CYCLES = 512
ALWAYS_SEEN = 1024
"""The guides see at least so many steps, whatever the seasons."""
_WEEKDAYS = {"1d": 7, "1bd": 5}
_MONTH_AND_YEAR = {7: (30, 364), 5: (21, 260), 0: (0, 0)}
_CYCLES = 260  # of the shortest season, which is five years of days
_NEAR = 0.06  # a period within this share of a calendar's is that one, as is an exact multiple or part


class Seasons(NamedTuple):
    """Periods in steps, with 0 for none. Lines with the same seasons are guided together."""

    short: int = 0
    long: int = 0
    other: int = 0
    """The month, or a cycle that the calendar does not have."""
    weekdays: int = 0
    last_day: int = 0
    """For daily data: 5 or 7, and the last step's day since 1970. The month and the year then follow the dates."""

    @property
    def periods(self) -> tuple[int, int, int]:
        return self.short, self.long, self.other

    @property
    def steps(self) -> int:
        """As much history as is worth the time."""
        wanted = min(max(ALWAYS_SEEN, 8 * max(self.periods)), LONGEST_HISTORY)
        return min([wanted, *(max(_CYCLES * period, ALWAYS_SEEN) for period in self.periods if period)])


def choose_seasons(timeline: Timeline | None, length: int, own: int, window: int = LONGEST_HISTORY) -> Seasons:
    """For the last `window` steps of a series of that length, whose readings repeat after `own`, or else 0."""
    grid = timeline.grid if timeline else None
    weekdays = _WEEKDAYS.get(grid.freq, 0) if grid else 0
    month, year = _MONTH_AND_YEAR[weekdays]
    room = min(length, window)
    periods = [period for period in (*calendar_periods(grid), year) if 0 < period <= room]
    if not periods:  # most cycles are days, so a lone one gets its week
        return Seasons(*(period * (period <= room) for period in (own, 7 * own)))

    short, long, *_ = *periods, 0
    # A very short one would leave too little history for the calendar's.
    fits = 4 * own <= room and _CYCLES * own >= min(4 * periods[-1], room)
    is_new = fits and not any(_is_near(own, period) for period in (*periods, month) if period)
    other = own if is_new else month * (room >= 2 * month)
    if timeline and year and (long or other == month):
        return Seasons(short, long, other, weekdays, int(timeline.stamps(np.array([length - 1])).ticks[0] // DAY))
    return Seasons(short, long, other)


def _is_near(own: int, period: int) -> bool:
    ratio = max(own, period) / min(own, period)
    return abs(ratio / round(ratio) - 1) < (_NEAR if ratio < 1.5 else 1e-9)


class Cycles(NamedTuple):
    """A history laid out as cycle × phase."""

    steps: Ints
    """The step in each cell, or the history's length where there is none."""
    cycle: Ints
    phase: Ints
    """Of each step, and of those ahead. All cycles that have not begun count as the next."""


@lru_cache(maxsize=64)
def lay_out(seasons: Seasons, period: int, length: int, horizon: int) -> Cycles:
    steps = np.arange(length + horizon)
    cycle, phase = np.divmod(steps + -length % period, period)
    if weekdays := seasons.weekdays:
        month, _ = _MONTH_AND_YEAR[weekdays]
        ahead, week = np.arange(-30 - length, horizon + 2), "1" * weekdays + "0" * (7 - weekdays)
        dates = np.busday_offset(np.datetime64(seasons.last_day, "D"), ahead, "backward", week)
        if period == month:
            cycle, phase = (each[31:-1] for each in _days_of_months(dates))
        elif period == seasons.long and weekdays == 7:
            cycle, phase = _days_of_years(dates[31:-1])
    cycle = np.minimum(cycle - cycle[0], cycle[length - 1] - cycle[0] + 1)
    table = np.full((cycle[length - 1] + 1, phase.max() + 1), length)
    table[cycle[:length], phase[:length]] = steps[:length]
    return Cycles(table, cycle, phase)


def _days_of_months(dates: np.ndarray) -> tuple[Ints, Ints]:
    """Every month's last day has the same phase."""
    months = dates.astype("datetime64[M]").astype(int)
    day = np.arange(len(months)) - months.searchsorted(months)
    return months, np.where(np.diff(months, append=months[-1]) > 0, day.max(), day)


def _days_of_years(dates: np.ndarray) -> tuple[Ints, Ints]:
    """The 29th of February shares the 28th's phase."""
    years = dates.astype("datetime64[Y]")
    day, left = (dates - years).astype(int), (years + 1 - dates).astype(int)
    return years.astype(int), np.where(day < 59, day, 365 - left)
