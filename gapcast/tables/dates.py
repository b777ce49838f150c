"""Dates from text. The spelling is inferred for a whole column, and refused where it could be read two ways."""

import polars as pl

from gapcast.errors import InputError, quote
from gapcast.series.stamps import DAY, HOUR, MINUTE, SECOND, Stamps
from gapcast.tables.sheet import Sheet

CLOCK = r"\d{1,2}[:.]\d{2}(?:[:.]\d{2}(?:[.,]\d+)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d{1,2}|\d{1,2}/\d{4}|\d{8}|\d{4}-?q[1-4]|\d{4}-w\d\d"
    rf"|(?:\d{{1,4}}[-/. ]+)?{_MONTH}[-/., ]+(?:\d{{1,2}}[-/, ]+)?\d{{2,4}})"
)
_OFFSET = r"(?:z|utc|gmt)|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d{2}):?(?P<minutes>\d{2})?"
_STAMP = (
    rf"(?i)^{_WEEKDAY}(?P<date>{_DATE})(?:[t, ]+(?P<hour>\d{{1,2}})(?:[:.]?(?P<minute>\d{{2}})"
    rf"(?:[:.]?(?P<second>\d{{2}}(?:[.,]\d+)?))?)? ?(?P<half>[ap]m)? ?(?P<offset>{_OFFSET})?)?$"
)
_ISO = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S")
_PLAIN = ("%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%Y %B %d", "%Y %m", "%m %Y", "%B %Y", "%Y%m%d")
_ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y"), "year": ("%y %m %d",)}


def looks_like_dates(text: pl.Series) -> bool:
    """Loosely, so that a spelling that cannot be read is refused rather than taken for plain text."""
    sample = text.drop_nulls().head(200)
    dates = sample.str.contains(rf"(?i)^{_WEEKDAY}{_DATE}(?:$|[t, ]+\d)") & ~sample.str.contains(r"^\d+$")
    return 2 * dates.sum() > len(sample)


def read_dates(sheet: Sheet, text: pl.Series, format: str | None, notes: list[str]) -> Stamps:
    for whole in [format] if format else _ISO:
        if (stamps := _with_format(text.head(1), whole)) and (stamps := _with_format(text, whole)):
            return stamps
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    if format:
        days = _strptime(parts["date"], format).dt.epoch("d")
        wanted = f"a stamp in the format {quote(format)}"
        wrong = days.is_null() if days.count() else _strptime(text, format).is_null()
    else:
        days = _infer_days(sheet, text, parts["date"], notes)
        wanted, wrong = "a date, or a --time-format for it", days.is_null()

    def number(name: str) -> pl.Series:
        return parts[name].str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    hour, minute, second, half = (
        number("hour"),
        number("minute"),
        number("second"),
        parts["half"].str.to_lowercase(),
    )
    hour = hour.zip_with(half.is_null(), hour % 12 + 12 * half.eq_missing("pm").cast(pl.Int8))
    clock = (hour * HOUR + minute * MINUTE + second * SECOND).round().cast(pl.Int64)
    wrong = wrong | (clock > DAY) | (minute > 59) | (second > 60)
    sheet.refuse(text, wrong, lambda cell: f"expected {wanted}, found {cell}", "bad_timestamp")
    ticks = (days.cast(pl.Int64) * DAY + clock).to_numpy()
    if not parts["offset"].count():
        return Stamps(ticks, dated=True)
    problem = "expected a UTC offset on every stamp or on none, found {}"
    sheet.refuse(text, parts["offset"].is_null(), problem.format, "bad_timestamp")
    return Stamps(ticks, True, _offsets(parts).to_numpy())


def _strptime(text: pl.Series, format: str) -> pl.Series:
    try:
        moments = text.str.to_datetime(format, time_unit="us", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"--time-format {quote(format)}: {str(error).splitlines()[0][:200]}") from None
    return moments.set((moments.dt.year() < 1000).fill_null(False), None)  # %Y would take 24 for the year 24


def _with_format(text: pl.Series, format: str) -> Stamps | None:
    moments = _strptime(text, format)
    if moments.has_nulls():
        return None
    if getattr(moments.dtype, "time_zone", None) is None:
        return Stamps(moments.dt.epoch("us").to_numpy(), dated=True)
    offsets = _offsets(text.str.extract_groups(f"(?i)(?:{_OFFSET})$").struct.unnest())
    return Stamps((moments.dt.epoch("us") + offsets).to_numpy(), True, offsets.to_numpy())


def _offsets(parts: pl.DataFrame) -> pl.Series:
    hours, minutes = (parts[name].cast(pl.Int64).fill_null(0) for name in ("hours", "minutes"))
    return (hours * HOUR + minutes * MINUTE) * (1 - 2 * parts["sign"].eq_missing("-").cast(pl.Int64))


def _infer_days(sheet: Sheet, text: pl.Series, dates: pl.Series, notes: list[str]) -> pl.Series:
    """Tries each order of day, month and year on the distinct dates; null where the best leaves one unread."""
    distinct = dates.drop_nulls().unique()
    spaced = distinct.str.replace_all(r"[-/., ]+", " ")
    readings = {
        order: pl.select(pl.coalesce(_strptime(spaced, form) for form in (*_PLAIN, *forms))).to_series().dt.epoch("d")
        for order, forms in _ORDERS.items()
        if order != "year" or distinct.str.contains("-", literal=True).all()
    }
    fewest = min(days.null_count() for days in readings.values())
    best, *rivals = (days for days in readings.values() if days.null_count() == fewest)
    for rival in rivals if fewest == 0 else []:
        unclear = distinct.filter(best != rival)
        if unclear.str.contains(".", literal=True).all():
            if len(unclear):
                notes.append(f"dates with dots, such as {quote(unclear.min())}, were read day first")
            continue
        example = str(unclear[0])
        mark, year = "/" if "/" in example else "-", "%Y" if example[-4:].isdigit() else "%y"
        options = f"--time-format %d{mark}%m{mark}{year} or %m{mark}%d{mark}{year}"
        problem = "day and month cannot be told apart in {}; give " + options
        sheet.refuse(text, dates.is_in(unclear.to_list()), problem.format, "ambiguous_date")
    return dates.replace_strict(distinct, best, default=None, return_dtype=pl.Int64)
