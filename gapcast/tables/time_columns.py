"""Finding the time, by the columns' names and by what they hold."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing
from gapcast.series.arrays import Floats
from gapcast.tables.dates import DATE, TIME_OF_DAY, fits_format
from gapcast.tables.numeric_time import epoch_of, is_compact, is_steady_epoch
from gapcast.tables.sheet import UNNAMED, as_text, first_texts, stable_order
from gapcast.tables.vocabulary import CLOCK_PARTS, DAY_PARTS, MONTHS, PARTS, meaning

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
_ALSO_MEASURED = {"h", "hr", "min", "mm", "sec"}  # a height, a heart rate, a minimum, rain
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
_NUMBERED = ("date", "time", "year", "day of year", "day", "week", "month", *CLOCK_PARTS, "perhaps time")
_SAMPLE = 100_000
_MONTH = re.compile(rf"({'|'.join(MONTHS)})[a-z]*\.?|m\d\d", re.IGNORECASE)
_QUARTER = re.compile(r"q[1-4]", re.IGNORECASE)
_YEAR = re.compile(r"(18|19|20)\d\d")
_LONG_NUMBER = re.compile(r"\d{8,19}(\.\d*)?")


def find_time(
    frame: pl.DataFrame, taken: Collection[str], keys: Sequence[str], format: str | None, dated: bool | None
) -> list[str]:
    """The columns that give the time, or none. `keys` tell series apart, and `dated` is what a model needs."""
    columns = [column for column in frame.get_columns() if column.name not in taken]
    found = _Search(frame, columns, keys)
    if dated is False:
        return found.numbers()
    dates = [each for each in columns if format and fits_format(each, format)] or date_columns(columns)
    dates = [each for each in dates if meaning(each.name) != "birth"] or found.long_numbers()
    changing = [each for each in dates if not found.is_fixed(each)]
    if len(changing) > 1:
        names = listing(each.name for each in changing)
        raise InputError(f"columns {names} all hold dates; choose one with --time", "ambiguous_time")
    whole = found.with_time_of_day(changing or dates[:1], dates) if dates else []
    if changing or len(whole) > 1:
        return whole
    parts = found.parts()
    if parts and keys and found.are_fixed(parts):
        parts = []
    return parts or found.times_of_day() or found.numbers(dated) or whole or found.unread_text()


def date_columns(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Loosely, so that a spelling that cannot be read is refused rather than taken for plain text."""
    dates = [each for each in columns if each.dtype in (pl.Date, pl.Datetime) or _mostly(each, DATE)]
    return [each for each in dates if not is_time_of_day(each)] or dates  # 18.00.00 and 18.01.25 look alike


def is_time_of_day(column: pl.Series) -> bool:
    return column.dtype == pl.Time or _mostly(column, TIME_OF_DAY, 1)


def holds_month_names(column: pl.Series) -> bool:
    return _mostly(column, _MONTH)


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
            parts.append(_NEXT_PART.get(parts[-1], "") if parts else "year" if first.isdecimal() else "date")
    found = set(parts)
    if "" in found or len(found) < len(parts) or not (found & set(DAY_PARTS) in _DAYS or found in _LONGER_PERIODS):
        expected = "one column; a date and a time of day or hour; or a year and the parts after it"
        raise InputError(f"--time: expected {expected}, found {listing(each.name for each in columns)}")
    return parts


def is_part_of_time(column: pl.Series, *, has_time: bool) -> bool:
    """Such as the year beside a date, which no one wants modelled."""
    named = meaning(column.name)
    if named in ("calendar", "birth") or (named == "time" and not has_time):
        return True
    if named == "date":
        return bool(np.fmin.reduce(_numbers(column), initial=np.inf) >= 1000)
    if named == "time":  # beside a date, a time may be how long something took
        values = _numbers(column)
        return bool(len(values) > 2 and (np.diff(values) >= 0).mean() > 0.9)
    is_plain = len(column.name) > 2 and column.name.lower() not in (*_ALSO_MEASURED, "second")
    return named in _RANGES and is_plain and _holds_part(column, named)


