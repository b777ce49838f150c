"""What a column holds of the time, by its name and its cells: a date, a time of day, or a part such as the month."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing
from gapcast.series.arrays import Floats
from gapcast.tables.dates import DATE, TIME_OF_DAY
from gapcast.tables.sheet import first_texts
from gapcast.tables.vocabulary import DAY_PARTS, MONTHS, PARTS, meaning

_RANGES = {
    "year": (0, 2999),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day of year": (1, 366),
    "day": (1, 31),
    "hour": (0, 2400),
    "minute": (0, 59),
    "second": (0, 60),
}
ALSO_MEASURED = {"h", "hr", "min", "mm", "sec"}  # a height, a heart rate, a minimum, rain
_NEXT_PART = {
    "year": "month",
    "month": "day",
    "day": "hour",
    "day of year": "hour",
    "date": "hour",
    "hour": "minute",
    "minute": "second",
}
_DAYS = [{"date"}, {"year", "day of year"}, {"year", "month", "day"}]
_LONGER_PERIODS = [{"year"}, {"year", "quarter"}, {"year", "month"}, {"year", "week"}]
FIRST_ROWS = 100_000
_MONTH = re.compile(rf"({'|'.join(MONTHS)})[a-z]*\.?|m\d\d", re.IGNORECASE)
_QUARTER = re.compile(r"q[1-4]", re.IGNORECASE)


def date_columns(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Loosely, so that a spelling that cannot be read is refused rather than taken for plain text."""
    dates = [each for each in columns if each.dtype in (pl.Date, pl.Datetime) or mostly_matches(each, DATE)]
    return [each for each in dates if not is_time_of_day(each)] or dates  # 18.00.00 and 18.01.25 look alike


def is_time_of_day(column: pl.Series) -> bool:
    return column.dtype == pl.Time or mostly_matches(column, TIME_OF_DAY, 1)


def holds_month_names(column: pl.Series) -> bool:
    return mostly_matches(column, _MONTH)


def holds_quarters(column: pl.Series) -> bool:
    return mostly_matches(column, _QUARTER)


def parts_of(columns: Sequence[pl.Series]) -> list[str]:
    """What each of the time columns holds: by its content, by its name, or as the part after the last."""
    parts: list[str] = []
    for column in columns:
        named, first = meaning(column.name), "".join(first_texts(column)[:1])
        is_date = column.dtype in (pl.Date, pl.Datetime) or DATE.fullmatch(first) or re.fullmatch(r"\d{5,}", first)
        if is_time_of_day(column) and (parts or not is_date):
            parts.append("clock")
        elif is_date and "date" not in parts:
            parts.append("date")
        elif _MONTH.fullmatch(first) or _QUARTER.fullmatch(first):
            parts.append("quarter" if _QUARTER.fullmatch(first) else "month")
        elif named in PARTS[1:] and named not in parts and not (named == "month" and "hour" in parts):
            parts.append(named)
        else:
            parts.append(_part_after(parts, first))
    found = set(parts)
    if "" in found or len(found) < len(parts) or not (found & set(DAY_PARTS) in _DAYS or found in _LONGER_PERIODS):
        expected = "one column; a date and a time of day or hour; or a year and the parts after it"
        raise InputError(f"--time: expected {expected}, found {listing(each.name for each in columns)}")
    return parts


def _part_after(parts: Sequence[str], first_cell: str) -> str:
    """Empty where nothing can follow them."""
    if parts:
        return _NEXT_PART.get(parts[-1], "")
    return "year" if first_cell.isdecimal() else "date"


def is_part_of_time(column: pl.Series, *, has_time: bool) -> bool:
    """Such as the year beside a date, which no one wants modelled."""
    named = meaning(column.name)
    if named in ("calendar", "birth") or (named == "time" and not has_time):
        return True
    if named == "date":
        return bool(np.fmin.reduce(first_numbers(column), initial=np.inf) >= 1000)
    if named == "time":  # beside a date, a time may be how long something took
        values = first_numbers(column)
        return bool(len(values) > 2 and (np.diff(values) >= 0).mean() > 0.9)
    is_plain = len(column.name) > 2 and column.name.lower() not in (*ALSO_MEASURED, "second")
    return named in _RANGES and is_plain and holds_part(column, named)


def mostly_matches(column: pl.Series, pattern: re.Pattern[str], share: float = 0.5, *, typed: bool = False) -> bool:
    """Of its first cells. With `typed`, numbers count as they would be written."""
    if not (column.dtype in (pl.String, pl.Categorical) or (typed and column.dtype.is_numeric())):
        return False
    texts = first_texts(column)
    if not any(map(pattern.fullmatch, texts[:3])):
        return False
    return sum(bool(pattern.fullmatch(text)) for text in texts) >= share * len(texts)


def first_numbers(column: pl.Series) -> Floats:
    head = column.head(FIRST_ROWS)
    if head.dtype == pl.String:
        head = head.str.strip_chars().str.replace(",", ".", literal=True)
    elif not head.dtype.is_numeric():
        return np.full(len(head), np.nan)
    return head.cast(pl.Float64, strict=False).to_numpy()


def holds_part(column: pl.Series, part: str) -> bool:
    if part in ("month", "quarter") and mostly_matches(column, _MONTH if part == "month" else _QUARTER):
        return True
    values, (lowest, highest) = first_numbers(column), _RANGES[part]
    values = values[~np.isnan(values)]
    fits = (values >= lowest) & (values <= highest) & ((values % 1 == 0) | (part == "second"))
    if part == "hour" and len(values) and values.max() > 24:  # as 930 for half past nine
        fits &= (values % 100 < 60) & (values.max() >= 100)
    return bool(len(values) and 2 * len(values) > column.head(FIRST_ROWS).count() and fits.mean() >= 0.9)
