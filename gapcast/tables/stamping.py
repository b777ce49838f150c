"""Each row's stamp, from its time columns."""

from dataclasses import replace

import numpy as np
import polars as pl

from gapcast.errors import listing, quote
from gapcast.series.arrays import Bools, Ints
from gapcast.series.stamps import DAY, HOUR, LARGEST_TICK, SAMPLE, Stamps
from gapcast.tables import numeric_time
from gapcast.tables.clock import Clock
from gapcast.tables.dates import DATE, read_dates, read_times_of_day
from gapcast.tables.numeric_time import Count, Numbers
from gapcast.tables.sheet import Sheet, as_text, first_texts, stable_order, zone_of
from gapcast.tables.time_columns import holds_month_names, is_time_of_day, parts_of
from gapcast.tables.vocabulary import DAY_PARTS, MONTHS, meaning

_NAMED_COUNTS = {"excel": numeric_time.EXCEL_DAYS, "%s": numeric_time.SECONDS}
_NUMBERS_OF = {
    "month": {name: number for number, month in enumerate(MONTHS, 1) for name in (month, f"m{number:02}")},
    "quarter": {f"q{number}": number for number in range(1, 5)},
}
_EXCEL_RANGE = (20_000, 60_000)  # 1954 to 2064
_LONGEST_TIME = 2**57  # microseconds, or 4,500 years