class _Search:
    def __init__(self, frame: pl.DataFrame, columns: list[pl.Series], keys: Sequence[str]) -> None:
        self._frame, self._columns, self._keys = frame, columns, list(keys)

    def is_fixed(self, column: pl.Series) -> bool:
        """One value for each series, as a date of purchase has."""
        texts = first_texts(column)
        if len(texts) < 2 or texts[0] != texts[1] or (len(set(texts)) > 1 and not self._keys):
            return False
        return self.are_fixed([column.name])

    def are_fixed(self, names: list[str]) -> bool:
        head = self._frame.head(_SAMPLE)
        series = head.select(self._keys[:1]).n_unique() if self._keys else 1
        return head.select(*self._keys[:1], *names).n_unique() == series < head.height

    def long_numbers(self) -> list[pl.Series]:
        """Such as 20250131, or seconds since 1970 that keep a round step."""
        found = [each for each in self._columns if _mostly(each, _LONG_NUMBER, 1, typed=True)]
        compact = [
            each
            for each in found
            if is_compact(_numbers(each))
            and (meaning(each.name) in ("date", "time") or self._orders(each, loosely=True))
        ]
        epochs = [each for each in found if self._is_epoch(each) and self._has_readings_besides(each)]
        return [each for each in compact or epochs if meaning(each.name) not in ("birth", "code", "entity")]

    def with_time_of_day(self, chosen: list[pl.Series], dates: list[pl.Series]) -> list[str]:
        (date,) = chosen
        texts = first_texts(date)
        if any(re.search(r"\d:\d|\d{10}", re.sub(r"[T ]0?0:00(:00[.0]*)?$", "", text)) for text in texts):
            return [date.name]
        return [date.name, *self._within_a_day([date.name], {each.name for each in dates})]

    def parts(self) -> list[str]:
        """A year with what divides it."""
        year, month, day = (self._part(part, []) for part in ("year", "month", "day"))
        if not year:
            if month and day and len(self._columns) > 2:
                detail = f"columns {listing([month, day])} give dates without a year; add a year, or give --time ''"
                raise InputError(detail, "ambiguous_time")
            return [month] if month and holds_month_names(self._frame[month]) else []
        within = [month, day] if month and day else [self._part("day of year", [])]
        if within[0]:
            names = [year, *filter(None, within)]
            return names + self._within_a_day(names, ())
        if finer := self._part("week", []) or month or self._part("quarter", []):
            return [year, finer]
        periods = (each for each in self._named("perhaps time") if holds_month_names(each) or _mostly(each, _QUARTER))
        return next(([year, each.name] for each in periods), [])

    def times_of_day(self) -> list[str]:
        for column in self._named("time"):
            if column.dtype == pl.Duration and column.is_sorted():
                return [column.name]
        clocks = [each for each in self._columns if is_time_of_day(each)]
        named = [each for each in clocks if meaning(each.name) in ("time", "hour", "date", "perhaps time")]
        return [each.name for each in named or clocks if named or as_text(each).str.zfill(8).is_sorted()][:1]

    def numbers(self, dated: bool | None = None) -> list[str]:
        """A column of years, steps or seconds. Its name makes it a candidate, and its order decides."""
        for named in _NUMBERED:
            for column in self._named(named):
                values = _numbers(column)
                if np.isnan(values).mean() > 0.5 or not self._has_readings_besides(column):
                    continue
                is_plain = named in ("date", "time", "year")
                if dated and named not in ("date", "year") and not np.nanmin(values) > 1e8:
                    continue
                is_short = column.name.lower() in (*_ALSO_MEASURED, "t")
                if self._orders(column, loosely=is_plain, ties=named != "year", evenly=is_short):
                    return [column.name]
        return [] if dated else self._first_of_years()

    def unread_text(self) -> list[str]:
        """A column that is named as the time and holds digits is refused if it cannot be read, not ignored."""
        texts = [each for each in (*self._named("date"), *self._named("time")) if each.dtype == pl.String]
        spelled = re.compile(r".*\d.*[-/:. a-z].*\d.*|[a-z]{3,9}[- ]\d+|\d+[- ][a-z]{3,9}", re.IGNORECASE)
        return [each.name for each in texts if _mostly(each, spelled) and np.isnan(_numbers(each)).all()][:1]

    def _is_epoch(self, column: pl.Series) -> bool:
        values = _numbers(column)
        is_named = meaning(column.name) == "perhaps epoch" and epoch_of(
            float(np.nanmin(values)), float(np.nanmax(values))
        )
        return is_steady_epoch(values) or bool(is_named and self._orders(column, loosely=True))

    def _first_of_years(self) -> list[str]:
        """The first column, whatever its name, if it counts the years."""
        first = self._frame.to_series()
        is_free = any(each.name == first.name for each in self._columns)
        if not is_free or not (meaning(first.name) is None or first.name == UNNAMED.format(1)):
            return []
        if not _mostly(first, _YEAR, 1, typed=True) or not self._has_readings_besides(first):
            return []
        values = _numbers(first)
        is_yearly = len(values) > 2 and np.mean(np.abs(np.diff(values)) == 1) >= 0.5 and np.nanmax(values) < 2100
        return [first.name] if is_yearly and self._orders(first, loosely=True, ties=False) else []

    def _named(self, named: str) -> Iterator[pl.Series]:
        return (each for each in self._columns if meaning(each.name) == named)

    def _part(self, part: str, coarser: list[str]) -> str | None:
        """A name such as `min` is a part only where the coarser ones leave stamps that repeat."""
        named = [*self._named(part), *(self._named("month") if part == "minute" else ())]
        for column in named:
            if column.name in coarser or (part == "minute" != meaning(column.name) and column.name.lower() != "mm"):
                continue
            is_in_doubt = part in CLOCK_PARTS and column.name.lower() in _ALSO_MEASURED
            if _holds_part(column, part) and (not is_in_doubt or self._repeats(coarser)):
                return column.name
        return None

    def _within_a_day(self, day: list[str], dates: Collection[str]) -> list[str]:
        clocks = [each.name for each in self._columns if each.name not in dates and is_time_of_day(each)]
        if clocks and not self._repeats(day):  # beside daily rows, it may be the time of sunrise
            clocks = [name for name in clocks if meaning(name) in ("time", "hour", "date", "perhaps epoch")]
        if len(clocks) > 1:
            raise InputError(
                f"columns {listing(clocks)} all hold times of day; give --time DATE,TIME", "ambiguous_time"
            )
        if clocks:
            return clocks
        hours = [each.name for each in self._named("time") if each.name not in day and _holds_part(each, "hour")]
        names = hours[:1] if hours and self._repeats(day) else []
        for part in CLOCK_PARTS[len(names) :]:
            if (name := self._part(part, day + names)) is None:
                break
            names.append(name)
        return names

    def _repeats(self, names: list[str]) -> bool:
        head = self._frame.head(_SAMPLE).select(*self._keys, *names)
        return head.n_unique() < 0.9 * head.height

    def _has_readings_besides(self, column: pl.Series) -> bool:
        """A table's only numbers are its readings, unless the readings' column has been named."""
        others = [each for each in self._frame.get_columns() if each.name not in (column.name, *self._keys)]
        return any(
            each.dtype != pl.String or any(re.match(r"\W*\d|(?i:true|false)", text) for text in first_texts(each))
            for each in others
        )

    def _orders(self, column: pl.Series, *, loosely: bool = False, ties: bool = True, evenly: bool = False) -> bool:
        """Whether the numbers put each series in order. `loosely` allows shuffled rows, and `ties`."""
        head, values = self._frame.head(_SAMPLE), _numbers(column)
        series = head.select(self._keys).hash_rows().to_numpy() if self._keys else np.zeros(len(values), int)
        order = stable_order(series)
        rises = np.diff(values[order])[series[order][1:] == series[order][:-1]]
        if not len(rises := rises[~np.isnan(rises)]):
            return loosely
        rises = rises * (1 if np.mean(rises > 0) >= np.mean(rises < 0) else -1)
        if evenly:
            is_even = np.isclose(rises, np.median(rises), rtol=0.05).mean() >= 0.7
            return bool(len(rises) > 2 and is_even and (rises > 0).all())
        if (rises > 0).all() or (loosely and ties and (rises >= 0).all() and rises.any()):
            return bool(loosely or len(rises) > 2)
        is_dense = np.nanmax(values) - np.nanmin(values) < 4 * len(values) and not np.nanmax(values % 1)
        if not (np.mean(rises > 0) >= 0.8 or (loosely and (is_dense or np.nanmin(values) > 1e8))):
            return False
        # Stamps that repeat are those of several series if a column of names tells them apart.
        ids = [each.name for each in self._columns if each.name != column.name and _may_be_id(each)]
        distinct = (head.select(column.name, *self._keys, *more).n_unique() for more in [[], *([each] for each in ids)])
        return any(count >= 0.95 * head.height for count in distinct)


