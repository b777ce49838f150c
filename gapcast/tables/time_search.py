"""Finding the columns that give the time, in a table where none has been named."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing
from gapcast.tables.dates import fits_format
from gapcast.tables.numeric_time import epoch_of, is_compact, is_steady_epoch
from gapcast.tables.sheet import UNNAMED, as_text, first_texts, stable_order
from gapcast.tables.time_columns import (
    ALSO_MEASURED,
    FIRST_ROWS,
    date_columns,
    first_numbers,
    holds_month_names,
    holds_part,
    holds_quarters,
    is_time_of_day,
    mostly_matches,
)
from gapcast.tables.vocabulary import CLOCK_PARTS, meaning

_NUMBERED = ("date", "time", "year", "day of year", "day", "week", "month", *CLOCK_PARTS, "perhaps time")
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
        head = self._frame.head(FIRST_ROWS)
        series = head.select(self._keys[:1]).n_unique() if self._keys else 1
        return head.select(*self._keys[:1], *names).n_unique() == series < head.height

    def long_numbers(self) -> list[pl.Series]:
        """Such as 20250131, or seconds since 1970 that keep a round step."""
        found = [each for each in self._columns if mostly_matches(each, _LONG_NUMBER, 1, typed=True)]
        compact = [
            each
            for each in found
            if is_compact(first_numbers(each))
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
        periods = (each for each in self._named("perhaps time") if holds_month_names(each) or holds_quarters(each))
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
                values = first_numbers(column)
                if np.isnan(values).mean() > 0.5 or not self._has_readings_besides(column):
                    continue
                is_plain = named in ("date", "time", "year")
                if dated and named not in ("date", "year") and not np.nanmin(values) > 1e8:
                    continue
                is_short = column.name.lower() in (*ALSO_MEASURED, "t")
                if self._orders(column, loosely=is_plain, ties=named != "year", evenly=is_short):
                    return [column.name]
        return [] if dated else self._first_of_years()

    def unread_text(self) -> list[str]:
        """A column that is named as the time and holds digits is refused if it cannot be read, not ignored."""
        texts = [each for each in (*self._named("date"), *self._named("time")) if each.dtype == pl.String]
        spelled = re.compile(r".*\d.*[-/:. a-z].*\d.*|[a-z]{3,9}[- ]\d+|\d+[- ][a-z]{3,9}", re.IGNORECASE)
        return [each.name for each in texts if mostly_matches(each, spelled) and np.isnan(first_numbers(each)).all()][
            :1
        ]

    def _is_epoch(self, column: pl.Series) -> bool:
        values = first_numbers(column)
        is_named = meaning(column.name) == "perhaps epoch"
        is_likely = is_named and epoch_of(float(np.nanmin(values)), float(np.nanmax(values))) is not None
        return is_steady_epoch(values) or (is_likely and self._orders(column, loosely=True))

    def _first_of_years(self) -> list[str]:
        """The first column, whatever its name, if it counts the years."""
        first = self._frame.to_series()
        is_free = any(each.name == first.name for each in self._columns)
        if not is_free or not (meaning(first.name) is None or first.name == UNNAMED.format(1)):
            return []
        if not mostly_matches(first, _YEAR, 1, typed=True) or not self._has_readings_besides(first):
            return []
        values = first_numbers(first)
        is_yearly = len(values) > 2 and np.mean(np.abs(np.diff(values)) == 1) >= 0.5 and np.nanmax(values) < 2100
        return [first.name] if is_yearly and self._orders(first, loosely=True, ties=False) else []

    def _named(self, named: str) -> Iterator[pl.Series]:
        return (each for each in self._columns if meaning(each.name) == named)

    def _part(self, part: str, coarser: list[str]) -> str | None:
        """A name such as `min` is a part only where the coarser ones leave stamps that repeat."""
        named = [*self._named(part), *(self._named("month") if part == "minute" else ())]
        for column in named:
            is_a_month = part == "minute" and meaning(column.name) == "month" and column.name.lower() != "mm"
            if column.name in coarser or is_a_month:
                continue
            is_in_doubt = part in CLOCK_PARTS and column.name.lower() in ALSO_MEASURED
            if holds_part(column, part) and (not is_in_doubt or self._repeats(coarser)):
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
        hours = [each.name for each in self._named("time") if each.name not in day and holds_part(each, "hour")]
        names = hours[:1] if hours and self._repeats(day) else []
        for part in CLOCK_PARTS[len(names) :]:
            if (name := self._part(part, day + names)) is None:
                break
            names.append(name)
        return names

    def _repeats(self, names: list[str]) -> bool:
        head = self._frame.head(FIRST_ROWS).select(*self._keys, *names)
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
        head, values = self._frame.head(FIRST_ROWS), first_numbers(column)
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
    head = column.head(FIRST_ROWS)
    return 2 * head.n_unique() <= len(head)
