"""A public calendar as known inputs."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapcast.errors import InputError, quote
from gapcast.series.arrays import Floats
from gapcast.series.stamps import DAY
from gapcast.series.timeline import Timeline

_YEARS = np.array(["1900", "2101"], "datetime64[D]").astype(int)


class Holidays(NamedTuple):
    """Step × column."""

    days_off: Floats
    """How many working days a step loses."""
    details: Floats
    """Which holidays those are; holidays on a weekend; and the days before and after one."""


def check_calendar(code: str) -> str:
    _calendar(code.strip().upper(), 2000, 2000)
    return code.strip().upper()


def holidays_at(code: str, timeline: Timeline | None, steps: range) -> Holidays:
    if timeline is None or not timeline.grid.dated:
        raise InputError("holidays: needs dates, in timestamps or a time column")
    days = timeline.stamps(np.arange(steps.start - 1, steps.stop + 2)).ticks // DAY
    first, last = days[[0, -1]].clip(*_YEARS).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    dates, names, is_working_day = _calendar(code, int(first), int(last))

    def within(starts: np.ndarray, stops: np.ndarray, kinds: np.ndarray) -> Floats:
        so_far = np.vstack([np.zeros(kinds.shape[1]), kinds.cumsum(axis=0)])
        counts: Floats = so_far[dates.searchsorted(stops)] - so_far[dates.searchsorted(starts)]
        return counts

    # A step of a day or less lies in one day. A longer one, and a working day, lasts until the next.
    is_short = timeline.grid.step <= DAY
    starts, stops = days[1:-2], days[1:-2] + 1 if is_short else days[2:-1]
    before, after = (starts - 1, stops + 1) if timeline.grid.step < DAY else (days[:-3], days[3:])
    off = is_working_day[:, None]
    named = (names[:, None] == np.unique(names)) & off
    details = [
        within(starts, stops, named),
        within(starts, stops, ~off),
        within(stops, after, off),
        within(before, starts, off),
    ]
    return Holidays(within(starts, stops, off), np.hstack(details))


@lru_cache(maxsize=32)
def _calendar(code: str, first_year: int, last_year: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each holiday's day since 1970, its name, and whether it falls on a working day."""
    import holidays

    try:
        if not (match := re.fullmatch(r"([A-Z]{2,3})(?:[-_](\w{1,10}))?", code)):
            raise NotImplementedError
        calendar = holidays.country_holidays(match[1], match[2], range(first_year, last_year + 1))
    except NotImplementedError:
        raise InputError(
            f"holidays: expected a country such as DE, or a part such as US-CA, found {quote(code)}"
        ) from None
    dates = sorted(calendar)
    # A day off in lieu is named as its holiday is, with a remark in brackets.
    names = np.array([calendar[each].partition(" (")[0] for each in dates], str)
    is_working_day = np.array([each.weekday() not in calendar.weekend for each in dates], bool)
    return np.array(dates, "datetime64[D]").astype(int), names, is_working_day