class StampReader:
    def __init__(self, sheet: Sheet, format: str | None, dated: bool | None, series: Ints, notes: list[str]) -> None:
        """`dated` is False where the grid is one of integers, and None where that is open."""
        self._sheet, self._format, self._dated, self._series, self._notes = sheet, format, dated, series, notes

    def read(self, names: list[str], *, is_named: bool) -> tuple[Stamps, Clock]:
        """`is_named` says that the columns were given rather than found."""
        columns = [self._sheet.frame.get_column(name) for name in names]
        for column in columns:
            if column.has_nulls():
                self._refuse(column, column.is_null(), "a stamp")
        return self._from_parts(columns) if len(columns) > 1 else self._from_column(columns[0], is_named)

    def _refuse(self, column: pl.Series, wrong: pl.Series | Bools, expected: str) -> None:
        if wrong.any():
            self._sheet.refuse(
                column, pl.Series(wrong), lambda cell: f"expected {expected}, found {cell}", "bad_timestamp"
            )

    def _from_column(self, column: pl.Series, is_named: bool) -> tuple[Stamps, Clock]:
        name, kind = column.name, column.dtype
        if kind in (pl.Date, pl.Datetime, pl.Duration):
            return _typed(column), Clock({name: kind})
        texts = first_texts(column)
        if not (self._format or any(map(DATE.fullmatch, texts))) and is_time_of_day(column):
            return self._rolling_over(read_times_of_day(self._sheet, as_text(column))), Clock({name: pl.Time()})
        if not self._format and holds_month_names(column) and not any(map(DATE.fullmatch, texts)):
            return self._months_in_turn(self._part(column, "month")), Clock({name: pl.Int64()}, ("month",))
        is_number = kind.is_numeric() or 2 * sum(map(_is_number, texts)) > len(texts)
        if is_number and (not self._format or self._format in _NAMED_COUNTS):
            return self._from_numbers(column, is_named)
        text = column if kind == pl.String else as_text(column)
        return read_dates(self._sheet, text, self._format, self._notes), Clock({name: pl.Date()})

    def _from_numbers(self, column: pl.Series, is_named: bool) -> tuple[Stamps, Clock]:
        name, named = column.name, meaning(column.name)
        numbers = self._numbers(column, "a date or a step")
        is_whole, lowest, highest = numbers.dtype.kind != "f", float(numbers.min()), float(numbers.max())
        count = _NAMED_COUNTS.get(self._format or "")
        if count is None and self._dated is not False:
            digits = 6 if named in ("date", "month", "perhaps time") else 8
            if is_whole and numeric_time.is_compact(numbers[:SAMPLE], fewest_digits=digits):
                ticks, is_valid = numeric_time.from_parts(numeric_time.compact_parts(numbers))
                self._refuse(column, ~is_valid, "a date")
                return Stamps(ticks, True), Clock({name: pl.Date()})
            if named in ("year", "date") and 1000 <= lowest <= highest < 3000:
                if is_whole:
                    return self._from_parts([column])
                count = numeric_time.DECIMAL_YEARS
            elif _EXCEL_RANGE[0] < lowest <= highest < _EXCEL_RANGE[1]:
                count = self._excel_days(column, is_named)
            else:
                count = numeric_time.epoch_of(lowest, highest)
            count = count or (None if is_whole else numeric_time.SECONDS)

        largest = LARGEST_TICK if count is None else _LONGEST_TIME / count.unit
        if max(highest, -lowest) > largest:
            self._refuse(column, np.abs(numbers) > largest, "a date or a step")
        if count:
            kind = pl.Int64() if is_whole else pl.Float64()
            return Stamps(count.ticks(numbers), True), Clock({name: kind}, count=count)
        if not is_whole:
            self._refuse(column, numbers % 1 != 0, "an integer step")
        return Stamps(numbers, dated=False), Clock({name: pl.Int64()})

    def _excel_days(self, column: pl.Series, is_named: bool) -> Count | None:
        """A spreadsheet counts days since 1900, and seconds or steps may be numbers of the same size."""
        if meaning(column.name) in ("date", "day"):
            self._notes.append(f"The column {quote(column.name)} was read as a spreadsheet's count of days since 1900.")
            return numeric_time.EXCEL_DAYS
        if not is_named and column.name.lower() != "step":
            advice = f"give --time-format excel if it counts days since 1900, or else --time {quote(column.name)}"
            raise self._sheet.error(column, 0, lambda cell: f"{cell} may be a date; {advice}", "ambiguous_date")
        return None

    def _numbers(self, column: pl.Series, expected: str) -> Numbers:
        """Integers, if they are all whole."""
        if not column.dtype.is_float() and not (whole := column.cast(pl.Int64, strict=False)).has_nulls():
            return whole.to_numpy()
        text = as_text(column)
        self._refuse(text, text.is_null(), "a stamp")
        if not (whole := text.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)).has_nulls():
            return whole.to_numpy()
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
        self._refuse(column, ~np.isfinite(numbers), expected)
        return numbers

    def _from_parts(self, columns: list[pl.Series]) -> tuple[Stamps, Clock]:
        parts = dict(zip(parts_of(columns), columns, strict=True))
        clock = Clock({each.name: pl.Int64() for each in columns}, tuple(parts))
        if list(parts) == ["date", "clock"] and not (parts["date"].dtype.is_numeric() or self._format == "excel"):
            day = as_text(parts["date"]).str.replace(r"[T ]00:00(:00(\.0+)?)?$", "")
            if not _is_number(day[0] or ""):  # together, since a format may be of the whole
                return read_dates(self._sheet, day + " " + as_text(parts["clock"]), self._format, self._notes), clock

        numbers = {part: self._part(column, part) for part, column in parts.items() if part not in ("date", "clock")}
        if "hour" in numbers and "minute" not in numbers and numbers["hour"].max() >= 100:
            numbers["hour"], numbers["minute"] = np.divmod(numbers["hour"], 100)
            clock = replace(clock, parts=tuple("hhmm" if part == "hour" else part for part in parts))
        within, is_time = numeric_time.within_day(numbers)
        self._refuse(columns[-1], ~is_time, "a time of day")
        if "date" in parts:
            days = self._from_column(parts["date"], is_named=False)[0]
            self._refuse(parts["date"], np.full(1, not days.dated), "a date")
            stamps = replace(days, ticks=days.ticks // DAY * DAY + within)
        else:
            ticks, is_valid = numeric_time.from_parts(numbers)
            finest = next(column for part, column in reversed(parts.items()) if part in DAY_PARTS)
            self._refuse(finest, ~is_valid, f"a date in {listing(each.name for each in columns)}")
            stamps = Stamps(ticks, True)
        if "clock" in parts:
            stamps = replace(stamps, ticks=stamps.ticks + read_times_of_day(self._sheet, as_text(parts["clock"])))
        return stamps, replace(clock, ends_at_24=bool(np.any(within == DAY)))

    def _part(self, column: pl.Series, part: str) -> Numbers:
        if part in ("month", "quarter") and not any(map(_is_number, first_texts(column))):
            short = as_text(column).str.to_lowercase().str.slice(0, 3)
            found = short.replace_strict(_NUMBERS_OF[part], default=None, return_dtype=pl.Int64)
            self._refuse(column, found.is_null(), f"a {part}")
            return found.to_numpy()
        numbers = self._numbers(column, f"a number for the {part}")
        self._refuse(column, (np.abs(numbers) > 9999) | ((numbers % 1 != 0) & (part != "second")), f"a whole {part}")
        if part == "year" and numbers.max() < 100:
            return np.asarray(numbers + np.where(numbers < 70, 2000, 1900))
        return numbers

    def _rolling_over(self, ticks: Ints) -> Stamps:
        """Where the time of day falls back in rows that otherwise run on, a day has passed."""
        order = stable_order(self._series)
        is_same = self._series[order][1:] == self._series[order][:-1]
        rises = np.diff(ticks[order]) * is_same
        direction = 1 if np.sum(rises > 0) >= np.sum(rises < 0) else -1
        is_back = rises * direction < 0
        is_repeated = pl.DataFrame([pl.Series("a", self._series), pl.Series("b", ticks)]).is_duplicated().any()
        is_new_day = is_back & ((np.abs(rises) > 12 * HOUR) | (is_repeated and np.abs(rises) > HOUR))
        if not is_new_day.any() or (np.mean(is_back) > 0.34 and not is_repeated):
            return Stamps(ticks, True)
        self._notes.append("The times of day have no date, so a new day begins wherever the time falls back.")
        return Stamps(ticks + direction * DAY * _passed(is_new_day, is_same, order), True)

    def _months_in_turn(self, months: Ints) -> Stamps:
        """Without a year, a new one begins where the month falls back."""
        order = stable_order(self._series)
        is_same = self._series[order][1:] == self._series[order][:-1]
        years = 1970 + _passed(np.diff(months[order]) < 0, is_same, order)
        return Stamps(numeric_time.from_parts({"year": years, "month": months})[0], True)


def _passed(is_new: Bools, is_same_series: Bools, order: Ints) -> Ints:
    """How many periods have begun before each row of a series. The flags are between rows that follow in `order`."""
    begun = np.append(0, np.cumsum(is_new))
    passed = np.empty(len(order), np.int64)
    passed[order] = begun - np.maximum.accumulate(begun * np.append(True, ~is_same_series))
    return passed


def _typed(column: pl.Series) -> Stamps:
    if column.dtype == pl.Duration:
        return Stamps(column.dt.total_microseconds().to_numpy(), dated=True)
    if column.dtype == pl.Datetime("us"):
        return Stamps(column.to_numpy().view(np.int64), dated=True)  # without a copy
    instants = column.dt.epoch("us").to_numpy()
    if zone_of(column.dtype) is None:
        return Stamps(instants, dated=True)
    ticks = column.dt.replace_time_zone(None).dt.epoch("us").to_numpy()
    return Stamps(ticks, True, ticks - instants)


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(",", ".").replace(".", "", 1).isdecimal()
