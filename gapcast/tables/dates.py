"""Dates from text. The spelling is inferred for a whole column, and refused where it could be read two ways."""

import re
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from gapcast.errors import InputError, quote
from gapcast.series.arrays import Ints
from gapcast.series.stamps import DAY, Stamps, parse_iso
from gapcast.tables.sheet import Sheet, as_text, first_texts, null_where, zone_of
from gapcast.tables.vocabulary import MONTHS

_CLOCK = r"\d{1,2}[:.]\d{2}(?:[:.]\d{2}(?:[.,]\d+)?)?"
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2} \d{1,2} \d{4}|\d{4} \d{1,2} \d{1,2}|\d{4}[-/m]\d{1,2}"
    r"|\d{1,2}[-/]\d{4}|\d{8}|\d{4}[- ]?q[1-4]|q[1-4][- /]?\d{4}|\d{4}[- ]?w\d{1,2}|\d{4}年\d{1,2}月(?:\d{1,2}日)?"
    rf"|(?:\d{{1,4}}[-/. ]+)?{_MONTH}[-/., ]+(?:\d{{1,2}}[-/, ]+)?\d{{2,4}}|\d{{4}}[-/ ]{_MONTH})"
)
DATE = re.compile(rf"(?i)(?!\d+$){_WEEKDAY}{_DATE}(?:$|[t_, ]+\d.*)")
"""Loosely, so that a spelling that cannot be read is refused rather than taken for plain text."""
TIME_OF_DAY = re.compile(rf"(?i)(?!\d+\.\d+$)(?:{_CLOCK} ?(?:[ap]m)?|\d{{1,2}} ?[ap]m)$")
DATE_OR_CLOCK = re.compile(f"(?i){DATE.pattern[4:]}|{TIME_OF_DAY.pattern[4:]}")
_OFFSET = r"(?:z|utc|gmt)|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d{2}):?(?P<minutes>\d{2})?"
_STAMP = (
    rf"(?i)^{_WEEKDAY}(?P<date>{_DATE})(?:[t_, ]+(?P<hour>\d{{1,2}})(?:[:.]?(?P<minute>\d{{2}})"
    rf"(?:[:.]?(?P<second>\d{{2}}(?:[.,]\d+)?))?)? ?(?P<half>[ap]m)? ?(?P<offset>{_OFFSET})?)?$"
)
_ISO_OFFSET = (
    pl.when(pl.col("offset").is_null())
    .then(pl.lit(""))
    .otherwise(pl.concat_str("sign", "hours", pl.col("minutes").fill_null("00")).fill_null("Z"))
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:(?P<separator>[T ])\d\d:\d\d(?P<seconds>:\d\d(\.\d+)?)?)?")
_PLAIN = ("%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%Y %B %d", "%Y%m%d", "%G w%V %u")
_YEAR_1000 = -354_285 * DAY
_ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y"), "year": ("%y %m %d",)}


def fits_format(column: pl.Series, format: str) -> bool:
    """Whether the column's first cells begin as the format says."""
    if "%" not in format or format == "%s" or not (column.dtype == pl.String or column.dtype.is_integer()):
        return False
    texts = pl.Series(first_texts(column), dtype=pl.String)
    dates = texts.str.extract_groups(_STAMP).struct.field("date")
    return 2 * _strptime(texts, format).fill_null(_strptime(dates, format)).count() > len(texts)


def read_dates(sheet: Sheet, column: pl.Series, format: str | None, notes: list[str]) -> Stamps:
    if not format and (iso := _ISO.fullmatch(column[0] or "")):
        whole = "%Y-%m-%d"
        if iso["separator"]:
            whole += f"{iso['separator']}%H:%M"
        if iso["seconds"]:
            whole += ":%S%.f"
        if stamps := _with_format(sheet, column, whole):
            return stamps
    text = as_text(column)
    sheet.refuse(text, text.is_null(), "expected a stamp, found {}".format, "bad_timestamp")
    if format and (stamps := _with_format(sheet, text, format)):
        return stamps
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    if format:
        days = _strptime(parts["date"], format).dt.epoch("d")
        wanted = f"a stamp in the format {quote(format)}"
        wrong = days.is_null() if days.count() else _strptime(text, format).is_null()
    else:
        days = _infer_days(sheet, text, parts["date"], notes)
        wanted, wrong = "a date, or a --time-format for it", days.is_null()

    sheet.refuse(text, wrong, lambda cell: f"expected {wanted}, found {cell}", "bad_timestamp")
    clocks = _within_day(sheet, text, parts)
    return replace(clocks, ticks=days.cast(pl.Int64).to_numpy() * DAY + clocks.ticks)


def read_times_of_day(sheet: Sheet, text: pl.Series) -> Ints:
    parts = ("1970-01-01 " + text).str.extract_groups(_STAMP).struct.unnest()
    sheet.refuse(text, parts["hour"].is_null(), "expected a time of day, found {}".format, "bad_timestamp")
    return _within_day(sheet, text, parts).ticks


def _within_day(sheet: Sheet, text: pl.Series, parts: pl.DataFrame) -> Stamps:
    clocks = _read_clocks(sheet, text, _iso_clocks(parts))
    is_midnight_after = (parts["hour"] == "24").fill_null(False) & parts["half"].is_null()
    problem = "expected a time of day, found {}"
    sheet.refuse(text, is_midnight_after & pl.Series(clocks.ticks > 0), problem.format, "bad_timestamp")
    return replace(clocks, ticks=clocks.ticks + DAY * is_midnight_after.to_numpy())