def _may_be_id(column: pl.Series) -> bool:
    if column.dtype.is_nested() or column.dtype.is_float() or column.dtype == pl.Object:
        return False
    head = column.head(_SAMPLE)
    return 2 * head.n_unique() <= len(head)


def _mostly(column: pl.Series, pattern: re.Pattern[str], share: float = 0.5, *, typed: bool = False) -> bool:
    """Of its first cells. With `typed`, numbers count as they would be written."""
    if not (column.dtype in (pl.String, pl.Categorical) or (typed and column.dtype.is_numeric())):
        return False
    texts = first_texts(column)
    if not any(map(pattern.fullmatch, texts[:3])):
        return False
    return sum(bool(pattern.fullmatch(text)) for text in texts) >= share * len(texts)


def _numbers(column: pl.Series) -> Floats:
    head = column.head(_SAMPLE)
    if head.dtype == pl.String:
        head = head.str.strip_chars().str.replace(",", ".", literal=True)
    elif not head.dtype.is_numeric():
        return np.full(len(head), np.nan)
    return head.cast(pl.Float64, strict=False).to_numpy()


def _holds_part(column: pl.Series, part: str) -> bool:
    if part in ("month", "quarter") and _mostly(column, _MONTH if part == "month" else _QUARTER):
        return True
    values, (lowest, highest) = _numbers(column), _RANGES[part]
    values = values[~np.isnan(values)]
    fits = (values >= lowest) & (values <= highest) & ((values % 1 == 0) | (part == "second"))
    if part == "hour" and len(values) and values.max() > 24:  # as 930 for half past nine
        fits &= (values % 100 < 60) & (values.max() >= 100)
    return bool(len(values) and 2 * len(values) > column.head(_SAMPLE).count() and fits.mean() >= 0.9)
