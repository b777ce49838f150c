"""Time that is written as numbers: in parts, as 20250131, or as a count of some unit since some day."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.grid import weekday
from gapcast.series.stamps import DAY, HOUR, MINUTE, SECOND

Numbers = NDArray[Any]
"""Integers where they are all whole, and else floats."""

_FINER = ("month", "day", "hour", "minute", "second")


class Count(NamedTuple):
    """A number stands for `origin + number * unit`, in microseconds, to the nearest `resolution`."""

    unit: float
    origin: int = 0
    resolution: int = 1

    def ticks(self, numbers: Numbers) -> Ints:
        if numbers.dtype.kind != "f":
            return numbers * int(self.unit) + self.origin if self.unit >= 1 else numbers // round(1 / self.unit)
        return np.asarray(np.rint(numbers * self.unit / self.resolution), np.int64) * self.resolution + self.origin

    def numbers(self, ticks: Ints, *, whole: bool) -> Numbers:
        elapsed = ticks - self.origin
        if whole and self.unit < 1:
            return elapsed * round(1 / self.unit)
        if whole and not (elapsed % int(self.unit)).any():
            return elapsed // int(self.unit)
        return elapsed / self.unit


SECONDS = Count(SECOND)
EXCEL_DAYS = Count(DAY, -25569 * DAY, SECOND)
_YEAR = 31_556_952 * SECOND
DECIMAL_YEARS = Count(_YEAR, -1970 * _YEAR)
_EPOCHS = (SECONDS, Count(1000), Count(1), Count(0.001))


def epoch_of(lowest: float, highest: float) -> Count | None:
    """The unit in which the numbers are times between 1973 and 2100."""
    return next((each for each in _EPOCHS if 1e14 <= lowest * each.unit <= highest * each.unit < 4.1e15), None)


def is_steady_epoch(numbers: Floats) -> bool:
    """Times since 2001, mostly a round number of minutes apart. A meter's readings are not."""
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 4 or not (epoch := epoch_of(numbers.min(), numbers.max())) or numbers.min() * epoch.unit < 1e15:
        return False
    intervals = np.diff(np.unique(epoch.ticks(numbers)))
    return len(intervals) > 2 and bool(np.mean(np.mod(intervals, MINUTE) == 0) > 0.9)


def is_compact(numbers: Numbers, *, fewest_digits: int = 8) -> bool:
    """20240131 is a date: as a step, it would be 70 steps from the next day."""
    numbers = np.asarray(numbers[~np.isnan(numbers)], float)
    digits = len(f"{numbers[0]:.0f}") if len(numbers) else 0
    if digits not in range(fewest_digits, 15, 2) or np.mod(numbers, 1).any() or np.abs(numbers).max() > 1e15:
        return False
    parts = compact_parts(numbers.astype(np.int64))
    return bool(np.mean(from_parts(parts)[1] & (parts["year"] >= 1700) & (parts["year"] < 2100)) > 0.9)


def compact_parts(numbers: Numbers) -> dict[str, Ints]:
    count = min((len(str(numbers[0])) - 4) // 2, len(_FINER))
    finer = {part: numbers // 100 ** (count - 1 - index) % 100 for index, part in enumerate(_FINER[:count])}
    return {"year": numbers // 100**count, **finer}


def from_parts(parts: Mapping[str, Numbers]) -> tuple[Ints, Bools]:
    """The ticks, and whether each is a time that there is. Weeks are ISO's."""
    year = parts["year"]
    is_valid = (year >= 1000) & (year < 3000)
    month = parts["quarter"] * 3 - 2 if "quarter" in parts and "month" not in parts else parts.get("month", 1)
    months = np.where(is_valid, year - 1970, 0) * 12 + np.clip(month, 1, 12) - 1
    first = _first_days(months)
    if "week" in parts:
        days = first + 3 - weekday(first + 3) + 7 * (parts["week"] - 1)
        is_valid &= (parts["week"] >= 1) & (days + 3 < _first_days(months + 12))
    else:
        days = first + parts.get("day", parts.get("day of year", 1)) - 1
        is_valid &= (days >= first) & (days < _first_days(months + (12 if "day of year" in parts else 1)))
    within, is_time = within_day(parts)
    return days * DAY + within, is_valid & is_time & (month >= 1) & (month <= 12)


def within_day(parts: Mapping[str, Numbers]) -> tuple[Ints, Bools]:
    hour, minute, second = (np.asarray(parts.get(part, 0)) for part in _FINER[2:])
    ticks = hour * HOUR + minute * MINUTE + np.rint(second * SECOND).astype(np.int64)
    return ticks, (np.minimum(np.minimum(hour, minute), second) >= 0) & (minute < 60) & (second < 61) & (ticks <= DAY)


def _first_days(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