def _iso_clocks(parts: pl.DataFrame) -> pl.Series:
    """The time of day and the offset, spelled as ISO 8601 spells them."""
    hour, half = pl.col("hour").cast(pl.Int64).fill_null(0), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_not_null()).then(hour % 12 + 12 * (half == "pm")).otherwise(hour.replace(24, 0))
    minute, second = (pl.col(name).fill_null("00") for name in ("minute", "second"))
    second = second.str.replace("^60([.,]0+)?$", "59.999999")  # a leap second
    return parts.select(
        pl.format("{}:{}:{}{}", hour.cast(pl.String).str.zfill(2), minute, second, _ISO_OFFSET)
    ).to_series()


def _read_clocks(sheet: Sheet, text: pl.Series, clocks: pl.Series) -> Stamps:
    """Each distinct one is read once, by the parser that reads a JSON request's stamps."""
    distinct = clocks.unique(maintain_order=True)

    def refuse(index: int, expected: str) -> InputError:
        row = int((clocks == distinct[index]).arg_true()[0])
        return sheet.error(text, row, lambda cell: f"expected {expected}, found {cell}", "bad_timestamp")

    stamps = parse_iso(("1970-01-01T" + distinct).to_list(), "a time of day", refuse)
    return stamps[clocks.replace_strict(distinct, range(len(distinct)), return_dtype=pl.UInt32).to_numpy()]


def _strptime(text: pl.Series, format: str) -> pl.Series:
    try:
        moments = text.str.to_datetime(format, time_unit="us", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"--time-format {quote(format)}: {str(error).splitlines()[0][:200]}") from None
    ticks = moments.cast(pl.Int64)
    if ticks.count() and cast(int, ticks.min()) < _YEAR_1000:  # %Y would take 24 for the year 24
        return null_where(moments, ticks < _YEAR_1000)
    return moments


def _with_format(sheet: Sheet, text: pl.Series, format: str) -> Stamps | None:
    moments = _strptime(text, format)
    if moments.has_nulls():
        return None
    if zone_of(moments.dtype) is None:
        return Stamps(moments.cast(pl.Int64).to_numpy(), dated=True)
    found = text.str.extract_groups(f"(?i)(?P<offset>{_OFFSET})$").struct.unnest()
    midnights = _read_clocks(sheet, text, found.select("00:00" + _ISO_OFFSET).to_series())
    return replace(midnights, ticks=moments.dt.epoch("us").to_numpy() - midnights.instants)


def _infer_days(sheet: Sheet, text: pl.Series, dates: pl.Series, notes: list[str]) -> pl.Series:
    """Tries each order of day, month and year on the distinct dates; null where the best leaves one unread."""
    distinct = dates.drop_nulls().unique(maintain_order=True)
    spaced = _spaced(distinct)
    readings = {
        order: pl.select(pl.coalesce(_strptime(spaced, form) for form in (*_PLAIN, *forms))).to_series().dt.epoch("d")
        for order, forms in _ORDERS.items()
    }
    fewest = min(days.null_count() for days in readings.values())
    readings = {order: days for order, days in readings.items() if days.null_count() == fewest}
    (best_order, best), *rivals = readings.items()
    for order, rival in rivals if fewest == 0 else []:
        unclear = distinct.filter(best != rival)
        if unclear.is_empty() or (order == "year" and not _may_be_year_first(unclear[0], rival, best)):
            continue
        if order == "month" and unclear.str.contains(".", literal=True).all():
            notes.append(f"Dates with dots, such as {quote(unclear.min())}, were read day first.")
            continue
        options = " or ".join(_format_like(unclear[0], each) for each in (best_order, order))
        problem = f"day and {order} cannot be told apart in {{}}; give --time-format {options}"
        sheet.refuse(text, dates.is_in(unclear.to_list()), problem.format, "ambiguous_date")
    return dates.replace_strict(distinct, best, default=None, return_dtype=pl.Int64)


def _format_like(example: str, order: str) -> str:
    """The `--time-format` that reads the example in that order, as it is typed in a shell."""
    mark = next(each for each in example if not each.isdigit())
    has_long_year = example[-4:].isdigit()
    form = _ORDERS[order][0 if has_long_year else -1]
    return repr(form) if mark == " " else form.replace(" ", mark)


def _spaced(dates: pl.Series) -> pl.Series:
    """With blanks between the parts, and a quarter, a month or a week as its first day."""
    spaced = dates.str.to_lowercase().str.replace_all(r"[-/., 年月日]+", " ").str.strip_chars()
    spaced = spaced.str.replace(r"^(\d{1,2}|[a-z]+|q\d) ?(\d{4})$", "$2 $1")  # "jan 2025" as "2025 jan"
    spaced = spaced.str.replace(r"^(\d{4})m?(q|w|\d\d?$)", "$1 $2")  # "2025m01" as "2025 01"
    spaced = spaced.str.replace_many({"q1": "1", "q2": "4", "q3": "7", "q4": "10", "sept ": "sep "})
    if spaced.str.contains(r"^[a-z]+ \d\d$").all() and 1.2 * len(spaced.str.head(3).rle()) > len(spaced) > 1:
        return "1 " + spaced  # Jan-25 followed by Feb-25 is no day
    return spaced.str.replace(r"^\d{4} \w+$", "$0 1")


def _may_be_year_first(example: str, days: pl.Series, others: pl.Series) -> bool:
    """13/01/25 could always be in 2013, but that is likely only if it brings the dates closer together."""
    span, other_span = (int(np.ptp(each.to_numpy())) for each in (days, others))
    return span < other_span or (span == other_span and "-" in example)
